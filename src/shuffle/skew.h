/* Finds the buckets of a counted shuffle that would overload a rank, so that an operator can
 * distribute their records differently. */
#ifndef KF_SHUFFLE_SKEW_H
#define KF_SHUFFLE_SKEW_H

#include "shuffle/shuffle.h"

typedef struct kf_skewed_bucket {
    size_t index;
    size_t input_index;  /* the input that makes it skewed */
    uint64_t local_rows; /* that this rank added to that input */
} kf_skewed_bucket;

/* Collective. Fills the empty `buckets` with a kf_skewed_bucket each, in the same order on all
 * ranks. There are none if a rank has no partition, since it could not output its part of the
 * result. */
kf_status kf_shuffle_find_skewed_buckets(const kf_shuffle *shuffle, kf_buffer *buckets);

/* Local. Pushes the records that this rank added to one input of a skewed bucket. */
kf_status kf_shuffle_peek(kf_shuffle *shuffle, const kf_skewed_bucket *bucket, size_t input_index,
                          kf_consumer *consumer);

/* Removes a skewed bucket from the shuffle. All ranks must remove the same buckets. */
void kf_shuffle_drop(kf_shuffle *shuffle, const kf_skewed_bucket *bucket);

#endif
