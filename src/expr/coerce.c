/* Type checking and coercion of operands.
 *
 * The null type coerces to any type. A type error names the field if the operand is one, since the
 * usual cause is a CSV column that was inferred as text. */
#include "data/time_types.h"
#include "expr/bound_expr.h"
#include "expr/functions/time/functions.h"

#include <stdio.h>

typedef struct operand_text {
    char text[320];
} operand_text;

static operand_text describe_operand(const kf_bound_node *node)
{
    operand_text result;
    kf_type_text type = kf_type_name(node->type);
    if (node->evaluator == kf_evaluate_field)
        (void)snprintf(result.text, sizeof result.text, "\"%.200s\" (%s)", node->expr->name,
                       type.text);
    else
        (void)snprintf(result.text, sizeof result.text, "%s", type.text);
    return result;
}

kf_status kf_fail_operand_type(kf_binder *binder, const kf_bound_node *node, size_t operand,
                               const char *expected)
{
    const kf_bound_node *actual = node->operands[operand];
    KF_TRY(kf_declare_use(binder->env, actual->provenance, KF_USE_COMPUTE));
    return kf_fail_at(binder->env, actual->expr->location, KF_ETYPE, "%s needs %s, not %s",
                      node->expr->name, expected, describe_operand(actual).text);
}

static bool is_scalar_number(kf_type type)
{
    return kf_is_scalar(type) && kf_is_numeric(type);
}

static bool is_scalar_text(kf_type type)
{
    return kf_is_scalar(type) && kf_is_text(type.kind);
}

static bool are_types_compatible(kf_type a, kf_type b)
{
    return kf_is_same_type(a, b) || kf_is_null_type(a) || kf_is_null_type(b) ||
           (is_scalar_number(a) && is_scalar_number(b)) ||
           (is_scalar_text(a) && is_scalar_text(b)) ||
           (kf_is_scalar_time(a) && kf_is_scalar_time(b));
}

/* Before a type error that mixes two terms: an inferred type may be its cause. */
static kf_status declare_type_clash(kf_binder *binder, const kf_bound_node *a,
                                    const kf_bound_node *b)
{
    KF_TRY(kf_declare_use(binder->env, a->provenance, KF_USE_COMPUTE));
    return kf_declare_use(binder->env, b->provenance, KF_USE_COMPUTE);
}

kf_status kf_check_comparable(kf_binder *binder, kf_source_location location,
                              const kf_bound_node *a, const kf_bound_node *b)
{
    if (are_types_compatible(a->type, b->type))
        return KF_OK;
    KF_TRY(declare_type_clash(binder, a, b));
    return kf_fail_at(binder->env, location, KF_ETYPE, "cannot compare %s with %s",
                      describe_operand(a).text, describe_operand(b).text);
}

static kf_status coerce_operand(kf_binder *binder, kf_bound_node *node, size_t operand,
                                bool is_accepted, kf_kind kind, const char *expected)
{
    kf_type type = node->operands[operand]->type;
    if (!kf_is_scalar(type) || (!is_accepted && type.kind != KF_NULL))
        return kf_fail_operand_type(binder, node, operand, expected);
    return kf_insert_cast(binder, &node->operands[operand], kind);
}

kf_status kf_coerce_to_bool(kf_binder *binder, kf_bound_node *node, size_t operand)
{
    kf_kind kind = node->operands[operand]->type.kind;
    return coerce_operand(binder, node, operand, kind == KF_BOOL, KF_BOOL, "true or false");
}

kf_status kf_coerce_to_integer(kf_binder *binder, kf_bound_node *node, size_t operand)
{
    kf_kind kind = node->operands[operand]->type.kind;
    bool is_accepted = kf_is_in_class(kind, KF_CLASS_BOOL | KF_CLASS_INTEGER);
    return coerce_operand(binder, node, operand, is_accepted, KF_INT64, "an integer");
}

kf_status kf_coerce_to_string(kf_binder *binder, kf_bound_node *node, size_t operand)
{
    kf_kind kind = node->operands[operand]->type.kind;
    return coerce_operand(binder, node, operand, kf_is_text(kind), KF_STRING, "a string");
}

kf_status kf_coerce_to_text(kf_binder *binder, kf_bound_node *node, size_t operand)
{
    kf_type type = node->operands[operand]->type;
    return is_scalar_text(type) ? KF_OK : kf_coerce_to_string(binder, node, operand);
}

kf_status kf_coerce_to_numbers(kf_binder *binder, kf_bound_node *node)
{
    node->is_elementwise = true;
    for (size_t i = 0; i < node->operand_count; i++) {
        kf_type type = node->operands[i]->type;
        if (!kf_is_numeric(type))
            return kf_fail_operand_type(binder, node, i, "a number");
        if (type.length && node->type.length && type.length != node->type.length)
            return kf_fail_operand_type(binder, node, i, "arrays of one length");
        node->type.length = KF_MAX(node->type.length, type.length);
        KF_TRY(kf_insert_cast(binder, &node->operands[i], kf_get_widened_kind(type.kind)));
    }
    return KF_OK;
}

/* The types must be compatible. Among the widened kinds, a greater kf_kind value is a wider type.
 */
static kf_type get_common_type(kf_type a, kf_type b)
{
    if (kf_is_null_type(a) || kf_is_same_type(a, b))
        return b;
    if (kf_is_null_type(b))
        return a;
    if (kf_is_text(a.kind))
        return kf_make_scalar_type(KF_BYTES);
    if (kf_is_time(a.kind))
        return kf_make_scalar_type(kf_get_finer_time_kind(a.kind, b.kind));
    return kf_make_scalar_type(KF_MAX(kf_get_widened_kind(a.kind), kf_get_widened_kind(b.kind)));
}

kf_status kf_coerce_to_common_type(kf_binder *binder, kf_bound_node *node, size_t first)
{
    KF_TRY(kf_parse_time_literals(binder, node, first));
    const kf_bound_node *reference = node->operands[first];
    bool has_negative = false;
    node->type = reference->type;
    for (size_t i = first; i < node->operand_count; i++) {
        const kf_bound_node *operand = node->operands[i];
        if (!are_types_compatible(reference->type, operand->type)) {
            KF_TRY(declare_type_clash(binder, reference, operand));
            return kf_fail_at(binder->env, operand->expr->location, KF_ETYPE,
                              "%s cannot choose between %s and %s", node->expr->name,
                              describe_operand(reference).text, describe_operand(operand).text);
        }
        KF_TRY(kf_merge_provenance(binder->env, &node->provenance, operand->provenance));
        if (kf_is_null_type(reference->type))
            reference = operand;
        node->type = get_common_type(node->type, operand->type);
        has_negative |= kf_is_negative_literal(operand);
    }
    if (node->type.kind == KF_UINT64 && has_negative)
        node->type.kind = KF_INT64;
    for (size_t i = first; i < node->operand_count; i++) {
        bool is_null = kf_is_null_type(node->operands[i]->type);
        KF_TRY(kf_insert_cast(binder, &node->operands[i], node->type.kind));
        if (is_null)
            node->operands[i]->type = node->type;
    }
    return KF_OK;
}
