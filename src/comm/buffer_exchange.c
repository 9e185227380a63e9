#include "comm/buffer_exchange.h"

#include "comm/collective.h"

#include <limits.h>

static kf_status compute_offsets(kf_communicator *comm, kf_alltoallv_buffer buffer, size_t *total)
{
    *total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        buffer.offsets[rank] = (int)*total;
        *total += (size_t)buffer.sizes[rank];
        if (*total >= INT_MAX)
            return kf_fail(comm->env, KF_ENOMEM,
                           "cannot exchange %zu bytes in one collective; the limit is 2 GiB",
                           *total);
    }
    return KF_OK;
}

static kf_status exchange_messages(kf_communicator *comm, kf_alltoallv_buffer out,
                                   kf_alltoallv_buffer in, kf_buffer *received)
{
    size_t total;
    KF_TRY(compute_offsets(comm, out, &total));
    KF_TRY(kf_alltoall(comm, out.sizes, in.sizes));
    KF_TRY(compute_offsets(comm, in, &total));
    in.data = kf_buffer_reuse(comm->env, received, total);
    if (!in.data)
        return KF_ENOMEM;
    received->size = total;
    return kf_alltoallv(comm, out, in);
}

kf_status kf_exchange_buffers(kf_communicator *comm, void *data, const uint64_t *sizes,
                              kf_buffer *received)
{
    size_t ranks = (size_t)comm->size;
    int *counts = kf_alloc_zeroed(comm->env, ranks, 4 * sizeof *counts);
    if (!counts)
        return KF_ENOMEM;
    for (size_t rank = 0; rank < ranks; rank++)
        counts[rank] = (int)KF_MIN(sizes[rank], INT_MAX);
    kf_status status = exchange_messages(
        comm, (kf_alltoallv_buffer){data, counts, counts + ranks},
        (kf_alltoallv_buffer){nullptr, counts + 2 * ranks, counts + 3 * ranks}, received);
    kf_free(comm->env, counts);
    return status;
}
