/* The reduce-by-key and reduce nodes, which parse and bind built-in aggregates.
 *
 * Only the key and the operands of the aggregates that a later step reads are shuffled, and an
 * operand common to several of them is shuffled once. */
#include "base/provenance.h"
#include "exec/project.h"
#include "ops/aggregate/aggregate_call.h"
#include "plan/context.h"
#include "plan/step.h"

typedef struct reduce_arguments {
    const char *text;
    bool by_key;
    kf_parsed_aggregate *calls;
    size_t call_count;

    /* During an action. */
    size_t key_count;
    kf_aggregate_call *aggregates; /* one for each field after the key */
    size_t aggregate_count;
} reduce_arguments;

static kf_status parse_calls(kf_arena *arena, const char *text, reduce_arguments *args)
{
    kf_assignment *assignments;
    KF_TRY(kf_parse_assignments(arena, text, &assignments, &args->call_count));
    args->calls = kf_arena_zeroed(arena, args->call_count, sizeof *args->calls);
    if (!args->calls)
        return KF_ENOMEM;
    for (size_t i = 0; i < args->call_count; i++)
        KF_TRY(kf_parse_aggregate_call(arena->env, &assignments[i], &args->calls[i]));
    return KF_OK;
}

static kf_status bind_aggregates(kf_arena *arena, const kf_schema *input, reduce_arguments *args)
{
    size_t value_count = input->count - args->key_count;
    args->aggregate_count = 0;
    for (size_t i = 0; i < args->call_count; i++) {
        const kf_parsed_aggregate *parsed = &args->calls[i];
        if (!parsed->name && value_count == 0)
            return kf_fail(arena->env, KF_EUSAGE,
                           "\"%s\" applies to the value fields, and there are none; "
                           "\"count\" counts the records",
                           parsed->function->name);
        args->aggregate_count += parsed->name ? 1 : value_count;
    }
    kf_aggregate_call *next = args->aggregates =
        kf_arena_zeroed(arena, args->aggregate_count, sizeof *args->aggregates);
    if (!next)
        return KF_ENOMEM;
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, input, input->count));
    for (size_t i = 0; i < args->call_count; i++)
        for (size_t j = 0; j < (args->calls[i].name ? 1 : value_count); j++)
            KF_TRY(kf_bind_aggregate_call(arena, &fields, &args->calls[i], args->key_count + j,
                                          next++));
    return KF_OK;
}

static kf_status bind_reduce(kf_rdd *node, kf_execution *execution)
{
    reduce_arguments *args = node->arguments;
    const kf_schema *input = node->inputs[0]->schema;
    args->key_count = args->by_key ? input->key_count : 0;
    KF_TRY(kf_declare_field_uses(execution->env, input, args->key_count, KF_USE_KEY));
    KF_TRY(bind_aggregates(&execution->arena, input, args));
    kf_schema *schema = kf_schema_new(&execution->arena, args->key_count + args->aggregate_count,
                                      KF_MAX(args->key_count, 1));
    if (!schema)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++)
        schema->fields[i] = i < args->key_count
                                ? input->fields[i]
                                : args->aggregates[i - args->key_count].builtin.result;
    node->schema = schema;
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_reduce(kf_rdd *node)
{
    const reduce_arguments *args = node->arguments;
    kf_rdd *input = node->inputs[0];
    kf_require_leading_columns(input, args->key_count);
    input->ordered |= kf_has_float_key(input->schema, args->key_count);
    for (size_t i = 0; i < args->aggregate_count; i++) {
        const kf_aggregate_call *bound = &args->aggregates[i];
        if (!node->needed[args->key_count + i])
            continue;
        input->ordered |= bound->builtin.aggregate.is_order_sensitive;
        for (size_t j = 0; j < bound->builtin.function->operand_count; j++)
            kf_collect_operand_fields(&bound->operands[j], input->needed);
    }
}

static kf_status open_reduce(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                             kf_stream **output)
{
    reduce_arguments *args = node->arguments;
    size_t keys = args->key_count, count = 0;
    kf_operand_projection *operands = kf_operand_projection_new(
        inputs[0], keys, args->aggregate_count * KF_MAX_AGGREGATE_ARGUMENTS);
    kf_builtin_aggregate **builtins =
        kf_arena_array(&execution->arena, args->aggregate_count, sizeof(kf_builtin_aggregate *));
    size_t *column_map = kf_arena_array(&execution->arena, node->schema->count, sizeof *column_map);
    kf_schema *computed = kf_schema_new(&execution->arena, node->schema->count, keys);
    if (!operands || !builtins || !column_map || !computed)
        return KF_ENOMEM;

    for (size_t field = 0; field < node->schema->count; field++) {
        column_map[field] = KF_MIN(field, keys + count);
        computed->fields[column_map[field]] = node->schema->fields[field];
        if (field >= keys && node->needed[field]) {
            kf_assign_operand_columns(operands, &args->aggregates[field - keys]);
            builtins[count++] = &args->aggregates[field - keys].builtin;
        }
    }
    computed->count = keys + count;

    kf_stream *results;
    KF_TRY(kf_aggregate_stream(kf_finish_operand_projection(operands), builtins, count, computed,
                               &results));
    *output = kf_project_stream(results, kf_make_required_schema(node, execution), column_map);
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_reduce(kf_rdd *node)
{
    reduce_arguments *args = node->arguments;
    return parse_calls(&node->arena, args->text, args);
}

static kf_status prepare_reduce_by_key(kf_rdd *node)
{
    reduce_arguments *args = node->arguments;
    args->by_key = true;
    return prepare_reduce(node);
}

static const kf_node_ops reduce_by_key_ops = {"reduce-by-key", .bind = bind_reduce,
                                              .mark_required = mark_required_reduce,
                                              .open = open_reduce};

const kf_step_definition kf_reduce_by_key_step = {
    .spec = {.name = "reduce-by-key",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .operands = {{"aggregates", "AGG", KF_VALUE_EXPRESSION, .repeats = true,
                           KF_MEMBER(reduce_arguments, text)}},
             .summary = "one record for each key",
             .details = "An AGG is like 'total = sum(price * qty)'. The aggregates are count, sum, "
                        "min, max, mean, variance, stdev, corr, first, last, count_distinct, "
                        "median, quantile, min_by and max_by. A bare sum, min, max or mean applies "
                        "to every value field, and a bare count counts records.",
             .example =
                 "read goals.csv then reduce-by-key 'total = sum(goals)' 'seasons = count()'"},
    .arguments_size = sizeof(reduce_arguments),
    .ops = &reduce_by_key_ops,
    .prepare = prepare_reduce_by_key,
};

kf_rdd *kf_reduce_by_key(kf_rdd *rdd, const char *aggregates)
{
    return kf_build_unary_step(&kf_reduce_by_key_step, rdd,
                               &(reduce_arguments){.text = aggregates});
}

static const kf_node_ops reduce_ops = {"reduce", .bind = bind_reduce,
                                       .mark_required = mark_required_reduce, .open = open_reduce};

const kf_step_definition kf_reduce_step = {
    .spec = {.name = "reduce",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_KEYS,
             .operands = {{"aggregates", "AGG", KF_VALUE_EXPRESSION, .repeats = true,
                           KF_MEMBER(reduce_arguments, text)}},
             .summary = "one record for the whole dataset",
             .details = "The aggregates are those of reduce-by-key. A bare one covers every field.",
             .example = "read goals.csv then reduce 'most = max(goals)'"},
    .arguments_size = sizeof(reduce_arguments),
    .ops = &reduce_ops,
    .prepare = prepare_reduce,
};

kf_rdd *kf_reduce(kf_rdd *rdd, const char *aggregates)
{
    return kf_build_unary_step(&kf_reduce_step, rdd, &(reduce_arguments){.text = aggregates});
}
