/* Reproducible sum and mean of floats: bitwise identical in any order (binned summation).
 *
 * The exponent range is divided into fixed bins of 64 bits, so a value's bits fall in two adjacent
 * bins. A state accumulates, as integers, the bits in the highest bin that any value has reached
 * and in the one below. Nothing carries between bins until the end, so each bin's total is exact,
 * and it does not matter when a lower bin is dropped. The dropped part of a value is under 2^-64 of
 * the largest value. The two totals are rounded once, to the nearest float. */
#include "base/cpu.h"
#include "data/null_item.h"
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

#include <math.h>

constexpr int EXPONENT_BIAS = 1023;
constexpr int NOT_FINITE = 0x7ff; /* the exponent of infinities and NaN */
/* Added to exponents, so that one bin covers 2^-24 to 2^40, the range of most data. Bin 0 is
 * reserved for zeros. */
constexpr int EXPONENT_OFFSET = 89;
/* Above all other bins. `high` counts positive infinities, `low` negative ones, and a NaN counts as
 * both. */
constexpr int NOT_FINITE_BIN = 63;
constexpr int BIN_BITS = 6;
constexpr int BIN_MASK = (1 << BIN_BITS) - 1;
constexpr int CHUNK_SIZE = 128;

typedef struct float_sum {
    kf_int128 high, low;
    uint64_t count_and_bin; /* the value count, shifted above BIN_BITS bits that contain the bin of
                               `high` */
} float_sum;

static inline unsigned get_bin(const float_sum *sum)
{
    return sum->count_and_bin & BIN_MASK;
}

static inline uint64_t get_count(const float_sum *sum)
{
    return sum->count_and_bin >> BIN_BITS;
}

/* The sums of single values as a structure of arrays, which SIMD code can fill. */
typedef struct decomposed_addends {
    uint64_t high[2][CHUNK_SIZE], low[2][CHUNK_SIZE], bins[CHUNK_SIZE];
} decomposed_addends;

static inline void set_signed(uint64_t words[2][CHUNK_SIZE], size_t i, uint64_t magnitude,
                              uint64_t negative)
{
    words[0][i] = (magnitude ^ negative) - negative;
    words[1][i] = magnitude ? negative : 0;
}

static inline __int128 get_signed(uint64_t words[2][CHUNK_SIZE], size_t i)
{
    return (__int128)((unsigned __int128)words[1][i] << 64 | words[0][i]);
}

KF_ALWAYS_INLINE void decompose_floats(const void *restrict values, size_t count,
                                       decomposed_addends *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = kf_load_bits(values, i), exponent = bits >> 52 & NOT_FINITE;
        uint64_t negative = -(bits >> 63), subnormal = -(uint64_t)(exponent == 0);
        uint64_t special = -(uint64_t)(exponent == NOT_FINITE), nan = -(uint64_t)(bits << 12 != 0);
        uint64_t mantissa = (bits << 11 | (~subnormal & KF_SIGN_BIT)) & ~special;
        uint64_t bit_position =
            exponent - subnormal + EXPONENT_OFFSET; /* of the most significant bit */
        set_signed(out->high, i, mantissa >> (63 - bit_position % 64), negative);
        set_signed(out->low, i, mantissa << 1 << bit_position % 64, negative);
        out->high[0][i] |= special & (nan | ~negative) & 1;
        out->low[0][i] |= special & (nan | negative) & 1;
        out->bins[i] =
            (bit_position / 64 & -(uint64_t)(mantissa != 0)) | (special & NOT_FINITE_BIN);
    }
}

KF_DEFINE_AVX2_CLONE(void, decompose_floats,
                     (const void *values, size_t count, decomposed_addends *out), values, count,
                     out)

/* Adds a sum of `count` values. Zeros and empty states match any bin, and so cause no branch. */
KF_ALWAYS_INLINE void add_to_sum(float_sum *sum, __int128 high, __int128 low, uint64_t bin,
                                 uint64_t count)
{
    uint64_t current_bin = get_bin(sum);
    if (__builtin_expect(current_bin * bin * (current_bin ^ bin) == 0, true)) {
        sum->high += high;
        sum->low += low;
        sum->count_and_bin = (sum->count_and_bin + (count << BIN_BITS)) | bin;
    } else if (bin > current_bin) {
        sum->low = low + (bin == current_bin + 1 ? sum->high : 0);
        sum->high = high;
        sum->count_and_bin += (count << BIN_BITS) + bin - current_bin;
    } else {
        sum->low += current_bin == bin + 1 ? high : 0;
        sum->count_and_bin += count << BIN_BITS;
    }
}

static kf_status update_float_sum(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                  const kf_column *columns)
{
    kf_elements elements;
    KF_TRY(kf_get_operand_elements(kf_as_builtin_aggregate(aggregate), args, columns, KF_FLOAT64,
                                   &elements));
    float_sum *sums = args->states->values;
    decomposed_addends chunk;
    for (size_t first = 0; first < elements.count; first += CHUNK_SIZE) {
        const uint32_t *groups = elements.groups + first;
        size_t count = KF_MIN(elements.count - first, CHUNK_SIZE);
        KF_DISPATCH(decompose_floats, (const double *)elements.values[0] + first, count, &chunk);
        for (size_t i = 0; i < count; i++) {
            kf_prefetch_row(sums, groups, i, elements.count - first, sizeof *sums);
            add_to_sum(&sums[groups[i]], get_signed(chunk.high, i), get_signed(chunk.low, i),
                       chunk.bins[i], 1);
        }
    }
    return KF_OK;
}

static kf_status merge_float_sum(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                 const kf_column *partial_states)
{
    kf_elements elements;
    KF_TRY(
        kf_get_state_elements(kf_as_builtin_aggregate(aggregate), args, partial_states, &elements));
    float_sum *sums = args->states->values;
    const float_sum *partials = elements.values[0];
    for (size_t i = 0; i < elements.count; i++)
        add_to_sum(&sums[elements.groups[i]], partials[i].high, partials[i].low,
                   get_bin(&partials[i]), get_count(&partials[i]));
    return KF_OK;
}

/* Rounds the total to result * 2^*exponent. It uses the top 62 bits or more, with a sticky bit for
 * all lower ones, so that the single conversion to double rounds correctly. */
static inline double round_total(const float_sum *sum, int *exponent)
{
    __int128 top = sum->high + (sum->low >> 64);
    uint64_t bottom = (uint64_t)sum->low;
    *exponent = 64 * ((int)get_bin(sum) - 1) - EXPONENT_OFFSET - EXPONENT_BIAS;
    while (top != (int64_t)top) {
        bottom = (uint64_t)top | (bottom != 0);
        top >>= 64;
        *exponent += 64;
    }
    int shift = __builtin_clrsbll((int64_t)top);
    unsigned __int128 mantissa = ((unsigned __int128)top << 64 | bottom) << shift;
    *exponent -= shift;
    if (shift == 63) { /* the sum has cancelled down to the lower bin */
        int extra_shift = __builtin_clrsbll((int64_t)(mantissa >> 64));
        mantissa <<= extra_shift;
        *exponent -= extra_shift;
    }
    *exponent += 64;
    return (double)((int64_t)(mantissa >> 64) | ((uint64_t)mantissa != 0));
}

/* ldexp(), inline where the power of two is a normal float. */
static inline double scale_by_power_of_two(double value, int exponent)
{
    if (exponent <= -EXPONENT_BIAS || exponent > EXPONENT_BIAS)
        return ldexp(value, exponent);
    uint64_t bits = (uint64_t)(exponent + EXPONENT_BIAS) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return value * power;
}

/* A mean is divided before it is scaled, so that it is finite even if the sum is not. */
static inline double compute_result(const float_sum *sum, bool is_mean)
{
    if (get_bin(sum) == NOT_FINITE_BIN)
        return !sum->low ? INFINITY : !sum->high ? -INFINITY : NAN;
    if (get_bin(sum) == 0)
        return 0;
    int exponent;
    double total = round_total(sum, &exponent);
    return scale_by_power_of_two(is_mean ? total / (double)(int64_t)get_count(sum) : total,
                                 exponent);
}

KF_ALWAYS_INLINE kf_status finish_float_sums(kf_type type, const float_sum *sums, size_t rows,
                                             kf_arena *scratch, kf_column *results, bool is_mean)
{
    KF_TRY(kf_column_new(scratch, type, rows, true, results));
    size_t length = kf_get_element_count(type);
    for (size_t i = 0; i < rows * length; i++)
        ((double *)results->values)[i] = compute_result(&sums[i], is_mean);
    for (size_t row = 0; row < rows; row++)
        results->nulls[row] = get_count(&sums[row * length]) == 0;
    for (size_t row = 0; length > 1 && row < rows; row++) {
        for (size_t i = row * length; i < (row + 1) * length; i++)
            results->nulls[row] &= get_count(&sums[i]) == 0;
        for (size_t i = row * length; !results->nulls[row] && i < (row + 1) * length; i++)
            if (get_count(&sums[i]) == 0)
                ((double *)results->values)[i] = kf_make_null_item();
    }
    kf_drop_empty_null_mask(results, rows);
    return KF_OK;
}

static kf_status finish_sum(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                            kf_arena *scratch, kf_column *results)
{
    return finish_float_sums(aggregate->result.fields->type, states->values, rows, scratch, results,
                             false);
}

static kf_status finish_mean(const kf_aggregate *aggregate, const kf_column *states, size_t rows,
                             kf_arena *scratch, kf_column *results)
{
    return finish_float_sums(aggregate->result.fields->type, states->values, rows, scratch, results,
                             true);
}

void kf_prepare_float_sum(kf_builtin_aggregate *builtin, bool is_mean)
{
    static const kf_aggregate_ops sum_ops = {update_float_sum, merge_float_sum, finish_sum};
    static const kf_aggregate_ops mean_ops = {update_float_sum, merge_float_sum, finish_mean};
    builtin->aggregate.ops = is_mean ? &mean_ops : &sum_ops;
    kf_add_state_column(builtin, kf_make_elementwise_state_type(builtin, sizeof(float_sum)));
}
