#include "ops/asof/asof_node.h"

#include "base/name_list.h"
#include "base/provenance.h"
#include "data/cast.h"
#include "ops/asof/asof_join.h"
#include "plan/unify_inputs.h"

typedef struct asof_arguments {
    const char *names[2];
    const char *tolerance;
    bool is_global;
    kf_asof_spec spec; /* completed during an action */
} asof_arguments;

static kf_status bind_asof_fields(kf_rdd *node, kf_env *env)
{
    asof_arguments *args = node->arguments;
    kf_asof_spec *spec = &args->spec;
    const kf_field *fields[2];
    for (size_t i = 0; i < 2; i++) {
        KF_TRY(kf_find_field(env, node->inputs[i]->schema, args->names[i], &spec->fields[i].field));
        if (spec->fields[i].field < spec->key_count)
            return kf_fail(env, KF_EUSAGE,
                           "the as-of field \"%s\" is a key field, so only equal values would "
                           "match; choose the key with \a--on\a, or ignore it with \a--global\a",
                           args->names[i]);
        fields[i] = &node->inputs[i]->schema->fields[spec->fields[i].field];
        KF_TRY(kf_require_distances(env, fields[i], "an as-of join"));
        KF_TRY(kf_declare_use(env, fields[i]->provenance, KF_USE_ORDER));
    }
    if (!kf_are_types_compatible(fields[0]->type, fields[1]->type))
        return kf_fail(env, KF_ETYPE,
                       "an as-of join cannot compare field \"%s\" (%s) with field \"%s\" (%s)",
                       fields[0]->name, kf_type_name(fields[0]->type).text, fields[1]->name,
                       kf_type_name(fields[1]->type).text);
    spec->type = kf_get_common_type(fields[0]->type, fields[1]->type);
    if (args->tolerance)
        kf_parse_distance(args->tolerance, spec->type.kind, &spec->tolerance);
    return KF_OK;
}

static kf_status bind_asof(kf_rdd *node, kf_execution *execution)
{
    asof_arguments *args = node->arguments;
    const kf_schema *left = node->inputs[0]->schema, *right = node->inputs[1]->schema;
    args->spec.key_count = args->is_global ? 0 : left->key_count;
    size_t first_value = args->is_global ? 0 : right->key_count;
    size_t added = right->count - first_value;
    kf_schema *schema = kf_schema_new(&execution->arena, left->count + added, left->key_count);
    if (!schema)
        return KF_ENOMEM;
    node->schema = schema;
    memcpy(schema->fields, left->fields, left->count * sizeof(kf_field));
    KF_TRY(bind_asof_fields(node, execution->env));
    if (!args->is_global)
        KF_TRY(kf_unify_input_types(node, right, false, KF_COERCE_TO_LEFT, schema->fields));
    return kf_append_fields(&execution->arena, schema, left->count, right->fields + first_value,
                            added);
}

static void mark_required_asof(kf_rdd *node)
{
    const kf_asof_spec *spec = &((const asof_arguments *)node->arguments)->spec;
    kf_rdd *left = node->inputs[0], *right = node->inputs[1];
    for (size_t i = 0; i < 2; i++) {
        kf_require_leading_columns(node->inputs[i], spec->key_count);
        node->inputs[i]->needed[spec->fields[i].field] = true;
    }
    right->ordered = true;
    for (size_t i = 0; i < left->schema->count; i++)
        left->needed[i] |= node->needed[i];
    for (size_t i = spec->key_count; i < right->schema->count; i++)
        right->needed[i] |= node->needed[left->schema->count + i - spec->key_count];
}

static kf_status open_asof(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                           kf_stream **output)
{
    kf_asof_spec *spec = &((asof_arguments *)node->arguments)->spec;
    spec->schema = kf_make_required_schema(node, execution);
    if (!spec->schema)
        return KF_ENOMEM;
    KF_TRY(kf_cast_inputs(node, inputs, node->schema, spec->key_count, KF_COERCE_TO_LEFT));
    return kf_asof_join_stream(inputs[0], inputs[1], spec, output);
}

static const kf_node_ops asof_ops = {"join", .bind = bind_asof, .mark_required = mark_required_asof,
                                     .open = open_asof};

static kf_status parse_options(kf_rdd *node, const kf_join_options *options)
{
    asof_arguments *args = node->arguments;
    kf_env *env = node->arena.env;
    kf_name_value *names;
    size_t count;
    KF_TRY(kf_split_names(&node->arena, options->asof, '=', &names, &count));
    if (count != 1)
        return kf_fail(env, KF_EUSAGE, "\a--asof\a takes one field or F=G, not \"%s\"",
                       options->asof);
    if (options->how != KF_INNER && options->how != KF_LEFT)
        return kf_fail(env, KF_EUSAGE, "an as-of join requires \a--how inner\a or \a--how left\a");
    if ((unsigned)options->direction > KF_ASOF_NEAREST)
        return kf_fail(env, KF_EUSAGE, "join: %d is not a valid value of \"direction\"",
                       (int)options->direction);
    if (options->on && options->is_global)
        return kf_fail(env, KF_EUSAGE, "\a--global\a ignores the key, so it excludes \a--on\a");
    if (options->tolerance &&
        !kf_parse_distance(options->tolerance, KF_FLOAT64, &args->spec.tolerance))
        return kf_fail(env, KF_EUSAGE, "\a--tolerance\a must be a number from 0, not \"%s\"",
                       options->tolerance);
    args->names[0] = kf_node_add_string_argument(node, names->name);
    args->names[1] = kf_node_add_string_argument(node, names->value ? names->value : names->name);
    args->tolerance = kf_node_add_string_argument(node, options->tolerance);
    args->is_global = kf_node_add_integer_argument(node, options->is_global);
    args->spec.has_tolerance = options->tolerance != nullptr;
    args->spec.keeps_unmatched = kf_node_add_integer_argument(node, options->how == KF_LEFT);
    args->spec.direction = kf_node_add_integer_argument(node, options->direction);
    return KF_OK;
}

kf_rdd *kf_create_asof_node(kf_rdd *left, kf_rdd *right, const kf_join_options *options)
{
    kf_rdd *node = kf_node_new(left->context, &asof_ops, left, right, sizeof(asof_arguments));
    if (node->arguments)
        (void)parse_options(node, options); /* kf_node_finish() stores any error */
    return kf_node_finish(node);
}
