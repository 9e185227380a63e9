/* The materialized records of a node that is cached, or that a plan uses more than once. */
#ifndef KF_PLAN_MATERIALIZE_H
#define KF_PLAN_MATERIALIZE_H

#include "plan/node.h"
#include "storage/batch_store.h"

typedef struct kf_materialized {
    kf_arena arena;
    kf_batch_store store;
    kf_stream_properties properties;
    kf_buffer batch_index; /* built by the first kf_read_cached() */
    bool is_cache;         /* it outlives the action */
    size_t reader_count;   /* otherwise the last reader frees the records */
} kf_materialized;

/* Collective. Executes node->stream into node->materialized. */
kf_status kf_materialize(kf_rdd *node, kf_execution *execution, bool is_cache);

/* A new stream of the records, or nullptr. */
kf_stream *kf_open_materialized_stream(kf_materialized *materialized, kf_execution *execution);

void kf_free_materialized(kf_rdd *node);

#endif
