/* Columns whose values are looked up in a short array: a grid's coordinates, and attributes. All
 * calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_LOOKUP_COLUMNS_H
#define KF_FORMATS_HDF5_GENERIC_LOOKUP_COLUMNS_H

#include "formats/hdf5/generic/dataset/row_reader.h"

typedef struct kf_column_lookup {
    int axis;                  /* of the grid; -1 for an attribute */
    kf_stored_column *source;  /* nullptr if the value is the index on the axis */
    kf_h5_row_block attribute; /* the source's row */
    kf_column values;          /* set by kf_load_lookup_values() */
} kf_column_lookup;

static inline bool kf_is_attribute_column(const kf_stored_column *column)
{
    return column && column->lookup && column->lookup->axis < 0;
}

/* Like kf_describe_table(), but the table must be one dataset, whose cells become the rows. */
kf_status kf_describe_grid(kf_stored_table *table);

/* Appends a column to a table that has some. `option` is FIELD=/OBJECT/NAME. An absent attribute is
 * an error unless `is_optional`. */
kf_status kf_add_attribute_column(kf_stored_table *table, const char *option, bool is_optional);

/* Decodes the column's values as `type`, into the arena. */
kf_status kf_load_lookup_values(kf_arena *arena, const kf_stored_column *column, kf_type type);

/* Rows [first, first + count), which for a coordinate must be in one tile. */
kf_status kf_look_up_column(kf_arena *arena, const kf_stored_column *column, uint64_t first,
                            size_t count, kf_type type, kf_column *result);

#endif
