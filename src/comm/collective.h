/* Collectives. Each fails on all ranks if any rank has failed; see kf_sync_error(). */
#ifndef KF_COMM_COLLECTIVE_H
#define KF_COMM_COLLECTIVE_H

#include "comm/communicator.h"

/* In place, element by element. */
kf_status kf_allreduce_sum(kf_communicator *comm, uint64_t *values, size_t count);
kf_status kf_allreduce_max(kf_communicator *comm, uint64_t *values, size_t count);

/* Exclusive prefix sum: replaces each value by its sum over the lower ranks. */
kf_status kf_exscan_sum(kf_communicator *comm, uint64_t *values, size_t count);

/* Replaces the other ranks' buffers by root's, of any size. */
kf_status kf_broadcast_buffer(kf_communicator *comm, int root, kf_buffer *buffer);

/* Replaces `gathered` by every rank's bytes, in rank order; under 2 GiB in total. `sizes` has an
 * entry for each rank, or is nullptr. */
kf_status kf_allgather(kf_communicator *comm, const void *data, size_t size, kf_buffer *gathered,
                       uint64_t *sizes);

/* The same, but only rank 0 receives the bytes. */
kf_status kf_gather_to_root(kf_communicator *comm, const void *data, size_t size,
                            kf_buffer *gathered, uint64_t *sizes);

/* Sends out[r] to rank r, and receives in[r] from it. */
kf_status kf_alltoall(kf_communicator *comm, const int *out, int *in);

/* The send or receive side of an all-to-all exchange: each rank's byte count and displacement in
 * `data`. */
typedef struct kf_alltoallv_buffer {
    void *data;
    int *sizes;
    int *offsets;
} kf_alltoallv_buffer;

/* For metadata and other small amounts; a shuffle's records go through comm/exchange.h. */
kf_status kf_alltoallv(kf_communicator *comm, kf_alltoallv_buffer out, kf_alltoallv_buffer in);

/* Starts the MPI_Ialltoallv of a round of comm/exchange.h, without an error agreement. All records
 * of a shuffle pass through this function, so a simulation can wrap it to scale their size. */
void kf_start_record_alltoallv(MPI_Comm mpi_comm, kf_alltoallv_buffer out, kf_alltoallv_buffer in,
                               MPI_Request *request);

#endif
