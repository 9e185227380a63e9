/* Ranks that built different plans get an error, and the context remains usable. */
#include "support/support.h"

static kf_status count_rows(kf_rdd *rdd)
{
    uint64_t rows;
    return kf_count(rdd, &rows);
}

/* The last rank builds a different plan. */
static kf_status run_mismatched_action(int difference, bool differs)
{
    kf_rdd *range = kf_range(test_context, 100);
    switch (difference) {
    case 0:
        return count_rows(kf_range(test_context, differs ? 101 : 100));
    case 1:
        return count_rows(differs ? kf_distinct(range) : range);
    case 2:
        return count_rows(kf_filter(range, differs ? "id > 1" : "id > 2"));
    case 3:
        return count_rows(kf_join(range, range, differs ? KF_LEFT : KF_INNER));
    case 4:
        return count_rows(kf_repartition(range, differs ? 3 : 4));
    case 5:
        return count_rows(kf_sort_by_key(range, differs ? KF_ASCENDING : KF_DESCENDING));
    case 6:
        return differs ? kf_print(range, KF_CSV, stdout) : count_rows(range);
    case 7:
        return kf_write(range, make_test_path(differs ? "a.csv" : "a.h5"), nullptr);
    case 8:
        return count_rows(
            kf_read(test_context, make_test_path(differs ? "a.csv" : "b.csv"), nullptr));
    case 9: { /* the same steps, but shared on some ranks only */
        kf_rdd *distinct = kf_distinct(range);
        return count_rows(kf_union(distinct, differs ? kf_distinct(range) : distinct));
    }
    default: {
        kf_rdd *distinct = kf_distinct(range);
        return count_rows(differs ? kf_cache(distinct) : distinct);
    }
    }
}

START_TEST(rejects_mismatched_plans)
{
    if (test_ranks > 1)
        assert_fails(run_mismatched_action(_i, test_rank == test_ranks - 1), KF_EUSAGE, "rank");
    assert_ok(count_rows(kf_distinct(kf_range(test_context, 10))));
}
END_TEST

START_TEST(usage_error_on_one_rank_fails_all)
{
    kf_rdd *range = kf_range(test_context, 10);
    assert_fails(count_rows(kf_reduce(range, test_rank == test_ranks - 1 ? "meen" : "mean")),
                 KF_EUSAGE, "meen");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, rejects_mismatched_plans, 0, 11);
    tcase_add_test(tests, usage_error_on_one_rank_fails_all);
}
