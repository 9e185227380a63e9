#include "shuffle/hash_partition.h"

#include "base/cpu.h"
#include "data/hash.h"
#include "exec/operator.h"
#include "shuffle/shuffle_state.h"

bool kf_is_hash_partitioned(const kf_stream *stream, size_t key_count)
{
    return stream && stream->properties.partitioning == KF_PARTITIONING_HASH &&
           stream->schema->key_count == key_count;
}

kf_shuffle_config kf_make_hash_shuffle_config(const kf_stream *left, const kf_stream *right,
                                              size_t key_count)
{
    kf_communicator *comm = left->execution->comm;
    uint64_t bytes = left->properties.bytes + (right ? right->properties.bytes : 0);
    kf_shuffle_config config = {.schemas = {left->schema, right ? right->schema : nullptr},
                                .input_count = right ? 2 : 1,
                                .partitions =
                                    key_count ? kf_get_default_partition_count(comm, bytes) : 1};
    const kf_stream *larger =
        right && right->properties.bytes > left->properties.bytes ? right : left;
    const kf_stream *smaller = larger == left ? right : left;
    if (kf_is_hash_partitioned(larger, key_count))
        config.partitions = larger->properties.partitions;
    else if (smaller && kf_is_hash_partitioned(smaller, key_count))
        config.partitions = smaller->properties.partitions;
    config.buckets_per_partition =
        key_count ? kf_choose_buckets_per_partition(comm, config.partitions, bytes) : 1;
    return config;
}

/* kf_hash_to_range() in 32-bit halves, which SIMD units can multiply. */
KF_ALWAYS_INLINE void map_hashes_to_buckets(const uint64_t *hashes, size_t rows, uint32_t count,
                                            uint32_t *restrict buckets)
{
    for (size_t i = 0; i < rows; i++) {
        uint64_t low = (uint64_t)(uint32_t)hashes[i] * count;
        buckets[i] =
            (uint32_t)(((uint64_t)(uint32_t)(hashes[i] >> 32) * count + (low >> 32)) >> 32);
    }
}
KF_DEFINE_AVX2_CLONE(void, map_hashes_to_buckets,
                     (const uint64_t *hashes, size_t rows, uint32_t count, uint32_t *buckets),
                     hashes, rows, count, buckets)

void kf_assign_hash_buckets(const uint64_t *hashes, size_t rows, unsigned split_depth, size_t count,
                            uint32_t *restrict buckets)
{
    if (split_depth == 0)
        KF_DISPATCH(map_hashes_to_buckets, hashes, rows, (uint32_t)count, buckets);
    else
        for (size_t i = 0; i < rows; i++)
            buckets[i] = (uint32_t)kf_hash_to_range(kf_mix_hash(hashes[i] + split_depth), count);
}

kf_status kf_shuffle_add_by_hash(kf_shuffle *shuffle, size_t schema_index, const kf_batch *batch,
                                 const uint64_t *hashes)
{
    uint32_t buckets[KF_BATCH_ROWS];
    kf_assign_hash_buckets(hashes, batch->rows, shuffle->split_depth, shuffle->buckets, buckets);
    return kf_shuffle_add(shuffle, schema_index, batch, buckets);
}

kf_status kf_run_hash_stage(kf_stream *input, const kf_shuffle *shuffle, size_t key_count,
                            kf_consumer *consumer, const char *sink_name)
{
    size_t partitions = shuffle->config.partitions;
    KF_TRY(kf_run_stage(input, consumer, sink_name));
    if (kf_is_hash_partitioned(input, key_count) && input->properties.partitions == partitions)
        return kf_explain(input->execution,
                          "shuffle skipped: already in %zu partitions by this key", partitions);
    return kf_explain(input->execution, "shuffle by key into %zu partition%s", partitions,
                      partitions == 1 ? "" : "s");
}

typedef struct hash_partitioner {
    kf_consumer consumer;
    kf_shuffle *shuffle;
    size_t input_index, key_count;
} hash_partitioner;

static kf_status partition_batch(kf_consumer *consumer, const kf_batch *batch)
{
    hash_partitioner *self = (hash_partitioner *)consumer;
    uint64_t hashes[KF_BATCH_ROWS];
    kf_hash_keys(batch, self->key_count, hashes);
    return kf_shuffle_add_by_hash(self->shuffle, self->input_index, batch, hashes);
}

kf_status kf_partition_by_hash(kf_stream *input, kf_shuffle *shuffle, size_t input_index,
                               size_t key_count, const char *sink_name)
{
    hash_partitioner self = {
        {.env = input->execution->env, .push = partition_batch}, shuffle, input_index, key_count};
    KF_TRY(kf_run_hash_stage(input, shuffle, key_count, &self.consumer, sink_name));
    return kf_shuffle_writer_seal(&shuffle->writers[input_index]);
}
