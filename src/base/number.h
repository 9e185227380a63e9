/* Exact, locale-independent conversion between numbers and text. */
#ifndef KF_BASE_NUMBER_H
#define KF_BASE_NUMBER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* the buffer size that printing a number requires; all of it may be overwritten */
constexpr int KF_NUMBER_BYTES = 48;

/* These parse all `size` bytes, with an optional sign and no spaces. They return false for anything
 * else, and for an integer that overflows. Floats round to nearest, and may be "inf", "infinity" or
 * "nan" in any case. */
bool kf_parse_int64(const char *text, size_t size, int64_t *value);
bool kf_parse_uint64(const char *text, size_t size, uint64_t *value);
bool kf_parse_float64(const char *text, size_t size, double *value);
bool kf_parse_float32(const char *text, size_t size, float *value);

/* The float64 nearest to digits / 10^decimals, where decimals is at most 27. */
double kf_decimal_to_float64(uint64_t digits, unsigned decimals);

/* These return the end of their output, and add no NUL. Floats are formatted like Python's repr,
 * with the fewest digits that round-trip: 1.0, 0.0001, 1e-05, 1e+16, nan, -inf. */
char *kf_print_int64(char *to, int64_t value);
char *kf_print_uint64(char *to, uint64_t value);
char *kf_print_float64(char *to, double value);
char *kf_print_float32(char *to, float value);

/* The same digits in the format of std::to_chars: 1e+00 with an exponent, and 1 without. */
char *kf_print_shortest64(char *to, double value, bool with_exponent);
char *kf_print_shortest32(char *to, float value, bool with_exponent);

#ifdef __cplusplus
}
#endif

#endif
