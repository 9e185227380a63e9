/* Writes one file of keyfold's format, from all ranks of a communicator, which may have a single
 * rank. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_FILE_WRITER_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_FILE_WRITER_H

#include "formats/hdf5/native/writer/column_groups.h"

typedef struct kf_file_writer {
    kf_arena arena;
    kf_write_context context;
    kf_levels levels;
    kf_column_writer *writers;
    kf_column_groups groups;
    uint64_t end_address; /* of the space allocated so far */
    uint64_t rows, expected_rows;
} kf_file_writer;

/* Collective. `rows` is the exact number that this rank will append, or KF_UNKNOWN_ROWS on all
 * ranks. The writer must not move. */
kf_status kf_file_writer_init(kf_file_writer *writer, kf_communicator *comm, kf_shared_file *file,
                              const kf_schema *schema, bool compress, uint64_t rows);

/* Safe after a failure, twice, and on a zeroed writer. */
void kf_file_writer_free(kf_file_writer *writer);

kf_status kf_file_writer_append(kf_file_writer *writer, const kf_batch *batch);

/* Estimates the in-memory size of the records that this rank has appended. */
uint64_t kf_file_writer_estimate_bytes(const kf_file_writer *writer);

/* Collective. Writes the remaining data, without syncing. On rank 0, `manifest` must have the
 * schema and partitioning, and receives its checksum. */
kf_status kf_file_writer_finish(kf_file_writer *writer, kf_manifest *manifest);

#endif
