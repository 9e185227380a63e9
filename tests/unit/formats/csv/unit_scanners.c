/* Random, nearly valid CSV, through the fast scanners and the reference parser. */
#include "data/hash.h"
#include "scanners.h"
#include "support/support.h"

static uint64_t random_state;

static size_t random_below(size_t count)
{
    return kf_hash_to_range(kf_mix_hash(++random_state), count);
}

static void append_text(kf_buffer *text, const char *suffix)
{
    require(kf_buffer_append(test_env, text, suffix, strlen(suffix)) == KF_OK);
}

/* A number of up to `max_digits` digits, so that some columns stay within each kernel's range. */
static void add_number(kf_buffer *text, size_t max_digits, bool has_point)
{
    size_t digits = 1 + random_below(max_digits),
           point = has_point ? random_below(digits + 2) : SIZE_MAX;
    append_text(text, random_below(3) ? "" : "-");
    for (size_t i = 0; i <= digits; i++) {
        append_text(text, i == point ? "." : "");
        append_text(text, (char[]){(char)(i < digits ? '0' + random_below(10) : 0), 0});
    }
}

static void add_cell(kf_buffer *text, size_t style)
{
    static const char *const common[] = {
        "word", "",       "\"a,b;c\"", "\"\n\"\"\r\n\"",
        "\"\"", "\"12\"", "é€",        "longer_than_fifteen_bytes"};
    static const char *const rare[] = {"\"", " ",   "\t",   "\r",   "\n",   ",",   ";",
                                       "#",  "\\N", "NA",   "e5",   "e-05", ".",   "-",
                                       "+",  "0",   "\xff", "\"\"", "\\",   "\\\""};
    if (random_below(60) == 0)
        append_text(text, rare[random_below(KF_COUNT_OF(rare))]);
    if (style < 8 && random_below(12) > 0)
        add_number(text, 6 + 6 * (style / 2), style % 2);
    else if (style >= 8)
        append_text(text, common[random_below(style == 8 ? 2 : KF_COUNT_OF(common))]);
    if (random_below(60) == 0)
        append_text(text, rare[random_below(KF_COUNT_OF(rare))]);
}

START_TEST(fast_scanners_match_reference_parser)
{
    static const char *const delimiters[] = {",", ",", ";", " "};
    size_t rows = 0;
    for (unsigned round = 0; round < 4096; round++) {
        unsigned option_bits = round % 256;
        size_t width = 1 + random_below(4),
               styles[] = {random_below(11), random_below(11), random_below(11), random_below(11)};
        const char *line_end = random_below(4) ? "\n" : "\r\n";
        kf_buffer text = {};
        for (size_t i = 0; i < 40 * width; i++) {
            if (i < width && !(option_bits & 16))
                append_text(&text, (char[]){(char)('a' + i), 0});
            else
                add_cell(&text, styles[i % width]);
            append_text(&text, (i + 1) % width ? delimiters[option_bits & 3] : line_end);
        }
        rows += check_scanners_agree(test_env, option_bits, text.data, text.size - random_below(2));
        kf_buffer_free(test_env, &text);
    }
    ck_assert_uint_gt(rows, 4096 * 20);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_test(tests, fast_scanners_match_reference_parser);
}
