/* The functions that search or join text: concat, contains, starts_with, ends_with, replace and
 * split_part.
 *
 * They operate on bytes, which is also correct for UTF-8, as it is self-synchronizing. A result is
 * bytes if any operand is. */
#include "expr/functions/search.h"
#include "expr/kernel.h"

static kf_status coerce_text_operands(kf_binder *binder, kf_bound_node *node, size_t count)
{
    node->type.kind = KF_STRING;
    for (size_t i = 0; i < count; i++) {
        KF_TRY(kf_coerce_to_text(binder, node, i));
        node->type.kind = KF_MAX(node->type.kind, node->operands[i]->type.kind);
    }
    return KF_OK;
}

/* Builds an inline string in registers, from parts that are all inline. */
typedef struct inline_builder {
    unsigned __int128 bytes;
    size_t size;
} inline_builder;

static inline void append_inline(inline_builder *text, kf_string part)
{
    unsigned __int128 bytes = (unsigned __int128)(part.words[1] << 8 >> 8) << 64 | part.words[0];
    text->bytes |= bytes << 8 * text->size;
    text->size += part.words[1] >> 56;
}

static inline kf_string finish_inline_string(inline_builder text)
{
    return (kf_string){
        {(uint64_t)text.bytes, (uint64_t)(text.bytes >> 64) | (uint64_t)text.size << 56}};
}

static kf_string concatenate_inline(const kf_kernel_args *args, size_t row)
{
    inline_builder joined = {};
    for (size_t i = 0; i < args->node->operand_count; i++)
        append_inline(&joined, *kf_get_string_operand(args, i, row));
    return finish_inline_string(joined);
}

static kf_status concatenate_strings(const kf_kernel_args *args)
{
    KF_FOR_ACTIVE_ROWS (args, row) {
        size_t size = 0;
        for (size_t i = 0; i < args->node->operand_count; i++)
            size += kf_string_size(kf_get_string_operand(args, i, row));
        if (size <= KF_SHORT_STRING) {
            ((kf_string *)args->values)[row] = concatenate_inline(args, row);
            continue;
        }
        char *to = kf_allocate_string_result(args, row, size);
        if (!to)
            return KF_ENOMEM;
        for (size_t i = 0; i < args->node->operand_count; i++) {
            kf_string_view part = kf_get_text_operand(args, i, row);
            to = mempcpy(to, part.data, part.size);
        }
    }
    return KF_OK;
}

kf_status kf_bind_concat(kf_binder *binder, kf_bound_node *node)
{
    for (size_t i = 0; i < node->operand_count; i++)
        if (kf_is_scalar(node->operands[i]->type) && !kf_is_text(node->operands[i]->type.kind))
            KF_TRY(kf_insert_cast(binder, &node->operands[i], KF_STRING));
    node->kernel = concatenate_strings;
    return coerce_text_operands(binder, node, node->operand_count);
}

static kf_status search_strings(const kf_kernel_args *args)
{
    uint8_t *restrict results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_string_view needle = kf_get_text_operand(args, 1, row);
        kf_search search = kf_start_search(kf_get_string_operand(args, 0, row), needle);
        results[row] = needle.size == 0 || kf_find_next_match(&search, 0) < search.text.size;
    }
    return KF_OK;
}

kf_status kf_bind_contains(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(coerce_text_operands(binder, node, 2));
    return kf_set_kernel(node, KF_BOOL, search_strings);
}

static kf_status match_affixes(const kf_kernel_args *args)
{
    uint8_t *results = args->values;
    bool is_suffix = args->node->variant;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        const kf_string *affix = kf_get_string_operand(args, 1, row);
        size_t size = KF_MIN(kf_string_size(affix), kf_string_size(string));
        kf_string part =
            kf_slice_string(string, is_suffix ? kf_string_size(string) - size : 0, size);
        results[row] = kf_strings_are_equal(affix, &part);
    }
    return KF_OK;
}

kf_status kf_bind_affix(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(coerce_text_operands(binder, node, 2));
    return kf_set_kernel(node, KF_BOOL, match_affixes);
}

static inline size_t count_matches(const kf_search *search)
{
    size_t count = 0;
    for (size_t offset = kf_find_next_match(search, 0); offset < search->text.size;
         offset = kf_find_next_match(search, offset + search->needle.size))
        count++;
    return count;
}

/* The empty string is found before each character and at the end. */
static kf_status replace_empty_needle(const kf_kernel_args *args, size_t row, kf_string_view text,
                                      kf_string_view replacement)
{
    bool is_bytes = args->node->type.kind == KF_BYTES;
    size_t count = 1;
    for (size_t i = 0; i < text.size; i++)
        count += is_bytes || !kf_is_utf8_continuation(text.data[i]);
    char *to = kf_allocate_string_result(args, row, text.size + count * replacement.size);
    if (!to)
        return KF_ENOMEM;
    for (size_t i = 0; i < text.size; i++) {
        if (is_bytes || !kf_is_utf8_continuation(text.data[i]))
            to = mempcpy(to, replacement.data, replacement.size);
        *to++ = text.data[i];
    }
    memcpy(to, replacement.data, replacement.size);
    return KF_OK;
}

/* Returns false if the result is too long for an inline string. */
static inline bool replace_inline(const kf_string *string, const kf_search *search,
                                  const kf_string *replacement, kf_string *result)
{
    inline_builder text = {};
    size_t size = search->text.size;
    for (size_t consumed = 0;;) {
        size_t offset = kf_find_next_match(search, consumed);
        if (text.size + offset - consumed + (offset < size ? kf_string_size(replacement) : 0) >
            KF_SHORT_STRING)
            return false;
        append_inline(&text, kf_slice_string(string, consumed, offset - consumed));
        if (offset == size)
            break;
        append_inline(&text, *replacement);
        consumed = offset + search->needle.size;
    }
    *result = finish_inline_string(text);
    return true;
}

static kf_status replace_in_row(const kf_kernel_args *args, size_t row)
{
    const kf_string *string = kf_get_string_operand(args, 0, row);
    kf_string *result = (kf_string *)args->values + row;
    kf_string_view text = kf_get_string_view(string);
    kf_string_view needle = kf_get_text_operand(args, 1, row);
    kf_string_view replacement = kf_get_text_operand(args, 2, row);
    if (needle.size == 0)
        return replace_empty_needle(args, row, text, replacement);
    kf_search search = kf_start_search(string, needle);
    if (kf_string_is_short(string) &&
        replace_inline(string, &search, kf_get_string_operand(args, 2, row), result))
        return KF_OK;
    size_t count = count_matches(&search);
    if (count == 0) {
        *result = *string;
        return KF_OK;
    }
    char *to = kf_allocate_string_result(
        args, row, text.size - count * needle.size + count * replacement.size);
    if (!to)
        return KF_ENOMEM;
    size_t consumed = 0;
    for (; count > 0; count--) {
        size_t offset = kf_find_next_match(&search, consumed);
        to = mempcpy(to, text.data + consumed, offset - consumed);
        to = mempcpy(to, replacement.data, replacement.size);
        consumed = offset + needle.size;
    }
    memcpy(to, text.data + consumed, text.size - consumed);
    return KF_OK;
}

static kf_status replace_substrings(const kf_kernel_args *args)
{
    KF_FOR_ACTIVE_ROWS (args, row)
        KF_TRY(replace_in_row(args, row));
    return KF_OK;
}

kf_status kf_bind_replace(kf_binder *binder, kf_bound_node *node)
{
    node->kernel = replace_substrings;
    return coerce_text_operands(binder, node, 3);
}

static kf_status compute_split_parts(const kf_kernel_args *args)
{
    kf_string *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        const kf_string *string = kf_get_string_operand(args, 0, row);
        kf_string_view text = kf_get_string_view(string);
        kf_string_view separator = kf_get_text_operand(args, 1, row);
        int64_t index = kf_get_integer_operand(args, 2, row);
        if (separator.size == 0)
            return kf_fail_row(args, row, "the separator is empty");
        kf_search search = kf_start_search(string, separator);
        if (index < 0)
            index += (int64_t)count_matches(&search) + 1;
        size_t start = 0;
        size_t end = kf_find_next_match(&search, 0);
        for (; index > 0 && end < text.size; index--) {
            start = end + separator.size;
            end = kf_find_next_match(&search, start);
        }
        results[row] = kf_slice_string(string, start, end - start);
        args->nulls[row] = index != 0;
    }
    return KF_OK;
}

kf_status kf_bind_split_part(kf_binder *binder, kf_bound_node *node)
{
    node->kernel = compute_split_parts;
    node->produces_nulls = true;
    KF_TRY(coerce_text_operands(binder, node, 2));
    return kf_coerce_to_integer(binder, node, 2);
}
