#include "base/cpu.h"
#include "data/compare.h"
#include "data/hash.h"
#include "formats/hdf5/native/layout/fixed_length_strings.h"
#include "support/support.h"

constexpr int MAX_WIDTH = 80;
constexpr int COUNT = 2 * MAX_WIDTH + 1;

/* Strings of every size up to the width, with NULs inside. */
static void make_strings(size_t width, kf_string *strings)
{
    static char letters[COUNT][MAX_WIDTH];
    for (size_t i = 0; i < COUNT; i++) {
        size_t size = i % (width + 1);
        for (size_t offset = 0; offset < size; offset++)
            letters[i][offset] =
                (char)(offset + 1 < size && kf_mix_hash(i + offset) % 3 == 0 ? 0 : 0x80 + offset);
        strings[i] = kf_string_of(letters[i], size);
    }
}

START_TEST(pads_and_unpads_at_every_width)
{
    kf_disable_avx2 = _i;
    for (size_t width = 1; width <= MAX_WIDTH; width++) {
        kf_string strings[COUNT], unpadded[COUNT];
        char text[COUNT * MAX_WIDTH + KF_PADDING], expected[COUNT * MAX_WIDTH] = {};
        make_strings(width, strings);
        size_t bytes = 0;
        for (size_t i = 0; i < COUNT; i++) {
            memcpy(expected + i * width, kf_string_data(&strings[i]), kf_string_size(&strings[i]));
            bytes += kf_string_size(&strings[i]);
        }
        kf_string_sizes sizes = kf_measure_strings(strings, COUNT);
        ck_assert(sizes.bytes == bytes && sizes.max_size == width);

        memset(text, 'x', sizeof text);
        ck_assert(!kf_encode_fixed_length(strings, COUNT, width, text));
        ck_assert_mem_eq(text, expected, COUNT * width);
        kf_decode_fixed_length(text, width, COUNT, unpadded);
        for (size_t i = 0; i < COUNT; i++)
            ck_assert_int_eq(kf_compare_strings(&strings[i], &unpadded[i]), 0);

        strings[width] = kf_string_of(expected, 1);
        ck_assert(kf_encode_fixed_length(strings, COUNT, width, text));
    }
    kf_disable_avx2 = false;
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, pads_and_unpads_at_every_width, 0, 2);
}
