/* A shuffle with more buckets than KF_QUOTA_BUCKET_INDEX can index. Its records travel through an
 * *outer* shuffle whose coarse buckets are ranges of buckets, with their bucket in an extra column.
 * The owner of a range then divides it by a local shuffle. These are the implementations of
 * shuffle/shuffle.h for it. */
#ifndef KF_SHUFFLE_COARSE_BUCKETS_H
#define KF_SHUFFLE_COARSE_BUCKETS_H

#include "shuffle/shuffle_state.h"

bool kf_needs_coarse_buckets(const kf_env *env, kf_shuffle_config config);

kf_status kf_coarse_buckets_init(kf_shuffle *shuffle);
void kf_coarse_buckets_free(kf_shuffle *shuffle);

kf_status kf_coarse_buckets_add(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                                const uint32_t *buckets);
kf_status kf_coarse_buckets_count(kf_shuffle *shuffle);
uint64_t kf_coarse_buckets_get_local_rows(const kf_shuffle *shuffle, size_t input_index);
kf_status kf_coarse_buckets_visit(kf_shuffle *shuffle, const kf_consumer *output,
                                  kf_bucket_visitor *visitor, void *state);

#endif
