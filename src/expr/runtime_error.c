/* Run-time errors. The source location does not identify the failing record, so the message also
 * shows the operands. */
#include "base/number.h"
#include "expr/kernel.h"

#include <stdarg.h>
#include <stdio.h>

constexpr int MAX_SHOWN_OPERANDS = 3;
constexpr int MAX_SHOWN_BYTES = 60;
constexpr int OPERAND_BUFFER_BYTES = 4 * MAX_SHOWN_BYTES + 32;

static char *format_text(char *to, kf_string_view text)
{
    const char *end = text.data + text.size;
    const char *cursor = text.data;
    *to++ = '\'';
    while (cursor < end && cursor - text.data < MAX_SHOWN_BYTES) {
        int32_t code_point = kf_decode_code_point(&cursor, end);
        if (code_point < 0 || utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC)
            to += snprintf(to, sizeof "\\xff", "\\x%02x", (unsigned char)cursor[-1]);
        else
            to = kf_encode_code_point(to, code_point);
    }
    return stpcpy(to, cursor < end ? "...'" : "'");
}

static char *format_operand(char *to, const kf_kernel_args *args, size_t operand, size_t row)
{
    kf_type type = args->node->operands[operand]->type;
    if (type.depth || (type.length && !args->node->is_elementwise))
        return stpcpy(to, "[...]");
    if (kf_is_text(type.kind))
        return format_text(to, kf_get_text_operand(args, operand, row));
    const kf_vector *vector = &args->operands[operand];
    size_t offset = row * vector->stride * kf_type_width(kf_make_scalar_type(type.kind));
    return kf_print_scalar(to, type.kind, (const char *)vector->values + offset);
}

kf_status kf_fail_row(const kf_kernel_args *args, size_t row, const char *format, ...)
{
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    char operands[MAX_SHOWN_OPERANDS * OPERAND_BUFFER_BYTES];
    char *end = operands;
    for (size_t i = 0; i < KF_MIN(args->node->operand_count, MAX_SHOWN_OPERANDS); i++)
        end = format_operand(stpcpy(end, i ? " and " : ""), args, i, row);
    *end = '\0';

    const kf_bound_expr *bound_expr = args->bound_expr;
    kf_source_location location = args->node->expr->location;
    if (bound_expr->label)
        return kf_fail_at(bound_expr->env, location, KF_EDATA,
                          "cannot compute \"%.200s\": %s, given %s", bound_expr->label, reason,
                          operands);
    return kf_fail_at(bound_expr->env, location, KF_EDATA,
                      "cannot test the condition: %s, given %s", reason, operands);
}

kf_status kf_fail_arithmetic(const kf_kernel_args *args, size_t row, uint64_t fault)
{
    if (fault == KF_ZERO_DIVISOR)
        return kf_fail_row(args, row, "division by zero");
    if (fault == KF_OUTSIDE_DOMAIN)
        return kf_fail_row(args, row, "there is no real result");
    return kf_fail_row(args, row, "the result does not fit %s",
                       kf_type_name(kf_make_scalar_type(args->node->type.kind)).text);
}
