/* Exact median and quantile: linear interpolation between the two order statistics around a
 * position.
 *
 * Values are mapped to order-preserving 64-bit words, among which a branchless quickselect finds
 * the two. If the words do not fit in memory, histogram passes over the list first reduce the range
 * that contains the position. */
#include "base/buffer.h"
#include "data/cast.h"
#include "data/hash.h"
#include "data/spilled_list.h"
#include "ops/aggregate/functions/operands.h"
#include "ops/aggregate/functions/registry.h"

#include <math.h>

constexpr int INSERTION_SORT_THRESHOLD = 8;
constexpr int CHUNK_SIZE = 512;
constexpr int HISTOGRAM_BITS = 11;

typedef struct adjacent_order_statistics {
    uint64_t at, next;
} adjacent_order_statistics;

/* Moves the words below `bound` to the front, and counts them. */
static size_t partition_words(uint64_t *words, size_t count, uint64_t bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        words[i] = words[below];
        words[below] = word;
        below += word < bound;
    }
    return below;
}

/* Median of three pseudo-random words, so that no common input order is slow. */
static uint64_t choose_pivot(const uint64_t *words, size_t count)
{
    uint64_t random = kf_mix_hash(count);
    uint64_t a = words[kf_hash_to_range(random, count)],
             b = words[kf_hash_to_range(random << 21, count)];
    uint64_t c = words[kf_hash_to_range(random << 42, count)], low = KF_MIN(a, b),
             high = KF_MAX(a, b);
    return KF_MAX(low, KF_MIN(high, c));
}

/* The order statistics at `position` and `position + 1`. `successor` is the smallest word above all
 * of `words`. */
static adjacent_order_statistics quickselect_words(uint64_t *words, size_t count, size_t position,
                                                   uint64_t successor)
{
    while (count > INSERTION_SORT_THRESHOLD) {
        uint64_t pivot = choose_pivot(words, count);
        size_t below = partition_words(words, count, pivot);
        if (position < below) {
            count = below;
            successor = pivot;
            continue;
        }
        if (below == 0) {
            below = partition_words(words, count, pivot + 1);
            if (position + 1 < below || below == count)
                return (adjacent_order_statistics){pivot, position + 1 < below ? pivot : successor};
            below = KF_MIN(below, position);
        }
        if (below == 0) /* the minimum, which is unique */
            break;
        words += below;
        count -= below;
        position -= below;
    }
    /* A partial insertion sort, up to the two required positions. */
    uint64_t sorted[INSERTION_SORT_THRESHOLD + 1] = {};
    for (size_t index = 0; index <= position + 1; index++)
        sorted[index] = successor;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        for (size_t index = 0; index <= position + 1; index++) {
            uint64_t current = sorted[index];
            sorted[index] = KF_MIN(current, word);
            word = KF_MAX(current, word);
        }
    }
    return (adjacent_order_statistics){sorted[position], sorted[position + 1]};
}

/* Writes the words of the values that are not null, and counts them. */
static size_t normalize_items(kf_kind kind, kf_column items, size_t count, uint64_t *words)
{
    const void *floats = items.values;
    if (kind != KF_FLOAT64) {
        kf_widen_to_float64(kind, items.values, count, words);
        floats = words;
    }
    size_t non_null_count = 0;
    for (size_t i = 0; i < count; i++) {
        words[non_null_count] = kf_encode_ordered_float(kf_load_bits(floats, i));
        non_null_count += !kf_is_null(items, i);
    }
    return non_null_count;
}

/* One pass over a list, restricted to the words from `low` to `high`. */
typedef struct range_scan {
    kf_kind kind;
    uint64_t low, high;
    uint64_t
        *histogram; /* counts them by (word - low) >> shift; if nullptr, `words` collects them */
    unsigned shift;
    uint64_t *words;
    size_t count;
    uint64_t minimum, maximum;
    uint64_t successor; /* the smallest word above `high` */
} range_scan;

static kf_status visit_items(void *state, kf_column items, size_t count)
{
    range_scan self = *(range_scan *)state;
    size_t width = kf_type_width(kf_make_scalar_type(self.kind));
    for (size_t first = 0; first < count; first += CHUNK_SIZE) {
        uint64_t words[CHUNK_SIZE];
        size_t present = normalize_items(self.kind, kf_column_slice(items, width, first),
                                         KF_MIN(count - first, CHUNK_SIZE), words);
        size_t in_range_count = 0;
        for (size_t i = 0; i < present; i++) {
            uint64_t word = words[i], above = word | -(uint64_t)(word <= self.high);
            self.successor = KF_MIN(self.successor, above);
            words[in_range_count] = word;
            in_range_count += word - self.low <= self.high - self.low;
        }
        for (size_t i = 0; i < in_range_count && self.histogram; i++) {
            self.histogram[(words[i] - self.low) >> self.shift]++;
            self.minimum = KF_MIN(self.minimum, words[i]);
            self.maximum = KF_MAX(self.maximum, words[i]);
        }
        if (!self.histogram)
            memcpy(self.words + self.count, words, in_range_count * sizeof *words);
        self.count += in_range_count;
    }
    *(range_scan *)state = self;
    return KF_OK;
}

typedef struct quantile_selector {
    kf_env *env;
    kf_kind kind;
    double fraction;
    kf_buffer memory;
    size_t max_words;
    size_t count; /* of the list's values that are not null */
} quantile_selector;

static double get_exact_position(const quantile_selector *self)
{
    return self->fraction * (double)(self->count - 1);
}

static kf_status find_in_memory(quantile_selector *self, const kf_list *list,
                                adjacent_order_statistics *found)
{
    uint64_t *words = kf_buffer_reuse(self->env, &self->memory, list->count * sizeof *words);
    if (!words)
        return KF_ENOMEM;
    self->count = list->count ? normalize_items(self->kind, list->items, list->count, words) : 0;
    if (self->count > 0)
        *found =
            quickselect_words(words, self->count, (size_t)get_exact_position(self), UINT64_MAX);
    return KF_OK;
}

static kf_status count_range(quantile_selector *self, const kf_list *list, range_scan *range)
{
    size_t bytes = sizeof(uint64_t) << HISTOGRAM_BITS;
    uint64_t *histogram = kf_buffer_reuse(self->env, &self->memory, bytes);
    if (!histogram)
        return KF_ENOMEM;
    memset(histogram, 0, bytes);
    unsigned bits = 64 - (unsigned)__builtin_clzll((range->high - range->low) | 1);
    *range = (range_scan){.kind = self->kind,
                          .low = range->low,
                          .high = range->high,
                          .histogram = histogram,
                          .shift = KF_MAX(bits, HISTOGRAM_BITS) - HISTOGRAM_BITS,
                          .minimum = UINT64_MAX,
                          .successor = UINT64_MAX};
    return kf_list_visit(list, visit_items, range);
}

/* Reduces the range to the histogram bin that contains *position. Returns that bin's count. */
static size_t refine_range(range_scan *range, size_t *position)
{
    size_t bin = 0;
    while (*position >= range->histogram[bin])
        *position -= range->histogram[bin++];
    uint64_t low = range->low + ((uint64_t)bin << range->shift);
    range->high = low + KF_MIN((UINT64_C(1) << range->shift) - 1, range->maximum - low);
    range->low = KF_MAX(low, range->minimum);
    return range->histogram[bin];
}

static kf_status find_in_passes(quantile_selector *self, const kf_list *list,
                                adjacent_order_statistics *found)
{
    range_scan range = {.high = UINT64_MAX};
    KF_TRY(count_range(self, list, &range));
    self->count = range.count;
    if (self->count == 0)
        return KF_OK;
    size_t position = (size_t)get_exact_position(self);
    while (range.minimum < range.maximum) {
        size_t count = refine_range(&range, &position);
        if (count > self->max_words) {
            KF_TRY(count_range(self, list, &range));
            continue;
        }
        range_scan last = {self->kind, range.low, range.high, .successor = UINT64_MAX,
                           .words =
                               kf_buffer_reuse(self->env, &self->memory, count * sizeof(uint64_t))};
        if (!last.words)
            return KF_ENOMEM;
        KF_TRY(kf_list_visit(list, visit_items, &last));
        *found = quickselect_words(last.words, count, position, last.successor);
        return KF_OK;
    }
    *found = (adjacent_order_statistics){
        range.minimum, position + 1 < range.count ? range.minimum : range.successor};
    return KF_OK;
}

static double interpolate_quantile(adjacent_order_statistics words, double position)
{
    uint64_t bits[] = {kf_decode_ordered_float(words.at), kf_decode_ordered_float(words.next)};
    double values[2], weight = position - (double)(int64_t)position;
    memcpy(values, bits, sizeof values);
    if (weight == 0 || words.at == words.next)
        return values[0];
    double interpolated = values[0] * (1 - weight) + values[1] * weight;
    return isnan(interpolated) ? NAN : interpolated;
}

static kf_status compute_quantiles(const kf_builtin_aggregate *builtin, kf_communicator *,
                                   const kf_list *lists, size_t rows, kf_arena *scratch,
                                   kf_column *result)
{
    KF_TRY(kf_column_new(scratch, builtin->result.type, rows, true, result));
    quantile_selector self = {scratch->env, builtin->operands[0].type.kind,
                              builtin->function->has_fraction_argument ? builtin->fraction : 0.5,
                              .max_words = kf_get_quota(scratch->env, KF_QUOTA_QUANTILE_VALUES) /
                                           sizeof(uint64_t)};
    kf_status status = KF_OK;
    for (size_t row = 0; row < rows && status == KF_OK; row++) {
        adjacent_order_statistics found = {};
        if (kf_list_is_spilled(&lists[row]) || lists[row].count > self.max_words)
            status = find_in_passes(&self, &lists[row], &found);
        else
            status = find_in_memory(&self, &lists[row], &found);
        ((double *)result->values)[row] =
            self.count ? interpolate_quantile(found, get_exact_position(&self)) : 0;
        result->nulls[row] = self.count == 0;
    }
    kf_buffer_free(self.env, &self.memory);
    kf_drop_empty_null_mask(result, rows);
    return status;
}

kf_status kf_prepare_quantile(kf_builtin_aggregate *builtin, kf_env *env)
{
    builtin->evaluate_holistic = compute_quantiles;
    builtin->result.type = kf_make_scalar_type(KF_FLOAT64);
    return kf_require_numbers(builtin, env, false);
}
