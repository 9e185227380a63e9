/* Distributed sample sort. The input is sampled directly if it supports that, or else materialized
 * while it is sampled. It is then range-partitioned by the splitters, and each bucket is sorted in
 * memory. */
#include "ops/sort/sort.h"

#include "exec/operator.h"
#include "ops/sort/bucket_sorter.h"
#include "shuffle/keyed_operator.h"

typedef struct global_sort {
    kf_keyed_operator op;
    kf_sort_order order;
    kf_range_partitioner partitioner;
    kf_bucket_sorter sorter;
} global_sort;

static kf_status partition_by_range(kf_keyed_operator *op, kf_stream *input, size_t)
{
    global_sort *self = (global_sort *)op;
    return kf_scatter_by_range(&self->partitioner, input->sample ? input : nullptr, op->shuffle,
                               false);
}

static kf_status open_global_sort(kf_keyed_operator *op)
{
    global_sort *self = (global_sort *)op;
    return kf_bucket_sorter_init(&self->sorter, &op->stream, self->order, op->output);
}

static void close_global_sort(kf_keyed_operator *op)
{
    kf_bucket_sorter_free(&((global_sort *)op)->sorter);
}

static kf_status sort_global_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    return kf_sort_bucket(&((global_sort *)op)->sorter, bucket);
}

static const kf_keyed_operator_ops global_sort_ops = {
    .partition_input = partition_by_range,
    .open = open_global_sort,
    .close = close_global_sort,
    .process_bucket = sort_global_bucket,
    .preserves_row_count = true,
};

kf_status kf_sort_stream(kf_stream *input, kf_sort_order order, kf_stream **output)
{
    kf_execution *execution = input->execution;
    global_sort *self = kf_keyed_operator_new(sizeof *self, &global_sort_ops, "sort", input,
                                              nullptr, order.count, input->schema);
    if (!self)
        return KF_ENOMEM;
    self->order = order;
    KF_TRY(kf_arena_defer(&execution->arena, kf_range_partitioner_free, &self->partitioner));
    KF_TRY(kf_range_partitioner_init(&self->partitioner, execution->comm, input->schema, order));
    kf_stream_properties properties = input->properties;
    KF_TRY(kf_sample_sort_input(&self->partitioner, input, &properties));

    kf_shuffle_config config = {
        .schemas = {input->schema},
        .input_count = 1,
        .partitions = kf_get_default_partition_count(execution->comm, properties.bytes)};
    config.buckets_per_partition =
        kf_choose_buckets_per_partition(execution->comm, config.partitions,
                                        properties.bytes + properties.rows * KF_SORTER_ROW_BYTES);
    KF_TRY(kf_shuffle_inputs(&self->op, config, output));
    return kf_explain(execution, "shuffle by range into %zu partitions", config.partitions);
}

typedef struct partition_sort {
    kf_operator op;
    kf_sort_order order;
    kf_bucket_sorter sorter;
    kf_range_partitioner partitioner;
    size_t partition;
} partition_sort;

static kf_status finish_partition(partition_sort *self)
{
    if (self->partitioner.store.rows > 0)
        KF_TRY(kf_sort_stored_partition(&self->sorter, &self->partitioner, self->partition));
    kf_range_partitioner_free(&self->partitioner);
    return KF_OK;
}

static kf_status push_partition_batch(kf_operator *op, const kf_batch *batch)
{
    partition_sort *self = (partition_sort *)op;
    if (batch->partition != self->partition) {
        KF_TRY(finish_partition(self));
        KF_TRY(kf_range_partitioner_init(&self->partitioner, op->stream.execution->comm,
                                         op->stream.schema, self->order));
        self->partition = batch->partition;
    }
    return kf_push_batch(&self->partitioner.consumer, batch);
}

static kf_status begin_partitions(kf_operator *op)
{
    partition_sort *self = (partition_sort *)op;
    kf_arena *arena = &op->stream.execution->arena;
    KF_TRY(kf_arena_defer(arena, kf_range_partitioner_free, &self->partitioner));
    KF_TRY(kf_arena_defer(arena, kf_bucket_sorter_free, &self->sorter));
    return kf_bucket_sorter_init(&self->sorter, &op->stream, self->order, op->next);
}

static kf_status end_partitions(kf_operator *op)
{
    partition_sort *self = (partition_sort *)op;
    KF_TRY(finish_partition(self));
    kf_bucket_sorter_free(&self->sorter);
    return KF_OK;
}

kf_status kf_sort_partitions_stream(kf_stream *input, kf_sort_order order, kf_stream **output)
{
    partition_sort *self = kf_operator_new(sizeof *self, input, input->schema, "sort partitions",
                                           push_partition_batch);
    if (!self)
        return KF_ENOMEM;
    self->op.begin = begin_partitions;
    self->op.end = end_partitions;
    self->order = order;
    self->partition = SIZE_MAX;
    *output = &self->op.stream;
    kf_derive_narrow_properties(*output, input,
                                (kf_narrow_traits){.unchanged_field_count = input->schema->count,
                                                   .is_one_to_one = true,
                                                   .changes_order = true});
    return KF_OK;
}
