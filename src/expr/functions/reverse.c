/* reverse(): of the code points of a string, the bytes of bytes, or the items of an array or a
 * list. */
#include "expr/kernel.h"

static void reverse_items(char *to, const char *from, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + (count - 1 - i) * width, width);
}

static kf_status reverse_strings(const kf_kernel_args *args)
{
    bool is_utf8 = args->node->type.kind == KF_STRING;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_string_view text = kf_get_text_operand(args, 0, row);
        char *to = kf_allocate_string_result(args, row, text.size);
        if (!to)
            return KF_ENOMEM;
        for (size_t end = text.size, start = end; end > 0; end = start) {
            start--;
            while (is_utf8 && start > 0 && kf_is_utf8_continuation(text.data[start]))
                start--;
            for (size_t i = start; i < end; i++)
                *to++ = text.data[i];
        }
    }
    return KF_OK;
}

static kf_status reverse_arrays(const kf_kernel_args *args)
{
    kf_type type = args->node->type;
    size_t width = kf_type_width(type);
    KF_FOR_ACTIVE_ROWS (args, row)
        reverse_items((char *)args->values + row * width,
                      (const char *)args->operands[0].values + row * width, type.length,
                      width / type.length);
    return KF_OK;
}

static kf_status reverse_lists(const kf_kernel_args *args)
{
    kf_type item_type = kf_get_item_type(args->node->type);
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_list *list = (const kf_list *)args->operands[0].values + row;
        kf_list *result = (kf_list *)args->values + row;
        result->count = list->count;
        KF_TRY(kf_column_new(args->scratch, item_type, list->count, list->items.nulls != nullptr,
                             &result->items));
        reverse_items(result->items.values, list->items.values, list->count,
                      kf_type_width(item_type));
        if (list->items.nulls)
            reverse_items((char *)result->items.nulls, (const char *)list->items.nulls, list->count,
                          1);
    }
    return KF_OK;
}

kf_status kf_bind_reverse(kf_binder *binder, kf_bound_node *node)
{
    kf_type type = node->operands[0]->type;
    if (kf_is_scalar(type) && !kf_is_in_class(type.kind, KF_CLASS_TEXT | KF_CLASS_NULL))
        return kf_fail_operand_type(binder, node, 0, "a string, an array or a list");
    if (kf_is_scalar(type))
        KF_TRY(kf_coerce_to_text(binder, node, 0));
    node->type = node->operands[0]->type;
    node->kernel = type.depth ? reverse_lists : type.length ? reverse_arrays : reverse_strings;
    return KF_OK;
}
