/* An as-of join by key, a bucket at a time. */
#ifndef KF_OPS_ASOF_KEYED_ASOF_JOIN_H
#define KF_OPS_ASOF_KEYED_ASOF_JOIN_H

#include "ops/asof/asof_table.h"

/* Collective. */
kf_status kf_keyed_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                                    kf_stream **output);

#endif
