/* Maps one file's columns to the fields being read. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_COLUMN_MAPPING_H
#define KF_FORMATS_HDF5_GENERIC_COLUMN_MAPPING_H

#include "formats/hdf5/generic/schema_discovery.h"

/* One file's table, and the column for each field of the selection. */
typedef struct kf_column_mapping {
    kf_stored_table table;
    kf_stored_column *
        *columns; /* for each field, nullptr for the path; nullptr if there are no rows */
    uint64_t rows, chunk_rows;
} kf_column_mapping;

/* Opens a file in the arena and describes its table `file_set->table`, or its only one if that is
 * nullptr. */
kf_status kf_open_table(kf_arena *arena, const kf_file_set_schema *file_set, const char *path,
                        kf_stored_table *table);

/* The table's fields, or nullptr. They borrow its names. */
kf_schema *kf_get_table_schema(const kf_stored_table *table);

/* Also true if the table has a broken link, whose row count is unknown. */
bool kf_has_rows(const kf_stored_table *table);

/* Opens a file in `arena`, maps its columns, and adds the null sentinels from the options. */
kf_status kf_map_file_columns(kf_arena *arena, const kf_file_set_schema *file_set, const char *path,
                              kf_column_mapping *mapping);

/* Fails unless `table`, which was selected by default, is the file's only table. */
kf_status kf_check_only_table(const kf_stored_table *table);

/* Fails: no file has the table `name`, or if that is nullptr any table. `path` is the
 * first file. */
kf_status kf_fail_missing_table(kf_arena *arena, const char *path, size_t file_count,
                                const char *name);

kf_status kf_fail_unsupported_column(kf_env *env, const kf_stored_column *column);

#endif
