/* The right side of an as-of join in memory: each key's records in order of their as-of field. Left
 * records are matched by binary search, in any order. */
#ifndef KF_OPS_ASOF_ASOF_TABLE_H
#define KF_OPS_ASOF_ASOF_TABLE_H

#include "exec/stream.h"
#include "ops/sort/distance.h"
#include "ops/sort/grouped_sort.h"

#include <keyfold/pairs.h>

constexpr int KF_ASOF_ROW_BYTES = KF_GROUPED_SORT_ROW_BYTES + 18; /* of working memory */

typedef struct kf_asof_spec {
    size_t key_count;      /* 0 for a global join */
    kf_sort_key fields[2]; /* the as-of field of each input, ascending */
    kf_type type;          /* in which they are compared */
    kf_asof_direction direction;
    bool has_tolerance, keeps_unmatched;
    kf_distance tolerance;
    const kf_schema *schema; /* the left fields, then the right ones after the key */
} kf_asof_spec;

static inline kf_sort_order kf_get_asof_order(const kf_asof_spec *spec, size_t input_index)
{
    return (kf_sort_order){&spec->fields[input_index], 1};
}

/* The normalized keys of the as-of field of a batch of any size. Those of nulls are arbitrary. */
kf_status kf_compute_asof_keys(const kf_asof_spec *spec, size_t input_index, const kf_batch *batch,
                               kf_arena *scratch, uint64_t **keys);

typedef struct kf_asof_table {
    kf_consumer loader; /* appends right records */
    kf_consumer prober; /* joins left records, and pushes to `output` */
    kf_consumer *output;
    const kf_asof_spec *spec;
    kf_table records;
    kf_grouped_sorter sorter; /* its rows omit nulls, and all but the last of equal values */
    uint64_t *keys;           /* of the sorter's rows */
    size_t max_row_bytes;
    /* Without key fields: the first entry in each equal-width cell of `keys`, which shortens the
     * searches in a large table. */
    uint32_t *cell_starts;
    size_t cell_count;
    unsigned cell_shift;
    kf_arena index_arena, scratch;
} kf_asof_table;

/* It must not move. Freeing is idempotent, safe after a failure or on a zeroed table, and can be
 * passed to kf_arena_defer(). */
kf_status kf_asof_table_init(kf_asof_table *table, kf_env *env, const kf_asof_spec *spec,
                             const kf_schema *right, kf_consumer *output);
void kf_asof_table_free(void *state);

/* Indexes `records`, before probing. */
kf_status kf_asof_table_build(kf_asof_table *table);

#endif
