/* The file stays at its staging path until every rank has synced its part. One rename then
 * publishes it, so the path always refers to either the old or the new file, and any reader of the
 * old file, including this job, is unaffected. */
#include "io/atomic_file.h"

#include "io/staging_path.h"

#include <sys/stat.h>

struct kf_atomic_file {
    kf_communicator *comm;
    kf_arena arena;
    kf_staging_path staging;
    kf_shared_file file;
};

kf_status kf_atomic_file_check(kf_env *env, const kf_output_spec *output_spec)
{
    const char *path = output_spec->path;
    struct stat file_stat;
    if (stat(path, &file_stat) == 0 && !S_ISREG(file_stat.st_mode))
        return kf_fail(env, KF_EIO, "cannot write %s: it is %s", path,
                       S_ISDIR(file_stat.st_mode) ? "a directory" : "not an ordinary file");
    if (!output_spec->options.overwrite && lstat(path, &file_stat) == 0)
        return kf_fail_output_exists(env, path, output_spec->tag != nullptr);
    kf_arena arena = {.env = env};
    kf_status status = kf_check_staging_directory(&arena, path);
    kf_arena_free(&arena);
    return status;
}

static void inherit_permissions(const kf_staging_path *staging, mode_t added_mode)
{
    struct stat file_stat;
    if (stat(staging->final_path, &file_stat) == 0)
        kf_copy_permissions(&file_stat, staging->path, added_mode);
}

static kf_status create_staging_file(kf_atomic_file *output, const kf_output_spec *output_spec)
{
    kf_communicator *comm = output->comm;
    kf_staging_path *staging = &output->staging;
    if (comm->rank == 0)
        KF_TRY(kf_atomic_file_check(comm->env, output_spec));
    KF_TRY(kf_staging_begin(comm, &output->arena, output_spec, staging));
    KF_TRY(kf_shared_file_create(comm, staging->path, staging->name, output_spec->options.hints,
                                 &output->file));
    /* A private file's staging file is private too, but its owner must be able to write it. */
    if (comm->rank == 0)
        inherit_permissions(staging, S_IWUSR);
    return KF_OK;
}

kf_status kf_atomic_file_open(kf_communicator *comm, const kf_output_spec *output_spec,
                              kf_atomic_file **output)
{
    *output = kf_alloc(comm->env, sizeof **output);
    if (!*output)
        return KF_ENOMEM;
    **output = (kf_atomic_file){.comm = comm, .arena = {.env = comm->env}};
    kf_status status = create_staging_file(*output, output_spec);
    if (status != KF_OK) {
        kf_atomic_file_close(*output);
        *output = nullptr;
    }
    return status;
}

kf_status kf_atomic_file_write(kf_atomic_file *output, uint64_t offset, const void *data,
                               size_t size)
{
    return kf_shared_file_write(&output->file, offset, data, size);
}

kf_shared_file *kf_atomic_file_get_handle(kf_atomic_file *output)
{
    return &output->file;
}

kf_status kf_atomic_file_commit(kf_atomic_file *output)
{
    kf_staging_path *staging = &output->staging;
    KF_TRY(kf_shared_file_finish(&output->file));
    KF_TRY(kf_sync_error(output->comm));
    if (output->comm->rank == 0) {
        inherit_permissions(staging, 0);
        KF_TRY(kf_staging_publish(staging, staging->path, staging->final_path));
    }
    return kf_sync_error(output->comm);
}

void kf_atomic_file_close(kf_atomic_file *output)
{
    if (!output)
        return;
    kf_shared_file_close(&output->file);
    kf_staging_discard(&output->staging);
    kf_arena_free(&output->arena);
    kf_free(output->comm->env, output);
}
