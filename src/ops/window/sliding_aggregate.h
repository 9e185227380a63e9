/* Incremental aggregates over a batch of frames, by the two-stack algorithm in vectorized form.
 *
 * Each row gets a state, and the rows that are common to all the frames share one. Pivots divide
 * the states into blocks, such that each frame is a suffix of one block and a prefix of the next.
 * Two segmented scans and one merge then give every frame, whatever its length. */
#ifndef KF_OPS_WINDOW_SLIDING_AGGREGATE_H
#define KF_OPS_WINDOW_SLIDING_AGGREGATE_H

#include "ops/window/range_fold.h"

/* The decomposition of a batch of frames, which all aggregates share. */
typedef struct kf_frame_plan {
    size_t frame_count;
    uint64_t first, common_first, common_end, end; /* row indexes */
    uint32_t state_count;
    uint8_t *is_pivot; /* for each state */
    /* For each frame: the first state of its suffix and the last of its prefix, or `state_count`,
     * which is the empty state. */
    uint32_t *suffixes, *prefixes;
    bool has_suffixes;
    bool has_consecutive_prefixes; /* as running frames do */
} kf_frame_plan;

/* Frame i is rows [starts[i], ends[i]), and is not empty. Memory is proportional to how far the
 * bounds move. */
kf_status kf_plan_frames(kf_arena *scratch, const uint64_t *starts, const uint64_t *ends,
                         size_t count, kf_frame_plan *plan);

kf_status kf_aggregate_frames(kf_range_fold *fold, const kf_frame_plan *plan, kf_arena *scratch,
                              kf_column *result);

#endif
