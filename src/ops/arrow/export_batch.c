#include "ops/arrow/export_batch.h"

#include "data/column.h"
#include "data/null_item.h"
#include "ops/arrow/import_schema.h"

#include <stdio.h>
#include <stdlib.h>

/* A consumer may move a child out, so each struct owns its memory separately. */
static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = nullptr;
}

static bool init_schema(struct ArrowSchema *schema, const char *format, const char *name,
                        size_t child_count)
{
    size_t children_size = child_count * (sizeof *schema + sizeof(void *));
    struct ArrowSchema *children = calloc(children_size + strlen(format) + strlen(name) + 2, 1);
    *schema = (struct ArrowSchema){};
    if (!children)
        return false;
    char *format_copy = (char *)children + children_size;
    char *name_copy = stpcpy(format_copy, format) + 1;
    memcpy(name_copy, name, strlen(name) + 1);
    *schema = (struct ArrowSchema){.format = format_copy,
                                   .name = name_copy,
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = (int64_t)child_count,
                                   .children = (struct ArrowSchema **)(children + child_count),
                                   .release = release_schema,
                                   .private_data = children};
    for (size_t i = 0; i < child_count; i++)
        schema->children[i] = &children[i];
    return true;
}

static bool export_type(kf_type type, const char *name, struct ArrowSchema *schema)
{
    if (kf_is_scalar(type))
        return init_schema(schema, kf_get_arrow_format(type.kind), name, 0);
    char format[16] = "+L";
    if (!type.depth)
        (void)snprintf(format, sizeof format, "+w:%u", type.length);
    return init_schema(schema, format, name, 1) &&
           export_type(type.depth ? kf_get_item_type(type) : kf_make_scalar_type(type.kind), "item",
                       schema->children[0]);
}

bool kf_export_arrow_schema(const kf_schema *schema, struct ArrowSchema *result)
{
    if (!init_schema(result, "+s", "", schema->count))
        return false;
    result->flags = 0;
    for (size_t i = 0; i < schema->count; i++)
        if (!export_type(schema->fields[i].type, schema->fields[i].name, result->children[i])) {
            release_schema(result);
            return false;
        }
    return true;
}

typedef struct array_memory {
    void *buffers[3];
    struct ArrowArray children[]; /* followed by a pointer to each */
} array_memory;

static void release_array(struct ArrowArray *array)
{
    array_memory *memory = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++)
        free(memory->buffers[i]);
    free(memory);
    array->release = nullptr;
}

/* The array has a null validity buffer, to which add_buffer() appends. */
static bool init_array(struct ArrowArray *array, size_t length, size_t child_count)
{
    array_memory *memory =
        calloc(sizeof *memory + child_count * (sizeof *array + sizeof(void *)), 1);
    *array = (struct ArrowArray){};
    if (!memory)
        return false;
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)child_count,
                                 .buffers = (const void **)memory->buffers,
                                 .children = (struct ArrowArray **)(memory->children + child_count),
                                 .release = release_array,
                                 .private_data = memory};
    for (size_t i = 0; i < child_count; i++)
        array->children[i] = &memory->children[i];
    return true;
}

static void *add_buffer(struct ArrowArray *array, size_t size)
{
    return ((array_memory *)array->private_data)->buffers[array->n_buffers++] = malloc(size + 1);
}

/* Packs bytes that are 0 or 1 into bits, each XOR `inverts`. Returns nullptr on failure. */
static uint8_t *pack_bits(const uint8_t *flags, size_t count, bool inverts)
{
    uint8_t *bits = calloc(count / 8 + 1, 1);
    for (size_t i = 0; bits && i < count; i++)
        bits[i / 8] |= (uint8_t)((flags[i] ^ inverts) << i % 8);
    return bits;
}

static bool export_column(kf_type type, kf_column column, size_t count, struct ArrowArray *array);

static bool export_strings(const kf_string *strings, size_t count, struct ArrowArray *array)
{
    size_t *offsets = add_buffer(array, (count + 1) * sizeof *offsets);
    if (!offsets)
        return false;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + kf_string_size(&strings[i]);
    char *data = add_buffer(array, offsets[count]);
    for (size_t i = 0; data && i < count; i++)
        memcpy(data + offsets[i], kf_string_data(&strings[i]), kf_string_size(&strings[i]));
    return data != nullptr;
}

static bool export_lists(kf_type item_type, const kf_list *lists, size_t count,
                         struct ArrowArray *array)
{
    size_t *offsets = add_buffer(array, (count + 1) * sizeof *offsets);
    if (!offsets)
        return false;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + lists[i].count;
    size_t width = kf_type_width(item_type), item_count = offsets[count];
    char *values = calloc(item_count + 1, width + 1);
    if (!values)
        return false;
    kf_column items = {values, (uint8_t *)values + item_count * width};
    for (size_t i = 0; i < count; i++) {
        if (lists[i].count > 0)
            memcpy(values + offsets[i] * width, lists[i].items.values, lists[i].count * width);
        if (lists[i].count > 0 && lists[i].items.nulls)
            memcpy(items.nulls + offsets[i], lists[i].items.nulls, lists[i].count);
    }
    bool is_ok = export_column(item_type, items, item_count, array->children[0]);
    free(values);
    return is_ok;
}

static bool export_arrays(kf_type type, void *values, size_t count, struct ArrowArray *array)
{
    size_t item_count = count * type.length;
    uint8_t *nulls = calloc(item_count + 1, 1);
    if (!nulls)
        return false;
    for (size_t i = 0; kf_is_float(type.kind) && i < item_count; i++) {
        double item =
            type.kind == KF_FLOAT32 ? (double)((float *)values)[i] : ((double *)values)[i];
        uint64_t bits;
        memcpy(&bits, &item, sizeof bits);
        nulls[i] = kf_is_null_item(bits);
    }
    bool is_ok = export_column(kf_make_scalar_type(type.kind), (kf_column){values, nulls},
                               item_count, array->children[0]);
    free(nulls);
    return is_ok;
}

static bool export_column(kf_type type, kf_column column, size_t count, struct ArrowArray *array)
{
    if (!init_array(array, count, !kf_is_scalar(type)))
        return false;
    if (kf_is_scalar(type) && type.kind == KF_NULL) {
        array->n_buffers = 0;
        array->null_count = array->length;
        return true;
    }
    for (size_t i = 0; column.nulls && i < count; i++)
        array->null_count += column.nulls[i];
    void **buffers = ((array_memory *)array->private_data)->buffers;
    if (array->null_count > 0 && !(buffers[0] = pack_bits(column.nulls, count, true)))
        return false;
    if (type.depth)
        return export_lists(kf_get_item_type(type), column.values, count, array);
    if (type.length)
        return export_arrays(type, column.values, count, array);
    if (kf_is_text(type.kind))
        return export_strings(column.values, count, array);
    if (type.kind == KF_BOOL)
        return (buffers[array->n_buffers++] = pack_bits(column.values, count, false)) != nullptr;
    void *values = add_buffer(array, count * kf_type_width(type));
    if (values)
        memcpy(values, column.values, count * kf_type_width(type));
    return values != nullptr;
}

bool kf_export_arrow_batch(const kf_batch *batch, struct ArrowArray *result)
{
    if (!init_array(result, batch->rows, batch->schema->count))
        return false;
    for (size_t i = 0; i < batch->schema->count; i++)
        if (!export_column(batch->schema->fields[i].type, batch->columns[i], batch->rows,
                           result->children[i])) {
            release_array(result);
            return false;
        }
    return true;
}
