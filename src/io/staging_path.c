/* Chooses a staging path on the output's file system, and renames it once the output is
 * complete. */
#include "io/staging_path.h"

#include "base/string_view.h"
#include "comm/collective.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

kf_status kf_fail_output_exists(kf_env *env, const char *name, bool is_checkpoint)
{
    /* The user of a C program, such as pagerank, cannot set the option. */
    bool has_option = !is_checkpoint && env->option_syntax != KF_C_SYNTAX;
    return kf_fail(env, KF_EIO, "%s already exists%s; %s", name,
                   is_checkpoint ? " and is not a checkpoint" : "",
                   has_option ? "\a--overwrite\a replaces it"
                              : "remove it, or choose another path");
}

void kf_copy_permissions(const struct stat *original, const char *path, mode_t added_mode)
{
    mode_t mode = (original->st_mode & ACCESSPERMS) | added_mode;
    /* If the group cannot be kept, the new one gets no access that other users lack. */
    if (chown(path, (uid_t)-1, original->st_gid) != 0 && errno == EPERM)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    chmod(path, mode);
}

kf_status kf_fail_write(kf_env *env, const char *name)
{
    return kf_fail(env, KF_EIO, "cannot write %s: %s", name, strerror(errno));
}

/* Resolves the output's canonical path, and a staging directory on the same file system. */
static kf_status resolve_paths(kf_arena *arena, const char *path, const char **final_path,
                               const char **directory)
{
    char resolved[PATH_MAX];
    bool exists = realpath(path, resolved);
    if (!exists && errno != ENOENT)
        return kf_fail_write(arena->env, path);
    char *parent = kf_arena_printf(arena, "%s", exists ? resolved : path);
    char *path_copy = kf_arena_printf(arena, "%s", exists ? resolved : path);
    if (!parent || !path_copy)
        return KF_ENOMEM;
    if (exists) {
        *final_path = path_copy;
        *directory = kf_is_directory_path(path) ? path_copy : dirname(parent);
        return KF_OK;
    }
    parent = dirname(parent);
    if (!realpath(parent, resolved))
        return kf_fail(arena->env, KF_EIO, "cannot write %s: directory %s: %s", path, parent,
                       strerror(errno));
    *directory = kf_arena_printf(arena, "%s", resolved);
    *final_path = kf_arena_printf(arena, "%s/%s", resolved, basename(path_copy));
    return *directory && *final_path ? KF_OK : KF_ENOMEM;
}

kf_status kf_check_staging_directory(kf_arena *arena, const char *path)
{
    const char *final_path, *directory;
    KF_TRY(resolve_paths(arena, path, &final_path, &directory));
    return access(directory, W_OK | X_OK) == 0 ? KF_OK : kf_fail_write(arena->env, path);
}

/* Appends the final path and the staging path to `paths`, each with its NUL. */
static kf_status choose_paths(kf_arena *arena, const char *path, kf_buffer *paths)
{
    const char *final_path, *directory;
    KF_TRY(resolve_paths(arena, path, &final_path, &directory));
    kf_remove_stale_temp_paths(directory);
    kf_temp_name name = kf_generate_temp_name();
    KF_TRY(kf_buffer_append(arena->env, paths, final_path, strlen(final_path) + 1));
    return kf_buffer_printf(arena->env, paths, "%s/%s", directory, name.text);
}

kf_status kf_staging_begin(kf_communicator *comm, kf_arena *arena,
                           const kf_output_spec *output_spec, kf_staging_path *staging)
{
    *staging = (kf_staging_path){.env = comm->env, .overwrite = output_spec->options.overwrite};
    kf_buffer paths = {};
    kf_status status = comm->rank == 0 ? choose_paths(arena, output_spec->path, &paths) : KF_OK;
    if (status == KF_OK)
        status = kf_broadcast_buffer(comm, 0, &paths);
    if (status == KF_OK)
        staging->final_path = kf_arena_copy_string(arena, paths.data, paths.size);
    kf_buffer_free(comm->env, &paths);
    KF_TRY(status);
    staging->name = kf_arena_printf(arena, "%s", output_spec->path);
    if (!staging->final_path || !staging->name)
        return KF_ENOMEM;
    staging->path = staging->final_path + strlen(staging->final_path) + 1;
    staging->run_id = staging->path + strlen(staging->path) - KF_RUN_ID_SIZE;
    staging->is_inside_output = kf_starts_with(staging->path, staging->final_path) &&
                                staging->path[strlen(staging->final_path)] == '/';
    staging->is_owner = comm->rank == 0;
    return KF_OK;
}

void kf_staging_discard(kf_staging_path *staging)
{
    if (staging->is_owner)
        kf_remove_temp_path(staging->path);
    staging->is_owner = false;
}

void kf_sync_parent_directory(const char *path)
{
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
}

/* NFS and Lustre lack RENAME_NOREPLACE, but link() is equally atomic there. */
static int rename_no_replace(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    /* If the file system supports neither, fall back on a non-atomic check and rename. */
    if (errno != EPERM && errno != ENOTSUP && errno != ENOSYS)
        return -1;
    if (access(to, F_OK) != 0)
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

kf_status kf_staging_publish(const kf_staging_path *staging, const char *from, const char *to)
{
    if ((staging->overwrite ? rename(from, to) : rename_no_replace(from, to)) != 0)
        return errno == EEXIST ? kf_fail_output_exists(staging->env, staging->name, false)
                               : kf_fail_write(staging->env, staging->name);
    kf_sync_parent_directory(to);
    return KF_OK;
}
