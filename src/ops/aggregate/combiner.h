/* The adaptive map-side combiner: aggregates records before the shuffle while that is
 * profitable. */
#ifndef KF_OPS_AGGREGATE_COMBINER_H
#define KF_OPS_AGGREGATE_COMBINER_H

#include "ops/aggregate/aggregate_hash_table.h"

/* Collective. Runs the stage that feeds the shuffle, with partial states or raw records. */
kf_status kf_combine_into_shuffle(kf_stream *input, const kf_reduction *reduction,
                                  kf_shuffle *shuffle);

#endif
