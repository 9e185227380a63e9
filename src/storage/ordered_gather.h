/* Gathers data of any size from all ranks, in rank order and in bounded memory. */
#ifndef KF_STORAGE_ORDERED_GATHER_H
#define KF_STORAGE_ORDERED_GATHER_H

#include "storage/spool.h"

/* Collective. Consumes every rank's spool, and visits them in rank order: on rank 0 only, or on all
 * ranks if `to_all_ranks`. */
kf_status kf_spool_gather_ordered(kf_spool *spool, kf_communicator *comm, bool to_all_ranks,
                                  kf_bytes_visitor *visitor, void *state);

#endif
