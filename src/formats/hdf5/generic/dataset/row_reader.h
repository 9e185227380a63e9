/* Reads a dataset's rows in their stored representation, a block at a time. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_ROW_READER_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_ROW_READER_H

#include "formats/hdf5/generic/dataset/chunks.h"

typedef struct kf_h5_row_block {
    char *data; /* a decoder may modify it */
    uint64_t first, end;
} kf_h5_row_block;

/* The size of a chunk row: all the chunks that cover the same range of rows. Buffering one avoids
 * inflating a chunk twice. */
uint64_t kf_get_chunk_row_bytes(const kf_h5_generic_dataset *dataset);

bool kf_has_variable_length(hid_t type);

/* Sets dataset->reader, allocated in `arena`. Its block is a chunk row if `may_buffer_chunk_row`,
 * and otherwise at most `quota` bytes. */
kf_status kf_open_row_reader(kf_arena *arena, kf_h5_generic_dataset *dataset,
                             kf_chunk_workspace *workspace, size_t quota,
                             bool may_buffer_chunk_row);

/* Returns a block that contains `row`, valid until the next call. No row from `end` on will be
 * requested. */
kf_status kf_fetch_row_block(kf_h5_generic_dataset *dataset, uint64_t row, uint64_t end,
                             kf_h5_row_block *block);

#endif
