/* Holistic aggregates over each key's records, in a segment. */
#ifndef KF_OPS_WINDOW_HOLISTIC_WINDOW_H
#define KF_OPS_WINDOW_HOLISTIC_WINDOW_H

#include "ops/window/segment.h"

typedef struct kf_holistic_window {
    const kf_builtin_aggregate *builtin;
    kf_row_store *rows;
    /* The results of the keys in the last batch. The last of those keys ends at row `end`. */
    kf_table results;
    uint64_t end;
} kf_holistic_window;

/* It is freed with `arena`. */
kf_status kf_holistic_window_init(kf_holistic_window *self, kf_arena *arena, kf_row_store *rows,
                                  const kf_builtin_aggregate *builtin);

/* Call it for consecutive batches of a segment. Record i's key has rows [starts[i], ends[i]), and
 * `first` is the index of the first record. */
kf_status kf_evaluate_holistic_window(kf_holistic_window *self, const kf_batch *batch,
                                      uint64_t first, const uint64_t *starts, const uint64_t *ends,
                                      kf_arena *scratch, kf_column *result);

#endif
