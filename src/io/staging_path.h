/* The staging path: the temporary file or directory in which an output is written until it is
 * complete. */
#ifndef KF_IO_STAGING_PATH_H
#define KF_IO_STAGING_PATH_H

#include "base/temp_path.h"
#include "io/io.h"

#include <dirent.h>
#include <sys/stat.h>

typedef struct kf_staging_path {
    kf_env *env;
    const char *name;       /* the output path as specified by the user */
    const char *final_path; /* its absolute path, with symbolic links resolved */
    const char *path;
    const char *run_id;
    bool overwrite;
    bool
        is_inside_output; /* the output is an existing directory, which contains the staging path */
    bool is_owner;        /* this rank must remove it */
} kf_staging_path;

/* Collective. Chooses a staging path, without creating it, and removes stale ones that dead runs
 * left in the same directory. */
kf_status kf_staging_begin(kf_communicator *comm, kf_arena *arena,
                           const kf_output_spec *output_spec, kf_staging_path *staging);

/* The functions below are local. */

/* Removes anything that remains at the staging path, if this rank is its owner. */
void kf_staging_discard(kf_staging_path *staging);

/* Fails unless the directory that would contain the staging path for `path` is writable. */
kf_status kf_check_staging_directory(kf_arena *arena, const char *path);

/* Renames `from` to `to`, replacing an existing file only if `overwrite` is set, and syncs the
 * directory. */
kf_status kf_staging_publish(const kf_staging_path *staging, const char *from, const char *to);

/* Makes the directory entry of `path` durable, if the file system supports that. */
void kf_sync_parent_directory(const char *path);

/* Fails because the output `name` exists and may not be replaced. */
kf_status kf_fail_output_exists(kf_env *env, const char *name, bool is_checkpoint);

/* Gives `path` the group and mode of `original`, plus `added_mode`, where the file system can. */
void kf_copy_permissions(const struct stat *original, const char *path, mode_t added_mode);

/* Fails with the write error in errno. */
kf_status kf_fail_write(kf_env *env, const char *name);

static inline bool kf_is_directory_path(const char *path)
{
    return *path && path[strlen(path) - 1] == '/';
}

#endif
