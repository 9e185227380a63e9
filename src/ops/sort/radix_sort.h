/* Stable radix sort of 64-bit words. */
#ifndef KF_OPS_SORT_RADIX_SORT_H
#define KF_OPS_SORT_RADIX_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Working memory: each array has an entry for every word. */
typedef struct kf_radix_workspace {
    uint64_t *temp;
    uint32_t *order;
} kf_radix_workspace;

/* Sorts `words`, and permutes `rows` with them. `is_identity` means that `rows` is initially 0, 1,
 * 2... */
void kf_radix_sort(kf_radix_workspace workspace, uint64_t *words, uint32_t *rows, size_t count,
                   bool is_identity);

#endif
