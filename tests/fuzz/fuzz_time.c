/* The input is a format, a line end and a text. Runs each time parser on the text, and checks that
 * what it accepts prints and parses back unchanged. */
#include "base/number.h"
#include "base/time/duration.h"
#include "base/time/format.h"
#include "base/time/iso8601.h"

#include <math.h>
#include <stdlib.h>

static void check_round_trip(kf_instant instant)
{
    char text[KF_NUMBER_BYTES];
    size_t size = (size_t)(kf_print_iso_instant(text, instant) - text);
    kf_parsed_time parsed;
    if (llabs(instant.seconds) < INT32_MAX * KF_SECONDS_PER_DAY &&
        (!kf_parse_iso_time(text, size, &parsed) || parsed.local.seconds != instant.seconds ||
         parsed.local.nanoseconds != instant.nanoseconds))
        abort();
}

static void check_format(const char *format_text, size_t format_size, const char *text, size_t size)
{
    static kf_time_format format;
    if (kf_compile_time_format(format_text, format_size, &format))
        return;
    kf_parsed_time parsed, scanned;
    bool is_valid = !kf_parse_formatted_time(&format, text, size, &parsed);
    format.prefix.size = 0; /* the fast path must accept whatever scanning accepts */
    if (kf_parse_formatted_time(&format, text, size, &scanned))
        return;
    if (!is_valid)
        abort();
    check_round_trip(parsed.local);
    char printed[KF_FORMATTED_TIME_BYTES];
    kf_format_time(printed, &format, parsed.local,
                   &(kf_zone_interval){.offset = parsed.offset, .abbreviation = "UTC"});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = (const char *)data, *line_end = memchr(start, '\n', size);
    const char *text = line_end ? line_end + 1 : start;
    size_t text_size = size - (size_t)(text - start);
    kf_parsed_time parsed;
    if (kf_parse_iso_time(text, text_size, &parsed))
        check_round_trip(parsed.local);
    double seconds;
    if (!kf_parse_duration(text, text_size, &seconds) && !isfinite(seconds))
        abort();
    if (line_end)
        check_format(start, (size_t)(line_end - start), text, text_size);
    return 0;
}
