/* The gathers of a join depend on neither the number of hot keys nor rank 0. */
#include "support/support.h"

constexpr uint64_t ROW_COUNT = 420'000;
static int allgather_count, root_gather_count;

/* These two interpose the MPI functions. */
int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm)
{
    allgather_count++;
    return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype,
                           comm);
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                MPI_Comm comm)
{
    root_gather_count++;
    return PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root,
                        comm);
}

static kf_rdd *make_pairs(uint64_t row_count, const char *assignment)
{
    return kf_key_by(kf_map(kf_range(test_context, row_count), assignment), "k");
}

/* Returns the number of all-gathers. */
static int run_join(kf_rdd *left, kf_rdd *right, kf_join_kind kind, uint64_t expected_row_count)
{
    uint64_t row_count;
    allgather_count = root_gather_count = 0;
    assert_ok(kf_count(kf_join(left, right, kind), &row_count));
    ck_assert_uint_eq(row_count, expected_row_count);
    ck_assert_int_eq(root_gather_count, 0);
    return allgather_count;
}

/* A replica without a match would add a record to a full outer join. */
START_TEST(gathers_all_hot_keys_at_once)
{
    int one_key_count = run_join(make_pairs(ROW_COUNT, "k = id % 1"),
                                 make_pairs(ROW_COUNT, "k = id"), KF_FULL, 2 * ROW_COUNT - 1);
    int twelve_key_count = run_join(make_pairs(ROW_COUNT, "k = id % 12"),
                                    make_pairs(ROW_COUNT, "k = id"), KF_FULL, 2 * ROW_COUNT - 12);
    ck_assert_int_eq(one_key_count > 0, test_ranks > 1);
    ck_assert_int_eq(twelve_key_count, one_key_count);
}
END_TEST

START_TEST(replicates_a_key_that_is_repeated_on_both_sides)
{
    kf_rdd *sides[] = {make_pairs(ROW_COUNT, "k = if(id < 200000, id % 4, id)"),
                       make_pairs(ROW_COUNT, "k = if(id < 20, id % 4, id)")};
    uint64_t matched_count = 200'000 * 5 + (ROW_COUNT - 200'000);
    run_join(sides[_i], sides[!_i], KF_FULL, matched_count + (200'000 - 20));
}
END_TEST

START_TEST(broadcasts_a_small_side_in_two_gathers)
{
    int gather_count = run_join(make_pairs(ROW_COUNT, "k = id % 100"), make_pairs(100, "k = id"),
                                KF_INNER, ROW_COUNT);
    ck_assert_int_eq(gather_count, test_ranks > 1 ? 2 : 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, gathers_all_hot_keys_at_once);
    tcase_add_loop_test(tests, replicates_a_key_that_is_repeated_on_both_sides, 0, 2);
    tcase_add_test(tests, broadcasts_a_small_side_in_two_gathers);
}
