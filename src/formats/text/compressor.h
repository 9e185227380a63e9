/* Compresses chunks of text independently, each into a gzip member or a zstd frame. These can be
 * concatenated, so the ranks need no coordination. */
#ifndef KF_FORMATS_TEXT_COMPRESSOR_H
#define KF_FORMATS_TEXT_COMPRESSOR_H

#include "base/arena.h"

typedef enum kf_compression {
    KF_UNCOMPRESSED,
    KF_GZIP,
    KF_ZSTD
} kf_compression;

typedef struct kf_compressor kf_compressor;

/* Determined by the file extension. */
kf_compression kf_get_compression(const char *path);

/* For chunks of up to `chunk_bytes`. Allocated in `arena`; nullptr on failure. */
kf_compressor *kf_compressor_new(kf_arena *arena, kf_compression compression, size_t chunk_bytes);

/* Replaces *chunk by its compressed bytes, which are valid until the next call. */
kf_status kf_compress_chunk(kf_compressor *compressor, kf_span *chunk);

#endif
