/* Reduce by key. */
#ifndef KF_OPS_AGGREGATE_REDUCE_H
#define KF_OPS_AGGREGATE_REDUCE_H

#include "exec/stream.h"
#include "ops/aggregate/aggregate.h"

/* Collective. The first `key_count` fields, then each aggregate's results. With no key fields there
 * is exactly one record, also for an empty input. With no aggregates this is `distinct`. */
kf_status kf_reduce_stream(kf_stream *input, size_t key_count, kf_aggregate *const *aggregates,
                           size_t aggregate_count, const kf_schema *schema, kf_stream **output);

#endif
