/* The kinds date, timestamp and timestamp_ns. A value counts ticks (days, microseconds or
 * nanoseconds) from 1970-01-01T00:00:00Z, so a date beside a timestamp is midnight UTC. */
#ifndef KF_DATA_TIME_TYPES_H
#define KF_DATA_TIME_TYPES_H

#include "base/time/calendar.h"
#include "data/type_info.h"

#include <stdckdint.h>

constexpr int64_t KF_MICROSECONDS_PER_SECOND = 1000000;

static inline int64_t kf_get_tick_nanoseconds(kf_kind kind)
{
    return kind == KF_DATE        ? KF_SECONDS_PER_DAY * KF_NANOSECONDS_PER_SECOND
           : kind == KF_TIMESTAMP ? 1000
                                  : 1;
}

/* Of two kinds, the one with the shorter tick. */
static inline kf_kind kf_get_finer_time_kind(kf_kind a, kf_kind b)
{
    return kf_get_tick_nanoseconds(a) <= kf_get_tick_nanoseconds(b) ? a : b;
}

static inline int64_t kf_load_ticks(kf_kind kind, const void *values, size_t index)
{
    return kind == KF_DATE ? ((const int32_t *)values)[index] : ((const int64_t *)values)[index];
}

/* Returns false if `ticks` is outside the kind's range. */
static inline bool kf_store_ticks(kf_kind kind, int64_t ticks, void *values, size_t index)
{
    if (kind == KF_DATE)
        return !ckd_add((int32_t *)values + index, ticks, 0);
    ((int64_t *)values)[index] = ticks;
    return true;
}

static inline kf_instant kf_ticks_to_instant(kf_kind kind, int64_t ticks)
{
    if (kind == KF_TIMESTAMP)
        return (kf_instant){kf_floor_divide(ticks, KF_MICROSECONDS_PER_SECOND),
                            kf_floor_modulo(ticks, KF_MICROSECONDS_PER_SECOND) * 1000};
    if (kind == KF_DATE)
        return (kf_instant){ticks * KF_SECONDS_PER_DAY, 0};
    return (kf_instant){kf_floor_divide(ticks, KF_NANOSECONDS_PER_SECOND),
                        kf_floor_modulo(ticks, KF_NANOSECONDS_PER_SECOND)};
}

/* Ticks beyond 2^53 are split, so that a whole number of seconds stays exact. */
static inline double kf_ticks_to_seconds(kf_kind kind, int64_t ticks)
{
    constexpr int64_t MAX_EXACT_TICKS = INT64_C(1) << 53;
    if (kind != KF_DATE && ticks > -MAX_EXACT_TICKS && ticks < MAX_EXACT_TICKS)
        return (double)ticks / (kind == KF_TIMESTAMP ? 1e6 : 1e9);
    kf_instant instant = kf_ticks_to_instant(kind, ticks);
    return (double)instant.seconds + (double)instant.nanoseconds / 1e9;
}

/* Rounds down. Returns false if the instant is outside the kind's range. */
static inline bool kf_instant_to_ticks(kf_kind kind, kf_instant instant, int64_t *ticks)
{
    if (kind == KF_DATE) {
        *ticks = kf_floor_divide(instant.seconds, KF_SECONDS_PER_DAY);
        return *ticks == (int32_t)*ticks;
    }
    __int128 count = kind == KF_TIMESTAMP ? (__int128)instant.seconds * KF_MICROSECONDS_PER_SECOND +
                                                (uint32_t)instant.nanoseconds / 1000
                                          : (__int128)instant.seconds * KF_NANOSECONDS_PER_SECOND +
                                                instant.nanoseconds;
    *ticks = (int64_t)count;
    return *ticks == count;
}

/* The same, but also returns false if the instant lies between two ticks. */
static inline bool kf_instant_to_exact_ticks(kf_kind kind, kf_instant instant, int64_t *ticks)
{
    bool is_exact = kind == KF_DATE
                        ? instant.nanoseconds == 0 && instant.seconds % KF_SECONDS_PER_DAY == 0
                        : kind != KF_TIMESTAMP || instant.nanoseconds % 1000 == 0;
    return kf_instant_to_ticks(kind, instant, ticks) && is_exact;
}

/* The hooks of the three kinds. The parsers take ISO 8601, in UTC unless it has an offset, and
 * reject a time that the kind cannot represent exactly. */
kf_scalar_parser kf_parse_date, kf_parse_timestamp, kf_parse_timestamp_ns;
kf_scalar_printer kf_print_date, kf_print_timestamp, kf_print_timestamp_ns;
kf_scalar_caster kf_cast_to_time;

/* Why the parser of `kind` rejects the text, as a phrase for an error message. */
const char *kf_explain_invalid_time(kf_kind kind, const char *text, size_t size);

/* The same for a time between two ticks. */
const char *kf_explain_inexact_time(kf_kind kind);

#endif
