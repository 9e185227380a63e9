/* User-defined filters and partitioners. */
#include "ops/udf/udf_map.h"

#include "exec/operator.h"
#include "ops/narrow/filter.h"

typedef struct udf_filter {
    kf_operator op;
    const kf_udf *function;
    kf_udf_context udf_context;
} udf_filter;

static kf_status evaluate_predicate(udf_filter *self, const kf_batch *input_batch,
                                    uint8_t *selection)
{
    const kf_udf *function = self->function;
    kf_udf_context *udf_context = &self->udf_context;
    if (function->batch_predicate) {
        function->batch_predicate(&udf_context->call, input_batch, (bool *)selection);
        kf_udf_end_call(udf_context);
        return udf_context->status;
    }
    const char *records;
    KF_TRY(kf_export_batch(&self->op.scratch, function->input_binding.type, input_batch, &records));
    kf_test_fn *predicate = function->predicate;
    size_t stride = function->input_binding.type->size, rows = input_batch->rows;
    for (size_t row = 0; row < rows; row++) {
        selection[row] = predicate(&udf_context->call, records + row * stride);
        if (!kf_udf_end_call(udf_context))
            break;
    }
    return udf_context->status;
}

static kf_status filter_batch(kf_operator *op, const kf_batch *batch)
{
    udf_filter *self = (udf_filter *)op;
    uint8_t *selection = kf_arena_zeroed(&op->scratch, batch->rows, 1);
    if (!selection)
        return KF_ENOMEM;
    kf_batch input_batch;
    self->udf_context.call.partition = batch->partition;
    KF_TRY(kf_convert_udf_input(&op->scratch, &self->function->input_binding, batch, &input_batch));
    KF_TRY(evaluate_predicate(self, &input_batch, selection));
    return kf_push_selected(op, batch, selection);
}

kf_status kf_udf_filter_stream(kf_stream *input, const kf_udf *function, kf_stream **output)
{
    udf_filter *self =
        kf_operator_new(sizeof *self, input, input->schema, function->operator_name, filter_batch);
    if (!self)
        return KF_ENOMEM;
    KF_TRY(kf_udf_context_init(&self->udf_context, &input->execution->arena, function->user,
                               nullptr, nullptr));
    self->function = function;
    self->udf_context.call.partitions = input->properties.partitions;
    kf_derive_filter_properties(&self->op.stream, input);
    *output = &self->op.stream;
    return KF_OK;
}

typedef struct udf_partitioner {
    kf_partitioner partitioner;
    const kf_udf *function;
    kf_udf_context udf_context;
    size_t partitions;
} udf_partitioner;

static kf_status assign_partitions(kf_partitioner *partitioner, const kf_batch *batch,
                                   uint32_t *partitions)
{
    udf_partitioner *self = (udf_partitioner *)partitioner;
    const kf_udf *function = self->function;
    kf_udf_context *udf_context = &self->udf_context;
    kf_arena *scratch = &udf_context->output_arena; /* otherwise unused, as nothing is emitted */
    kf_arena_reset(scratch);
    kf_batch input_batch;
    const char *records;
    KF_TRY(kf_convert_udf_input(scratch, &function->input_binding, batch, &input_batch));
    KF_TRY(kf_export_batch(scratch, function->input_binding.type, &input_batch, &records));

    udf_context->call.partition = batch->partition;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t partition_id = function->partitioner(
            &udf_context->call, records + row * function->input_binding.type->size);
        partitions[row] = (uint32_t)(partition_id % self->partitions);
        if (!kf_udf_end_call(udf_context))
            break;
    }
    return udf_context->status;
}

kf_status kf_udf_partitioner_new(kf_stream *input, const kf_udf *function, size_t partitions,
                                 kf_partitioner **output)
{
    udf_partitioner *self = kf_arena_zeroed(&input->execution->arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    KF_TRY(kf_udf_context_init(&self->udf_context, &input->execution->arena, function->user,
                               nullptr, nullptr));
    self->partitioner.assign_partitions = assign_partitions;
    self->function = function;
    self->partitions = partitions;
    self->udf_context.call.partitions = input->properties.partitions;
    *output = &self->partitioner;
    return KF_OK;
}
