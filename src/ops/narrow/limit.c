/* Limit: selects the records whose global row number is less than a count. */
#include "ops/narrow/limit.h"

#include "exec/row_estimate.h"
#include "ops/narrow/row_number.h"
#include "plan/step.h"

typedef struct limit_arguments {
    uint64_t count;
} limit_arguments;

typedef struct limit_operator {
    kf_operator op;
    uint64_t remaining;
} limit_operator;

static kf_status limit_batch(kf_operator *op, const kf_batch *batch)
{
    limit_operator *self = (limit_operator *)op;
    kf_batch prefix = *batch;
    prefix.rows = KF_MIN(batch->rows, self->remaining);
    self->remaining -= prefix.rows;
    op->consumer.is_finished |= self->remaining == 0;
    return kf_push_batch(op->next, &prefix);
}

/* Selects this rank's first `local_count` records, of at most `count` in total. */
static kf_stream *limit_locally(kf_stream *input, uint64_t local_count, uint64_t count)
{
    limit_operator *self =
        kf_operator_new(sizeof *self, input, input->schema, "limit", limit_batch);
    if (!self)
        return nullptr;
    self->remaining = local_count;
    self->op.consumer.is_finished = local_count == 0;
    self->op.consumer.accepts_spilled_lists = true;
    kf_stream_properties *properties = &self->op.stream.properties;
    kf_set_row_estimate(properties, KF_MIN(properties->rows, count));
    kf_derive_limit_properties(&self->op.stream, input, local_count);
    return &self->op.stream;
}

kf_status kf_limit_stream(kf_stream *input, uint64_t count, kf_stream **output)
{
    uint64_t first;
    if (!kf_has_known_row_counts(input))
        input = limit_locally(input, count, count); /* no rank needs to store more */
    if (!input)
        return KF_ENOMEM;
    KF_TRY(kf_compute_global_row_offset(&input, &first));
    *output = limit_locally(input, count - KF_MIN(first, count), count);
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status open_limit(kf_rdd *node, kf_execution *, kf_stream **inputs, kf_stream **output)
{
    return kf_limit_stream(inputs[0], ((const limit_arguments *)node->arguments)->count, output);
}

static const kf_node_ops limit_ops = {"limit", .mark_required = kf_mark_required_in_order,
                                      .open = open_limit, .needs_final_types = true};

const kf_step_definition kf_limit_step = {
    .spec = {.name = "limit",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"count", "N", KF_VALUE_COUNT, KF_MEMBER(limit_arguments, count)}},
             .summary = "keep the first N records",
             .example = "read goals.csv then limit 2"},
    .arguments_size = sizeof(limit_arguments),
    .ops = &limit_ops,
};

kf_rdd *kf_limit(kf_rdd *rdd, uint64_t count)
{
    return kf_build_unary_step(&kf_limit_step, rdd, &(limit_arguments){count});
}
