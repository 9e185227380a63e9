/* A position in a range of this rank's rows of a stored table. */
#ifndef KFPY_RDD_CURSOR_H
#define KFPY_RDD_CURSOR_H

#include "rdd/table.h"

typedef struct table_cursor {
    table_object *table;
    uint64_t table_row, end_row;
    kf_batch *batch; /* owned */
    size_t batch_row;
} table_cursor;

bool load_next_batch(table_cursor *cursor);

/* Whether `batch_row` of `batch` is a row. False at the end, or with an exception set. */
static inline bool has_row(table_cursor *cursor)
{
    return cursor->table_row < cursor->end_row &&
           ((cursor->batch && cursor->batch_row < cursor->batch->rows) || load_next_batch(cursor));
}

static inline void advance_cursor(table_cursor *cursor)
{
    cursor->table_row++;
    cursor->batch_row++;
}

static inline const kf_string *get_cell(const table_cursor *cursor, size_t field)
{
    return (const kf_string *)cursor->batch->columns[field].values + cursor->batch_row;
}

void open_cursor(table_cursor *cursor, table_object *table, uint64_t first_row, uint64_t end_row);
void close_cursor(table_cursor *cursor);

#endif
