/* User-defined functions on records and on batches: keyfold/functions.h and keyfold/batches.h. */
#include "support/support.h"

#include <stdlib.h>

typedef struct pair {
    const char *name;
    int64_t number;
} pair;

static kf_rdd *make_pairs(void)
{
    static const pair rows[] = {{"b", 2}, {"a", 1}, {"c", 0}, {"b", 3}};
    return kf_parallelize(test_context, "name:string, number:int64", rows, KF_COUNT_OF(rows));
}

static int64_t get_number(const void *record)
{
    return *(const int64_t *)record;
}

static int64_t reduce_to_number(kf_rdd *rdd, const char *aggregate)
{
    int64_t value = 0;
    assert_ok(kf_first(kf_reduce(rdd, aggregate), "int64", &value));
    return value;
}

static void negate_record(kf_call *, const void *record, void *result)
{
    *(int64_t *)result = -get_number(record);
}

static void negate_batch(kf_call *call, const kf_batch *batch, kf_column *results)
{
    for (size_t row = 0; row < batch->rows; row++)
        negate_record(call, (int64_t *)batch->columns[0].values + row,
                      (int64_t *)results->values + row);
}

static bool is_odd(kf_call *, const void *record)
{
    return get_number(record) % 2;
}

static void is_odd_batch(kf_call *call, const kf_batch *batch, bool *keep)
{
    for (size_t row = 0; row < batch->rows; row++)
        keep[row] = is_odd(call, (int64_t *)batch->columns[0].values + row);
}

static void get_parity(kf_call *call, const void *record, void *result)
{
    *(const char **)result = is_odd(call, record) ? "odd" : "even";
}

static void count_up(kf_call *call, const void *record)
{
    for (int64_t i = 0; i < get_number(record); i++)
        if (!kf_emit(call, &i))
            return;
}

/* Emits structs and columns alternately. */
static void count_up_batch(kf_call *call, const kf_batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++)
        for (int64_t i = 0; i < ((int64_t *)batch->columns[0].values)[row]; i++)
            (void)(i % 2 ? kf_emit(call, &i) : kf_emit_columns(call, &(kf_column){&i, nullptr}, 1));
}

static void count_up_values(kf_call *call, const kf_batch *batch)
{
    for (uint32_t row = 0; row < batch->rows; row++)
        for (int64_t i = 0; i < ((int64_t *)batch->columns[0].values)[row]; i++)
            kf_emit_values(call, &(kf_column){&i, nullptr}, &row, 1);
}

#define assert_both(one, other, text)                                                              \
    do {                                                                                           \
        assert_prints(one, KF_CSV, text);                                                          \
        assert_prints(other, KF_CSV, text);                                                        \
    } while (0)

START_TEST(record_and_batch_variants_match)
{
    const char *number = "number:int64";
    assert_both(kf_map_with(make_pairs(), number, "m:int64", negate_record, nullptr),
                kf_map_batches(make_pairs(), number, "m:int64", negate_batch, nullptr),
                "m\n-2\n-1\n0\n-3\n");
    assert_both(kf_filter_with(make_pairs(), number, is_odd, nullptr),
                kf_filter_batches(make_pairs(), number, is_odd_batch, nullptr),
                "name,number\na,1\nb,3\n");
    assert_both(kf_flat_map(make_pairs(), number, "int64", count_up, nullptr),
                kf_flat_map_batches(make_pairs(), number, "int64", count_up_batch, nullptr),
                "_1\n0\n1\n0\n0\n1\n2\n");
    assert_both(kf_map_values(make_pairs(), "int64", "int64", negate_record, nullptr),
                kf_map_values_batches(make_pairs(), "int64", "int64", negate_batch, nullptr),
                "name,_2\nb,-2\na,-1\nc,0\nb,-3\n");
    assert_both(
        kf_flat_map_values(make_pairs(), "int64", "i:int64", count_up, nullptr),
        kf_flat_map_values_batches(make_pairs(), "int64", "i:int64", count_up_values, nullptr),
        "name,i\nb,0\nb,1\na,0\nb,0\nb,1\nb,2\n");
    assert_both(kf_key_by_with(make_pairs(), number, "m:int64", negate_record, nullptr),
                kf_key_by_batches(make_pairs(), number, "m:int64", negate_batch, nullptr),
                "m,name,number\n-2,b,2\n-1,a,1\n0,c,0\n-3,b,3\n");
}
END_TEST

START_TEST(groups_and_sorts_by_a_function)
{
    assert_prints_unordered(
        kf_group_by(make_pairs(), "number:int64", "p:string", get_parity, nullptr), KF_JSONL,
        "{\"p\":\"even\",\"name\":[\"b\",\"c\"],\"number\":[2,0]}\n"
        "{\"p\":\"odd\",\"name\":[\"a\",\"b\"],\"number\":[1,3]}\n");
    assert_prints(
        kf_sort_by_with(make_pairs(), "number:int64", "string", get_parity, nullptr, KF_DESCENDING),
        KF_PYTHON, "[('a', 1), ('b', 3), ('b', 2), ('c', 0)]\n");
}
END_TEST

START_TEST(unnamed_member_gets_unused_name)
{
    kf_rdd *rdd = kf_parallelize(test_context, "int64", &(int64_t){4}, 1);
    assert_prints(kf_key_by_with(rdd, "int64", "int64", negate_record, nullptr), KF_CSV,
                  "_2,_1\n-4,4\n");
    assert_fails(kf_check(kf_key_by_with(rdd, "int64", "_1:int64", negate_record, nullptr)),
                 KF_EUSAGE, "_1");
}
END_TEST

static void format_into_shared_buffer(kf_call *call, const void *record, void *result)
{
    snprintf(call->user, 1000, "%0900d", (int)get_number(record));
    *(const char **)result = call->user;
}

static void format_number(kf_call *call, const void *record, void *result)
{
    *(const char **)result = kf_format(call, "%0900d", (int)get_number(record));
}

START_TEST(long_results_are_copied_and_match_their_keys)
{
    reopen_context(&(kf_options){.memory = 256 << 10});
    char buffer[1000];
    kf_rdd *rdd = kf_map_values(kf_range(test_context, 5000), "id:int64", "text:string",
                                _i ? format_number : format_into_shared_buffer, buffer);
    ck_assert_int_eq(reduce_to_number(kf_filter(rdd, "int(text) == id"), "count()"), 5000);
    ck_assert_uint_lt(kf_get_totals(test_context).peak_memory, 512 << 10);
}
END_TEST

START_TEST(limit_stops_unbounded_function)
{
    kf_rdd *rdd = kf_parallelize(test_context, "int64", &(int64_t){INT64_MAX}, 1);
    assert_prints(kf_limit(kf_flat_map(rdd, "int64", "int64", count_up, nullptr), 2), KF_PYTHON,
                  "[0, 1]\n");
}
END_TEST

static void begin_total(kf_call *call)
{
    *(int64_t *)call->user = 0;
}

static void add_to_total(kf_call *call, const void *record)
{
    *(int64_t *)call->user += get_number(record);
}

static void emit_partition_total(kf_call *call)
{
    kf_emit(call, (int64_t[]){(int64_t)call->partition, *(int64_t *)call->user});
}

static size_t get_even_partition(kf_call *, const void *record)
{
    return (size_t)get_number(record) * 2;
}

START_TEST(visits_empty_and_nonempty_partitions)
{
    int64_t total;
    kf_visitor totals = {begin_total, add_to_total, emit_partition_total, nullptr};
    kf_rdd *routed =
        kf_partition_by_with(kf_range(test_context, 6), 6, "int64", get_even_partition, nullptr);
    assert_prints(routed, KF_PYTHON, "[0, 3, 1, 4, 2, 5]\n");
    assert_prints(kf_map_partitions(routed, "int64", "int64, int64", &totals, &total), KF_PYTHON,
                  "[(0, 3), (1, 0), (2, 5), (3, 0), (4, 7), (5, 0)]\n");
    assert_prints(kf_repartition_and_sort_within_partitions_with(kf_range(test_context, 6), 6,
                                                                 "int64", get_even_partition,
                                                                 nullptr, KF_DESCENDING),
                  KF_PYTHON, "[3, 0, 4, 1, 5, 2]\n");
    assert_fails(
        kf_check(kf_partition_by_with(routed, SIZE_MAX, "int64", get_even_partition, nullptr)),
        KF_EUSAGE, "partitions");
}
END_TEST

typedef struct group_check {
    int64_t count, last, errors;
} group_check;

static void begin_group_check(kf_call *call)
{
    *(group_check *)call->user = (group_check){0, -1, 0};
}

static void check_group_value(kf_call *call, const void *record)
{
    const struct {
        int64_t id, twice;
    } *value = record;
    group_check *state = call->user;
    state->errors += value->id <= state->last || value->twice != 2 * value->id ||
                     (value->id % 50000 == 0) != get_number(call->key);
    state->last = value->id;
    state->count++;
}

static void end_group_check(kf_call *call)
{
    kf_emit(call, call->user);
}

START_TEST(streams_a_group_of_ten_times_the_budget_in_order)
{
    reopen_context(&(kf_options){.memory = 256 << 10});
    group_check state;
    kf_rdd *rdd = kf_map(kf_range(test_context, 200000), "k = if(id % 50000 == 0, 1, 0), "
                                                         "other = id, twice = 2 * id");
    rdd = kf_map_groups(
        kf_key_by(rdd, "k"), "int64", "id:int64, twice:int64", "int64, int64, int64",
        &(kf_visitor){begin_group_check, check_group_value, end_group_check, nullptr}, &state);
    assert_prints(kf_sort_by_key(rdd, KF_ASCENDING), KF_PYTHON,
                  "[(0, (199996, 199999, 0)), (1, (4, 150000, 0))]\n");
    ck_assert_uint_lt(kf_get_totals(test_context).peak_memory, 1 << 20);
}
END_TEST

static void emit_partition(kf_call *call)
{
    for (size_t i = 0; i < call->partition; i++)
        kf_emit(call, (uint64_t[]){call->partition, call->partitions});
}

START_TEST(generates_each_partition_once)
{
    assert_prints(kf_generate(test_context, 3, 0, "uint64, uint64", emit_partition, nullptr),
                  KF_PYTHON, "[(1, 3), (2, 3), (2, 3)]\n");
}
END_TEST

static void count_fields(kf_call *call, const kf_batch *batch)
{
    *(int64_t *)call->user += (int64_t)(batch->rows * batch->schema->count);
}

static void count_call(kf_call *call, const void *, void *result)
{
    *(int64_t *)result = ++*(int64_t *)call->user;
}

START_TEST(side_effects_happen_once_for_each_record)
{
    int64_t local[3] = {}, all[3];
    uint64_t count;
    assert_ok(kf_foreach(make_pairs(), "number:int64", add_to_total, &local[0]));
    assert_ok(kf_foreach_batch(make_pairs(), nullptr, count_fields, &local[1]));
    kf_rdd *mapped = kf_map_with(make_pairs(), "", "int64", count_call, &local[2]);
    assert_ok(kf_count(kf_union(mapped, mapped), &count));
    assert_ok(kf_count(mapped, &count));
    assert_ok(kf_accumulate(test_context, "int64[3]", local, all));
    ck_assert(all[0] == 6 && all[1] == 8);
    ck_assert_int_eq(all[2], 8);
}
END_TEST

static void add_half(kf_call *call, const void *record)
{
    *(int64_t *)call->user += (int64_t)(2 * *(const double *)record);
}

START_TEST(function_never_sees_speculative_type)
{
    constexpr int LINES = 400000;
    char *text = malloc(2 * LINES + 16), *end = stpcpy(text, "x\n");
    for (size_t i = 0; i < LINES; i++)
        end = stpcpy(end, i == LINES / 3 ? "0.5\n" : "1\n");
    int64_t local = 0, all;
    assert_ok(kf_foreach(kf_read(test_context, write_test_file("x.csv", text), nullptr), "float64",
                         add_half, &local));
    assert_ok(kf_accumulate(test_context, "int64", &local, &all));
    ck_assert_int_eq(all, 2 * LINES - 1);
    free(text);
}
END_TEST

static void fail_on_last(kf_call *call, const void *record)
{
    if (get_number(record) == 9999)
        kf_raise(call, "cannot stand %d", 9999);
}

static void map_or_fail(kf_call *call, const void *record, void *)
{
    fail_on_last(call, record);
}

static bool test_or_fail(kf_call *call, const void *record)
{
    fail_on_last(call, record);
    return true;
}

static size_t route_or_fail(kf_call *call, const void *record)
{
    return test_or_fail(call, record);
}

static void fail_in_last_partition(kf_call *call)
{
    if (call->partition + 1 == call->partitions)
        fail_on_last(call, &(int64_t){9999});
}

START_TEST(error_on_one_rank_fails_all)
{
    kf_rdd *ids = kf_range(test_context, 10000);
    kf_rdd *failing[] = {kf_map_with(ids, "int64", "int64", map_or_fail, nullptr),
                         kf_filter_with(ids, "int64", test_or_fail, nullptr),
                         kf_flat_map(ids, "int64", "int64", fail_on_last, nullptr),
                         kf_partition_by_with(ids, 3, "int64", route_or_fail, nullptr),
                         kf_map_partitions(ids, nullptr, "int64",
                                           &(kf_visitor){.end = fail_in_last_partition}, nullptr),
                         kf_map_groups(kf_map(ids, "v = id"), nullptr, "int64", "int64",
                                       &(kf_visitor){.record = fail_on_last}, nullptr),
                         kf_generate(test_context, 0, 0, "int64", fail_in_last_partition, nullptr)};
    uint64_t count;
    for (size_t i = 0; i < KF_COUNT_OF(failing); i++)
        assert_fails(kf_count(kf_distinct(failing[i]), &count), KF_EUSER, "cannot stand 9999");
    assert_ok(kf_count(ids, &count));
}
END_TEST

static void emit_invalid_source_row(kf_call *call, const kf_batch *batch)
{
    kf_emit_values(call, batch->columns, &(uint32_t){KF_BATCH_ROWS}, 1);
}

START_TEST(api_misuse_reports_usage_error)
{
    uint64_t count;
    assert_fails(kf_foreach(make_pairs(), "number:int64", count_up, nullptr), KF_EUSAGE, "emitted");
    assert_fails(kf_count(kf_flat_map_values_batches(make_pairs(), "int64", "int64", count_up_batch,
                                                     nullptr),
                          &count),
                 KF_EUSAGE, "kf_emit_values");
    assert_fails(kf_count(kf_flat_map_values_batches(make_pairs(), "int64", "int64",
                                                     emit_invalid_source_row, nullptr),
                          &count),
                 KF_EUSAGE, "source row");
    assert_fails(kf_check(kf_map_with(make_pairs(), "string", "int64", nullptr, nullptr)),
                 KF_EUSAGE, "NULL");
    assert_fails(kf_check(kf_map_with(make_pairs(), nullptr, "int64", negate_record, nullptr)),
                 KF_EUSAGE, "map");
    assert_fails(
        kf_check(kf_sort_by_with(make_pairs(), "", "what", negate_record, nullptr, KF_ASCENDING)),
        KF_EUSAGE, "what");
}
END_TEST

static void emit_noncanonical_strings(kf_call *call)
{
    kf_string strings[] = {kf_string_of("ab", 2),
                           kf_string_of("ab", 2),
                           {.borrowed = "ab"},
                           kf_string_of("null", 4),
                           {{}}};
    strings[1].bytes[9] = 'x';
    strings[2].words[1] = 2 | UINT64_C(1) << 63;
    kf_emit_columns(call, &(kf_column){strings, (uint8_t[]){0, 0, 0, 2, 1}}, 5);
    ck_assert_int_eq(strings[1].bytes[9], 'x');
}

START_TEST(noncanonical_columns_are_normalized_in_copy)
{
    kf_rdd *rdd = kf_generate(test_context, 1, 5, "string?", emit_noncanonical_strings, nullptr);
    assert_prints(kf_sort_by_key(kf_reduce_by_key(rdd, "count"), KF_ASCENDING), KF_PYTHON,
                  "[(None, 2), ('ab', 3)]\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, record_and_batch_variants_match);
    tcase_add_test(tests, groups_and_sorts_by_a_function);
    tcase_add_test(tests, unnamed_member_gets_unused_name);
    tcase_add_loop_test(tests, long_results_are_copied_and_match_their_keys, 0, 2);
    tcase_add_test(tests, limit_stops_unbounded_function);
    tcase_add_test(tests, visits_empty_and_nonempty_partitions);
    tcase_add_test(tests, streams_a_group_of_ten_times_the_budget_in_order);
    tcase_add_test(tests, generates_each_partition_once);
    tcase_add_test(tests, side_effects_happen_once_for_each_record);
    tcase_add_test(tests, function_never_sees_speculative_type);
    tcase_add_test(tests, error_on_one_rank_fails_all);
    tcase_add_test(tests, api_misuse_reports_usage_error);
    tcase_add_test(tests, noncanonical_columns_are_normalized_in_copy);
}
