/* Sorts buckets one after another, reusing its memory. A bucket that is too large is sample-sorted
 * recursively, on its rank. */
#ifndef KF_OPS_SORT_BUCKET_SORTER_H
#define KF_OPS_SORT_BUCKET_SORTER_H

#include "ops/sort/memory_sort.h"
#include "ops/sort/range_partitioner.h"

typedef struct kf_bucket_sorter {
    kf_consumer loader;
    kf_communicator *comm;
    kf_sort_order order;
    kf_consumer *output;
    kf_table table;
    kf_sorter sorter;
    kf_arena scratch;
} kf_bucket_sorter;

/* Freeing is idempotent, and required after a failure too. It can be passed to kf_arena_defer(). */
kf_status kf_bucket_sorter_init(kf_bucket_sorter *self, const kf_stream *stream,
                                kf_sort_order order, kf_consumer *output);
void kf_bucket_sorter_free(void *state);

/* A kf_bucket_visitor whose `state` is a kf_bucket_sorter. */
kf_status kf_sort_bucket(void *state, kf_bucket *bucket);

/* Local. Sorts the records that were pushed to `partitioner`, and outputs them as `partition`. */
kf_status kf_sort_stored_partition(kf_bucket_sorter *self, kf_range_partitioner *partitioner,
                                   size_t partition);

/* Local. Sorts one input of a bucket of any size, and outputs all of it before it returns. */
kf_status kf_sort_bucket_input(kf_bucket_sorter *self, const kf_bucket *bucket, size_t input_index);

#endif
