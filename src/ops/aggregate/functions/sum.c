/* sum and mean of integers and bools; floats are in float_sum.c.
 *
 * A state records the carries beyond 64 bits, so the order of additions does not matter and only
 * the final total has to fit the result type. */
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

#include <stdckdint.h>

typedef struct sum_state {
    uint64_t total; /* wrapped into the result's type */
    int64_t flags;  /* HAS_VALUE, plus WRAP for each overflow and minus WRAP for each underflow */
} sum_state;

constexpr int HAS_VALUE = 1;
constexpr int WRAP = 2;

typedef struct mean_state {
    kf_int128 total;
    uint64_t count;
} mean_state;

static kf_kind get_total_kind(const kf_builtin_aggregate *builtin)
{
    return kf_get_widened_kind(builtin->operands[0].type.kind);
}

KF_ALWAYS_INLINE void add_wrapping(sum_state *state, uint64_t bits, bool is_signed)
{
    int64_t *signed_total = (int64_t *)&state->total;
    bool wraps = is_signed ? ckd_add(signed_total, *signed_total, (int64_t)bits)
                           : ckd_add(&state->total, state->total, bits);
    if (__builtin_expect(wraps, false))
        state->flags += is_signed && (int64_t)bits < 0 ? -WRAP : WRAP;
}

KF_ALWAYS_INLINE void add_values(void *states, kf_elements elements, bool is_signed, bool is_mean)
{
    for (size_t i = 0; i < elements.count; i++) {
        kf_prefetch_row(states, elements.groups, i, elements.count,
                        is_mean ? sizeof(mean_state) : sizeof(sum_state));
        uint64_t bits = kf_load_bits(elements.values[0], i);
        if (is_mean) {
            mean_state *state = (mean_state *)states + elements.groups[i];
            state->total += is_signed ? (__int128)(int64_t)bits : (__int128)bits;
            state->count++;
        } else {
            sum_state *state = (sum_state *)states + elements.groups[i];
            add_wrapping(state, bits, is_signed);
            state->flags |= HAS_VALUE;
        }
    }
}

KF_ALWAYS_INLINE kf_status update_totals(const kf_builtin_aggregate *builtin,
                                         const kf_aggregate_args *args, const kf_column *columns,
                                         bool is_mean)
{
    kf_elements elements;
    KF_TRY(kf_get_operand_elements(builtin, args, columns, get_total_kind(builtin), &elements));
    if (get_total_kind(builtin) == KF_INT64)
        add_values(args->states->values, elements, true, is_mean);
    else
        add_values(args->states->values, elements, false, is_mean);
    return KF_OK;
}

static kf_status update_sum(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                            const kf_column *columns)
{
    return update_totals(kf_as_builtin_aggregate(aggregate), args, columns, false);
}

static kf_status update_mean(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                             const kf_column *columns)
{
    return update_totals(kf_as_builtin_aggregate(aggregate), args, columns, true);
}

static kf_status merge_sum(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                           const kf_column *partial_states)
{
    kf_elements elements;
    KF_TRY(
        kf_get_state_elements(kf_as_builtin_aggregate(aggregate), args, partial_states, &elements));
    sum_state *states = args->states->values;
    const sum_state *partials = elements.values[0];
    bool is_signed = get_total_kind(kf_as_builtin_aggregate(aggregate)) == KF_INT64;
    for (size_t i = 0; i < elements.count; i++) {
        sum_state *state = &states[elements.groups[i]];
        add_wrapping(state, partials[i].total, is_signed);
        state->flags =
            (state->flags + (partials[i].flags & ~HAS_VALUE)) | (partials[i].flags & HAS_VALUE);
    }
    return KF_OK;
}

static kf_status merge_mean(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                            const kf_column *partial_states)
{
    kf_elements elements;
    KF_TRY(
        kf_get_state_elements(kf_as_builtin_aggregate(aggregate), args, partial_states, &elements));
    mean_state *states = args->states->values;
    const mean_state *partials = elements.values[0];
    for (size_t i = 0; i < elements.count; i++) {
        states[elements.groups[i]].total += partials[i].total;
        states[elements.groups[i]].count += partials[i].count;
    }
    return KF_OK;
}

static kf_status finish_sum(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                            kf_arena *scratch, kf_column *results)
{
    const kf_field *field = &kf_as_builtin_aggregate(aggregate)->result;
    KF_TRY(kf_column_new(scratch, field->type, rows, true, results));
    const sum_state *sums = states->values;
    size_t length = kf_get_element_count(field->type);
    uint64_t *totals = results->values;
    int64_t flags = 0;
    for (size_t i = 0; i < rows * length; i++) {
        totals[i] = sums[i].total;
        flags |= sums[i].flags;
    }
    if (flags & ~HAS_VALUE)
        return kf_fail(scratch->env, KF_EDATA,
                       "the sum \"%s\" overflows %s; sum(float(x)) gives a rounded total",
                       field->name, kf_type_name(kf_make_scalar_type(field->type.kind)).text);
    uint8_t *nulls = results->nulls;
    for (size_t row = 0; row < rows; row++)
        nulls[row] = !sums[row * length].flags;
    kf_drop_empty_null_mask(results, rows);
    return KF_OK;
}

static double compute_mean(mean_state state)
{
    const int64_t exact_limit = INT64_C(1) << 53;
    if (state.total > -exact_limit && state.total < exact_limit)
        return (double)(int64_t)state.total / (double)KF_MAX(state.count, 1);
    return (double)((long double)state.total / (long double)state.count);
}

static kf_status finish_mean(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                             kf_arena *scratch, kf_column *results)
{
    kf_type type = kf_as_builtin_aggregate(aggregate)->result.type;
    KF_TRY(kf_column_new(scratch, type, rows, true, results));
    const mean_state *means = states->values;
    size_t length = kf_get_element_count(type);
    for (size_t i = 0; i < rows * length; i++)
        ((double *)results->values)[i] = compute_mean(means[i]);
    for (size_t row = 0; row < rows; row++)
        results->nulls[row] = means[row * length].count == 0;
    kf_drop_empty_null_mask(results, rows);
    return KF_OK;
}

static kf_status prepare_sum_or_mean(kf_builtin_aggregate *builtin, kf_env *env, bool is_mean)
{
    static const kf_aggregate_ops sum_ops = {update_sum, merge_sum, finish_sum};
    static const kf_aggregate_ops mean_ops = {update_mean, merge_mean, finish_mean};
    KF_TRY(kf_require_numbers(builtin, env, true));
    builtin->result.type =
        kf_make_elementwise_type(builtin, is_mean ? KF_FLOAT64 : get_total_kind(builtin));
    if (get_total_kind(builtin) == KF_FLOAT64) {
        kf_prepare_float_sum(builtin, is_mean);
        return KF_OK;
    }
    builtin->aggregate.ops = is_mean ? &mean_ops : &sum_ops;
    kf_add_state_column(builtin, kf_make_elementwise_state_type(
                                     builtin, is_mean ? sizeof(mean_state) : sizeof(sum_state)));
    return KF_OK;
}

kf_status kf_prepare_sum(kf_builtin_aggregate *builtin, kf_env *env)
{
    return prepare_sum_or_mean(builtin, env, false);
}

kf_status kf_prepare_mean(kf_builtin_aggregate *builtin, kf_env *env)
{
    return prepare_sum_or_mean(builtin, env, true);
}
