#include "data/column.h"

/* Entry n selects the first n of 16 bytes; the last, for long strings, selects none. */
#define LOW_BYTES(n) ((UINT64_C(1) << 8 * (n)) - 1)
#define ALL UINT64_MAX
const uint64_t kf_short_string_masks[KF_SHORT_STRING + 2][2] = {
    {0, 0},
    {LOW_BYTES(1), 0},
    {LOW_BYTES(2), 0},
    {LOW_BYTES(3), 0},
    {LOW_BYTES(4), 0},
    {LOW_BYTES(5), 0},
    {LOW_BYTES(6), 0},
    {LOW_BYTES(7), 0},
    {ALL, 0},
    {ALL, LOW_BYTES(1)},
    {ALL, LOW_BYTES(2)},
    {ALL, LOW_BYTES(3)},
    {ALL, LOW_BYTES(4)},
    {ALL, LOW_BYTES(5)},
    {ALL, LOW_BYTES(6)},
    {ALL, LOW_BYTES(7)},
    {0, 0},
};

kf_status kf_column_new(kf_arena *arena, kf_type type, size_t rows, bool nullable,
                        kf_column *column)
{
    column->values = kf_arena_array(arena, rows, kf_type_width(type));
    column->nulls = nullable ? kf_arena_zeroed(arena, rows, 1) : nullptr;
    return column->values && (column->nulls || !nullable) ? KF_OK : KF_ENOMEM;
}

kf_status kf_column_new_all_null(kf_arena *arena, kf_type type, size_t rows, kf_column *column)
{
    KF_TRY(kf_column_new(arena, type, rows, true, column));
    memset(column->values, 0, rows * kf_type_width(type));
    memset(column->nulls, 1, rows);
    return KF_OK;
}

KF_ALWAYS_INLINE void gather_fixed_width(char *restrict to, const char *restrict from,
                                         const uint32_t *rows, size_t count, size_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

void kf_gather_values(void *to, const void *from, const uint32_t *rows, size_t count, size_t width)
{
    if (!rows) {
        if (count && width)
            memcpy(to, from, count * width);
        return;
    }
    if (width == 40) { /* the state of a float sum, which window frames gather */
        gather_fixed_width(to, from, rows, count, 40);
        return;
    }
    KF_DISPATCH_WIDTH(width, gather_fixed_width, to, from, rows, count);
}

kf_status kf_column_gather(kf_arena *arena, kf_type type, kf_column from, const uint32_t *rows,
                           size_t count, kf_column *to)
{
    *to = (kf_column){};
    if (type.kind == KF_UNUSED)
        return KF_OK;
    KF_TRY(kf_column_new(arena, type, count, from.nulls != nullptr, to));
    kf_gather_values(to->values, from.values, rows, count, kf_type_width(type));
    if (from.nulls)
        kf_gather_values(to->nulls, from.nulls, rows, count, 1);
    return KF_OK;
}

KF_ALWAYS_INLINE void gather_or_zero(char *restrict to, const char *from, const char *zeros,
                                     const uint32_t *rows, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        uintptr_t present = -(uintptr_t)(rows[i] != KF_NO_ROW);
        uintptr_t offset = ((uintptr_t)from - (uintptr_t)zeros + rows[i] * width) & present;
        memcpy(to + i * width, (const char *)((uintptr_t)zeros + offset), width);
    }
}

kf_status kf_column_gather_or_null(kf_arena *arena, kf_type type, kf_column from,
                                   const uint32_t *rows, size_t count, kf_column *to)
{
    *to = (kf_column){};
    if (type.kind == KF_UNUSED)
        return KF_OK;
    size_t width = kf_type_width(type);
    const char *zeros = kf_arena_zeroed(arena, 1, width);
    if (!zeros)
        return KF_ENOMEM;
    KF_TRY(kf_column_new(arena, type, count, true, to));
    KF_DISPATCH_WIDTH(width, gather_or_zero, to->values, from.values, zeros, rows, count);
    uint8_t *restrict nulls = to->nulls;
    if (from.nulls)
        gather_or_zero((char *)nulls, (const char *)from.nulls, zeros, rows, count, 1);
    for (size_t i = 0; i < count; i++)
        nulls[i] |= rows[i] == KF_NO_ROW;
    return KF_OK;
}

kf_status kf_batch_new(kf_arena *arena, const kf_schema *schema, size_t rows, size_t partition,
                       kf_batch *batch)
{
    *batch = (kf_batch){schema, kf_arena_zeroed(arena, schema->count, sizeof(kf_column)), rows,
                        partition};
    return batch->columns ? KF_OK : KF_ENOMEM;
}

kf_status kf_batch_gather(kf_arena *arena, const kf_batch *from, const uint32_t *rows, size_t count,
                          kf_batch *to)
{
    kf_batch result;
    KF_TRY(kf_batch_new(arena, from->schema, count, from->partition, &result));
    for (size_t i = 0; i < from->schema->count; i++)
        KF_TRY(kf_column_gather(arena, from->schema->fields[i].type, from->columns[i], rows, count,
                                &result.columns[i]));
    *to = result;
    return KF_OK;
}

kf_batch kf_batch_slice(const kf_batch *from, size_t first, size_t count, kf_column *columns)
{
    for (size_t i = 0; i < from->schema->count; i++)
        columns[i] =
            kf_column_slice(from->columns[i], kf_type_width(from->schema->fields[i].type), first);
    return (kf_batch){from->schema, columns, count, from->partition};
}
