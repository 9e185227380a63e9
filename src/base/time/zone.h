/* Time zones from the system's IANA database, which is loaded on first use. */
#ifndef KF_BASE_TIME_ZONE_H
#define KF_BASE_TIME_ZONE_H

#include "base/time/calendar.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The seconds [begin, end) of UTC, during which a zone has one offset. */
typedef struct kf_zone_interval {
    int64_t begin, end;
    int32_t offset; /* local time minus UTC, in seconds */
    char abbreviation[12];
} kf_zone_interval;

typedef struct kf_time_zone {
    kf_zone_interval current; /* the result of the last lookup */
} kf_time_zone;

/* Owns the zones that were found through it, and caches their intervals. Not thread-safe. */
typedef struct kf_zone_cache kf_zone_cache;

/* Returns nullptr if out of memory. */
kf_zone_cache *kf_zone_cache_new(void);
void kf_zone_cache_free(void *cache);

/* Returns nullptr if there is no such zone. "UTC" does not load the database. */
kf_time_zone *kf_find_time_zone(kf_zone_cache *cache, const char *name, size_t size);

/* Sets zone->current to the interval that contains `seconds`. */
void kf_seek_zone_interval(kf_time_zone *zone, int64_t seconds);

/* The result is valid until the next lookup in `zone`. */
static inline const kf_zone_interval *kf_get_zone_interval(kf_time_zone *zone, int64_t seconds)
{
    if (seconds < zone->current.begin || seconds >= zone->current.end)
        kf_seek_zone_interval(zone, seconds);
    return &zone->current;
}

/* As in Python, a local time that a transition repeats or skips has the offset from before the
 * transition. */
int64_t kf_local_to_utc(kf_time_zone *zone, int64_t local_seconds);

/* The same for a local time that was written with an abbreviation, such as "CEST". Returns false
 * if the zone does not have that abbreviation at that time. */
bool kf_abbreviated_to_utc(kf_time_zone *zone, const kf_parsed_time *time, int64_t *seconds);

#ifdef __cplusplus
}
#endif

#endif
