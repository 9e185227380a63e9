/* Parses numbers eight digits at a time in a 64-bit word (SWAR), with no branch on a cell's length
 * or sign. A decimal of up to 15 digits is an exact integer over an exact power of ten, so one
 * division rounds it correctly; fast_float rounds longer ones. */
#include "io/cells/kernels.h"

#include "base/number.h"

/* Loads the `size` characters before `end`, minus '0', last word first, with leading zeros. */
KF_ALWAYS_INLINE void load_digits(const char *end, size_t size, int count, uint64_t *words)
{
    static const uint64_t mask_table[2 * KF_MAX_NUMBER_WORDS] = {
        0, 0, 0, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    for (int i = 0; i < count; i++) {
        uint64_t digit_mask;
        memcpy(&words[i], end - 8 * (i + 1), 8);
        memcpy(&digit_mask, (const char *)mask_table + 8 * (KF_MAX_NUMBER_WORDS - 1 - i) + size, 8);
        words[i] = (words[i] ^ KF_EACH_BYTE('0')) & digit_mask;
    }
}

/* Returns false if a byte is not a digit, or there are more than 19 digits. */
KF_ALWAYS_INLINE bool add_digits(const uint64_t *words, int count, uint64_t *value)
{
    uint64_t non_digit_bits = 0;
    *value = 0;
    for (int i = count - 1; i >= 0; i--) {
        uint64_t word = words[i];
        non_digit_bits |= word | (word + KF_EACH_BYTE(0x76));
        word = (word * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
        word = (word * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
        *value = *value * 100000000 + (word * (UINT64_C(10000) << 32 | 1) >> 32);
    }
    return !(non_digit_bits & KF_EACH_BYTE(0x80)) &&
           (count < KF_MAX_NUMBER_WORDS || words[count - 1] << 24 == 0);
}

/* Removes the decimal separator, if there is one. Returns the number of digits after it. */
KF_ALWAYS_INLINE unsigned remove_separator(uint64_t *words, int count, char separator)
{
    uint64_t found = 0;
    unsigned decimals = 0;
    for (int i = 0; i < count; i++) {
        uint64_t difference = words[i] ^ KF_EACH_BYTE(separator ^ '0');
        uint64_t match_bits = (difference - KF_EACH_BYTE(1)) & ~difference & KF_EACH_BYTE(0x80);
        uint64_t has_match = -(uint64_t)(match_bits != 0),
                 moved = ((match_bits ^ (match_bits - 1)) & has_match) | found;
        uint64_t shifted = words[i] << 8 | (i + 1 < count ? words[i + 1] >> 56 : 0);
        words[i] ^= (words[i] ^ shifted) & moved;
        decimals |=
            (8 * (i + 1) - 1 - __builtin_ctzll(match_bits | UINT64_C(1) << 63) / 8) & has_match;
        found |= has_match;
    }
    return decimals;
}

KF_ALWAYS_INLINE bool has_leading_zero(const char *digits)
{
    uint16_t pair;
    memcpy(&pair, digits, sizeof pair);
    return (pair & 0xf0ff) == 0x3030; /* also matches "0;", which the reference parser handles */
}

KF_ALWAYS_INLINE size_t parse_numbers_swar(kf_cells cells, size_t row, kf_number_parse_state *state,
                                           bool as_floats, int count)
{
    static const double powers[16] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t *values = state->values, signs = 0, lost_bits = 0;
    char separator = state->decimal_separator;
    size_t first = row;
    for (; row < cells.count; row++) {
        kf_string_view cell = kf_get_cell(&cells, row);
        uint64_t negative = cell.data[0] == '-', words[KF_MAX_NUMBER_WORDS], digits;
        size_t size = cell.size - negative;
        if (cell.size > (size_t)8 * count || size == 0 || size > cell.size)
            break;
        load_digits(cell.data + cell.size, size, count, words);
        unsigned decimals = as_floats ? remove_separator(words, count, separator) : 0;
        bool may_be_long = count == KF_MAX_NUMBER_WORDS && decimals > 0;
        if (!add_digits(words, count, &digits) ||
            (!may_be_long && digits >> (as_floats ? 52 : 63)) ||
            (has_leading_zero(cell.data + negative) && size > 1) ||
            (as_floats && cell.data[negative] == separator && size == 1))
            break;
        if (as_floats) {
            double value = count == KF_MAX_NUMBER_WORDS
                               ? kf_decimal_to_float64(digits, decimals)
                               : (double)(int64_t)digits / powers[decimals];
            memcpy(&digits, &value, sizeof digits);
            values[row] = digits | negative << 63;
        } else {
            signs |= values[row] = (digits ^ -negative) + negative;
            lost_bits |= count > 1 ? digits >> 53 & (digits | -digits) : 0;
        }
    }
    state->type_flags |= (row > first ? KF_CELL_HAS_INTEGER : 0) |
                         (signs >> 63 ? KF_CELL_HAS_NEGATIVE : 0) |
                         (lost_bits ? KF_CELL_HAS_INEXACT_INTEGER : 0);
    return row;
}

size_t kf_run_number_kernel(const kf_cells *cells, size_t row, kf_number_parse_state *state)
{
    return KF_SPECIALIZE(parse_numbers_swar, *cells, row, state);
}
