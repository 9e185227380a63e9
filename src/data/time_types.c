#include "data/time_types.h"

#include "base/env.h"
#include "base/time/iso8601.h"

static inline kf_instant to_utc(const kf_parsed_time *time)
{
    return (kf_instant){time->local.seconds - time->offset, time->local.nanoseconds};
}

KF_ALWAYS_INLINE bool parse_time(kf_kind kind, const char *text, size_t size, void *value)
{
    kf_parsed_time time;
    int64_t ticks;
    return kf_parse_iso_time(text, size, &time) &&
           kf_instant_to_exact_ticks(kind, to_utc(&time), &ticks) &&
           kf_store_ticks(kind, ticks, value, 0);
}

bool kf_parse_date(const char *text, size_t size, void *value)
{
    return parse_time(KF_DATE, text, size, value);
}

bool kf_parse_timestamp(const char *text, size_t size, void *value)
{
    return parse_time(KF_TIMESTAMP, text, size, value);
}

bool kf_parse_timestamp_ns(const char *text, size_t size, void *value)
{
    return parse_time(KF_TIMESTAMP_NS, text, size, value);
}

const char *kf_explain_invalid_time(kf_kind kind, const char *text, size_t size)
{
    kf_parsed_time time;
    int64_t ticks;
    if (!kf_parse_iso_time(text, size, &time))
        return "it is not a valid ISO 8601 date or time, and timestamp(text, format) parses other "
               "formats";
    if (!kf_instant_to_ticks(kind, to_utc(&time), &ticks))
        return "it is outside the type's range";
    return kf_explain_inexact_time(kind);
}

const char *kf_explain_inexact_time(kf_kind kind)
{
    return kind == KF_DATE ? "it has a time of day, which needs timestamp"
                           : "it has nanoseconds, which need timestamp_ns";
}

char *kf_print_date(char *to, const void *value)
{
    return kf_print_iso_date(to, *(const int32_t *)value);
}

char *kf_print_timestamp(char *to, const void *value)
{
    return kf_print_iso_instant(to, kf_ticks_to_instant(KF_TIMESTAMP, *(const int64_t *)value));
}

char *kf_print_timestamp_ns(char *to, const void *value)
{
    return kf_print_iso_instant(to, kf_ticks_to_instant(KF_TIMESTAMP_NS, *(const int64_t *)value));
}

void kf_cast_to_time(kf_kind from, kf_kind to, void *words, size_t count, size_t length,
                     uint8_t *inexact)
{
    int64_t *ticks = words;
    for (size_t i = 0; i < count; i++)
        if (!kf_instant_to_exact_ticks(to, kf_ticks_to_instant(from, ticks[i]), &ticks[i]))
            inexact[i / length] = 1;
}
