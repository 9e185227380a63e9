/* Aggregates the ranks' writes to a shared file into whole stripes, each with one writer.
 *
 * Lustre and GPFS lock by stripe, and an NFS client writes back whole pages, so without working
 * locks two hosts that write parts of one page can erase each other's bytes. A rank writes a stripe
 * as soon as it has filled it. At the end, the fragments of the other stripes are sent to one
 * aggregator rank per stripe. These are the two phases of MPI_File_write_at_all(), but a rank can
 * write while others compute, and every collective propagates errors. */
#ifndef KF_COMM_STRIPE_WRITER_H
#define KF_COMM_STRIPE_WRITER_H

#include "comm/communicator.h"

typedef struct kf_stripe_writer {
    kf_communicator *comm;
    kf_status (*write_range)(void *file, uint64_t offset, const void *data, size_t size);
    void *file;
    size_t stripe_size, page_size;
    size_t buffered_bytes, max_buffered_bytes;
    kf_buffer fragments; /* about two for each contiguous range that this rank has written */
} kf_stripe_writer;

/* Collective. Completes a writer whose `comm`, `write_range` and `file` are set and whose other
 * members are zero. Rank 0's `stripe_size` applies, reduced if it exceeds the memory quota. */
kf_status kf_stripe_writer_init(kf_stripe_writer *writer, uint64_t stripe_size);

/* Local. Writes the stripes that this range completes, and buffers the other bytes. Above the
 * memory quota it writes incomplete stripes too, but only the pages that this rank has filled. */
kf_status kf_stripe_writer_write(kf_stripe_writer *writer, uint64_t offset, const char *data,
                                 size_t size);

/* Collective. Writes the bytes that all ranks have buffered. */
kf_status kf_stripe_writer_flush(kf_stripe_writer *writer);

/* Local and idempotent. */
void kf_stripe_writer_free(kf_stripe_writer *writer);

#endif
