#include "shuffle/keyed_operator.h"

#include "exec/stage.h"
#include "shuffle/hash_partition.h"
#include "shuffle/recursive_partition.h"

static kf_status dispatch_bucket(void *state, kf_bucket *bucket)
{
    kf_keyed_operator *op = state;
    const kf_keyed_operator_ops *ops = op->ops;
    uint64_t bytes = kf_estimate_table_bytes(bucket, ops->buffers_both_inputs);
    if (!ops->process_oversized_key || bytes <= bucket->max_table_bytes)
        return ops->process_bucket(op, bucket);
    if (op->key_count == 0 || kf_is_isolated_key_bucket(bucket))
        return ops->process_oversized_key(op, bucket);
    return kf_bucket_split_by_hash(bucket, op->key_count, bytes);
}

static kf_status dispatch_skewed_bucket(void *state, kf_bucket *bucket)
{
    const kf_keyed_operator *op = state;
    const kf_communicator *comm = op->stream.execution->comm;
    bucket->partition =
        kf_get_first_partition(comm, comm->rank + 1, op->stream.properties.partitions) - 1;
    return dispatch_bucket(state, bucket);
}

static kf_status process_buckets(kf_keyed_operator *op)
{
    if (op->ops->open)
        KF_TRY(op->ops->open(op));
    KF_TRY(kf_shuffle_visit(op->shuffle, op->output, dispatch_bucket, op));
    if (op->skew_shuffle)
        KF_TRY(kf_shuffle_visit(op->skew_shuffle, op->output, dispatch_skewed_bucket, op));
    return KF_OK;
}

static kf_status produce_output(kf_stream *stream, kf_consumer *consumer)
{
    kf_keyed_operator *op = (kf_keyed_operator *)stream;
    op->output = consumer;
    kf_status status = process_buckets(op);
    if (op->ops->close)
        op->ops->close(op);
    return status;
}

void *kf_keyed_operator_new(size_t size, const kf_keyed_operator_ops *ops, const char *name,
                            kf_stream *left, kf_stream *right, size_t key_count,
                            const kf_schema *schema)
{
    kf_keyed_operator *op = kf_arena_zeroed(&left->execution->arena, 1, size);
    if (op)
        *op = (kf_keyed_operator){.stream = {.execution = left->execution,
                                             .schema = schema,
                                             .name = name,
                                             .produce = produce_output},
                                  .ops = ops,
                                  .inputs = {left, right},
                                  .key_count = key_count,
                                  .partitions_by_key_hash = !ops->partition_input};
    return op;
}

static void set_output_properties(kf_keyed_operator *op, size_t partitions)
{
    kf_shuffle_totals totals = kf_shuffle_get_totals(op->shuffle);
    kf_stream_properties *properties = &op->stream.properties;
    *properties = op->inputs[0]->properties;
    properties->partitions = partitions;
    kf_apply_measured_size(op->stream.execution, properties, KF_MAX(totals.rows[0], totals.rows[1]),
                           totals.bytes[0] + totals.bytes[1]);
    properties->local_rows =
        op->ops->preserves_row_count ? kf_shuffle_get_local_rows(op->shuffle, 0) : KF_UNKNOWN_ROWS;
    bool is_hashed = op->partitions_by_key_hash && !op->skew_shuffle;
    kf_derive_exchange_properties(
        &op->stream,
        (kf_distribution){is_hashed ? KF_DISTRIBUTION_HASHED : KF_DISTRIBUTION_ARBITRARY,
                          op->key_count});
}

kf_status kf_shuffle_inputs(kf_keyed_operator *op, kf_shuffle_config config, kf_stream **output)
{
    op->shuffle = kf_shuffle_new(op->stream.execution, config);
    if (!op->shuffle)
        return KF_ENOMEM;
    for (size_t i = 0; i < config.input_count; i++)
        KF_TRY(op->ops->partition_input
                   ? op->ops->partition_input(op, op->inputs[i], i)
                   : kf_partition_by_hash(op->inputs[i], op->shuffle, i, op->key_count, "scatter"));
    KF_TRY(kf_shuffle_count(op->shuffle));
    if (op->ops->prepare_read)
        KF_TRY(op->ops->prepare_read(op));
    set_output_properties(op, config.partitions);
    *output = &op->stream;
    return KF_OK;
}
