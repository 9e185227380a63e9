/* The kernels that convert bytes to offsets, compared with naive loops. */
#include "data/hash.h"
#include "data/selection_vector.h"
#include "expr/functions/search.h"
#include "ops/narrow/token_boundaries.h"
#include "support/support.h"

constexpr int MAX_BYTES = 1000;

static const int separators[] = {KF_ANY_WHITE_SPACE, ',', 0xa0};

static size_t find_boundaries_naively(const char *text, size_t size, int separator,
                                      uint16_t *boundaries)
{
    size_t count = 0;
    bool was_space = true;
    for (size_t i = 0; i < size; i++) {
        bool is_space = text[i] && strchr(" \t\n\v\f\r", text[i]);
        if (separator == KF_ANY_WHITE_SPACE ? is_space != was_space : text[i] == (char)separator)
            boundaries[count++] = (uint16_t)i;
        was_space = is_space;
    }
    return count;
}

START_TEST(finds_token_boundaries_at_every_size)
{
    kf_boundary_finder *const finders[] = {kf_find_token_boundaries,
                                           kf_find_token_boundaries_scalar};
    char text[MAX_BYTES + KF_BOUNDARY_BLOCK_BYTES];
    uint16_t expected[MAX_BYTES], actual[MAX_BYTES + KF_BOUNDARY_BLOCK_BYTES];
    for (size_t i = 0; i < sizeof text; i++) /* every byte, and then separators close together */
        text[i] = (char)(i < 256 ? i : (size_t)" ,\xa0\tab"[kf_mix_hash(i) % 6]);
    for (size_t size = 0; size <= MAX_BYTES; size++)
        for (size_t i = 0; i < KF_COUNT_OF(finders); i++) {
            size_t count = find_boundaries_naively(text, size, separators[_i], expected);
            ck_assert_uint_eq(finders[i](text, size, separators[_i], actual), count);
            ck_assert(memcmp(actual, expected, count * sizeof *actual) == 0);
        }
}
END_TEST

START_TEST(selects_rows_for_every_pattern)
{
    constexpr int FLAGS = 11;
    for (unsigned pattern = 0; pattern < 1U << FLAGS; pattern++) {
        uint8_t flags[FLAGS];
        uint32_t expected[FLAGS], actual[FLAGS];
        size_t count = 0;
        for (uint32_t row = 0; row < FLAGS; row++) {
            flags[row] = pattern >> row & 1;
            if (flags[row])
                expected[count++] = row;
        }
        ck_assert_uint_eq(kf_select_rows(flags, FLAGS, actual), count);
        ck_assert(memcmp(actual, expected, count * sizeof *actual) == 0);
    }
}
END_TEST

START_TEST(simd_byte_mask_matches_scalar)
{
    const char block[] = "a\xff\0abcabc\xff  zza";
    for (int byte = 0; byte < 256; byte++)
        ck_assert_uint_eq(kf_match_bytes(block, (char)byte),
                          kf_match_bytes_scalar(block, (char)byte));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, simd_byte_mask_matches_scalar);
    add_table_test(tests, finds_token_boundaries_at_every_size, separators);
    tcase_add_test(tests, selects_rows_for_every_pattern);
}
