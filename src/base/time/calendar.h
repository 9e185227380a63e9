/* The proleptic Gregorian calendar. Days and seconds count from 1970-01-01, without leap seconds.
 */
#ifndef KF_BASE_TIME_CALENDAR_H
#define KF_BASE_TIME_CALENDAR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

constexpr int64_t KF_SECONDS_PER_DAY = 86400;
constexpr int64_t KF_NANOSECONDS_PER_SECOND = 1000000000;

typedef struct kf_civil_date {
    int64_t year;
    int32_t month, day; /* from 1 */
} kf_civil_date;

typedef struct kf_instant {
    int64_t seconds;
    int64_t nanoseconds; /* in [0, 10^9) */
} kf_instant;

/* A time as it was written. */
typedef struct kf_parsed_time {
    kf_instant local; /* UTC plus `offset` */
    int32_t offset;   /* in seconds; 0 unless has_offset */
    bool has_offset;
    bool is_leap_second;      /* then `local` is in the second after it */
    const char *abbreviation; /* of a zone, within the text, if it gave no offset; or nullptr */
    uint32_t abbreviation_size;
} kf_parsed_time;

/* `divisor` must be positive. */
static inline int64_t kf_floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t kf_floor_modulo(int64_t dividend, int64_t divisor)
{
    int64_t remainder = dividend % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

/* Monday is 0. */
static inline int32_t kf_get_weekday(int64_t days)
{
    return (int32_t)kf_floor_modulo(days + 3, 7);
}

kf_civil_date kf_days_to_civil(int64_t days);

/* Returns false if there is no such date. */
bool kf_civil_to_days(kf_civil_date date, int64_t *days);

/* The first day of a month, which must be 1 to 12. */
int64_t kf_get_month_start(int64_t year, int32_t month);

#ifdef __cplusplus
}
#endif

#endif
