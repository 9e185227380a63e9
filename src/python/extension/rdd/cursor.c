#include "rdd/cursor.h"

#include "errors.h"

void open_cursor(table_cursor *cursor, table_object *table, uint64_t first_row, uint64_t end_row)
{
    *cursor = (table_cursor){(table_object *)Py_NewRef(table), first_row, end_row};
}

void close_cursor(table_cursor *cursor)
{
    free(cursor->batch);
    Py_XDECREF(cursor->table);
}

bool load_next_batch(table_cursor *cursor)
{
    context_object *context = cursor->table->context;
    free(cursor->batch);
    cursor->batch = nullptr;
    cursor->batch_row = 0;
    if (!require_open_context(context) || PyErr_CheckSignals() < 0)
        return false;
    if (kf_read_cached(cursor->table->handle, cursor->table_row, &cursor->batch) != KF_OK)
        raise_library_error(kf_error(context->handle));
    return cursor->batch != nullptr;
}
