/* Each level of nesting maps a vector of indices to its child's. So offsets, dictionaries and the
 * nulls of enclosing structs need no case of their own in the leaves, and a value under a null,
 * which Arrow leaves undefined, is never read. */
#include "ops/arrow/import_column.h"

#include "base/number.h"
#include "base/utf8.h"
#include "data/column.h"
#include "data/decimal.h"
#include "data/null_item.h"

#include <stdckdint.h>

constexpr int64_t NULL_INDEX = -1;

typedef struct conversion {
    kf_arena *arena;
    const char *name;
    const kf_arrow_node *node;
    const struct ArrowArray *array;
    int64_t *indices; /* overwritten during the conversion */
    size_t count;
} conversion;

static kf_status convert_array(conversion self, kf_column *column);

static kf_status reject_value(const conversion *self, const char *description)
{
    return kf_fail(self->arena->env, KF_EDATA, "Arrow field \"%s\" has %s", self->name,
                   description);
}

static bool get_bit(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* Arrow recommends aligned buffers, but does not require them. */
static int64_t load_integer(const void *values, int64_t index, size_t width, bool is_signed)
{
    uint64_t bits = 0;
    const char *value = (const char *)values + (size_t)index * width;
    if (width == 8) /* constant sizes are inlined */
        memcpy(&bits, value, 8);
    else if (width == 4)
        memcpy(&bits, value, 4);
    else
        memcpy(&bits, value, KF_MIN(width, 2));
    size_t shift = is_signed ? 64 - 8 * width : 0;
    return (int64_t)(bits << shift) >> shift;
}

/* The items or bytes of the value at `index`. */
static void get_extent(const conversion *self, int64_t index, int64_t *first, int64_t *size)
{
    const kf_arrow_node *node = self->node;
    if (node->layout == KF_ARROW_FIXED_LIST || node->layout == KF_ARROW_FIXED_BINARY) {
        *size = (int64_t)node->width;
        *first = index * *size;
    } else {
        *first = load_integer(self->array->buffers[1], index, node->width, true);
        *size = load_integer(self->array->buffers[1], index + 1, node->width, true) - *first;
    }
}

static kf_status convert_string(const conversion *self, int64_t index, kf_string *string)
{
    constexpr int VIEW_BYTES = 16;
    constexpr int MAX_INLINE_BYTES = 12;
    const void **buffers = self->array->buffers;
    const char *data;
    int64_t first, size;
    if (self->node->layout == KF_ARROW_BINARY_VIEW) {
        int32_t view[4]; /* size, prefix, buffer index, offset */
        data = (const char *)buffers[1] + index * VIEW_BYTES;
        memcpy(view, data, sizeof view);
        size = view[0];
        first = sizeof *view;
        if (size > MAX_INLINE_BYTES) {
            if (view[2] < 0 || view[2] >= self->array->n_buffers - 3)
                return reject_value(self, "a view whose buffer index is out of range");
            data = buffers[2 + view[2]];
            first = view[3];
        }
    } else {
        get_extent(self, index, &first, &size);
        data = buffers[self->node->layout == KF_ARROW_BINARY ? 2 : 1];
    }
    if (first < 0 || size < 0)
        return reject_value(self, "a negative offset or size");
    if (size == 0)
        return KF_OK;
    if (self->node->type.kind == KF_STRING &&
        kf_find_invalid_utf8(data + first, (size_t)size) < (size_t)size)
        return reject_value(self, "a string that is not UTF-8");
    *string = kf_string_of(data + first, (size_t)size);
    return KF_OK;
}

static kf_status convert_decimal(const conversion *self, int64_t index, void *value)
{
    const kf_arrow_node *node = self->node;
    const uint8_t *bytes = (const uint8_t *)self->array->buffers[1] + (size_t)index * node->width;
    uint8_t big_endian[KF_MAX_DECIMAL_BYTES];
    for (size_t i = 0; i < node->width; i++)
        big_endian[i] = bytes[node->width - 1 - i];
    char text[KF_DECIMAL_TEXT_BYTES + KF_PADDING] = {};
    const char *end = kf_print_decimal(text, big_endian, node->width, node->scale);
    size_t size = (size_t)(end - text);
    if (node->scale == 0 ? kf_parse_int64(text, size, value)
                         : kf_parse_float64(text, size, value) &&
                               kf_preserves_digits(*(double *)value, text, end))
        return KF_OK;
    return kf_fail(self->arena->env, KF_EDATA,
                   "Arrow field \"%s\" has the decimal %s, which %s cannot represent; cast the "
                   "field to a string, or round it by a cast to float64",
                   self->name, text, kf_type_name(node->type).text);
}

static kf_status convert_time(const conversion *self, int64_t index, void *value)
{
    constexpr int64_t MILLISECONDS_PER_DAY = 86'400'000;
    int64_t time = load_integer(self->array->buffers[1], index, sizeof time, true);
    bool overflows = self->node->multiplier
                         ? ckd_mul((int64_t *)value, time, self->node->multiplier)
                         : ckd_sub((int32_t *)value, time / MILLISECONDS_PER_DAY,
                                   (int)(time % MILLISECONDS_PER_DAY < 0));
    return overflows ? reject_value(self, "a time that is out of range") : KF_OK;
}

KF_ALWAYS_INLINE void gather_values(const conversion *self, char *to, size_t width)
{
    const char *from = self->array->buffers[1];
    for (size_t i = 0; i < self->count; i++)
        if (self->indices[i] != NULL_INDEX)
            memcpy(to + i * width, from + (size_t)self->indices[i] * width, width);
}

static kf_status convert_leaves(const conversion *self, char *values)
{
    size_t width = kf_type_width(self->node->type);
    kf_arrow_layout layout = self->node->layout;
    if (layout == KF_ARROW_FIXED) {
        KF_DISPATCH_WIDTH(width, gather_values, self, values);
        return KF_OK;
    }
    for (size_t i = 0; i < self->count; i++) {
        int64_t index = self->indices[i];
        void *value = values + i * width;
        if (index == NULL_INDEX)
            continue;
        if (layout == KF_ARROW_BITS)
            *(bool *)value = get_bit(self->array->buffers[1], index);
        else if (layout == KF_ARROW_SCALED_TIME)
            KF_TRY(convert_time(self, index, value));
        else if (layout == KF_ARROW_DECIMAL)
            KF_TRY(convert_decimal(self, index, value));
        else
            KF_TRY(convert_string(self, index, value));
    }
    return KF_OK;
}

/* Converts the items of all lists into one column, and sets each list's count. */
static kf_status convert_items(const conversion *self, kf_list *lists, kf_column *items)
{
    conversion child = {self->arena, self->name, self->node->child, self->array->children[0]};
    for (size_t i = 0; i < self->count; i++) {
        int64_t first = 0, size = 0;
        if (self->indices[i] != NULL_INDEX)
            get_extent(self, self->indices[i], &first, &size);
        if (first < 0 || size < 0 || size > child.array->length - first)
            return reject_value(self, "a list whose offsets are out of range");
        lists[i].count = (size_t)size;
        child.count += lists[i].count;
    }
    int64_t *next = child.indices = kf_arena_array(self->arena, child.count, sizeof *next);
    if (!next)
        return KF_ENOMEM;
    for (size_t i = 0; i < self->count; i++) {
        int64_t first = 0, size = 0;
        if (lists[i].count > 0)
            get_extent(self, self->indices[i], &first, &size);
        for (int64_t item = 0; item < size; item++)
            *next++ = first + item;
    }
    return convert_array(child, items);
}

static kf_status copy_array_items(const conversion *self, kf_list list, void *array)
{
    kf_kind kind = self->node->type.kind;
    memcpy(array, list.items.values, kf_type_width(self->node->type));
    for (size_t i = 0; list.items.nulls && i < list.count; i++) {
        if (!list.items.nulls[i])
            continue;
        if (kind == KF_FLOAT64)
            ((double *)array)[i] = kf_make_null_item();
        else if (kind == KF_FLOAT32)
            ((float *)array)[i] = (float)kf_make_null_item();
        else
            return reject_value(self, "a null in a fixed-size list of integers; cast it to a list");
    }
    return KF_OK;
}

static kf_status convert_lists(const conversion *self, char *values)
{
    kf_type type = self->node->type;
    kf_list *lists =
        type.depth ? (kf_list *)values : kf_arena_zeroed(self->arena, self->count, sizeof *lists);
    if (!lists)
        return KF_ENOMEM;
    kf_column items = {};
    KF_TRY(convert_items(self, lists, &items));
    for (size_t i = 0; i < self->count; i++) {
        if (lists[i].count == 0)
            continue;
        lists[i].items = items;
        items = kf_column_slice(items, kf_type_width(self->node->child->type), lists[i].count);
        if (!type.depth)
            KF_TRY(copy_array_items(self, lists[i], values + i * kf_type_width(type)));
    }
    return KF_OK;
}

static kf_status decode_dictionary_indices(const conversion *self)
{
    kf_kind kind = self->node->index_kind;
    for (size_t i = 0; i < self->count; i++) {
        int64_t *index = &self->indices[i];
        if (*index == NULL_INDEX)
            continue;
        *index = load_integer(self->array->buffers[1], *index, kf_type_infos[kind].width,
                              kf_is_signed(kind));
        if (*index < 0 || *index >= self->array->dictionary->length)
            return reject_value(self, "a dictionary index that is out of range");
    }
    return KF_OK;
}

static bool matches_layout(const struct ArrowArray *array, const kf_arrow_node *node)
{
    switch (node->layout) {
    case KF_ARROW_NULL:
        return true;
    case KF_ARROW_STRUCT:
    case KF_ARROW_FIXED_LIST:
        return array->n_buffers >= 1 && array->n_children > node->child_index;
    case KF_ARROW_LIST:
        return array->n_buffers >= 2 && array->n_children == 1;
    case KF_ARROW_DICTIONARY:
        return array->n_buffers >= 2 && array->dictionary;
    case KF_ARROW_BINARY:
    case KF_ARROW_BINARY_VIEW:
        return array->n_buffers >= 3;
    default:
        return array->n_buffers >= 2;
    }
}

/* Adds the array's offset to the indices, and replaces those of nulls by NULL_INDEX. */
static kf_status resolve_indices(const conversion *self, bool *has_nulls)
{
    const struct ArrowArray *array = self->array;
    if (!matches_layout(array, self->node) || array->offset < 0)
        return reject_value(self, "an array that does not match its schema");
    bool is_all_null = self->node->layout == KF_ARROW_NULL;
    const void *validity = is_all_null || array->null_count == 0 ? nullptr : array->buffers[0];
    for (size_t i = 0; i < self->count; i++) {
        int64_t index = self->indices[i];
        if (index >= array->length)
            return reject_value(self, "an array that is shorter than its parent");
        bool is_null = index == NULL_INDEX || is_all_null ||
                       (validity && !get_bit(validity, index + array->offset));
        self->indices[i] = is_null ? NULL_INDEX : index + array->offset;
        *has_nulls |= is_null;
    }
    return KF_OK;
}

static kf_status convert_array(conversion self, kf_column *column)
{
    bool has_nulls = false;
    KF_TRY(resolve_indices(&self, &has_nulls));
    const kf_arrow_node *node = self.node;
    if (node->layout == KF_ARROW_STRUCT || node->layout == KF_ARROW_DICTIONARY) {
        if (node->layout == KF_ARROW_DICTIONARY)
            KF_TRY(decode_dictionary_indices(&self));
        self.array = node->layout == KF_ARROW_STRUCT ? self.array->children[node->child_index]
                                                     : self.array->dictionary;
        self.node = node->child;
        return convert_array(self, column);
    }
    KF_TRY(kf_column_new(self.arena, node->type, self.count, has_nulls, column));
    memset(column->values, 0, self.count * kf_type_width(node->type));
    for (size_t i = 0; has_nulls && i < self.count; i++)
        column->nulls[i] = self.indices[i] == NULL_INDEX;
    return node->child ? convert_lists(&self, column->values)
                       : convert_leaves(&self, column->values);
}

kf_status kf_import_arrow_column(kf_arena *arena, const char *name, const kf_arrow_node *path,
                                 const struct ArrowArray *batch, int64_t first, size_t count,
                                 kf_column *column)
{
    int64_t indices[KF_BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        indices[i] = first + (int64_t)i;
    return convert_array((conversion){arena, name, path, batch, indices, count}, column);
}
