/* Schema discovery for a set of files read as one table: its fields, and each file's row count. */
#ifndef KF_FORMATS_HDF5_GENERIC_SCHEMA_DISCOVERY_H
#define KF_FORMATS_HDF5_GENERIC_SCHEMA_DISCOVERY_H

#include "formats/hdf5/generic/dataset/external_files.h"
#include "formats/hdf5/generic/dataset/table_schema.h"
#include "io/column_selection.h"
#include "io/format.h"

typedef struct kf_h5_input_file {
    const char *path;
    uint64_t first, rows; /* its row range in the file set */
    uint64_t chunk_rows;  /* it is split on multiples of these */
} kf_h5_input_file;

/* The same on all ranks, but for `external_files`. */
typedef struct kf_file_set_schema {
    kf_h5_input_file *files;
    size_t file_count;
    const char *first_path;   /* the file that the schema came from */
    const char **first_paths; /* for each stored field, of the first file that has it */
    const char *table;
    bool has_column_selection, is_grid, are_attributes_optional;
    const char **attributes; /* FIELD=/OBJECT/NAME */
    size_t attribute_count;
    kf_column_selection selection;
    const char **units; /* of each stored field in that file */
    kf_null_option *nulls;
    size_t null_count;
    uint64_t rows;
    uint64_t fingerprint;             /* of the external files that store rows */
    kf_external_files external_files; /* those of this rank's files */
} kf_file_set_schema;

/* Collective. The result is allocated in `arena`, and borrows nothing. */
kf_status kf_discover_schema(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                             const kf_read_options *options, kf_file_set_schema *file_set);

#endif
