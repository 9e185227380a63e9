/* An output's manifest: its schema, partitioning and contents as JSON, stored inside a file or as
 * keyfold.json in a directory. All calls are local. */
#ifndef KF_FORMATS_HDF5_NATIVE_LAYOUT_MANIFEST_H
#define KF_FORMATS_HDF5_NATIVE_LAYOUT_MANIFEST_H

#include "exec/stream.h"
#include "formats/hdf5/native/layout/layout.h"

typedef struct kf_part_file {
    const char *name;
    uint64_t rows;
    uint64_t checksum; /* of its manifest */
} kf_part_file;

typedef struct kf_manifest {
    kf_schema schema;
    uint64_t rows;
    uint64_t bytes; /* the estimated size of the records in memory */
    kf_partitioning partitioning;
    size_t partitions;
    uint64_t *partition_ends;
    const char *command, *tag; /* or nullptr */
    uint64_t checksum;         /* of the JSON; set by encoding and by decoding */

    /* For a single file. */
    kf_levels levels;
    uint64_t segments;
    uint64_t digest; /* of the segment checksums, so that the manifest depends on the data */

    /* For a directory. */
    const char *run_id;
    kf_part_file *parts;
    size_t part_count;
} kf_manifest;

kf_status kf_encode_manifest(kf_arena *arena, kf_manifest *manifest, const char **text);

/* Validates and decodes `text`, which is untrusted input read from `path`. */
kf_status kf_decode_manifest(kf_arena *arena, const char *path, const char *text, size_t size,
                             kf_manifest *manifest);

/* Fails if `version` is newer than this release supports. */
kf_status kf_check_format_version(kf_env *env, const char *path, long long version);

#endif
