/* Converts Arrow arrays to columns. */
#ifndef KF_OPS_ARROW_IMPORT_COLUMN_H
#define KF_OPS_ARROW_IMPORT_COLUMN_H

#include "ops/arrow/import_schema.h"

/* Converts rows [first, first + count) of the field at `path` in `batch`. The column is allocated
 * in `arena`, and borrows long strings from `batch`. `name` is for messages. */
kf_status kf_import_arrow_column(kf_arena *arena, const char *name, const kf_arrow_node *path,
                                 const struct ArrowArray *batch, int64_t first, size_t count,
                                 kf_column *column);

#endif
