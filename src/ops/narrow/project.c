/* Projection nodes, which select, reorder and rename fields. None of them copies a value. */
#include "exec/project.h"
#include "base/name_list.h"
#include "data/field_map.h"
#include "plan/step.h"

#include <keyfold/pairs.h>
#include <keyfold/transform.h>

typedef struct projection_arguments projection_arguments;

/* Sets `column_map`, `count` and `key_count`. */
typedef void column_chooser(projection_arguments *args, const kf_schema *input);

struct projection_arguments {
    const char *text; /* the field list, if the step has one */
    column_chooser *choose;
    kf_name_value *names;
    size_t name_count;
    /* During an action. */
    size_t *named_fields; /* the field of each name */
    bool *is_named;       /* for each field */
    size_t *column_map;
    size_t count, key_count;
};

static void select_range(projection_arguments *args, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        args->column_map[args->count++] = i;
}

static void select_unnamed(projection_arguments *args, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (!args->is_named[i])
            args->column_map[args->count++] = i;
}

static void select_named(projection_arguments *args, size_t first, size_t end)
{
    for (size_t i = 0; i < args->name_count; i++)
        if (args->named_fields[i] >= first && args->named_fields[i] < end)
            args->column_map[args->count++] = args->named_fields[i];
}

static void end_key(projection_arguments *args)
{
    args->key_count = args->count;
}

static void choose_select(projection_arguments *args, const kf_schema *input)
{
    select_named(args, 0, input->key_count);
    end_key(args);
    select_named(args, input->key_count, input->count);
}

static void choose_drop(projection_arguments *args, const kf_schema *input)
{
    select_unnamed(args, 0, input->key_count);
    end_key(args);
    select_unnamed(args, input->key_count, input->count);
}

static void choose_key_by(projection_arguments *args, const kf_schema *input)
{
    select_named(args, 0, input->count);
    end_key(args);
    select_unnamed(args, 0, input->count);
}

static void choose_keys(projection_arguments *args, const kf_schema *input)
{
    select_range(args, 0, input->key_count);
    end_key(args);
}

static void choose_values(projection_arguments *args, const kf_schema *input)
{
    select_range(args, input->key_count, input->count);
}

static void choose_swap(projection_arguments *args, const kf_schema *input)
{
    choose_values(args, input);
    end_key(args);
    select_range(args, 0, args->count ? input->key_count : 0);
}

static void choose_all(projection_arguments *args, const kf_schema *input)
{
    choose_keys(args, input);
    choose_values(args, input);
}

static kf_status find_names(projection_arguments *args, const kf_schema *input, kf_arena *arena)
{
    args->named_fields = kf_arena_array(arena, args->name_count, sizeof *args->named_fields);
    args->is_named = kf_arena_zeroed(arena, input->count, sizeof *args->is_named);
    if (!args->named_fields || !args->is_named)
        return KF_ENOMEM;
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, input, input->count));
    for (size_t i = 0; i < args->name_count; i++) {
        KF_TRY(kf_field_map_find(arena->env, &fields, args->names[i].name, &args->named_fields[i]));
        if (args->is_named[args->named_fields[i]])
            return kf_fail(arena->env, KF_EUSAGE, "field \"%s\" is named twice",
                           args->names[i].name);
        args->is_named[args->named_fields[i]] = true;
    }
    return KF_OK;
}

static kf_status rename_fields(const projection_arguments *args, kf_schema *schema, kf_env *env)
{
    for (size_t i = 0; i < args->name_count; i++) {
        if (!args->names[i].value)
            return kf_fail(env, KF_EUSAGE, "rename takes OLD=NEW, not \"%s\"", args->names[i].name);
        schema->fields[args->named_fields[i]].name = args->names[i].value;
    }
    return kf_check_distinct_names(env, schema);
}

static kf_status bind_projection(kf_rdd *node, kf_execution *execution)
{
    projection_arguments *args = node->arguments;
    const kf_schema *input = node->inputs[0]->schema;
    KF_TRY(find_names(args, input, &execution->arena));
    args->column_map = kf_arena_array(&execution->arena, input->count, sizeof *args->column_map);
    if (!args->column_map)
        return KF_ENOMEM;
    args->count = args->key_count = 0;
    args->choose(args, input);
    if (args->count == 0)
        return kf_fail(execution->env, KF_EUSAGE, "%s: %s", node->ops->name,
                       args->name_count ? "no field would be left"
                                        : "the records have a key but no value");
    kf_schema *schema = kf_schema_new(&execution->arena, args->count, KF_MAX(args->key_count, 1));
    if (!schema)
        return KF_ENOMEM;
    for (size_t i = 0; i < args->count; i++)
        schema->fields[i] = input->fields[args->column_map[i]];
    node->schema = schema;
    if (args->choose == choose_swap)
        node->swap = (kf_field_swap){args->count, args->key_count};
    return args->choose == choose_all ? rename_fields(args, schema, execution->env) : KF_OK;
}

static void mark_required_projection(kf_rdd *node)
{
    const projection_arguments *args = node->arguments;
    node->inputs[0]->ordered |= node->ordered;
    for (size_t i = 0; i < args->count; i++)
        node->inputs[0]->needed[args->column_map[i]] |= node->needed[i];
}

static kf_status open_projection(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                 kf_stream **output)
{
    const projection_arguments *args = node->arguments;
    *output =
        kf_project_stream(inputs[0], kf_make_required_schema(node, execution), args->column_map);
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_projection(kf_rdd *node, column_chooser *choose)
{
    projection_arguments *args = node->arguments;
    args->choose = choose;
    return args->text ? kf_split_names(&node->arena, args->text, choose == choose_all ? '=' : 0,
                                       &args->names, &args->name_count)
                      : KF_OK;
}

#define PROJECTION(step)                                                                           \
    {.name = (step),                                                                               \
     .bind = bind_projection,                                                                      \
     .mark_required = mark_required_projection,                                                    \
     .open = open_projection}

static kf_status prepare_select(kf_rdd *node)
{
    return prepare_projection(node, choose_select);
}

static const kf_node_ops select_ops = PROJECTION("select");

const kf_step_definition kf_select_step = {
    .spec = {.name = "select",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"fields", "FIELDS", KF_VALUE_FIELDS,
                           KF_MEMBER(projection_arguments, text)}},
             .summary = "keep these fields",
             .details = "The key fields that remain stay the key, in front. If none does, the "
                        "first field is the key.",
             .example = "read goals.csv then select goals"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &select_ops,
    .prepare = prepare_select,
};

kf_rdd *kf_select(kf_rdd *rdd, const char *fields)
{
    return kf_build_unary_step(&kf_select_step, rdd, &(projection_arguments){.text = fields});
}

static kf_status prepare_drop(kf_rdd *node)
{
    return prepare_projection(node, choose_drop);
}

static const kf_node_ops drop_ops = PROJECTION("drop");

const kf_step_definition kf_drop_step = {
    .spec = {.name = "drop",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"fields", "FIELDS", KF_VALUE_FIELDS,
                           KF_MEMBER(projection_arguments, text)}},
             .summary = "remove these fields",
             .example = "read goals.csv then drop goals"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &drop_ops,
    .prepare = prepare_drop,
};

kf_rdd *kf_drop(kf_rdd *rdd, const char *fields)
{
    return kf_build_unary_step(&kf_drop_step, rdd, &(projection_arguments){.text = fields});
}

static kf_status prepare_rename(kf_rdd *node)
{
    return prepare_projection(node, choose_all);
}

static const kf_node_ops rename_ops = PROJECTION("rename");

const kf_step_definition kf_rename_step = {
    .spec = {.name = "rename",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"renamings", "OLD=NEW", KF_VALUE_EXPRESSION, .repeats = true,
                           KF_MEMBER(projection_arguments, text)}},
             .summary = "rename fields",
             .example = "read goals.csv then rename player=name goals=scored"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &rename_ops,
    .prepare = prepare_rename,
};

kf_rdd *kf_rename(kf_rdd *rdd, const char *renamings)
{
    return kf_build_unary_step(&kf_rename_step, rdd, &(projection_arguments){.text = renamings});
}

static kf_status prepare_key_by(kf_rdd *node)
{
    return prepare_projection(node, choose_key_by);
}

static const kf_node_ops key_by_ops = PROJECTION("key-by");

const kf_step_definition kf_key_by_step = {
    .spec = {.name = "key-by",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .operands = {{"fields", "FIELDS", KF_VALUE_FIELDS,
                           KF_MEMBER(projection_arguments, text)}},
             .summary = "make these fields the key",
             .details = "They move to the front.",
             .example = "read goals.csv then key-by goals"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &key_by_ops,
    .prepare = prepare_key_by,
};

kf_rdd *kf_key_by(kf_rdd *rdd, const char *fields)
{
    return kf_build_unary_step(&kf_key_by_step, rdd, &(projection_arguments){.text = fields});
}

static kf_status prepare_keys(kf_rdd *node)
{
    return prepare_projection(node, choose_keys);
}

static const kf_node_ops keys_ops = PROJECTION("keys");

const kf_step_definition kf_keys_step = {
    .spec = {.name = "keys",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .summary = "keep the key fields",
             .example = "read goals.csv then keys"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &keys_ops,
    .prepare = prepare_keys,
};

kf_rdd *kf_keys(kf_rdd *rdd)
{
    return kf_build_unary_step(&kf_keys_step, rdd, nullptr);
}

static kf_status prepare_values(kf_rdd *node)
{
    return prepare_projection(node, choose_values);
}

static const kf_node_ops values_ops = PROJECTION("values");

const kf_step_definition kf_values_step = {
    .spec = {.name = "values",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .summary = "keep the value fields",
             .example = "read goals.csv then values"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &values_ops,
    .prepare = prepare_values,
};

kf_rdd *kf_values(kf_rdd *rdd)
{
    return kf_build_unary_step(&kf_values_step, rdd, nullptr);
}

static kf_status prepare_swap(kf_rdd *node)
{
    return prepare_projection(node, choose_swap);
}

static const kf_node_ops swap_ops = PROJECTION("swap");

const kf_step_definition kf_swap_step = {
    .spec = {.name = "swap",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .summary = "exchange the key and the value",
             .example = "read goals.csv then swap"},
    .arguments_size = sizeof(projection_arguments),
    .ops = &swap_ops,
    .prepare = prepare_swap,
};

kf_rdd *kf_swap(kf_rdd *rdd)
{
    return kf_build_unary_step(&kf_swap_step, rdd, nullptr);
}
