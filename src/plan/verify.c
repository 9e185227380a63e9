#include "plan/verify.h"

#include "data/compare.h"
#include "data/hash.h"
#include "data/table.h"
#include "storage/batch_store.h"

typedef struct property_verifier {
    kf_consumer consumer;
    kf_consumer *next;
    const kf_stream *stream;
    kf_schema key; /* the key fields before the first pruned one */
    kf_table first_key, last_key;
    size_t partition;
    uint64_t row_count;
} property_verifier;

static kf_status report_violation(const property_verifier *self, const char *violation)
{
    return kf_fail(self->consumer.env, KF_EDATA, "internal error: the stream \"%.200s\" %s",
                   self->stream->name, violation);
}

static bool claims_order(const property_verifier *self)
{
    kf_partitioning partitioning = self->stream->properties.partitioning;
    return self->key.count > 0 && (partitioning == KF_PARTITIONING_RANGE_ASCENDING ||
                                   partitioning == KF_PARTITIONING_RANGE_DESCENDING);
}

static kf_status verify_partition(property_verifier *self, size_t partition)
{
    const kf_stream_properties *properties = &self->stream->properties;
    const kf_communicator *comm = self->stream->execution->comm;
    if (partition >= properties->partitions)
        return report_violation(self, "has more partitions than it claims");
    if (properties->partitioning == KF_PARTITIONING_NONE)
        return KF_OK;
    if (partition < kf_get_first_partition(comm, comm->rank, properties->partitions) ||
        partition >= kf_get_first_partition(comm, comm->rank + 1, properties->partitions))
        return report_violation(self, "has a partition on a rank that does not own it");
    if (partition < self->partition)
        return report_violation(self, "has its partitions out of order");
    self->partition = partition;
    return KF_OK;
}

static kf_status verify_hashes(const property_verifier *self, const kf_batch *keys)
{
    uint64_t hashes[KF_BATCH_ROWS];
    kf_hash_keys(keys, self->key.count, hashes);
    for (size_t row = 0; row < keys->rows; row++)
        if (kf_hash_to_range(hashes[row], self->stream->properties.partitions) != keys->partition)
            return report_violation(self, "is not hash-partitioned as it claims");
    return KF_OK;
}

static bool are_in_order(const property_verifier *self, const kf_batch *earlier, size_t earlier_row,
                         const kf_batch *later, size_t later_row)
{
    int comparison = 0;
    for (size_t i = 0; i < self->key.count && comparison == 0; i++)
        comparison = kf_compare_values(self->key.fields[i].type, earlier->columns[i], earlier_row,
                                       later->columns[i], later_row);
    return self->stream->properties.partitioning == KF_PARTITIONING_RANGE_ASCENDING
               ? comparison <= 0
               : comparison >= 0;
}

static kf_status verify_order(kf_consumer *consumer, const kf_batch *keys)
{
    property_verifier *self = (property_verifier *)consumer;
    bool is_first = self->last_key.batch.rows == 0;
    bool is_sorted = is_first || are_in_order(self, &self->last_key.batch, 0, keys, 0);
    for (size_t row = 1; row < keys->rows && is_sorted; row++)
        is_sorted = are_in_order(self, keys, row - 1, keys, row);
    if (!is_sorted)
        return report_violation(self, "is not sorted as it claims");
    if (self->first_key.batch.rows == 0)
        KF_TRY(kf_table_append_rows(&self->first_key, keys, &(uint32_t){}, 1));
    kf_table_clear(&self->last_key);
    return kf_table_append_rows(&self->last_key, keys, &(uint32_t){(uint32_t)keys->rows - 1}, 1);
}

static kf_status verify_batch(kf_consumer *consumer, const kf_batch *batch)
{
    property_verifier *self = (property_verifier *)consumer;
    kf_batch keys = {&self->key, batch->columns, batch->rows, batch->partition};
    if (batch->rows > KF_BATCH_ROWS) /* NDEBUG removes the assertion in kf_push_batch() */
        return report_violation(self, "has a batch of more than KF_BATCH_ROWS");
    self->row_count += batch->rows;
    KF_TRY(verify_partition(self, batch->partition));
    if (claims_order(self))
        KF_TRY(verify_order(consumer, &keys));
    if (self->stream->properties.partitioning == KF_PARTITIONING_HASH && self->key.count > 0 &&
        self->key.count == self->stream->schema->key_count)
        KF_TRY(verify_hashes(self, &keys));
    KF_TRY(kf_push_batch(self->next, batch));
    consumer->is_finished = self->next->is_finished;
    return KF_OK;
}

/* Rank 0 verifies the order of the first and last keys of all ranks. */
static kf_status verify_order_across_ranks(property_verifier *self)
{
    kf_batch_store boundaries;
    kf_batch_store_init(&boundaries, self->stream->execution->comm, &self->key);
    kf_status status = kf_push_batch(&boundaries.consumer, &self->first_key.batch);
    if (status == KF_OK)
        status = kf_push_batch(&boundaries.consumer, &self->last_key.batch);
    kf_table_clear(&self->last_key);
    self->consumer.push = verify_order;
    self->consumer.is_finished = false;
    if (status == KF_OK)
        status = kf_batch_store_gather_ordered(&boundaries, false, &self->consumer);
    kf_batch_store_free(&boundaries);
    return status;
}

static kf_status verify_stream(property_verifier *self, kf_stream *stream)
{
    if (claims_order(self)) {
        KF_TRY(kf_table_init(&self->first_key, self->consumer.env, &self->key));
        KF_TRY(kf_table_init(&self->last_key, self->consumer.env, &self->key));
    }
    KF_TRY(stream->produce(stream, &self->consumer));
    uint64_t local_rows = stream->properties.local_rows;
    if (local_rows != KF_UNKNOWN_ROWS &&
        (self->next->is_finished ? self->row_count > local_rows : self->row_count != local_rows))
        return report_violation(self, "does not have the local row count that it claims");
    return claims_order(self) && stream->execution->comm->size > 1 ? verify_order_across_ranks(self)
                                                                   : KF_OK;
}

kf_status kf_produce_verified(kf_stream *stream, kf_consumer *consumer)
{
    const kf_schema *schema = stream->schema;
    size_t key_count = 0;
    while (key_count < schema->key_count && schema->fields[key_count].type.kind != KF_UNUSED)
        key_count++;
    property_verifier self = {.consumer = *consumer,
                              .next = consumer,
                              .stream = stream,
                              .key = kf_schema_slice(schema, 0, key_count)};
    self.consumer.push = verify_batch;
    self.consumer.accepts_spilled_lists = true;
    kf_status status = verify_stream(&self, stream);
    kf_table_free(&self.first_key);
    kf_table_free(&self.last_key);
    return status;
}
