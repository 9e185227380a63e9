/* A spillable byte sequence: in memory while the budget allows, and in the spill file otherwise. */
#ifndef KF_STORAGE_SPOOL_H
#define KF_STORAGE_SPOOL_H

#include "comm/communicator.h"

typedef struct kf_spool {
    kf_env *env;
    kf_spillable spillable;
    uint64_t size;
    kf_buffer blocks;
} kf_spool;

/* A non-empty spool must not move. Freeing leaves it empty and usable, and is safe on a zeroed
 * spool. */
void kf_spool_init(kf_spool *spool, kf_env *env);
void kf_spool_free(kf_spool *spool);

/* Returns space for `size` contiguous bytes, or nullptr with the error recorded. It is valid until
 * kf_spool_commit() sets how many were used. Visitors receive those bytes contiguously. */
char *kf_spool_reserve(kf_spool *spool, size_t size);
void kf_spool_commit(kf_spool *spool, size_t size);

/* Visitors may receive these bytes in several chunks. */
kf_status kf_spool_append(kf_spool *spool, const void *data, size_t size);

/* `data` is aligned to 16 and valid during the call. */
typedef kf_status kf_bytes_visitor(void *state, char *data, size_t size);

/* Visits the bytes in order, a block at a time. With `consume`, frees each after its visit. */
kf_status kf_spool_visit(kf_spool *spool, bool consume, kf_bytes_visitor *visitor, void *state);

/* The number of visits that kf_spool_visit() would make. */
size_t kf_spool_count_nonempty_blocks(const kf_spool *spool);

/* Random access. The bytes of one kf_spool_reserve() are contiguous in one block. */
size_t kf_spool_count_blocks(const kf_spool *spool);
size_t kf_spool_get_block_size(const kf_spool *spool, size_t block_index);
kf_status kf_spool_read(kf_spool *spool, size_t block_index, size_t offset, void *to, size_t size);

/* A block is larger only if a single kf_spool_reserve() is. */
size_t kf_spool_get_max_block_size(const kf_env *env);

#endif
