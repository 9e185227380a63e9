/* Vectorized equality of values, a column at a time. */
#include "base/cpu.h"
#include "data/compare.h"
#include "data/varlen.h"

static inline uint64_t xor_blocks(const void *a, const void *b)
{
    uint64_t x[2];
    uint64_t y[2];
    memcpy(x, a, sizeof x);
    memcpy(y, b, sizeof y);
    return (x[0] ^ y[0]) | (x[1] ^ y[1]);
}

static inline bool long_strings_differ(const char *a, const char *b, size_t size)
{
    if (size > KF_MAX_MEDIUM_STRING)
        return memcmp(a, b, size) != 0;
    size_t middle = kf_get_middle_block_offset(size);
    return (xor_blocks(a, b) | xor_blocks(a + middle, b + middle) |
            xor_blocks(a + size - 16, b + size - 16)) != 0;
}

/* Computes the address of the value to compare with each a[i]: b[rows[i]], or a[i] itself for
 * KF_NO_ROW. The loops that follow are then short, and so overlap many cache misses. */
KF_ALWAYS_INLINE void locate_other_values(const void *a, const void *b, const uint32_t *rows,
                                          size_t count, uint32_t width,
                                          uintptr_t *restrict other_values)
{
    uintptr_t value = (uintptr_t)a;
    for (size_t i = 0; i < count; i++, value += width) {
        uintptr_t other = (uintptr_t)b + (uint64_t)rows[i] * width;
        other_values[i] = rows[i] == KF_NO_ROW ? value : other;
    }
}
KF_DEFINE_AVX2_CLONE(void, locate_other_values,
                     (const void *a, const void *b, const uint32_t *rows, size_t count,
                      uint32_t width, uintptr_t *other_values),
                     a, b, rows, count, width, other_values)

/* Compared keys are nearly always equal, so a fast path first tests whether all are. The pointers
 * of long strings are ignored. */
static bool any_string_differs(const kf_string *a, const uintptr_t *other_values, size_t count,
                               bool *any_long)
{
    typedef int32_t int32x4 __attribute__((vector_size(sizeof(kf_string))));
    int32x4 inline_differences = {}, all_differences = {}, long_flags = {};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int32x4 x, y;
        memcpy(&x, &a[i], sizeof x);
        memcpy(&y, (const void *)other_values[i], sizeof y);
        int32x4 is_long = (int32x4){x[3], x[3], x[3], x[3]} >> 31;
        inline_differences |= (x ^ y) & ~is_long;
        all_differences |= x ^ y;
        long_flags |= x;
    }
    *any_long = long_flags[3] < 0;
    return (inline_differences[0] | inline_differences[1] | all_differences[2] |
            all_differences[3]) != 0;
}

static void flag_unequal_strings(const kf_string *a, const uintptr_t *other_values, size_t count,
                                 uint8_t *restrict differs)
{
    bool any_long;
    if (any_string_differs(a, other_values, count, &any_long))
        for (size_t i = 0; i < count; i++) {
            const kf_string *other = (const kf_string *)other_values[i];
            uint64_t is_long = a[i].words[1] >> 63;
            differs[i] |= ((a[i].words[1] ^ other->words[1]) |
                           ((a[i].words[0] ^ other->words[0]) & (is_long - 1))) != 0;
        }
    uint16_t pending[KF_BATCH_ROWS];
    size_t long_count = any_long ? kf_find_long_strings(a, count, pending) : 0;
    for (size_t k = 0; k < long_count; k++) {
        size_t i = pending[k];
        __builtin_prefetch(
            ((const kf_string *)other_values[pending[KF_MIN(k + 16, long_count - 1)]])->borrowed);
        if (!differs[i] &&
            long_strings_differ(a[i].borrowed, ((const kf_string *)other_values[i])->borrowed,
                                kf_get_string_varlen_size(&a[i])))
            differs[i] = 1;
    }
}

KF_ALWAYS_INLINE void flag_unequal_bytes(const char *a, const uintptr_t *other_values, size_t count,
                                         uint8_t *restrict differs, size_t width)
{
    for (size_t i = 0; i < count; i++)
        differs[i] |= memcmp(a + i * width, (const void *)other_values[i], width) != 0;
}

/* Bitwise equality is the common case, and implies equality for floats. */
KF_ALWAYS_INLINE void flag_unequal_by_comparison(kf_type type, kf_column a, kf_column b,
                                                 const uint32_t *rows,
                                                 const uintptr_t *other_values, size_t count,
                                                 uint8_t *differs, size_t width)
{
    for (size_t i = 0; i < count; i++)
        if (memcmp(kf_get_value_pointer(a, width, i), (const void *)other_values[i], width) != 0)
            differs[i] |= kf_compare_values(type, a, i, b, rows[i]) != 0;
}

static void flag_unequal_batch(kf_type type, kf_column a, kf_column b, const uint32_t *rows,
                               size_t count, uint8_t *differs)
{
    size_t width = kf_type_width(type);
    uintptr_t other_values[KF_BATCH_ROWS];
    KF_DISPATCH(locate_other_values, a.values, b.values, rows, count, (uint32_t)width,
                other_values);
    if (type.depth || kf_is_float(kf_get_physical_kind(type.kind))) {
        KF_DISPATCH_WIDTH(width, flag_unequal_by_comparison, type, a, b, rows, other_values, count,
                          differs);
    } else if (kf_is_text(type.kind)) {
        flag_unequal_strings(a.values, other_values, count, differs);
    } else {
        KF_DISPATCH_WIDTH(width, flag_unequal_bytes, a.values, other_values, count, differs);
    }
    for (size_t i = 0; (a.nulls || b.nulls) && i < count; i++) {
        bool has_row = rows[i] != KF_NO_ROW;
        differs[i] |= has_row & (kf_is_null(a, i) != kf_is_null(b, has_row ? rows[i] : 0));
    }
}

void kf_flag_unequal_values(kf_type type, kf_column a, kf_column b, const uint32_t *rows,
                            size_t count, uint8_t *differs)
{
    for (size_t first = 0; first < count; first += KF_BATCH_ROWS)
        flag_unequal_batch(type, kf_column_slice(a, kf_type_width(type), first), b, rows + first,
                           KF_MIN(count - first, KF_BATCH_ROWS), differs + first);
}
