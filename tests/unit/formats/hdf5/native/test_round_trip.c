/* Round trips for all types, rank counts and budgets. */
#include "samples.h"

#include "data/spilled_list.h"

#include <sys/resource.h>

#define EVERY_TYPE                                                                                 \
    "a:int8, b:int16, c:int32, d:int64, e:uint8, f:uint16, g:uint32, h:uint64, i:float32, "        \
    "j:float64, k:bool, l:null, m:string, n:bytes, o:float64[3], p:uint8[1], q:list<int32>, "      \
    "r:list<list<string>>, s:list<float32[2]>, t:list<null>"

constexpr int SMALL_BUDGET = 256 << 10;

static const sample samples[] = {
    {EVERY_TYPE, .rows = 3000},
    {EVERY_TYPE, .rows = 3000, .nulls_from = 1, .unknown_rows = true},
    {EVERY_TYPE, .rows = 3000, .nulls_from = 2900, .compress = true},
    {EVERY_TYPE, .rows = 0},
    {EVERY_TYPE, .rows = 0, .compress = true},
    {EVERY_TYPE, .rows = 1},
    {EVERY_TYPE, .rows = 2, .compress = true},
    {EVERY_TYPE, .rows = 500, .last_rank_only = true, .nulls_from = 1},
    {EVERY_TYPE, .rows = 500, .last_rank_only = true, .compress = true},
    {"k:int64, v:float64", .rows = 80000},
    {"k:int64, s:string", .rows = 5000, .hints = "striping_factor=2, cb_nodes=1"},
    {"s:string", .rows = 5000, .max_string_size = 1},
    {"s:string", .rows = 5000, .max_string_size = 16},
    {"s:string", .rows = 5000, .max_string_size = 63}, /* the widest that SIMD code reads */
    {"s:string", .rows = 5000, .max_string_size = 64},
    {"s:string", .rows = 5000, .max_string_size = 100},
    {"s:string, l:list<string>", .rows = 300, .max_string_size = 3000, .nulls_from = 7},
    {"s:string", .rows = 300, .max_string_size = 3000, .compress = true},
    {"wide:float64[700]", .rows = 50, .nulls_from = 1},
    {"wide:float64[700]", .rows = 50, .compress = true},
    {"a/b:int8, .:int8, ..:string, %2F:int8, x:int8, x.nulls:int8, _keyfold:bytes, \xff\xfe:int8, "
     "\"\\\n\":int8, žluť:string, /:list<int8>",
     .rows = 40, .nulls_from = 1},
};

START_TEST(sample_round_trips)
{
    const sample *table = &samples[_i];
    for (int is_small_budget = 0; is_small_budget < 2; is_small_budget++) {
        if (is_small_budget)
            reopen_execution(SMALL_BUDGET);
        for (int is_directory = 0; is_directory < 2; is_directory++) {
            const char *path = make_test_path(is_directory ? "out/" : "out.h5");
            assert_internal_ok(write_sample(
                table, (kf_output_spec){.path = path, .options.overwrite = is_small_budget}));
            assert_internal_ok(read_sample(table, path, nullptr));
        }
    }
}
END_TEST

START_TEST(reads_with_different_rank_count)
{
    const sample *table = &samples[_i];
    reopen_execution(SMALL_BUDGET);
    const char *path = make_test_path(_i == 1 ? "out/" : "out.h5");
    if (use_ranks(test_ranks / 2 + 1))
        assert_internal_ok(write_sample(table, (kf_output_spec){.path = path}));
    use_all_ranks();
    assert_internal_ok(read_sample(table, path, nullptr));
    assert_internal_ok(read_sample(table, path, &(kf_read_options){.partitions = 129}));
    assert_internal_ok(read_sample(table, path, &(kf_read_options){.columns = "r,d"}));
}
END_TEST

START_TEST(reads_every_type_of_format_version_1)
{
    sample table = {EVERY_TYPE, .rows = 12, .nulls_from = 1};
    assert_internal_ok(
        read_sample(&table, TESTS_DIRECTORY "/unit/formats/hdf5/native/every_type.1.h5", nullptr));
}
END_TEST

START_TEST(stores_ten_thousand_fields_and_long_names)
{
    kf_buffer fields = {};
    assert_internal_ok(kf_buffer_printf(test_env, &fields, "%070000d:int8", 0));
    for (int i = 1; i < (test_ranks == 1 ? 10000 : 300); i++)
        assert_internal_ok(
            kf_buffer_printf(test_env, &fields, ",f%d:%s", i, i % 9 ? "int32" : "string"));
    sample table = {fields.data, .rows = 9};
    assert_internal_ok(write_sample(&table, (kf_output_spec){.path = make_test_path("wide.h5")}));
    assert_internal_ok(read_sample(&table, make_test_path("wide.h5"), nullptr));
    kf_buffer_free(test_env, &fields);
}
END_TEST

static const struct {
    sample table;
    kf_read_options options;
    kf_partitioning expected;
} partitioning_cases[] = {
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH}, {}, KF_PARTITIONING_HASH},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH},
     {.columns = "k"},
     KF_PARTITIONING_HASH},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH},
     {.columns = "v,k"},
     KF_PARTITIONING_NONE},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH},
     {.types = "k=int64"},
     KF_PARTITIONING_NONE},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH},
     {.nulls = (const char *const[]){"k=7"}, .null_count = 1},
     KF_PARTITIONING_NONE},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_HASH},
     {.partitions = 5},
     KF_PARTITIONING_NONE},
    {{"k:int32, v:int8", 900, .partitioning = KF_PARTITIONING_RANGE_DESCENDING},
     {.partitions = 5},
     KF_PARTITIONING_RANGE_DESCENDING},
};

START_TEST(preserves_partitioning_only_if_valid)
{
    const char *path = make_test_path(_i % 2 ? "out/" : "out.h5");
    assert_internal_ok(write_sample(&partitioning_cases[_i].table, (kf_output_spec){.path = path}));
    kf_source *source;
    assert_internal_ok(open_stored(path, &partitioning_cases[_i].options, &source));
    size_t requested = partitioning_cases[_i].options.partitions;
    ck_assert_int_eq(source->properties.partitioning, partitioning_cases[_i].expected);
    ck_assert_uint_eq(source->properties.partitions,
                      requested ? requested : 2 * (size_t)test_ranks);
    source->ops->close(source);
}
END_TEST

START_TEST(splits_skewed_hashed_file_evenly)
{
    sample table = {"k:int8", 84000, .last_rank_only = true, .partitioning = KF_PARTITIONING_HASH};
    assert_internal_ok(write_sample(&table, (kf_output_spec){.path = make_test_path("out.h5")}));
    kf_source *source;
    assert_internal_ok(open_stored(make_test_path("out.h5"), nullptr, &source));
    ck_assert_int_eq(source->properties.partitioning,
                     test_ranks == 1 ? KF_PARTITIONING_HASH : KF_PARTITIONING_NONE);
    ck_assert_uint_eq(source->properties.local_rows, table.rows / (uint64_t)test_ranks);
    source->ops->close(source);
}
END_TEST

START_TEST(reads_many_parts_with_few_descriptors)
{
    reopen_execution(16 << 10);
    sample table = {"k:int64", .rows = 150000};
    struct rlimit saved_limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &saved_limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, saved_limit.rlim_max}), 0);
    assert_internal_ok(write_sample(&table, (kf_output_spec){.path = make_test_path("out/")}));
    if (test_rank == 0)
        ck_assert_int_eq(rename(make_test_path("out"), make_test_path("moved")), 0);
    assert_internal_ok(kf_sync_error(test_comm));
    assert_internal_ok(read_sample(&table, make_test_path("moved"), nullptr));
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &saved_limit), 0);
}
END_TEST

START_TEST(stores_a_tag)
{
    const char *tag, *path = make_test_path(_i ? "out/" : "out.h5");
    assert_internal_ok(kf_read_stored_tag(test_comm, path, &test_execution->arena, &tag));
    ck_assert_str_eq(tag, "");
    assert_internal_ok(
        write_sample(&samples[5], (kf_output_spec){.path = path, .tag = "100% \xff/\""}));
    assert_internal_ok(kf_read_stored_tag(test_comm, path, &test_execution->arena, &tag));
    ck_assert_str_eq(tag, "100% \xff/\"");
}
END_TEST

constexpr int LONG_LIST = 200000;

static kf_status visit_counting(kf_spilled_list *, kf_items_visitor *visitor, void *state)
{
    int64_t items[1000];
    for (size_t offset = 0; offset < LONG_LIST; offset += KF_COUNT_OF(items)) {
        for (size_t i = 0; i < KF_COUNT_OF(items); i++)
            items[i] = (int64_t)(offset + i);
        KF_TRY(visitor(state, (kf_column){items, nullptr}, KF_COUNT_OF(items)));
    }
    return KF_OK;
}

static kf_status expect_counting(void *state, kf_column items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (((int64_t *)items.values)[i] != (*(int64_t *)state)++)
            ck_abort_msg("an item is out of place");
    return KF_OK;
}

static uint64_t long_records;

static kf_status expect_long_lists(kf_consumer *, const kf_batch *batch)
{
    const kf_list *a = batch->columns[0].values, *b = batch->columns[1].values;
    ck_assert(batch->rows == 1 && kf_list_is_spilled(a) && kf_list_is_spilled(b));
    ck_assert_ptr_eq(kf_get_spilled_list(a)->store, kf_get_spilled_list(b)->store);
    int64_t seen = 0;
    assert_internal_ok(kf_list_visit(b, expect_counting, &seen));
    ck_assert_int_eq(seen, LONG_LIST);
    long_records++;
    return KF_OK;
}

START_TEST(streams_lists_larger_than_the_budget)
{
    reopen_execution(SMALL_BUDGET);
    const kf_schema *schema =
        make_sample_schema(&(sample){.fields = "a:list<int64>, b:list<int64>"});
    kf_spilled_list stream = {.visit = visit_counting};
    kf_list list = kf_wrap_spilled_list(&stream, LONG_LIST);
    kf_column columns[] = {{&list, nullptr}, {&list, nullptr}};
    kf_output_spec output = {.path = make_test_path("out.h5")};
    kf_stream_properties properties = {.partitions = (size_t)test_ranks, .local_rows = 1};
    kf_sink *sink;
    assert_internal_ok(kf_open_sink(test_comm, &output, schema, properties, &sink));
    assert_internal_ok(
        kf_push_batch(&sink->consumer, &(kf_batch){schema, columns, 1, (size_t)test_rank}));
    assert_internal_ok(sink->finish(sink));
    sink->close(sink);

    kf_source *source;
    kf_consumer consumer = {
        .env = test_env, .push = expect_long_lists, .accepts_spilled_lists = true};
    assert_internal_ok(open_stored(output.path, nullptr, &source));
    assert_internal_ok(source->ops->scan(source, &source->schema, &consumer));
    source->ops->close(source);
    ck_assert_uint_eq(long_records, 1);
    ck_assert_uint_lt(test_env->memory.peak, 2 * (size_t)SMALL_BUDGET);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, sample_round_trips, samples);
    tcase_add_loop_test(tests, reads_with_different_rank_count, 0, 3);
    tcase_add_test(tests, reads_every_type_of_format_version_1);
    tcase_add_test(tests, stores_ten_thousand_fields_and_long_names);
    add_table_test(tests, preserves_partitioning_only_if_valid, partitioning_cases);
    tcase_add_test(tests, splits_skewed_hashed_file_evenly);
    tcase_add_test(tests, reads_many_parts_with_few_descriptors);
    tcase_add_loop_test(tests, stores_a_tag, 0, 2);
    tcase_add_test(tests, streams_lists_larger_than_the_budget);
}
