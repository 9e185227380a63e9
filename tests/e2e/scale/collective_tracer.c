/* Under LD_PRELOAD, logs each blocking collective and each exchange round of a rank to the file
 * TRACE_PREFIX.RANK, as "KIND sent_bytes received_bytes". KIND is "round" or "metadata". A rank's
 * message to itself is not counted. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *trace;

static void log_collective(const char *kind, long sent_bytes, long received_bytes)
{
    if (!trace) {
        int rank;
        char path[4096];
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
        (void)snprintf(path, sizeof path, "%s.%d", getenv("TRACE_PREFIX"), rank);
        trace = fopen(path, "w");
        if (!trace)
            abort();
    }
    (void)fprintf(trace, "%s %ld %ld\n", kind, sent_bytes, received_bytes);
}

static long get_bytes(long count, MPI_Datatype type)
{
    int width;
    PMPI_Type_size(type, &width);
    return count * width;
}

static int get_rank(MPI_Comm comm)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

static int count_peers(MPI_Comm comm)
{
    int rank_count;
    PMPI_Comm_size(comm, &rank_count);
    return rank_count - 1;
}

static long sum_peer_bytes(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    long count = -counts[get_rank(comm)];
    for (int rank = count_peers(comm); rank >= 0; rank--)
        count += counts[rank];
    return get_bytes(count, type);
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    log_collective("round", sum_peer_bytes(sendcounts, sendtype, comm),
                   sum_peer_bytes(recvcounts, recvtype, comm));
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}

int MPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm)
{
    log_collective("round", sum_peer_bytes(sendcounts, sendtype, comm),
                   sum_peer_bytes(recvcounts, recvtype, comm));
    return PMPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                          recvtype, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    log_collective("metadata", 0, get_bytes(recvcount, recvtype) * count_peers(comm));
    return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    log_collective("metadata", 0, get_bytes(recvcount, recvtype) * count_peers(comm));
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm)
{
    log_collective("metadata", 0, sum_peer_bytes(recvcounts, recvtype, comm));
    return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype,
                           comm);
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                MPI_Comm comm)
{
    log_collective("metadata", 0,
                   get_rank(comm) == root ? sum_peer_bytes(recvcounts, recvtype, comm) : 0);
    return PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root,
                        comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    log_collective("metadata", 0, get_bytes(count, datatype));
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm)
{
    log_collective("metadata", 0, get_bytes(count, datatype));
    return PMPI_Exscan(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    log_collective("metadata", 0, get_bytes(count, datatype));
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}
