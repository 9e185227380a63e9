/* kf_from_arrow() on hand-built arrays, and kf_to_arrow(). */
#include "support/support.h"

#include <keyfold/arrow.h>

#include <errno.h>
#include <stdlib.h>

#define VALUES(type, ...) ((const type[]){__VA_ARGS__})
#define TYPE(format_string, ...) (&(struct ArrowSchema){.format = format_string, __VA_ARGS__})
#define CHILD_TYPES(count, ...)                                                                    \
    .n_children = count, .children = (struct ArrowSchema *[])                                      \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define ARRAY(row_count, ...)                                                                      \
    (&(struct ArrowArray){.length = row_count, .null_count = -1, __VA_ARGS__})
#define BUFFERS(count, ...)                                                                        \
    .n_buffers = count, .buffers = (const void *[])                                                \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define CHILDREN(count, ...)                                                                       \
    .n_children = count, .children = (struct ArrowArray *[])                                       \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* A stream with one field, x, and one batch on rank 0. */
typedef struct test_stream {
    struct ArrowSchema *type;
    struct ArrowArray *array;
    bool fails, is_at_end;
} test_stream;

static int unreleased_count;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = nullptr;
    unreleased_count--;
}

static void release_array(struct ArrowArray *array)
{
    array->release = nullptr;
    unreleased_count--;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = nullptr;
    unreleased_count--;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    test_stream *state = stream->private_data;
    state->type->name = "x";
    *schema = *TYPE("+s", .n_children = 1, .children = &state->type, .release = release_schema);
    unreleased_count++;
    return 0;
}

static int get_next_array(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    static const void *no_validity[1];
    test_stream *state = stream->private_data;
    *array = (struct ArrowArray){};
    if (state->is_at_end)
        return state->fails ? EIO : 0;
    *array = *ARRAY(state->array->length, .n_buffers = 1, .buffers = no_validity, .n_children = 1,
                    .children = &state->array, .release = release_array);
    unreleased_count++;
    state->is_at_end = true;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *)
{
    return "the producer failed";
}

static kf_rdd *import_stream(test_stream state)
{
    struct ArrowArrayStream stream = {get_schema, get_next_array, get_last_error, release_stream,
                                      &state};
    unreleased_count = 1;
    kf_rdd *rdd = kf_from_arrow(test_context, &stream);
    ck_assert_int_eq(unreleased_count, 0);
    return rdd;
}

static kf_rdd *import_array(struct ArrowSchema *type, struct ArrowArray *array)
{
    return import_stream((test_stream){type, array, .is_at_end = kf_rank(test_context) > 0});
}

static kf_rdd *export_and_import(kf_rdd *rdd, kf_destination destination)
{
    struct ArrowArrayStream stream;
    assert_ok(kf_to_arrow(rdd, destination, &stream));
    return kf_from_arrow(test_context, &stream);
}

static void assert_converts(struct ArrowSchema *type, struct ArrowArray *array,
                            const char *expected_type, const char *expected_jsonl)
{
    kf_rdd *imported = import_array(type, array);
    kf_rdd *rdds[] = {imported, export_and_import(imported, KF_LOCAL_RANK)};
    for (size_t i = 0; i < KF_COUNT_OF(rdds); i++) {
        const kf_schema *schema;
        assert_ok(kf_get_schema(rdds[i], &schema));
        kf_type_text type_name = kf_type_name(schema->fields[0].type);
        ck_assert_str_eq(type_name.text, expected_type);
        assert_prints(rdds[i], KF_JSONL, expected_jsonl);
    }
}

START_TEST(converts_slices_with_nulls)
{
    assert_converts(
        TYPE("s"),
        ARRAY(3, .offset = 1, BUFFERS(2, VALUES(uint8_t, 0b1011), VALUES(int16_t, 9, -1, 9, 3))),
        "int16", "{\"x\":-1}\n{\"x\":null}\n{\"x\":3}\n");
    assert_converts(TYPE("b"), ARRAY(2, .offset = 7, BUFFERS(2, nullptr, VALUES(uint8_t, 0x7F, 1))),
                    "bool", "{\"x\":false}\n{\"x\":true}\n");
    assert_converts(TYPE("n"), ARRAY(1), "null", "{\"x\":null}\n");
}
END_TEST

START_TEST(converts_strings)
{
    const char *data = "..longer than an inline string";
    const char *expected = "{\"x\":\"..\"}\n{\"x\":\"longer than an inline string\"}\n";
    assert_converts(TYPE("u"), ARRAY(2, BUFFERS(3, nullptr, VALUES(int32_t, 0, 2, 30), data)),
                    "string", expected);
    assert_converts(TYPE("U"), ARRAY(2, BUFFERS(3, nullptr, VALUES(int64_t, 0, 2, 30), data)),
                    "string", expected);
    assert_converts(TYPE("vu"),
                    ARRAY(2, BUFFERS(4, nullptr, VALUES(int32_t, 2, 0x2E2E, 0, 0, 28, 0, 0, 2),
                                     data, VALUES(int64_t, 30))),
                    "string", expected);
    struct ArrowArray *dictionary = ARRAY(2, BUFFERS(3, nullptr, VALUES(int32_t, 0, 2, 30), data));
    assert_converts(TYPE("c", .dictionary = TYPE("u")),
                    ARRAY(3, BUFFERS(2, VALUES(uint8_t, 0b101), VALUES(int8_t, 0, 99, 0)),
                          .dictionary = dictionary),
                    "string", "{\"x\":\"..\"}\n{\"x\":null}\n{\"x\":\"..\"}\n");
}
END_TEST

START_TEST(converts_times_and_decimals)
{
    assert_converts(TYPE("tdm"), ARRAY(1, BUFFERS(2, nullptr, VALUES(int64_t, -86'400'000))),
                    "date", "{\"x\":\"1969-12-31\"}\n");
    kf_rdd *seconds =
        import_array(TYPE("tss:Europe/Paris"), ARRAY(1, BUFFERS(2, nullptr, VALUES(int64_t, 2))));
    int64_t microseconds;
    assert_ok(kf_first(export_and_import(seconds, KF_LOCAL_RANK), "timestamp", &microseconds));
    ck_assert_int_eq(microseconds, 2'000'000);
    assert_converts(TYPE("d:9,2"), ARRAY(1, BUFFERS(2, nullptr, VALUES(int64_t, -1234, -1))),
                    "float64", "{\"x\":-12.34}\n");
    assert_converts(TYPE("d:9,0,32"), ARRAY(1, BUFFERS(2, nullptr, VALUES(int32_t, 7))), "int64",
                    "{\"x\":7}\n");
}
END_TEST

START_TEST(converts_nested_types)
{
    struct ArrowArray *items =
        ARRAY(4, .offset = 1, BUFFERS(2, VALUES(uint8_t, 0b10111), VALUES(double, 9, 1, 2, 9, 4)));
    assert_converts(TYPE("+l", CHILD_TYPES(1, TYPE("g"))),
                    ARRAY(3, BUFFERS(2, VALUES(uint8_t, 0b110), VALUES(int32_t, 0, 1, 1, 4)),
                          CHILDREN(1, items)),
                    "list<float64>", "{\"x\":null}\n{\"x\":[]}\n{\"x\":[2.0,null,4.0]}\n");
    assert_converts(TYPE("+w:2", CHILD_TYPES(1, TYPE("g"))),
                    ARRAY(1, BUFFERS(1, nullptr), CHILDREN(1, items)), "float64[2]",
                    "{\"x\":[1.0,2.0]}\n");
    assert_converts(TYPE("+s", CHILD_TYPES(2, TYPE("g", .name = "a"), TYPE("n", .name = "b"))),
                    ARRAY(2, BUFFERS(1, VALUES(uint8_t, 0b10)), CHILDREN(2, items, ARRAY(2))),
                    "float64", "{\"x.a\":null,\"x.b\":null}\n{\"x.a\":2.0,\"x.b\":null}\n");
}
END_TEST

START_TEST(rejects_unsupported_and_invalid_input)
{
    assert_fails(kf_check(import_array(TYPE("tDs"), ARRAY(0))), KF_ETYPE,
                 "field \"x\" has the format \"tDs\"");
    struct ArrowArray *maximum = ARRAY(1, BUFFERS(2, nullptr, VALUES(int64_t, INT64_MAX, 0)));
    assert_fails(kf_check(import_array(TYPE("d:38,2"), maximum)), KF_EDATA,
                 "field \"x\" has the decimal 92233720368547758.07");
    assert_fails(kf_check(import_array(TYPE("tss:"), maximum)), KF_EDATA, "out of range");
    assert_fails(kf_check(import_array(
                     TYPE("u"), ARRAY(1, BUFFERS(3, nullptr, VALUES(int32_t, 0, 1), "\xFF")))),
                 KF_EDATA, "field \"x\" has a string that is not UTF-8");
    assert_fails(kf_check(import_stream((test_stream){TYPE("l"), maximum, .fails = true})), KF_EIO,
                 "the producer failed");
}
END_TEST

START_TEST(exports_spilled_records_to_each_destination)
{
    constexpr uint64_t ROW_COUNT = 100'000;
    reopen_context(&(kf_options){.memory = 1 << 20});
    kf_rdd *rdd = kf_range(test_context, ROW_COUNT);
    for (kf_destination destination = KF_LOCAL_RANK; destination <= KF_ALL_RANKS; destination++) {
        int64_t *ids;
        size_t count;
        assert_ok(kf_collect_all(export_and_import(rdd, destination), "int64", &ids, &count));
        ck_assert_uint_eq(count,
                          ROW_COUNT * (destination == KF_ALL_RANKS ? (size_t)test_ranks : 1));
        size_t index = 0;
        while (index < count && ids[index] == (int64_t)(index % ROW_COUNT))
            index++;
        ck_assert_uint_eq(index, count);
        free(ids);
    }
    ck_assert_uint_gt(kf_get_totals(test_context).spilled_bytes, 0);
}
END_TEST

START_TEST(arrays_and_streams_outlive_the_context)
{
    struct ArrowArrayStream stream;
    assert_fails(kf_to_arrow(kf_select(kf_range(test_context, 3), "x"), KF_ALL_RANKS, &stream),
                 KF_EUSAGE, "\"x\"");
    ck_assert(!stream.release);
    assert_ok(kf_to_arrow(kf_range(test_context, 3), KF_ALL_RANKS, &stream));
    struct ArrowArray array, next_array;
    ck_assert_int_eq(stream.get_next(&stream, &array), 0);
    reopen_context(nullptr);
    ck_assert_int_eq(stream.get_next(&stream, &next_array), EINVAL);
    ck_assert_str_eq(stream.get_last_error(&stream), "the stream's context has been closed");
    stream.release(&stream);
    ck_assert_int_eq(((const int64_t *)array.children[0]->buffers[1])[array.length - 1],
                     array.length - 1);
    array.release(&array);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, converts_slices_with_nulls);
    tcase_add_test(tests, converts_strings);
    tcase_add_test(tests, converts_times_and_decimals);
    tcase_add_test(tests, converts_nested_types);
    tcase_add_test(tests, rejects_unsupported_and_invalid_input);
    tcase_add_test(tests, exports_spilled_records_to_each_destination);
    tcase_add_test(tests, arrays_and_streams_outlive_the_context);
}
