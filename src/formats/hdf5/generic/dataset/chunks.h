/* Reads and decodes chunks without HDF5's filter pipeline. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_CHUNKS_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_CHUNKS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Scratch memory for all the datasets of a scan. Zero-initialize it. */
typedef struct kf_chunk_workspace {
    kf_buffer buffers[2];
    struct inflate_state *inflater;
} kf_chunk_workspace;

/* The HDF5 filters that keyfold decodes itself. */
typedef struct kf_filter_pipeline {
    bool is_supported;
    bool is_deflated;
    size_t shuffled_width; /* or 0 */
} kf_filter_pipeline;

/* For kf_read_chunk(), and for kf_read_chunk_row(), which supports fewer chunk shapes. */
kf_filter_pipeline kf_get_chunk_pipeline(const kf_h5_generic_dataset *dataset);
kf_filter_pipeline kf_get_filter_pipeline(const kf_h5_generic_dataset *dataset);

/* Decodes one chunk into *chunk, or if that is nullptr points it into the workspace. If *is_done is
 * false, the caller must read it through HDF5. */
kf_status kf_read_chunk(kf_env *env, const kf_h5_generic_dataset *dataset,
                        kf_filter_pipeline pipeline, kf_chunk_workspace *workspace,
                        const hsize_t *chunk_offset, char **chunk, bool *is_done);

uint64_t kf_get_chunk_bytes(const kf_h5_generic_dataset *dataset);

/* Reads the chunk_rows rows from `first`, which is a chunk boundary. If *is_done is false, the
 * caller must read them through HDF5. */
kf_status kf_read_chunk_row(kf_env *env, const kf_h5_generic_dataset *dataset,
                            kf_filter_pipeline pipeline, kf_chunk_workspace *workspace,
                            uint64_t first, char *rows, bool *is_done);

/* Copies `count` values of `width` bytes. The strides are in bytes. */
void kf_copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride, size_t count,
                     size_t width);

void kf_free_chunk_workspace(kf_env *env, kf_chunk_workspace *workspace);

/* Call it immediately after a read has failed. The message names any filter that is not
 * installed. */
kf_status kf_fail_dataset_read(kf_env *env, const kf_h5_generic_dataset *dataset);

#endif
