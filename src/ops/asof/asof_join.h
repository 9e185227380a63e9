/* The as-of join. A small right side is broadcast. Otherwise both sides are partitioned by key
 * hash, or for a global join by ranges of the as-of field. */
#ifndef KF_OPS_ASOF_ASOF_JOIN_H
#define KF_OPS_ASOF_ASOF_JOIN_H

#include "ops/asof/asof_table.h"

/* Collective. `spec` must live as long as the execution. */
kf_status kf_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                              kf_stream **output);

#endif
