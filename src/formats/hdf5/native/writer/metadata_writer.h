/* HDF5's metadata for a file whose arrays have been written. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_METADATA_WRITER_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_METADATA_WRITER_H

#include "comm/shared_file.h"
#include "formats/hdf5/native/layout/manifest.h"

/* A compressed segment. */
typedef struct kf_chunk {
    uint64_t array; /* level * KF_ARRAY_ROLE_COUNT + role */
    uint64_t first; /* element */
    uint64_t address;
    uint64_t size;
} kf_chunk;

typedef struct kf_metadata_spec {
    kf_manifest *manifest;
    uint64_t table_address; /* of the segment table, which ends the raw data */
    size_t chunk_bytes;     /* 0 unless the arrays are compressed */
    kf_chunk *chunks;       /* in any order */
    size_t chunk_count;
} kf_metadata_spec;

constexpr int KF_DEFLATE_LEVEL = 1;

/* The number of elements in a full segment or chunk. */
static inline size_t kf_get_segment_elements(const kf_array *array, size_t segment_bytes)
{
    return KF_MAX(segment_bytes / kf_get_array_width(array), 1);
}

/* The element size for HDF5's byte shuffle filter; 1 if the filter is not used. */
static inline size_t kf_get_byte_shuffle_width(const kf_array *array)
{
    return array->kind == KF_STRING ? 1 : kf_type_width(kf_make_scalar_type(array->kind));
}

/* Local. Sorts the chunks, and sets the manifest's checksum. */
kf_status kf_write_hdf5_metadata(kf_shared_file *file, const kf_metadata_spec *spec);

#endif
