/* Adds columns to a stored table. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_COLUMNS_H
#define KF_FORMATS_HDF5_GENERIC_COLUMNS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Appends a copy of `column`. Invalidates pointers to the table's columns. */
kf_status kf_add_column(kf_stored_table *table, const kf_stored_column *column);

/* Appends a column called `name`, or for a compound one for each member, called `name`.member. If
 * `name` is empty, the member names have no prefix. */
kf_status kf_add_dataset(kf_stored_table *table, kf_h5_generic_dataset *dataset, const char *name);

kf_status kf_add_sentinel(kf_arena *arena, kf_stored_column *column, kf_null_sentinel sentinel);

/* Makes `codes` stand for the rows of `categories`, and -1 for null. */
kf_status kf_attach_categories(kf_arena *arena, kf_stored_column *codes,
                               const kf_stored_column *categories);

/* Sets field.type from the column's other members. */
void kf_resolve_column_type(kf_stored_column *column);

#endif
