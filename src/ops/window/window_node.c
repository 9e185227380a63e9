/* The window step. Only the fields that later steps read, and the operands of the functions that
 * they read, are shuffled. */
#include "base/number.h"
#include "base/provenance.h"
#include "exec/project.h"
#include "ops/aggregate/aggregate_call.h"
#include "ops/window/global_window.h"
#include "ops/window/keyed_window.h"
#include "plan/step.h"

typedef struct window_call {
    kf_window_function function;
    kf_parsed_aggregate parsed; /* any function has `name` and `arguments` */
    kf_aggregate_call bound;    /* lag and lead have only operands[0] */
    size_t operand_count;
} window_call;

typedef struct window_arguments {
    const char *text;
    kf_window_options options;
    window_call *calls;
    size_t call_count;
    kf_frame frame;
    const char *range_width;

    /* During an action. */
    kf_sort_order order;
    size_t key_count;
} window_arguments;

static const struct {
    const char *name, *usage;
    kf_window_function_kind kind;
    int direction;
} window_functions[] = {
    {"row_number", "row_number()", KF_WINDOW_ROW_NUMBER},
    {"rank", "rank()", KF_WINDOW_RANK},
    {"dense_rank", "dense_rank()", KF_WINDOW_DENSE_RANK},
    {"lag", "lag(x) or lag(x, n)", KF_WINDOW_OFFSET, -1},
    {"lead", "lead(x) or lead(x, n)", KF_WINDOW_OFFSET, 1},
};

static kf_status parse_frame(kf_env *env, window_arguments *args)
{
    const char *text = args->options.frame;
    text = text ? text : args->options.order ? "running" : "all";
    kf_frame *frame = &args->frame;
    if (strcmp(text, "all") == 0) {
        frame->kind = KF_FRAME_ALL;
    } else if (strcmp(text, "running") == 0) {
        frame->kind = KF_FRAME_RUNNING;
    } else if (strncmp(text, "rows:", 5) == 0 &&
               kf_parse_uint64(text + 5, strlen(text + 5), &frame->row_count) &&
               frame->row_count > 0) {
        frame->kind = KF_FRAME_ROWS;
        frame->row_count = KF_MIN(frame->row_count, (uint64_t)KF_MAX_WINDOW_ROWS);
    } else if (strncmp(text, "range:", 6) == 0 &&
               kf_parse_distance(text + 6, KF_FLOAT64, &frame->width)) {
        frame->kind = KF_FRAME_RANGE;
        args->range_width = text + 6;
    } else {
        return kf_fail(env, KF_EUSAGE,
                       "invalid frame \"%s\": expected all, running, rows:N with an integer N from "
                       "1, or range:W with a number W from 0",
                       text);
    }
    return KF_OK;
}

static kf_status parse_aggregate(kf_env *env, const kf_assignment *assignment, window_call *call)
{
    call->function = (kf_window_function){KF_WINDOW_AGGREGATE, .builtin = &call->bound.builtin};
    KF_TRY(kf_parse_aggregate_call(env, assignment, &call->parsed));
    call->operand_count = call->parsed.function->operand_count;
    return KF_OK;
}

static kf_status parse_call(kf_env *env, const window_arguments *args,
                            const kf_assignment *assignment, window_call *call)
{
    size_t count, index = 0;
    const char *name = kf_get_expr_call(assignment->expr, &call->parsed.arguments, &count);
    if (!name)
        return kf_fail(env, KF_EUSAGE,
                       "\"%s\" is not a call of row_number, rank, dense_rank, lag, lead or an "
                       "aggregate; to compute with results, name them here and use map afterwards",
                       assignment->text);
    while (index < KF_COUNT_OF(window_functions) && strcmp(window_functions[index].name, name) != 0)
        index++;
    if (index == KF_COUNT_OF(window_functions))
        return parse_aggregate(env, assignment, call);
    kf_window_function_kind kind = window_functions[index].kind;
    call->parsed.name = assignment->name ? assignment->name : assignment->text;
    call->operand_count = kind == KF_WINDOW_OFFSET;
    if (count < call->operand_count || count > 2 * call->operand_count)
        return kf_fail(env, KF_EUSAGE, "wrong number of arguments for %s: write %s", name,
                       window_functions[index].usage);
    if ((kind == KF_WINDOW_RANK || kind == KF_WINDOW_DENSE_RANK) && !args->options.order)
        return kf_fail(env, KF_EUSAGE, "%s() requires \a--order\a", name);
    double offset = 1;
    bool is_literal = count < 2 || kf_get_expr_number(call->parsed.arguments[1], &offset);
    offset = KF_MIN(offset, (double)KF_MAX_WINDOW_ROWS);
    if (!is_literal || !(offset >= 0) || offset != (double)(int64_t)offset)
        return kf_fail(env, KF_EUSAGE,
                       "cannot compute \"%s\": in %s(x, n), n is an integer literal from 0",
                       call->parsed.name, name);
    call->function =
        (kf_window_function){kind, .offset = window_functions[index].direction * (int64_t)offset};
    return KF_OK;
}

static kf_status prepare_window(kf_rdd *node)
{
    window_arguments *args = node->arguments;
    kf_assignment *assignments;
    KF_TRY(parse_frame(node->arena.env, args));
    KF_TRY(kf_parse_assignments(&node->arena, args->text, &assignments, &args->call_count));
    args->calls = kf_arena_zeroed(&node->arena, args->call_count, sizeof *args->calls);
    if (!args->calls)
        return KF_ENOMEM;
    for (size_t i = 0; i < args->call_count; i++)
        KF_TRY(parse_call(node->arena.env, args, &assignments[i], &args->calls[i]));
    return KF_OK;
}

static kf_status bind_order(kf_arena *arena, const kf_schema *input, window_arguments *args)
{
    args->order = (kf_sort_order){};
    if (args->options.order)
        KF_TRY(kf_parse_sort_order(arena, input, args->options.order, &args->order));
    if (args->frame.kind != KF_FRAME_RANGE)
        return KF_OK;
    if (args->order.count != 1)
        return kf_fail(arena->env, KF_EUSAGE,
                       "a range frame requires exactly one field in \a--order\a, not %zu",
                       args->order.count);
    const kf_field *field = &input->fields[args->order.keys[0].field];
    KF_TRY(kf_require_distances(arena->env, field, "a range frame"));
    kf_parse_distance(args->range_width, field->type.kind, &args->frame.width);
    return KF_OK;
}

static kf_status bind_call(kf_arena *arena, kf_field_map *fields, kf_frame frame, window_call *call,
                           kf_field *result)
{
    const char *name = call->parsed.name;
    *result = (kf_field){name, kf_make_scalar_type(KF_INT64)};
    if (call->function.kind == KF_WINDOW_OFFSET) {
        kf_bound_operand *operand = &call->bound.operands[0];
        KF_TRY(kf_bind_operand(arena, fields, call->parsed.arguments[0], name, operand));
        *result = kf_get_operand_field(operand, fields->schema, name);
    } else if (call->function.kind == KF_WINDOW_AGGREGATE) {
        call->bound = (kf_aggregate_call){};
        KF_TRY(kf_bind_aggregate_call(arena, fields, &call->parsed, 0, &call->bound));
        *result = call->bound.builtin.result;
    }
    if (kf_is_holistic_function(&call->function) && frame.kind != KF_FRAME_ALL)
        return kf_fail(arena->env, KF_EUSAGE, "cannot compute \"%s\": %s requires \a--frame all\a",
                       name, call->parsed.function->name);
    return KF_OK;
}

static kf_status bind_window(kf_rdd *node, kf_execution *execution)
{
    window_arguments *args = node->arguments;
    const kf_schema *input = node->inputs[0]->schema;
    kf_arena *arena = &execution->arena;
    args->key_count = args->options.is_global ? 0 : input->key_count;
    KF_TRY(kf_declare_field_uses(execution->env, input, args->key_count, KF_USE_KEY));
    KF_TRY(bind_order(arena, input, args));
    kf_schema *schema = kf_schema_new(arena, input->count + args->call_count, input->key_count);
    if (!schema)
        return KF_ENOMEM;
    memcpy(schema->fields, input->fields, input->count * sizeof(kf_field));
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, input, input->count));
    for (size_t i = 0; i < args->call_count; i++)
        KF_TRY(bind_call(arena, &fields, args->frame, &args->calls[i],
                         &schema->fields[input->count + i]));
    node->schema = schema;
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_window(kf_rdd *node)
{
    const window_arguments *args = node->arguments;
    kf_rdd *input = node->inputs[0];
    input->ordered = true;
    kf_require_leading_columns(input, args->key_count);
    for (size_t i = 0; i < input->schema->count; i++)
        input->needed[i] |= node->needed[i];
    for (size_t i = 0; i < args->order.count; i++)
        input->needed[args->order.keys[i].field] = true;
    for (size_t i = 0; i < args->call_count; i++) {
        const window_call *call = &args->calls[i];
        for (size_t j = 0; node->needed[input->schema->count + i] && j < call->operand_count; j++)
            kf_collect_operand_fields(&call->bound.operands[j], input->needed);
    }
}

static size_t add_input_column(kf_operand_projection *operands, size_t field)
{
    if (field < operands->schema.key_count)
        return field;
    return kf_add_operand_column(operands, &(kf_bound_operand){.field = field},
                                 operands->op.input->schema->fields[field]);
}

/* Adds the functions that are read to `spec`, and their operands to the projection. Their results
 * follow all operands, and are appended to `schema`. */
static void add_functions(kf_rdd *node, kf_operand_projection *operands, kf_window_spec *spec,
                          kf_schema *schema, size_t *column_map)
{
    window_arguments *args = node->arguments;
    size_t first = node->inputs[0]->schema->count;
    for (size_t i = 0; i < args->call_count; i++) {
        window_call *call = &args->calls[i];
        if (!node->needed[first + i])
            continue;
        if (call->function.kind == KF_WINDOW_AGGREGATE)
            kf_assign_operand_columns(operands, &call->bound);
        else if (call->function.kind == KF_WINDOW_OFFSET)
            call->function.column = kf_add_operand_column(operands, &call->bound.operands[0],
                                                          node->schema->fields[first + i]);
        spec->functions[spec->function_count++] = call->function;
    }
    schema->count = operands->schema.count;
    memcpy(schema->fields, operands->schema.fields, schema->count * sizeof(kf_field));
    for (size_t field = first; field < node->schema->count; field++) {
        column_map[field] = schema->count;
        if (node->needed[field])
            schema->fields[schema->count++] = node->schema->fields[field];
    }
}

static kf_status open_window(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                             kf_stream **output)
{
    const window_arguments *args = node->arguments;
    kf_arena *arena = &execution->arena;
    size_t max_operands = node->schema->count + args->call_count * KF_MAX_AGGREGATE_ARGUMENTS;
    kf_operand_projection *operands =
        kf_operand_projection_new(inputs[0], args->key_count, max_operands);
    kf_schema *schema = kf_schema_new(arena, max_operands, args->key_count);
    size_t *column_map = kf_arena_array(arena, node->schema->count, sizeof *column_map);
    kf_sort_key *keys = kf_arena_array(arena, args->order.count, sizeof *keys);
    kf_window_function *functions = kf_arena_array(arena, args->call_count, sizeof *functions);
    kf_window_spec *spec = kf_arena_array(arena, 1, sizeof *spec);
    if (!operands || !schema || !column_map || !keys || !functions || !spec)
        return KF_ENOMEM;
    *spec = (kf_window_spec){{keys, args->order.count}, args->frame, functions, 0, schema};
    for (size_t i = 0; i < inputs[0]->schema->count; i++)
        column_map[i] = node->needed[i] || i < args->key_count ? add_input_column(operands, i) : 0;
    for (size_t i = 0; i < args->order.count; i++)
        keys[i] = (kf_sort_key){add_input_column(operands, args->order.keys[i].field),
                                args->order.keys[i].descending};
    add_functions(node, operands, spec, schema, column_map);
    kf_stream *stream = kf_finish_operand_projection(operands);
    KF_TRY((args->key_count ? kf_keyed_window_stream : kf_global_window_stream)(stream, spec,
                                                                                &stream));
    *output = kf_project_stream(stream, kf_make_required_schema(node, execution), column_map);
    return *output ? KF_OK : KF_ENOMEM;
}

static const kf_node_ops window_ops = {"window", .bind = bind_window,
                                       .mark_required = mark_required_window, .open = open_window};

static const kf_parameter window_options[] = {
    {"order", "F[:desc],...", KF_VALUE_FIELDS, "the order of the records; ties keep the input's",
     KF_MEMBER(window_arguments, options.order)},
    {"frame", "FRAME", KF_VALUE_NAME,
     "all, running, rows:N or range:W; default: running with an order, else all",
     KF_MEMBER(window_arguments, options.frame)},
    {"global", nullptr, KF_VALUE_FLAG, "one window over all records, not one for each key",
     KF_MEMBER(window_arguments, options.is_global)},
    {},
};

const kf_step_definition kf_window_step = {
    .spec = {.name = "window",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_ORDER,
             .operands = {{"functions", "FUNCTION", KF_VALUE_EXPRESSION, .repeats = true,
                           KF_MEMBER(window_arguments, text)}},
             .options = window_options,
             .summary = "append ranks, offsets and running aggregates",
             .details = "A FUNCTION is like 'total = sum(price)'. It is row_number(), rank(), "
                        "dense_rank(), lag(x, n), lead(x, n), or an aggregate of reduce-by-key "
                        "over the frame. Every record is kept.",
             .example = "read goals.csv then window --order goals:desc 'position = rank()'"},
    .arguments_size = sizeof(window_arguments),
    .ops = &window_ops,
    .prepare = prepare_window,
};

kf_rdd *kf_window(kf_rdd *rdd, const char *functions, const kf_window_options *options)
{
    return kf_build_unary_step(
        &kf_window_step, rdd,
        &(window_arguments){.text = functions,
                            .options = options ? *options : (kf_window_options){}});
}
