/* The definition of kf_shuffle, private to this directory. */
#ifndef KF_SHUFFLE_SHUFFLE_STATE_H
#define KF_SHUFFLE_SHUFFLE_STATE_H

#include "shuffle/shuffle.h"
#include "shuffle/writer.h"

struct kf_shuffle {
    kf_communicator *comm;
    kf_shuffle_config config;
    size_t buckets;
    kf_shuffle_writer writers[2];
    size_t first_input;
    unsigned split_depth; /* the number of kf_bucket_split() calls that led to this shuffle */

    /* Set if there are very many partitions: see shuffle/coarse_buckets.h. Then there are no
     * writers, and no sizes for each bucket. */
    struct kf_coarse_buckets *coarse_buckets;

    /* Set by kf_shuffle_count(). The arrays are indexed from the first bucket that this rank owns,
     * and share the allocation of source_sizes. */
    uint64_t *source_sizes;       /* see kf_get_source_sizes() */
    uint64_t *rows[2], *bytes[2]; /* sums over all ranks */
    kf_shuffle_totals totals;

    /* Valid during kf_shuffle_visit(). */
    struct kf_shuffle_reader *reader;
    struct kf_deserializer *deserializer;
    double progress, progress_per_row; /* fractions of this rank's work */

    /* Of a local shuffle that divides a bucket of a distributed one, whose rounds it paces. */
    kf_shuffle *parent;
};

/* Freeing is idempotent, and safe after a failure or on a zeroed shuffle. */
kf_status kf_shuffle_init(kf_shuffle *shuffle, kf_communicator *comm, kf_shuffle_config config);
void kf_shuffle_free(kf_shuffle *shuffle);

/* The first bucket that `rank` owns; `rank` may equal the rank count. */
size_t kf_get_first_bucket(const kf_shuffle *shuffle, int rank);

size_t kf_get_bucket_partition(const kf_shuffle *shuffle, size_t bucket);

size_t kf_count_owned_buckets(const kf_shuffle *shuffle);

/* A local shuffle has one rank, numbered 0. */
static inline size_t kf_get_shuffle_rank_count(const kf_shuffle *shuffle)
{
    return shuffle->config.is_local ? 1 : (size_t)shuffle->comm->size;
}

static inline size_t kf_get_shuffle_rank(const kf_shuffle *shuffle)
{
    return shuffle->config.is_local ? 0 : (size_t)shuffle->comm->rank;
}

/* The serialized size on each source rank of one input of an owned bucket. */
static inline uint64_t *kf_get_source_sizes(const kf_shuffle *shuffle, size_t owned_index,
                                            size_t input_index)
{
    return shuffle->source_sizes + (owned_index * shuffle->config.input_count + input_index) *
                                       kf_get_shuffle_rank_count(shuffle);
}

#endif
