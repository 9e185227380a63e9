/* len(), x[i] and `in` for arrays and lists. Text operands are delegated to the string
 * functions. */
#include "data/cast.h"
#include "data/compare.h"
#include "expr/kernel.h"

/* Returns an array or list operand as a list. */
static inline kf_list get_list_operand(const kf_kernel_args *args, size_t operand, size_t row,
                                       size_t item_width)
{
    kf_type type = args->node->operands[operand]->type;
    const kf_vector *vector = &args->operands[operand];
    if (type.depth)
        return ((const kf_list *)vector->values)[row * vector->stride];
    char *items = (char *)vector->values + row * vector->stride * type.length * item_width;
    return (kf_list){{items, nullptr}, type.length};
}

static kf_type get_item_type(kf_type sequence)
{
    return sequence.depth ? kf_get_item_type(sequence) : kf_make_scalar_type(sequence.kind);
}

static kf_status count_items(const kf_kernel_args *args)
{
    int64_t *results = args->values;
    for (size_t row = 0; row < args->rows; row++)
        results[row] = (int64_t)get_list_operand(args, 0, row, 0).count;
    return KF_OK;
}

kf_status kf_bind_len(kf_binder *binder, kf_bound_node *node)
{
    kf_type type = node->operands[0]->type;
    node->reads_only_lengths = true;
    if (!kf_is_scalar(type))
        return kf_set_kernel(node, KF_INT64, count_items);
    if (!kf_is_text(type.kind) && type.kind != KF_NULL)
        return kf_fail_operand_type(binder, node, 0, "a string, an array or a list");
    return kf_bind_text_length(binder, node);
}

KF_ALWAYS_INLINE kf_status index_items_of_width(const kf_kernel_args *args, size_t width)
{
    char *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_list list = get_list_operand(args, 0, row, width);
        int64_t index = kf_get_integer_operand(args, 1, row);
        uint64_t position = (uint64_t)index + (index < 0 ? list.count : 0);
        if (position >= list.count)
            return kf_fail_row(args, row, "the index is out of range for a length of %zu",
                               list.count);
        memcpy(results + row * width, kf_get_value_pointer(list.items, width, position), width);
        args->nulls[row] = kf_is_null(list.items, position);
    }
    return KF_OK;
}

static kf_status index_items(const kf_kernel_args *args)
{
    size_t width = kf_type_width(args->node->type);
    switch (width) {
    case sizeof(float):
        return index_items_of_width(args, sizeof(float));
    case sizeof(double):
        return index_items_of_width(args, sizeof(double));
    default:
        return index_items_of_width(args, width);
    }
}

kf_status kf_bind_index(kf_binder *binder, kf_bound_node *node)
{
    kf_type type = node->operands[0]->type;
    KF_TRY(kf_coerce_to_integer(binder, node, 1));
    if (kf_is_null_type(type)) {
        node->evaluator = kf_evaluate_null;
        return kf_set_kernel(node, KF_NULL, nullptr);
    }
    if (kf_is_scalar(type))
        return kf_is_text(type.kind)
                   ? kf_bind_character(binder, node)
                   : kf_fail_operand_type(binder, node, 0, "an array, a list or a string");
    const kf_literal *index = node->operands[1]->literal;
    int64_t length = type.length;
    if (type.depth == 0 && index &&
        (index->value.integer >= length || index->value.integer < -length))
        return kf_fail_at(binder->env, node->operands[1]->expr->location, KF_ETYPE,
                          "the index is out of range for %s", kf_type_name(type).text);
    node->type = get_item_type(type);
    node->provenance = node->operands[0]->provenance;
    node->produces_nulls = true;
    node->kernel = index_items;
    return KF_OK;
}

/* A value that the item type cannot represent matches no item. */
static kf_status search_items(const kf_kernel_args *args)
{
    kf_field needle = {"value", args->node->operands[0]->type};
    kf_type type = get_item_type(args->node->operands[1]->type);
    size_t width = kf_type_width(type);
    size_t stride = args->operands[0].stride;
    size_t count = stride ? args->rows : 1;
    uint8_t *results = args->values;
    uint8_t *inexact = kf_arena_zeroed(args->scratch, count, 1);
    if (!inexact)
        return KF_ENOMEM;
    kf_column values = {args->operands[0].values, nullptr};
    KF_TRY(kf_cast_column(args->scratch, &needle, values, count, type, &values, inexact));
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_list list = get_list_operand(args, 1, row, width);
        results[row] = false;
        for (size_t i = 0; i < list.count && !inexact[row * stride] && !results[row]; i++)
            results[row] = kf_compare_values(type, values, row * stride, list.items, i) == 0;
    }
    return KF_OK;
}

static kf_status fill_false(const kf_kernel_args *args)
{
    memset(args->values, 0, args->rows);
    return KF_OK;
}

kf_status kf_bind_in(kf_binder *binder, kf_bound_node *node)
{
    kf_bound_node *needle = node->operands[0];
    kf_bound_node *haystack = node->operands[1];
    if (kf_is_null_type(needle->type) || kf_is_null_type(haystack->type)) {
        node->evaluator = kf_evaluate_null;
        return kf_set_kernel(node, KF_BOOL, nullptr);
    }
    if (kf_is_scalar(haystack->type)) {
        if (!kf_is_text(haystack->type.kind))
            return kf_fail_operand_type(binder, node, 1, "a string, an array or a list");
        node->operands[0] = haystack;
        node->operands[1] = needle;
        return kf_bind_contains(binder, node);
    }
    kf_type items = get_item_type(haystack->type);
    if (kf_is_null_type(items))
        return kf_set_kernel(node, KF_BOOL, fill_false);
    if (!kf_are_types_compatible(needle->type, items))
        return kf_fail_operand_type(binder, node, 0, kf_type_name(items).text);
    return kf_set_kernel(node, KF_BOOL, search_items);
}
