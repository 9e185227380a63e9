/* Parses a time by a compiled format, as strictly as Python: the date must exist, %Y has four
 * digits, and redundant fields must agree. */
#include "base/env.h"
#include "base/time/format.h"

#define FIELD(name) (UINT32_C(1) << KF_TIME_##name)

constexpr int MAX_EPOCH_DIGITS = 15;

static const char mismatch[] = "the text does not fit the format";
static const char no_such_date[] = "there is no such date";

static inline bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline void skip_spaces(kf_time_scanner *scanner)
{
    while (scanner->cursor < scanner->end && is_space(*scanner->cursor))
        scanner->cursor++;
}

/* A number ends before a digit that would put it out of range, so "%m%d" reads "315". */
static inline bool scan_number(kf_time_scanner *scanner, kf_time_format_item item, int64_t *value)
{
    skip_spaces(scanner);
    int count = 0;
    for (*value = 0; count < item.width && *value * 10 <= item.max && kf_is_at_digit(scanner);
         count++)
        *value = *value * 10 + (*scanner->cursor++ - '0');
    return count > 0 && *value >= item.min && *value <= item.max;
}

/* Accepts the first `size` letters of `name`, in either case. */
static bool accept_letters(kf_time_scanner *scanner, const char *name, size_t size)
{
    if ((size_t)(scanner->end - scanner->cursor) < size)
        return false;
    for (size_t i = 0; i < size; i++)
        if ((scanner->cursor[i] | 0x20) != (name[i] | 0x20))
            return false;
    scanner->cursor += size;
    return true;
}

/* A name may be whole or abbreviated, whichever the directive prints. */
static bool scan_name(kf_time_scanner *scanner, kf_time_format_item item, int64_t *value)
{
    const char *const *names = kf_get_time_field_names(item.field);
    size_t short_size = item.field == KF_TIME_HALF_DAY ? 2 : 3;
    if (item.field == KF_TIME_SUNDAY_WEEKDAY)
        skip_spaces(scanner);
    for (*value = item.min; *value <= item.max; ++*value) {
        const char *name = names[*value - item.min];
        if (accept_letters(scanner, name, short_size)) {
            accept_letters(scanner, name + short_size, strlen(name + short_size));
            return true;
        }
    }
    return false;
}

/* The month of three letters in either case, or 0. The loop has no branch, so it vectorizes. */
static inline int32_t read_month_abbreviation(const char *text)
{
    static const char abbreviations[] = "jan feb mar apr may jun jul aug sep oct nov dec ";
    uint32_t key, candidate, month = 0;
    memcpy(&key, text, sizeof key); /* a number follows in the prefix */
    key = (key & 0xffffff) | 0x20202020;
    for (uint32_t i = 0; i < 12; i++) {
        memcpy(&candidate, abbreviations + sizeof key * i, sizeof candidate);
        month |= (i + 1) & -(uint32_t)(key == candidate);
    }
    return (int32_t)month;
}

static bool is_zone_name_character(char character)
{
    return (unsigned char)((character | 0x20) - 'a') < 26 || character == '/' || character == '_';
}

/* An offset, as in "GMT+2" or "+03", belongs to the abbreviation unless %z is to read it. */
static void scan_abbreviation(kf_time_scanner *scanner, bool format_has_offset,
                              kf_parsed_time *time)
{
    skip_spaces(scanner);
    const char *start = scanner->cursor;
    while (scanner->cursor < scanner->end && is_zone_name_character(*scanner->cursor))
        scanner->cursor++;
    if ((!format_has_offset || scanner->cursor == start) &&
        (kf_accept_char(scanner, '+') || kf_accept_char(scanner, '-')))
        while (kf_is_at_digit(scanner) || kf_accept_char(scanner, ':'))
            scanner->cursor += kf_is_at_digit(scanner);
    size_t size = (size_t)(scanner->cursor - start);
    bool is_utc = (size == 1 && *start == 'Z') ||
                  (size == 3 && (memcmp(start, "UTC", 3) == 0 || memcmp(start, "GMT", 3) == 0));
    time->has_offset |= is_utc;
    time->abbreviation = size > 0 ? start : nullptr;
    time->abbreviation_size = (uint32_t)size;
}

static inline const char *scan_item(kf_time_scanner *scanner, uint32_t fields,
                                    kf_time_format_item item, int64_t *value, kf_parsed_time *time)
{
    if (item.notation == KF_NOTATION_LITERAL)
        return kf_accept_char(scanner, item.character) ? nullptr : mismatch;
    switch (item.notation) {
    case KF_NOTATION_NUMBER:
        return scan_number(scanner, item, value) ? nullptr : mismatch;
    case KF_NOTATION_YEAR: {
        skip_spaces(scanner);
        int count = kf_scan_digits(scanner, item.width, value);
        if (count > 0 && count < item.width && item.field == KF_TIME_YEAR)
            return "%Y needs four digits; %y takes two";
        return count < item.width ? mismatch : *value < item.min ? no_such_date : nullptr;
    }
    case KF_NOTATION_NAME:
        return scan_name(scanner, item, value) ? nullptr : mismatch;
    case KF_NOTATION_FRACTION:
        return kf_scan_fraction(scanner, value) ? nullptr : mismatch;
    case KF_NOTATION_EPOCH_SECONDS: {
        skip_spaces(scanner);
        bool is_negative = kf_accept_char(scanner, '-');
        int count = kf_scan_digits(scanner, MAX_EPOCH_DIGITS, value);
        *value = is_negative ? -*value : *value;
        time->has_offset = true;
        return count > 0 ? nullptr : mismatch;
    }
    case KF_NOTATION_OFFSET:
        skip_spaces(scanner);
        time->has_offset = true;
        return kf_scan_offset(scanner, &time->offset) ? nullptr : mismatch;
    case KF_NOTATION_ZONE_ABBREVIATION:
        scan_abbreviation(scanner, fields & FIELD(OFFSET), time);
        return nullptr;
    default:
        skip_spaces(scanner);
        return nullptr;
    }
}

/* Returns false if the text must be scanned item by item instead. */
static inline bool read_prefix(const kf_fixed_prefix *prefix, const char *text, size_t size,
                               int64_t *values)
{
    constexpr size_t WORD_BYTES = sizeof(uint64_t);
    if (prefix->size == 0 || size < prefix->size)
        return false;
    uint64_t mismatches = 0;
    for (size_t word = 0; word * WORD_BYTES < prefix->size; word++)
        mismatches |= kf_find_mismatches(
            text + KF_MIN(word * WORD_BYTES, prefix->size - WORD_BYTES), &prefix->patterns[word]);
    static const int32_t ranges[][2] = {{1, 9999}, {1, 12}, {1, 31}, {0, 23}, {0, 59}, {0, 61}};
#pragma GCC unroll 6
    for (size_t field = KF_TIME_YEAR; field <= KF_TIME_SECOND; field++) {
        if (!(prefix->fields >> field & 1))
            continue;
        const char *start = text + prefix->offsets[field];
        int32_t value = field == KF_TIME_MONTH && prefix->has_month_name
                            ? read_month_abbreviation(start)
                            : kf_read_two_digits(start);
        if (field == KF_TIME_YEAR)
            value = value * 100 + kf_read_two_digits(start + 2);
        mismatches |= (uint64_t)((value < ranges[field][0]) | (value > ranges[field][1]));
        values[field] = value;
    }
    return mismatches == 0;
}

/* POSIX's pivot. */
static int64_t add_default_century(int64_t year_of_century)
{
    return year_of_century + (year_of_century >= 69 ? 1900 : 2000);
}

/* Converts alternative spellings of a field. Returns the resulting set of fields. */
static uint32_t merge_equivalent_fields(uint32_t fields, int64_t *values)
{
    if (fields & (FIELD(CENTURY) | FIELD(YEAR_OF_CENTURY)) && !(fields & FIELD(YEAR))) {
        int64_t year = fields & FIELD(YEAR_OF_CENTURY) ? values[KF_TIME_YEAR_OF_CENTURY] : 0;
        values[KF_TIME_YEAR] = fields & FIELD(CENTURY) ? values[KF_TIME_CENTURY] * 100 + year
                                                       : add_default_century(year);
        fields |= FIELD(YEAR);
    }
    if (fields & FIELD(ISO_YEAR_OF_CENTURY) && !(fields & FIELD(ISO_YEAR))) {
        values[KF_TIME_ISO_YEAR] = add_default_century(values[KF_TIME_ISO_YEAR_OF_CENTURY]);
        fields |= FIELD(ISO_YEAR);
    }
    if (fields & FIELD(ISO_WEEKDAY) && !(fields & FIELD(SUNDAY_WEEKDAY))) {
        values[KF_TIME_SUNDAY_WEEKDAY] = values[KF_TIME_ISO_WEEKDAY] % 7;
        fields |= FIELD(SUNDAY_WEEKDAY);
    }
    if (fields & FIELD(HOUR_OF_HALF_DAY))
        values[KF_TIME_HOUR] = values[KF_TIME_HOUR_OF_HALF_DAY] % 12 +
                               (fields & FIELD(HALF_DAY) ? 12 * values[KF_TIME_HALF_DAY] : 0);
    return fields;
}

static bool has_all(uint32_t fields, uint32_t required)
{
    return (fields & required) == required;
}

static bool compute_civil_days(const int64_t *values, int64_t *days)
{
    return kf_civil_to_days((kf_civil_date){values[KF_TIME_YEAR], (int32_t)values[KF_TIME_MONTH],
                                            (int32_t)values[KF_TIME_DAY]},
                            days);
}

/* Week 1 begins on the first `first_weekday` from `earliest_day` on. Sunday is 0. */
static int64_t compute_week_date(int64_t earliest_day, int first_weekday, int64_t week,
                                 int64_t weekday)
{
    int64_t start = earliest_day + (6 + first_weekday - kf_get_weekday(earliest_day)) % 7;
    return start + 7 * (week - 1) + (7 + weekday - first_weekday) % 7;
}

static bool matches_fields(int64_t days, uint32_t fields, const int64_t *values)
{
    if (!(fields & (FIELD(YEAR) | FIELD(ISO_YEAR) | FIELD(EPOCH_SECONDS))))
        fields &= ~(FIELD(SUNDAY_WEEKDAY) | FIELD(ISO_WEEKDAY));
    int64_t expected[KF_TIME_FIELD_COUNT];
    memcpy(expected, values, sizeof expected);
    kf_compute_date_fields(days, fields, expected);
    for (size_t field = 0; field < KF_TIME_FIELD_COUNT; field++)
        if (fields >> field & 1 && expected[field] != values[field])
            return false;
    return true;
}

/* Computes the day from the fields that determine it, and checks the others against it. With
 * epoch seconds, it also sets the time of day. */
[[gnu::noinline]] static const char *resolve_date(uint32_t fields, int64_t *values, int32_t offset,
                                                  int64_t *days)
{
    constexpr uint32_t MONTH_AND_DAY = FIELD(MONTH) | FIELD(DAY);
    constexpr uint32_t ISO_FIELDS = FIELD(ISO_YEAR) | FIELD(ISO_WEEK);
    constexpr uint32_t WEEK_FIELDS = FIELD(SUNDAY_WEEK) | FIELD(MONDAY_WEEK);
    bool has_two_years = fields & FIELD(YEAR) && fields & (FIELD(CENTURY) | FIELD(YEAR_OF_CENTURY));
    fields = merge_equivalent_fields(fields, values);
    if (fields >> KF_TIME_DAY_OF_YEAR == 0 && !has_two_years)
        return values[KF_TIME_YEAR] > 0 && compute_civil_days(values, days) ? nullptr
                                                                            : no_such_date;
    int64_t year_start = kf_get_month_start(values[KF_TIME_YEAR], 1);
    if (fields & FIELD(EPOCH_SECONDS)) {
        int64_t local_seconds = values[KF_TIME_EPOCH_SECONDS] + offset;
        *days = kf_floor_divide(local_seconds, KF_SECONDS_PER_DAY);
        values[KF_TIME_HOUR] = values[KF_TIME_MINUTE] = 0;
        values[KF_TIME_SECOND] = kf_floor_modulo(local_seconds, KF_SECONDS_PER_DAY);
    } else if (has_all(fields, ISO_FIELDS | FIELD(SUNDAY_WEEKDAY))) {
        *days = compute_week_date(kf_get_month_start(values[KF_TIME_ISO_YEAR], 1) - 3, 1,
                                  values[KF_TIME_ISO_WEEK], values[KF_TIME_SUNDAY_WEEKDAY]);
    } else if (fields & ISO_FIELDS && !has_all(fields, FIELD(YEAR) | FIELD(DAY_OF_YEAR)) &&
               !has_all(fields, FIELD(YEAR) | MONTH_AND_DAY)) {
        return "an ISO week date needs %G, %V and a weekday such as %u";
    } else if (fields & FIELD(DAY_OF_YEAR)) {
        *days = year_start + values[KF_TIME_DAY_OF_YEAR] - 1;
    } else if (has_all(fields, MONTH_AND_DAY) ||
               !(fields & (WEEK_FIELDS | FIELD(SUNDAY_WEEKDAY)))) {
        if (!compute_civil_days(values, days))
            return no_such_date;
    } else if (fields & WEEK_FIELDS && fields & FIELD(SUNDAY_WEEKDAY)) {
        bool starts_on_monday = fields & FIELD(MONDAY_WEEK);
        *days =
            compute_week_date(year_start, starts_on_monday,
                              values[starts_on_monday ? KF_TIME_MONDAY_WEEK : KF_TIME_SUNDAY_WEEK],
                              values[KF_TIME_SUNDAY_WEEKDAY]);
    } else {
        return "a week number (%U, %W) and a weekday need each other, or a month and a day";
    }
    int64_t year = kf_days_to_civil(*days).year;
    return year >= 1 && year <= 9999 && matches_fields(*days, fields, values) ? nullptr
                                                                              : no_such_date;
}

const char *kf_parse_formatted_time(const kf_time_format *format, const char *text, size_t size,
                                    kf_parsed_time *time)
{
    int64_t values[KF_TIME_FIELD_COUNT]; /* a later field is read only if the format has it */
    static const int64_t defaults[KF_TIME_OFFSET] = {
        [KF_TIME_YEAR] = 1900, [KF_TIME_MONTH] = 1, [KF_TIME_DAY] = 1};
    memcpy(values, defaults, sizeof defaults);
    *time = (kf_parsed_time){};
    bool has_prefix = read_prefix(&format->prefix, text, size, values);
    kf_time_scanner scanner = {text + (has_prefix ? format->prefix.size : 0), text + size};
    for (size_t i = has_prefix ? format->prefix.item_count : 0; i < format->item_count; i++) {
        const char *cause = scan_item(&scanner, format->fields, format->items[i],
                                      &values[format->items[i].field], time);
        if (cause)
            return cause;
    }
    if (scanner.cursor < scanner.end)
        return mismatch;
    time->is_leap_second = values[KF_TIME_SECOND] >= 60;
    values[KF_TIME_SECOND] = KF_MIN(values[KF_TIME_SECOND], 60);
    int64_t days = 0;
    const char *cause = format->fields >> KF_TIME_CENTURY
                            ? resolve_date(format->fields, values, time->offset, &days)
                        : compute_civil_days(values, &days) ? nullptr
                                                            : no_such_date;
    time->local = (kf_instant){days * KF_SECONDS_PER_DAY + values[KF_TIME_HOUR] * 3600 +
                                   values[KF_TIME_MINUTE] * 60 + values[KF_TIME_SECOND],
                               values[KF_TIME_NANOSECOND]};
    time->abbreviation = time->has_offset ? nullptr : time->abbreviation;
    return cause;
}
