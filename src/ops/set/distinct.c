/* Distinct: a reduction by all fields, with no aggregates. */
#include "base/provenance.h"
#include "ops/aggregate/reduce.h"
#include "plan/step.h"

static kf_status bind_distinct(kf_rdd *node, kf_execution *execution)
{
    node->schema = node->inputs[0]->schema;
    return kf_declare_field_uses(execution->env, node->schema, node->schema->key_count, KF_USE_KEY);
}

static void mark_required_distinct(kf_rdd *node)
{
    kf_require_leading_columns(node->inputs[0], node->schema->count);
    /* Of 0.0 and -0.0, the first is output. */
    for (size_t i = 0; i < node->schema->count; i++)
        node->inputs[0]->ordered |= kf_is_float(node->schema->fields[i].type.kind);
}

static kf_status open_distinct(kf_rdd *node, kf_execution *, kf_stream **inputs, kf_stream **output)
{
    return kf_reduce_stream(inputs[0], node->schema->count, nullptr, 0, node->schema, output);
}

static const kf_node_ops distinct_ops = {.name = "distinct",
                                         .bind = bind_distinct,
                                         .mark_required = mark_required_distinct,
                                         .open = open_distinct};

const kf_step_definition kf_distinct_step = {
    .spec = {.name = "distinct",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .summary = "keep one of each record",
             .example = "read goals.csv then keys then distinct"},
    .ops = &distinct_ops,
};

kf_rdd *kf_distinct(kf_rdd *rdd)
{
    return kf_build_unary_step(&kf_distinct_step, rdd, nullptr);
}
