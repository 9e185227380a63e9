/* The node of `join --asof`. */
#ifndef KF_OPS_ASOF_ASOF_NODE_H
#define KF_OPS_ASOF_ASOF_NODE_H

#include "plan/node.h"

/* Creates the node from all of `options` except `on`. */
kf_rdd *kf_create_asof_node(kf_rdd *left, kf_rdd *right, const kf_join_options *options);

#endif
