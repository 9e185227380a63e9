/* The shuffle writer, the local half of a shuffle: it partitions a rank's records into buckets.
 *
 * Each bucket has a small *page* in a cache-resident staging area (software write combining).
 * Records are scattered into the pages, and a full page is appended to a bucket store as a
 * serialized batch. A bucket's bytes are the concatenation of those, so its records remain in
 * insertion order. */
#ifndef KF_SHUFFLE_WRITER_H
#define KF_SHUFFLE_WRITER_H

#include "exec/stream.h"
#include "shuffle/bucket_store.h"

typedef struct kf_shuffle_writer {
    kf_env *env;
    size_t buckets;
    size_t staging_bytes;
    /* Flushed rows and bytes, for each bucket. */
    uint64_t *rows, *bytes;
    uint64_t *decoded_bytes; /* the size without frame-of-reference encoding */

    kf_bucket_store *stores;
    size_t store_count, buckets_per_store;

    /* The staging area, for one schema at a time. Bucket b's page is rows [b * page_rows, (b + 1) *
     * page_rows) of `staged`, and likewise page_heap_bytes of `heap` for their varlen data. */
    kf_arena staging;
    size_t schema_index;
    kf_batch staged;
    kf_column *slice;
    bool *is_packed;
    size_t page_rows, page_heap_bytes;
    size_t heap_per_row; /* an estimate; staging restarts when records have much more varlen data */
    char *heap;
    struct kf_staging_page *pages;
} kf_shuffle_writer;

/* Freeing is idempotent, and safe after a failure or on a zeroed writer. */
kf_status kf_shuffle_writer_init(kf_shuffle_writer *writer, kf_env *env, size_t buckets,
                                 size_t staging_bytes);
void kf_shuffle_writer_free(kf_shuffle_writer *writer);

/* Adds record i to buckets[i]. `schema_index` identifies the batch's schema, and becomes the tag of
 * the serialized batches. */
kf_status kf_shuffle_writer_add(kf_shuffle_writer *writer, size_t schema_index,
                                const kf_batch *batch, const uint32_t *buckets);

/* Flushes what is staged, and frees the staging memory. */
kf_status kf_shuffle_writer_seal(kf_shuffle_writer *writer);

kf_status kf_shuffle_writer_read(kf_shuffle_writer *writer, size_t bucket, uint64_t offset,
                                 char *to, size_t size);

/* Releases a bucket that will not be read again. */
void kf_shuffle_writer_drop(kf_shuffle_writer *writer, size_t bucket);

#endif
