/* The decimals of other systems: a two's complement integer divided by 10^scale. */
#ifndef KF_DATA_DECIMAL_H
#define KF_DATA_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

constexpr int KF_MAX_DECIMAL_BYTES = 32; /* Arrow's decimal256 */
constexpr int KF_MAX_DECIMAL_DIGITS = 81;
constexpr int KF_DECIMAL_TEXT_BYTES = KF_MAX_DECIMAL_DIGITS + 3;

/* Prints all `scale` fractional digits, without a NUL, and returns the end. `size` is from 1 to
 * KF_MAX_DECIMAL_BYTES, and `scale` from 0 to KF_MAX_DECIMAL_DIGITS. */
char *kf_print_decimal(char *to, const uint8_t *big_endian, size_t size, int scale);

/* Whether `number` prints with the digits of `text`, from which it was parsed. */
bool kf_preserves_digits(double number, const char *text, const char *end);

#endif
