/* The logical plan of one action, as the passes of the executor see it. */
#ifndef KF_PLAN_PLAN_H
#define KF_PLAN_PLAN_H

#include "plan/materialize.h"

typedef struct kf_plan {
    kf_rdd *root;
    kf_action *action;
    kf_execution *execution;
    kf_rdd **nodes; /* sorted topologically, inputs first */
    size_t count;
} kf_plan;

static inline bool kf_node_has_cached_records(const kf_rdd *node)
{
    return node->materialized && node->materialized->is_cache;
}

/* Valid once requirements have been propagated. */
static inline bool kf_node_is_executed(const kf_rdd *node)
{
    return node->uses > 0 && !kf_node_has_cached_records(node);
}

#endif
