/* Recognizes keyfold's outputs and reads their manifests. A directory's manifest is read without
 * opening any part file. */
#include "formats/hdf5/native/reader/catalog.h"

#include "base/file.h"
#include "comm/collective.h"
#include "formats/hdf5/native/reader/file_reader.h"
#include "io/io.h"
#include "io/output_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static kf_status has_version_attribute(kf_arena *arena, const char *path, bool *found)
{
    KF_TRY(kf_hdf5_enter(arena));
    if (H5Fis_hdf5(path) <= 0)
        return KF_OK;
    hid_t file;
    KF_TRY(kf_hdf5_open(arena, path, &file));
    htri_t exists = H5Aexists(file, KF_VERSION_NAME);
    *found = exists > 0;
    return exists < 0 ? kf_hdf5_fail(arena->env, KF_EDATA, "%s is damaged", path) : KF_OK;
}

kf_status kf_is_native(kf_env *env, const char *path, bool *is_native)
{
    struct stat file_stat;
    *is_native = false;
    if (stat(path, &file_stat) != 0)
        return errno == ENOENT ? KF_OK
                               : kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(file_stat.st_mode))
        return S_ISDIR(file_stat.st_mode) ? kf_is_output_directory(env, path, is_native) : KF_OK;
    kf_arena arena = {.env = env};
    kf_status status = has_version_attribute(&arena, path, is_native);
    kf_arena_free(&arena);
    return status;
}

kf_status kf_require_native(kf_communicator *comm, const char *path)
{
    if (comm->rank == 0) {
        bool is_native;
        if (access(path, R_OK) != 0)
            return kf_fail(comm->env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
        KF_TRY(kf_is_native(comm->env, path, &is_native));
        if (!is_native)
            return kf_fail(comm->env, KF_EDATA,
                           "%s is not one of keyfold's HDF5 outputs, so it has no checksums", path);
    }
    return kf_sync_error(comm);
}

static kf_status append_file(kf_env *env, int file, const char *path, kf_buffer *text)
{
    struct stat file_stat;
    if (fstat(file, &file_stat) != 0)
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    size_t size = (size_t)file_stat.st_size;
    KF_TRY(kf_buffer_reserve(env, text, size));
    KF_TRY(kf_read_at(env, file, path, 0, text->data + text->size, size));
    text->size += size;
    return KF_OK;
}

static kf_status append_manifest_text(kf_arena *arena, const char *path, kf_buffer *text)
{
    const char *manifest_path = kf_arena_printf(arena, "%s/" KF_MANIFEST_FILE_NAME, path);
    if (!manifest_path)
        return KF_ENOMEM;
    int file = open(manifest_path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOTDIR)
        return kf_read_embedded_manifest(arena->env, path, text);
    if (file < 0 && errno == ENOENT && access(path, F_OK) == 0)
        return kf_fail(arena->env, KF_EDATA,
                       "%s is not a complete output: its manifest, " KF_MANIFEST_FILE_NAME
                       ", is missing",
                       path);
    if (file < 0)
        return kf_fail(arena->env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    kf_status status = append_file(arena->env, file, manifest_path, text);
    close(file);
    return status;
}

/* Collective. Each manifest is prefixed by its size. */
static kf_status allgather_manifests(kf_communicator *comm, kf_arena *arena, kf_input_files outputs,
                                     kf_buffer *local, kf_buffer *gathered)
{
    size_t end = kf_get_first_partition(comm, comm->rank + 1, outputs.count);
    for (size_t i = kf_get_first_partition(comm, comm->rank, outputs.count); i < end; i++) {
        size_t start = local->size, size = 0;
        KF_TRY(kf_buffer_append(arena->env, local, &size, sizeof size));
        KF_TRY(append_manifest_text(arena, outputs.files[i].path, local));
        size = local->size - start - sizeof size;
        memcpy(local->data + start, &size, sizeof size);
    }
    return kf_allgather(comm, local->data, local->size, gathered, nullptr);
}

kf_status kf_load_manifests(kf_communicator *comm, kf_arena *arena, kf_input_files outputs,
                            kf_manifest **manifests)
{
    *manifests = kf_arena_array(arena, outputs.count, sizeof **manifests);
    if (!*manifests)
        return KF_ENOMEM;
    kf_buffer local = {}, gathered = {};
    kf_status status = allgather_manifests(comm, arena, outputs, &local, &gathered);
    for (size_t i = 0, offset = 0, size; status == KF_OK && i < outputs.count;
         i++, offset += size) {
        memcpy(&size, gathered.data + offset, sizeof size);
        offset += sizeof size;
        status = kf_decode_manifest(arena, outputs.files[i].path, gathered.data + offset, size,
                                    &(*manifests)[i]);
    }
    kf_buffer_free(arena->env, &local);
    kf_buffer_free(arena->env, &gathered);
    return status;
}

static kf_status load_manifest(kf_communicator *comm, kf_arena *arena, const char *path,
                               kf_manifest **manifest)
{
    kf_input_file file = {.path = path};
    return kf_load_manifests(comm, arena, (kf_input_files){&file, 1}, manifest);
}

kf_status kf_read_stored_command(kf_communicator *comm, const char *path, kf_arena *arena,
                                 const char **command)
{
    kf_manifest *manifest;
    KF_TRY(load_manifest(comm, arena, path, &manifest));
    *command = manifest->command;
    return KF_OK;
}

kf_status kf_read_stored_tag(kf_communicator *comm, const char *path, kf_arena *arena,
                             const char **tag)
{
    bool is_native = false;
    *tag = "";
    if (comm->rank == 0)
        KF_TRY(kf_is_native(comm->env, path, &is_native));
    uint64_t found = is_native;
    KF_TRY(kf_allreduce_max(comm, &found, 1));
    if (!found)
        return KF_OK;
    kf_manifest *manifest;
    KF_TRY(load_manifest(comm, arena, path, &manifest));
    *tag = manifest->tag ? manifest->tag : "";
    return KF_OK;
}
