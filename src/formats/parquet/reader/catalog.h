/* The fields and row groups of a set of Parquet files. */
#ifndef KF_FORMATS_PARQUET_READER_CATALOG_H
#define KF_FORMATS_PARQUET_READER_CATALOG_H

#include "formats/parquet/reader/file.h"
#include "io/column_selection.h"

typedef struct kf_row_group {
    uint32_t file_index, index;
    uint64_t first_row, row_count; /* first_row counts from the start of the input */
} kf_row_group;

/* The same on all ranks. */
typedef struct kf_parquet_catalog {
    const char **paths;
    kf_column_selection selection; /* its types represent those of all the files */
    kf_row_group *row_groups;      /* those with rows, in order, and a sentinel with none */
    size_t row_group_count;
} kf_parquet_catalog;

/* Collective. The catalog lives in the arena. */
kf_status kf_build_parquet_catalog(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                                   const kf_read_options *options, kf_parquet_catalog *catalog);

/* Local. Opens a file in the arena. *columns gets the index of each selected field's column, or
 * KF_PATH_FIELD. */
kf_status kf_open_catalog_file(kf_arena *arena, const kf_parquet_catalog *catalog,
                               size_t file_index, kf_parquet_file **file, size_t **columns);

#endif
