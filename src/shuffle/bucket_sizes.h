/* The sizes of the buckets that a rank owns. No rank learns those of another rank's buckets. */
#ifndef KF_SHUFFLE_BUCKET_SIZES_H
#define KF_SHUFFLE_BUCKET_SIZES_H

#include "shuffle/shuffle_state.h"

/* Collective unless the shuffle is local. From the sealed writers, sets the shuffle's `rows`,
 * `bytes`, `source_sizes` and `totals`, with one all-to-all and one allreduce. */
kf_status kf_exchange_bucket_sizes(kf_shuffle *shuffle);

/* Sets the sizes of `bucket`, counted over all ranks' buckets, to 0 if this rank owns it. */
void kf_clear_bucket_sizes(kf_shuffle *shuffle, size_t bucket);

#endif
