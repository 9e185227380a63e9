/* A bucket is usually too large because of one key, which no hash function can split. So the most
 * frequent key of the first batch is isolated in the last sub-bucket. */
#include "shuffle/recursive_partition.h"

#include "data/hash.h"
#include "hash_table/group_hash_table.h"
#include "shuffle/hash_partition.h"
#include "shuffle/shuffle_state.h"

constexpr int TABLE_BYTES_PER_ROW = 12;

uint64_t kf_estimate_table_bytes(const kf_bucket *bucket, bool includes_both_inputs)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < 2; i++)
        if (includes_both_inputs || i == bucket->shuffle->first_input)
            bytes += bucket->bytes[i] + bucket->rows[i] * TABLE_BYTES_PER_ROW;
    return bytes;
}

bool kf_is_isolated_key_bucket(const kf_bucket *bucket)
{
    return bucket->shuffle->split_depth > 0 && bucket->index == bucket->shuffle->buckets - 1;
}

typedef struct repartitioner {
    kf_consumer consumer;
    kf_shuffle *sub_buckets;
    kf_group_hash_table isolated_key;
    size_t key_count, input_index;
} repartitioner;

/* Boyer-Moore majority vote: a row with the majority hash, if there is one. */
static size_t find_majority_row(const uint64_t *hashes, size_t rows)
{
    size_t candidate = 0;
    size_t votes = 0;
    for (size_t i = 0; i < rows; i++) {
        candidate = votes ? candidate : i;
        votes = hashes[i] == hashes[candidate] ? votes + 1 : votes - 1;
    }
    return candidate;
}

static kf_status isolate_majority_key(repartitioner *self, const kf_batch *batch,
                                      const uint64_t *hashes)
{
    size_t row = find_majority_row(hashes, batch->rows);
    kf_column *columns = kf_alloc(self->consumer.env, batch->schema->count * sizeof *columns);
    if (!columns)
        return KF_ENOMEM;
    kf_batch record = kf_batch_slice(batch, row, 1, columns);
    uint32_t group;
    kf_status status = kf_group_table_add(&self->isolated_key, &record, &hashes[row], &group);
    kf_free(self->consumer.env, columns);
    return status;
}

static kf_status repartition_batch(kf_consumer *consumer, const kf_batch *batch)
{
    repartitioner *self = (repartitioner *)consumer;
    uint64_t hashes[KF_BATCH_ROWS];
    uint32_t groups[KF_BATCH_ROWS];
    uint32_t buckets[KF_BATCH_ROWS];
    kf_hash_keys(batch, self->key_count, hashes);
    if (kf_get_group_count(&self->isolated_key) == 0)
        KF_TRY(isolate_majority_key(self, batch, hashes));
    kf_group_table_find(&self->isolated_key, batch, hashes, groups);
    uint32_t last = (uint32_t)self->sub_buckets->buckets - 1;
    kf_assign_hash_buckets(hashes, batch->rows, self->sub_buckets->split_depth, last, buckets);
    for (size_t i = 0; i < batch->rows; i++)
        buckets[i] = groups[i] == KF_NO_ROW ? buckets[i] : last;
    return kf_shuffle_add(self->sub_buckets, self->input_index, batch, buckets);
}

static kf_status repartition_inputs(repartitioner *self, const kf_bucket *bucket)
{
    const kf_shuffle *shuffle = bucket->shuffle;
    KF_TRY(kf_group_table_init(&self->isolated_key, self->consumer.env, shuffle->config.schemas[0],
                               self->key_count));
    for (size_t i = 0; i < shuffle->config.input_count; i++) {
        self->input_index = i ^ shuffle->first_input;
        KF_TRY(kf_bucket_read(bucket, self->input_index, &self->consumer));
        KF_TRY(kf_shuffle_writer_seal(&self->sub_buckets->writers[self->input_index]));
    }
    return KF_OK;
}

kf_status kf_bucket_split_by_hash(kf_bucket *bucket, size_t key_count, uint64_t bytes)
{
    KF_TRY(kf_bucket_split(bucket, bytes));
    repartitioner self = {
        .consumer = {.env = bucket->shuffle->comm->env, .push = repartition_batch},
        .sub_buckets = bucket->sub_buckets,
        .key_count = key_count};
    kf_status status = repartition_inputs(&self, bucket);
    kf_group_table_free(&self.isolated_key);
    return status;
}
