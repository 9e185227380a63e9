/* A new directory is written at a staging path and published by one rename. If the directory
 * exists, the new parts are moved beside the old ones, under names that contain their run id, and
 * the rename of the manifest switches atomically between the two sets. Only files named like parts
 * are ever removed, so a user's other files remain. */
#include "io/output_directory.h"

#include "base/string_view.h"
#include "comm/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const kf_directory_layout kf_native_directory_layout = {".h5", KF_MANIFEST_FILE_NAME};

char *kf_format_part_name(kf_arena *arena, const kf_output_directory *output, int rank,
                          size_t part_index)
{
    return kf_arena_printf(arena, "part-%05d-%05zu-%s%s", rank, part_index, output->staging.run_id,
                           output->layout->part_extension);
}

/* The run id in a part's name, or nullptr for any other name. */
static const char *get_part_run_id(const kf_directory_layout *layout, const char *name)
{
    if (fnmatch("part-[0-9]*-[0-9]*-*", name, 0) != 0)
        return nullptr;
    const char *run_id = strrchr(name, '-') + 1;
    return strspn(run_id, "0123456789abcdef") == KF_RUN_ID_SIZE &&
                   strcmp(run_id + KF_RUN_ID_SIZE, layout->part_extension) == 0
               ? run_id
               : nullptr;
}

typedef struct directory_contents {
    bool has_manifest, has_parts, has_staging_paths, has_other_files;
} directory_contents;

static bool scan_directory(const kf_directory_layout *layout, const char *path,
                           directory_contents *contents)
{
    *contents = (directory_contents){};
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strcmp(name, layout->manifest_name) == 0)
            contents->has_manifest = true;
        else if (get_part_run_id(layout, name))
            contents->has_parts = true;
        else if (kf_starts_with(name, KF_TEMP_PREFIX))
            contents->has_staging_paths = true;
        else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            contents->has_other_files = true;
    }
    closedir(listing);
    return true;
}

/* Whether the start of the directory's manifest contains `text`; `default_result` if it cannot be
 * read. */
static bool manifest_contains(const kf_directory_layout *layout, const char *directory,
                              const char *text, size_t size, bool default_result)
{
    char path[PATH_MAX + NAME_MAX + 2];
    (void)snprintf(path, sizeof path, "%s/%s", directory, layout->manifest_name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return default_result;
    char prefix[256];
    ssize_t bytes_read = read(file, prefix, sizeof prefix);
    close(file);
    return bytes_read < 0 ? default_result
                          : memmem(prefix, (size_t)bytes_read, text, size) != nullptr;
}

static bool contains_output(const kf_directory_layout *layout, const char *path,
                            directory_contents contents)
{
    static const char signature[] = "\"keyfold_format\"";
    return contents.has_parts ||
           (contents.has_manifest &&
            manifest_contains(layout, path, signature, strlen(signature), false));
}

kf_status kf_is_output_directory(kf_env *env, const char *path, bool *is_output)
{
    const kf_directory_layout *layout = &kf_native_directory_layout;
    directory_contents contents;
    if (!scan_directory(layout, path, &contents))
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    *is_output = contains_output(layout, path, contents);
    return KF_OK;
}

kf_status kf_check_unmixed_parts(kf_env *env, const kf_directory_layout *layout,
                                 kf_input_files files)
{
    const char *previous_path = nullptr, *previous_run_id = nullptr;
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.files[i].path, *slash = strrchr(path, '/');
        const char *run_id =
            slash && files.files[i].depth > 0 ? get_part_run_id(layout, slash + 1) : nullptr;
        if (!run_id)
            continue;
        size_t prefix_size = (size_t)(slash + 1 - path);
        if (previous_path && strcmp(run_id, previous_run_id) != 0 &&
            strncmp(path, previous_path, prefix_size) == 0 &&
            !strchr(previous_path + prefix_size, '/')) {
            char directory[PATH_MAX];
            (void)snprintf(directory, sizeof directory, "%.*s", (int)prefix_size, path);
            if (contains_output(layout, directory, (directory_contents){.has_manifest = true}))
                return kf_fail(env, KF_EDATA,
                               "%s has the parts of two runs, as after an interrupted "
                               "\a--overwrite\a; write it again, or choose the parts with a glob",
                               directory);
        }
        previous_path = path;
        previous_run_id = run_id;
    }
    return KF_OK;
}

static kf_status check_existing_directory(const kf_directory_layout *layout, kf_env *env,
                                          const char *path, bool overwrite, bool is_checkpoint)
{
    directory_contents contents;
    if (!scan_directory(layout, path, &contents))
        return errno == ENOENT ? KF_OK : kf_fail_write(env, path);
    if ((contents.has_other_files || contents.has_manifest) &&
        !contains_output(layout, path, contents))
        return kf_fail(env, KF_EIO,
                       "%s already exists and holds files that keyfold did not write, so it is "
                       "never replaced; choose another path",
                       path);
    /* Parts beside a staging path, with no manifest, belong to a run that did not commit. */
    bool occupied = contents.has_manifest || (contents.has_parts && !contents.has_staging_paths);
    return occupied && !overwrite ? kf_fail_output_exists(env, path, is_checkpoint) : KF_OK;
}

kf_status kf_output_directory_check(kf_env *env, const kf_directory_layout *layout,
                                    const kf_output_spec *output_spec)
{
    KF_TRY(check_existing_directory(layout, env, output_spec->path, output_spec->options.overwrite,
                                    output_spec->tag != nullptr));
    kf_arena arena = {.env = env};
    kf_status status = kf_check_staging_directory(&arena, output_spec->path);
    kf_arena_free(&arena);
    return status;
}

kf_status kf_output_directory_open(kf_communicator *comm, kf_arena *arena,
                                   const kf_directory_layout *layout,
                                   const kf_output_spec *output_spec, kf_output_directory *output)
{
    output->layout = layout;
    if (comm->rank == 0)
        KF_TRY(kf_output_directory_check(comm->env, layout, output_spec));
    KF_TRY(kf_staging_begin(comm, arena, output_spec, &output->staging));
    /* Parts that replace others stay private until they have those parts' permissions. */
    if (comm->rank == 0 &&
        mkdir(output->staging.path, output->staging.is_inside_output ? S_IRWXU : ACCESSPERMS) != 0)
        return kf_fail_write(comm->env, output->staging.name);
    KF_TRY(kf_sync_error(comm));
    if (access(output->staging.path, F_OK) != 0)
        return kf_fail(comm->env, KF_EIO,
                       "cannot write %s: its directory is not shared by all hosts",
                       output->staging.name);
    return KF_OK;
}

static kf_status write_manifest(const kf_output_directory *output, const char *path,
                                const char *text)
{
    kf_communicator self_comm = {.env = output->staging.env, .size = 1};
    kf_shared_file file;
    kf_status status =
        kf_shared_file_create(&self_comm, path, output->staging.name, nullptr, &file);
    if (status == KF_OK)
        status = kf_shared_file_write(&file, 0, text, strlen(text));
    if (status == KF_OK)
        status = kf_shared_file_finish(&file);
    kf_shared_file_close(&file);
    kf_sync_parent_directory(path);
    return status;
}

/* The metadata of a part that the current manifest lists. False if there is none. */
static bool stat_committed_part(const kf_output_directory *output, DIR *listing,
                                struct stat *metadata)
{
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *run_id = get_part_run_id(output->layout, entry->d_name);
        if (run_id && manifest_contains(output->layout, output->staging.final_path, run_id,
                                        KF_RUN_ID_SIZE, false))
            return fstatat(dirfd(listing), entry->d_name, metadata, 0) == 0;
    }
    return false;
}

/* The parts get the permissions of `old_part`, unless it is nullptr. */
static kf_status move_parts(const kf_output_directory *output, int directory,
                            const struct stat *old_part)
{
    struct dirent **entries;
    int count = scandir(output->staging.path, &entries, nullptr, nullptr);
    if (count < 0)
        return kf_fail_write(output->staging.env, output->staging.name);
    kf_status status = KF_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char from[2 * PATH_MAX];
        (void)snprintf(from, sizeof from, "%s/%s", output->staging.path, name);
        if (old_part && get_part_run_id(output->layout, name))
            kf_copy_permissions(old_part, from, 0);
        if (status == KF_OK && get_part_run_id(output->layout, name) &&
            renameat(AT_FDCWD, from, directory, name) != 0)
            status = kf_fail_write(output->staging.env, output->staging.name);
        free(entries[i]);
    }
    free((void *)entries);
    fsync(directory);
    return status;
}

/* A run that has committed or died cannot commit later. If the manifest, read after that is
 * established, belongs to another run, its parts can be removed safely. */
static void remove_stale_parts(const kf_output_directory *output, DIR *listing,
                               const char *finished_run_id)
{
    rewinddir(listing);
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *run_id = get_part_run_id(output->layout, entry->d_name);
        if (run_id &&
            (strncmp(run_id, finished_run_id, KF_RUN_ID_SIZE) == 0 || kf_is_run_id_stale(run_id)) &&
            !manifest_contains(output->layout, output->staging.final_path, run_id, KF_RUN_ID_SIZE,
                               true))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
}

static void find_committed_run(const kf_output_directory *output, DIR *listing, char *committed)
{
    for (struct dirent *entry; !*committed && (entry = readdir(listing));) {
        const char *run_id = get_part_run_id(output->layout, entry->d_name);
        if (run_id && manifest_contains(output->layout, output->staging.final_path, run_id,
                                        KF_RUN_ID_SIZE, false))
            memcpy(committed, run_id, KF_RUN_ID_SIZE);
    }
}

static void remove_uncommitted_parts(const kf_output_directory *output, DIR *listing)
{
    rewinddir(listing);
    for (struct dirent *entry; (entry = readdir(listing));)
        if (get_part_run_id(output->layout, entry->d_name) &&
            strstr(entry->d_name, output->staging.run_id))
            unlinkat(dirfd(listing), entry->d_name, 0);
}

static kf_status replace_contents(const kf_output_directory *output, const char *manifest,
                                  const char *final_manifest)
{
    DIR *listing = opendir(output->staging.final_path);
    if (!listing)
        return kf_fail_write(output->staging.env, output->staging.name);
    char replaced[KF_RUN_ID_SIZE + 1] = "";
    struct stat old;
    bool has_old_file = stat(final_manifest, &old) == 0;
    if (has_old_file)
        kf_copy_permissions(&old, manifest, 0);
    has_old_file |= stat_committed_part(output, listing, &old);
    kf_status status = move_parts(output, dirfd(listing), has_old_file ? &old : nullptr);
    if (status == KF_OK) {
        rewinddir(listing);
        find_committed_run(output, listing, replaced);
        status = kf_staging_publish(&output->staging, manifest, final_manifest);
    }
    if (status == KF_OK)
        remove_stale_parts(output, listing, replaced);
    else
        remove_uncommitted_parts(output, listing);
    closedir(listing);
    return status;
}

kf_status kf_output_directory_commit(kf_arena *arena, kf_output_directory *output,
                                     const char *manifest)
{
    const char *path =
        kf_arena_printf(arena, "%s/%s", output->staging.path, output->layout->manifest_name);
    const char *final_path =
        kf_arena_printf(arena, "%s/%s", output->staging.final_path, output->layout->manifest_name);
    if (!path || !final_path)
        return KF_ENOMEM;
    KF_TRY(write_manifest(output, path, manifest));
    if (!output->staging.is_inside_output) {
        if (rename(output->staging.path, output->staging.final_path) == 0) {
            kf_sync_parent_directory(output->staging.final_path);
            return KF_OK;
        }
        if (errno != ENOTEMPTY && errno != EEXIST)
            return kf_fail_write(output->staging.env, output->staging.name);
        KF_TRY(check_existing_directory(output->layout, output->staging.env, output->staging.name,
                                        output->staging.overwrite, false));
    }
    return replace_contents(output, path, final_path);
}
