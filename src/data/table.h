/* An in-memory table: a growable batch of any size that owns its varlen data. */
#ifndef KF_DATA_TABLE_H
#define KF_DATA_TABLE_H

#include "data/column.h"

typedef struct kf_table {
    kf_batch batch; /* the records; growing moves the columns */
    size_t capacity;
    size_t row_width;
    size_t varlen_bytes;
    kf_arena heap;
    bool is_shallow; /* set by the owner: varlen data is neither copied nor counted */
} kf_table;

/* Borrows `schema`. Freeing is idempotent, and safe after a failure or on a zeroed table. */
kf_status kf_table_init(kf_table *table, kf_env *env, const kf_schema *schema);
void kf_table_free(kf_table *table);

/* Removes the records and retains the memory. */
void kf_table_clear(kf_table *table);

/* Ensures capacity for `rows` records in total. */
kf_status kf_table_reserve(kf_table *table, size_t rows);

/* These append as many leading columns as the table has fields. */
kf_status kf_table_append(kf_table *table, const kf_batch *batch);
kf_status kf_table_append_rows(kf_table *table, const kf_batch *batch, const uint32_t *rows,
                               size_t count);
kf_status kf_table_append_zeros(kf_table *table, size_t count);

/* Frees the varlen data of overwritten values. */
kf_status kf_table_compact(kf_table *table);

static inline size_t kf_table_get_size(const kf_table *table)
{
    return table->batch.rows * table->row_width + table->varlen_bytes;
}

#endif
