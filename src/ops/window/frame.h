/* Computes the frame of each record of a segment, in one pass. Both bounds are monotonic. */
#ifndef KF_OPS_WINDOW_FRAME_H
#define KF_OPS_WINDOW_FRAME_H

#include "ops/window/segment.h"

/* An order value as an integer that ascends in the window's order, nulls included. */
typedef unsigned __int128 kf_coordinate __attribute__((aligned(8)));

/* For at most KF_BATCH_ROWS records. */
void kf_compute_coordinates(const kf_batch *rows, kf_sort_key key, kf_coordinate *coordinates);

/* The least coordinate in the range frame of a record. */
kf_coordinate kf_get_range_start(kf_coordinate coordinate, kf_sort_key key, kf_distance width);

/* Row indexes count from the start of the halo: the records of lower ranks that precede the
 * segment. */
typedef struct kf_frame_cursor {
    kf_frame frame;
    kf_sort_order order;
    kf_store_reader lookahead, lookbehind;
    uint64_t row_count, key_start, last_start, last_end;
    uint64_t coordinates_start;
    size_t coordinate_count;
    kf_coordinate coordinates[KF_BATCH_ROWS];

    /* The frame of the batch's record i is rows [starts[i], ends[i]). */
    uint64_t starts[KF_BATCH_ROWS], ends[KF_BATCH_ROWS];
} kf_frame_cursor;

/* A cursor that is freed with `arena`, or nullptr. */
kf_frame_cursor *kf_frame_cursor_new(kf_arena *arena, const kf_schema *schema, kf_frame frame,
                                     kf_sort_order order);

void kf_frame_cursor_open(kf_frame_cursor *cursor, kf_row_store *halo, kf_row_store *rows);

/* Call it for consecutive batches of the segment. `first` is the index of the first record. */
kf_status kf_compute_frames(kf_frame_cursor *cursor, const kf_batch *rows, uint64_t first);

#endif
