/* Integers are printed eight digits at a time within a 64-bit word (SWAR). Floats take their digits
 * from std::to_chars and their format from Python, except those in [1e-4, 2^52), for which one
 * exact 128-bit product finds the same digits. With GCC 16 that takes 16 to 21 ns of CPU time per
 * value in [0, 1000), and std::to_chars 47 to 59 ns. */
#include "base/number.h"

#include <math.h>
#include <stdckdint.h>
#include <string.h>

#define ASCII_ZEROS UINT64_C(0x3030303030303030)
#define HUNDRED_MILLION UINT64_C(100000000)

static bool parse_signed_digits(const char *text, size_t size, bool *negative, uint64_t *magnitude)
{
    *negative = size > 0 && text[0] == '-';
    size_t first = *negative || (size > 0 && text[0] == '+');
    uint64_t sum = 0;
    for (size_t i = first; i < size; i++) {
        unsigned digit = (unsigned char)text[i] - (unsigned)'0';
        if (digit > 9 || ckd_mul(&sum, sum, 10) || ckd_add(&sum, sum, digit))
            return false;
    }
    *magnitude = sum;
    return size > first;
}

bool kf_parse_int64(const char *text, size_t size, int64_t *value)
{
    bool negative;
    uint64_t magnitude;
    if (!parse_signed_digits(text, size, &negative, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool kf_parse_uint64(const char *text, size_t size, uint64_t *value)
{
    bool negative;
    return parse_signed_digits(text, size, &negative, value) && (!negative || *value == 0);
}

/* "0000" to "9999": a table lookup is faster than division. */
// clang-format off
#define ONES(s) s"0" s"1" s"2" s"3" s"4" s"5" s"6" s"7" s"8" s"9"
#define TENS(s) ONES(s"0") ONES(s"1") ONES(s"2") ONES(s"3") ONES(s"4") \
                ONES(s"5") ONES(s"6") ONES(s"7") ONES(s"8") ONES(s"9")
#define HUNDREDS(s) TENS(s"0") TENS(s"1") TENS(s"2") TENS(s"3") TENS(s"4") \
                    TENS(s"5") TENS(s"6") TENS(s"7") TENS(s"8") TENS(s"9")
static const char four_digit_table[] = HUNDREDS("0") HUNDREDS("1") HUNDREDS("2") HUNDREDS("3") HUNDREDS("4")
                            HUNDREDS("5") HUNDREDS("6") HUNDREDS("7") HUNDREDS("8") HUNDREDS("9");
// clang-format on

static inline uint64_t unpack_four_digits(size_t value)
{
    uint32_t text;
    memcpy(&text, four_digit_table + 4 * value, sizeof text);
    return text ^ (uint32_t)ASCII_ZEROS;
}

/* The digits of a number below 10^8, one in each byte, the first in the lowest. */
static inline uint64_t unpack_eight_digits(uint64_t value)
{
    uint32_t high = (uint32_t)value / 10000;
    return unpack_four_digits(high) | unpack_four_digits((uint32_t)value - high * 10000) << 32;
}

static inline char *write_digits(char *to, uint64_t digits, int count)
{
    digits |= ASCII_ZEROS;
    memcpy(to, &digits, sizeof digits);
    return to + count;
}

static inline char *print_below_hundred_million(char *to, uint64_t value)
{
    uint64_t digits = value < 10000 ? unpack_four_digits(value) << 32 : unpack_eight_digits(value);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return write_digits(to, digits >> 8 * zeros, 8 - zeros);
}

char *kf_print_uint64(char *to, uint64_t value)
{
    if (value < HUNDRED_MILLION)
        return print_below_hundred_million(to, value);
    uint64_t high = value / HUNDRED_MILLION;
    if (high < HUNDRED_MILLION) {
        to = print_below_hundred_million(to, high);
    } else {
        to = print_below_hundred_million(to, high / HUNDRED_MILLION);
        to = write_digits(to, unpack_eight_digits(high % HUNDRED_MILLION), 8);
    }
    return write_digits(to, unpack_eight_digits(value % HUNDRED_MILLION), 8);
}

char *kf_print_int64(char *to, int64_t value)
{
    *to = '-';
    return kf_print_uint64(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Python prints ".0" after an integral float. */
static char *add_fraction(char *end, bool is_integer)
{
    memcpy(end, ".0", 2);
    return end + 2 * is_integer;
}

static char *print_not_finite(char *to, double value)
{
    const char *name = isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
    memcpy(to, name, 4);
    return to + strlen(name);
}

static const uint64_t powers_of_five[] = {1,
                                          5,
                                          25,
                                          125,
                                          625,
                                          3125,
                                          15625,
                                          78125,
                                          390625,
                                          1953125,
                                          9765625,
                                          48828125,
                                          244140625,
                                          1220703125,
                                          6103515625,
                                          30517578125,
                                          152587890625,
                                          762939453125,
                                          3814697265625,
                                          19073486328125,
                                          95367431640625};

/* The shortest decimal that round-trips to a value in [1e-4, 2^52), scaled by 10^*decimals. At that
 * scale adjacent doubles are between 1 and 10 apart, so at most one multiple of 10 round-trips, and
 * if none does, the nearest integer does. */
static inline uint64_t find_shortest_digits(double value, unsigned *decimals)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    unsigned fraction_bits = 1075 - (unsigned)(bits >> 52);
    *decimals = (fraction_bits * 78913 >> 18) + 1; /* times log10(2), rounded up */
    uint64_t half_gap = powers_of_five[*decimals];
    unsigned shift = (fraction_bits - *decimals + 1) % 64;
    unsigned __int128 exact =
        (unsigned __int128)((bits << 11 | UINT64_C(1) << 63) >> 10) * half_gap;
    uint64_t multiple_of_ten = (uint64_t)((exact + half_gap) >> shift) / 10 * 10;
    uint64_t is_odd = (uint64_t)(exact >> shift) & 1;
    uint64_t nearest = (uint64_t)((exact + ((UINT64_C(1) << shift) / 2 - 1 + is_odd)) >> shift);
    return multiple_of_ten > (uint64_t)((exact - half_gap) >> shift) ? multiple_of_ten : nearest;
}

static inline uint64_t get_power_of_ten(unsigned exponent)
{
    return powers_of_five[exponent] << exponent;
}

static char *print_fixed_notation(char *to, double value)
{
    unsigned decimals;
    uint64_t integer_part = (uint64_t)(int64_t)value;
    uint64_t fraction = find_shortest_digits(value, &decimals);
    fraction -= integer_part * get_power_of_ten(decimals);
    to = integer_part < HUNDRED_MILLION ? print_below_hundred_million(to, integer_part)
                                        : kf_print_uint64(to, integer_part);
    *to++ = '.';
    char *min_end = to + 1;
    if (decimals >
        16) { /* at most 17 significant digits, so zeros and one digit precede the last 16 */
        uint64_t first = fraction / get_power_of_ten(16);
        min_end = to = write_digits(to, first << 8 * (decimals - 17), (int)decimals - 16);
        fraction %= get_power_of_ten(16);
    } else {
        fraction *= get_power_of_ten(16 - decimals);
    }
    uint64_t high = unpack_eight_digits(fraction / HUNDRED_MILLION);
    uint64_t low = unpack_eight_digits(fraction % HUNDRED_MILLION);
    char *end = write_digits(write_digits(to, high, 8), low, 8);
    return low    ? end - __builtin_clzll(low) / 8
           : high ? end - 8 - __builtin_clzll(high) / 8
                  : min_end;
}

char *kf_print_float64(char *to, double value)
{
    if (!isfinite(value))
        return print_not_finite(to, value);
    *to = '-';
    to += signbit(value) != 0;
    value = fabs(value);
    if (value >= 1e-4 && value < 0x1p52)
        return print_fixed_notation(to, value);
    if (value != 0 && (value < 1e-4 || value >= 1e16))
        return kf_print_shortest64(to, value, true);
    return add_fraction(kf_print_uint64(to, (uint64_t)value), true);
}

char *kf_print_float32(char *to, float value)
{
    if (!isfinite(value))
        return print_not_finite(to, value);
    if (value != 0 && (fabsf(value) < 1e-4F || fabsf(value) >= 1e16F))
        return kf_print_shortest32(to, value, true);
    return add_fraction(kf_print_shortest32(to, value, false), value == (float)(int64_t)value);
}
