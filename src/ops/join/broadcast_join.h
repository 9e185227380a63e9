/* Broadcast hash join: one side fits in a single table, and the other streams through without a
 * shuffle. */
#ifndef KF_OPS_JOIN_BROADCAST_JOIN_H
#define KF_OPS_JOIN_BROADCAST_JOIN_H

#include "ops/join/join_table.h"

/* Collective. If one side is estimated to be small, materializes it to measure its size. Sets
 * *output if it is small enough, and otherwise replaces that entry of `sides` by a stream of the
 * materialized records. */
kf_status kf_try_broadcast_join(kf_stream **sides, kf_join_spec spec, kf_stream **output);

#endif
