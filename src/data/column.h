/* Column kernels. They are specialised by value width, and copy values but not their varlen
 * data. */
#ifndef KF_DATA_COLUMN_H
#define KF_DATA_COLUMN_H

#include "data/schema.h"

/* In a selection vector: no row, which is gathered as a null. */
#define KF_NO_ROW UINT32_MAX

/* Calls kernel(..., width) with a constant for each common width, so that copies are inlined. */
#define KF_DISPATCH_WIDTH(width, kernel, ...)                                                      \
    switch (width) {                                                                               \
    case 0:                                                                                        \
        break;                                                                                     \
    case 1:                                                                                        \
        kernel(__VA_ARGS__, 1);                                                                    \
        break;                                                                                     \
    case 2:                                                                                        \
        kernel(__VA_ARGS__, 2);                                                                    \
        break;                                                                                     \
    case 4:                                                                                        \
        kernel(__VA_ARGS__, 4);                                                                    \
        break;                                                                                     \
    case 8:                                                                                        \
        kernel(__VA_ARGS__, 8);                                                                    \
        break;                                                                                     \
    case 16:                                                                                       \
        kernel(__VA_ARGS__, 16);                                                                   \
        break;                                                                                     \
    case 24:                                                                                       \
        kernel(__VA_ARGS__, 24);                                                                   \
        break;                                                                                     \
    default:                                                                                       \
        kernel(__VA_ARGS__, width);                                                                \
    }

static inline bool kf_is_null(kf_column column, size_t row)
{
    return column.nulls && column.nulls[row];
}

static inline void *kf_get_value_pointer(kf_column column, size_t width, size_t row)
{
    return (char *)column.values + row * width;
}

/* The column starting at row `first`. Accepts an unused column, whose values may be nullptr. */
static inline kf_column kf_column_slice(kf_column column, size_t width, size_t first)
{
    return (kf_column){(void *)((uintptr_t)column.values + first * width),
                       column.nulls ? column.nulls + first : nullptr};
}

/* For each size, the mask of a short string's bytes. The last entry, for long strings, is zero. */
extern const uint64_t kf_short_string_masks[KF_SHORT_STRING + 2][2];

/* Branchless kf_string_of(). 16 bytes must be readable at `data`, regardless of `size`. */
static inline kf_string kf_string_of_padded(const char *data, size_t size)
{
    uint64_t words[2];
    memcpy(words, data, sizeof words);
    uint64_t is_long = -(uint64_t)(size > KF_SHORT_STRING);
    const uint64_t *mask = kf_short_string_masks[KF_MIN(size, KF_SHORT_STRING + 1)];
    uint64_t tail = (size << 56 & ~is_long) | ((size | UINT64_C(1) << 63) & is_long);
    return (kf_string){
        {(words[0] & mask[0]) | ((uintptr_t)data & is_long), (words[1] & mask[1]) | tail}};
}

constexpr int KF_MAX_MEDIUM_STRING = 48;

/* Three overlapping 16-byte blocks, at 0, at this offset and at size - 16, cover a long string of
 * up to KF_MAX_MEDIUM_STRING bytes. Using them avoids an unpredictable branch on the size. */
static inline size_t kf_get_middle_block_offset(size_t size)
{
    return size / 2 - 8;
}

/* Copies the bytes of a long string. */
static inline void kf_copy_long_string(char *restrict to, const char *restrict from, size_t size)
{
    if (size > KF_MAX_MEDIUM_STRING) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, 16);
    memcpy(to + kf_get_middle_block_offset(size), from + kf_get_middle_block_offset(size), 16);
    memcpy(to + size - 16, from + size - 16, 16);
}

/* Writes the indices of the long strings to `rows`, without branches, and returns their number.
 * `count` is at most KF_BATCH_ROWS. */
static inline size_t kf_find_long_strings(const kf_string *strings, size_t count, uint16_t *rows)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        rows[found] = (uint16_t)i;
        found += !kf_string_is_short(&strings[i]);
    }
    return found;
}

/* Allocates uninitialized values and, if `nullable`, a zeroed null mask. */
kf_status kf_column_new(kf_arena *arena, kf_type type, size_t rows, bool nullable,
                        kf_column *column);

kf_status kf_column_new_all_null(kf_arena *arena, kf_type type, size_t rows, kf_column *column);

/* to[i] = from[rows[i]], or from[i] if `rows` is nullptr. */
void kf_gather_values(void *to, const void *from, const uint32_t *rows, size_t count, size_t width);

/* For a loop at rows[i] of `count`: prefetches the value of a later iteration. Prefetching inside
 * the loop is twice as fast as a separate pass, after which the TLB misses again. */
KF_ALWAYS_INLINE void kf_prefetch_row(const void *values, const uint32_t *rows, size_t i,
                                      size_t count, size_t width)
{
    constexpr int PREFETCH_DISTANCE = 24;
    if (i + PREFETCH_DISTANCE >= count)
        return;
    uintptr_t value = (uintptr_t)values + rows[i + PREFETCH_DISTANCE] * width;
    __builtin_prefetch((const void *)value);
    if (64 % width != 0)
        __builtin_prefetch((const void *)(value + width - 1));
}

kf_status kf_column_gather(kf_arena *arena, kf_type type, kf_column from, const uint32_t *rows,
                           size_t count, kf_column *to);

/* The same, but `rows` may contain KF_NO_ROW. */
kf_status kf_column_gather_or_null(kf_arena *arena, kf_type type, kf_column from,
                                   const uint32_t *rows, size_t count, kf_column *to);

/* Allocates a batch whose columns are not yet set. */
kf_status kf_batch_new(kf_arena *arena, const kf_schema *schema, size_t rows, size_t partition,
                       kf_batch *batch);

/* These two also accept a `from` with any number of rows, such as a table's. */
kf_status kf_batch_gather(kf_arena *arena, const kf_batch *from, const uint32_t *rows, size_t count,
                          kf_batch *to);

/* Rows [first, first + count), without copying; `columns` receives the slice's columns. */
kf_batch kf_batch_slice(const kf_batch *from, size_t first, size_t count, kf_column *columns);

#endif
