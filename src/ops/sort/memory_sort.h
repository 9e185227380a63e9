/* Stable in-memory sort of records. */
#ifndef KF_OPS_SORT_MEMORY_SORT_H
#define KF_OPS_SORT_MEMORY_SORT_H

#include "base/buffer.h"
#include "data/compare.h"

constexpr int KF_SORTER_ROW_BYTES = 24; /* of working memory for each record */

/* {.env = env} is an initialized sorter. It reuses its memory between sorts. */
typedef struct kf_sorter {
    kf_env *env;
    kf_buffer memory;
    kf_buffer pending;
} kf_sorter;

/* Sets *rows to the sorted permutation of `records`, a batch of any size. Valid until the next
 * call. */
kf_status kf_sort_rows(kf_sorter *sorter, const kf_batch *records, kf_sort_order order,
                       const uint32_t **rows);

void kf_sorter_free(kf_sorter *sorter);

#endif
