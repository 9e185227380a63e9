/* Repartition and coalesce: a shuffle in which each partition is one bucket, forwarded as it is
 * read. */
#include "shuffle/repartition.h"

#include "exec/operator.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"

typedef struct repartition_operator {
    kf_keyed_operator op;
    kf_consumer consumer;
    size_t partitions;
    kf_partitioner *partitioner;
} repartition_operator;

static kf_status partition_batch(kf_consumer *consumer, const kf_batch *batch)
{
    repartition_operator *self = KF_CONTAINER_OF(consumer, repartition_operator, consumer);
    uint32_t partitions[KF_BATCH_ROWS];
    KF_TRY(self->partitioner->assign_partitions(self->partitioner, batch, partitions));
    return kf_shuffle_add(self->op.shuffle, 0, batch, partitions);
}

static kf_status partition_input(kf_keyed_operator *op, kf_stream *input, size_t)
{
    repartition_operator *self = (repartition_operator *)op;
    if (!self->partitioner)
        return kf_partition_by_hash(input, op->shuffle, 0, op->key_count, "scatter");
    KF_TRY(kf_run_stage(input, &self->consumer, "scatter"));
    return kf_explain(input->execution, "shuffle into %zu partitions", self->partitions);
}

static kf_status forward_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    return kf_bucket_read(bucket, 0, op->output);
}

static const kf_keyed_operator_ops repartition_ops = {
    .partition_input = partition_input,
    .process_bucket = forward_bucket,
    .preserves_row_count = true,
};

kf_status kf_repartition_stream(kf_stream *input, size_t partitions, kf_partitioner *partitioner,
                                kf_stream **output)
{
    kf_execution *execution = input->execution;
    size_t key_count = input->schema->key_count;
    if (partitions == 0)
        partitions = kf_get_default_partition_count(execution->comm, input->properties.bytes);
    KF_TRY(kf_check_partition_count(execution->env, partitions));
    if (!partitioner && kf_is_hash_partitioned(input, key_count) &&
        input->properties.partitions == partitions) {
        *output = input;
        return kf_explain(execution, "shuffle skipped: already in %zu partitions by this key",
                          partitions);
    }
    repartition_operator *self = kf_keyed_operator_new(sizeof *self, &repartition_ops, "receive",
                                                       input, nullptr, key_count, input->schema);
    if (!self)
        return KF_ENOMEM;
    self->consumer = (kf_consumer){.env = execution->env, .push = partition_batch};
    self->partitions = partitions;
    self->partitioner = partitioner;
    self->op.partitions_by_key_hash = !partitioner;
    kf_shuffle_config config = {.schemas = {input->schema},
                                .input_count = 1,
                                .partitions = partitions,
                                .buckets_per_partition = 1,
                                .is_streamed = true};
    return kf_shuffle_inputs(&self->op, config, output);
}

typedef struct coalesce_partitioner {
    kf_partitioner partitioner;
    size_t from, to;
} coalesce_partitioner;

static kf_status assign_coalesced_partition(kf_partitioner *partitioner, const kf_batch *batch,
                                            uint32_t *partitions)
{
    const coalesce_partitioner *self = (coalesce_partitioner *)partitioner;
    uint32_t partition = (uint32_t)kf_mul_div(batch->partition, self->to, self->from);
    for (size_t i = 0; i < batch->rows; i++)
        partitions[i] = partition;
    return KF_OK;
}

kf_status kf_coalesce_stream(kf_stream *input, size_t partitions, kf_stream **output)
{
    coalesce_partitioner self = {
        {assign_coalesced_partition}, input->properties.partitions, partitions};
    return kf_repartition_stream(input, partitions, &self.partitioner, output);
}
