/* Recursive (Grace) hash partitioning, which splits a bucket until each part fits in a table or has
 * a single key. */
#ifndef KF_SHUFFLE_RECURSIVE_PARTITION_H
#define KF_SHUFFLE_RECURSIVE_PARTITION_H

#include "shuffle/shuffle.h"

/* The estimated size of a table of the bucket's first input, or of both inputs. */
uint64_t kf_estimate_table_bytes(const kf_bucket *bucket, bool includes_both_inputs);

/* Whether this is the sub-bucket in which kf_bucket_split_by_hash() isolated one key. */
bool kf_is_isolated_key_bucket(const kf_bucket *bucket);

/* kf_bucket_split(), and moves all records into the sub-buckets by their first `key_count`
 * fields. */
kf_status kf_bucket_split_by_hash(kf_bucket *bucket, size_t key_count, uint64_t bytes);

#endif
