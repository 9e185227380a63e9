/* Pushes a range of one file's records as batches. All calls are local. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_FILE_SCAN_H
#define KF_FORMATS_HDF5_NATIVE_READER_FILE_SCAN_H

#include "formats/hdf5/native/reader/column_reader.h"
#include "formats/hdf5/native/reader/null_sentinels.h"
#include "io/column_selection.h"
#include "storage/batch_store.h"

typedef struct kf_file_scan {
    /* Set by the caller. */
    kf_communicator *comm;
    const kf_schema *projection;
    const kf_column_selection *selection;
    size_t input_index; /* of the open file's output, among those that are read */
    kf_null_sentinels sentinels;
    kf_consumer *consumer;
    uint64_t total_rows; /* to be scanned by this rank, in all files; 0 disables progress reports */

    uint64_t scanned_rows;
    kf_arena file_arena, batch_arena;
    kf_file_reader file;
    const char *output;
    const size_t *source_columns;
    kf_column_reader **readers; /* for each projected field that is stored */
    size_t batch_rows, next_rows;
} kf_file_scan;

/* Closes the previous file and opens `part`, which is a part of `output` or `output` itself. Its
 * manifest must have the checksum in `part`. `source_columns` comes from kf_map_fields(). */
kf_status kf_file_scan_open(kf_file_scan *scan, const char *output, const kf_part_file *part,
                            const size_t *source_columns);

kf_status kf_file_scan_rows(kf_file_scan *scan, uint64_t first, uint64_t end, size_t partition);

void kf_file_scan_close(kf_file_scan *scan);

#endif
