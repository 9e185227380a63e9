/* The functions that index text by position: len(), substr(), s[i] and strip().
 *
 * Positions count code points in a string and bytes in a bytes value. ASCII text, where the two are
 * equal, has a fast path. Results borrow from their operands. */
#include "expr/kernel.h"

static inline bool is_byte_indexed(const kf_kernel_args *args, const kf_string *string)
{
    return args->node->operands[0]->type.kind == KF_BYTES || kf_string_is_ascii(string);
}

static size_t count_code_points(kf_string_view text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !kf_is_utf8_continuation(text.data[i]);
    return count;
}

static inline size_t get_length(const kf_kernel_args *args, const kf_string *string)
{
    return is_byte_indexed(args, string) ? kf_string_size(string)
                                         : count_code_points(kf_get_string_view(string));
}

static kf_status compute_lengths(const kf_kernel_args *args)
{
    int64_t *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row)
        results[row] = (int64_t)get_length(args, kf_get_string_operand(args, 0, row));
    return KF_OK;
}

kf_status kf_bind_text_length(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_text(binder, node, 0));
    return kf_set_kernel(node, KF_INT64, compute_lengths);
}

/* Returns the offset `count` code points after `position`, or the size of the text. */
static size_t skip_code_points(kf_string_view text, size_t position, uint64_t count)
{
    for (; count > 0 && position < text.size; count--)
        for (position++; position < text.size && kf_is_utf8_continuation(text.data[position]);)
            position++;
    return position;
}

static inline kf_string slice_string(const kf_kernel_args *args, const kf_string *string,
                                     uint64_t start, uint64_t length)
{
    kf_string_view text = kf_get_string_view(string);
    if (is_byte_indexed(args, string)) {
        start = KF_MIN(start, text.size);
        return kf_slice_string(string, start, KF_MIN(length, text.size - start));
    }
    size_t first = skip_code_points(text, 0, start);
    return kf_slice_string(string, first, skip_code_points(text, first, length) - first);
}

static kf_status compute_substrings(const kf_kernel_args *args)
{
    kf_string *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        int64_t start = kf_get_integer_operand(args, 1, row);
        int64_t length =
            args->node->operand_count > 2 ? kf_get_integer_operand(args, 2, row) : INT64_MAX;
        if (start < 0)
            start += (int64_t)get_length(args, string);
        results[row] =
            slice_string(args, string, (uint64_t)KF_MAX(start, 0), (uint64_t)KF_MAX(length, 0));
    }
    return KF_OK;
}

kf_status kf_bind_substr(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_text(binder, node, 0));
    for (size_t i = 1; i < node->operand_count; i++)
        KF_TRY(kf_coerce_to_integer(binder, node, i));
    return kf_set_kernel(node, node->operands[0]->type.kind, compute_substrings);
}

static kf_status index_characters(const kf_kernel_args *args)
{
    bool returns_byte = args->node->type.kind == KF_UINT8;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        size_t length = get_length(args, string);
        int64_t index = kf_get_integer_operand(args, 1, row);
        uint64_t position = (uint64_t)index + (index < 0 ? length : 0);
        if (position >= length)
            return kf_fail_row(args, row, "the index is out of range for a length of %zu", length);
        if (returns_byte)
            ((char *)args->values)[row] = kf_string_data(string)[position];
        else
            ((kf_string *)args->values)[row] = slice_string(args, string, position, 1);
    }
    return KF_OK;
}

kf_status kf_bind_character(kf_binder *, kf_bound_node *node)
{
    bool is_bytes = node->operands[0]->type.kind == KF_BYTES;
    return kf_set_kernel(node, is_bytes ? KF_UINT8 : KF_STRING, index_characters);
}

kf_string_view kf_strip_text(kf_string_view text)
{
    const char *start = text.data;
    const char *end = start + text.size;
    for (const char *next = start;
         next < end && kf_is_white_space(kf_decode_code_point(&next, end));)
        start = next;
    while (end > start) {
        const char *last = end - 1;
        while (last > start && kf_is_utf8_continuation(*last))
            last--;
        const char *next = last;
        if (!kf_is_white_space(kf_decode_code_point(&next, end)) || next != end)
            break;
        end = last;
    }
    return (kf_string_view){start, (size_t)(end - start)};
}

static kf_status strip_strings(const kf_kernel_args *args)
{
    kf_string *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        kf_string_view text = kf_get_string_view(string);
        kf_string_view stripped = kf_strip_text(text);
        results[row] = kf_slice_string(string, (size_t)(stripped.data - text.data), stripped.size);
    }
    return KF_OK;
}

kf_status kf_bind_strip(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_string(binder, node, 0));
    return kf_set_kernel(node, KF_STRING, strip_strings);
}
