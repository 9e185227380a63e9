/* A single all-to-all exchange of metadata. Records go through a shuffle, which bounds memory. */
#ifndef KF_COMM_BUFFER_EXCHANGE_H
#define KF_COMM_BUFFER_EXCHANGE_H

#include "comm/communicator.h"

/* Collective. `data` is the concatenation of one message for each rank, of sizes[rank] bytes.
 * Replaces `received` by the messages for this rank, in rank order. A rank sends and receives less
 * than 2 GiB. */
kf_status kf_exchange_buffers(kf_communicator *comm, void *data, const uint64_t *sizes,
                              kf_buffer *received);

#endif
