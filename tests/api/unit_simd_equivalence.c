/* Complete jobs produce the same bytes with and without SIMD code. */
#include "base/cpu.h"
#include "support/support.h"

#include <stdlib.h>

static char *run_job(const char *stored)
{
    kf_rdd *rows = kf_map(kf_range(test_context, 30000),
                          "k = id * id % 4001 - 2000, x = pow(-1.37, id % 90 - 45), "
                          "s = concat('s', str(id * id % 1009)), "
                          "t = concat(str(id % 3), ' and more than fits in place')");
    assert_ok(kf_write(rows, make_test_path("rows.csv"), &(kf_write_options){.overwrite = true}));
    assert_ok(
        kf_write(kf_read(test_context, make_test_path("rows.csv"), nullptr), stored, nullptr));
    rows = kf_read(test_context, stored, &(kf_read_options){.key = "k"});
    kf_rdd *totals = kf_reduce_by_key(rows, "total = sum(x), n = count_distinct(s)");
    kf_rdd *joined = kf_key_by(kf_join(kf_sort_by(rows, "x, t:desc"), totals, KF_INNER), "s, t");
    return print_to_string(kf_reduce_by_key(joined, "a = mean(total), b = sum(n), c = last(id)"),
                           KF_CSV);
}

START_TEST(scalar_code_matches_simd)
{
    kf_disable_avx2 = true;
    char *scalar = run_job(make_test_path("portable.h5"));
    kf_disable_avx2 = false;
    char *simd = run_job(make_test_path("fastest.h5"));
    ck_assert_uint_gt(strlen(scalar), 10000);
    ck_assert(strcmp(scalar, simd) == 0);
    free(scalar);
    free(simd);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, scalar_code_matches_simd);
}
