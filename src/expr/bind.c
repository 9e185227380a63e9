/* The binder: resolves an expression's fields and functions, and checks its types.
 *
 * To add a function, add a row here and a binder that selects its kernel. */
#include "base/cpu.h"
#include "base/edit_distance.h"
#include "expr/bound_expr.h"
#include "expr/functions/time/functions.h"

typedef struct function_spec {
    const char *name;
    size_t min_arguments, max_arguments; /* inclusive */
    kf_function_binder *bind;
    int variant;
} function_spec;

static const function_spec operators[] = {
    {"+", 2, 2, kf_bind_arithmetic, KF_ADD},
    {"-", 2, 2, kf_bind_arithmetic, KF_SUBTRACT},
    {"*", 2, 2, kf_bind_arithmetic, KF_MULTIPLY},
    {"/", 2, 2, kf_bind_arithmetic, KF_DIVIDE},
    {"//", 2, 2, kf_bind_arithmetic, KF_FLOOR_DIVIDE},
    {"%", 2, 2, kf_bind_arithmetic, KF_REMAINDER},
    {"**", 2, 2, kf_bind_math, KF_POW},
    {"unary -", 1, 1, kf_bind_math, KF_NEGATE},
    {"unary +", 1, 1, kf_bind_math, KF_UNARY_PLUS},
    {"==", 2, 2, kf_bind_comparison, KF_EQUAL},
    {"!=", 2, 2, kf_bind_comparison, KF_LESS | KF_GREATER | KF_UNORDERED},
    {"<", 2, 2, kf_bind_comparison, KF_LESS},
    {"<=", 2, 2, kf_bind_comparison, KF_LESS | KF_EQUAL},
    {">", 2, 2, kf_bind_comparison, KF_GREATER},
    {">=", 2, 2, kf_bind_comparison, KF_GREATER | KF_EQUAL},
    {"in", 2, 2, kf_bind_in, 0},
    {"in (...)", 1, SIZE_MAX, kf_bind_in_list, 0},
    {"is null", 1, 1, kf_bind_is_null, 0},
    {"not", 1, 1, kf_bind_not, 0},
    {"and", 2, 2, kf_bind_and_or, false}, /* the short-circuit value */
    {"or", 2, 2, kf_bind_and_or, true},
    {"if", 3, 3, kf_bind_if, 0},
    {"[]", 2, 2, kf_bind_index, 0},
};

static const function_spec functions[] = {
    {"if", 3, 3, kf_bind_if, 0},
    {"coalesce", 1, KF_MAX_CALL_ARGUMENTS, kf_bind_coalesce, 0},
    {"least", 1, KF_MAX_CALL_ARGUMENTS, kf_bind_min_max, KF_LESS},
    {"greatest", 1, KF_MAX_CALL_ARGUMENTS, kf_bind_min_max, KF_GREATER},
    {"abs", 1, 1, kf_bind_math, KF_ABS},
    {"floor", 1, 1, kf_bind_math, KF_FLOOR},
    {"ceil", 1, 1, kf_bind_math, KF_CEIL},
    {"round", 1, 2, kf_bind_math, KF_ROUND},
    {"sqrt", 1, 1, kf_bind_math, KF_SQRT},
    {"exp", 1, 1, kf_bind_math, KF_EXP},
    {"log", 1, 2, kf_bind_math, KF_LOG},
    {"pow", 2, 2, kf_bind_math, KF_POW},
    {"isnan", 1, 1, kf_bind_float_function, KF_IS_NAN},
    {"isfinite", 1, 1, kf_bind_float_function, KF_IS_FINITE},
    {"log10", 1, 1, kf_bind_float_function, KF_LOG10},
    {"log2", 1, 1, kf_bind_float_function, KF_LOG2},
    {"sin", 1, 1, kf_bind_float_function, KF_SIN},
    {"cos", 1, 1, kf_bind_float_function, KF_COS},
    {"tan", 1, 1, kf_bind_float_function, KF_TAN},
    {"asin", 1, 1, kf_bind_float_function, KF_ASIN},
    {"acos", 1, 1, kf_bind_float_function, KF_ACOS},
    {"atan", 1, 1, kf_bind_float_function, KF_ATAN},
    {"atan2", 2, 2, kf_bind_float_function, KF_ATAN2},
    {"sinh", 1, 1, kf_bind_float_function, KF_SINH},
    {"cosh", 1, 1, kf_bind_float_function, KF_COSH},
    {"tanh", 1, 1, kf_bind_float_function, KF_TANH},
    {"degrees", 1, 1, kf_bind_float_function, KF_DEGREES},
    {"radians", 1, 1, kf_bind_float_function, KF_RADIANS},
    {"int", 1, 1, kf_bind_cast, KF_INT64},
    {"float", 1, 1, kf_bind_cast, KF_FLOAT64},
    {"str", 1, 1, kf_bind_cast, KF_STRING},
    {"len", 1, 1, kf_bind_len, 0},
    {"lower", 1, 1, kf_bind_case_mapping, false}, /* whether to convert to upper case */
    {"upper", 1, 1, kf_bind_case_mapping, true},
    {"strip", 1, 1, kf_bind_strip, 0},
    {"substr", 2, 3, kf_bind_substr, 0},
    {"concat", 1, KF_MAX_CALL_ARGUMENTS, kf_bind_concat, 0},
    {"contains", 2, 2, kf_bind_contains, 0},
    {"starts_with", 2, 2, kf_bind_affix, false}, /* whether to match a suffix */
    {"ends_with", 2, 2, kf_bind_affix, true},
    {"replace", 3, 3, kf_bind_replace, 0},
    {"split_part", 3, 3, kf_bind_split_part, 0},
    {"matches", 2, 2, kf_bind_matches, 0},
    {"extract", 2, 3, kf_bind_extract, 0},
    {"reverse", 1, 1, kf_bind_reverse, 0},
    {"to_date", 2, 2, kf_bind_to_date, 0},
    {"timestamp", 1, 3, kf_bind_timestamp, KF_TIMESTAMP},
    {"timestamp_ns", 1, 3, kf_bind_timestamp, KF_TIMESTAMP_NS},
    {"date", 1, 2, kf_bind_date, 0},
    {"year", 1, 2, kf_bind_time_part, KF_PART_YEAR},
    {"month", 1, 2, kf_bind_time_part, KF_PART_MONTH},
    {"day", 1, 2, kf_bind_time_part, KF_PART_DAY},
    {"hour", 1, 2, kf_bind_time_part, KF_PART_HOUR},
    {"minute", 1, 2, kf_bind_time_part, KF_PART_MINUTE},
    {"second", 1, 2, kf_bind_time_part, KF_PART_SECOND},
    {"weekday", 1, 2, kf_bind_time_part, KF_PART_WEEKDAY},
    {"day_of_year", 1, 2, kf_bind_time_part, KF_PART_DAY_OF_YEAR},
    {"truncate_time", 2, 3, kf_bind_truncate_time, 0},
    {"format_time", 2, 3, kf_bind_format_time, 0},
    {"epoch_seconds", 1, 1, kf_bind_epoch_seconds, 0},
    {"duration", 1, 1, kf_bind_duration, 0},
};

/* Names from other languages that edit distance would not match, for "did you mean" hints. */
static const struct {
    const char *alias, *name;
} function_aliases[] = {
    {"min", "least"},
    {"max", "greatest"},
    {"length", "len"},
    {"trim", "strip"},
    {"substring", "substr"},
    {"ifnull", "coalesce"},
    {"ln", "log"},
    {"split", "split_part"},
    {"regexp_extract", "extract"},
    {"power", "pow"},
    {"strptime", "timestamp"},
    {"strftime", "format_time"},
    {"date_trunc", "truncate_time"},
    {"to_timestamp", "timestamp"},
};

/* Python's literals. A field of the same name takes precedence. */
static const struct {
    const char *name;
    kf_literal literal;
} python_literals[] = {
    {"True", {KF_BOOL, {.boolean = 1}}},
    {"False", {KF_BOOL, {.boolean = 0}}},
    {"None", {KF_NULL, {.boolean = 0}}},
};

static kf_status fail_unknown_function(kf_env *env, const kf_expr *expr)
{
    const char *suggestion =
        kf_find_closest_name(expr->name, functions, KF_COUNT_OF(functions), sizeof *functions);
    for (size_t i = 0; i < KF_COUNT_OF(function_aliases); i++)
        if (strcmp(expr->name, function_aliases[i].alias) == 0)
            suggestion = function_aliases[i].name;
    if (suggestion)
        return kf_fail_at(env, expr->location, KF_EUSAGE,
                          "unknown function \"%.200s\"; did you mean \"%s\"?", expr->name,
                          suggestion);
    return kf_fail_at(env, expr->location, KF_EUSAGE, "unknown function \"%.200s\"", expr->name);
}

static kf_status check_argument_count(kf_env *env, const kf_expr *expr, const function_spec *spec)
{
    if (expr->operand_count >= spec->min_arguments && expr->operand_count <= spec->max_arguments)
        return KF_OK;
    if (spec->min_arguments == spec->max_arguments)
        return kf_fail_at(env, expr->location, KF_EUSAGE, "%s takes %zu argument%s, not %zu",
                          spec->name, spec->max_arguments, spec->max_arguments == 1 ? "" : "s",
                          expr->operand_count);
    return kf_fail_at(env, expr->location, KF_EUSAGE, "%s takes %zu to %zu arguments, not %zu",
                      spec->name, spec->min_arguments, spec->max_arguments, expr->operand_count);
}

static const function_spec *find_function(const kf_expr *expr)
{
    bool is_call = expr->kind == KF_EXPR_CALL;
    const function_spec *table = is_call ? functions : operators;
    size_t count = is_call ? KF_COUNT_OF(functions) : KF_COUNT_OF(operators);
    for (size_t i = 0; i < count; i++)
        if (strcmp(table[i].name, expr->name) == 0)
            return &table[i];
    return nullptr;
}

static kf_status bind_literal(kf_bound_node *node, const kf_literal *literal)
{
    node->type = kf_make_scalar_type(literal->kind);
    node->literal = literal->kind == KF_NULL ? nullptr : literal;
    node->evaluator = node->literal ? kf_evaluate_literal : kf_evaluate_null;
    return KF_OK;
}

static kf_status bind_name(kf_binder *binder, kf_bound_node *node)
{
    const char *name = node->expr->name;
    for (size_t i = 0; i < KF_COUNT_OF(python_literals); i++)
        if (strcmp(name, python_literals[i].name) == 0 &&
            kf_field_map_get_index(binder->fields, name) == SIZE_MAX)
            return bind_literal(node, &python_literals[i].literal);
    if (kf_field_map_find(binder->env, binder->fields, name, &node->field_index) != KF_OK)
        return kf_append_error_location(binder->env, node->expr->location);
    node->type = binder->fields->schema->fields[node->field_index].type;
    node->provenance = binder->fields->schema->fields[node->field_index].provenance;
    node->evaluator = kf_evaluate_field;
    return KF_OK;
}

static kf_status bind_node(kf_binder *binder, const kf_expr *expr, kf_bound_node **bound)
{
    kf_bound_node *node = kf_arena_zeroed(binder->arena, 1, sizeof *node);
    if (!node)
        return KF_ENOMEM;
    node->expr = expr;
    *bound = node;
    if (expr->kind == KF_EXPR_LITERAL)
        return bind_literal(node, &expr->literal);
    if (expr->kind == KF_EXPR_NAME)
        return bind_name(binder, node);

    const function_spec *spec = find_function(expr);
    if (!spec)
        return fail_unknown_function(binder->env, expr);
    KF_TRY(check_argument_count(binder->env, expr, spec));
    node->variant = spec->variant;
    node->operand_count = expr->operand_count;
    node->operands = (kf_bound_node **)kf_arena_array(binder->arena, expr->operand_count,
                                                      sizeof(kf_bound_node *));
    if (!node->operands)
        return KF_ENOMEM;
    for (size_t i = 0; i < expr->operand_count; i++)
        KF_TRY(bind_node(binder, expr->operands[i], &node->operands[i]));
    return spec->bind(binder, node);
}

kf_status kf_bind_expr(kf_arena *arena, const kf_expr *expr, const kf_schema *schema,
                       const char *label, kf_bound_expr **bound_expr)
{
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, schema, schema->count));
    return kf_bind_indexed_expr(arena, expr, &fields, label, bound_expr);
}

kf_status kf_bind_indexed_expr(kf_arena *arena, const kf_expr *expr, kf_field_map *fields,
                               const char *label, kf_bound_expr **bound_expr)
{
    kf_binder binder = {arena, arena->env, fields};
    kf_bound_node *root = nullptr;
    KF_TRY(bind_node(&binder, expr, &root));
    kf_bound_expr bound = {.env = arena->env, .root = root, .label = label};
#ifdef KF_AVX2
    bound.use_avx2 = kf_has_avx2();
#endif
    *bound_expr = kf_arena_copy(arena, &bound, sizeof bound);
    return *bound_expr ? KF_OK : KF_ENOMEM;
}

kf_status kf_bind_condition(kf_arena *arena, const kf_expr *expr, const kf_schema *schema,
                            kf_bound_expr **bound_expr)
{
    KF_TRY(kf_bind_expr(arena, expr, schema, nullptr, bound_expr));
    kf_type type = kf_get_expr_type(*bound_expr);
    if (kf_is_null_type(type) || kf_is_same_type(type, kf_make_scalar_type(KF_BOOL)))
        return KF_OK;
    KF_TRY(kf_declare_use(arena->env, kf_get_bound_expr_provenance(*bound_expr), KF_USE_COMPUTE));
    return kf_fail_at(arena->env, expr->location, KF_ETYPE,
                      "the condition must be true or false, not %s; compare it with something",
                      kf_type_name(type).text);
}

kf_type kf_get_expr_type(const kf_bound_expr *bound_expr)
{
    return bound_expr->root->type;
}

uint32_t kf_get_bound_expr_provenance(const kf_bound_expr *bound_expr)
{
    return bound_expr->root->provenance;
}

static void collect_fields(const kf_bound_node *node, bool *used)
{
    if (node->evaluator == kf_evaluate_field)
        used[node->field_index] = true;
    for (size_t i = 0; i < node->operand_count; i++)
        collect_fields(node->operands[i], used);
}

void kf_collect_expr_fields(const kf_bound_expr *bound_expr, bool *used)
{
    collect_fields(bound_expr->root, used);
}

static bool reads_list_items(const kf_bound_node *node)
{
    for (size_t i = 0; i < node->operand_count; i++)
        if ((node->operands[i]->type.depth && node->kernel && !node->reads_only_lengths) ||
            reads_list_items(node->operands[i]))
            return true;
    return false;
}

bool kf_expr_reads_list_items(const kf_bound_expr *bound_expr)
{
    return reads_list_items(bound_expr->root);
}
