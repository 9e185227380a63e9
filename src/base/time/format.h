/* The formats of strftime and strptime, in the C locale, compiled once for many values.
 *
 * The C library's functions interpret the format at each call. Its strptime also accepts 30
 * February, lacks %f, discards week numbers, and reads %s in the host's zone. */
#ifndef KF_BASE_TIME_FORMAT_H
#define KF_BASE_TIME_FORMAT_H

#include "base/time/scanner.h"
#include "base/time/zone.h"

constexpr int KF_MAX_TIME_FORMAT_BYTES = 255;
constexpr int KF_MAX_TIME_FORMAT_ITEMS = 255;
constexpr int KF_MAX_PATTERN_WORDS = 4;

/* The buffer size that kf_format_time() requires. */
constexpr int KF_FORMATTED_TIME_BYTES = 20 * KF_MAX_TIME_FORMAT_ITEMS + 48;

typedef enum kf_time_field : uint8_t {
    KF_TIME_YEAR,
    KF_TIME_MONTH,
    KF_TIME_DAY,
    KF_TIME_HOUR,
    KF_TIME_MINUTE,
    KF_TIME_SECOND,
    KF_TIME_NANOSECOND,
    KF_TIME_OFFSET,
    /* The fields from here on are converted to those above after parsing. */
    KF_TIME_CENTURY,
    KF_TIME_YEAR_OF_CENTURY,
    KF_TIME_HOUR_OF_HALF_DAY,
    KF_TIME_HALF_DAY,
    KF_TIME_DAY_OF_YEAR,
    KF_TIME_SUNDAY_WEEKDAY, /* Sunday is 0 */
    KF_TIME_ISO_WEEKDAY,    /* Sunday is 7 */
    KF_TIME_ISO_YEAR,
    KF_TIME_ISO_YEAR_OF_CENTURY,
    KF_TIME_ISO_WEEK,
    KF_TIME_SUNDAY_WEEK,
    KF_TIME_MONDAY_WEEK,
    KF_TIME_EPOCH_SECONDS,
    KF_TIME_FIELD_COUNT
} kf_time_field;

typedef enum kf_time_notation : uint8_t {
    KF_NOTATION_LITERAL,
    KF_NOTATION_SPACE, /* a literal that matches any amount of white space */
    KF_NOTATION_NUMBER,
    KF_NOTATION_YEAR,
    KF_NOTATION_NAME,
    KF_NOTATION_FRACTION,
    KF_NOTATION_EPOCH_SECONDS,
    KF_NOTATION_OFFSET,
    KF_NOTATION_ZONE_ABBREVIATION
} kf_time_notation;

/* A directive, or one byte of literal text. */
typedef struct kf_time_format_item {
    kf_time_notation notation;
    kf_time_field field;
    uint8_t width;  /* the digits of a number; the letters of a name, or 0 for all */
    char character; /* a literal's byte, a number's padding or an offset's separator; or 0 */
    int16_t min, max;
} kf_time_format_item;

/* A prefix of a format in which every item has a fixed position if numbers are padded with zeros.
 * Text that matches its patterns needs no scanning. */
typedef struct kf_fixed_prefix {
    size_t size; /* in bytes; 0 if there is no such prefix of at least one word */
    size_t item_count;
    kf_word_pattern patterns[KF_MAX_PATTERN_WORDS]; /* the last ends at `size` */
    uint32_t fields;                     /* a bit set; only fields below KF_TIME_NANOSECOND */
    uint8_t offsets[KF_TIME_NANOSECOND]; /* of each of them; 0 for the others */
    bool has_month_name;
} kf_fixed_prefix;

typedef struct kf_time_format {
    kf_time_format_item items[KF_MAX_TIME_FORMAT_ITEMS];
    size_t item_count;
    uint32_t fields;        /* the bit set of kf_time_field */
    bool has_ignored_flags; /* such as %^a or %10Y, which only parsing accepts */
    kf_fixed_prefix prefix;
} kf_time_format;

/* The names of a month, a weekday or a half day, from the field's minimum on. */
const char *const *kf_get_time_field_names(kf_time_field field);

/* Computes the fields of a date. Those outside the bit set `fields` may be left unset. */
void kf_compute_date_fields(int64_t days, uint32_t fields,
                            int64_t values[static KF_TIME_FIELD_COUNT]);

/* These two return the cause of a failure, or nullptr. */
const char *kf_compile_time_format(const char *text, size_t size, kf_time_format *format);
const char *kf_parse_formatted_time(const kf_time_format *format, const char *text, size_t size,
                                    kf_parsed_time *time);

/* Prints an instant at the offset of `interval`, without a NUL. Returns the end. */
char *kf_format_time(char *to, const kf_time_format *format, kf_instant instant,
                     const kf_zone_interval *interval);

#endif
