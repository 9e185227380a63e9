/* Bernoulli sampling, as a function of the seed and the global row number. */
#include "data/cast.h"
#include "data/hash.h"
#include "exec/row_estimate.h"
#include "expr/expr.h"
#include "ops/narrow/filter.h"
#include "ops/narrow/row_number.h"
#include "plan/step.h"

typedef struct sample_operator {
    kf_operator op;
    uint64_t position;
    uint64_t seed_hash;
    double fraction;
    kf_bound_expr *fractions;
} sample_operator;

/* A counter-based random number, uniform in [0, 2^53): a function of only the seed and the row
 * number. */
static inline int64_t draw_random(const sample_operator *self, size_t row)
{
    const uint64_t golden_ratio_increment = UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)(kf_mix_hash(self->seed_hash +
                                 (self->position + row + 1) * golden_ratio_increment) >>
                     11);
}

static kf_status draw_by_key(sample_operator *self, const kf_batch *batch, uint8_t *selection)
{
    kf_arena *scratch = &self->op.scratch;
    kf_field field = {"fraction", kf_get_expr_type(self->fractions)};
    kf_column column;
    KF_TRY(kf_evaluate_expr(self->fractions, batch, scratch, &column));
    KF_TRY(kf_cast_column(scratch, &field, column, batch->rows, kf_make_scalar_type(KF_FLOAT64),
                          &column, nullptr));
    const double *fractions = column.values;
    for (size_t row = 0; row < batch->rows; row++) {
        if (kf_is_null(column, row))
            return kf_fail(scratch->env, KF_EDATA, "the fraction to sample is null for some key");
        if (!(fractions[row] >= 0 && fractions[row] <= 1))
            return kf_fail(scratch->env, KF_EDATA,
                           "the fraction to sample must be from 0 to 1, not %g", fractions[row]);
        selection[row] = draw_random(self, row) < (int64_t)(fractions[row] * 0x1p53);
    }
    return KF_OK;
}

static kf_status sample_batch(kf_operator *op, const kf_batch *batch)
{
    sample_operator *self = (sample_operator *)op;
    uint8_t *restrict selection = kf_arena_array(&op->scratch, batch->rows, 1);
    if (!selection)
        return KF_ENOMEM;
    int64_t bound = (int64_t)(self->fraction * 0x1p53);
    if (self->fractions)
        KF_TRY(draw_by_key(self, batch, selection));
    else
        for (size_t row = 0; row < batch->rows; row++)
            selection[row] = draw_random(self, row) < bound;
    self->position += batch->rows;
    return kf_push_selected(op, batch, selection);
}

static kf_status create_sample_stream(kf_stream *input, double fraction, kf_bound_expr *fractions,
                                      uint64_t seed, const kf_schema *schema, kf_stream **output)
{
    uint64_t first;
    KF_TRY(kf_compute_global_row_offset(&input, &first));
    sample_operator *self = kf_operator_new(sizeof *self, input, schema, "sample", sample_batch);
    if (!self)
        return KF_ENOMEM;
    *self = (sample_operator){self->op, first, kf_mix_hash(seed), fraction, fractions};
    if (fractions)
        KF_TRY(kf_operator_enable_slicing(&self->op, KF_BATCH_ROWS));
    self->op.consumer.accepts_spilled_lists = !fractions || !kf_expr_reads_list_items(fractions);
    kf_stream_properties *properties = &self->op.stream.properties;
    kf_derive_filter_properties(&self->op.stream, input);
    if (!fractions && fraction < 1)
        kf_set_row_estimate(properties, (uint64_t)((double)properties->rows * fraction));
    *output = &self->op.stream;
    return KF_OK;
}

typedef struct sample_arguments {
    uint64_t seed;
    double fraction;
    const char *text;
    const kf_expr *expr;      /* if set, computes the fraction */
    kf_bound_expr *fractions; /* during an action */
} sample_arguments;

static kf_status bind_sample(kf_rdd *node, kf_execution *execution)
{
    sample_arguments *args = node->arguments;
    node->schema = node->inputs[0]->schema;
    if (!args->expr)
        return KF_OK;
    KF_TRY(kf_bind_expr(&execution->arena, args->expr, node->schema, "fraction", &args->fractions));
    kf_type type = kf_get_expr_type(args->fractions);
    if (!kf_is_scalar(type) || !kf_is_number(type.kind))
        return kf_fail(execution->env, KF_ETYPE, "the fraction to sample must be a number, not %s",
                       kf_type_name(type).text);
    return KF_OK;
}

static void mark_required_sample(kf_rdd *node)
{
    const sample_arguments *args = node->arguments;
    kf_mark_required_in_order(node);
    if (args->expr)
        kf_collect_expr_fields(args->fractions, node->inputs[0]->needed);
}

static kf_status open_sample(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                             kf_stream **output)
{
    const sample_arguments *args = node->arguments;
    return create_sample_stream(inputs[0], args->fraction, args->fractions, args->seed,
                                kf_make_required_schema(node, execution), output);
}

static kf_status prepare_sample(kf_rdd *node)
{
    sample_arguments *args = node->arguments;
    if (args->text)
        return kf_parse_expr(&node->arena, args->text, &args->expr);
    if (!(args->fraction >= 0 && args->fraction <= 1))
        return kf_fail(node->arena.env, KF_EUSAGE,
                       "the fraction to sample must be from 0 to 1, not %g", args->fraction);
    return KF_OK;
}

static const kf_node_ops sample_ops = {"sample", .bind = bind_sample,
                                       .mark_required = mark_required_sample, .open = open_sample};

static const kf_parameter sample_options[] = {
    {"seed", "N", KF_VALUE_COUNT, "the random seed", .default_value = "0",
     KF_MEMBER(sample_arguments, seed)},
    {},
};

const kf_step_definition kf_sample_step = {
    .spec = {.name = "sample",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"fraction", "FRACTION", KF_VALUE_FRACTION,
                           KF_MEMBER(sample_arguments, fraction)}},
             .options = sample_options,
             .summary = "keep each record with this probability",
             .details = "The selection depends only on the seed and the record's index.",
             .example = "range 100 then sample 0.05 --seed 7"},
    .arguments_size = sizeof(sample_arguments),
    .ops = &sample_ops,
    .prepare = prepare_sample,
};

const kf_step_definition kf_sample_by_key_step = {
    .spec = {.name = "sample-by-key",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"fraction", "'EXPR'", KF_VALUE_EXPRESSION,
                           KF_MEMBER(sample_arguments, text)}},
             .options = sample_options,
             .is_library_only = true,
             .summary = "sample with a probability for each key"},
    .arguments_size = sizeof(sample_arguments),
    .ops = &sample_ops,
    .prepare = prepare_sample,
};

kf_rdd *kf_sample(kf_rdd *rdd, double fraction, uint64_t seed)
{
    return kf_build_unary_step(&kf_sample_step, rdd,
                               &(sample_arguments){.seed = seed, .fraction = fraction});
}

kf_rdd *kf_sample_by_key(kf_rdd *rdd, const char *fraction, uint64_t seed)
{
    return kf_build_unary_step(&kf_sample_by_key_step, rdd,
                               &(sample_arguments){.seed = seed, .text = fraction});
}
