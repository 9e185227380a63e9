/* An open Parquet file. All calls are local. */
#ifndef KF_FORMATS_PARQUET_READER_FILE_H
#define KF_FORMATS_PARQUET_READER_FILE_H

#include "data/schema.h"
#include "formats/parquet/library.h"

typedef struct kf_parquet_file {
    kf_parquet_library library;
    int descriptor;
    kf_parquet_file_reader *reader;
    kf_parquet_metadata metadata;
    kf_schema schema; /* a field for each column, with its default type */
} kf_parquet_file;

/* Borrows `path`. The file is closed with the arena. `chunk_count` column chunks will be read at
 * once, and share the read buffers' quota. */
kf_status kf_open_parquet_file(kf_arena *arena, const char *path, size_t chunk_count,
                               kf_parquet_file **file);

/* Fails with KF_EDATA and a message that names the file and the column. */
[[gnu::format(printf, 3, 4)]]
kf_status kf_fail_parquet_column(const kf_parquet_file *file, const kf_parquet_column *column,
                                 const char *format, ...);

#endif
