/* Map: computes fields from expressions. The other fields pass through without being copied.
 *
 * Every expression is evaluated, even if its result is unused, so that whether a map fails does not
 * depend on later operators. */
#include "exec/operator.h"
#include "exec/row_estimate.h"
#include "expr/expr.h"
#include "plan/step.h"

typedef struct field_mapping {
    size_t field; /* of the output */
    kf_bound_expr *expr;
} field_mapping;

typedef struct map_operator {
    kf_operator op;
    const field_mapping *mappings;
    size_t count;
    kf_column *columns;
} map_operator;

static kf_status map_batch(kf_operator *op, const kf_batch *batch)
{
    map_operator *map = (map_operator *)op;
    kf_batch output = kf_batch_slice(batch, 0, batch->rows, map->columns);
    output.schema = op->stream.schema;
    for (size_t i = 0; i < map->count; i++) {
        kf_column result;
        KF_TRY(kf_evaluate_expr(map->mappings[i].expr, &output, &op->scratch, &result));
        map->columns[map->mappings[i].field] = result;
    }
    return kf_push_batch(op->next, &output);
}

static kf_stream *create_map_stream(kf_stream *input, const field_mapping *mappings, size_t count,
                                    const kf_schema *schema)
{
    map_operator *map = kf_operator_new(sizeof *map, input, schema, "map", map_batch);
    if (!map)
        return nullptr;
    map->mappings = mappings;
    map->count = count;
    map->columns = kf_arena_zeroed(&input->execution->arena, schema->count, sizeof(kf_column));
    map->op.consumer.accepts_spilled_lists = true;
    kf_stream_properties *properties = &map->op.stream.properties;
    kf_narrow_traits traits = {.unchanged_field_count = schema->count, .is_one_to_one = true};

    size_t computed_width = 0;
    for (size_t i = 0; i < count; i++) {
        computed_width += kf_type_width(kf_get_expr_type(mappings[i].expr));
        traits.unchanged_field_count = KF_MIN(traits.unchanged_field_count, mappings[i].field);
        if (kf_expr_reads_list_items(mappings[i].expr))
            map->op.consumer.accepts_spilled_lists = false;
    }
    kf_derive_narrow_properties(&map->op.stream, input, traits);
    kf_field computed = {.type = kf_make_opaque_type(computed_width)};
    kf_env *env = input->execution->env;
    /* A batch may get much wider here. */
    size_t max_rows = KF_MIN(kf_get_batch_capacity(env, schema),
                             kf_get_batch_capacity(env, &(kf_schema){&computed, 1, 1}));
    properties->bytes = kf_mul_div(properties->bytes, kf_get_row_width(schema),
                                   KF_MAX(kf_get_row_width(input->schema), 1));
    properties->bytes = KF_MAX(properties->bytes,
                               kf_multiply_saturating(properties->rows, kf_get_row_width(schema)));
    return map->columns && kf_operator_enable_slicing(&map->op, max_rows) == KF_OK ? &map->op.stream
                                                                                   : nullptr;
}

typedef struct map_arguments {
    const char *text;
    kf_assignment *assignments;
    size_t count;

    /* During an action. */
    field_mapping *mappings;
    bool *is_live; /* for each field */
} map_arguments;

static kf_status bind_map(kf_rdd *node, kf_execution *execution)
{
    map_arguments *args = node->arguments;
    const kf_schema *input = node->inputs[0]->schema;
    kf_schema *schema =
        kf_schema_new(&execution->arena, input->count + args->count, input->key_count);
    args->mappings = kf_arena_array(&execution->arena, args->count, sizeof *args->mappings);
    args->is_live = kf_arena_array(&execution->arena, input->count + args->count, sizeof(bool));
    if (!schema || !args->mappings || !args->is_live)
        return KF_ENOMEM;
    memcpy(schema->fields, input->fields, input->count * sizeof(kf_field));
    schema->count = input->count;
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, &execution->arena, schema, input->count + args->count));
    for (size_t i = 0; i < args->count; i++) {
        const char *name = args->assignments[i].name;
        field_mapping *mapping = &args->mappings[i];
        KF_TRY(kf_bind_indexed_expr(&execution->arena, args->assignments[i].expr, &fields, name,
                                    &mapping->expr));
        mapping->field = kf_field_map_get_index(&fields, name);
        if (mapping->field == SIZE_MAX)
            mapping->field = schema->count++;
        schema->fields[mapping->field] = (kf_field){name, kf_get_expr_type(mapping->expr),
                                                    kf_get_bound_expr_provenance(mapping->expr)};
    }
    node->schema = schema;
    return KF_OK;
}

/* Backward liveness analysis: a field is live from its assignment to its last use. */
static void mark_required_map(kf_rdd *node)
{
    const map_arguments *args = node->arguments;
    kf_rdd *input = node->inputs[0];
    memcpy(args->is_live, node->needed, node->schema->count * sizeof(bool));
    for (size_t i = args->count; i-- > 0;) {
        args->is_live[args->mappings[i].field] = false;
        kf_collect_expr_fields(args->mappings[i].expr, args->is_live);
    }
    for (size_t i = 0; i < input->schema->count; i++)
        input->needed[i] |= args->is_live[i];
    input->ordered |= node->ordered;
}

static kf_status open_map(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                          kf_stream **output)
{
    const map_arguments *args = node->arguments;
    *output = create_map_stream(inputs[0], args->mappings, args->count,
                                kf_make_required_schema(node, execution));
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_map(kf_rdd *node)
{
    map_arguments *args = node->arguments;
    KF_TRY(kf_parse_assignments(&node->arena, args->text, &args->assignments, &args->count));
    for (size_t i = 0; i < args->count; i++)
        if (!args->assignments[i].name)
            return kf_fail(node->arena.env, KF_EUSAGE,
                           "map needs a field to assign to, as in 'result = %.200s'",
                           args->assignments[i].text);
    return KF_OK;
}

static const kf_node_ops map_ops = {"map", .bind = bind_map, .mark_required = mark_required_map,
                                    .open = open_map};

const kf_step_definition kf_map_step = {
    .spec = {.name = "map",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .operands = {{"assignments", "'F = EXPR'", KF_VALUE_EXPRESSION, .repeats = true,
                           KF_MEMBER(map_arguments, text)}},
             .summary = "compute fields",
             .details = "F is replaced in place, or appended. An assignment sees those before it. "
                        "Expressions are written as in Python.",
             .example = "read goals.csv then map 'twice = goals * 2' 'name = upper(player)'"},
    .arguments_size = sizeof(map_arguments),
    .ops = &map_ops,
    .prepare = prepare_map,
};

kf_rdd *kf_map(kf_rdd *rdd, const char *assignments)
{
    return kf_build_unary_step(&kf_map_step, rdd, &(map_arguments){.text = assignments});
}
