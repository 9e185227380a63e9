/* A bucket store contains the serialized batches of a range of buckets: in memory as a linked list
 * for each bucket, and in the spill file as *runs* in bucket order. A shuffle writer has several,
 * so that memory is freed while the first buckets are being read. */
#ifndef KF_SHUFFLE_BUCKET_STORE_H
#define KF_SHUFFLE_BUCKET_STORE_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct kf_bucket_store {
    kf_spillable spillable;
    size_t buckets;
    struct kf_bucket_block_list *block_lists;
    kf_arena arena; /* for the blocks of block_lists */
    kf_buffer spill_runs;
    uint64_t unread_bytes;
} kf_bucket_store;

/* A bucket store must not move. Freeing is idempotent, and safe after a failure or on a zeroed
 * store. */
kf_status kf_bucket_store_init(kf_bucket_store *store, kf_env *env, size_t buckets);
void kf_bucket_store_free(kf_bucket_store *store);

/* Appends `size` bytes to a bucket. The caller writes them to *data before any allocation. */
kf_status kf_bucket_store_add(kf_bucket_store *store, size_t bucket, size_t size, char **data);

/* Copies a range of a bucket's bytes, the concatenation of its blocks. Sequential reads are
 * fastest. */
kf_status kf_bucket_store_read(kf_bucket_store *store, size_t bucket, uint64_t offset, char *to,
                               size_t size);

/* Releases a bucket of size `bytes` that will not be read again. Releasing the last one frees the
 * store. */
void kf_bucket_store_drop(kf_bucket_store *store, size_t bucket, uint64_t bytes);

#endif
