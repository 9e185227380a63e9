/* Printers and text files. The last rank has the records, so they always cross ranks. */
#include "data/spilled_list.h"
#include "read_fixture.h"

#include <math.h>
#include <stdlib.h>

static void push_batch(kf_sink *sink, kf_batch batch)
{
    if (test_rank == test_ranks - 1)
        kf_push_batch(&sink->consumer, &batch);
    sink->finish(sink);
    kf_sync_error(test_comm);
    sink->close(sink);
}

static void assert_printed(kf_batch batch, kf_print_format format, const char *expected)
{
    char *text = nullptr;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    kf_sink *sink;
    assert_internal_ok(kf_open_printer(test_comm, format, file, batch.schema, &sink));
    push_batch(sink, batch);
    assert_internal_ok(test_env->error.status);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_msg(strcmp(text, test_rank == 0 ? expected : "") == 0, "got %.900s", text);
    free(text);
}

static const char *write_file(const char *name, const kf_file_format *format, kf_batch batch)
{
    kf_output_spec output = {.path = make_test_path(name), .options.overwrite = true};
    kf_sink *sink;
    assert_internal_ok(
        format->open_sink(test_comm, &output, batch.schema, (kf_stream_properties){}, &sink));
    push_batch(sink, batch);
    return output.path;
}

static kf_string make_string(const char *text)
{
    return text ? kf_string_of(text, strlen(text)) : (kf_string){{0, 0}};
}

static const struct {
    kf_print_format format;
    const char *text;
} mixed_texts[] = {
    {KF_PYTHON, "[(\"it's\\t\\xa0日本\", (-5, True, b'\\x00\\xff', [0.1, inf], ['a\"b', None])), "
                "(None, (100, False, b'', [nan, 1e-07], []))]\n"},
    {KF_JSONL,
     "{\"k\":\"it's\\t\u00a0日本\",\"n\":-5,\"ok\":true,\"raw\":\"00ff\",\"x\\\"y\":[0.1,"
     "Infinity],\"tags\":[\"a\\\"b\",null]}\n"
     "{\"k\":null,\"n\":100,\"ok\":false,\"raw\":\"\",\"x\\\"y\":[NaN,1e-07],\"tags\":[]}\n"},
    {KF_CSV, "k,n,ok,raw,\"x\"\"y\",tags\n"
             "it's\t\u00a0日本,-5,true,\"00ff\",\"[0.1,Infinity]\",\"[\"\"a\\\"\"b\"\",null]\"\n"
             ",100,false,\"\",\"[NaN,1e-07]\",\"[]\"\n"},
    {KF_TABLE, "k              n  ok     raw   x\"y           tags\n"
               "-----------  ---  -----  ----  ------------  -----------\n"
               "it's\\t\u00a0日本   -5  true   00ff  [0.1, inf]    [a\"b, null]\n"
               "null         100  false        [nan, 1e-07]  []\n"},
};

START_TEST(prints_every_kind_of_value)
{
    kf_field fields[] = {{"k", {KF_STRING, 0, 0}},     {"n", {KF_INT8, 0, 0}},
                         {"ok", {KF_BOOL, 0, 0}},      {"raw", {KF_BYTES, 0, 0}},
                         {"x\"y", {KF_FLOAT32, 2, 0}}, {"tags", {KF_STRING, 0, 1}}};
    uint8_t second_is_null[] = {0, 1};
    kf_column tags = {(kf_string[]){make_string("a\"b"), make_string(nullptr)}, second_is_null};
    kf_column columns[] = {
        {(kf_string[]){make_string("it's\t\u00a0日本"), make_string(nullptr)}, second_is_null},
        {(int8_t[]){-5, 100}, nullptr},
        {(uint8_t[]){1, 0}, nullptr},
        {(kf_string[]){kf_string_of("\0\xff", 2), make_string("")}, nullptr},
        {(float[]){0.1F, INFINITY, NAN, 1e-7F}, nullptr},
        {(kf_list[]){{tags, 2}, {{nullptr, nullptr}, 0}}, nullptr}};
    kf_schema schema = {fields, KF_COUNT_OF(fields), 1};
    assert_printed((kf_batch){&schema, columns, 2, 0}, mixed_texts[_i].format,
                   mixed_texts[_i].text);
}
END_TEST

constexpr int STREAMED_ITEMS = 100000;

static kf_status visit_sevens(kf_spilled_list *, kf_items_visitor *visitor, void *state)
{
    for (size_t i = 0; i < STREAMED_ITEMS; i += 2)
        KF_TRY(visitor(state, (kf_column){(int64_t[]){7, 7}, nullptr}, 2));
    return KF_OK;
}

START_TEST(streams_a_list_larger_than_the_budget)
{
    reopen_execution(256 << 10);
    kf_spilled_list stream = {.visit = visit_sevens};
    kf_list list = kf_wrap_spilled_list(&stream, STREAMED_ITEMS);
    kf_schema schema = {&(kf_field){"v", {KF_INT64, 0, 1}}, 1, 1};
    kf_batch batch = {&schema, &(kf_column){&list, nullptr}, 1, 0};
    assert_printed(batch, KF_PYTHON, repeat_text("[[", "7, ", STREAMED_ITEMS - 1, "7]]\n"));
    const char *prefix = repeat_text("v\n", "-", 60, "\n[");
    assert_printed(batch, KF_TABLE, repeat_text(prefix, "7, ", STREAMED_ITEMS - 1, "7]\n"));
}
END_TEST

static const struct {
    const char *name, *values[3], *python[3];
} ambiguous_strings[] = {
    {"digits", {"1", "22", "007"}, {"'1'", "'22'", "'007'"}},
    {"nulls", {nullptr, "", "NA"}, {"None", "''", "'NA'"}},
    {"1", {"NA", "NULL", "\\N"}, {"'NA'", "'NULL'", "'\\\\N'"}},
    {"a;b", {"c;d", "e|f", "g\th"}, {"'c;d'", "'e|f'", "'g\\th'"}},
    {"# x", {"nan", " 1", "1e3"}, {"'nan'", "' 1'", "'1e3'"}},
    {" y\n", {"\"", "\r\n", " "}, {"'\"'", "'\\r\\n'", "' '"}},
    {"\xef\xbb\xbfz", {"", "", ""}, {"''", "''", "''"}},
    {"who when", {"Sam 1", "Jo 2", "Al 3"}, {"'Sam 1'", "'Jo 2'", "'Al 3'"}},
    {"a b", {"1", "2", "3"}, {"'1'", "'2'", "'3'"}},
    {"title", {"#a,b", nullptr, "c,d"}, {"'#a,b'", "None", "'c,d'"}},
};

/* Each column alone, and twice side by side. */
START_TEST(strings_round_trip)
{
    static const char *const names[] = {"out.csv", "out.tsv", "out.csv.gz", "out.tsv.zst"};
    const char *const *python = ambiguous_strings[_i].python;
    kf_string values[3];
    uint8_t nulls[3];
    for (size_t row = 0; row < 3; row++) {
        values[row] = make_string(ambiguous_strings[_i].values[row]);
        nulls[row] = !ambiguous_strings[_i].values[row];
    }
    kf_field fields[] = {{ambiguous_strings[_i].name, {KF_STRING, 0, 0}},
                         {"copy", {KF_STRING, 0, 0}}};
    kf_column columns[] = {{values, nulls}, {values, nulls}};
    for (size_t i = 0; i < 2 * KF_COUNT_OF(names); i++) {
        kf_schema schema = {fields, 1 + i / KF_COUNT_OF(names), 1};
        const kf_file_format *format = i % 2 ? &kf_tsv_format : &kf_csv_format;
        const char *paths[] = {
            write_file(names[i % KF_COUNT_OF(names)], format, (kf_batch){&schema, columns, 3, 0}),
            nullptr};
        read_result actual = read_files(paths, format, nullptr);
        kf_arena *arena = &test_execution->arena;
        const char *expected =
            schema.count == 1
                ? kf_arena_printf(arena, "[%s, %s, %s]", python[0], python[1], python[2])
                : kf_arena_printf(arena, "[(%s, %s), (%s, %s), (%s, %s)]", python[0], python[0],
                                  python[1], python[1], python[2], python[2]);
        assert_read(actual, expected);
        ck_assert_str_eq(actual.fields, repeat_text(ambiguous_strings[_i].name, ":string,copy",
                                                    schema.count - 1, ":string"));
        ck_assert_str_eq(actual.notices, "");
    }
}
END_TEST

START_TEST(floats_and_single_null_round_trip)
{
    kf_schema schema = {&(kf_field){"x", {KF_FLOAT64, 0, 0}}, 1, 1};
    kf_column column = {(double[]){0, 3, -0.0, 0.1 + 0.2, 1e22, 5e-324, -INFINITY},
                        (uint8_t[7]){1}};
    const char *paths[] = {
        write_file("out.csv", &kf_csv_format, (kf_batch){&schema, &column, 7, 0}), nullptr};
    read_result actual = read_files(paths, &kf_csv_format, nullptr);
    assert_read(actual, "[None, 3.0, -0.0, 0.30000000000000004, 1e+22, 5e-324, -inf]");
}
END_TEST

START_TEST(lines_round_trip_or_are_rejected)
{
    kf_schema schema = {&(kf_field){"line", {KF_STRING, 0, 0}}, 1, 1};
    kf_column column = {(kf_string[]){make_string(""), make_string("a\r"), make_string("b\nc")},
                        nullptr};
    for (size_t rows = 0; rows <= 2; rows += 2) {
        const char *paths[] = {
            write_file("out.txt.gz", &kf_lines_format, (kf_batch){&schema, &column, rows, 0}),
            nullptr};
        read_result actual = read_files(paths, &kf_lines_format, nullptr);
        assert_read(actual, rows ? "['', 'a\\r']" : "[]");
    }
    write_file("out.txt", &kf_lines_format, (kf_batch){&schema, &column, 3, 0});
    ck_assert_ptr_nonnull(strstr(test_env->error.message, "\"line\" holds a line end"));
    kf_communicator_reset(test_comm);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, prints_every_kind_of_value, mixed_texts);
    tcase_add_test(tests, streams_a_list_larger_than_the_budget);
    add_table_test(tests, strings_round_trip, ambiguous_strings);
    tcase_add_test(tests, floats_and_single_null_round_trip);
    tcase_add_test(tests, lines_round_trip_or_are_rejected);
}
