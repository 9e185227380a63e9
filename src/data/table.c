/* Each column is one allocation, with space for its null mask at the end. The mask is initialized
 * when the first null arrives, so a table without nulls never touches it. */
#include "data/table.h"

#include "data/varlen.h"

static kf_type get_field_type(const kf_table *table, size_t field)
{
    return table->batch.schema->fields[field].type;
}

kf_status kf_table_init(kf_table *table, kf_env *env, const kf_schema *schema)
{
    *table =
        (kf_table){.batch.schema = schema, .row_width = kf_get_row_width(schema), .heap.env = env};
    table->batch.columns = kf_alloc_zeroed(env, schema->count, sizeof(kf_column));
    return table->batch.columns ? KF_OK : KF_ENOMEM;
}

void kf_table_free(kf_table *table)
{
    kf_env *env = table->heap.env;
    for (size_t i = 0; table->batch.columns && i < table->batch.schema->count; i++)
        kf_free(env, table->batch.columns[i].values);
    kf_free(env, table->batch.columns);
    kf_arena_free(&table->heap);
    *table = (kf_table){};
}

void kf_table_clear(kf_table *table)
{
    for (size_t i = 0; i < table->batch.schema->count; i++)
        table->batch.columns[i].nulls = nullptr;
    table->batch.rows = 0;
    table->varlen_bytes = 0;
    kf_arena_reset(&table->heap);
}

kf_status kf_table_reserve(kf_table *table, size_t rows)
{
    if (rows <= table->capacity && table->capacity > 0)
        return KF_OK;
    size_t capacity = KF_MAX(KF_MAX(rows, 1), table->capacity + table->capacity / 2);
    for (size_t i = 0; i < table->batch.schema->count; i++) {
        size_t width = kf_type_width(get_field_type(table, i));
        if (width == 0)
            continue;
        kf_column *column = &table->batch.columns[i];
        char *values = kf_alloc(table->heap.env, capacity * (width + 1));
        if (!values)
            return KF_ENOMEM;
        if (table->batch.rows)
            memcpy(values, column->values, table->batch.rows * width);
        if (column->nulls)
            column->nulls = memcpy(values + capacity * width, column->nulls, table->batch.rows);
        kf_free(table->heap.env, column->values);
        column->values = values;
    }
    table->capacity = capacity;
    return KF_OK;
}

kf_status kf_table_append_rows(kf_table *table, const kf_batch *batch, const uint32_t *rows,
                               size_t count)
{
    size_t old_row_count = table->batch.rows;
    KF_TRY(kf_table_reserve(table, old_row_count + count));
    for (size_t i = 0; count && i < table->batch.schema->count; i++) {
        kf_type type = get_field_type(table, i);
        size_t width = kf_type_width(type);
        if (width == 0)
            continue;
        kf_column from = batch->columns[i];
        kf_column *column = &table->batch.columns[i];
        void *values = kf_get_value_pointer(*column, width, old_row_count);
        kf_gather_values(values, from.values, rows, count, width);
        if (from.nulls && !column->nulls && memchr(from.nulls, 1, batch->rows))
            column->nulls =
                memset(kf_get_value_pointer(*column, width, table->capacity), 0, old_row_count);
        if (column->nulls && from.nulls)
            kf_gather_values(column->nulls + old_row_count, from.nulls, rows, count, 1);
        else if (column->nulls)
            memset(column->nulls + old_row_count, 0, count);
        if (kf_is_varlen(type) && !table->is_shallow) {
            table->varlen_bytes += kf_get_varlen_size(type, values, count);
            KF_TRY(kf_varlen_copy_to_arena(&table->heap, type, values, count));
        }
    }
    table->batch.rows += count;
    return KF_OK;
}

kf_status kf_table_append(kf_table *table, const kf_batch *batch)
{
    return kf_table_append_rows(table, batch, nullptr, batch->rows);
}

kf_status kf_table_append_zeros(kf_table *table, size_t count)
{
    KF_TRY(kf_table_reserve(table, table->batch.rows + count));
    for (size_t i = 0; count && i < table->batch.schema->count; i++) {
        size_t width = kf_type_width(get_field_type(table, i));
        kf_column rest = kf_column_slice(table->batch.columns[i], width, table->batch.rows);
        if (rest.values)
            memset(rest.values, 0, count * width);
        if (rest.nulls)
            memset(rest.nulls, 0, count);
    }
    table->batch.rows += count;
    return KF_OK;
}

kf_status kf_table_compact(kf_table *table)
{
    kf_arena old_heap = table->heap;
    table->heap = (kf_arena){.env = old_heap.env};
    table->varlen_bytes = kf_get_batch_varlen_size(&table->batch);
    kf_status status = KF_OK;
    for (size_t i = 0; i < table->batch.schema->count && status == KF_OK; i++)
        status = kf_varlen_copy_to_arena(&table->heap, get_field_type(table, i),
                                         table->batch.columns[i].values, table->batch.rows);
    kf_arena_free(&old_heap);
    return status;
}
