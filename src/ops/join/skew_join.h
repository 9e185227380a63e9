/* Skew handling for joins: redistributes hot keys over all ranks. */
#ifndef KF_OPS_JOIN_SKEW_JOIN_H
#define KF_OPS_JOIN_SKEW_JOIN_H

#include "ops/join/join_table.h"
#include "shuffle/shuffle.h"

/* Collective. Moves the buckets that would overload a rank out of a counted shuffle and into
 * `skew_shuffle`, a new counted one, which is nullptr if there are none. */
kf_status kf_redistribute_hot_keys(kf_execution *execution, kf_shuffle *shuffle,
                                   const kf_join_spec *spec, kf_shuffle **skew_shuffle);

#endif
