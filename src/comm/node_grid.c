#include "comm/node_grid.h"

#include "comm/collective.h"

/* Collective. Sets `ranks_per_node` to 1 if nodes differ in size or their ranks are interleaved. */
static kf_status measure_ranks_per_node(kf_communicator *comm, int *ranks_per_node)
{
    KF_TRY(kf_sync_error(comm));
    MPI_Comm node;
    int node_rank;
    MPI_Comm_split_type(comm->mpi_comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, ranks_per_node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_free(&node);
    uint64_t maxima[] = {(uint64_t)*ranks_per_node, ~(uint64_t)*ranks_per_node,
                         comm->rank % *ranks_per_node != node_rank};
    KF_TRY(kf_allreduce_max(comm, maxima, KF_COUNT_OF(maxima)));
    if (maxima[0] != ~maxima[1] || maxima[2])
        *ranks_per_node = 1;
    return KF_OK;
}

kf_status kf_detect_node_grid(kf_communicator *comm)
{
    kf_node_grid *grid = &comm->grid;
    if (grid->node_count)
        return KF_OK;
    int ranks_per_node = (int)KF_MIN(comm->declared_ranks_per_node, (size_t)comm->size);
    if (ranks_per_node == 0)
        KF_TRY(measure_ranks_per_node(comm, &ranks_per_node));
    if (ranks_per_node == 1 || comm->size % ranks_per_node != 0)
        ranks_per_node = comm->size;
    KF_TRY(kf_sync_error(comm));
    grid->ranks_per_node = (size_t)ranks_per_node;
    grid->node_count = (size_t)(comm->size / ranks_per_node);
    if (grid->node_count > 1) {
        MPI_Comm_split(comm->mpi_comm, comm->rank / ranks_per_node, comm->rank, &grid->intra_node);
        MPI_Comm_split(comm->mpi_comm, comm->rank % ranks_per_node, comm->rank, &grid->inter_node);
    }
    return KF_OK;
}
