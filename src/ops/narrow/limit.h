/* The limit operator, which top-k also uses. */
#ifndef KF_OPS_NARROW_LIMIT_H
#define KF_OPS_NARROW_LIMIT_H

#include "exec/operator.h"

/* Collective. The first `count` records over all ranks. */
kf_status kf_limit_stream(kf_stream *input, uint64_t count, kf_stream **output);

#endif
