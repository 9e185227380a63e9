/* Inputs of many times the budget give the same records as in memory, within the budget. */
#include "support/support.h"

#include <stdlib.h>

constexpr int BUDGET = 2 << 20;
constexpr int ROWS_PER_RANK = 150000;

static kf_rdd *make_records(const char *key)
{
    kf_rdd *ids = kf_range(test_context, (uint64_t)ROWS_PER_RANK * (uint64_t)KF_MIN(test_ranks, 3));
    kf_rdd *text = kf_map(ids, "text = concat('a value that is too long to lie in its column, and "
                               "that brings a record to some 140 bytes: ', str(id % 1000))");
    return kf_key_by(kf_map(text, key), "k");
}

static kf_rdd *plan_reduce(kf_rdd *rdd)
{
    return kf_reduce_by_key(rdd, "id = sum(id), text = last(text)");
}

static kf_rdd *plan_holistic_reduce(kf_rdd *rdd)
{
    return kf_reduce_by_key(rdd, "id = median(id), n = count_distinct(id), text = first(text)");
}

static kf_rdd *plan_group(kf_rdd *rdd)
{
    /* A second, stable sort makes the order within each group part of the answer. */
    kf_rdd *exploded = kf_sort_by_key(kf_explode(kf_group_by_key(rdd)), KF_ASCENDING);
    return kf_map(kf_zip_with_index(exploded, nullptr), "id = id * (index % 1009)");
}

static kf_rdd *plan_sort(kf_rdd *rdd)
{
    return kf_map(kf_zip_with_index(kf_sort_by_key(rdd, KF_DESCENDING), nullptr),
                  "id = id * (index % 1009)");
}

static kf_rdd *plan_join(kf_rdd *rdd)
{
    kf_rdd *right = kf_filter(kf_reduce_by_key(rdd, "n = count(), t = min(text)"), "k % 3 != 1");
    return kf_map(kf_join(rdd, right, KF_FULL), "id = id + coalesce(n, -1)");
}

static kf_rdd *plan_large_semi_join(kf_rdd *rdd)
{
    return kf_join(kf_filter(rdd, "id % 4 != 0"), rdd, KF_SEMI);
}

static kf_rdd *(*const steps[])(kf_rdd *) = {
    plan_reduce, plan_holistic_reduce, plan_group,  plan_sort,
    plan_join,   plan_large_semi_join, kf_distinct, kf_cache,
};

static const char *const keys[] = {"k = id * 7919 % 1000003", "k = 3",
                                   "k = if(id % 2 == 0, 0, id)"};

static char *compute_digest(size_t step, size_t key)
{
    return print_to_string(
        kf_reduce(steps[step](make_records(keys[key])),
                  "n = count(), a = sum(id), b = sum(id * (k % 97)), c = sum(len(text))"),
        KF_CSV);
}

START_TEST(spilled_result_matches_in_memory)
{
    size_t step = (size_t)_i / KF_COUNT_OF(keys);
    size_t key = (size_t)_i % KF_COUNT_OF(keys);
    reopen_context(&(kf_options){.memory = (size_t)4 << 30});
    char *in_memory = compute_digest(step, key);
    ck_assert_uint_eq(kf_get_totals(test_context).spilled_bytes, 0);

    reopen_context(&(kf_options){.memory = BUDGET, .scratch = get_test_directory()});
    char *spilled = compute_digest(step, key);
    ck_assert_str_eq(spilled, in_memory);
    kf_totals totals = kf_get_totals(test_context);
    /* A batch of these records and a table's minimum size are fixed costs that matter at this
     * scale. */
    ck_assert_uint_le(totals.peak_memory, BUDGET + (2 << 20));
    ck_assert(totals.spilled_bytes > 0 || (steps[step] == plan_reduce && key == 1));
    free(in_memory);
    free(spilled);
}
END_TEST

START_TEST(rejects_materializing_oversized_group)
{
    reopen_context(&(kf_options){.memory = BUDGET});
    uint64_t count;
    kf_rdd *groups = kf_group_by_key(make_records("k = 3"));
    assert_fails(kf_print(kf_sort_by_key(groups, KF_ASCENDING), KF_CSV, stdout), KF_ENOMEM,
                 "does not fit in a quarter of the memory budget");
    assert_ok(kf_count(groups, &count));
    ck_assert_uint_eq(count, 1);
}
END_TEST

START_TEST(reports_missing_scratch_directory)
{
    reopen_context(&(kf_options){.memory = BUDGET, .scratch = make_test_path("absent")});
    uint64_t count;
    assert_fails(kf_count(kf_distinct(make_records(keys[0])), &count), KF_EIO, "absent");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, spilled_result_matches_in_memory, 0,
                        KF_COUNT_OF(steps) * KF_COUNT_OF(keys));
    tcase_add_test(tests, rejects_materializing_oversized_group);
    tcase_add_test(tests, reports_missing_scratch_directory);
}
