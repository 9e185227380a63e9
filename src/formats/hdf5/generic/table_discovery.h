/* Finds the tables of a file, and their columns. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_TABLE_DISCOVERY_H
#define KF_FORMATS_HDF5_GENERIC_TABLE_DISCOVERY_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Fills in the columns of a table whose first four members are set. */
kf_status kf_describe_table(kf_stored_table *table);

/* The paths of the file's tables, as an array of `const char *`. */
kf_status kf_list_tables(kf_arena *arena, const char *file_path, hid_t file, const char ***paths,
                         size_t *count);

#endif
