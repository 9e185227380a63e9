/* How the set operations pair fields, in C. */
#include "support/support.h"

static kf_rdd *make_edge(void)
{
    return kf_select(kf_map(kf_range(test_context, 1), "src = 1, dst = 2"), "src,dst");
}

START_TEST(reordered_names_require_a_pairing)
{
    kf_rdd *edge = make_edge(), *keyed = kf_key_by(edge, "dst");
    assert_fails(kf_check(kf_union(keyed, edge)), KF_EUSAGE, "KF_BY_NAME");
    assert_fails(kf_check(kf_intersection(keyed, edge)), KF_EUSAGE, "KF_BY_NAME");
    assert_fails(kf_check(kf_subtract(keyed, edge)), KF_EUSAGE, "KF_BY_NAME");
    assert_fails(kf_check(kf_union_by(keyed, edge, (kf_pair_by)3)), KF_EUSAGE,
                 "3 is not a valid value of \"by\"");
    assert_prints(kf_union_by(keyed, edge, KF_BY_NAME), KF_PYTHON, "[(2, 1), (2, 1)]\n");
    assert_prints(kf_intersection_by(keyed, edge, KF_BY_NAME), KF_PYTHON, "[(2, 1)]\n");
    assert_prints(kf_subtract_by(keyed, edge, KF_BY_POSITION), KF_PYTHON, "[(2, 1)]\n");
}
END_TEST

START_TEST(cached_swap_needs_no_pairing)
{
    kf_rdd *edge = make_edge(), *swapped = kf_cache(kf_filter(kf_swap(edge), "src > 0"));
    for (int action = 0; action < 2; action++)
        assert_prints(kf_union(edge, swapped), KF_PYTHON, "[(1, 2), (2, 1)]\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, reordered_names_require_a_pairing);
    tcase_add_test(tests, cached_swap_needs_no_pairing);
}
