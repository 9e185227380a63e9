/* Fails one call from each call site, on the last rank. slow_faults.c fails them all. */
#include "fault_injection/sweep.h"

START_TEST(handles_fault_at_each_call_site)
{
    run_fault_sweep(
        (sweep_plan){(size_t)_i / 2, (fault_kind)(_i % 2), .failing_rank = test_ranks - 1});
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, handles_fault_at_each_call_site, 0, 2 * JOB_COUNT);
}
