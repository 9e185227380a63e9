/* Evaluates all functions of a window over a segment, in bounded memory. */
#ifndef KF_OPS_WINDOW_EVALUATOR_H
#define KF_OPS_WINDOW_EVALUATOR_H

#include "ops/window/frame.h"
#include "ops/window/holistic_window.h"
#include "ops/window/range_fold.h"

/* For lag and lead. In a global window, the operands that other ranks have are in `halo`, and
 * `offset` excludes the rows between it and the segment. */
typedef struct kf_offset_function {
    kf_store_reader reader;
    kf_row_store halo;
    int64_t offset;
} kf_offset_function;

typedef union kf_function_state {
    kf_offset_function offset;
    kf_range_fold fold;
    kf_holistic_window holistic;
} kf_function_state;

typedef struct kf_window_evaluator {
    const kf_window_spec *spec;
    kf_window_segment segment;
    kf_store_reader reader;
    kf_arena scratch;
    kf_function_state *states; /* of each function */
    kf_column *columns;        /* of the output */
    kf_frame_cursor *frames;   /* nullptr without incremental aggregates */
    kf_frame_cursor *keys;     /* each key's rows; nullptr unless a function requires them */
    size_t state_bytes;        /* of all aggregates, for one row */
    kf_row_store halo;         /* the records of lower ranks in which frames start */
    kf_row_store no_rows;

    /* The ranking functions of the previous record, by kf_window_function_kind. */
    int64_t ranks[3];
    bool starts_with_peer; /* of the previous rank's last record */
} kf_window_evaluator;

/* The evaluator is freed with the input's execution, and must not move. */
kf_status kf_window_evaluator_init(kf_window_evaluator *self, const kf_stream *input,
                                   const kf_window_spec *spec);

/* The number of records that are processed at once: fewer than a batch if they are large. */
size_t kf_get_window_block_rows(const kf_window_evaluator *self);

/* Local. Pushes the segment's records with their results, and clears the segment. */
kf_status kf_evaluate_segment(kf_window_evaluator *self, size_t partition, kf_consumer *output);

#endif
