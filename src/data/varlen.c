/* A long string is packed as its bytes. A list is packed as its items, their null mask if any, and
 * the items' varlen data, with enough padding to align the items at any address. */
#include "data/varlen.h"

constexpr int ITEM_ALIGNMENT = 8;

static size_t get_packed_items_size(const kf_list *list, size_t item_width)
{
    return ITEM_ALIGNMENT - 1 + list->count * (item_width + (list->items.nulls != nullptr));
}

static kf_column locate_packed_items(char *packed, const kf_list *list, size_t item_width)
{
    char *values = packed + -(uintptr_t)packed % ITEM_ALIGNMENT;
    uint8_t *nulls = (uint8_t *)values + list->count * item_width;
    return (kf_column){values, list->items.nulls ? nulls : nullptr};
}

size_t kf_get_varlen_size(kf_type type, const void *values, size_t count)
{
    size_t size = 0;
    if (type.depth) {
        kf_type item = kf_get_item_type(type);
        size_t width = kf_type_width(item);
        for (const kf_list *list = values; count--; list++)
            if (list->count)
                size += get_packed_items_size(list, width) +
                        kf_get_varlen_size(item, list->items.values, list->count);
    } else if (kf_is_text(type.kind)) {
        const kf_string *strings = values;
        for (size_t i = 0; i < count; i++)
            size += kf_get_string_varlen_size(&strings[i]);
    }
    return size;
}

size_t kf_get_batch_varlen_size(const kf_batch *batch)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->schema->count; i++)
        size += kf_get_varlen_size(batch->schema->fields[i].type, batch->columns[i].values,
                                   batch->rows);
    return size;
}

/* The total size of these long strings if they are contiguous, as in a page or a serialized batch;
 * otherwise 0. */
static size_t get_contiguous_size(const kf_string *strings, const uint16_t *rows, size_t count)
{
    const char *start = strings[rows[0]].borrowed;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (strings[rows[i]].borrowed != start + size)
            return 0;
        size += kf_get_string_varlen_size(&strings[rows[i]]);
    }
    return size;
}

static char *pack_strings(const kf_string *strings, size_t count, char *to)
{
    uint16_t rows[KF_BATCH_ROWS];
    for (size_t first = 0; first < count; first += KF_BATCH_ROWS) {
        size_t long_count =
            kf_find_long_strings(strings + first, KF_MIN(count - first, KF_BATCH_ROWS), rows);
        size_t contiguous_bytes =
            long_count ? get_contiguous_size(strings + first, rows, long_count) : 0;
        if (contiguous_bytes)
            to = mempcpy(to, strings[first + rows[0]].borrowed, contiguous_bytes);
        for (size_t i = 0; !contiguous_bytes && i < long_count; i++) {
            const kf_string *string = &strings[first + rows[i]];
            size_t size = kf_get_string_varlen_size(string);
            kf_copy_long_string(to, string->borrowed, size);
            to += size;
        }
    }
    return to;
}

char *kf_varlen_pack(kf_type type, const void *values, size_t count, char *to)
{
    if (!type.depth)
        return kf_is_text(type.kind) ? pack_strings(values, count, to) : to;
    kf_type item = kf_get_item_type(type);
    size_t width = kf_type_width(item);
    for (const kf_list *list = values; count--; list++) {
        if (!list->count)
            continue;
        kf_column copy = locate_packed_items(to, list, width);
        memcpy(copy.values, list->items.values, list->count * width);
        if (copy.nulls)
            memcpy(copy.nulls, list->items.nulls, list->count);
        to = kf_varlen_pack(item, list->items.values, list->count,
                            to + get_packed_items_size(list, width));
    }
    return to;
}

char *kf_varlen_relocate(kf_type type, void *values, size_t count, char *packed)
{
    if (type.depth) {
        kf_type item = kf_get_item_type(type);
        size_t width = kf_type_width(item);
        for (kf_list *list = values; count--; list++) {
            if (!list->count) {
                *list = (kf_list){};
                continue;
            }
            list->items = locate_packed_items(packed, list, width);
            packed = kf_varlen_relocate(item, list->items.values, list->count,
                                        packed + get_packed_items_size(list, width));
        }
    } else if (kf_is_text(type.kind)) {
        for (kf_string *string = values; count--; string++) {
            uint64_t is_long = -(string->words[1] >> 63);
            string->words[0] = (string->words[0] & ~is_long) | ((uintptr_t)packed & is_long);
            packed += kf_get_string_varlen_size(string);
        }
    }
    return packed;
}

kf_status kf_varlen_copy_to_arena(kf_arena *arena, kf_type type, void *values, size_t count)
{
    size_t size = kf_get_varlen_size(type, values, count);
    if (size == 0)
        return KF_OK;
    char *packed = kf_arena_bytes(arena, size);
    if (!packed)
        return KF_ENOMEM;
    kf_varlen_pack(type, values, count, packed);
    kf_varlen_relocate(type, values, count, packed);
    return KF_OK;
}
