/* The top-k prefilter. */
#ifndef KF_OPS_SORT_TOP_K_FILTER_H
#define KF_OPS_SORT_TOP_K_FILTER_H

#include "data/compare.h"
#include "exec/operator.h"

/* Drops, on each rank, records that cannot be among the first `count` of their key. Ties preserve
 * their order; other records may not. */
kf_stream *kf_top_k_filter_stream(kf_stream *input, size_t key_count, uint64_t count,
                                  kf_sort_order order);

#endif
