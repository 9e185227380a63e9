/* Decodes one column chunk into blocks of keyfold's values. All calls are local. */
#ifndef KF_FORMATS_PARQUET_READER_COLUMN_READER_H
#define KF_FORMATS_PARQUET_READER_COLUMN_READER_H

#include "formats/parquet/reader/file.h"

typedef struct kf_parquet_column_reader kf_parquet_column_reader;

/* Whether the column can be read as `type`, if its values fit. */
bool kf_can_read_parquet_column(const kf_parquet_column *column, kf_type type);

typedef struct kf_parquet_column_request {
    size_t row_group, column;
    kf_type type;
    bool has_explicit_type;
    size_t max_block_bytes; /* of a block of lists, unless it is one row */
} kf_parquet_column_request;

/* The reader is closed with the arena, which must not outlive `file`. */
kf_status kf_open_parquet_column(kf_arena *arena, kf_parquet_file *file,
                                 kf_parquet_column_request request,
                                 kf_parquet_column_reader **reader);

/* Decodes the next 1 to *row_count rows, and sets *row_count to their number. The block is valid
 * until the next call. Strings borrow from their page, so a block of them ends with the page. */
kf_status kf_read_parquet_block(kf_parquet_column_reader *reader, size_t *row_count,
                                kf_column *block);

/* After the last row of the row group: fails if the column chunk has more. */
kf_status kf_check_parquet_column_end(kf_parquet_column_reader *reader);

#endif
