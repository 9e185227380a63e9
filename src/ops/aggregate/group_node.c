/* The group-by-key and cogroup nodes. */
#include "base/provenance.h"
#include "ops/aggregate/group.h"
#include "plan/step.h"
#include "plan/unify_inputs.h"

#include <keyfold/transform.h>

static kf_status bind_group(kf_rdd *node, kf_execution *execution)
{
    const kf_schema *left = node->inputs[0]->schema;
    const kf_schema *right = node->inputs[1] ? node->inputs[1]->schema : nullptr;
    size_t added = right ? right->count - right->key_count : 0;
    kf_schema *schema = kf_schema_new(&execution->arena, left->count + added, left->key_count);
    if (!schema)
        return KF_ENOMEM;
    node->schema = schema;
    memcpy(schema->fields, left->fields, left->count * sizeof(kf_field));
    if (right) {
        KF_TRY(kf_unify_input_types(node, node->inputs[1]->schema, false, KF_COERCE_TO_COMMON,
                                    schema->fields));
        KF_TRY(kf_append_fields(&execution->arena, schema, left->count,
                                right->fields + right->key_count, added));
    }
    for (kf_field *field = schema->fields + left->key_count; field < schema->fields + schema->count;
         field++) {
        if (field->type.depth == KF_MAX_LIST_DEPTH)
            return kf_fail(execution->env, KF_ETYPE, "field \"%s\" would nest more than %d lists",
                           field->name, KF_MAX_LIST_DEPTH);
        field->type = kf_make_list_type(field->type);
    }
    return kf_declare_field_uses(execution->env, schema, schema->key_count, KF_USE_KEY);
}

static void mark_required_group(kf_rdd *node)
{
    size_t keys = node->schema->key_count;
    const bool *needed = node->needed + keys;
    for (size_t side = 0; side < 2 && node->inputs[side]; side++) {
        kf_rdd *input = node->inputs[side];
        input->ordered = true;
        kf_require_leading_columns(input, keys);
        for (size_t i = keys; i < input->schema->count; i++)
            input->needed[i] |= *needed++;
    }
}

static kf_status open_group(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                            kf_stream **output)
{
    size_t keys = node->schema->key_count;
    const kf_schema *schema = kf_make_required_schema(node, execution);
    if (!schema)
        return KF_ENOMEM;
    if (inputs[1])
        KF_TRY(kf_cast_inputs(node, inputs, node->schema, keys, KF_COERCE_TO_COMMON));
    return kf_group_stream(inputs[0], inputs[1], keys, schema, output);
}

static const kf_node_ops group_by_key_ops = {.name = "group-by-key",
                                             .bind = bind_group,
                                             .mark_required = mark_required_group,
                                             .open = open_group};

const kf_step_definition kf_group_by_key_step = {
    .spec = {.name = "group-by-key",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .summary = "each key with lists of its values",
             .details = "The lists keep the input's order.",
             .example = "read airports.csv then group-by-key"},
    .ops = &group_by_key_ops,
};

kf_rdd *kf_group_by_key(kf_rdd *rdd)
{
    return kf_build_unary_step(&kf_group_by_key_step, rdd, nullptr);
}

static const kf_node_ops cogroup_ops = {.name = "cogroup",
                                        .bind = bind_group,
                                        .mark_required = mark_required_group,
                                        .open = open_group};

const kf_step_definition kf_cogroup_step = {
    .spec = {.name = "cogroup",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .summary = "each key with lists of both sides' values",
             .details = "A side that lacks the key has empty lists.",
             .example = "read goals.csv then cogroup ages.csv"},
    .ops = &cogroup_ops,
};

kf_rdd *kf_cogroup(kf_rdd *left, kf_rdd *right)
{
    return kf_build_step(&kf_cogroup_step, left->context, left, right, nullptr);
}
