/* Runs a suite on every rank.
 *
 * Check must not fork after MPI_Init. Unforked, a failed assertion skips to the rank's next test
 * while the other ranks wait in a collective, so that rank reports and aborts the job. */
#include "support/support.h"

#include "comm/launch.h"

#include <stdlib.h>

static SRunner *runner;

static void abort_if_failed(void)
{
    if (test_ranks == 1 || srunner_ntests_failed(runner) == 0)
        return;
    TestResult *failure = srunner_failures(runner)[0];
    fprintf(stderr, "%s:%d: test %d failed on rank %d of %d: %s\n", tr_lfile(failure),
            tr_lno(failure), srunner_ntests_run(runner), test_rank, test_ranks, tr_msg(failure));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void begin_test(void)
{
    abort_if_failed();
    remove_test_directory();
    make_test_directory();
}

int main(int, char **argv)
{
    kf_start_mpi();
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test_ranks);

    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, begin_test, nullptr);
    add_tests(tests);
    Suite *suite = suite_create(basename(argv[0]));
    suite_add_tcase(suite, tests);
    runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, test_rank == 0 ? CK_ENV : CK_SILENT);
    abort_if_failed();

    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    remove_test_directory();
    srunner_free(runner);
    kf_finalize_mpi();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
