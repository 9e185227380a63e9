#include "base/utf8.h"
#include "support/support.h"

static const struct {
    const char *text;
    size_t valid;
} texts[] = {
    {"plain, é€🙂", 16}, {"caf\xe9 au lait", 3},  {"a\xc0\x80", 1},
    {"\xed\xa0\x80", 0}, {"\xf4\x90\x80\x80", 0}, {"é\xe2\x82", 2},
};

START_TEST(finds_first_invalid_byte)
{
    ck_assert_uint_eq(kf_find_invalid_utf8(texts[_i].text, strlen(texts[_i].text)),
                      texts[_i].valid);
}
END_TEST

/* Every sequence of four boundary bytes of UTF-8's ranges, across a vector boundary. */
START_TEST(simd_validation_matches_scalar)
{
    static const uint8_t boundary_bytes[16] = {'a',  0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1,
                                               0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf3, 0xf4, 0xf5};
    char text[100];
    size_t differences = 0;
    for (size_t offset = 28; offset <= 32; offset++) {
        memset(text, 'a', sizeof text);
        for (unsigned combination = 0; combination < 1 << 16; combination++) {
            for (size_t i = 0; i < 4; i++)
                text[offset + i] = (char)boundary_bytes[combination >> 4 * i & 15];
            differences += kf_find_invalid_utf8(text, sizeof text) !=
                           kf_find_invalid_utf8_scalar(text, sizeof text);
            differences += kf_find_invalid_utf8(text, 32) != kf_find_invalid_utf8_scalar(text, 32);
        }
    }
    ck_assert_uint_eq(differences, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, finds_first_invalid_byte, texts);
    tcase_add_test(tests, simd_validation_matches_scalar);
}
