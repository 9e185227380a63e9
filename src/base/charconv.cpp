/* Wraps fast_float and std::to_chars, which C has no match for. */
#include "base/number.h"

#include <charconv>
#include <cstring>
#include <fast_float/fast_float.h>

template <typename Float> static bool parse(const char *text, size_t size, Float *value)
{
    const char *end = text + size;
    if (size > 1 && text[0] == '+' && text[1] != '-')
        text++;
    /* Out of range is infinity or zero, as in Python; "nan(1)" is C's alone. */
    auto result = fast_float::from_chars(text, end, *value);
    return result.ec != std::errc::invalid_argument && result.ptr == end && end[-1] != ')';
}

bool kf_parse_float64(const char *text, size_t size, double *value)
{
    return parse(text, size, value);
}

bool kf_parse_float32(const char *text, size_t size, float *value)
{
    return parse(text, size, value);
}

/* With so few decimals, Eisel and Lemire's method needs no fallback in any version. */
double kf_decimal_to_float64(uint64_t digits, unsigned decimals)
{
    using format = fast_float::binary_format<double>;
    auto parts = fast_float::compute_float<format>(-static_cast<int64_t>(decimals), digits);
    uint64_t bits = parts.mantissa | static_cast<uint64_t>(parts.power2)
                                         << format::mantissa_explicit_bits();
    double value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename Float> static char *print(char *to, Float value, bool with_exponent)
{
    auto format = with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
    return std::to_chars(to, to + KF_NUMBER_BYTES - 1, value, format).ptr;
}

char *kf_print_shortest64(char *to, double value, bool with_exponent)
{
    return print(to, value, with_exponent);
}

char *kf_print_shortest32(char *to, float value, bool with_exponent)
{
    return print(to, value, with_exponent);
}
