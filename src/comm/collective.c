#include "comm/collective.h"

#include <limits.h>
#include <string.h>

constexpr int MAX_MESSAGE_BYTES = 1 << 30;

static kf_status allreduce_words(kf_communicator *comm, uint64_t *values, size_t count, MPI_Op op)
{
    KF_TRY(kf_sync_error(comm));
    if (comm->size > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, op, comm->mpi_comm);
    return KF_OK;
}

kf_status kf_allreduce_sum(kf_communicator *comm, uint64_t *values, size_t count)
{
    return allreduce_words(comm, values, count, MPI_SUM);
}

kf_status kf_allreduce_max(kf_communicator *comm, uint64_t *values, size_t count)
{
    return allreduce_words(comm, values, count, MPI_MAX);
}

kf_status kf_exscan_sum(kf_communicator *comm, uint64_t *values, size_t count)
{
    KF_TRY(kf_sync_error(comm));
    if (comm->size > 1)
        MPI_Exscan(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, comm->mpi_comm);
    if (comm->rank == 0 && count)
        memset(values, 0, count * sizeof *values);
    return KF_OK;
}

kf_status kf_broadcast_buffer(kf_communicator *comm, int root, kf_buffer *buffer)
{
    uint64_t size = comm->rank == root ? buffer->size : 0;
    KF_TRY(kf_allreduce_sum(comm, &size, 1));
    if (comm->rank != root && !kf_buffer_reuse(comm->env, buffer, size))
        return KF_ENOMEM;
    KF_TRY(kf_sync_error(comm));
    buffer->size = size;
    for (size_t done = 0; done < size && comm->size > 1; done += MAX_MESSAGE_BYTES)
        MPI_Bcast(buffer->data + done, (int)KF_MIN(size - done, MAX_MESSAGE_BYTES), MPI_BYTE, root,
                  comm->mpi_comm);
    return KF_OK;
}

static kf_status gather_into(kf_communicator *comm, const void *data, size_t size,
                             bool to_all_ranks, kf_buffer *gathered, kf_alltoallv_buffer in)
{
    KF_TRY(kf_sync_error(comm));
    int local_size = in.sizes[0] = (int)KF_MIN(size, INT_MAX);
    if (comm->size > 1)
        MPI_Allgather(&local_size, 1, MPI_INT, in.sizes, 1, MPI_INT, comm->mpi_comm);
    size_t total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        in.offsets[rank] = (int)total;
        total += (size_t)in.sizes[rank];
        if (total >= INT_MAX)
            return kf_fail(comm->env, KF_ENOMEM,
                           "cannot gather %zu bytes in one collective; the limit is 2 GiB", total);
    }
    size_t received_bytes = to_all_ranks || comm->rank == 0 ? total : 0;
    if (!kf_buffer_reuse(comm->env, gathered, received_bytes))
        return KF_ENOMEM;
    KF_TRY(kf_sync_error(comm));
    gathered->size = received_bytes;
    kf_activity previous_activity = kf_switch_activity(comm->env, KF_EXCHANGING);
    if (comm->size > 1 && to_all_ranks)
        MPI_Allgatherv(data, local_size, MPI_BYTE, gathered->data, in.sizes, in.offsets, MPI_BYTE,
                       comm->mpi_comm);
    else if (comm->size > 1)
        MPI_Gatherv(data, local_size, MPI_BYTE, gathered->data, in.sizes, in.offsets, MPI_BYTE, 0,
                    comm->mpi_comm);
    else if (size)
        memcpy(gathered->data, data, size);
    kf_switch_activity(comm->env, previous_activity);
    return KF_OK;
}

static kf_status gather_bytes(kf_communicator *comm, const void *data, size_t size,
                              bool to_all_ranks, kf_buffer *gathered, uint64_t *sizes)
{
    int *counts = kf_alloc_zeroed(comm->env, (size_t)comm->size, 2 * sizeof *counts);
    if (!counts)
        return KF_ENOMEM;
    kf_alltoallv_buffer in = {.sizes = counts, .offsets = counts + comm->size};
    kf_status status = gather_into(comm, data, size, to_all_ranks, gathered, in);
    for (int rank = 0; sizes && rank < comm->size; rank++)
        sizes[rank] = (uint64_t)counts[rank];
    kf_free(comm->env, counts);
    return status;
}

kf_status kf_allgather(kf_communicator *comm, const void *data, size_t size, kf_buffer *gathered,
                       uint64_t *sizes)
{
    return gather_bytes(comm, data, size, true, gathered, sizes);
}

kf_status kf_gather_to_root(kf_communicator *comm, const void *data, size_t size,
                            kf_buffer *gathered, uint64_t *sizes)
{
    return gather_bytes(comm, data, size, false, gathered, sizes);
}

kf_status kf_alltoall(kf_communicator *comm, const int *out, int *in)
{
    KF_TRY(kf_sync_error(comm));
    if (comm->size > 1)
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm->mpi_comm);
    else
        in[0] = out[0];
    return KF_OK;
}

kf_status kf_alltoallv(kf_communicator *comm, kf_alltoallv_buffer out, kf_alltoallv_buffer in)
{
    KF_TRY(kf_sync_error(comm));
    kf_activity previous_activity = kf_switch_activity(comm->env, KF_EXCHANGING);
    if (comm->size > 1)
        MPI_Alltoallv(out.data, out.sizes, out.offsets, MPI_BYTE, in.data, in.sizes, in.offsets,
                      MPI_BYTE, comm->mpi_comm);
    else if (out.sizes[0])
        memcpy((char *)in.data + in.offsets[0], (char *)out.data + out.offsets[0],
               (size_t)out.sizes[0]);
    kf_switch_activity(comm->env, previous_activity);
    return KF_OK;
}

void kf_start_record_alltoallv(MPI_Comm mpi_comm, kf_alltoallv_buffer out, kf_alltoallv_buffer in,
                               MPI_Request *request)
{
    MPI_Ialltoallv(out.data, out.sizes, out.offsets, MPI_BYTE, in.data, in.sizes, in.offsets,
                   MPI_BYTE, mpi_comm, request);
}
