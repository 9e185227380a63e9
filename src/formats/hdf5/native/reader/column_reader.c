/* Numbers, masks and the bytes of long strings are used in the read buffer, without a copy. Only
 * the 16- and 24-byte values of strings and lists are built. Offsets are validated although they
 * have a checksum, since a file can be crafted. */
#include "formats/hdf5/native/reader/column_reader.h"

#include "formats/hdf5/native/layout/fixed_length_strings.h"

kf_status kf_column_reader_open(kf_file_reader *file, size_t field, kf_column_reader **reader)
{
    const kf_levels *levels = &file->manifest.levels;
    const kf_level *level = &levels->items[levels->field_starts[field]];
    size_t count = level->type.depth + 1;
    *reader = kf_arena_zeroed(file->arena, count, sizeof **reader);
    if (!*reader)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        (*reader)[i].level = &level[i];
        for (size_t role = 0; role < KF_ARRAY_ROLE_COUNT; role++) {
            if (!level[i].arrays[role].is_stored)
                continue;
            kf_array_reader *array = kf_arena_array(file->arena, 1, sizeof *array);
            if (!array)
                return KF_ENOMEM;
            KF_TRY(kf_array_reader_open(file, &level[i].arrays[role], array));
            (*reader)[i].arrays[role] = array;
        }
    }
    return KF_OK;
}

static kf_status fail_unordered_offsets(const kf_column_reader *reader)
{
    return kf_fail_corrupt_file(reader->arrays[KF_OFFSETS]->file,
                                &reader->level->arrays[KF_OFFSETS], "is out of order");
}

/* Fetches count + 1 offsets, and validates only the first and the last. */
static kf_status fetch_offsets(kf_column_reader *reader, uint64_t first, uint64_t count,
                               const uint64_t **offsets)
{
    void *fetched;
    KF_TRY(kf_array_fetch(reader->arrays[KF_OFFSETS], first, count + 1, &fetched));
    *offsets = fetched;
    return (*offsets)[0] <= (*offsets)[count] && (*offsets)[count] < UINT64_C(1) << 56
               ? KF_OK
               : fail_unordered_offsets(reader);
}

kf_status kf_column_reader_get_item_range(kf_column_reader *reader, uint64_t list, uint64_t *first,
                                          uint64_t *count)
{
    const uint64_t *offsets;
    KF_TRY(fetch_offsets(reader, list, 1, &offsets));
    *first = offsets[0];
    *count = offsets[1] - offsets[0];
    return KF_OK;
}

kf_status kf_column_reader_measure(kf_column_reader *reader, uint64_t first, uint64_t count,
                                   uint64_t byte_limit, uint64_t *bytes)
{
    const kf_level *level = reader->level;
    size_t width = kf_type_width(level->type);
    width += kf_is_fixed_length(level) ? level->arrays[KF_VALUES].length : 0;
    *bytes += KF_MIN(count, byte_limit / width + 1) * width;
    if (!reader->arrays[KF_OFFSETS] || *bytes > byte_limit)
        return KF_OK;
    const uint64_t *offsets;
    KF_TRY(fetch_offsets(reader, first, count, &offsets));
    if (level->type.depth > 0)
        return kf_column_reader_measure(reader + 1, offsets[0], offsets[count] - offsets[0],
                                        byte_limit, bytes);
    *bytes += offsets[count] - offsets[0];
    return KF_OK;
}

static kf_status read_fixed_length(kf_column_reader *reader, uint64_t first, size_t count,
                                   kf_string *strings)
{
    void *text;
    KF_TRY(kf_array_fetch(reader->arrays[KF_VALUES], first, count, &text));
    kf_decode_fixed_length(text, reader->level->arrays[KF_VALUES].length, count, strings);
    return KF_OK;
}

static kf_status read_variable_length(kf_column_reader *reader, uint64_t first, size_t count,
                                      kf_string *strings)
{
    const uint64_t *offsets;
    void *bytes;
    KF_TRY(fetch_offsets(reader, first, count, &offsets));
    uint64_t base = offsets[0], last = offsets[count];
    KF_TRY(kf_array_fetch(reader->arrays[KF_VALUES], base, last - base, &bytes));
    for (uint64_t i = 0, start = base; i < count; i++) {
        uint64_t end = offsets[i + 1];
        if (end < start || end > last)
            return fail_unordered_offsets(reader);
        strings[i] = kf_string_of_padded((char *)bytes + (start - base), end - start);
        start = end;
    }
    return KF_OK;
}

static kf_status read_lists(kf_column_reader *reader, kf_arena *arena, uint64_t first, size_t count,
                            kf_list *lists)
{
    const uint64_t *offsets;
    kf_column items;
    KF_TRY(fetch_offsets(reader, first, count, &offsets));
    uint64_t base = offsets[0], last = offsets[count];
    KF_TRY(kf_column_reader_read(reader + 1, arena, base, last - base, &items));
    size_t width = kf_type_width(reader[1].level->type);
    for (uint64_t i = 0, start = base; i < count; i++) {
        uint64_t end = offsets[i + 1];
        if (end < start || end > last)
            return fail_unordered_offsets(reader);
        lists[i] = (kf_list){kf_column_slice(items, width, start - base), end - start};
        start = end;
    }
    return KF_OK;
}

static kf_status read_values(kf_column_reader *reader, kf_arena *arena, uint64_t first,
                             size_t count, void **values)
{
    kf_type type = reader->level->type;
    if (!kf_is_varlen(type))
        return kf_array_fetch(reader->arrays[KF_VALUES], first, count, values);
    *values = kf_arena_array(arena, count, kf_type_width(type));
    if (!*values)
        return KF_ENOMEM;
    if (type.depth > 0)
        return read_lists(reader, arena, first, count, *values);
    return kf_is_fixed_length(reader->level) ? read_fixed_length(reader, first, count, *values)
                                             : read_variable_length(reader, first, count, *values);
}

kf_status kf_column_reader_read(kf_column_reader *reader, kf_arena *arena, uint64_t first,
                                size_t count, kf_column *column)
{
    *column = (kf_column){};
    KF_TRY(read_values(reader, arena, first, count, &column->values));
    if (!reader->arrays[KF_MASK])
        return KF_OK;
    void *mask;
    KF_TRY(kf_array_fetch(reader->arrays[KF_MASK], first, count, &mask));
    uint8_t *first_null = memchr(mask, 1, count);
    column->nulls = first_null ? mask : nullptr;

    /* A null value must be all zeros in memory, but a null float or time was stored as a fill
     * value, and a null list has an item pointer. */
    kf_type type = reader->level->type;
    size_t width = kf_type_width(type);
    if (first_null && (kf_is_in_class(type.kind, KF_CLASS_FLOAT | KF_CLASS_TIME) || type.depth > 0))
        for (size_t i = (size_t)(first_null - column->nulls); i < count; i++)
            if (column->nulls[i])
                memset(kf_get_value_pointer(*column, width, i), 0, width);
    return KF_OK;
}
