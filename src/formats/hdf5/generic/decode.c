/* Decodes stored rows to a column, a batch at a time.
 *
 * The items of all rows are gathered, converted to native types, compared with the null sentinels,
 * unpacked or dictionary-decoded, cast, and finally regrouped into arrays or lists. Unnecessary
 * stages are skipped, so native numbers stay in the row block and are never copied. */
#include "formats/hdf5/generic/decode.h"

#include "data/cast.h"
#include "data/null_item.h"
#include "data/varlen.h"
#include "formats/hdf5/generic/dataset/chunks.h"
#include "formats/hdf5/generic/dataset/row_reader.h"
#include "formats/hdf5/generic/null_items.h"
#include "formats/hdf5/generic/time_decoder.h"
#include "formats/hdf5/null_sentinel.h"

#include <inttypes.h>

static kf_status cast_items(kf_h5_decoder *state, kf_kind kind)
{
    if (kind == state->kind)
        return KF_OK;
    kf_field from = {state->column->field.name, kf_make_scalar_type(state->kind)};
    state->kind = kind;
    return kf_cast_column(state->arena, &from, state->items, state->count,
                          kf_make_scalar_type(kind), &state->items, nullptr);
}

static kf_status unpack_values(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    KF_TRY(cast_items(state, column->field.type.kind));
    float *floats = state->items.values;
    double *doubles = state->items.values;
    if (state->kind == KF_FLOAT32)
        for (size_t i = 0; i < state->count; i++)
            floats[i] = floats[i] * (float)column->scale_factor + (float)column->add_offset;
    else
        for (size_t i = 0; i < state->count; i++)
            doubles[i] = doubles[i] * column->scale_factor + column->add_offset;
    kf_zero_null_items(state);
    return KF_OK;
}

/* Returns the index of `code`, or dictionary->count if it is absent. */
static size_t find_dictionary_index(const kf_dictionary *dictionary, int64_t code)
{
    if ((uint64_t)code < dictionary->count &&
        (!dictionary->codes || dictionary->codes[code] == code))
        return (size_t)code;
    size_t low = 0, high = dictionary->codes ? dictionary->count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (dictionary->codes[middle] == code)
            return middle;
        *(dictionary->codes[middle] < code ? &low : &high) =
            middle + (dictionary->codes[middle] < code);
    }
    return dictionary->count;
}

static kf_status decode_dictionary(kf_h5_decoder *state)
{
    const kf_dictionary *dictionary = state->column->dictionary;
    uint32_t *indexes = kf_arena_array(state->arena, state->count, sizeof *indexes);
    if (!indexes)
        return KF_ENOMEM;
    KF_TRY(cast_items(state, KF_INT64));
    const int64_t *codes = state->items.values;
    for (size_t i = 0; i < state->count; i++) {
        indexes[i] = kf_is_null(state->items, i)
                         ? KF_NO_ROW
                         : (uint32_t)find_dictionary_index(dictionary, codes[i]);
        if (indexes[i] != dictionary->count)
            continue;
        char cause[128];
        (void)snprintf(cause, sizeof cause,
                       "%" PRId64 " has no label; if it means none, give \a--null\a FIELD=%" PRId64,
                       codes[i], codes[i]);
        return kf_fail_invalid_item(state, i, cause);
    }
    state->kind = dictionary->kind;
    KF_TRY(kf_column_gather_or_null(state->arena, kf_make_scalar_type(dictionary->kind),
                                    dictionary->values, indexes, state->count, &state->items));
    return kf_is_text(state->kind) ? kf_apply_item_sentinels(state) : KF_OK;
}

static kf_status make_lists(const kf_h5_decoder *state, kf_column *result)
{
    kf_list *lists = kf_arena_array(state->arena, state->row_count, sizeof *lists);
    *result = (kf_column){lists, nullptr};
    size_t width = kf_type_width(kf_make_scalar_type(state->kind));
    for (size_t row = 0, item = 0; lists && row < state->row_count; item += lists[row++].count)
        lists[row] =
            (kf_list){kf_column_slice(state->items, width, item), kf_count_row_items(state, row)};
    return lists ? KF_OK : KF_ENOMEM;
}

/* An array is null as a whole or not at all, so a gap in one can only be a null item. */
static kf_status make_arrays(const kf_h5_decoder *state, kf_column *result)
{
    size_t length = state->column->count, width = kf_type_width(kf_make_scalar_type(state->kind));
    *result = (kf_column){state->items.values, kf_arena_zeroed(state->arena, state->row_count, 1)};
    if (!result->nulls)
        return KF_ENOMEM;
    for (size_t row = 0; row < state->row_count; row++) {
        const uint8_t *nulls = state->items.nulls + row * length;
        result->nulls[row] = !memchr(nulls, 0, length);
        for (size_t i = 0; i < length && !result->nulls[row]; i++) {
            size_t item = row * length + i;
            if (nulls[i] && !kf_convert_sentinel(kf_make_null_item(), state->kind,
                                                 kf_get_value_pointer(*result, width, item)))
                return kf_fail_invalid_item(
                    state, item,
                    "part of the array is null, which its integers cannot show; read it with "
                    "\a--types FIELD=float64\a or 'FIELD=list<int64>'");
        }
    }
    return KF_OK;
}

kf_status kf_decode_column(kf_arena *arena, const kf_stored_column *column, kf_h5_row_block block,
                           uint64_t first, size_t count, kf_type type, kf_column *result)
{
    kf_h5_decoder state = {.arena = arena,
                           .column = column,
                           .rows = block.data + (first - block.first) * column->dataset->row_bytes +
                                   column->offset,
                           .first = first,
                           .row_count = count,
                           .kind = column->kind};
    KF_TRY(kf_gather_items(&state));
    KF_TRY(kf_is_text(column->kind) ? kf_decode_texts(&state) : kf_decode_numbers(&state));
    KF_TRY(kf_apply_item_sentinels(&state));
    if (kf_is_text(column->kind) && kf_is_text(type.kind)) {
        state.kind = type.kind;
        KF_TRY(type.kind == KF_STRING ? kf_check_item_utf8(&state) : KF_OK);
    }
    if (column->is_packed)
        KF_TRY(unpack_values(&state));
    if (column->dictionary)
        KF_TRY(decode_dictionary(&state));
    KF_TRY(kf_is_time(type.kind) ? kf_decode_times(&state, type.kind)
                                 : cast_items(&state, type.kind));
    *result = state.items;
    if (type.depth > 0)
        return make_lists(&state, result);
    return type.length > 0 && state.items.nulls ? make_arrays(&state, result) : KF_OK;
}

void kf_apply_mask(kf_column *column, kf_type type, kf_column mask, size_t count)
{
    uint8_t *nulls = mask.values;
    size_t width = kf_type_width(type);
    for (size_t i = 0; i < count; i++) {
        nulls[i] |= kf_is_null(*column, i);
        if (nulls[i])
            memset(kf_get_value_pointer(*column, width, i), 0, width);
    }
    column->nulls = nulls;
}

static kf_status load_blocks(kf_arena *arena, const kf_stored_column *column, kf_type type,
                             kf_chunk_workspace *workspace, kf_column result)
{
    kf_h5_generic_dataset *dataset = column->dataset;
    size_t width = kf_type_width(type);
    KF_TRY(
        kf_open_row_reader(arena, dataset, workspace, kf_get_max_record_size(arena->env),
                           kf_get_chunk_row_bytes(dataset) <= kf_get_max_record_size(arena->env)));
    kf_h5_row_block block = {};
    for (uint64_t row = 0; row < dataset->rows; row = block.end) {
        kf_column part;
        KF_TRY(kf_fetch_row_block(dataset, row, dataset->rows, &block));
        size_t count = block.end - row;
        KF_TRY(kf_decode_column(arena, column, block, row, count, type, &part));
        KF_TRY(kf_varlen_copy_to_arena(arena, type, part.values, count));
        memcpy(kf_get_value_pointer(result, width, row), part.values, count * width);
        if (part.nulls)
            memcpy(result.nulls + row, part.nulls, count);
    }
    return KF_OK;
}

kf_status kf_load_column(kf_arena *arena, const kf_stored_column *column, kf_column *result)
{
    return kf_load_column_as(arena, column, column->field.type, result);
}

kf_status kf_load_column_as(kf_arena *arena, const kf_stored_column *column, kf_type type,
                            kf_column *result)
{
    const kf_h5_generic_dataset *dataset = column->dataset;
    if (column->unsupported_reason || !kf_is_scalar(column->field.type))
        return kf_fail(arena->env, KF_EDATA, "%s: %s does not hold plain names or labels",
                       dataset->file_path, dataset->path);
    KF_TRY(kf_check_record_size(arena->env,
                                dataset->rows * (dataset->row_bytes + sizeof(kf_string)),
                                "a list of names or categories"));
    KF_TRY(kf_column_new(arena, type, dataset->rows, true, result));
    kf_chunk_workspace workspace = {};
    kf_status status = load_blocks(arena, column, type, &workspace, *result);
    kf_free_chunk_workspace(arena->env, &workspace);
    return status;
}
