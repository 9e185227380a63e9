/* Words are sorted on only their most significant varying bits: enough bits that few distinct words
 * have the same prefix. Those few are sorted recursively. No pass branches on a comparison. */
#include "ops/sort/radix_sort.h"

#include "base/cpu.h"
#include "data/column.h"

constexpr int INSERTION_SORT_THRESHOLD = 24;
constexpr int MAX_DIGIT_BITS = 11;

static void insertion_sort(uint64_t *words, uint32_t *rows, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        uint32_t row = rows[i];
        size_t j = i;
        for (; j > 0 && words[j - 1] > word; j--) {
            words[j] = words[j - 1];
            rows[j] = rows[j - 1];
        }
        words[j] = word;
        rows[j] = row;
    }
}

static unsigned get_bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The leading bits of a word, (word - minimum) >> shift, form a high digit and a low digit. */
typedef struct radix_digits {
    uint64_t minimum;
    unsigned shift, low_bits, high_bits;
} radix_digits;

/* Returns false if the words are already sorted. */
KF_ALWAYS_INLINE bool choose_digits(const uint64_t *words, size_t count, radix_digits *chosen)
{
    /* AVX2 compares only signed integers. */
    const uint64_t sign = UINT64_C(1) << 63;
    int64_t minimum = (int64_t)(words[0] ^ sign);
    int64_t maximum = minimum;
    uint64_t has_inversion = 0;
    for (size_t i = 1; i < count; i++) {
        int64_t word = (int64_t)(words[i] ^ sign);
        minimum = KF_MIN(minimum, word);
        maximum = KF_MAX(maximum, word);
        has_inversion |= word < (int64_t)(words[i - 1] ^ sign);
    }
    unsigned varying_bits = get_bit_length((uint64_t)maximum - (uint64_t)minimum);
    unsigned max_digit_bits = (unsigned)kf_clamp(get_bit_length(count), 6, MAX_DIGIT_BITS);
    unsigned bits = KF_MIN(varying_bits, 2 * max_digit_bits);
    /* Between the passes, the high digit is packed into 32 bits with the word's index. */
    unsigned high_bits = bits > max_digit_bits ? KF_MIN(bits / 2, 32 - get_bit_length(count)) : 0;
    unsigned low_bits = KF_MIN(bits - high_bits, max_digit_bits);
    *chosen = (radix_digits){(uint64_t)minimum ^ sign, varying_bits - high_bits - low_bits,
                             low_bits, high_bits};
    return has_inversion;
}

static void convert_counts_to_offsets(uint32_t *counts, unsigned bits)
{
    for (uint32_t digit = 0, start = 0; digit < 1U << bits; digit++) {
        start += counts[digit];
        counts[digit] = start - counts[digit];
    }
}

/* Orders the words' indices by their leading bits. Returns false if the words are already
 * sorted. */
KF_ALWAYS_INLINE bool order_by_digits(const uint64_t *words, size_t count, radix_digits *chosen,
                                      uint32_t *restrict temp, uint32_t *restrict order)
{
    if (!choose_digits(words, count, chosen))
        return false;
    const radix_digits radix = *chosen;
    uint32_t low[1 << MAX_DIGIT_BITS];
    uint32_t high[1 << MAX_DIGIT_BITS];
    memset(low, 0, sizeof *low << radix.low_bits);
    memset(high, 0, sizeof *high << radix.high_bits);
    uint32_t low_mask = (1U << radix.low_bits) - 1;
    unsigned index_bits = get_bit_length(count);
    uint32_t *leading = order;
    for (size_t i = 0; i < count; i++)
        leading[i] = (uint32_t)((words[i] - radix.minimum) >> radix.shift);
    if (radix.high_bits == 0) {
        for (size_t i = 0; i < count; i++)
            low[leading[i]]++;
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            low[leading[i] & low_mask]++;
            high[leading[i] >> radix.low_bits]++;
        }
    }
    convert_counts_to_offsets(low, radix.low_bits);
    convert_counts_to_offsets(high, radix.high_bits);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        temp[low[leading[i] & low_mask]++] =
            (uint32_t)((uint64_t)(leading[i] >> radix.low_bits) << index_bits | i);
    if (radix.high_bits == 0) {
        memcpy(order, temp, count * sizeof *order);
        return true;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        order[high[temp[i] >> index_bits]++] = temp[i] & ((1U << index_bits) - 1);
    return true;
}
KF_DEFINE_AVX2_CLONE(bool, order_by_digits,
                     (const uint64_t *words, size_t count, radix_digits *chosen, uint32_t *temp,
                      uint32_t *order),
                     words, count, chosen, temp, order)

/* The index of the first word from `first` on that is less than its predecessor, or `count`. */
KF_ALWAYS_INLINE size_t find_inversion(const uint64_t *words, size_t first, size_t count)
{
    constexpr int STRIDE = 16;
    for (uint64_t has_inversion = 0; first + STRIDE <= count; first += STRIDE) {
        for (size_t i = first; i < first + STRIDE; i++)
            has_inversion |= words[i] < words[i - 1];
        if (has_inversion)
            break;
    }
    while (first < count && words[first] >= words[first - 1])
        first++;
    return first;
}
KF_DEFINE_AVX2_CLONE(size_t, find_inversion, (const uint64_t *words, size_t first, size_t count),
                     words, first, count)

static void permute_values(kf_radix_workspace workspace, void *values, const uint32_t *order,
                           size_t count, size_t width)
{
    kf_gather_values(workspace.temp, values, order, count, width);
    memcpy(values, workspace.temp, count * width);
}

void kf_radix_sort(kf_radix_workspace workspace, uint64_t *words, uint32_t *rows, size_t count,
                   bool is_identity)
{
    if (count <= INSERTION_SORT_THRESHOLD) {
        insertion_sort(words, rows, count);
        return;
    }
    radix_digits radix;
    uint32_t *order = is_identity ? rows : workspace.order;
    if (!KF_DISPATCH(order_by_digits, words, count, &radix, (uint32_t *)workspace.temp, order))
        return;
    permute_values(workspace, words, order, count, sizeof *words);
    if (!is_identity)
        permute_values(workspace, rows, order, count, sizeof *rows);

    for (size_t i = 1;
         radix.shift > 0 && (i = KF_DISPATCH(find_inversion, words, i, count)) < count;) {
        uint64_t leading = (words[i] - radix.minimum) >> radix.shift;
        size_t first = i - 1;
        while (first > 0 && (words[first - 1] - radix.minimum) >> radix.shift == leading)
            first--;
        while (i < count && (words[i] - radix.minimum) >> radix.shift == leading)
            i++;
        kf_radix_sort(workspace, words + first, rows + first, i - first, false);
    }
}
