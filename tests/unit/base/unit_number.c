#include "base/number.h"
#include "data/hash.h"
#include "support/support.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const struct {
    double value;
    const char *text;
} floats[] = {
    {0.0, "0.0"},
    {-0.0, "-0.0"},
    {0.1 + 0.2, "0.30000000000000004"},
    {-12.5, "-12.5"},
    {1e-4, "0.0001"},
    {1.23456789e-4, "0.000123456789"},
    {1e-5, "1e-05"},
    {99999999.9999999, "99999999.9999999"},
    {1e15, "1000000000000000.0"},
    {1234567890123456.8, "1234567890123456.8"},
    {1e16, "1e+16"},
    {1.5e300, "1.5e+300"},
    {5e-324, "5e-324"},
    {-INFINITY, "-inf"},
    {-NAN, "nan"},
};

START_TEST(prints_floats_as_python_does)
{
    char text[KF_NUMBER_BYTES];
    *kf_print_float64(text, floats[_i].value) = '\0';
    ck_assert_str_eq(text, floats[_i].text);
}
END_TEST

START_TEST(numbers_round_trip_through_text)
{
    char text[KF_NUMBER_BYTES], expected[KF_NUMBER_BYTES];
    bool all_same = true;
    for (uint64_t i = 0; i < 50000 && all_same; i++) {
        uint64_t bits = kf_mix_hash(i);
        int64_t integer = (int64_t)bits >> i % 64, parsed_integer;
        size_t size = (size_t)(kf_print_int64(text, integer) - text);
        all_same = snprintf(expected, sizeof expected, "%" PRId64, integer) == (int)size &&
                   memcmp(text, expected, size) == 0 &&
                   kf_parse_int64(text, size, &parsed_integer) && parsed_integer == integer;

        double number = (double)integer / pow(10, (double)(i % 23)), parsed_number;
        *kf_print_float64(text, number) = '\0';
        all_same &= strtod(text, nullptr) == number &&
                    kf_parse_float64(text, strlen(text), &parsed_number) && parsed_number == number;
        (void)snprintf(expected, sizeof expected, "%" PRIu64 "e-%d", bits >> i % 64, (int)(i % 27));
        all_same &= kf_decimal_to_float64(bits >> i % 64, i % 27) == strtod(expected, nullptr);
        *kf_print_float32(expected, (float)number) = '\0';
        all_same &= strtof(expected, nullptr) == (float)number;
    }
    ck_assert_msg(all_same, "%s, %s", text, expected);
}
END_TEST

static void assert_digits_match_to_chars(double value)
{
    char text[KF_NUMBER_BYTES], expected[KF_NUMBER_BYTES];
    if (value < 1e-4 || value >= 1e16)
        return;
    *kf_print_float64(text, value) = '\0';
    stpcpy(kf_print_shortest64(expected, value, false), value == floor(value) ? ".0" : "");
    if (strcmp(text, expected) != 0)
        ck_abort_msg("%s is not %s", text, expected);
}

/* Any bits, few bits (which make ties), few digits, and the neighbours of each. */
START_TEST(fixed_notation_floats_have_shortest_digits)
{
    for (uint64_t i = 0; i < 500000; i++) {
        uint64_t bits = kf_mix_hash(i), fewer = bits >> 11 >> kf_mix_hash(bits) % 54;
        int exponent = (int)(bits % 69) - 14;
        double values[] = {ldexp(1 + ldexp((double)(bits >> 12), -52), exponent),
                           ldexp((double)(fewer | 1), exponent - 63 + __builtin_clzll(fewer | 1)),
                           (double)fewer / pow(10, (double)(i % 20))};
        for (size_t j = 0; j < KF_COUNT_OF(values); j++) {
            assert_digits_match_to_chars(values[j]);
            assert_digits_match_to_chars(nextafter(values[j], i % 2 ? 0 : INFINITY));
        }
    }
}
END_TEST

static const struct {
    const char *text;
    bool is_signed, is_unsigned, is_float;
} syntax_cases[] = {
    {"+7", true, true, true},
    {"-0", true, true, true},
    {"-9223372036854775808", true, false, true},
    {"-9223372036854775809", false, false, true},
    {"9223372036854775808", false, true, true},
    {"18446744073709551616", false, false, true},
    {"-Infinity", false, false, true},
    {"1e999", false, false, true},
    {"", false, false, false},
    {"-", false, false, false},
    {"+-1", false, false, false},
    {"1 ", false, false, false},
    {"0x1", false, false, false},
    {"nan(1)", false, false, false},
};

START_TEST(parses_only_complete_numbers)
{
    const char *text = syntax_cases[_i].text;
    ck_assert(kf_parse_int64(text, strlen(text), &(int64_t){}) == syntax_cases[_i].is_signed);
    ck_assert(kf_parse_uint64(text, strlen(text), &(uint64_t){}) == syntax_cases[_i].is_unsigned);
    ck_assert(kf_parse_float64(text, strlen(text), &(double){}) == syntax_cases[_i].is_float);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, prints_floats_as_python_does, floats);
    tcase_add_test(tests, numbers_round_trip_through_text);
    tcase_add_test(tests, fixed_notation_floats_have_shortest_digits);
    add_table_test(tests, parses_only_complete_numbers, syntax_cases);
}
