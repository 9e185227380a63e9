/* min and max of numbers; strings are handled with min_by and max_by.
 *
 * A number is mapped to a normalized key in the same order, or for min in the reverse order. So
 * both are an unsigned maximum, whose identity is the zero state, and the choice between -0.0 and
 * 0.0 does not depend on input order. */
#include "data/cast.h"
#include "data/null_item.h"
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

typedef struct min_max_state {
    uint64_t normalized_key;
    uint64_t is_set;
} min_max_state;

/* The bits in which a normalized key differs from the integer, or from
 * kf_encode_ordered_float(). */
static uint64_t get_flip_mask(const kf_builtin_aggregate *builtin)
{
    bool is_signed = kf_get_widened_kind(builtin->result.type.kind) == KF_INT64;
    return (is_signed ? KF_SIGN_BIT : 0) ^ (builtin->function->is_reversed ? UINT64_MAX : 0);
}

KF_ALWAYS_INLINE void update_maxima(min_max_state *states, kf_elements elements, uint64_t flip,
                                    bool is_float)
{
    for (size_t i = 0; i < elements.count; i++) {
        kf_prefetch_row(states, elements.groups, i, elements.count, sizeof *states);
        uint64_t bits = kf_load_bits(elements.values[0], i);
        uint64_t normalized_key = (is_float ? kf_encode_ordered_float(bits) : bits) ^ flip;
        min_max_state *state = &states[elements.groups[i]];
        state->normalized_key = KF_MAX(state->normalized_key, normalized_key);
        state->is_set = true;
    }
}

static kf_status update_min_max(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                const kf_column *columns)
{
    const kf_builtin_aggregate *builtin = kf_as_builtin_aggregate(aggregate);
    kf_kind kind = kf_get_widened_kind(builtin->result.type.kind);
    kf_elements elements;
    KF_TRY(kf_get_operand_elements(builtin, args, columns, kind, &elements));
    if (kind == KF_FLOAT64)
        update_maxima(args->states->values, elements, get_flip_mask(builtin), true);
    else
        update_maxima(args->states->values, elements, get_flip_mask(builtin), false);
    return KF_OK;
}

static kf_status merge_min_max(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                               const kf_column *partial_states)
{
    kf_elements elements;
    KF_TRY(
        kf_get_state_elements(kf_as_builtin_aggregate(aggregate), args, partial_states, &elements));
    const min_max_state *partials = elements.values[0];
    for (size_t i = 0; i < elements.count; i++) {
        min_max_state *state = (min_max_state *)args->states->values + elements.groups[i];
        state->normalized_key = KF_MAX(state->normalized_key, partials[i].normalized_key);
        state->is_set |= partials[i].is_set;
    }
    return KF_OK;
}

static kf_status finish_min_max(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                                kf_arena *scratch, kf_column *results)
{
    const kf_builtin_aggregate *builtin = kf_as_builtin_aggregate(aggregate);
    kf_type type = builtin->result.type;
    type.kind = kf_get_physical_kind(type.kind);
    kf_field widened = {builtin->result.name,
                        kf_make_elementwise_type(builtin, kf_get_widened_kind(type.kind))};
    kf_column column;
    KF_TRY(kf_column_new(scratch, widened.type, rows, true, &column));

    const min_max_state *min_max_states = states->values;
    size_t length = kf_get_element_count(type);
    uint64_t flip = get_flip_mask(builtin);
    for (size_t i = 0; i < rows * length; i++) {
        uint64_t normalized_key = min_max_states[i].normalized_key ^ flip;
        uint64_t bits =
            kf_is_float(type.kind) ? kf_decode_ordered_float(normalized_key) : normalized_key;
        ((uint64_t *)column.values)[i] = bits & -min_max_states[i].is_set;
    }
    for (size_t row = 0; row < rows; row++)
        column.nulls[row] = !min_max_states[row * length].is_set;
    for (size_t row = 0; length > 1 && row < rows; row++) {
        for (size_t i = row * length; i < (row + 1) * length; i++)
            column.nulls[row] &= !min_max_states[i].is_set;
        for (size_t i = row * length; !column.nulls[row] && i < (row + 1) * length; i++)
            if (!min_max_states[i].is_set)
                ((uint64_t *)column.values)[i] = KF_NULL_ITEM_BITS;
    }
    kf_drop_empty_null_mask(&column, rows);
    if (!kf_is_number(type.kind))
        type.kind = KF_UINT8;
    return kf_cast_column(scratch, &widened, column, rows, type, results, nullptr);
}

kf_status kf_prepare_min_max(kf_builtin_aggregate *builtin, kf_env *env)
{
    static const kf_aggregate_ops ops = {update_min_max, merge_min_max, finish_min_max};
    builtin->result.type = builtin->operands[0].type;
    if (builtin->result.type.depth > 0)
        return kf_fail_argument_type(builtin, env, 0, "a number, a string or an array");
    if (kf_is_text(builtin->result.type.kind)) {
        kf_prepare_text_min_max(builtin);
        return KF_OK;
    }
    builtin->aggregate.ops = &ops;
    kf_add_state_column(builtin, kf_make_elementwise_state_type(builtin, sizeof(min_max_state)));
    return KF_OK;
}
