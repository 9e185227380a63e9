/* Folds ranges of a segment's records into states of an incremental aggregate.
 *
 * Long ranges must have monotonic bounds. They form a two-stack queue: `back` is the fold from a
 * pivot on, and `front` has the folds up to the pivot from every `block_rows`-th row before it. So
 * a query takes amortized time in its movement and one block, and memory in its block count. */
#ifndef KF_OPS_WINDOW_RANGE_FOLD_H
#define KF_OPS_WINDOW_RANGE_FOLD_H

#include "ops/window/segment.h"

/* One state in an array of states. */
typedef struct kf_state_slot {
    kf_column *states;
    uint32_t index;
    kf_arena *heap; /* for its varlen data */
} kf_state_slot;

typedef struct kf_range_fold {
    const kf_builtin_aggregate *builtin;
    kf_store_reader reader;
    kf_arena scratch;
    size_t block_rows;
    uint64_t pivot, back_end;
    kf_table front, back;

    /* In a global window: the states of other ranks' records that every frame includes along with
     * the segment's first record, and along with its last. Each table is empty or has one row. */
    kf_table preceding, following;
} kf_range_fold;

/* The fold is freed with `arena`. */
kf_status kf_range_fold_init(kf_range_fold *fold, kf_arena *arena, const kf_schema *schema,
                             const kf_builtin_aggregate *builtin);

/* Row indexes count from the start of `halo`. `block_rows` is at most KF_BATCH_ROWS. */
kf_status kf_range_fold_open(kf_range_fold *fold, kf_row_store *halo, kf_row_store *rows,
                             size_t block_rows);

/* Adds rows [first, end) to `slot`; or, if `is_per_row`, to consecutive states from `slot`. */
kf_status kf_fold_rows(kf_range_fold *fold, uint64_t first, uint64_t end, kf_state_slot slot,
                       bool is_per_row);

/* Adds rows [first, end) to `slot`. Neither bound may be less than in the previous call. */
kf_status kf_fold_range(kf_range_fold *fold, uint64_t first, uint64_t end, kf_state_slot slot);

/* Merges state `row` of `from` into `slot`. */
kf_status kf_merge_state(kf_range_fold *fold, kf_state_slot slot, const kf_batch *from, size_t row);

/* The last state of a table. */
static inline kf_state_slot kf_get_last_slot(kf_table *states)
{
    return (kf_state_slot){states->batch.columns, (uint32_t)states->batch.rows - 1, &states->heap};
}

#endif
