/* An as-of merge join, for right records of one key that do not fit in memory. Both sides are
 * sorted by their as-of field, and the table holds one chunk of the right side at a time. */
#ifndef KF_OPS_ASOF_ASOF_MERGE_H
#define KF_OPS_ASOF_ASOF_MERGE_H

#include "ops/asof/asof_table.h"
#include "storage/row_store.h"

typedef struct kf_asof_merge {
    kf_consumer prober; /* takes the left records, after all right records are in `right` */
    kf_row_store right;
    kf_asof_table *table;
    kf_store_reader reader;
    kf_arena scratch;
    uint64_t next_row; /* of `right` */
    uint64_t last_row; /* the last in the table, which the next chunk repeats */
    uint64_t last_key;
    bool is_loaded, has_last_row;
} kf_asof_merge;

/* It is freed with `right`'s execution, and must not move. `table` may be initialized later. */
kf_status kf_asof_merge_init(kf_asof_merge *merge, const kf_stream *right, kf_asof_table *table);

/* Prepares for another key. */
void kf_asof_merge_clear(kf_asof_merge *merge);

#endif
