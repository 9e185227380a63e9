/* Each conversion is a cache-resident pass over one batch, and is skipped if unnecessary: 64-bit
 * numbers without nulls reach the loops unchanged. */
#include "ops/aggregate/functions/operands.h"

#include "data/cast.h"
#include "data/null_item.h"

kf_status kf_select_non_null_rows(const kf_builtin_aggregate *builtin,
                                  const kf_aggregate_args *args, const kf_column *columns,
                                  uint32_t **rows, size_t *count)
{
    const uint8_t *first = columns[builtin->operands[0].column].nulls;
    const uint8_t *last =
        columns[builtin->operands[builtin->function->operand_count - 1].column].nulls;
    *rows = nullptr;
    *count = args->rows;
    if (!first && !last)
        return KF_OK;
    first = first ? first : last;
    last = last ? last : first;
    uint32_t *present = kf_arena_array(args->scratch, args->rows, sizeof *present);
    if (!present)
        return KF_ENOMEM;
    size_t found = 0;
    for (size_t row = 0, end = args->rows; row < end; row++) {
        present[found] = (uint32_t)row;
        found += !(first[row] | last[row]);
    }
    *rows = found < args->rows ? present : nullptr;
    *count = found;
    return KF_OK;
}

static const void *gather_if_selected(kf_arena *scratch, const void *values, const uint32_t *rows,
                                      size_t count, size_t width)
{
    if (!rows)
        return values;
    void *to = kf_arena_array(scratch, count, width);
    if (to)
        kf_gather_values(to, values, rows, count, width);
    return to;
}

/* Converts rows of arrays into rows of their elements. */
static kf_status flatten_arrays(kf_arena *scratch, size_t length, kf_elements *elements)
{
    if (length == 1)
        return KF_OK;
    uint32_t *groups = kf_arena_array(scratch, elements->count * length, sizeof *groups);
    if (!groups)
        return KF_ENOMEM;
    for (size_t row = 0; row < elements->count; row++)
        for (size_t i = 0; i < length; i++)
            groups[row * length + i] = (uint32_t)(elements->groups[row] * length + i);
    elements->groups = groups;
    elements->count *= length;
    return KF_OK;
}

static kf_status drop_null_items(kf_arena *scratch, kf_elements *elements)
{
    size_t null_count = 0;
    for (size_t i = 0; i < elements->count; i++)
        null_count += kf_is_null_item(kf_load_bits(elements->values[0], i));
    if (null_count == 0)
        return KF_OK;
    uint32_t *groups = kf_arena_array(scratch, elements->count, sizeof *groups);
    uint64_t *values = kf_arena_array(scratch, elements->count, sizeof *values);
    if (!groups || !values)
        return KF_ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < elements->count; i++) {
        groups[count] = elements->groups[i];
        values[count] = kf_load_bits(elements->values[0], i);
        count += !kf_is_null_item(values[count]);
    }
    *elements = (kf_elements){groups, {values}, count};
    return KF_OK;
}

kf_status kf_get_operand_elements(const kf_builtin_aggregate *builtin,
                                  const kf_aggregate_args *args, const kf_column *columns,
                                  kf_kind kind, kf_elements *elements)
{
    uint32_t *rows;
    size_t count;
    KF_TRY(kf_select_non_null_rows(builtin, args, columns, &rows, &count));
    *elements = (kf_elements){.groups = gather_if_selected(args->scratch, args->groups, rows, count,
                                                           sizeof *args->groups),
                              .count = count};
    if (!elements->groups)
        return KF_ENOMEM;
    KF_TRY(
        flatten_arrays(args->scratch, kf_get_element_count(builtin->operands[0].type), elements));

    for (size_t i = 0; i < builtin->function->operand_count; i++) {
        kf_aggregate_operand operand = builtin->operands[i];
        const void *values = gather_if_selected(args->scratch, columns[operand.column].values, rows,
                                                count, kf_type_width(operand.type));
        if (values && kf_get_physical_kind(operand.type.kind) != kind) {
            void *widened = kf_arena_array(args->scratch, elements->count, sizeof(uint64_t));
            if (widened && kind == KF_FLOAT64)
                kf_widen_to_float64(operand.type.kind, values, elements->count, widened);
            else if (widened)
                kf_widen_numbers(operand.type.kind, values, elements->count, widened);
            values = widened;
        }
        if (!values)
            return KF_ENOMEM;
        elements->values[i] = values;
    }
    kf_type type = builtin->operands[0].type;
    return type.length > 1 && kf_is_float(type.kind) ? drop_null_items(args->scratch, elements)
                                                     : KF_OK;
}

kf_status kf_get_state_elements(const kf_builtin_aggregate *builtin, const kf_aggregate_args *args,
                                const kf_column *partial_states, kf_elements *elements)
{
    *elements = (kf_elements){args->groups, {partial_states->values}, args->rows};
    return flatten_arrays(args->scratch, kf_get_element_count(builtin->operands[0].type), elements);
}

void kf_drop_empty_null_mask(kf_column *column, size_t rows)
{
    if (!memchr(column->nulls, 1, rows))
        column->nulls = nullptr;
}
