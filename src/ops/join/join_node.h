/* The join node, which intersection and subtract share. */
#ifndef KF_OPS_JOIN_JOIN_NODE_H
#define KF_OPS_JOIN_JOIN_NODE_H

#include "plan/field_pairing.h"

typedef struct kf_join_arguments {
    kf_join_kind kind;
    bool matches_all_fields;
    kf_record_pairing pairing;
    kf_join_options options; /* of the join step; `kind` replaces its `how` */
} kf_join_arguments;

/* The kf_node_ops of a node whose arguments are kf_join_arguments. */
kf_status kf_bind_join(kf_rdd *node, kf_execution *execution);
void kf_mark_required_join(kf_rdd *node);
kf_status kf_open_join(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                       kf_stream **output);

#endif
