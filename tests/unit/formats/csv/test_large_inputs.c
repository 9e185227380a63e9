/* Inputs larger than the sample, where types and split boundaries are speculative. */
#include "read_fixture.h"

constexpr int ROW_COUNT = 80000; /* rows of four bytes or more, which exceed the sample */

static const struct {
    const char *row, *last, *fields, *record, *last_record;
    bool restarts;
} endings[] = {
    {"a,1\n", "b,NA", "k:string,v:int64", "('a', 1), ", "('b', None)]", false},
    {"a,1.5\n", "b,2", "k:string,v:float64", "('a', 1.5), ", "('b', 2.0)]", false},
    {"\"a\n,\",1\n", "b,2", "k:string,v:int64", "('a\\n,', 1), ", "('b', 2)]", false},
    {"a,1\n", "b,0.5", "k:string,v:float64", "('a', 1.0), ", "('b', 0.5)]", true},
    {"a,1\n", "b,word", "k:string,v:string", "('a', '1'), ", "('b', 'word')]", true},
    {"a,1\n", "b,007", "k:string,v:string", "('a', '1'), ", "('b', '007')]", true},
    {"a,1\n", "b,9223372036854775808", "k:string,v:uint64", "('a', 1), ",
     "('b', 9223372036854775808)]", true},
    {"a,1.50\n", "b,9007199254740993", "k:string,v:string", "('a', '1.50'), ",
     "('b', '9007199254740993')]", true},
    {"abc,\n", "b,2", "k:string,v:int64", "('abc', None), ", "('b', 2)]", true},
    {"abc,\n", "b,\"2\"", "k:string,v:string", "('abc', None), ", "('b', '2')]", true},
};

START_TEST(last_line_changes_inferred_type)
{
    read_result actual =
        read_csv(repeat_text("k,v\n", endings[_i].row, ROW_COUNT, endings[_i].last), nullptr);
    assert_read(actual, repeat_text("[", endings[_i].record, ROW_COUNT, endings[_i].last_record));
    ck_assert_str_eq(actual.fields, endings[_i].fields);
    ck_assert(actual.was_inferred);
    ck_assert_int_eq(actual.restarted, endings[_i].restarts);
}
END_TEST

START_TEST(late_decimal_comma_widens_type)
{
    read_result actual = read_csv(repeat_text("k;v\n", "a;1\n", ROW_COUNT, "b;0,5"), nullptr);
    assert_read(actual, repeat_text("[", "('a', 1.0), ", ROW_COUNT, "('b', 0.5)]"));
    actual = read_csv(repeat_text("k;v\n", "a;1,5\n", ROW_COUNT, "b;1.500"), nullptr);
    assert_rejected(actual, "--decimal");
}
END_TEST

/* Blank lines at either end move the split boundaries over every byte of the rows. */
START_TEST(splits_at_every_byte)
{
    const char *rows = "1,\"a\n2,b\n\"\r\n3,\"\n\"\"\n\"\n4,5\" x\n\"\n5\",\",\n6,\"\n7,\"\"\n";
    const char *expected = "[('1', 'a\\n2,b\\n'), ('3', '\\n\"\\n'), ('4', '5\" x'), "
                           "('\\n5', ',\\n6,'), ('7', '')]";
    const char *text = repeat_text("k,v\n", rows, 1, "");
    for (size_t blanks = 0; blanks <= strlen(text); blanks++) {
        read_result actual = read_csv(repeat_text(text, "\n", blanks, ""), nullptr);
        assert_read(actual, expected);
        actual = read_csv(repeat_text("", "\n", blanks, text), nullptr);
        assert_read(actual, expected);
    }
}
END_TEST

/* The middle ranks see no quote, so they misread the cell's lines as rows. */
START_TEST(corrects_split_boundary_inside_quoted_cell)
{
    const size_t lines = 500000;
    const char *prefix = repeat_text("k,v\n", "a,b\n", ROW_COUNT, "c,\"");
    read_result actual = read_csv(repeat_text(prefix, "d,e\n", lines, "\"\nf,g\n"), nullptr);
    const char *first = repeat_text("[", "('a', 'b'), ", ROW_COUNT, "('c', '");
    assert_read(actual, repeat_text(first, "d,e\\n", lines, "'), ('f', 'g')]"));
    ck_assert_int_eq(actual.restarted, test_ranks > 1);
}
END_TEST

START_TEST(reports_the_first_error_on_any_ranks)
{
    const char *prefix = repeat_text("k,v\n", "\"\n\",1\n", ROW_COUNT, "one\n");
    read_result actual = read_csv(repeat_text(prefix, "a,b,c\n", ROW_COUNT, ""), nullptr);
    assert_rejected(actual, "in.csv, line 160002: the row has 1 cell");
}
END_TEST

START_TEST(reads_ten_thousand_columns)
{
    kf_buffer header = {};
    for (int i = 0; i < 10000; i++)
        assert_internal_ok(kf_buffer_printf(test_env, &header, "n%d%c", i, i < 9999 ? ',' : '\n'));
    read_result actual =
        read_csv(repeat_text(header.data, repeat_text("", "12,", 9999, "x\n"), 20, ""), nullptr);
    const char *record = repeat_text("(12, (", "12, ", 9998, "'x'))");
    assert_read(actual, repeat_text("[", repeat_text(record, ", ", 1, ""), 19,
                                    repeat_text(record, "]", 1, "")));
    kf_buffer_free(test_env, &header);
}
END_TEST

START_TEST(a_record_must_fit_a_quarter_of_the_budget)
{
    reopen_execution(256 << 10);
    read_result actual = read_csv(repeat_text("k,v\n1,", "x", 65000, "\n2,y\n"), nullptr);
    assert_read(actual, repeat_text("[(1, '", "x", 65000, "'), (2, 'y')]"));
    actual = read_csv(repeat_text("k,v\n1,y\n2,", "x", 66000, "\n"), nullptr);
    assert_rejected(actual, "line 3: a record must fit in 65536 bytes");
    ck_assert_int_eq(actual.status, KF_ENOMEM);
    actual = read_csv(repeat_text("k,v\n1,\"y\n", "2,x\n", ROW_COUNT, ""), nullptr);
    assert_rejected(actual, "line 2: a record must fit");
    assert_rejected(actual, "--quote none");
}
END_TEST

/* Characters of every length straddle the reads. */
START_TEST(converts_encoding_in_chunks)
{
    const char row[] = "a\0\xe9\0\xac\x20\x3d\xd8\x42\xde\n"; /* UTF-16LE, with the literal's NUL */
    char *bytes = kf_arena_array(&test_execution->arena, ROW_COUNT, sizeof row);
    for (size_t i = 0; i < ROW_COUNT; i++)
        memcpy(bytes + i * sizeof row, row, sizeof row);
    const char *paths[] = {write_test_binary_file("in.txt", bytes, ROW_COUNT * sizeof row),
                           nullptr};
    read_result actual =
        read_files(paths, &kf_lines_format, &(kf_read_options){.encoding = "UTF-16LE"});
    assert_read(actual, repeat_text("[", "'aé€🙂', ", ROW_COUNT - 1, "'aé€🙂']"));
    actual = read_files(paths, &kf_lines_format, nullptr);
    assert_rejected(actual, "--encoding");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, last_line_changes_inferred_type, endings);
    tcase_add_test(tests, late_decimal_comma_widens_type);
    tcase_add_test(tests, splits_at_every_byte);
    tcase_add_test(tests, corrects_split_boundary_inside_quoted_cell);
    tcase_add_test(tests, reports_the_first_error_on_any_ranks);
    tcase_add_test(tests, reads_ten_thousand_columns);
    tcase_add_test(tests, a_record_must_fit_a_quarter_of_the_budget);
    tcase_add_test(tests, converts_encoding_in_chunks);
}
