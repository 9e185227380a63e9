/* variance, stdev and corr, by the shifted-data algorithm.
 *
 * A state sums the values' deviations from a centre, and their products. The centre starts at the
 * first value and periodically moves to the mean. That is as accurate as Welford's method, also far
 * from zero, without a division per value; and equal values yield exactly 0. */
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

#include <math.h>

constexpr int RECENTRE_INTERVAL = 128;

typedef struct variable_moments {
    double centre, sum, squares;
} variable_moments;

typedef struct moments {
    int64_t count;
    variable_moments x;
} moments;

typedef struct comoments {
    moments base;
    variable_moments y;
    double products;
} comoments;

static inline double add_value(variable_moments *variable, const void *values, size_t index,
                               int64_t count)
{
    /* The first value becomes the centre, by a mask: a branch would be unpredictable. */
    uint64_t bits = kf_load_bits(values, index);
    uint64_t centre_bits = kf_load_bits(&variable->centre, 0) | (bits & -(uint64_t)(count == 0));
    memcpy(&variable->centre, &centre_bits, sizeof centre_bits);
    double distance = ((const double *)values)[index] - variable->centre;
    variable->sum += distance;
    variable->squares += distance * distance;
    return distance;
}

/* Returns how far the centre moved. */
static inline double shift_centre(variable_moments *variable, double count, double centre)
{
    double shift = centre - variable->centre;
    variable->squares += shift * (count * shift - 2 * variable->sum);
    variable->sum -= count * shift;
    variable->centre = centre;
    return shift;
}

/* The mean of two sets of values that are not both empty. */
static inline double compute_joint_mean(const variable_moments *a, double a_count,
                                        const variable_moments *b, double b_count)
{
    double reference = a_count > 0 ? a->centre : b->centre;
    return reference + (a->sum + b->sum + b_count * (b->centre - reference)) / (a_count + b_count);
}

KF_ALWAYS_INLINE void move_centres(moments *state, double x, double y, bool is_pair)
{
    double count = (double)state->count, x_sum = state->x.sum;
    double x_shift = shift_centre(&state->x, count, x);
    if (is_pair) {
        comoments *pair = (comoments *)state;
        double y_shift = shift_centre(&pair->y, count, y);
        pair->products -= y_shift * x_sum + x_shift * pair->y.sum;
    }
}

/* Moves both states' centres to their joint mean, where their sums can be added. */
KF_ALWAYS_INLINE void merge_states(moments *state, comoments other, bool is_pair)
{
    comoments *pair = (comoments *)state;
    double count = (double)state->count, other_count = (double)other.base.count;
    double x = compute_joint_mean(&state->x, count, &other.base.x, other_count);
    double y = is_pair ? compute_joint_mean(&pair->y, count, &other.y, other_count) : 0;
    move_centres(state, x, y, is_pair);
    move_centres(&other.base, x, y, is_pair);
    state->count += other.base.count;
    state->x.sum += other.base.x.sum;
    state->x.squares += other.base.x.squares;
    if (is_pair) {
        pair->y.sum += other.y.sum;
        pair->y.squares += other.y.squares;
        pair->products += other.products;
    }
}

static inline size_t get_state_width(bool is_pair)
{
    return is_pair ? sizeof(comoments) : sizeof(moments);
}

KF_ALWAYS_INLINE void add_values(kf_column states, kf_elements elements, bool is_pair)
{
    for (size_t i = 0; i < elements.count; i++) {
        kf_prefetch_row(states.values, elements.groups, i, elements.count,
                        get_state_width(is_pair));
        moments *state = kf_get_value_pointer(states, get_state_width(is_pair), elements.groups[i]);
        comoments *pair = (comoments *)state;
        int64_t count = state->count++;
        double distance = add_value(&state->x, elements.values[0], i, count);
        if (is_pair)
            pair->products += distance * add_value(&pair->y, elements.values[1], i, count);
        if (__builtin_expect(count % RECENTRE_INTERVAL == RECENTRE_INTERVAL - 1, false))
            move_centres(state, state->x.centre + state->x.sum / (double)state->count,
                         is_pair ? pair->y.centre + pair->y.sum / (double)state->count : 0,
                         is_pair);
    }
}

KF_ALWAYS_INLINE void merge_all_states(const kf_aggregate_args *args, kf_column partial_states,
                                       bool is_pair)
{
    size_t width = get_state_width(is_pair);
    for (size_t row = 0; row < args->rows; row++) {
        moments *state = kf_get_value_pointer(*args->states, width, args->groups[row]);
        comoments other = {};
        memcpy(&other, kf_get_value_pointer(partial_states, width, row), width);
        if (state->count == 0)
            memcpy(state, &other, width);
        else if (other.base.count > 0)
            merge_states(state, other, is_pair);
    }
}

static bool has_two_operands(const kf_aggregate *aggregate)
{
    return kf_as_builtin_aggregate(aggregate)->function->operand_count == 2;
}

static kf_status update_moments(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                const kf_column *columns)
{
    kf_elements elements;
    KF_TRY(kf_get_operand_elements(kf_as_builtin_aggregate(aggregate), args, columns, KF_FLOAT64,
                                   &elements));
    if (has_two_operands(aggregate))
        add_values(*args->states, elements, true);
    else
        add_values(*args->states, elements, false);
    return KF_OK;
}

static kf_status merge_moments(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                               const kf_column *partial_states)
{
    if (has_two_operands(aggregate))
        merge_all_states(args, *partial_states, true);
    else
        merge_all_states(args, *partial_states, false);
    return KF_OK;
}

/* The sum of squared deviations from the mean. */
static double compute_squared_deviations(const variable_moments *variable, double count)
{
    if (!isfinite(variable->sum))
        return NAN;
    double deviations = variable->squares - variable->sum * (variable->sum / count);
    return isfinite(deviations) ? KF_MAX(deviations, 0) : INFINITY;
}

/* Returns false if the correlation is undefined because one variable is constant. */
static bool compute_correlation(const comoments *pair, double *correlation)
{
    double count = (double)pair->base.count;
    double x = compute_squared_deviations(&pair->base.x, count),
           y = compute_squared_deviations(&pair->y, count);
    if (x == 0 || y == 0)
        return false;
    double scale = isnormal(x * y) ? sqrt(x * y) : sqrt(x) * sqrt(y);
    double ratio = (pair->products - pair->base.x.sum * (pair->y.sum / count)) / scale;
    *correlation = !isfinite(scale) ? NAN : fabs(ratio) > 1 ? copysign(1, ratio) : ratio;
    return true;
}

static kf_status finish_moments(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                                kf_arena *scratch, kf_column *results)
{
    bool is_pair = has_two_operands(aggregate);
    bool is_root = kf_as_builtin_aggregate(aggregate)->function->returns_square_root;
    bool is_sample = kf_as_builtin_aggregate(aggregate)->function->is_sample_estimate;
    KF_TRY(kf_column_new(scratch, kf_make_scalar_type(KF_FLOAT64), rows, true, results));
    for (size_t row = 0; row < rows; row++) {
        const moments *state = kf_get_value_pointer(*states, get_state_width(is_pair), row);
        double count = (double)state->count, result = 0;
        bool exists = count > is_sample;
        if (exists && is_pair)
            exists = compute_correlation((const comoments *)state, &result);
        else if (exists)
            result = compute_squared_deviations(&state->x, count) / (count - is_sample);
        ((double *)results->values)[row] = is_root ? sqrt(result) : result;
        results->nulls[row] = !exists;
    }
    kf_drop_empty_null_mask(results, rows);
    return KF_OK;
}

kf_status kf_prepare_moments(kf_builtin_aggregate *builtin, kf_env *env)
{
    static const kf_aggregate_ops ops = {update_moments, merge_moments, finish_moments};
    builtin->aggregate.ops = &ops;
    builtin->result.type = kf_make_scalar_type(KF_FLOAT64);
    kf_add_state_column(
        builtin, kf_make_opaque_type(get_state_width(has_two_operands(&builtin->aggregate))));
    return kf_require_numbers(builtin, env, false);
}
