/* A file's extension and first bytes, from which its format is detected. All calls are local. */
#ifndef KF_IO_FILE_PROBE_H
#define KF_IO_FILE_PROBE_H

#include "base/env.h"

constexpr int KF_PROBE_BYTES = 16;

typedef struct kf_file_probe {
    const char *path;
    int descriptor; /* negative for standard input */
    bool is_directory;
    uint64_t size;
    char prefix[KF_PROBE_BYTES]; /* zeros past the end of the file */
} kf_file_probe;

/* Whether the path's extension, before any .gz or .zst, is in the list `extensions`, such as
 * ".tsv.tab". The list may be nullptr. */
bool kf_has_extension(const char *path, const char *extensions);

/* Whether the path ends in .gz or .zst. */
bool kf_has_compression_suffix(const char *path);

/* Borrows path. Close the probe after a failure too. */
kf_status kf_open_file_probe(kf_env *env, const char *path, kf_file_probe *file);
void kf_close_file_probe(kf_file_probe *file);

/* The two arguments of kf_has_magic() for a string literal, which may contain NULs. */
#define KF_MAGIC(bytes) bytes, sizeof(bytes) - 1

/* Whether the file starts with the `size` bytes of `magic`. False if `size` is 0. */
bool kf_has_magic(const kf_file_probe *file, const char *magic, size_t size);

#endif
