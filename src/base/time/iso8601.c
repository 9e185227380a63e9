#include "base/time/iso8601.h"

#include "base/number.h"
#include "base/time/scanner.h"

constexpr int MAX_YEAR_DIGITS = 7; /* enough for any int32 of days */

/* The usual spelling, "YYYY-MM-DDTHH:MM:SS", is checked a word at a time. */
constexpr int EXTENDED_BYTES = 19;

static inline bool is_time_separator(char character)
{
    return character == 'T' || character == ' ' || character == 't';
}

static inline bool is_extended_format(const char *text, size_t size)
{
    static const kf_word_pattern year_month = {
        {'0', '0', '0', '0', '-', '0', '0', '-'},
        {6, 6, 6, 6, 0, 6, 6, 0},
        {'\xf0', '\xf0', '\xf0', '\xf0', '\xff', '\xf0', '\xf0', '\xff'}};
    static const kf_word_pattern day = {{'0', '0'}, {6, 6}, {'\xf0', '\xf0'}};
    static const kf_word_pattern clock = {
        {'0', '0', ':', '0', '0', ':', '0', '0'},
        {6, 6, 0, 6, 6, 0, 6, 6},
        {'\xf0', '\xf0', '\xff', '\xf0', '\xf0', '\xff', '\xf0', '\xf0'}};
    return size >= EXTENDED_BYTES && is_time_separator(text[10]) &&
           !(kf_find_mismatches(text, &year_month) | kf_find_mismatches(text + 8, &day) |
             kf_find_mismatches(text + 11, &clock));
}

static bool scan_date(kf_time_scanner *scanner, kf_civil_date *date)
{
    bool is_negative = kf_accept_char(scanner, '-');
    bool is_expanded = is_negative || kf_accept_char(scanner, '+');
    int64_t year, month, day;
    if (kf_scan_digits(scanner, is_expanded ? MAX_YEAR_DIGITS : 4, &year) < 4)
        return false;
    bool is_extended = kf_accept_char(scanner, '-');
    if ((is_expanded && !is_extended) || kf_scan_digits(scanner, 2, &month) != 2 ||
        kf_accept_char(scanner, '-') != is_extended || kf_scan_digits(scanner, 2, &day) != 2)
        return false;
    *date = (kf_civil_date){is_negative ? -year : year, (int32_t)month, (int32_t)day};
    return true;
}

/* What follows the time of day. Many programs write a space before the offset, or "UTC". */
static inline bool scan_suffix(kf_time_scanner *scanner, bool has_seconds, kf_parsed_time *time)
{
    if (has_seconds && (kf_accept_char(scanner, '.') || kf_accept_char(scanner, ',')) &&
        !kf_scan_fraction(scanner, &time->local.nanoseconds))
        return false;
    if (scanner->cursor == scanner->end)
        return true;
    time->has_offset = true;
    kf_accept_char(scanner, ' ');
    if (scanner->end - scanner->cursor == 3 && memcmp(scanner->cursor, "UTC", 3) == 0)
        return true;
    return kf_scan_offset(scanner, &time->offset) && scanner->cursor == scanner->end;
}

bool kf_parse_iso_time(const char *text, size_t size, kf_parsed_time *time)
{
    kf_time_scanner scanner = {text, text + size};
    kf_civil_date date;
    int64_t clock[3] = {}, days;
    int clock_parts = 0;
    *time = (kf_parsed_time){};
    if (is_extended_format(text, size)) {
        date = (kf_civil_date){kf_read_two_digits(text) * 100 + kf_read_two_digits(text + 2),
                               kf_read_two_digits(text + 5), kf_read_two_digits(text + 8)};
        clock[0] = kf_read_two_digits(text + 11);
        clock[1] = kf_read_two_digits(text + 14);
        clock[2] = kf_read_two_digits(text + 17);
        clock_parts = 3;
        scanner.cursor += EXTENDED_BYTES;
    } else if (!scan_date(&scanner, &date) || (scanner.cursor < scanner.end &&
                                               !(is_time_separator(*scanner.cursor++) &&
                                                 (clock_parts = kf_scan_clock(&scanner, clock))))) {
        return false;
    }
    if (!scan_suffix(&scanner, clock_parts == 3, time) || !kf_civil_to_days(date, &days))
        return false;
    time->local.seconds = days * KF_SECONDS_PER_DAY + clock[0] * 3600 + clock[1] * 60 + clock[2];
    time->is_leap_second = clock[2] == 60;
    if (clock[0] == 24)
        return clock[1] == 0 && clock[2] == 0 && time->local.nanoseconds == 0;
    return clock[0] < 24 && clock[1] < 60 && clock[2] <= 60;
}

char *kf_print_iso_year(char *to, int64_t year)
{
    if (year < 0 || year > 9999)
        *to++ = year < 0 ? '-' : '+';
    year = year < 0 ? -year : year;
    if (year <= 9999)
        return kf_print_padded_digits(to, year, 4);
    char digits[KF_NUMBER_BYTES];
    return mempcpy(to, digits, (size_t)(kf_print_int64(digits, year) - digits));
}

static inline char *print_part(char *to, char separator, int64_t value, int digit_count)
{
    *to = separator;
    return kf_print_padded_digits(to + 1, value, digit_count);
}

char *kf_print_iso_date(char *to, int64_t days)
{
    kf_civil_date date = kf_days_to_civil(days);
    to = print_part(kf_print_iso_year(to, date.year), '-', date.month, 2);
    return print_part(to, '-', date.day, 2);
}

char *kf_print_iso_instant(char *to, kf_instant instant)
{
    int64_t second_of_day = kf_floor_modulo(instant.seconds, KF_SECONDS_PER_DAY);
    to = kf_print_iso_date(to, kf_floor_divide(instant.seconds, KF_SECONDS_PER_DAY));
    to = print_part(to, 'T', second_of_day / 3600, 2);
    to = print_part(to, ':', second_of_day / 60 % 60, 2);
    to = print_part(to, ':', second_of_day % 60, 2);
    if (instant.nanoseconds % 1000 != 0)
        to = print_part(to, '.', instant.nanoseconds, 9);
    else if (instant.nanoseconds % 1000000 != 0)
        to = print_part(to, '.', instant.nanoseconds / 1000, 6);
    else if (instant.nanoseconds != 0)
        to = print_part(to, '.', instant.nanoseconds / 1000000, 3);
    *to = 'Z';
    return to + 1;
}
