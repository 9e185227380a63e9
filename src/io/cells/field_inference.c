/* The rules for numbers, null tokens and quotes, for one cell.
 *
 * This is the reference implementation. The column parsers have fast paths for common formats and
 * call it for everything else. */
#include "io/cells/field_inference.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

constexpr int MAX_NUMBER_BYTES = 1100; /* every digit of the smallest float64 */

kf_string_view kf_cell_trim(kf_string_view cell)
{
    while (cell.size > 0 && kf_is_blank(cell.data[cell.size - 1]))
        cell.size--;
    while (cell.size > 0 && kf_is_blank(cell.data[0]))
        cell = (kf_string_view){cell.data + 1, cell.size - 1};
    return cell;
}

bool kf_cell_equals(kf_string_view cell, const char *text)
{
    return cell.size == strlen(text) && memcmp(cell.data, text, cell.size) == 0;
}

static bool is_default_null_token(kf_string_view cell)
{
    return kf_cell_equals(cell, "NA") || kf_cell_equals(cell, "N/A") ||
           kf_cell_equals(cell, "NULL") || kf_cell_equals(cell, "\\N");
}

/* How spreadsheets, statistics packages and people write a missing value. */
static bool is_placeholder(kf_string_view cell)
{
    static const char placeholders[][10] = {
        "-",     "--",      "---",   "\u2013", "\u2014",   ".",      "..",      "...",
        "?",     "na",      "n/a",   "n.a.",   "<na>",     "null",   "(null)",  "none",
        "nil",   "missing", "#n/a",  "#na",    "#n/a n/a", "#nv",    "#div/0!", "#value!",
        "#ref!", "#name?",  "#num!", "#null!", "#spill!",  "#calc!", "#error!"};
    for (size_t i = 0; cell.size < sizeof *placeholders && i < KF_COUNT_OF(placeholders); i++)
        if ((placeholders[i][0] | ' ') == (cell.data[0] | ' ') &&
            strlen(placeholders[i]) == cell.size &&
            strncasecmp(cell.data, placeholders[i], cell.size) == 0)
            return true;
    return false;
}

static size_t skip_digits(kf_string_view cell, size_t position)
{
    while (position < cell.size && kf_is_digit(cell.data[position]))
        position++;
    return position;
}

static unsigned read_huge_integer(kf_string_view cell, kf_parsed_number *number)
{
    char exact[MAX_NUMBER_BYTES];
    kf_parse_float64(cell.data, cell.size, &number->float64);
    (void)snprintf(exact, sizeof exact, cell.data[0] == '+' ? "%+.0f" : "%.0f", number->float64);
    return KF_CELL_HAS_INTEGER | KF_CELL_HAS_BIG_INTEGER |
           (kf_cell_equals(cell, exact) ? 0 : KF_CELL_HAS_INEXACT_INTEGER);
}

static unsigned read_integer(kf_string_view cell, kf_parsed_number *number)
{
    bool negative = cell.data[0] == '-';
    int64_t value = 0;
    if (negative ? !kf_parse_int64(cell.data, cell.size, &value)
                 : !kf_parse_uint64(cell.data, cell.size, &number->integer))
        return read_huge_integer(cell, number);
    if (negative)
        number->integer = (uint64_t)value;
    uint64_t magnitude = negative ? -number->integer : number->integer;
    number->float64 = negative ? -(double)magnitude : (double)magnitude;
    bool is_inexact = magnitude && magnitude >> __builtin_ctzll(magnitude) >> 53;
    return KF_CELL_HAS_INTEGER | (value < 0 ? KF_CELL_HAS_NEGATIVE : 0) |
           (is_inexact ? KF_CELL_HAS_INEXACT_INTEGER : 0) |
           (!negative && magnitude > INT64_MAX ? KF_CELL_HAS_UINT64 : 0);
}

/* The digits before the decimal separator, if there is one, are [first, integer_end). */
static unsigned classify_decimal_separator(kf_string_view cell, size_t first, size_t integer_end)
{
    if (cell.data[integer_end] == ',')
        return KF_CELL_HAS_COMMA;
    if (cell.data[integer_end] != '.')
        return 0;
    bool may_group = integer_end > first && integer_end - first <= 3 && cell.data[first] != '0' &&
                     cell.size == integer_end + 4 &&
                     skip_digits(cell, integer_end + 1) == cell.size;
    return KF_CELL_HAS_POINT | (may_group ? 0 : KF_CELL_HAS_DECIMAL_POINT);
}

/* Whether the digits have thousands separators or a decimal comma. The first group ends at
 * `position`. */
static bool has_digit_groups(kf_string_view cell, size_t position)
{
    static const char *const separators[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf"};
    for (char previous_separator = ','; position < cell.size;) {
        size_t start = position;
        char separator = cell.data[position];
        for (size_t i = 0; i < KF_COUNT_OF(separators) && position == start; i++) {
            size_t size = strlen(separators[i]);
            position += size < cell.size - position &&
                                memcmp(cell.data + position, separators[i], size) == 0
                            ? size
                            : 0;
        }
        size_t end = skip_digits(cell, position);
        bool is_decimal = end == cell.size &&
                          (separator == ',' || (separator == '.' && previous_separator != '.'));
        bool is_indian_group =
            end - position == 2 && separator == ',' && end < cell.size && cell.data[end] == ',';
        if (end == position || (end - position != 3 && !is_decimal && !is_indian_group))
            return false;
        previous_separator = separator;
        position = end;
    }
    return true;
}

static unsigned classify_text(kf_string_view cell, size_t first, size_t integer_end)
{
    if (is_default_null_token(cell))
        return KF_CELL_HAS_NULL_TOKEN;
    if (integer_end == first && is_placeholder(cell))
        return KF_CELL_HAS_PLACEHOLDER;
    return KF_CELL_HAS_TEXT |
           (integer_end > first && has_digit_groups(cell, integer_end) ? KF_CELL_HAS_DIGIT_GROUPS
                                                                       : 0);
}

/* Rewrites Fortran's 0.12D+04, and its 0.12+104, which omits the letter, with an 'e'.
 * `output` has capacity for one more byte than the cell, and may be its text. Returns the new size,
 * or 0 for any other form: 12d4 is likelier an identifier, and 1.5-100 a range. */
static size_t rewrite_fortran_exponent(kf_string_view cell, size_t first, size_t integer_end,
                                       char *output)
{
    bool has_point = cell.data[integer_end] == '.';
    size_t end = has_point ? skip_digits(cell, integer_end + 1) : integer_end;
    if (end + 2 > cell.size || end - first == has_point)
        return 0;
    bool has_letter = (cell.data[end] | ' ') == 'd';
    size_t exponent = end + has_letter, exponent_size = cell.size - exponent;
    bool has_sign = cell.data[exponent] == '+' || cell.data[exponent] == '-';
    if (has_letter ? !has_point && !has_sign
                   : !has_sign || integer_end - first > 1 || end < integer_end + 3 ||
                         exponent_size != 4 || cell.data[exponent + 1] == '0')
        return 0;
    memmove(output + end + 1, cell.data + exponent, exponent_size);
    memmove(output, cell.data, end);
    output[end] = 'e';
    return end + 1 + exponent_size;
}

unsigned kf_parse_cell(kf_string_view cell, char decimal_separator, bool needs_float32,
                       kf_parsed_number *number)
{
    cell = kf_cell_trim(cell);
    if (cell.size == 0)
        return 0;
    if (cell.size > MAX_NUMBER_BYTES)
        return KF_CELL_HAS_TEXT;
    size_t first = cell.data[0] == '-' || cell.data[0] == '+';
    size_t integer_end = skip_digits(cell, first);
    unsigned cell_flags =
        integer_end > first + 1 && cell.data[first] == '0' ? KF_CELL_HAS_LEADING_ZERO : 0;

    char with_point[MAX_NUMBER_BYTES + 1];
    const char *text = cell.data;
    size_t size = cell.size;
    if (integer_end == cell.size) {
        if (integer_end == first)
            return classify_text(cell, first, integer_end);
        cell_flags |= read_integer(cell, number);
    } else {
        if (text[integer_end] == '.' && decimal_separator != '.' &&
            decimal_separator != KF_ANY_DECIMAL_SEPARATOR)
            return classify_text(cell, first, integer_end);
        if (text[integer_end] ==
            (decimal_separator == KF_ANY_DECIMAL_SEPARATOR ? ',' : decimal_separator)) {
            text = memcpy(with_point, text, cell.size);
            with_point[integer_end] = '.';
        }
        if (!kf_parse_float64(text, size, &number->float64)) {
            size = rewrite_fortran_exponent((kf_string_view){text, size}, first, integer_end,
                                            with_point);
            text = with_point;
            if (size == 0 || !kf_parse_float64(text, size, &number->float64))
                return classify_text(cell, first, integer_end);
        }
        if (isinf(number->float64) && kf_is_digit(text[size - 1]))
            return KF_CELL_HAS_TEXT; /* 7e400 is more likely a hash than infinity */
        cell_flags |= KF_CELL_HAS_FLOAT | classify_decimal_separator(cell, first, integer_end);
    }
    if (needs_float32)
        kf_parse_float32(text, size, &number->float32);
    return cell_flags;
}

/* The size of the separator at `at`, or 0. A space and an apostrophe have typographic forms. */
static size_t match_group_separator(kf_string_view cell, size_t position, char thousands)
{
    static const struct {
        char ascii, typographic[4];
    } forms[] = {{' ', "\u00a0"}, {' ', "\u202f"}, {' ', "\u2009"}, {'\'', "\u2019"}};
    if (position < cell.size && cell.data[position] == thousands)
        return 1;
    for (size_t i = 0; i < KF_COUNT_OF(forms); i++) {
        size_t size = strlen(forms[i].typographic);
        if (forms[i].ascii == thousands && size <= cell.size - position &&
            memcmp(cell.data + position, forms[i].typographic, size) == 0)
            return size;
    }
    return 0;
}

/* Copies the cell without its separators. Returns the new size, or 0 unless the last group has
 * three digits and the inner ones three or, as in India, two. */
static size_t remove_group_separators(kf_string_view cell, char thousands, char *output)
{
    size_t first = cell.data[0] == '-' || cell.data[0] == '+';
    size_t position = skip_digits(cell, first), group_size = 0;
    if (position == first || position - first > 3 || cell.data[first] == '0')
        return 0;
    char *next = mempcpy(output, cell.data, position);
    for (size_t size; (size = match_group_separator(cell, position, thousands));
         position += size + group_size) {
        group_size = skip_digits(cell, position + size) - (position + size);
        if (group_size != 2 && group_size != 3)
            return 0;
        next = mempcpy(next, cell.data + position + size, group_size);
    }
    next = mempcpy(next, cell.data + position, cell.size - position);
    return group_size == 3 ? (size_t)(next - output) : 0;
}

unsigned kf_read_grouped_cell(kf_string_view cell, char decimal_separator, char thousands,
                              bool needs_float32, kf_parsed_number *number)
{
    char digits[MAX_NUMBER_BYTES];
    cell = thousands ? kf_cell_trim(cell) : cell;
    size_t size = thousands && cell.size > 0 && cell.size <= MAX_NUMBER_BYTES
                      ? remove_group_separators(cell, thousands, digits)
                      : 0;
    return kf_parse_cell(size ? (kf_string_view){digits, size} : cell, decimal_separator,
                         needs_float32, number);
}

constexpr int BREAKS_ROW = 1;
constexpr int COMMA = 2;
constexpr int TAB = 4;
constexpr int OTHER_DELIMITER = 8;
constexpr int MAY_START_NUMBER = 16; /* or a null token */

static const uint8_t byte_roles[256] = {['"'] = BREAKS_ROW,
                                        ['\n'] = BREAKS_ROW,
                                        ['\r'] = BREAKS_ROW,
                                        [','] = COMMA,
                                        ['\t'] = TAB,
                                        [';'] = OTHER_DELIMITER,
                                        ['|'] = OTHER_DELIMITER,
                                        ['+'] = MAY_START_NUMBER,
                                        ['-'] = MAY_START_NUMBER,
                                        ['.'] = MAY_START_NUMBER,
                                        ['N'] = MAY_START_NUMBER,
                                        ['n'] = MAY_START_NUMBER,
                                        ['I'] = MAY_START_NUMBER,
                                        ['i'] = MAY_START_NUMBER,
                                        ['\\'] = MAY_START_NUMBER};

bool kf_cell_needs_quotes(kf_string_view cell, char delimiter)
{
    if (cell.size == 0 || kf_is_blank(cell.data[0]) || kf_is_blank(cell.data[cell.size - 1]))
        return true;
    const uint8_t *bytes = (const uint8_t *)cell.data;
    unsigned roles = 0;
    for (size_t i = 0; i < cell.size; i++)
        roles |= byte_roles[bytes[i]];
    unsigned delimiter_roles =
        delimiter ? byte_roles[(uint8_t)delimiter] : COMMA | TAB | OTHER_DELIMITER;
    if (roles & (BREAKS_ROW | delimiter_roles))
        return true;
    if (!delimiter &&
        (bytes[0] == '#' || (cell.size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0)))
        return true;
    kf_parsed_number number;
    return (kf_is_digit(cell.data[0]) || byte_roles[bytes[0]] == MAY_START_NUMBER) &&
           !(kf_parse_cell(cell, '.', false, &number) &
             (KF_CELL_HAS_TEXT | KF_CELL_HAS_PLACEHOLDER));
}

bool kf_name_needs_quotes(kf_string_view name, size_t name_count)
{
    return kf_cell_needs_quotes(name, '\0') ||
           (name_count == 1 && memchr(name.data, ' ', name.size));
}
