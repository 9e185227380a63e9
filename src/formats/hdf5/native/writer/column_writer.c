/* Whether a null mask is stored is known only after all ranks have seen all values, so a rank
 * buffers none until its first null. */
#include "formats/hdf5/native/writer/column_writer.h"

#include "data/spilled_list.h"
#include "formats/hdf5/native/writer/string_buffer.h"

#include <math.h>

constexpr int TOLERATED_PADDING_BYTES = 16 << 20;

static kf_env *get_env(const kf_column_writer *writer)
{
    return writer->strings.env;
}

void kf_column_writer_init(kf_column_writer *writer, kf_write_context *context, kf_level *level,
                           size_t level_index)
{
    *writer = (kf_column_writer){.level = level};
    kf_spool_init(&writer->strings, context->comm->env);
    for (size_t role = 0; role < KF_ARRAY_ROLE_COUNT; role++)
        kf_array_writer_init(&writer->arrays[role], context, &level->arrays[role],
                             level_index * KF_ARRAY_ROLE_COUNT + role);
}

void kf_column_writer_free(kf_column_writer *writer)
{
    kf_spool_free(&writer->strings);
    for (size_t role = 0; role < KF_ARRAY_ROLE_COUNT; role++)
        kf_array_writer_free(&writer->arrays[role]);
}

static kf_status append_mask(kf_column_writer *writer, const uint8_t *nulls, size_t count)
{
    if (!writer->maxima.has_nulls) {
        if (!nulls || !memchr(nulls, 1, count))
            return KF_OK;
        writer->maxima.has_nulls = true;
        KF_TRY(kf_array_append(&writer->arrays[KF_MASK], nullptr, writer->totals.values));
    }
    return kf_array_append(&writer->arrays[KF_MASK], nulls, count);
}

static void write_fill_value(kf_type type, void *value)
{
    if (kf_is_time(type.kind)) {
        memcpy(value, &(int64_t){kf_get_time_fill_value(type.kind)}, kf_type_width(type));
        return;
    }
    for (size_t i = 0; i < KF_MAX(type.length, 1); i++) {
        if (type.kind == KF_FLOAT32)
            memcpy((float *)value + i, &(float){NAN}, sizeof(float));
        else
            memcpy((double *)value + i, &(double){NAN}, sizeof(double));
    }
}

/* Stores null floats as NaN and null times as their fill value, so that a reader that ignores the
 * mask does not see 0. */
static kf_status append_with_fill_values(kf_column_writer *writer, kf_column column, size_t count)
{
    kf_array_writer *values = &writer->arrays[KF_VALUES];
    for (size_t offset = 0, chunk_size; offset < count; offset += chunk_size) {
        chunk_size = count - offset;
        char *to = kf_array_reserve(values, &chunk_size);
        if (!to)
            return get_env(writer)->error.status;
        memcpy(to, kf_get_value_pointer(column, values->width, offset), chunk_size * values->width);
        for (size_t i = 0; i < chunk_size; i++)
            if (column.nulls[offset + i])
                write_fill_value(writer->level->type, to + i * values->width);
        KF_TRY(kf_array_commit(values, chunk_size));
    }
    return KF_OK;
}

static kf_status append_items(void *writer, kf_column items, size_t count)
{
    return kf_column_writer_append(writer, items, count);
}

static kf_status append_list_ends(kf_column_writer *writer, const kf_list *lists, size_t count)
{
    for (size_t offset = 0, chunk_size; offset < count; offset += chunk_size) {
        chunk_size = count - offset;
        uint64_t *ends = kf_array_reserve(&writer->arrays[KF_OFFSETS], &chunk_size),
                 end = writer->totals.items;
        if (!ends)
            return get_env(writer)->error.status;
        for (size_t i = 0; i < chunk_size; i++)
            ends[i] = end += lists[offset + i].count;
        writer->totals.items = end;
        KF_TRY(kf_array_commit(&writer->arrays[KF_OFFSETS], chunk_size));
    }
    return KF_OK;
}

/* The items of consecutive lists are usually contiguous, and are then appended as one column. */
static kf_status append_lists(kf_column_writer *writer, const kf_list *lists, size_t count)
{
    KF_TRY(append_list_ends(writer, lists, count));
    size_t width = kf_type_width(writer[1].level->type);
    kf_list contiguous = {};
    for (const kf_list *list = lists; list < lists + count; list++) {
        if (list->count == 0)
            continue;
        if (contiguous.items.values) {
            kf_column next = kf_column_slice(contiguous.items, width, contiguous.count);
            if (list->items.values == next.values && list->items.nulls == next.nulls) {
                contiguous.count += list->count;
                continue;
            }
        }
        KF_TRY(kf_list_visit(&contiguous, append_items, writer + 1));
        contiguous = *list;
    }
    return kf_list_visit(&contiguous, append_items, writer + 1);
}

kf_status kf_column_writer_append(kf_column_writer *writer, kf_column column, size_t count)
{
    kf_type type = writer->level->type;
    KF_TRY(append_mask(writer, column.nulls, count));
    writer->totals.values += count;
    if (type.depth > 0)
        return append_lists(writer, column.values, count);
    if (kf_is_text(type.kind))
        return kf_buffer_strings(writer, column.values, count);
    if (kf_is_in_class(type.kind, KF_CLASS_FLOAT | KF_CLASS_TIME) && column.nulls &&
        writer->maxima.has_nulls)
        return append_with_fill_values(writer, column, count);
    return kf_array_append(&writer->arrays[KF_VALUES], column.values, count);
}

void kf_resolve_level_layout(kf_level *level, kf_column_totals total, kf_column_maxima maxima)
{
    if (kf_is_same_type(level->type, kf_make_scalar_type(KF_STRING)) &&
        kf_should_use_fixed_length(total, maxima, TOLERATED_PADDING_BYTES))
        kf_set_fixed_length(level, (uint32_t)KF_MAX(maxima.max_string_size, 1));
    kf_array *arrays = level->arrays;
    arrays[KF_MASK].is_stored = maxima.has_nulls;
    arrays[KF_MASK].count = total.values;
    arrays[KF_OFFSETS].count = total.values + 1;
    arrays[KF_VALUES].count = arrays[KF_OFFSETS].is_stored ? total.items : total.values;
}

static kf_status write_list_ends(void *state, char *data, size_t size)
{
    kf_column_writer *writer = state;
    uint64_t *ends = (uint64_t *)data, base = writer->base_offset;
    for (size_t i = 0; i < size / sizeof *ends; i++)
        ends[i] += base;
    return kf_array_append(&writer->arrays[KF_OFFSETS], ends, size / sizeof *ends);
}

static kf_status write_mask(kf_column_writer *writer, kf_column_totals prefix)
{
    kf_array_writer *mask = &writer->arrays[KF_MASK];
    kf_array_set_position(mask, prefix.values);
    return writer->maxima.has_nulls ? kf_array_flush_pending(mask)
                                    : kf_array_append(mask, nullptr, writer->totals.values);
}

kf_status kf_column_writer_finish(kf_column_writer *writer, kf_column_totals prefix)
{
    kf_array_writer *offsets = &writer->arrays[KF_OFFSETS], *values = &writer->arrays[KF_VALUES];
    if (writer->level->arrays[KF_MASK].is_stored)
        KF_TRY(write_mask(writer, prefix));
    if (offsets->array->is_stored) {
        /* Each value contributes its end offset, and rank 0 also writes the leading 0. */
        bool is_first = offsets->context->comm->rank == 0;
        writer->base_offset = prefix.items;
        kf_array_set_position(offsets, is_first ? 0 : prefix.values + 1);
        KF_TRY(kf_array_append(offsets, nullptr, is_first));
        KF_TRY(kf_spool_visit(&offsets->pending, true, write_list_ends, writer));
    }
    if (values->array->is_stored && !values->has_address) {
        kf_array_set_position(values, offsets->array->is_stored ? prefix.items : prefix.values);
        KF_TRY(kf_array_flush_pending(values));
        KF_TRY(kf_flush_strings(writer));
    }
    for (size_t role = 0; role < KF_ARRAY_ROLE_COUNT; role++)
        if (writer->level->arrays[role].is_stored)
            KF_TRY(kf_array_finish(&writer->arrays[role]));
    return KF_OK;
}
