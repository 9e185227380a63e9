#include "exec/operator.h"

#include "comm/communicator.h"

static kf_status push_to_operator(kf_consumer *consumer, const kf_batch *batch)
{
    kf_operator *op = KF_CONTAINER_OF(consumer, kf_operator, consumer);
    kf_arena_reset(&op->scratch);
    KF_TRY(op->push(op, batch));
    consumer->is_finished |= op->next->is_finished;
    return KF_OK;
}

/* Each of a stage's operators holds its scratch at once, so later ones have a smaller share. */
static size_t get_scratch_limit(const kf_operator *op)
{
    constexpr int MIN_SCRATCH_BYTES = 256 << 10;
    return KF_MAX(kf_get_quota(op->consumer.env, KF_QUOTA_EVALUATION) / op->fused_count,
                  MIN_SCRATCH_BYTES);
}

/* The size of a result is unknown until it is computed. So slices halve when one exceeds the limit
 * and grow slowly otherwise, which costs nothing for each row. */
static kf_status push_in_slices(kf_consumer *consumer, const kf_batch *batch)
{
    kf_operator *op = KF_CONTAINER_OF(consumer, kf_operator, consumer);
    for (size_t first = 0; first < batch->rows;) {
        size_t count = KF_MIN(op->slice_rows, batch->rows - first);
        kf_batch slice =
            count == batch->rows ? *batch : kf_batch_slice(batch, first, count, op->slice_columns);
        kf_arena_reset(&op->scratch);
        op->scratch.byte_limit = count > 1 ? get_scratch_limit(op) : 0;
        op->scratch.is_over_limit = false;
        kf_status status = op->push(op, &slice);
        if (op->scratch.is_over_limit && consumer->env->error.status == KF_OK) {
            op->slice_rows = count / 2;
            continue;
        }
        KF_TRY(status);
        first += count;
        if (count == op->slice_rows)
            op->slice_rows = KF_MIN(count + count / 16 + 1, op->max_slice_rows);
        if (first < batch->rows)
            KF_TRY(kf_poll_error(op->stream.execution->comm));
    }
    consumer->is_finished |= op->next->is_finished;
    return KF_OK;
}

kf_status kf_operator_enable_slicing(kf_operator *op, size_t max_rows)
{
    op->consumer.push = push_in_slices;
    op->slice_rows = op->max_slice_rows = max_rows;
    op->slice_columns = kf_arena_array(&op->stream.execution->arena, op->input->schema->count,
                                       sizeof *op->slice_columns);
    return op->slice_columns ? KF_OK : KF_ENOMEM;
}

static kf_status run_operator(kf_operator *op)
{
    if (op->begin)
        KF_TRY(op->begin(op));
    KF_TRY(kf_produce_stream(op->input, &op->consumer));
    return op->end ? op->end(op) : KF_OK;
}

static kf_status produce_from_operator(kf_stream *stream, kf_consumer *consumer)
{
    kf_operator *op = (kf_operator *)stream;
    op->next = consumer;
    op->consumer.is_finished |= consumer->is_finished;
    kf_status status = run_operator(op);
    kf_arena_free(&op->scratch);
    return status;
}

size_t kf_count_fused_operators(const kf_stream *stream)
{
    return stream->produce == produce_from_operator ? ((const kf_operator *)stream)->fused_count
                                                    : 0;
}

size_t kf_get_stage_table_bytes(const kf_stream *stream)
{
    return stream->produce == produce_from_operator
               ? ((const kf_operator *)stream)->stage_table_bytes
               : 0;
}

void *kf_operator_new(size_t size, kf_stream *input, const kf_schema *schema, const char *name,
                      kf_status (*push)(kf_operator *op, const kf_batch *batch))
{
    kf_execution *execution = input->execution;
    kf_operator *op = kf_arena_zeroed(&execution->arena, 1, size);
    const char *stage = name ? kf_extend_stage_name(input, name) : input->name;
    if (!op || !stage || !schema)
        return nullptr;
    op->stream =
        (kf_stream){execution, schema, input->properties, stage, produce_from_operator, nullptr};
    kf_derive_narrow_properties(&op->stream, input, (kf_narrow_traits){.changes_partitions = true});
    op->consumer = (kf_consumer){.env = execution->env, .push = push_to_operator};
    op->input = input;
    op->scratch.env = execution->env;
    op->push = push;
    op->fused_count = kf_count_fused_operators(input) + 1;
    op->stage_table_bytes = kf_get_stage_table_bytes(input);
    return op;
}
