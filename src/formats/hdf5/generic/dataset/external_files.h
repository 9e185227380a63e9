/* The other files that store a table's rows. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_EXTERNAL_FILES_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_EXTERNAL_FILES_H

#include "base/arena.h"
#include "io/file_fingerprint.h"

/* Zero-initialize it, but for `arena`, in which it lives. */
typedef struct kf_external_files {
    kf_arena *arena;
    kf_fingerprinted_file *files;
    size_t count, capacity;
    uint64_t fingerprint; /* the sum over every addition, repeated ones included */
} kf_external_files;

/* Copies path. */
kf_status kf_add_external_file(kf_external_files *list, const char *path);

/* Removes repeated entries. */
void kf_deduplicate_external_files(kf_external_files *list);

#endif
