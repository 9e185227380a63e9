/* An as-of join without keys, whose right side is too large to broadcast. That side is sorted
 * across the ranks, and a left record goes to the last rank whose first value is not above its
 * own. */
#ifndef KF_OPS_ASOF_GLOBAL_ASOF_JOIN_H
#define KF_OPS_ASOF_GLOBAL_ASOF_JOIN_H

#include "ops/asof/asof_table.h"

/* Collective. */
kf_status kf_global_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                                     kf_stream **output);

#endif
