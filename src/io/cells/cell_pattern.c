/* Classify a cell that is not a number by its runs of digits and its punctuation. */
#include "io/cells/cell_pattern.h"

#include <string.h>
#include <strings.h>

constexpr int MIN_ACCESSION_DIGITS = 5;
constexpr int MONTH_NAME_SIZE = 3;

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (unsigned char)c > 127;
}

static size_t count_run(kf_string_view cell, size_t start, bool (*is_member)(char))
{
    size_t end = start;
    while (end < cell.size && is_member(cell.data[end]))
        end++;
    return end - start;
}

/* Whether the digits that end at `index` are the first of three parts: 1/5/24, 10/Oct/2026. */
static bool continues_as_date(kf_string_view cell, size_t index)
{
    char separator = cell.data[index];
    size_t middle = count_run(cell, index + 1, kf_is_digit);
    if (middle == 0 && count_run(cell, index + 1, is_letter) == MONTH_NAME_SIZE)
        middle = MONTH_NAME_SIZE;
    size_t next = index + 1 + middle;
    return (separator == '-' || separator == '/' || separator == '.') && middle > 0 &&
           count_run(cell, next + 1, kf_is_digit) > 0 && cell.data[next] == separator;
}

static kf_pattern classify_digit_runs(kf_string_view cell)
{
    bool has_long_run = false, has_alphanumeric = false;
    for (size_t i = 0; i < cell.size; i++) {
        size_t digit_count = count_run(cell, i, kf_is_digit);
        has_alphanumeric |= digit_count > 0 || is_letter(cell.data[i]);
        has_long_run |= digit_count >= MIN_ACCESSION_DIGITS;
        i += digit_count;
        if (digit_count == 0 || i == cell.size)
            continue;
        if (continues_as_date(cell, i))
            return KF_PATTERN_DATE;
        if (cell.data[i] == ':' && count_run(cell, i + 1, kf_is_digit) == 2)
            return KF_PATTERN_TIME;
    }
    return count_run(cell, cell.data[0] == '$', kf_is_digit) > 0 ? KF_PATTERN_QUANTITY
           : has_long_run                                        ? KF_PATTERN_ACCESSION
           : has_alphanumeric                                    ? KF_PATTERN_WORD
                                                                 : KF_PATTERN_SYMBOL;
}

static bool equals_ignoring_case(kf_string_view cell, const char *text)
{
    return cell.size == strlen(text) && strncasecmp(cell.data, text, cell.size) == 0;
}

kf_pattern kf_classify_cell(kf_string_view cell, unsigned type_flags)
{
    if (!(type_flags & KF_CELL_HAS_TEXT))
        return type_flags & KF_CELL_HAS_NUMBER ? KF_PATTERN_NUMBER
               : type_flags                    ? KF_PATTERN_SYMBOL
                                               : KF_PATTERN_NULL;
    cell = kf_cell_trim(cell);
    if (equals_ignoring_case(cell, "true") || equals_ignoring_case(cell, "false"))
        return KF_PATTERN_BOOL;
    const char *at_sign = memchr(cell.data + 1, '@', cell.size - 1);
    if (memmem(cell.data, cell.size, "://", 3) ||
        (at_sign && memchr(at_sign, '.', (size_t)(cell.data + cell.size - at_sign))))
        return KF_PATTERN_ADDRESS;
    return classify_digit_runs(cell);
}

bool kf_name_resembles_value(kf_string_view name)
{
    kf_parsed_number number;
    return kf_classify_cell(name, kf_parse_cell(name, '.', false, &number)) > KF_PATTERN_WORD;
}
