/* The tokens that the time parsers share. A function that fails may leave the cursor anywhere in
 * the text. */
#ifndef KF_BASE_TIME_SCANNER_H
#define KF_BASE_TIME_SCANNER_H

#include "base/time/calendar.h"

#include <stddef.h>
#include <string.h>

typedef struct kf_time_scanner {
    const char *cursor, *end;
} kf_time_scanner;

static inline bool kf_is_at_digit(const kf_time_scanner *scanner)
{
    return scanner->cursor < scanner->end && (unsigned char)(*scanner->cursor - '0') <= 9;
}

static inline bool kf_accept_char(kf_time_scanner *scanner, char character)
{
    bool is_next = scanner->cursor < scanner->end && *scanner->cursor == character;
    scanner->cursor += is_next;
    return is_next;
}

/* Scans up to `max_digits` digits, which must be at most 18. Returns how many there were. */
static inline int kf_scan_digits(kf_time_scanner *scanner, int max_digits, int64_t *value)
{
    int count = 0;
    for (*value = 0; count < max_digits && kf_is_at_digit(scanner); count++)
        *value = *value * 10 + (*scanner->cursor++ - '0');
    return count;
}

/* Scans the digits after a decimal mark. Those after the ninth are dropped. */
static inline bool kf_scan_fraction(kf_time_scanner *scanner, int64_t *nanoseconds)
{
    static const int32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};
    int count = kf_scan_digits(scanner, 9, nanoseconds);
    *nanoseconds *= scales[count];
    while (kf_is_at_digit(scanner))
        scanner->cursor++;
    return count > 0;
}

/* Scans HH, HHMM, HHMMSS, HH:MM or HH:MM:SS into `parts`. Returns how many there were, or 0. */
static inline int kf_scan_clock(kf_time_scanner *scanner, int64_t parts[static 3])
{
    parts[1] = parts[2] = 0;
    if (kf_scan_digits(scanner, 2, &parts[0]) != 2)
        return 0;
    bool is_basic = kf_is_at_digit(scanner);
    int count = 1;
    for (; count < 3 && (is_basic ? kf_is_at_digit(scanner) : kf_accept_char(scanner, ':'));
         count++)
        if (kf_scan_digits(scanner, 2, &parts[count]) != 2)
            return 0;
    return count;
}

/* Scans Z, or a sign and a clock, as seconds east of UTC. */
static inline bool kf_scan_offset(kf_time_scanner *scanner, int32_t *offset)
{
    *offset = 0;
    if (kf_accept_char(scanner, 'Z') || kf_accept_char(scanner, 'z'))
        return true;
    bool is_negative = kf_accept_char(scanner, '-');
    int64_t parts[3];
    if (!(is_negative || kf_accept_char(scanner, '+')) || !kf_scan_clock(scanner, parts))
        return false;
    *offset = (int32_t)(parts[0] * 3600 + parts[1] * 60 + parts[2]) * (is_negative ? -1 : 1);
    return parts[0] < 24 && parts[1] < 60 && parts[2] < 60;
}

/* The masks that check eight bytes of text at once (SWAR). For each byte: its expected value, or
 * '0' for a digit; 6 for a digit; and 0xf0 for a digit, 0xff for a literal or 0 for any byte. */
typedef struct kf_word_pattern {
    char expected[8], addend[8], rejected_bits[8];
} kf_word_pattern;

static inline uint64_t kf_load_text_word(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

/* Nonzero if the eight bytes at `text` do not match. */
static inline uint64_t kf_find_mismatches(const char *text, const kf_word_pattern *pattern)
{
    uint64_t difference = kf_load_text_word(text) ^ kf_load_text_word(pattern->expected);
    return (difference | (difference + kf_load_text_word(pattern->addend))) &
           kf_load_text_word(pattern->rejected_bits);
}

/* The two bytes at `text` must be digits. */
static inline int32_t kf_read_two_digits(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

/* Prints the last `count` digits of `value`, which must not be negative. Returns the end. */
static inline char *kf_print_padded_digits(char *to, int64_t value, int count)
{
    uint64_t rest = (uint64_t)value;
    for (int i = count; i-- > 0; rest /= 10)
        to[i] = (char)('0' + rest % 10);
    return to + count;
}

#endif
