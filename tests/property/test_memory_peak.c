/* Random pipelines over long shared strings, many broadcast joins and wide tables give the right
 * values, and their peak memory stays near the budget. */
#include "data/hash.h"
#include "support/support.h"

#include <stdlib.h>

constexpr size_t BUDGET = 8 << 20;
constexpr size_t ROW_COUNT = 2100; /* more than one batch */
constexpr int SEED_COUNT = 8;

static uint64_t random_state;

static size_t draw_below(size_t limit)
{
    return (size_t)(kf_mix_hash(++random_state) % limit);
}

static void start_case(int seed, size_t budget)
{
    random_state = (uint64_t)seed << 32;
    reopen_context(&(kf_options){.memory = budget});
}

static void assert_total_and_peak(kf_rdd *rdd, const char *aggregate, size_t expected_total,
                                  size_t max_peak)
{
    char assignment[100], expected[100];
    (void)snprintf(assignment, sizeof assignment, "total = %s", aggregate);
    (void)snprintf(expected, sizeof expected, "total\n%zu\n", expected_total);
    assert_prints(kf_reduce(rdd, assignment), KF_CSV, expected);
    ck_assert_uint_le(kf_get_totals(test_context).peak_memory, max_peak);
}

/* Adds a field s with a literal of `size` times X. */
static kf_rdd *add_literal(kf_rdd *rdd, size_t size)
{
    char *assignment = calloc(size + sizeof "s=''", 1);
    memset(stpcpy(assignment, "s='"), 'X', size);
    assignment[size + 3] = '\'';
    rdd = kf_map(rdd, assignment);
    free(assignment);
    return rdd;
}

/* Each of these gives ROW_COUNT records with distinct n that share the string s. */

static kf_rdd *share_by_literal(size_t size)
{
    return add_literal(kf_map(kf_range(test_context, ROW_COUNT), "n = id"), size);
}

static kf_rdd *create_document(size_t size)
{
    return add_literal(kf_range(test_context, 1), size);
}

static kf_rdd *create_equal_keys(void)
{
    return kf_map(kf_range(test_context, ROW_COUNT), "n = id, id = 0");
}

static kf_rdd *share_by_join(size_t size)
{
    return kf_join(create_equal_keys(), create_document(size), KF_INNER);
}

static kf_rdd *share_by_probing(size_t size)
{
    return kf_join(create_document(size), create_equal_keys(), KF_LEFT);
}

static kf_rdd *share_by_full_join(size_t size)
{
    return kf_join(create_equal_keys(), create_document(size), KF_FULL);
}

static kf_rdd *share_by_right_factor(size_t size)
{
    return kf_cartesian(create_equal_keys(), create_document(size));
}

static kf_rdd *share_by_left_factor(size_t size)
{
    return kf_cartesian(create_document(size), create_equal_keys());
}

static kf_rdd *share_by_explode(size_t size)
{
    return kf_explode(add_literal(kf_group_by_key(create_equal_keys()), size));
}

static void emit_indices(kf_call *call, const void *)
{
    for (int64_t index = 0; index < (int64_t)ROW_COUNT && kf_emit(call, &index);)
        index++;
}

static kf_rdd *share_by_user_function(size_t size)
{
    kf_rdd *document = kf_key_by(create_document(size), "s");
    return kf_flat_map_values(document, "int64", "n:int64", emit_indices, nullptr);
}

static kf_rdd *(*const producers[])(size_t) = {
    share_by_literal,      share_by_join,        share_by_probing, share_by_full_join,
    share_by_right_factor, share_by_left_factor, share_by_explode, share_by_user_function,
};

/* Keeps the number of records, and multiplies *size by the factor by which s grows. */
static kf_rdd *add_random_step(kf_rdd *rdd, size_t *size)
{
    switch (draw_below(7)) {
    case 0:
        return kf_map(rdd, "s = lower(s)");
    case 1:
        *size *= 2;
        return kf_map(rdd, "s = concat(s, s)");
    case 2:
        return kf_filter(rdd, "starts_with(lower(s), 'x')");
    case 3:
        return kf_reduce_by_key(kf_key_by(rdd, "n"), "s = max(s)");
    case 4:
        return kf_reduce_by_key(kf_key_by(rdd, "n"), "s = first(upper(s))");
    case 5:
        return kf_sort_by(rdd, "n:desc");
    default:
        assert_ok(
            kf_write(rdd, make_test_path("strings.h5"), &(kf_write_options){.overwrite = true}));
        return kf_read(test_context, make_test_path("strings.h5"), nullptr);
    }
}

START_TEST(bounds_shared_strings)
{
    start_case(_i, BUDGET);
    size_t size = 12000 + draw_below(4000);
    kf_rdd *rdd = producers[(size_t)_i % KF_COUNT_OF(producers)](size);
    for (size_t count = 1 + draw_below(2); count > 0; count--)
        rdd = add_random_step(rdd, &size);
    assert_total_and_peak(rdd, "sum(len(lower(s)))", ROW_COUNT * size, BUDGET * 5 / 4);
}
END_TEST

START_TEST(bounds_broadcast_joins)
{
    start_case(_i, BUDGET);
    size_t join_count = 40 + draw_below(20);
    size_t row_count = 20000 * (size_t)test_ranks;
    kf_rdd *rdd = kf_map(kf_range(test_context, row_count), "id = id % 5000, sum = 0, pad = id");
    kf_rdd *small = kf_map(kf_range(test_context, 5000), "a = 1, b = 2, c = 3");
    for (size_t i = 0; i < join_count; i++) {
        rdd = kf_join(rdd, small, draw_below(2) ? KF_INNER : KF_LEFT);
        rdd = kf_drop(kf_map(rdd, "sum = sum + a + b + c"), "a, b, c");
        if (_i == 1) /* a union must not hide the tables before it */
            rdd = kf_union(rdd, kf_map(kf_range(test_context, 0), "sum = 0, pad = 0"));
    }
    assert_total_and_peak(rdd, "sum(sum)", row_count * join_count * 6, BUDGET);
}
END_TEST

/* Has fields id, c0, c1 and so on, where every third is a string. */
static kf_rdd *create_wide_table(size_t field_count, size_t row_count)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < field_count; i++)
        (void)fprintf(stream, i % 3 == 2 ? "%sc%zu=str(id)" : "%sc%zu=id", i ? "," : "", i);
    ck_assert_int_eq(fclose(stream), 0);
    kf_rdd *rdd = kf_map(kf_range(test_context, row_count), text);
    free(text);
    return rdd;
}

START_TEST(bounds_wide_tables)
{
    start_case(_i, BUDGET);
    size_t row_count = 300 + draw_below(300);
    kf_rdd *rdd = create_wide_table(1000 + draw_below(500), row_count);
    if (_i & 1)
        rdd = kf_sort_by_key(kf_join(rdd, rdd, KF_INNER), KF_DESCENDING);
    rdd = kf_join(rdd, kf_group_by_key(kf_map(kf_range(test_context, 9), "list = id")), KF_LEFT);
    assert_ok(kf_write(rdd, make_test_path("wide.h5"), &(kf_write_options){.compress = _i & 2}));
    kf_rdd *stored = kf_read(test_context, make_test_path("wide.h5"), nullptr);
    assert_total_and_peak(stored, "sum(c0 + c999 + int(c998) + coalesce(len(list), 0))",
                          3 * row_count * (row_count - 1) / 2 + 9, 2 * BUDGET);
}
END_TEST

START_TEST(bounds_many_partitions)
{
    start_case(_i, BUDGET);
    size_t partition_count = KF_MAX_PARTITIONS - draw_below(500000);
    kf_rdd *pairs = kf_map(kf_range(test_context, 30000), "v = id, id = id // 3");
    pairs = kf_partition_by(pairs, partition_count);
    kf_rdd *sums = kf_reduce_by_key(pairs, "w = sum(v)");
    kf_rdd *rdd = kf_join(kf_explode(kf_group_by_key(pairs)), sums, KF_FULL);
    assert_total_and_peak(rdd, "sum(v + w)", 4 * (size_t)30000 * 29999 / 2, BUDGET);
}
END_TEST

START_TEST(sorts_into_many_partitions)
{
    reopen_context(&(kf_options){.memory = BUDGET, .partitions = KF_MAX_PARTITIONS});
    kf_rdd *sorted = kf_sort_by_key(kf_range(test_context, 30000), KF_DESCENDING);
    assert_total_and_peak(kf_zip_with_index(sorted, "index"), "sum(int(index + id == 29999))",
                          30000, 2 * BUDGET);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, bounds_shared_strings, 0, 2 * SEED_COUNT);
    tcase_add_loop_test(tests, bounds_broadcast_joins, 0, 2);
    tcase_add_loop_test(tests, bounds_wide_tables, 0, 4);
    tcase_add_loop_test(tests, bounds_many_partitions, 0, 2);
    tcase_add_test(tests, sorts_into_many_partitions);
}
