/* Ranks open a file by its path, at different times and once for each pass. They
 * all read the same contents only if its fingerprint is the same before the first and after the
 * last.
 *
 * Each rank checks a share of the files against fingerprints that it computed itself, so inputs may
 * also be node-local copies, whose inodes and timestamps differ between hosts. */
#include "io/input_guard.h"

#include "io/output_directory.h"
#include "io/paths.h"

#include <errno.h>

struct kf_input_guard {
    kf_source_ops ops;
    const kf_source_ops *reader_ops;
    kf_communicator *comm;
    kf_arena arena;
    kf_fingerprinted_file *files;
    size_t file_count;
    kf_fingerprinted_files extra_files;
};

static kf_status fail_as_changed(kf_env *env, const char *path)
{
    return kf_fail(env, KF_EIO,
                   "%s changed while the job was reading it; run the job again when nothing is "
                   "writing to it",
                   path);
}

static kf_status stat_input(kf_env *env, const char *path, struct stat *metadata)
{
    if (kf_stat_uncached(path, metadata) != 0)
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    return KF_OK;
}

static kf_status add_file(kf_input_guard *guard, kf_input_file file, bool checks_size)
{
    kf_env *env = guard->comm->env;
    struct stat metadata;
    KF_TRY(stat_input(env, file.path, &metadata));
    if (checks_size && (uint64_t)metadata.st_size != file.size)
        return fail_as_changed(env, file.path);
    /* A directory's parts have unique names and checksums, so its manifest identifies them. */
    bool is_directory = S_ISDIR(metadata.st_mode);
    const char *path = kf_arena_printf(&guard->arena, "%s%s", file.path,
                                       is_directory ? "/" KF_MANIFEST_FILE_NAME : "");
    if (!path)
        return KF_ENOMEM;
    if (is_directory && kf_stat_uncached(path, &metadata) != 0 && errno == ENOENT)
        return KF_OK; /* the reader reports the missing manifest */
    guard->files[guard->file_count++] =
        (kf_fingerprinted_file){path, kf_hash_metadata(path, &metadata, 0)};
    return KF_OK;
}

static kf_status add_files(kf_input_guard *guard, kf_input_files files, bool checks_sizes)
{
    kf_communicator *comm = guard->comm;
    size_t first = kf_get_first_file(comm, comm->rank, files);
    size_t end = kf_get_first_file(comm, comm->rank + 1, files);
    if (!(guard->files = kf_arena_array(&guard->arena, end - first, sizeof *guard->files)))
        return KF_ENOMEM;
    for (size_t i = first; i < end; i++)
        if (strcmp(files.files[i].path, "-") != 0)
            KF_TRY(add_file(guard, files.files[i], checks_sizes));
    return kf_sync_error(comm);
}

kf_status kf_create_input_guard(kf_communicator *comm, kf_input_files files, bool checks_sizes,
                                kf_input_guard **guard)
{
    if (!(*guard = kf_alloc(comm->env, sizeof **guard)))
        return KF_ENOMEM;
    **guard = (kf_input_guard){.comm = comm, .arena.env = comm->env};
    kf_status status = add_files(*guard, files, checks_sizes);
    if (status != KF_OK) {
        kf_free_input_guard(*guard);
        *guard = nullptr;
    }
    return status;
}

void kf_free_input_guard(kf_input_guard *guard)
{
    kf_arena_free(&guard->arena);
    kf_free(guard->comm->env, guard);
}

static kf_status compare_fingerprints(const kf_input_guard *guard)
{
    kf_env *env = guard->comm->env;
    for (size_t i = 0; i < guard->file_count; i++) {
        kf_fingerprinted_file file = guard->files[i];
        struct stat metadata;
        KF_TRY(stat_input(env, file.path, &metadata));
        if (kf_hash_metadata(file.path, &metadata, 0) != file.fingerprint)
            return fail_as_changed(env, file.path);
    }
    for (size_t i = 0; i < guard->extra_files.count; i++)
        if (kf_has_file_changed(guard->extra_files.files[i]))
            return fail_as_changed(env, guard->extra_files.files[i].path);
    return KF_OK;
}

/* Collective, once this rank's pass has returned. A changed file can look malformed to its reader,
 * so the change replaces such a failure. */
static kf_status finish_pass(const kf_input_guard *guard)
{
    kf_communicator *comm = guard->comm;
    kf_status status = kf_sync_error(comm);
    if (status == KF_OK)
        return compare_fingerprints(guard) == KF_OK ? kf_sync_error(comm) : comm->env->error.status;
    if (status != KF_EDATA)
        return status;
    kf_error_state failure = comm->env->error;
    kf_communicator_reset(comm);
    compare_fingerprints(guard);
    if (kf_sync_error(comm) == KF_OK)
        comm->env->error = failure;
    return kf_sync_error(comm);
}

static kf_input_guard *get_guard(const kf_source *source)
{
    return KF_CONTAINER_OF((kf_source_ops *)source->ops, kf_input_guard, ops);
}

static kf_status scan_guarded(kf_source *source, const kf_schema *schema, kf_consumer *consumer)
{
    const kf_input_guard *guard = get_guard(source);
    if (compare_fingerprints(guard) == KF_OK)
        guard->reader_ops->scan(source, schema, consumer);
    return finish_pass(guard);
}

static kf_status validate_guarded_schema(kf_source *source)
{
    const kf_input_guard *guard = get_guard(source);
    if (compare_fingerprints(guard) == KF_OK)
        guard->reader_ops->validate_schema(source);
    return finish_pass(guard);
}

static void close_guarded(kf_source *source)
{
    kf_input_guard *guard = get_guard(source);
    guard->reader_ops->close(source);
    kf_free_input_guard(guard);
}

/* A preview only chooses splitters, and a scan follows it. */
void kf_attach_input_guard(kf_input_guard *guard, kf_fingerprinted_files extra_files,
                           kf_source *source)
{
    guard->extra_files = extra_files;
    guard->reader_ops = source->ops;
    guard->ops = *source->ops;
    guard->ops.scan = scan_guarded;
    guard->ops.validate_schema = source->ops->validate_schema ? validate_guarded_schema : nullptr;
    guard->ops.close = close_guarded;
    source->ops = &guard->ops;
}
