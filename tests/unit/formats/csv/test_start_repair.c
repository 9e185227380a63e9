/* Wrong split starts are repaired in a number of passes that does not depend on the rank count. */
#include "read_fixture.h"

constexpr int ROW_COUNT = 80000; /* these exceed the sample */
static int allgather_count;

/* Interposes the MPI function. A repair pass calls it twice. */
int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm)
{
    allgather_count++;
    return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype,
                           comm);
}

static const struct {
    size_t cell_count, line_count;
} quoted_cells[] = {
    {1, 1'000'000}, /* one cell covers several splits */
    {5, 300'000},   /* a cell ends in most splits, far from their starts */
};

START_TEST(repairs_all_starts_in_one_pass)
{
    /* The last row changes a type, so both inputs are validated and read again. */
    const char *prefix = repeat_text("k,v,n\n", "a,b,1\n", ROW_COUNT, "");
    allgather_count = 0;
    read_result actual = read_csv(repeat_text(prefix, "", 0, "f,g,h\n"), nullptr);
    ck_assert(actual.status == KF_OK && actual.restarted);
    int baseline_count = allgather_count;

    size_t cell_count = quoted_cells[_i].cell_count, line_count = quoted_cells[_i].line_count;
    const char *row = repeat_text("c,\"", "d,e,2\n", line_count, "x\",3\n");
    allgather_count = 0;
    actual = read_csv(repeat_text(prefix, row, cell_count, "f,g,h\n"), nullptr);
    ck_assert_int_le(allgather_count, baseline_count + 3);
    const char *record = repeat_text("('c', ('", "d,e,2\\n", line_count, "x', '3')), ");
    assert_read(actual, repeat_text(repeat_text("[", "('a', ('b', '1')), ", ROW_COUNT, ""), record,
                                    cell_count, "('f', ('g', 'h'))]"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, repairs_all_starts_in_one_pass, quoted_cells);
}
