/* Group by key, and cogroup. */
#ifndef KF_OPS_AGGREGATE_GROUP_H
#define KF_OPS_AGGREGATE_GROUP_H

#include "exec/stream.h"

/* Collective. The first `key_count` fields, then the other fields of `left` and of `right`, which
 * may be nullptr, as lists. The key types are the same on both sides. Lists may be spilled (see
 * kf_spilled_list). */
kf_status kf_group_stream(kf_stream *left, kf_stream *right, size_t key_count,
                          const kf_schema *schema, kf_stream **output);

#endif
