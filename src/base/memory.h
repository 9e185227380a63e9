/* The memory budget. Everything that grows with the data is allocated here.
 *
 * Half of the budget is for *holders*: spools and shuffles, which move their bytes to scratch
 * when asked. The rest is working memory, which is sized by the quotas of base/budget.h. */
#ifndef KF_BASE_MEMORY_H
#define KF_BASE_MEMORY_H

#include "base/budget.h"

#include <keyfold/status.h>

typedef struct kf_env kf_env;

constexpr int KF_HUGE_PAGE = 2 << 20;
/* The maximum block size of structures that grow block by block, so that they can reuse each
 * other's blocks. */
constexpr int KF_MAX_BLOCK_BYTES = 3 << 20;
/* bytes past every allocation that SIMD code may read or overwrite */
constexpr int KF_PADDING = 64;

typedef struct kf_spillable {
    /* Moves what it can to scratch, and lowers `bytes`. Any kf_alloc() may call it. */
    kf_status (*spill)(struct kf_spillable *spillable);
    size_t bytes; /* changed only by kf_spillable_set_bytes() */
    struct kf_spillable *previous, *next;
} kf_spillable;

typedef struct kf_span {
    char *start;
    size_t size;
} kf_span;

typedef struct kf_memory {
    size_t budget;
    size_t used;
    size_t peak;
    kf_span free_spans[256]; /* freed mappings, cached since page faults cost more than copying */
    size_t free_span_count;
    size_t free_bytes;
    kf_spillable *spillables;
    size_t spillable_bytes; /* the sum over `holders` */
    bool is_spilling;
} kf_memory;

/* Aligned to 16 bytes. An allocation that would exceed the budget first spills holders, and fails
 * if it would still exceed kf_get_allocation_limit(). On failure these record it and give nullptr.
 */
void *kf_alloc(kf_env *env, size_t size);
void *kf_alloc_zeroed(kf_env *env, size_t count, size_t width);
void kf_free(kf_env *env, void *block);

/* The largest request that consumes no more memory than kf_alloc(size). */
size_t kf_get_usable_size(size_t size);

void kf_spillable_register(kf_env *env, kf_spillable *spillable);
void kf_spillable_unregister(kf_env *env, kf_spillable *spillable);
void kf_spillable_set_bytes(kf_env *env, kf_spillable *spillable, size_t bytes);

/* Spills the registered spillables, largest first, if `bytes` more would exceed their half of the
 * budget. */
kf_status kf_spill_until_available(kf_env *env, size_t bytes);

/* Maps complete huge pages outside the budget, to be released with munmap(). nullptr on failure. */
char *kf_map_huge_pages(size_t size);

/* Unmaps cached free mappings until at most `retained_bytes` remain. */
void kf_memory_trim(kf_env *env, size_t retained_bytes);

#endif
