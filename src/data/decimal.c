#include "data/decimal.h"

#include "base/env.h"
#include "base/number.h"

#include <float.h>
#include <string.h>

constexpr int LIMB_DIGITS = 9;

typedef struct decimal {
    uint32_t limbs[KF_MAX_DECIMAL_BYTES / 4]; /* the magnitude, least significant first */
    size_t limb_count;
    bool is_negative;
} decimal;

static decimal load_big_endian(const uint8_t *data, size_t size)
{
    decimal value = {.limb_count = (size + 3) / 4, .is_negative = data[0] >= 0x80};
    unsigned carry = value.is_negative;
    for (size_t i = 0; i < size; i++) {
        unsigned byte = (uint8_t)(value.is_negative ? ~data[size - 1 - i] : data[size - 1 - i]);
        value.limbs[i / 4] |= ((byte + carry) & 0xFF) << 8 * (i % 4);
        carry = (byte + carry) >> 8;
    }
    return value;
}

char *kf_print_decimal(char *to, const uint8_t *big_endian, size_t size, int scale)
{
    decimal value = load_big_endian(big_endian, size);
    char digits[KF_MAX_DECIMAL_DIGITS + 1]; /* least significant first */
    memset(digits, '0', sizeof digits);
    int count = 0;
    while (value.limb_count > 0) {
        uint64_t remainder = 0;
        for (size_t i = value.limb_count; i-- > 0;) {
            remainder = remainder << 32 | value.limbs[i];
            value.limbs[i] = (uint32_t)(remainder / 1'000'000'000);
            remainder %= 1'000'000'000;
        }
        while (value.limb_count > 0 && value.limbs[value.limb_count - 1] == 0)
            value.limb_count--;
        for (int i = 0; i < LIMB_DIGITS; i++, remainder /= 10)
            digits[count++] = (char)('0' + remainder % 10);
    }
    while (count > 0 && digits[count - 1] == '0')
        count--;
    if (value.is_negative)
        *to++ = '-';
    for (int i = KF_MAX(count - 1, scale); i >= 0; i--) {
        *to++ = digits[i];
        if (i == scale && i > 0)
            *to++ = '.';
    }
    return to;
}

/* Copies the digits before any exponent, without leading and trailing zeros, and counts them. */
static size_t copy_significant_digits(const char *text, const char *end, char *digits)
{
    size_t count = 0;
    for (; text < end && *text != 'e'; text++)
        if (*text >= (count > 0 ? '0' : '1'))
            digits[count++] = *text;
    while (count > 0 && digits[count - 1] == '0')
        count--;
    return count;
}

bool kf_preserves_digits(double number, const char *text, const char *end)
{
    char expected[KF_DECIMAL_TEXT_BYTES], printed[KF_NUMBER_BYTES], actual[KF_NUMBER_BYTES];
    size_t count = copy_significant_digits(text, end, expected);
    if (count <= DBL_DIG)
        return true;
    const char *printed_end = kf_print_shortest64(printed, number, true);
    return copy_significant_digits(printed, printed_end, actual) == count &&
           memcmp(expected, actual, count) == 0;
}
