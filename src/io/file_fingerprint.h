/* Hashes of file metadata that change whenever the file's contents do. All calls are local. */
#ifndef KF_IO_FILE_FINGERPRINT_H
#define KF_IO_FILE_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct kf_fingerprinted_file {
    const char *path;
    uint64_t fingerprint;
} kf_fingerprinted_file;

typedef struct kf_fingerprinted_files {
    const kf_fingerprinted_file *files;
    size_t count;
} kf_fingerprinted_files;

/* The mode, inode, size, mtime and ctime of stat(), bypassing an NFS client's attribute cache. */
int kf_stat_uncached(const char *path, struct stat *metadata);

/* A hash of the path, size, inode number, mtime and ctime. */
uint64_t kf_hash_metadata(const char *path, const struct stat *metadata, uint64_t seed);

/* The seconds for which a further write could still leave the file's ctime unchanged. A fingerprint
 * identifies only the contents that are read after this interval. */
double kf_get_racy_interval(const struct stat *metadata);

void kf_sleep_seconds(double seconds);

/* The hash of a file's metadata, or of its path alone if there is no such file. Returns after the
 * file's racy interval. */
uint64_t kf_fingerprint_file(const char *path);

/* Whether kf_fingerprint_file() would now return something else. Does not wait. */
bool kf_has_file_changed(kf_fingerprinted_file file);

#endif
