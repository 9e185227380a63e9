/* Prints the simulated seconds of one all-to-all in which each rank sends BYTES, evenly spread over
 * the other ranks. Built with KEYFOLD_SMPI.
 *
 *   bench.alltoallv BYTES flows      as keyfold's records are simulated
 *   bench.alltoallv BYTES messages   with SMPI's own MPI_Alltoallv, message by message */
#include "../../src/smpi/simulation.h"

#include <smpi/smpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Their contents do not matter, so all ranks share them. */
static char *send_buffer, *receive_buffer;

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: bench.alltoallv BYTES flows|messages\n", stderr);
        return 2;
    }
    MPI_Init(nullptr, nullptr);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int rank, rank_count;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &rank_count);
    bool uses_flows = strcmp(argv[2], "flows") == 0;
    int message_bytes = (int)(strtod(argv[1], nullptr) / (rank_count - 1) /
                              (uses_flows ? kf_get_simulation()->scale : 1));
    int *counts = calloc(2 * (size_t)rank_count, sizeof *counts), *offsets = counts + rank_count;
    for (int peer = 0; peer < rank_count; peer++) {
        counts[peer] = peer == rank ? 0 : message_bytes;
        offsets[peer] = peer == 0 ? 0 : offsets[peer - 1] + counts[peer - 1];
    }
    if (rank == 0) { /* SMPI does not copy such buffers */
        send_buffer = SMPI_SHARED_MALLOC((size_t)message_bytes * (size_t)rank_count);
        receive_buffer = SMPI_SHARED_MALLOC((size_t)message_bytes * (size_t)rank_count);
    }
    MPI_Barrier(comm);
    double start_time = MPI_Wtime();
    MPI_Request request = MPI_REQUEST_NULL;
    if (uses_flows)
        MPI_Ialltoallv(send_buffer, counts, offsets, MPI_BYTE, receive_buffer, counts, offsets,
                       MPI_BYTE, comm, &request);
    else
        PMPI_Alltoallv(send_buffer, counts, offsets, MPI_BYTE, receive_buffer, counts, offsets,
                       MPI_BYTE, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    if (rank == 0)
        printf("%.9f\n", MPI_Wtime() - start_time);
    free(counts);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
}
