/* Syntax tree accessors for other layers, such as the aggregates, which parse their calls from a
 * tree. */
#include "expr/ast.h"

#include "data/compare.h"

const char *kf_get_expr_name(const kf_expr *expr)
{
    return expr->kind == KF_EXPR_NAME ? expr->name : nullptr;
}

const char *kf_get_expr_call(const kf_expr *expr, const kf_expr *const **arguments, size_t *count)
{
    if (expr->kind != KF_EXPR_CALL)
        return nullptr;
    *arguments = expr->operands;
    *count = expr->operand_count;
    return expr->name;
}

bool kf_get_expr_number(const kf_expr *expr, double *number)
{
    kf_literal literal = expr->literal;
    if (!kf_is_number(literal.kind))
        return false;
    if (literal.kind == KF_FLOAT64)
        *number = literal.value.float64;
    else if (literal.kind == KF_INT64)
        *number = (double)literal.value.integer;
    else
        *number = (double)literal.value.bits;
    return true;
}

static bool are_literals_equal(const kf_literal *a, const kf_literal *b)
{
    if (a->kind != b->kind)
        return false;
    if (kf_is_text(a->kind))
        return kf_compare_strings(&a->value.string, &b->value.string) == 0;
    return a->kind == KF_NULL ||
           memcmp(&a->value, &b->value, kf_type_width(kf_make_scalar_type(a->kind))) == 0;
}

bool kf_exprs_are_equal(const kf_expr *a, const kf_expr *b)
{
    if (a->kind != b->kind || a->operand_count != b->operand_count)
        return false;
    if (a->kind == KF_EXPR_LITERAL)
        return are_literals_equal(&a->literal, &b->literal);
    bool is_equal = strcmp(a->name, b->name) == 0;
    for (size_t i = 0; i < a->operand_count && is_equal; i++)
        is_equal = kf_exprs_are_equal(a->operands[i], b->operands[i]);
    return is_equal;
}
