/* A stable in-memory sort of each key's records. Keys are hashed rather than compared, so they are
 * in order of first appearance. */
#ifndef KF_OPS_SORT_GROUPED_SORT_H
#define KF_OPS_SORT_GROUPED_SORT_H

#include "hash_table/group_hash_table.h"
#include "ops/sort/memory_sort.h"

constexpr int KF_GROUPED_SORT_ROW_BYTES = KF_SORTER_ROW_BYTES + 16; /* of working memory */

typedef struct kf_grouped_sorter {
    kf_group_hash_table keys; /* unused without key fields, when all records are group 0 */
    size_t key_count;
    kf_sorter sorter;
    kf_buffer memory;

    /* Group g's records are rows[starts[g]] up to rows[starts[g + 1]]. */
    size_t group_count;
    uint32_t *rows, *starts;
} kf_grouped_sorter;

/* It must not move. Freeing is idempotent, and safe after a failure or on a zeroed sorter. */
kf_status kf_grouped_sorter_init(kf_grouped_sorter *self, kf_env *env, const kf_schema *schema,
                                 size_t key_count);
void kf_grouped_sorter_free(kf_grouped_sorter *self);

/* `records` is a batch of any size. */
kf_status kf_sort_groups(kf_grouped_sorter *self, const kf_batch *records, kf_sort_order order,
                         kf_arena *scratch);

#endif
