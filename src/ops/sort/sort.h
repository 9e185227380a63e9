/* Sorting, globally or within partitions. */
#ifndef KF_OPS_SORT_SORT_H
#define KF_OPS_SORT_SORT_H

#include "data/compare.h"
#include "exec/stream.h"

/* Collective. A stable sort across all ranks. */
kf_status kf_sort_stream(kf_stream *input, kf_sort_order order, kf_stream **output);

/* A stable sort of each partition, which moves nothing between ranks. */
kf_status kf_sort_partitions_stream(kf_stream *input, kf_sort_order order, kf_stream **output);

#endif
