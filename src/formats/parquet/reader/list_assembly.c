/* The levels come from the file, so every use of them is checked. */
#include "formats/parquet/reader/list_assembly.h"

#include "data/column.h"
#include "data/null_item.h"

static kf_status fail_invalid_levels(const kf_parquet_conversion *conversion)
{
    return kf_fail_parquet_column(conversion->file, conversion->column,
                                  "is corrupt: its definition or repetition levels are invalid");
}

/* From the last to the first, so that no value is overwritten before it has moved. */
KF_ALWAYS_INLINE void spread_values(char *values, const uint8_t *nulls, size_t value_count,
                                    size_t count, size_t width)
{
    while (count > value_count) {
        count--;
        if (nulls[count])
            memset(values + count * width, 0, width);
        else
            memcpy(values + count * width, values + --value_count * width, width);
    }
}

kf_status kf_insert_nulls(const kf_parquet_conversion *conversion, const kf_parquet_run *run,
                          uint8_t *nulls)
{
    size_t null_count = 0, count = run->level_count;
    const int16_t *restrict definitions = run->definitions;
    int max_definition = conversion->column->max_definition;
    for (size_t i = 0; i < count && max_definition > 0; i++) {
        nulls[i] = definitions[i] != max_definition;
        null_count += definitions[i] != max_definition;
    }
    if (run->value_count + null_count != count)
        return fail_invalid_levels(conversion);
    size_t width = kf_type_width(conversion->type);
    KF_DISPATCH_WIDTH(width, spread_values, run->values, nulls, run->value_count, count);
    return KF_OK;
}

/* The values at one depth: rows at 0, then the items of each list, and the leaves last. */
typedef struct depth_values {
    kf_column column;
    size_t width, count;
} depth_values;

static kf_status allocate_depths(kf_arena *arena, const kf_parquet_conversion *conversion,
                                 const kf_parquet_run *run, depth_values *depths)
{
    const kf_parquet_column *column = conversion->column;
    for (uint32_t depth = 0; depth <= column->type.depth; depth++) {
        kf_type type = conversion->type;
        type.depth = column->type.depth - depth;
        int min_definition = depth > 0 ? column->item_definitions[depth - 1] : 0;
        int non_null_definition =
            type.depth > 0 ? column->item_definitions[depth] - 1 : column->max_definition;
        size_t count = 0, null_count = 0;
        for (size_t i = 0; i < run->level_count; i++) {
            int definition = run->definitions[i], repetition = run->repetitions[i];
            if (definition < 0 || definition > column->max_definition || repetition < 0 ||
                (uint32_t)repetition > column->type.depth)
                return fail_invalid_levels(conversion);
            bool begins_value = (uint32_t)repetition <= depth && definition >= min_definition;
            count += begins_value;
            null_count += begins_value && definition < non_null_definition;
        }
        if (type.depth == 0 && count - null_count != run->value_count)
            return fail_invalid_levels(conversion);
        depths[depth] = (depth_values){.width = kf_type_width(type)};
        KF_TRY(kf_column_new(arena, type, count, null_count > 0, &depths[depth].column));
        memset(depths[depth].column.values, 0, count * depths[depth].width);
    }
    return KF_OK;
}

static kf_list *get_last_list(const depth_values *lists)
{
    return (kf_list *)lists->column.values + lists->count - 1;
}

kf_status kf_assemble_lists(kf_arena *arena, const kf_parquet_conversion *conversion,
                            const kf_parquet_run *run, kf_column *rows)
{
    const kf_parquet_column *column = conversion->column;
    int leaf_depth = (int)column->type.depth, open_depth = 0;
    depth_values depths[KF_MAX_LIST_DEPTH + 2] = {};
    KF_TRY(allocate_depths(arena, conversion, run, depths));
    depth_values *leaves = &depths[leaf_depth];
    const char *value = run->values;
    for (size_t i = 0; i < run->level_count; i++) {
        int definition = run->definitions[i], depth = run->repetitions[i];
        if (depth > open_depth || (depth > 0 && definition < column->item_definitions[depth - 1]))
            return fail_invalid_levels(conversion);
        if (depth > 0)
            get_last_list(&depths[depth - 1])->count++;
        for (; depth < leaf_depth && definition >= column->item_definitions[depth]; depth++) {
            const depth_values *items = &depths[depth + 1];
            depths[depth].count++;
            *get_last_list(&depths[depth]) =
                (kf_list){kf_column_slice(items->column, items->width, items->count), 1};
        }
        open_depth = depth;
        size_t index = depths[depth].count++;
        if (depth == leaf_depth && definition == column->max_definition) {
            memcpy(kf_get_value_pointer(leaves->column, leaves->width, index), value,
                   leaves->width);
            value += leaves->width;
        } else if (depth == leaf_depth || definition < column->item_definitions[depth] - 1) {
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a null implies a mask */
            depths[depth].column.nulls[index] = 1;
        }
    }
    *rows = depths[0].column;
    return KF_OK;
}

static kf_status copy_array(const kf_parquet_conversion *conversion, kf_type type,
                            const kf_list *list, void *array)
{
    const kf_parquet_column *column = conversion->column;
    const char *list_type = kf_type_infos[type.kind].name;
    if (list->count != type.length)
        return kf_fail_parquet_column(
            conversion->file, column,
            "has a list of %zu items, which %s cannot represent; read it with \a--types "
            "%s=list<%s>\a",
            list->count, kf_type_name(type).text, column->name, list_type);
    memcpy(array, list->items.values, kf_type_width(type));
    for (size_t i = 0; list->items.nulls && i < list->count; i++) {
        if (!list->items.nulls[i])
            continue;
        if (type.kind == KF_FLOAT64)
            ((double *)array)[i] = kf_make_null_item();
        else if (type.kind == KF_FLOAT32)
            ((float *)array)[i] = (float)kf_make_null_item();
        else
            return kf_fail_parquet_column(conversion->file, column,
                                          "has a null item, which %s cannot represent; read it "
                                          "with \a--types %s=list<%s>\a",
                                          kf_type_name(type).text, column->name, list_type);
    }
    return KF_OK;
}

kf_status kf_convert_lists_to_arrays(kf_arena *arena, const kf_parquet_conversion *conversion,
                                     kf_type type, size_t count, kf_column *column)
{
    kf_list *lists = column->values;
    if (type.depth > 0) {
        for (size_t i = 0; i < count; i++)
            if (lists[i].count > 0)
                KF_TRY(kf_convert_lists_to_arrays(arena, conversion, kf_get_item_type(type),
                                                  lists[i].count, &lists[i].items));
        return KF_OK;
    }
    size_t width = kf_type_width(type);
    column->values = kf_arena_zeroed(arena, count, width);
    if (!column->values)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        if (!kf_is_null(*column, i))
            KF_TRY(
                copy_array(conversion, type, &lists[i], kf_get_value_pointer(*column, width, i)));
    return KF_OK;
}
