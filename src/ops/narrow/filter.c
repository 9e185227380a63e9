/* Filter: selects the records for which a condition is true.
 *
 * Only the columns that later operators read are gathered. The cardinality estimates remain those
 * of the input: an overestimate is safe, while an underestimate could cause a large dataset to be
 * broadcast. */
#include "ops/narrow/filter.h"

#include "data/selection_vector.h"
#include "expr/expr.h"
#include "plan/step.h"

typedef struct filter_operator {
    kf_operator op;
    kf_bound_expr *condition;
} filter_operator;

kf_status kf_push_selected(kf_operator *op, const kf_batch *batch, const uint8_t *selection)
{
    kf_batch selected = {op->stream.schema, batch->columns, batch->rows, batch->partition};
    if (!memchr(selection, 0, batch->rows))
        return kf_push_batch(op->next, &selected);
    uint32_t *rows = kf_arena_array(&op->scratch, batch->rows, sizeof *rows);
    if (!rows)
        return KF_ENOMEM;
    size_t count = kf_select_rows(selection, batch->rows, rows);
    if (count == 0)
        return KF_OK;
    KF_TRY(kf_batch_gather(&op->scratch, &selected, rows, count, &selected));
    return kf_push_batch(op->next, &selected);
}

static kf_status filter_batch(kf_operator *op, const kf_batch *batch)
{
    kf_column mask;
    KF_TRY(kf_evaluate_expr(((filter_operator *)op)->condition, batch, &op->scratch, &mask));
    return kf_push_selected(op, batch, mask.values); /* the value of a null is false */
}

static kf_stream *create_filter_stream(kf_stream *input, kf_bound_expr *condition,
                                       const kf_schema *schema)
{
    filter_operator *filter =
        kf_operator_new(sizeof *filter, input, schema, "filter", filter_batch);
    if (!filter || kf_operator_enable_slicing(&filter->op, KF_BATCH_ROWS) != KF_OK)
        return nullptr;
    filter->condition = condition;
    filter->op.consumer.accepts_spilled_lists = !kf_expr_reads_list_items(condition);
    kf_derive_filter_properties(&filter->op.stream, input);
    return &filter->op.stream;
}

typedef struct filter_arguments {
    const char *text;
    const kf_expr *expr;
    kf_bound_expr *condition; /* during an action */
} filter_arguments;

static kf_status bind_filter(kf_rdd *node, kf_execution *execution)
{
    filter_arguments *args = node->arguments;
    node->schema = node->inputs[0]->schema;
    return kf_bind_condition(&execution->arena, args->expr, node->schema, &args->condition);
}

static void mark_required_filter(kf_rdd *node)
{
    const filter_arguments *args = node->arguments;
    kf_forward_requirements(node);
    kf_collect_expr_fields(args->condition, node->inputs[0]->needed);
}

static kf_status open_filter(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                             kf_stream **output)
{
    const filter_arguments *args = node->arguments;
    *output =
        create_filter_stream(inputs[0], args->condition, kf_make_required_schema(node, execution));
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_filter(kf_rdd *node)
{
    filter_arguments *args = node->arguments;
    return kf_parse_expr(&node->arena, args->text, &args->expr);
}

static const kf_node_ops filter_ops = {"filter", .bind = bind_filter,
                                       .mark_required = mark_required_filter, .open = open_filter};

const kf_step_definition kf_filter_step = {
    .spec = {.name = "filter",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"condition", "'EXPR'", KF_VALUE_EXPRESSION,
                           KF_MEMBER(filter_arguments, text)}},
             .summary = "keep the records for which it is true",
             .example = "read goals.csv then filter 'goals > 22 and player != \"Ronaldo\"'"},
    .arguments_size = sizeof(filter_arguments),
    .ops = &filter_ops,
    .prepare = prepare_filter,
};

kf_rdd *kf_filter(kf_rdd *rdd, const char *condition)
{
    return kf_build_unary_step(&kf_filter_step, rdd, &(filter_arguments){.text = condition});
}
