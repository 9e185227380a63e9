#include "base/time/duration.h"

#include "base/time/scanner.h"

constexpr int MAX_DIGITS = 12;

static const char mismatch[] = "the text is not [D-]HH:MM:SS, MM:SS or an ISO 8601 duration";

static bool scan_optional_fraction(kf_time_scanner *scanner, int64_t *nanoseconds)
{
    *nanoseconds = 0;
    return !(kf_accept_char(scanner, '.') || kf_accept_char(scanner, ',')) ||
           kf_scan_fraction(scanner, nanoseconds);
}

static const char *scan_clock_duration(kf_time_scanner *scanner, kf_instant *total)
{
    int64_t days = 0, part;
    if (!kf_scan_digits(scanner, MAX_DIGITS, &total->seconds))
        return mismatch;
    bool has_days = kf_accept_char(scanner, '-');
    if (has_days) {
        days = total->seconds;
        if (!kf_scan_digits(scanner, 2, &total->seconds) || total->seconds >= 24)
            return mismatch;
    }
    int colon_count = 0;
    for (; colon_count < 2 && kf_accept_char(scanner, ':'); colon_count++) {
        if (kf_scan_digits(scanner, 2, &part) != 2 || part >= 60)
            return mismatch;
        total->seconds = total->seconds * 60 + part;
    }
    total->seconds += days * KF_SECONDS_PER_DAY;
    return colon_count > has_days && scan_optional_fraction(scanner, &total->nanoseconds)
               ? nullptr
               : mismatch;
}

/* The text after the 'P'. */
static const char *scan_iso_duration(kf_time_scanner *scanner, kf_instant *total)
{
    static const char designators[] = "YMWDHMS";
    static const int64_t unit_seconds[] = {0,  0, 7 * KF_SECONDS_PER_DAY, KF_SECONDS_PER_DAY, 3600,
                                           60, 1};
    constexpr size_t FIRST_TIME_UNIT = 4;
    size_t unit = 0, unit_end = FIRST_TIME_UNIT;
    do {
        if (unit_end == FIRST_TIME_UNIT && kf_accept_char(scanner, 'T')) {
            unit = FIRST_TIME_UNIT;
            unit_end = strlen(designators);
        }
        int64_t count, billionths;
        if (!kf_scan_digits(scanner, MAX_DIGITS, &count) ||
            !scan_optional_fraction(scanner, &billionths))
            return mismatch;
        while (unit < unit_end && !kf_accept_char(scanner, designators[unit]))
            unit++;
        if (unit == unit_end)
            return mismatch;
        if (unit_seconds[unit] == 0 && (count || billionths))
            return "years and months have no fixed number of seconds";
        total->seconds += count * unit_seconds[unit];
        total->nanoseconds += billionths * unit_seconds[unit++];
    } while (scanner->cursor < scanner->end);
    return nullptr;
}

const char *kf_parse_duration(const char *text, size_t size, double *seconds)
{
    kf_time_scanner scanner = {text, text + size};
    kf_instant total = {};
    bool is_negative = kf_accept_char(&scanner, '-');
    const char *cause = kf_accept_char(&scanner, 'P') ? scan_iso_duration(&scanner, &total)
                                                      : scan_clock_duration(&scanner, &total);
    /* One division rounds correctly below 2^53 ns, which is 104 days. */
    *seconds = total.nanoseconds == 0
                   ? (double)total.seconds
                   : ((double)total.seconds * 1e9 + (double)total.nanoseconds) / 1e9;
    *seconds = is_negative ? 0 - *seconds : *seconds;
    return cause ? cause : scanner.cursor < scanner.end ? mismatch : nullptr;
}
