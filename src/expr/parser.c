/* The parser, which uses precedence climbing over Python's operators.
 *
 * Syntactic sugar is rewritten here, so that later passes never see it: `a < b < c`, `not in`, `is
 * not`, `a if c else b`, `**`, and most short lists after `in`. The limits are checked as the tree
 * grows, so no later pass can run out of stack or time. */
#include "expr/ast.h"

typedef enum precedence {
    NO_OPERATOR,
    CONDITIONAL,
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    COMPARISON,
    SUM,
    PRODUCT,
    SIGN,
    POWER
} precedence;

constexpr int MIN_HASH_SET_SIZE = 4; /* shorter `in` lists are faster as separate comparisons */

static const struct {
    const char *name;
    precedence level;
} infix_operators[] = {
    {"if", CONDITIONAL}, {"or", DISJUNCTION}, {"and", CONJUNCTION}, {"==", COMPARISON},
    {"!=", COMPARISON},  {"<", COMPARISON},   {"<=", COMPARISON},   {">", COMPARISON},
    {">=", COMPARISON},  {"in", COMPARISON},  {"not", COMPARISON},  {"is", COMPARISON},
    {"+", SUM},          {"-", SUM},          {"*", PRODUCT},       {"/", PRODUCT},
    {"//", PRODUCT},     {"%", PRODUCT},      {"**", POWER},
};

typedef struct parser {
    kf_arena *arena;
    kf_token token;
    const char *previous_end; /* the end of the previous token */
    size_t nesting;
} parser;

/* An array in the arena that doubles as it grows. */
typedef struct dynamic_array {
    void *items;
    size_t count;
} dynamic_array;

static kf_status parse_expression(parser *self, precedence outer_precedence, const kf_expr **expr);

static kf_status append_item(parser *self, dynamic_array *array, const void *item, size_t width)
{
    if ((array->count & (array->count - 1)) == 0) {
        void *new_items = kf_arena_array(self->arena, KF_MAX(2 * array->count, 1), width);
        if (!new_items)
            return KF_ENOMEM;
        if (array->count)
            memcpy(new_items, array->items, array->count * width);
        array->items = new_items;
    }
    memcpy((char *)array->items + array->count++ * width, item, width);
    return KF_OK;
}

static kf_status append_expr(parser *self, dynamic_array *array, const kf_expr *expr)
{
    return append_item(self, array, (const void *)&expr, sizeof(const kf_expr *));
}

static kf_status advance_token(parser *self)
{
    self->previous_end = self->token.end;
    return kf_read_next_token(self->arena, &self->token);
}

static bool token_equals(const parser *self, const char *spelling)
{
    return (self->token.kind == KF_TOKEN_IDENTIFIER || self->token.kind == KF_TOKEN_SYMBOL) &&
           strcmp(self->token.name, spelling) == 0;
}

static kf_status fail_unexpected_token(const parser *self, const char *expected)
{
    const kf_token *token = &self->token;
    const char *hint = "";
    if (token->kind == KF_TOKEN_END)
        hint = ", but the expression ends";
    else if (token_equals(self, "="))
        hint = "; to compare, write ==";
    else if (token_equals(self, "AND") || token_equals(self, "OR") || token_equals(self, "IN") ||
             token_equals(self, "IS"))
        hint = "; keywords are in lower case";
    else if (token->kind == KF_TOKEN_IDENTIFIER)
        hint = "; a name with spaces goes in `backquotes`";
    return kf_fail_at(self->arena->env, token->location, KF_EUSAGE, "expected %s%s", expected,
                      hint);
}

static kf_status expect_token(parser *self, const char *spelling, const char *expected)
{
    return token_equals(self, spelling) ? advance_token(self)
                                        : fail_unexpected_token(self, expected);
}

static kf_status build_node(parser *self, kf_expr prototype, const kf_expr **expr)
{
    kf_env *env = self->arena->env;
    for (size_t i = 0; i < prototype.operand_count; i++) {
        prototype.depth = KF_MAX(prototype.depth, prototype.operands[i]->depth + 1);
        prototype.operation_count += prototype.operands[i]->operation_count;
    }
    prototype.operation_count += prototype.operand_count > 0;
    if (prototype.depth > KF_MAX_EXPR_DEPTH)
        return kf_fail_at(env, prototype.location, KF_EUSAGE,
                          "the expression has a chain of more than %d operations",
                          KF_MAX_EXPR_DEPTH);
    if (prototype.operation_count > KF_MAX_EXPR_OPERATIONS)
        return kf_fail_at(env, prototype.location, KF_EUSAGE,
                          "the expression has more than %d operations", KF_MAX_EXPR_OPERATIONS);
    *expr = kf_arena_copy(self->arena, &prototype, sizeof prototype);
    return *expr ? KF_OK : KF_ENOMEM;
}

static kf_status build_operator(parser *self, kf_source_location location, const char *name,
                                const kf_expr *const *operands, size_t count, const kf_expr **expr)
{
    kf_expr prototype = {
        .kind = KF_EXPR_OPERATOR, .location = location, .name = name, .operand_count = count};
    prototype.operands = (const kf_expr *const *)kf_arena_copy(self->arena, (const void *)operands,
                                                               count * sizeof(const kf_expr *));
    return prototype.operands ? build_node(self, prototype, expr) : KF_ENOMEM;
}

/* Replaces *left by `*left name right`, or if right is nullptr, by `name *left`. */
static kf_status apply_operator(parser *self, kf_source_location location, const char *name,
                                const kf_expr **left, const kf_expr *right)
{
    const kf_expr *operands[] = {*left, right};
    return build_operator(self, location, name, operands, right ? 2 : 1, left);
}

/* Like apply_operator(), but sets *left to `right` if it is nullptr. */
static kf_status chain_operator(parser *self, kf_source_location location, const char *name,
                                const kf_expr **left, const kf_expr *right)
{
    if (*left)
        return apply_operator(self, location, name, left, right);
    *left = right;
    return KF_OK;
}

/* Parses a comma-separated list, including its brackets. */
static kf_status parse_list(parser *self, dynamic_array *list)
{
    bool is_parenthesis = token_equals(self, "(");
    const char *closing_bracket = is_parenthesis ? ")" : "]";
    KF_TRY(advance_token(self));
    while (!token_equals(self, closing_bracket)) {
        const kf_expr *item = nullptr;
        KF_TRY(parse_expression(self, NO_OPERATOR, &item));
        KF_TRY(append_expr(self, list, item));
        if (!token_equals(self, closing_bracket))
            KF_TRY(expect_token(self, ",", is_parenthesis ? "a comma or )" : "a comma or ]"));
    }
    return advance_token(self);
}

static kf_status parse_name_or_call(parser *self, const kf_expr **expr)
{
    kf_expr prototype = {
        .kind = KF_EXPR_NAME, .location = self->token.location, .name = self->token.name};
    bool may_be_call = self->token.kind == KF_TOKEN_IDENTIFIER;
    KF_TRY(advance_token(self));
    if (may_be_call && token_equals(self, "(")) {
        dynamic_array arguments = {};
        KF_TRY(parse_list(self, &arguments));
        prototype.kind = KF_EXPR_CALL;
        prototype.operands = (const kf_expr *const *)arguments.items;
        prototype.operand_count = arguments.count;
    }
    return build_node(self, prototype, expr);
}

static kf_status parse_atom(parser *self, const kf_expr **expr)
{
    kf_token token = self->token;
    if (token.kind == KF_TOKEN_IDENTIFIER || token.kind == KF_TOKEN_QUOTED_NAME)
        return parse_name_or_call(self, expr);
    if (token.kind == KF_TOKEN_LITERAL) {
        KF_TRY(advance_token(self));
        return build_node(self, (kf_expr){.location = token.location, .literal = token.literal},
                          expr);
    }
    KF_TRY(expect_token(self, "(", "a value"));
    KF_TRY(parse_expression(self, NO_OPERATOR, expr));
    return expect_token(self, ")", "an operator or )");
}

/* Folds a minus sign into a numeric literal, which is necessary to write INT64_MIN. */
static kf_status negate_expr(parser *self, kf_source_location location, const kf_expr **expr)
{
    kf_literal literal = (*expr)->literal;
    bool is_integer = literal.kind == KF_INT64 || literal.kind == KF_UINT64;
    bool is_int64_min = literal.kind == KF_UINT64 && literal.value.bits == UINT64_C(1) << 63;
    if (literal.kind == KF_FLOAT64)
        literal.value.float64 = -literal.value.float64;
    else if (is_int64_min || (is_integer && literal.value.integer >= 0))
        literal = (kf_literal){KF_INT64, {.bits = 0 - literal.value.bits}};
    else
        return apply_operator(self, location, "unary -", expr, nullptr);
    return build_node(self, (kf_expr){.location = location, .literal = literal}, expr);
}

static kf_status parse_operand(parser *self, const kf_expr **expr)
{
    kf_source_location location = self->token.location;
    bool is_not = token_equals(self, "not");
    bool is_minus = token_equals(self, "-");
    if (is_not || is_minus || token_equals(self, "+")) {
        KF_TRY(advance_token(self));
        KF_TRY(parse_expression(self, is_not ? NEGATION : SIGN, expr));
        return is_minus ? negate_expr(self, location, expr)
                        : apply_operator(self, location, is_not ? "not" : "unary +", expr, nullptr);
    }
    KF_TRY(parse_atom(self, expr));
    while (token_equals(self, "[")) {
        const kf_expr *index = nullptr;
        location = self->token.location;
        KF_TRY(advance_token(self));
        KF_TRY(parse_expression(self, NO_OPERATOR, &index));
        KF_TRY(expect_token(self, "]", "an operator or ]"));
        KF_TRY(apply_operator(self, location, "[]", expr, index));
    }
    return KF_OK;
}

static bool can_be_in_set(const kf_expr *item)
{
    return item->kind == KF_EXPR_LITERAL && item->literal.kind != KF_NULL;
}

/* The literals of `value in (...)` become a set, and each other item a comparison. */
static kf_status parse_in_list(parser *self, kf_source_location location, const kf_expr *value,
                               const kf_expr **condition)
{
    dynamic_array list = {};
    dynamic_array set = {};
    KF_TRY(parse_list(self, &list));
    const kf_expr *const *items = (const kf_expr *const *)list.items;
    KF_TRY(append_expr(self, &set, value));
    for (size_t i = 0; i < list.count; i++)
        if (can_be_in_set(items[i]))
            KF_TRY(append_expr(self, &set, items[i]));

    bool has_set = set.count > MIN_HASH_SET_SIZE || list.count == 0;
    if (has_set)
        KF_TRY(build_operator(self, location, "in (...)", (const kf_expr *const *)set.items,
                              set.count, condition));
    for (size_t i = 0; i < list.count; i++) {
        const kf_expr *equal = value;
        if (has_set && can_be_in_set(items[i]))
            continue;
        KF_TRY(apply_operator(self, items[i]->location, "==", &equal, items[i]));
        KF_TRY(chain_operator(self, location, "or", condition, equal));
    }
    return KF_OK;
}

/* Consumes the null literal after `is` or `is not`. */
static kf_status expect_null(parser *self)
{
    bool is_null = self->token.kind == KF_TOKEN_LITERAL && self->token.literal.kind == KF_NULL;
    return is_null || token_equals(self, "None") ? advance_token(self)
                                                 : fail_unexpected_token(self, "null");
}

/* Parses one comparison of a chain. Replaces *left by its right operand, if it has one. */
static kf_status parse_comparison(parser *self, const kf_expr **left, const kf_expr **condition)
{
    kf_token operator_token = self->token;
    bool is_negated = token_equals(self, "not");
    bool is_in = is_negated || token_equals(self, "in");
    bool is_null_test = token_equals(self, "is");
    KF_TRY(advance_token(self));
    if (is_negated)
        KF_TRY(expect_token(self, "in", "in"));
    if (is_null_test) {
        is_negated = token_equals(self, "not");
        if (is_negated)
            KF_TRY(advance_token(self));
        KF_TRY(expect_null(self));
        KF_TRY(build_operator(self, operator_token.location, "is null", left, 1, condition));
    } else if (is_in && (token_equals(self, "(") || token_equals(self, "["))) {
        KF_TRY(parse_in_list(self, operator_token.location, *left, condition));
    } else {
        *condition = *left;
        KF_TRY(parse_expression(self, COMPARISON, left));
        KF_TRY(apply_operator(self, operator_token.location, is_in ? "in" : operator_token.name,
                              condition, *left));
    }
    return is_negated ? apply_operator(self, operator_token.location, "not", condition, nullptr)
                      : KF_OK;
}

static precedence get_token_precedence(const parser *self)
{
    for (size_t i = 0; i < KF_COUNT_OF(infix_operators); i++)
        if (token_equals(self, infix_operators[i].name))
            return infix_operators[i].level;
    return NO_OPERATOR;
}

static kf_status parse_comparisons(parser *self, const kf_expr **expr)
{
    const kf_expr *left = *expr;
    const kf_expr *conjunction = nullptr;
    do {
        const kf_expr *condition = nullptr;
        kf_source_location location = self->token.location;
        KF_TRY(parse_comparison(self, &left, &condition));
        KF_TRY(chain_operator(self, location, "and", &conjunction, condition));
    } while (get_token_precedence(self) == COMPARISON);
    *expr = conjunction;
    return KF_OK;
}

static kf_status parse_infix(parser *self, precedence level, const kf_expr **expr)
{
    kf_token operator_token = self->token;
    const kf_expr *right = nullptr;
    KF_TRY(advance_token(self));
    KF_TRY(parse_expression(self, level == POWER ? SIGN : level, &right));
    if (level != CONDITIONAL)
        return apply_operator(self, operator_token.location, operator_token.name, expr, right);
    const kf_expr *operands[] = {right, *expr, nullptr};
    KF_TRY(expect_token(self, "else", "else"));
    KF_TRY(parse_expression(self, NO_OPERATOR, &operands[2]));
    return build_operator(self, operator_token.location, "if", operands, 3, expr);
}

/* Parses an operand and the following operators that bind more tightly than `outer_precedence`. */
static kf_status parse_expression(parser *self, precedence outer_precedence, const kf_expr **expr)
{
    if (self->nesting++ > KF_MAX_EXPR_NESTING)
        return kf_fail_at(self->arena->env, self->token.location, KF_EUSAGE,
                          "the expression is nested more than %d deep", KF_MAX_EXPR_NESTING);
    KF_TRY(parse_operand(self, expr));
    for (precedence level = get_token_precedence(self); level > outer_precedence;
         level = get_token_precedence(self))
        KF_TRY(level == COMPARISON ? parse_comparisons(self, expr)
                                   : parse_infix(self, level, expr));
    self->nesting--;
    return KF_OK;
}

static kf_status start_parser(parser *self, const char *text)
{
    size_t size = strnlen(text, KF_MAX_EXPR_BYTES + 1);
    if (size > KF_MAX_EXPR_BYTES)
        return kf_fail(self->arena->env, KF_EUSAGE, "the expression is longer than %d bytes",
                       KF_MAX_EXPR_BYTES);
    self->token.location.text = self->token.end = kf_arena_copy_string(self->arena, text, size);
    return self->token.end ? advance_token(self) : KF_ENOMEM;
}

kf_status kf_parse_expr(kf_arena *arena, const char *text, const kf_expr **expr)
{
    parser self = {.arena = arena};
    KF_TRY(start_parser(&self, text));
    KF_TRY(parse_expression(&self, NO_OPERATOR, expr));
    return self.token.kind == KF_TOKEN_END ? KF_OK : fail_unexpected_token(&self, "an operator");
}

static kf_status parse_assignment(parser *self, kf_assignment *assignment)
{
    if (self->token.kind == KF_TOKEN_IDENTIFIER || self->token.kind == KF_TOKEN_QUOTED_NAME) {
        parser lookahead = *self;
        KF_TRY(advance_token(&lookahead));
        if (token_equals(&lookahead, "=")) {
            assignment->name = self->token.name;
            *self = lookahead;
            KF_TRY(advance_token(self));
        }
    }
    const char *start = self->token.location.position;
    KF_TRY(parse_expression(self, NO_OPERATOR, &assignment->expr));
    assignment->text =
        kf_arena_copy_string(self->arena, start, (size_t)(self->previous_end - start));
    return assignment->text ? KF_OK : KF_ENOMEM;
}

kf_status kf_parse_assignments(kf_arena *arena, const char *text, kf_assignment **assignments,
                               size_t *count)
{
    parser self = {.arena = arena};
    dynamic_array list = {};
    KF_TRY(start_parser(&self, text));
    do {
        kf_assignment assignment = {};
        KF_TRY(parse_assignment(&self, &assignment));
        KF_TRY(append_item(&self, &list, &assignment, sizeof assignment));
        if (self.token.kind != KF_TOKEN_END)
            KF_TRY(expect_token(&self, ",", "an operator or a comma"));
    } while (self.token.kind != KF_TOKEN_END);
    *assignments = list.items;
    *count = list.count;
    return KF_OK;
}
