/* The join node, and the steps join and subtract-by-key. */
#include "ops/join/join_node.h"

#include "base/name_list.h"
#include "ops/asof/asof_node.h"
#include "ops/join/join.h"
#include "ops/join/join_table.h"
#include "plan/context.h"
#include "plan/step.h"
#include "plan/unify_inputs.h"

#include <keyfold/transform.h>

static size_t count_join_fields(const kf_rdd *node)
{
    const kf_schema *left = node->inputs[0]->schema;
    return ((const kf_join_arguments *)node->arguments)->matches_all_fields ? left->count
                                                                            : left->key_count;
}

static kf_coercion_target get_coercion_target(kf_join_kind kind)
{
    return kind == KF_FULL    ? KF_COERCE_TO_COMMON
           : kind == KF_RIGHT ? KF_COERCE_TO_RIGHT
                              : KF_COERCE_TO_LEFT;
}

kf_status kf_bind_join(kf_rdd *node, kf_execution *execution)
{
    kf_join_arguments *args = node->arguments;
    KF_TRY(kf_bind_record_pairing(node, execution, &args->pairing));
    const kf_schema *left = node->inputs[0]->schema;
    const kf_schema *right = args->pairing.right_schema;
    size_t added = kf_is_semi_or_anti(args->kind) ? 0 : right->count - right->key_count;
    kf_schema *schema = kf_schema_new(&execution->arena, left->count + added, left->key_count);
    if (!schema)
        return KF_ENOMEM;
    node->schema = schema;
    memcpy(schema->fields, left->fields, left->count * sizeof(kf_field));
    KF_TRY(kf_unify_input_types(node, right, args->matches_all_fields,
                                get_coercion_target(args->kind), schema->fields));
    return kf_append_fields(&execution->arena, schema, left->count,
                            right->fields + right->key_count, added);
}

void kf_mark_required_join(kf_rdd *node)
{
    kf_rdd *left = node->inputs[0];
    kf_rdd *right = node->inputs[1];
    size_t keys = count_join_fields(node);
    kf_require_leading_columns(left, keys);
    kf_require_leading_columns(right, keys);
    for (size_t i = keys; i < node->schema->count; i++)
        *(i < left->schema->count ? &left->needed[i]
                                  : &right->needed[i - left->schema->count + keys]) |=
            node->needed[i];
}

kf_status kf_open_join(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                       kf_stream **output)
{
    const kf_join_arguments *args = node->arguments;
    size_t keys = count_join_fields(node);
    const kf_schema *schema = kf_make_required_schema(node, execution);
    if (!schema)
        return KF_ENOMEM;
    KF_TRY(kf_reorder_right_fields(&args->pairing, &inputs[1]));
    KF_TRY(kf_cast_inputs(node, inputs, node->schema, keys, get_coercion_target(args->kind)));
    return kf_join_stream(inputs[0], inputs[1], keys, args->kind, schema, output);
}

static const kf_node_ops join_ops = {.name = "join",
                                     .bind = kf_bind_join,
                                     .mark_required = kf_mark_required_join,
                                     .open = kf_open_join};

static kf_status prepare_join(kf_rdd *node)
{
    kf_join_arguments *args = node->arguments;
    args->pairing.by = KF_BY_POSITION;
    const char *option = args->options.direction   ? "direction"
                         : args->options.tolerance ? "tolerance"
                         : args->options.is_global ? "global"
                                                   : nullptr;
    if (option)
        return kf_fail(node->arena.env, KF_EUSAGE, "\a--%s\a requires \a--asof\a", option);
    return KF_OK;
}

/* Converts "F=G,H" into the key of each side: "`F`,`H`" and "`G`,`H`". */
static kf_status split_key_fields(kf_arena *arena, const char *text, const char *keys[2])
{
    kf_name_value *names;
    size_t count;
    KF_TRY(kf_split_names(arena, text, '=', &names, &count));
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) {
            const char *name = side && names[i].value ? names[i].value : names[i].name;
            keys[side] =
                kf_arena_printf(arena, "%s%s`%s`", i ? keys[side] : "", i ? "," : "", name);
            if (!keys[side])
                return KF_ENOMEM;
        }
    }
    return KF_OK;
}

static kf_rdd *create_join_node(const kf_step_definition *step, kf_rdd *left, kf_rdd *right,
                                const kf_join_arguments *args)
{
    kf_join_options options = args->options;
    options.how = args->kind;
    return options.asof ? kf_create_asof_node(left, right, &options)
                        : kf_create_step_node(step, left->context, left, right, args);
}

static kf_rdd *expand_join(const kf_step_definition *step, kf_context *context, kf_rdd *left,
                           kf_rdd *right, const void *arguments)
{
    const kf_join_arguments *args = arguments;
    kf_arena arena = {.env = &context->env};
    const char *keys[2] = {};
    bool has_keys = args->options.on && split_key_fields(&arena, args->options.on, keys) == KF_OK;
    if (has_keys) {
        left = kf_key_by(left, keys[0]);
        right = kf_key_by(right, keys[1]);
    }
    kf_arena_free(&arena);
    kf_rdd *joined = create_join_node(step, left, right, args); /* stores any error from above */
    return has_keys ? kf_release_and_return(left, kf_release_and_return(right, joined)) : joined;
}

static kf_status prepare_subtract_by_key(kf_rdd *node)
{
    kf_join_arguments *args = node->arguments;
    args->kind = KF_ANTI;
    return prepare_join(node);
}

static const kf_choice join_kind_choices[] = {{"inner", KF_INNER},
                                              {"left", KF_LEFT},
                                              {"right", KF_RIGHT},
                                              {"full", KF_FULL},
                                              {"semi", KF_SEMI},
                                              {"anti", KF_ANTI},
                                              {}};

static const kf_choice direction_choices[] = {
    {"backward", KF_ASOF_BACKWARD}, {"forward", KF_ASOF_FORWARD}, {"nearest", KF_ASOF_NEAREST}, {}};

static const kf_parameter join_options[] = {
    {"how", nullptr, KF_VALUE_CHOICE, "the join type", .choices = join_kind_choices,
     .default_value = "inner", KF_MEMBER(kf_join_arguments, kind)},
    {"on", "F[=G],...", KF_VALUE_FIELDS, "key this dataset by F and OTHER by G first",
     KF_MEMBER(kf_join_arguments, options.on)},
    {"asof", "F[=G]", KF_VALUE_FIELDS, "match only OTHER's record with the greatest G up to F",
     KF_MEMBER(kf_join_arguments, options.asof)},
    {"direction", nullptr, KF_VALUE_CHOICE, "which side of F an as-of join searches",
     .choices = direction_choices, .default_value = "backward",
     KF_MEMBER(kf_join_arguments, options.direction)},
    {"tolerance", "X", KF_VALUE_NAME, "the greatest distance from F; seconds for timestamps",
     KF_MEMBER(kf_join_arguments, options.tolerance)},
    {"global", nullptr, KF_VALUE_FLAG, "an as-of join that ignores the keys",
     KF_MEMBER(kf_join_arguments, options.is_global)},
    {},
};

const kf_step_definition kf_join_step = {
    .spec = {.name = "join",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .options = join_options,
             .summary = "pair the records that have equal keys",
             .details =
                 "It gives the key, this dataset's value, then OTHER's. Key fields are matched by "
                 "position. A field of OTHER whose name is already used gets _right appended.",
             .example = "read ages.csv then join salaries.csv --how left"},
    .arguments_size = sizeof(kf_join_arguments),
    .ops = &join_ops,
    .prepare = prepare_join,
    .expand = expand_join,
};

const kf_step_definition kf_subtract_by_key_step = {
    .spec = {.name = "subtract-by-key",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .summary = "keep the records whose key OTHER lacks",
             .example = "read people.csv then subtract-by-key ages.csv"},
    .arguments_size = sizeof(kf_join_arguments),
    .ops = &join_ops,
    .prepare = prepare_subtract_by_key,
};

kf_rdd *kf_join(kf_rdd *left, kf_rdd *right, kf_join_kind kind)
{
    return kf_build_step(&kf_join_step, left->context, left, right,
                         &(kf_join_arguments){.kind = kind});
}

kf_rdd *kf_join_with_options(kf_rdd *left, kf_rdd *right, const kf_join_options *options)
{
    kf_join_arguments args = {.options = options ? *options : (kf_join_options){}};
    args.kind = args.options.how;
    return kf_build_step(&kf_join_step, left->context, left, right, &args);
}

kf_rdd *kf_subtract_by_key(kf_rdd *left, kf_rdd *right)
{
    return kf_build_step(&kf_subtract_by_key_step, left->context, left, right, nullptr);
}
