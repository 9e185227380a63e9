/* The casts int(), float() and str(). The binder also uses them to widen operands. */
#include "data/cast.h"
#include "base/number.h"
#include "expr/functions/time/functions.h"
#include "expr/kernel.h"

static kf_status widen_numbers(const kf_kernel_args *args)
{
    kf_widen_numbers(args->node->operands[0]->type.kind, args->operands[0].values, args->rows,
                     args->values);
    return KF_OK;
}

static inline kf_checked_result cast_small_int(uint64_t a, uint64_t a_copy)
{
    return (kf_checked_result){kf_float64_to_bits(kf_small_int_to_float64(a)),
                               kf_exceeds_51_bits(a_copy)};
}

static kf_status widen_to_floats(const kf_kernel_args *args)
{
    kf_widen_to_float64(args->node->operands[0]->type.kind, args->operands[0].values, args->rows,
                        args->values);
    return KF_OK;
}

KF_VECTOR_KERNEL(cast_signed_to_floats,
                 kf_apply_to_all_rows(args, cast_small_int) ? widen_to_floats(args) : KF_OK)
KF_UNARY_KERNEL(change_signedness, a, a >> 63)
KF_UNARY_KERNEL(truncate_floats, kf_truncate_to_int64(kf_bits_to_float64(a)).word,
                kf_truncate_to_int64(kf_bits_to_float64(a)).fault)

static kf_status parse_numbers(const kf_kernel_args *args)
{
    kf_kind kind = args->node->type.kind;
    kf_scalar_parser *parse = kf_type_infos[kind].parse;
    kf_word *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_string_view text = kf_get_text_operand(args, 0, row);
        if (parse(text.data, text.size, &results[row]))
            continue;
        text = kf_strip_text(text);
        if (!parse(text.data, text.size, &results[row]))
            return kf_fail_row(args, row, "the text is not %s",
                               kind == KF_FLOAT64 ? "a number" : "an integer that fits int64");
    }
    return KF_OK;
}

static kf_status print_scalars(const kf_kernel_args *args)
{
    kf_type type = args->node->operands[0]->type;
    size_t width = kf_type_width(type);
    char text[KF_NUMBER_BYTES] = {};
    KF_FOR_ACTIVE_ROWS (args, row) {
        const char *value = (const char *)args->operands[0].values + row * width;
        size_t size = (size_t)(kf_print_scalar(text, type.kind, value) - text);
        if (size <= KF_SHORT_STRING)
            ((kf_string *)args->values)[row] = kf_string_of_padded(text, size);
        else
            KF_TRY(kf_copy_string_result(args, row, (kf_string_view){text, size}));
    }
    return KF_OK;
}

static kf_status reinterpret_text(const kf_kernel_args *args)
{
    bool must_be_utf8 = args->node->type.kind == KF_STRING;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        if (must_be_utf8 && !kf_string_is_ascii(string) &&
            !kf_text_is_utf8(kf_get_string_view(string)))
            return kf_fail_row(args, row, "the bytes are not UTF-8");
        ((kf_string *)args->values)[row] = *string;
    }
    return KF_OK;
}

/* The kernel that casts directly, or nullptr if the number must first be widened. */
static kf_kernel *find_cast_kernel(kf_kind from, kf_kind to)
{
    if (kf_is_text(from))
        return kf_is_text(to) ? reinterpret_text : parse_numbers;
    if (to == KF_STRING)
        return print_scalars;
    if (kf_is_time(to))
        return kf_cast_times;
    if (kf_get_widened_kind(from) != from)
        return kf_get_widened_kind(from) == to ? widen_numbers : nullptr;
    if (to == KF_FLOAT64)
        return from == KF_INT64 ? cast_signed_to_floats : widen_to_floats;
    return from == KF_FLOAT64 ? truncate_floats : change_signedness;
}

kf_status kf_insert_cast(kf_binder *binder, kf_bound_node **node, kf_kind kind)
{
    kf_type from = (*node)->type;
    if (from.kind == kind)
        return KF_OK;
    kf_bound_node prototype = {
        .expr = (*node)->expr, .type = {kind, from.length, 0}, .operand_count = 1};
    if (from.kind == KF_NULL) {
        prototype.evaluator = kf_evaluate_null;
    } else {
        if (!find_cast_kernel(from.kind, kind))
            KF_TRY(kf_insert_cast(binder, node, kf_get_widened_kind(from.kind)));
        prototype.kernel = find_cast_kernel((*node)->type.kind, kind);
        prototype.is_elementwise = true;
    }
    prototype.operands =
        (kf_bound_node **)kf_arena_copy(binder->arena, (void *)node, sizeof(kf_bound_node *));
    *node =
        prototype.operands ? kf_arena_copy(binder->arena, &prototype, sizeof prototype) : nullptr;
    return *node ? KF_OK : KF_ENOMEM;
}

kf_status kf_bind_cast(kf_binder *binder, kf_bound_node *node)
{
    kf_kind kind = (kf_kind)node->variant;
    kf_bound_node *operand = node->operands[0];
    if (operand->type.depth || (operand->type.length && kind == KF_STRING))
        return kf_fail_operand_type(binder, node, 0, "a number or a string");
    if (kf_is_time(operand->type.kind) && kind != KF_STRING)
        return kf_fail_operand_type(binder, node, 0,
                                    "a number, as epoch_seconds(t) gives, or a string");
    KF_TRY(kf_insert_cast(binder, &operand, kind));
    if (operand != node->operands[0])
        operand->expr = node->expr;
    *node = *operand;
    node->provenance = 0; /* the user chose the type */
    return KF_OK;
}
