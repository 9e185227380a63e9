/* Reduce by key, as a hybrid hash aggregation: combine, shuffle, and aggregate each bucket in a
 * separate table. If that exceeds its limit it accepts no new keys, and their records go to a local
 * shuffle for a later pass. */
#include "ops/aggregate/reduce.h"

#include "ops/aggregate/combiner.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"

typedef struct reduce_operator {
    kf_keyed_operator op;
    kf_reduction reduction;
    kf_aggregate_hash_table table;
    double keys_per_row; /* in the previous bucket */
} reduce_operator;

typedef struct bucket_aggregator {
    kf_consumer consumer;
    kf_aggregate_hash_table *table;
    kf_bucket *bucket;
} bucket_aggregator;

static kf_status aggregate_batch(kf_consumer *consumer, const kf_batch *batch)
{
    bucket_aggregator *self = (bucket_aggregator *)consumer;
    kf_aggregate_hash_table *table = self->table;
    if (!self->bucket->sub_buckets) {
        if (kf_get_group_count(&table->keys) == 0 ||
            kf_aggregate_table_get_size(table) <= kf_get_max_bucket_bytes(consumer->env))
            return kf_aggregate_table_update(table, batch);
        KF_TRY(kf_bucket_split(self->bucket, self->bucket->bytes[0]));
    }
    size_t hit_count;
    return kf_aggregate_table_update_existing(table, batch, self->bucket->sub_buckets, &hit_count);
}

static kf_status reduce_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    reduce_operator *self = (reduce_operator *)op;
    kf_env *env = op->stream.execution->env;
    double rows = (double)bucket->rows[0];
    size_t max_keys = kf_get_max_bucket_bytes(env) / 64;
    KF_TRY(kf_aggregate_table_clear(&self->table,
                                    KF_MIN((size_t)(rows * self->keys_per_row), max_keys)));
    bucket_aggregator aggregator = {{.env = env, .push = aggregate_batch}, &self->table, bucket};
    KF_TRY(kf_bucket_read(bucket, 0, &aggregator.consumer));
    self->keys_per_row = (double)kf_get_group_count(&self->table.keys) / rows;
    return kf_aggregate_table_push_results(&self->table, bucket->partition, op->output);
}

static kf_status combine_input(kf_keyed_operator *op, kf_stream *input, size_t)
{
    return kf_combine_into_shuffle(input, &((reduce_operator *)op)->reduction, op->shuffle);
}

static kf_status open_reduce(kf_keyed_operator *op)
{
    reduce_operator *self = (reduce_operator *)op;
    return kf_aggregate_table_init(&self->table, op->stream.execution->env, &self->reduction);
}

static void close_reduce(kf_keyed_operator *op)
{
    kf_aggregate_table_free(&((reduce_operator *)op)->table);
}

static const kf_keyed_operator_ops reduce_ops = {
    .partition_input = combine_input,
    .open = open_reduce,
    .close = close_reduce,
    .process_bucket = reduce_bucket,
};

static const kf_schema *make_partial_schema(kf_stream *input, const kf_reduction *reduction)
{
    size_t count = reduction->key_count;
    for (size_t i = 0; i < reduction->aggregate_count; i++)
        count += reduction->aggregates[i]->state.count;
    kf_schema *partial = kf_schema_new(&input->execution->arena, count, reduction->key_count);
    if (!partial)
        return nullptr;
    kf_field *next = partial->fields;
    for (size_t i = 0; i < reduction->key_count; i++)
        *next++ = input->schema->fields[i];
    for (size_t i = 0; i < reduction->aggregate_count; i++)
        for (size_t j = 0; j < reduction->aggregates[i]->state.count; j++)
            *next++ = reduction->aggregates[i]->state.fields[j];
    return partial;
}

kf_status kf_reduce_stream(kf_stream *input, size_t key_count, kf_aggregate *const *aggregates,
                           size_t aggregate_count, const kf_schema *schema, kf_stream **output)
{
    reduce_operator *self = kf_keyed_operator_new(sizeof *self, &reduce_ops, "reduce", input,
                                                  nullptr, key_count, schema);
    if (!self)
        return KF_ENOMEM;
    self->reduction = (kf_reduction){key_count, aggregates, aggregate_count, nullptr, schema};
    self->reduction.partial = make_partial_schema(input, &self->reduction);
    if (!self->reduction.partial)
        return KF_ENOMEM;
    self->op.partitions_by_key_hash = true;
    kf_shuffle_config config = kf_make_hash_shuffle_config(input, nullptr, key_count);
    config.schemas[KF_PARTIAL] = self->reduction.partial;
    return kf_shuffle_inputs(&self->op, config, output);
}
