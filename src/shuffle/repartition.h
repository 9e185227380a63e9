/* Repartition and coalesce. */
#ifndef KF_SHUFFLE_REPARTITION_H
#define KF_SHUFFLE_REPARTITION_H

#include "exec/stream.h"

typedef struct kf_partitioner {
    /* Local. Sets the destination partition of each record. */
    kf_status (*assign_partitions)(struct kf_partitioner *partitioner, const kf_batch *batch,
                                   uint32_t *partitions);
} kf_partitioner;

/* Collective. Moves records to the partitions that `partitioner` assigns; if it is nullptr,
 * partitions by key hash. Each partition preserves the input order. If `partitions` is 0, the
 * default count is used. */
kf_status kf_repartition_stream(kf_stream *input, size_t partitions, kf_partitioner *partitioner,
                                kf_stream **output);

/* Collective. Merges adjacent partitions into `partitions` partitions, and moves them to their new
 * ranks. */
kf_status kf_coalesce_stream(kf_stream *input, size_t partitions, kf_stream **output);

#endif
