/* Inputs on which other distributed engines have been known to fail or give wrong answers. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

static kf_rdd *make_pairs(uint64_t rows, const char *key)
{
    char map[100];
    (void)snprintf(map, sizeof map, "k = %s, v = id", key);
    return kf_select(kf_key_by(kf_map(kf_range(test_context, rows), map), "k"), "k, v");
}

static uint64_t count_rows(kf_rdd *rdd)
{
    uint64_t count;
    assert_ok(kf_count(rdd, &count));
    return count;
}

static kf_rdd *apply_identity(kf_rdd *rdd)
{
    return rdd;
}

#define OPERATOR(name, call)                                                                       \
    static kf_rdd *name(kf_rdd *rdd)                                                               \
    {                                                                                              \
        return call;                                                                               \
    }

OPERATOR(apply_reduce, kf_reduce_by_key(rdd, "max"))
OPERATOR(apply_holistic_reduce,
         kf_select(kf_reduce_by_key(rdd, "max, count_distinct(v), median(k)"), "k, v"))
OPERATOR(apply_count_distinct,
         kf_join(rdd, kf_filter(kf_reduce_by_key(rdd, "count_distinct"), "v == 1"), KF_SEMI))
OPERATOR(apply_group, kf_explode(kf_group_by_key(rdd)))
OPERATOR(apply_cogroup, kf_drop(kf_explode(kf_cogroup(rdd, rdd)), "v_right"))
OPERATOR(apply_sort, kf_sort_by_key(rdd, KF_DESCENDING))
OPERATOR(apply_join, kf_rename(kf_drop(kf_join(rdd, rdd, KF_INNER), "v"), "v_right=v"))
OPERATOR(apply_outer_join, kf_drop(kf_join(rdd, kf_limit(rdd, 0), KF_FULL), "v_right"))
OPERATOR(apply_subtract, kf_subtract(rdd, kf_limit(rdd, 0)))
OPERATOR(apply_intersection, kf_intersection(rdd, rdd))
OPERATOR(apply_distinct, kf_distinct(kf_union(rdd, rdd)))
OPERATOR(apply_cartesian, kf_drop(kf_cartesian(rdd, kf_range(test_context, 1)), "id"))
OPERATOR(apply_partition_by, kf_partition_by(rdd, 5))
OPERATOR(apply_repartition, kf_coalesce(kf_repartition(rdd, 9), 2))
OPERATOR(apply_take_ordered, kf_take_ordered(rdd, 5, "v:desc"))
OPERATOR(apply_take_ordered_by_key, kf_take_ordered_by_key(rdd, 1, "v"))
OPERATOR(apply_zip_with_index,
         kf_drop(kf_zip_with_index(kf_limit(kf_cache(rdd), 5), nullptr), "index"))

static kf_rdd *write_and_read(kf_rdd *rdd, const char *name, bool compress)
{
    assert_ok(kf_write(rdd, make_test_path(name), &(kf_write_options){true, .compress = compress}));
    return kf_read(test_context, make_test_path(name), nullptr);
}

OPERATOR(via_hdf5, write_and_read(rdd, "out.h5", false))
OPERATOR(via_compressed, write_and_read(rdd, "out.h5", true))
OPERATOR(via_directory, write_and_read(rdd, "out/", false))
OPERATOR(via_csv, write_and_read(rdd, "out.csv", false))

/* Each preserves the records of a dataset of distinct keys, though not their order. */
static kf_rdd *(*const operators[])(kf_rdd *) = {
    apply_identity,
    apply_reduce,
    apply_holistic_reduce,
    apply_count_distinct,
    apply_group,
    apply_cogroup,
    apply_sort,
    apply_join,
    apply_subtract,
    apply_outer_join,
    apply_intersection,
    apply_distinct,
    apply_cartesian,
    apply_partition_by,
    apply_take_ordered,
    apply_take_ordered_by_key,
    apply_repartition,
    apply_zip_with_index,
    via_hdf5,
    via_directory,
    via_csv,
    via_compressed,
};

START_TEST(handles_no_rows_one_row_and_rows_on_last_rank)
{
    static const struct {
        const char *condition, *expected;
    } inputs[] = {{"v < 0", "k,v\n"},
                  {"v == 400", "k,v\n-400,400\n"},
                  {"v > 996", "k,v\n-997,997\n-998,998\n-999,999\n"}};
    for (size_t i = 0; i < KF_COUNT_OF(inputs); i++) {
        kf_rdd *input = kf_filter(make_pairs(1000, "-id"), inputs[i].condition);
        assert_prints_unordered(operators[_i](input), KF_CSV, inputs[i].expected);
    }
}
END_TEST

static kf_rdd *(*const shuffles[])(kf_rdd *) = {apply_reduce, apply_group, apply_sort, apply_join,
                                                apply_partition_by};

START_TEST(sends_records_larger_than_a_round)
{
    char *results[2];
    for (size_t i = 0; i < 2; i++) {
        reopen_context(&(kf_options){.round_bytes = i ? 64 : 0});
        kf_rdd *input =
            kf_map(make_pairs(40, "id % 13"), "v = replace(str(v), '7', replace("
                                              "'..........', '.', 'twenty bytes of text'))");
        results[i] = print_to_string(kf_sort_by(shuffles[_i](input), "k, v"), KF_CSV);
    }
    ck_assert_ptr_nonnull(strstr(results[0], "twenty bytes of texttwenty"));
    ck_assert_str_eq(results[1], results[0]);
    free(results[0]);
    free(results[1]);
}
END_TEST

START_TEST(sorts_two_keys_stably_and_evenly)
{
    constexpr int ROWS = 70000;
    kf_rdd *flags = kf_sort_by_key(make_pairs(ROWS, "id % 2"), KF_ASCENDING);
    kf_rdd *indexed = kf_zip_with_index(flags, "place");
    ck_assert_uint_eq(count_rows(kf_filter(indexed, "place == k * 35000 + v // 2")), ROWS);
    int64_t *local_values;
    size_t count;
    assert_ok(kf_to_records(flags, "v:int64", &local_values, &count));
    free(local_values);
    ck_assert_uint_le(count, 1.3 * ROWS / test_ranks);
}
END_TEST

static const size_t partition_counts[] = {127, 128, 129, 256, 257, 65537};

START_TEST(joins_at_any_partition_count)
{
    reopen_context(&(kf_options){.partitions = partition_counts[_i], .memory = 1 << 20});
    kf_rdd *left = kf_partition_by(make_pairs(20000, "id"), partition_counts[_i]);
    kf_rdd *both = kf_join(left, make_pairs(30000, "id // 2"), KF_FULL);
    assert_prints(kf_reduce(both, "n = count(), l = sum(v), r = sum(v_right)"), KF_CSV,
                  "n,l,r\n35000,312482500,449985000\n");
}
END_TEST

START_TEST(unions_two_branches_of_one_dataset)
{
    kf_rdd *sums = kf_reduce_by_key(make_pairs(6, "id % 3"), "sum");
    kf_rdd *both = kf_union(sums, kf_map(sums, "k = (k + 1) % 3, v = v * 100"));
    assert_prints_unordered(kf_reduce_by_key(both, "sum"), KF_CSV, "k,v\n0,703\n1,305\n2,507\n");
}
END_TEST

/* Each value is named for the number that its key is. */
static const char *const typed_keys[][2] = {
    {"int32", "k,v\n5,five\n-1,minus one\n"},
    {"int64", "k,v\n5,five\n-1,minus one\n9007199254740992,2^53\n9007199254740993,2^53+1\n"},
    {"uint64", "k,v\n5,five\n9007199254740992,2^53\n9007199254740993,2^53+1\n"
               "18446744073709551615,2^64-1\n"},
    {"float64", "k,v\n5,five\n-1,minus one\n9007199254740992,2^53\n1.8446744073709552e19,2^64\n"},
};

static kf_rdd *read_typed(size_t index)
{
    char types[20];
    (void)snprintf(types, sizeof types, "k=%s", typed_keys[index][0]);
    return kf_read(test_context, write_test_file(typed_keys[index][0], typed_keys[index][1]),
                   &(kf_read_options){.format = "csv", .types = types});
}

START_TEST(matches_numbers_by_exact_value)
{
    static const uint64_t matches[4][4] = {{2, 2, 1, 2}, {2, 4, 3, 3}, {1, 3, 4, 2}, {2, 3, 2, 4}};
    size_t row = (size_t)_i / 4, column = (size_t)_i % 4;
    kf_rdd *left = read_typed(row), *right = read_typed(column);
    kf_rdd *both = kf_join(left, right, KF_INNER);
    ck_assert_uint_eq(count_rows(both), matches[row][column]);
    ck_assert_uint_eq(count_rows(kf_filter(both, "v == v_right")), matches[row][column]);
    ck_assert_uint_eq(count_rows(kf_join(left, right, KF_LEFT)), matches[row][row]);
    ck_assert_uint_eq(count_rows(kf_subtract_by_key(left, right)),
                      matches[row][row] - matches[row][column]);
}
END_TEST

START_TEST(signed_zeros_and_nans_group_together)
{
    struct {
        double k;
        int64_t v;
    } rows[] = {{-0.0, 1}, {nan("1"), 2}, {0.0, 4}, {-nan("2"), 8}};
    kf_rdd *input = kf_parallelize(test_context, "k:float64, v:int64", rows, 4);
    assert_prints_unordered(kf_reduce_by_key(input, "sum"), KF_CSV, "k,v\n-0.0,5\nnan,10\n");
    assert_prints(kf_values(kf_sort_by_key(input, KF_ASCENDING)), KF_CSV, "v\n1\n4\n2\n8\n");
    ck_assert_uint_eq(count_rows(kf_group_by_key(input)), 2);
    ck_assert_uint_eq(count_rows(kf_distinct(kf_keys(input))), 2);
    ck_assert_uint_eq(count_rows(kf_join(input, input, KF_INNER)), 8);
}
END_TEST

START_TEST(distinguishes_null_zero_and_empty)
{
    const char *csv = "k,s,v\n,\"\",1\n0,,2\n,,4\n0,\"\",8\n,x,16\n";
    kf_rdd *input = via_hdf5(kf_read(test_context, write_test_file("in.csv", csv), nullptr));
    assert_prints(kf_sort_by_key(kf_reduce_by_key(input, "v = sum(v)"), KF_ASCENDING), KF_CSV,
                  "k,v\n,21\n0,10\n");
    kf_rdd *by_text = kf_reduce_by_key(kf_key_by(input, "s"), "v = sum(v)");
    assert_prints(kf_sort_by_key(by_text, KF_DESCENDING), KF_CSV, "s,v\nx,16\n\"\",9\n,6\n");
    ck_assert_uint_eq(count_rows(kf_group_by_key(kf_key_by(input, "k, s"))), 5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, handles_no_rows_one_row_and_rows_on_last_rank, operators);
    add_table_test(tests, sends_records_larger_than_a_round, shuffles);
    tcase_add_test(tests, sorts_two_keys_stably_and_evenly);
    add_table_test(tests, joins_at_any_partition_count, partition_counts);
    tcase_add_test(tests, unions_two_branches_of_one_dataset);
    tcase_add_loop_test(tests, matches_numbers_by_exact_value, 0, 16);
    tcase_add_test(tests, signed_zeros_and_nans_group_together);
    tcase_add_test(tests, distinguishes_null_zero_and_empty);
}
