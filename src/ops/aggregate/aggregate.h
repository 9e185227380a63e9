/* The aggregate interface: update() folds each group's records into a state, merge() combines
 * partial states, and finish() converts states into results. States are columns, so they are
 * shuffled and spilled like any records.
 *
 * A state is never null, and all zeros is the initial state. A group receives its records and its
 * partial states in input order. */
#ifndef KF_OPS_AGGREGATE_AGGREGATE_H
#define KF_OPS_AGGREGATE_AGGREGATE_H

#include "data/column.h"

typedef struct kf_aggregate kf_aggregate;

/* The states of all groups, and the group of each input row. */
typedef struct kf_aggregate_args {
    kf_column *states; /* this aggregate's state columns */
    const uint32_t *groups;
    size_t rows;
    kf_arena *heap;    /* for the states' varlen data; compaction frees overwritten values */
    kf_arena *scratch; /* valid during the call */
} kf_aggregate_args;

typedef struct kf_aggregate_ops {
    /* `columns` are all the input's columns. */
    kf_status (*update)(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                        const kf_column *columns);
    /* `partial_states` are this aggregate's state columns, from records that follow those already
     * aggregated. */
    kf_status (*merge)(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                       const kf_column *partial_states);
    /* At most KF_BATCH_ROWS states. Results may borrow from them and from `scratch`. */
    kf_status (*finish)(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                        kf_arena *scratch, kf_column *results);
} kf_aggregate_ops;

struct kf_aggregate {
    const kf_aggregate_ops *ops;
    kf_schema state;  /* its state's columns */
    kf_schema result; /* its output fields: one, unless it is user-defined */
    bool is_order_sensitive;
};

#endif
