#include "formats/hdf5/generic/items.h"

#include "base/utf8.h"
#include "formats/hdf5/generic/dataset/chunks.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/pickle.h"
#include "formats/hdf5/generic/matlab.h"

#include <inttypes.h>

static hvl_t get_sequence(const kf_h5_decoder *state, size_t row)
{
    hvl_t sequence;
    memcpy(&sequence, state->rows + row * state->column->dataset->row_bytes, sizeof sequence);
    return sequence;
}

size_t kf_count_row_items(const kf_h5_decoder *state, size_t row)
{
    return state->column->is_sequence ? get_sequence(state, row).len : state->column->count;
}

kf_status kf_fail_invalid_item(const kf_h5_decoder *state, size_t item, const char *cause)
{
    size_t row = 0;
    while (item >= kf_count_row_items(state, row))
        item -= kf_count_row_items(state, row++);
    const kf_stored_column *column = state->column;
    return kf_fail(state->arena->env, KF_EDATA,
                   "%s: %s, field \"%s\", row %" PRIu64 " (from 0): %s", column->dataset->file_path,
                   column->dataset->path, column->field.name, state->first + row, cause);
}

kf_status kf_gather_items(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    size_t size = column->item_size, row_bytes = column->dataset->row_bytes;
    state->stored = state->rows;
    state->count = column->is_sequence ? 0 : state->row_count * column->count;
    state->stride = column->count == 1 ? row_bytes : column->stride;
    if (!column->is_sequence && state->stride * column->count == row_bytes)
        return KF_OK;

    for (size_t row = 0; column->is_sequence && row < state->row_count; row++)
        state->count += kf_count_row_items(state, row);
    char *to = state->stored = kf_arena_array(state->arena, state->count, size);
    state->stride = size;
    if (!to)
        return KF_ENOMEM;
    for (size_t row = 0; row < state->row_count; row++) {
        const char *from =
            column->is_sequence ? get_sequence(state, row).p : state->rows + row * row_bytes;
        kf_copy_strided(to, size, from, column->stride, kf_count_row_items(state, row), size);
        to += kf_count_row_items(state, row) * size;
    }
    return KF_OK;
}

static float widen_half(uint16_t half)
{
    uint32_t bits = (uint32_t)(half & 0x7FFF) << 13;
    bool is_finite = (half & 0x7C00) != 0x7C00;
    bits |= is_finite ? 0 : 0x7F800000;
    float value;
    memcpy(&value, &bits, sizeof value);
    value *= is_finite ? 0x1p112F : 1; /* moves the exponent's bias, also for subnormals */
    return half >> 15 ? -value : value;
}

kf_status kf_decode_numbers(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    size_t size = column->item_size, width = kf_type_width(kf_make_scalar_type(column->kind));
    char *values = state->stored;
    if (state->stride != size || width > size) {
        values = kf_arena_array(state->arena, state->count, KF_MAX(size, width));
        if (!values)
            return KF_ENOMEM;
        kf_copy_strided(values, size, state->stored, state->stride, state->count, size);
    }
    state->items.values = values;
    if (column->kind == KF_BOOL) {
        for (size_t i = 0; i < state->count; i++)
            values[i] = (char)(values[i] != 0);
    } else if (column->encoding == KF_CONVERTED_NUMBER) {
        if (H5Tconvert(column->item_type, kf_hdf5_get_native_type(column->kind), state->count,
                       values, nullptr, H5P_DEFAULT) < 0)
            return kf_fail_dataset(state->arena->env, column->dataset);
    } else if (column->encoding != KF_NATIVE_NUMBER) {
        bool swapped = column->encoding == KF_SWAPPED_HALF_FLOAT;
        for (size_t i = state->count; i-- > 0;) {
            uint16_t half;
            memcpy(&half, values + i * sizeof half, sizeof half);
            float value = widen_half(swapped ? __builtin_bswap16(half) : half);
            memcpy(values + i * sizeof value, &value, sizeof value);
        }
    }
    return KF_OK;
}

static size_t trim_trailing_nuls(const char *text, size_t size)
{
    for (uint64_t word; size >= sizeof word; size -= sizeof word) {
        memcpy(&word, text + size - sizeof word, sizeof word);
        if (word)
            return size - (size_t)__builtin_clzll(word) / 8;
    }
    while (size > 0 && text[size - 1] == '\0')
        size--;
    return size;
}

static kf_string decode_fixed_text(const char *text, size_t size, H5T_str_t padding)
{
    size = padding == H5T_STR_NULLTERM ? strnlen(text, size) : trim_trailing_nuls(text, size);
    while (padding == H5T_STR_SPACEPAD && size > 0 && text[size - 1] == ' ')
        size--;
    return kf_string_of_padded(text, size);
}

static kf_status decode_matlab_texts(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    void *converter;
    KF_TRY(kf_open_matlab_converter(state->arena, column->encoding, &converter));
    kf_string *texts = state->items.values;
    for (size_t i = 0; i < state->count; i++) {
        const char *item = state->stored + i * state->stride, *cause = nullptr;
        bool is_cell = column->encoding == KF_MATLAB_CELL;
        KF_TRY(is_cell ? kf_read_matlab_cell(state->arena, column->dataset, converter, item,
                                             &texts[i], &cause)
                       : kf_convert_matlab_text(state->arena, converter, item, column->item_size,
                                                &texts[i], &cause));
        if (cause)
            return kf_fail_invalid_item(state, i, cause);
        const char *text = kf_string_data(&texts[i]);
        size_t size = kf_string_size(&texts[i]);
        while (!is_cell && size > 0 && (text[size - 1] == ' ' || text[size - 1] == '\0'))
            size--; /* a char matrix pads its rows */
        texts[i] = kf_string_of(text, size);
    }
    return KF_OK;
}

kf_status kf_decode_texts(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    KF_TRY(kf_column_new(state->arena, kf_make_scalar_type(KF_BYTES), state->count,
                         column->encoding == KF_PICKLED_TEXT, &state->items));
    if (column->encoding >= KF_UTF16_TEXT)
        return decode_matlab_texts(state);
    kf_string *texts = state->items.values;
    const char *item = state->stored;
    for (size_t i = 0; i < state->count; i++, item += state->stride) {
        kf_string_view scalar;
        if (column->encoding == KF_FIXED_TEXT) {
            texts[i] = decode_fixed_text(item, column->item_size, column->padding);
        } else if (column->encoding == KF_OPAQUE_BYTES) {
            texts[i] = kf_string_of_padded(item, column->item_size);
        } else if (column->encoding == KF_VARIABLE_TEXT) {
            memcpy((void *)&scalar.data, item, sizeof scalar.data);
            texts[i] = kf_string_of(scalar.data, scalar.data ? strlen(scalar.data) : 0);
        } else {
            memcpy(&scalar, item, sizeof scalar);
            texts[i] = kf_string_of(scalar.data, scalar.size);
            state->items.nulls[i] = !scalar.data;
        }
    }
    return KF_OK;
}

static bool is_ascii(const char *bytes, size_t size)
{
    uint8_t seen = 0;
    for (size_t i = 0; i < size; i++)
        seen |= (uint8_t)bytes[i];
    return seen < 0x80;
}

kf_status kf_check_item_utf8(const kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    if (column->encoding == KF_FIXED_TEXT && state->stride == column->item_size &&
        is_ascii(state->stored, state->count * state->stride))
        return KF_OK;
    const kf_string *texts = state->items.values;
    for (size_t i = 0; i < state->count; i++) {
        const char *text = kf_string_data(&texts[i]);
        size_t size = kf_string_size(&texts[i]);
        if (!is_ascii(text, size) && kf_find_invalid_utf8(text, size) != size)
            return kf_fail_invalid_item(
                state, i, "the text is not UTF-8; read it with \a--types FIELD=bytes\a");
    }
    return KF_OK;
}
