#include "formats/hdf5/generic/null_items.h"

#include "data/cast.h"
#include "formats/hdf5/null_sentinel.h"

#include <math.h>

KF_ALWAYS_INLINE void match_sentinel_bytes(uint8_t *restrict nulls, const char *values,
                                           size_t count, const void *sentinel, size_t width)
{
    for (size_t i = 0; i < count; i++)
        nulls[i] |= memcmp(values + i * width, sentinel, width) == 0;
}

static void match_number_sentinel(const kf_h5_decoder *state, long double number)
{
    uint8_t *nulls = state->items.nulls;
    const void *values = state->items.values;
    uint64_t sentinel = 0;
    if (!kf_convert_sentinel(number, state->kind, &sentinel))
        return;
    size_t width = kf_type_width(kf_make_scalar_type(state->kind));
    if (isnan(number))
        for (size_t i = 0; i < state->count; i++)
            nulls[i] |= width == sizeof(float) ? isnan(((const float *)values)[i]) != 0
                                               : isnan(((const double *)values)[i]) != 0;
    else if (width == 8)
        match_sentinel_bytes(nulls, values, state->count, &sentinel, 8);
    else if (width == 4)
        match_sentinel_bytes(nulls, values, state->count, &sentinel, 4);
    else if (width == 2)
        match_sentinel_bytes(nulls, values, state->count, &sentinel, 2);
    else
        match_sentinel_bytes(nulls, values, state->count, &sentinel, 1);
}

static void match_text_sentinel(const kf_h5_decoder *state, const char *sentinel)
{
    const kf_string *texts = state->items.values;
    size_t size = strlen(sentinel);
    for (size_t i = 0; i < state->count; i++)
        state->items.nulls[i] |= kf_string_size(&texts[i]) == size &&
                                 memcmp(kf_string_data(&texts[i]), sentinel, size) == 0;
}

void kf_zero_null_items(const kf_h5_decoder *state)
{
    size_t width = kf_type_width(kf_make_scalar_type(state->kind));
    for (size_t i = 0; state->items.nulls && i < state->count; i++)
        if (state->items.nulls[i])
            memset(kf_get_value_pointer(state->items, width, i), 0, width);
}

/* The limits fit the items' kind, or are infinite. */
static kf_status mark_out_of_range(kf_h5_decoder *state)
{
    const kf_stored_column *column = state->column;
    void *as_float64 = kf_arena_array(state->arena, state->count, sizeof(uint64_t));
    uint8_t *nulls = state->items.nulls = kf_arena_array(state->arena, state->count, 1);
    if (!as_float64 || !nulls)
        return KF_ENOMEM;
    kf_widen_numbers(state->kind, state->items.values, state->count, as_float64);
    if (kf_is_float(state->kind)) {
        const double *values = as_float64, low = (double)column->valid_min,
                     high = (double)column->valid_max;
        for (size_t i = 0; i < state->count; i++)
            nulls[i] = (values[i] < low) | (values[i] > high);
        return KF_OK;
    }
    /* Flipping the sign bit puts signed integers into the order of unsigned ones. */
    const uint64_t *values = as_float64, flip = kf_is_signed(state->kind) ? UINT64_C(1) << 63 : 0;
    uint64_t low = isinf(column->valid_min) ? 0 : (uint64_t)(column->valid_min + flip);
    uint64_t high = isinf(column->valid_max) ? UINT64_MAX : (uint64_t)(column->valid_max + flip);
    for (size_t i = 0; i < state->count; i++)
        nulls[i] = ((values[i] ^ flip) < low) | ((values[i] ^ flip) > high);
    return KF_OK;
}

kf_status kf_apply_item_sentinels(kf_h5_decoder *state)
{
    bool is_text = kf_is_text(state->kind), is_applied = !is_text && state->column->has_valid_range;
    if (is_applied)
        KF_TRY(mark_out_of_range(state));
    for (const kf_null_sentinel *sentinel = state->column->sentinels; sentinel;
         sentinel = sentinel->next) {
        if ((sentinel->text != nullptr) != is_text)
            continue;
        if (!state->items.nulls &&
            !(state->items.nulls = kf_arena_zeroed(state->arena, state->count, 1)))
            return KF_ENOMEM;
        if (sentinel->text)
            match_text_sentinel(state, sentinel->text);
        else
            match_number_sentinel(state, sentinel->number);
        is_applied = true;
    }
    if (is_applied)
        kf_zero_null_items(state);
    return KF_OK;
}
