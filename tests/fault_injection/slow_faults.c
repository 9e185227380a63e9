/* Fails the n-th call for every n, on the first rank and on the last; then fails all calls from the
 * n-th on. */
#include "fault_injection/sweep.h"

START_TEST(handles_fault_at_every_call)
{
    /* That job has too many allocations to fail each of them on several ranks. */
    bool is_too_long = _i == 2 * SPILLING_JOB + ALLOCATION && test_ranks > 1;
    for (int failing_rank = 0; failing_rank < test_ranks;
         failing_rank += KF_MAX(test_ranks - 1, 1)) {
        remove_test_directory();
        make_test_directory();
        run_fault_sweep((sweep_plan){(size_t)_i / 2, (fault_kind)(_i % 2), failing_rank,
                                     .every_call = !is_too_long});
    }
}
END_TEST

START_TEST(handles_persistent_faults)
{
    run_fault_sweep((sweep_plan){(size_t)_i / 2, (fault_kind)(_i % 2), .persists = true});
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, handles_fault_at_every_call, 0, 2 * JOB_COUNT);
    tcase_add_loop_test(tests, handles_persistent_faults, 0, 2 * JOB_COUNT);
}
