/* Hash partitioning, shared by the hash-based operators. */
#ifndef KF_SHUFFLE_HASH_PARTITION_H
#define KF_SHUFFLE_HASH_PARTITION_H

#include "shuffle/shuffle.h"

/* Whether the stream is partitioned by the hash of its first `key_count` fields. */
bool kf_is_hash_partitioned(const kf_stream *stream, size_t key_count);

/* Configures a shuffle of one or two inputs (`right` may be nullptr). It adopts the
 * partition count of an input that is already hash-partitioned, so that this input does not
 * move. */
kf_shuffle_config kf_make_hash_shuffle_config(const kf_stream *left, const kf_stream *right,
                                              size_t key_count);

/* Maps hashes to [0, count). Each `split_depth` uses a different hash function. */
void kf_assign_hash_buckets(const uint64_t *hashes, size_t rows, unsigned split_depth, size_t count,
                            uint32_t *restrict buckets);

/* Local. Adds records to buckets by their hashes. */
kf_status kf_shuffle_add_by_hash(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                                 const uint64_t *hashes);

/* Collective. kf_run_stage(), also explaining whether the shuffle that `consumer` feeds will move
 * records. */
kf_status kf_run_hash_stage(kf_stream *input, const kf_shuffle *shuffle, size_t key_count,
                            kf_consumer *consumer, const char *sink_name);

/* Collective. Runs the stage that writes `input` to input `input_index` of the shuffle. */
kf_status kf_partition_by_hash(kf_stream *input, kf_shuffle *shuffle, size_t input_index,
                               size_t key_count, const char *sink_name);

#endif
