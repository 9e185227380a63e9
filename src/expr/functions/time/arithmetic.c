/* Differences of times, sums of a time and a number, and string literals beside a time. */
#include "expr/functions/time/functions.h"
#include "expr/functions/time/operands.h"

static kf_status subtract_times(const kf_kernel_args *args)
{
    kf_kind kind = args->node->operands[0]->type.kind;
    for (size_t row = 0; row < args->rows; row++) {
        int64_t a = kf_get_ticks_operand(args, 0, row), b = kf_get_ticks_operand(args, 1, row),
                difference;
        if (kind == KF_DATE)
            ((int64_t *)args->values)[row] = a - b;
        else
            ((double *)args->values)[row] =
                ckd_sub(&difference, a, b)
                    ? kf_ticks_to_seconds(kind, a) - kf_ticks_to_seconds(kind, b)
                    : kf_ticks_to_seconds(kind, difference);
    }
    return KF_OK;
}

static kf_status shift_times(const kf_kernel_args *args)
{
    kf_kind kind = args->node->type.kind;
    size_t time_operand = args->node->operands[0]->type.kind == kind ? 0 : 1;
    kf_kind number_kind = args->node->operands[1 - time_operand]->type.kind;
    bool is_sum = args->node->variant == KF_ADD;
    KF_FOR_ACTIVE_ROWS (args, row) {
        int64_t ticks = kf_get_ticks_operand(args, time_operand, row);
        int64_t shift = kf_get_integer_operand(args, 1 - time_operand, row);
        if ((kind != KF_DATE && !kf_seconds_to_ticks(number_kind, (uint64_t)shift, kind, &shift)) ||
            (is_sum ? ckd_add(&ticks, ticks, shift) : ckd_sub(&ticks, ticks, shift)) ||
            !kf_store_ticks(kind, ticks, args->values, row))
            return kf_fail_arithmetic(args, row, KF_OVERFLOW);
    }
    return KF_OK;
}

static kf_status bind_difference(kf_binder *binder, kf_bound_node *node)
{
    for (size_t i = 0; i < 2; i++)
        KF_TRY(kf_coerce_to_time(binder, node, i));
    KF_TRY(kf_coerce_to_common_type(binder, node, 0));
    node->provenance = 0;
    return kf_set_kernel(node, node->type.kind == KF_DATE ? KF_INT64 : KF_FLOAT64, subtract_times);
}

kf_status kf_bind_time_arithmetic(kf_binder *binder, kf_bound_node *node)
{
    if (node->variant == KF_SUBTRACT) {
        KF_TRY(kf_parse_time_literals(binder, node, 0));
        if (kf_is_scalar_time(node->operands[1]->type))
            return bind_difference(binder, node);
    }
    size_t number_operand = kf_is_scalar_time(node->operands[0]->type) ? 1 : 0;
    kf_kind kind = node->operands[1 - number_operand]->type.kind;
    const char *expected = kind == KF_DATE ? "an integer number of days beside a date"
                                           : "a number of seconds beside a timestamp";
    if (kind == KF_DATE && kf_is_float(node->operands[number_operand]->type.kind))
        return kf_fail_operand_type(binder, node, number_operand, expected);
    KF_TRY(kf_coerce_to_seconds(binder, node, number_operand, expected));
    return kf_set_kernel(node, kind, shift_times);
}

/* The literal gets the kind `preferred_kind` if that represents it, and otherwise one that does. */
static kf_status parse_literal(kf_binder *binder, kf_bound_node *node, kf_kind preferred_kind)
{
    kf_string_view text = kf_get_string_view(&node->literal->value.string);
    const kf_kind kinds[] = {preferred_kind, KF_TIMESTAMP, KF_TIMESTAMP_NS};
    for (size_t i = 0; i < KF_COUNT_OF(kinds); i++) {
        kf_literal literal = {kinds[i]};
        if (!kf_type_infos[literal.kind].parse(text.data, text.size, &literal.value))
            continue;
        node->type.kind = literal.kind;
        node->literal = kf_arena_copy(binder->arena, &literal, sizeof literal);
        return node->literal ? KF_OK : KF_ENOMEM;
    }
    return kf_fail_at(binder->env, node->expr->location, KF_ETYPE,
                      "a string beside a %s must be a time, but %s",
                      kf_type_infos[preferred_kind].name,
                      kf_explain_invalid_time(KF_TIMESTAMP_NS, text.data, text.size));
}

kf_status kf_parse_time_literals(kf_binder *binder, kf_bound_node *node, size_t first)
{
    size_t time_operand = first;
    while (time_operand < node->operand_count &&
           !kf_is_scalar_time(node->operands[time_operand]->type))
        time_operand++;
    for (size_t i = first; time_operand < node->operand_count && i < node->operand_count; i++)
        if (node->operands[i]->literal && node->operands[i]->type.kind == KF_STRING)
            KF_TRY(
                parse_literal(binder, node->operands[i], node->operands[time_operand]->type.kind));
    return KF_OK;
}
