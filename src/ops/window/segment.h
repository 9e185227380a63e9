/* A segment: sorted records over which window functions are evaluated. It has whole keys, or one
 * rank's share of a global window. A last column marks where keys and order values change. */
#ifndef KF_OPS_WINDOW_SEGMENT_H
#define KF_OPS_WINDOW_SEGMENT_H

#include "ops/window/window.h"
#include "storage/row_store.h"

/* How a record differs from the one before it. Peers have equal order values. */
enum {
    KF_BOUNDARY_NONE,
    KF_BOUNDARY_PEERS,
    KF_BOUNDARY_KEY
};

typedef struct kf_window_segment {
    kf_consumer consumer; /* appends sorted records, which lack the boundary column */
    kf_row_store rows;
    kf_schema *schema;
    kf_sort_order key;
    kf_sort_order peer_order; /* empty unless a function or the frame depends on peers */
    kf_table last_record;
    kf_column *columns;
    size_t partition; /* of the stored batches */
} kf_window_segment;

/* The segment is freed with the input's execution, and must not move. */
kf_status kf_window_segment_init(kf_window_segment *segment, const kf_stream *input,
                                 const kf_window_spec *spec);
void kf_window_segment_clear(kf_window_segment *segment);

/* Sets flags[i] to 1, for each i from 1, where record i differs from record i - 1 in a field of
 * `order`. `records` is a batch of any size. */
void kf_flag_changes(const kf_batch *records, kf_sort_order order, uint8_t *flags);

static inline const uint8_t *kf_get_boundaries(const kf_batch *rows)
{
    return rows->columns[rows->schema->count - 1].values;
}

#endif
