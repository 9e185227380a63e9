/* Converts columns to arrays of structs, and back.
 *
 * Conversion proceeds one member at a time, so the copy method is chosen once per column. A list's
 * items are converted recursively, as another column and another array of members. */
#include "ops/udf/struct_marshal.h"

#include <keyfold/records.h>

KF_ALWAYS_INLINE void copy_strided_fixed_width(char *restrict to, size_t to_stride,
                                               const char *restrict from, size_t from_stride,
                                               size_t rows, size_t width)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, width);
}

static void copy_strided(void *to, size_t to_stride, const void *from, size_t from_stride,
                         size_t rows, size_t width)
{
    if (rows > 0 && to_stride == width && from_stride == width)
        memcpy(to, from, rows * width);
    else if (width == 8 && to_stride == 8 && from_stride == 16) /* a pair, which vectorises */
        copy_strided_fixed_width(to, 8, from, 16, rows, 8);
    else if (width == 8 && to_stride == 16 && from_stride == 8)
        copy_strided_fixed_width(to, 16, from, 8, rows, 8);
    else
        KF_DISPATCH_WIDTH(width, copy_strided_fixed_width, to, to_stride, from, from_stride, rows)
}

static kf_status import_strings(kf_env *env, const kf_member *member, const char *name,
                                const char *from, size_t stride, size_t rows, kf_column to)
{
    kf_string *strings = to.values;
    for (size_t row = 0; row < rows; row++) {
        const char *text;
        memcpy(&text, from + row * stride, sizeof text);
        if (member->nullable)
            to.nulls[row] = !text;
        else if (!text)
            return kf_fail(env, KF_EDATA,
                           "a string for field \"%s\" is NULL; to allow nulls, declare it string?",
                           name);
        strings[row] = kf_string_of(text, text ? strlen(text) : 0);
    }
    return KF_OK;
}

static kf_status import_list(kf_arena *arena, const kf_member *item, const char *name,
                             kf_bytes input, kf_list *list)
{
    *list = (kf_list){{(void *)input.data, nullptr}, input.size};
    if (input.size == 0 || kf_is_trivially_copyable(item))
        return KF_OK;
    KF_TRY(kf_column_new(arena, item->type, input.size, item->nullable, &list->items));
    return kf_import_members(arena, item, name, input.data, item->size, input.size, list->items);
}

kf_status kf_import_members(kf_arena *arena, const kf_member *member, const char *name,
                            const char *from, size_t stride, size_t rows, kf_column to)
{
    if (member->flag_offset)
        copy_strided(to.nulls, 1, from + member->flag_offset, stride, rows, 1);
    if (!kf_is_varlen(member->type)) {
        size_t width = kf_type_width(member->type);
        copy_strided(to.values, width, from, stride, rows, width);
        return KF_OK;
    }
    if (member->type.kind == KF_STRING && !member->item)
        return import_strings(arena->env, member, name, from, stride, rows, to);

    for (size_t row = 0; row < rows; row++) {
        kf_bytes input = {}; /* a KF_LIST has the same layout */
        if (!kf_is_null(to, row))
            memcpy(&input, from + row * stride, sizeof input);
        if (input.size > 0 && !input.data)
            return kf_fail(arena->env, KF_EDATA, "field \"%s\" has a size but points to NULL",
                           name);
        if (input.size > kf_get_max_record_size(arena->env))
            return kf_check_record_size(arena->env, input.size, "a record");
        if (member->item)
            KF_TRY(import_list(arena, member->item, name, input, (kf_list *)to.values + row));
        else
            ((kf_string *)to.values)[row] = kf_string_of(input.data, input.size);
    }
    return KF_OK;
}

static size_t align_to_8(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* A short string is copied as its 16-byte representation. */
static size_t get_text_export_size(const kf_string *string)
{
    return kf_string_is_short(string) ? sizeof *string : align_to_8(kf_string_size(string) + 1);
}

size_t kf_get_export_size(const kf_member *member, kf_column column, size_t rows)
{
    size_t size = 0;
    if (member->item) {
        const kf_list *lists = column.values;
        for (size_t row = 0; row < rows; row++)
            size += align_to_8(lists[row].count * member->item->size) +
                    kf_get_export_size(member->item, lists[row].items, lists[row].count);
    } else if (kf_is_text(member->type.kind)) {
        for (size_t row = 0; row < rows; row++)
            size += get_text_export_size((const kf_string *)column.values + row);
    }
    return size;
}

/* Copies the string to *space, with a NUL after it. */
static inline kf_bytes export_text(const kf_string *string, char **space)
{
    char *copy = *space;
    size_t size = kf_string_size(string);
    if (kf_string_is_short(string))
        memcpy(copy, string, sizeof *string);
    else
        memcpy(copy, string->borrowed, size);
    copy[size] = '\0';
    *space += get_text_export_size(string);
    return (kf_bytes){copy, size};
}

static inline uint64_t find_zero_bytes(uint64_t word)
{
    return (word - UINT64_C(0x0101010101010101)) & ~word & UINT64_C(0x8080808080808080);
}

static inline bool contains_nul(const kf_string *string)
{
    size_t size = kf_string_size(string);
    if (!kf_string_is_short(string))
        return memchr(string->borrowed, '\0', size) != nullptr;
    const uint64_t *mask = kf_short_string_masks[size];
    return (find_zero_bytes(string->words[0] | ~mask[0]) |
            find_zero_bytes(string->words[1] | ~mask[1])) != 0;
}

static kf_status export_strings(kf_env *env, const char *name, kf_column column, size_t rows,
                                char *to, size_t stride, char **space)
{
    const kf_string *strings = column.values;
    char *next = *space;
    for (size_t row = 0; row < rows; row++) {
        if (contains_nul(&strings[row]))
            return kf_fail(env, KF_EDATA,
                           "a string in field \"%s\" holds a NUL, which would end a C string; "
                           "take the field as bytes",
                           name);
        const void *text = export_text(&strings[row], &next).data;
        if (kf_is_null(column, row))
            text = nullptr;
        memcpy(to + row * stride, &text, sizeof text);
    }
    *space = next;
    return KF_OK;
}

static kf_status export_lists(kf_env *env, const kf_member *item, const char *name,
                              const kf_list *lists, size_t rows, char *to, size_t stride,
                              char **space)
{
    for (size_t row = 0; row < rows; row++) {
        char *items = *space;
        size_t count = lists[row].count;
        *space += align_to_8(count * item->size);
        KF_TRY(
            kf_export_members(env, item, name, lists[row].items, count, items, item->size, space));
        memcpy(to + row * stride, &(kf_bytes){items, count}, sizeof(kf_bytes));
    }
    return KF_OK;
}

kf_status kf_export_members(kf_env *env, const kf_member *member, const char *name,
                            kf_column column, size_t rows, char *to, size_t stride, char **space)
{
    static const uint8_t not_null = 0;
    if (member->flag_offset)
        copy_strided(to + member->flag_offset, stride, column.nulls ? column.nulls : &not_null,
                     column.nulls != nullptr, rows, 1);
    if (member->item)
        return export_lists(env, member->item, name, column.values, rows, to, stride, space);
    if (member->type.kind == KF_STRING)
        return export_strings(env, name, column, rows, to, stride, space);

    if (member->type.kind == KF_BYTES) {
        for (size_t row = 0; row < rows; row++) {
            kf_bytes bytes = export_text((const kf_string *)column.values + row, space);
            memcpy(to + row * stride, &bytes, sizeof bytes);
        }
    } else {
        size_t width = kf_type_width(member->type);
        copy_strided(to, stride, column.values, width, rows, width);
    }
    return KF_OK;
}

kf_status kf_export_to_arena(kf_arena *arena, const kf_member *member, const char *name,
                             kf_column column, size_t rows, char *to, size_t stride)
{
    char *space = kf_arena_array(arena, kf_get_export_size(member, column, rows), 1);
    if (!space)
        return KF_ENOMEM;
    return kf_export_members(arena->env, member, name, column, rows, to, stride, &space);
}

kf_status kf_export_batch(kf_arena *arena, const kf_record_type *type, const kf_batch *batch,
                          const char **records)
{
    if (type->count == 1 && kf_is_trivially_copyable(type->members)) {
        *records = batch->columns[0].values;
        return KF_OK;
    }
    char *structs = kf_arena_array(arena, batch->rows, type->size);
    if (!structs)
        return KF_ENOMEM;
    for (size_t i = 0; i < type->count; i++)
        KF_TRY(kf_export_to_arena(arena, &type->members[i], batch->schema->fields[i].name,
                                  batch->columns[i], batch->rows, structs + type->members[i].offset,
                                  type->size));
    *records = structs;
    return KF_OK;
}
