/* Equi-join, by broadcast or by shuffle. */
#ifndef KF_OPS_JOIN_JOIN_H
#define KF_OPS_JOIN_JOIN_H

#include "exec/stream.h"

#include <keyfold/pairs.h>

/* Collective. The fields of `left`, then, except in semi and anti joins, those of `right` after the
 * first `key_count`. The key types are the same on both sides. */
kf_status kf_join_stream(kf_stream *left, kf_stream *right, size_t key_count, kf_join_kind kind,
                         const kf_schema *schema, kf_stream **output);

#endif
