/* Ranks on one host share a page cache, so they write with pwrite() and avoid MPI-IO's start-up
 * cost. Across hosts, or when the user passes hints, MPI-IO is used, in whole stripes.
 *
 * Writing to tmpfs is dominated by the allocation of small pages, which is serialized between
 * writers. So huge pages are allocated just ahead of the writes.
 *
 * The stripe writer aggregates, so each rank opens the file on MPI_COMM_SELF. Closing is then
 * local, and a rank that fails cannot deadlock the others in MPI_File_close. */
#include "comm/shared_file.h"

#include "base/file.h"
#include "base/name_list.h"
#include "base/temp_path.h"
#include "comm/collective.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <stdlib.h>
#include <string.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

constexpr int MAX_CACHED_BYTES_WHILE_WRITING = 16 << 20;
constexpr uint64_t MIN_DEFAULT_STRIPE_BYTES = 1 << 20;

static kf_status split_hints(kf_arena *arena, const char *text, kf_name_value **hints,
                             size_t *count)
{
    *count = 0;
    if (!text || !*text)
        return KF_OK;
    KF_TRY(kf_split_names(arena, text, '=', hints, count));
    for (size_t i = 0; i < *count; i++) {
        kf_name_value hint = (*hints)[i];
        if (!*hint.name || strlen(hint.name) >= MPI_MAX_INFO_KEY || !hint.value || !*hint.value ||
            strlen(hint.value) >= MPI_MAX_INFO_VAL)
            return kf_fail(arena->env, KF_EUSAGE,
                           "\"%s\" is not an MPI-IO hint such as striping_factor=8", hint.name);
    }
    return KF_OK;
}

kf_status kf_check_hints(kf_env *env, const char *hints)
{
    kf_arena arena = {.env = env};
    kf_name_value *names;
    size_t count;
    kf_status status = split_hints(&arena, hints, &names, &count);
    kf_arena_free(&arena);
    return status;
}

static kf_status fail_write(kf_shared_file *file, const char *cause)
{
    return kf_fail(file->env, KF_EIO, "cannot write %s: %s", file->name, cause);
}

/* MPI's error strings are vague, so strerror() is preferred. Clear errno before the MPI call. */
static kf_status fail_mpi_write(kf_shared_file *file, int code)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EACCES || errno == EROFS || errno == EIO)
        return fail_write(file, strerror(errno));
    char text[MPI_MAX_ERROR_STRING] = "MPI-IO wrote only a part; the disk may be full";
    int size;
    if (code != MPI_SUCCESS)
        MPI_Error_string(code, text, &size);
    return fail_write(file, text);
}

/* ROMIO takes the text before a colon for a file system's name, and ompio does not accept the
 * prefix that would prevent that. So such a directory is named by a descriptor. */
static kf_status choose_mpi_path(kf_shared_file *file, kf_arena *arena, const char **path)
{
    const char *slash = strrchr(*path, '/');
    if (!slash || !strchr(*path, ':'))
        return KF_OK;
    const char *directory = kf_arena_copy_string(arena, *path, (size_t)(slash + 1 - *path));
    if (!directory)
        return KF_ENOMEM;
    if ((file->descriptor = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_write(file, strerror(errno));
    file->has_descriptor = true;
    *path = kf_arena_printf(arena, "/proc/self/fd/%d%s", file->descriptor, slash);
    return *path ? KF_OK : KF_ENOMEM;
}

/* Lustre, GPFS and NFS report their preferred unit of I/O as a file's block size. */
static uint64_t get_stripe_size(const char *path, const kf_name_value *hints, size_t hint_count)
{
    for (size_t i = hint_count; i-- > 0;) {
        long long hinted_size = strtoll(hints[i].value, nullptr, 10);
        if (strcmp(hints[i].name, "striping_unit") == 0 && hinted_size > 0)
            return (uint64_t)hinted_size;
    }
    struct stat file_stat;
    uint64_t block_size =
        stat(path, &file_stat) == 0 ? (uint64_t)KF_MAX(file_stat.st_blksize, 1) : 1;
    return (MIN_DEFAULT_STRIPE_BYTES + block_size - 1) / block_size * block_size;
}

static kf_status open_with_mpi(kf_shared_file *file, const char *path, const char *hints,
                               bool create, uint64_t *stripe_size)
{
    /* MPI_MODE_EXCL fails on Lustre, where Open MPI creates a file with its stripes and then opens
     * it with the same flags. Temporary names are unique, so this test is enough. */
    if (create && access(path, F_OK) == 0)
        return fail_write(file, strerror(EEXIST));
    kf_arena arena = {.env = file->env};
    kf_name_value *names;
    size_t count;
    kf_status status = split_hints(&arena, hints, &names, &count);
    if (status == KF_OK)
        status = choose_mpi_path(file, &arena, &path);
    if (status == KF_OK) {
        MPI_Info info;
        MPI_Info_create(&info);
        for (size_t i = 0; i < count; i++)
            MPI_Info_set(info, names[i].name, names[i].value);
        int mode = MPI_MODE_WRONLY | (create ? MPI_MODE_CREATE : 0);
        errno = 0;
        int code = MPI_File_open(MPI_COMM_SELF, path, mode, info, &file->handle);
        if (code == MPI_SUCCESS) {
            file->state = KF_FILE_MPI;
            MPI_File_set_errhandler(file->handle, MPI_ERRORS_RETURN);
            if (create)
                *stripe_size = get_stripe_size(path, names, count);
        } else {
            status = fail_mpi_write(file, code);
        }
        MPI_Info_free(&info);
    }
    kf_arena_free(&arena);
    return status;
}

static kf_status open_with_posix(kf_shared_file *file, const char *path, bool create)
{
    file->descriptor = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0666);
    if (file->descriptor < 0)
        return fail_write(file, strerror(errno));
    file->state = KF_FILE_POSIX;
    file->has_descriptor = true;
    return KF_OK;
}

static kf_status write_with_mpi(void *object, uint64_t offset, const void *data, size_t size);

static kf_status detect_multiple_hosts(kf_communicator *comm, bool *is_multi_host)
{
    uint64_t host = comm->size > 1 ? kf_get_host_id() : 1;
    uint64_t extremes[] = {host, ~host};
    KF_TRY(kf_allreduce_max(comm, extremes, KF_COUNT_OF(extremes)));
    *is_multi_host = extremes[0] != ~extremes[1] || extremes[0] == 0;
    return KF_OK;
}

kf_status kf_shared_file_create(kf_communicator *comm, const char *path, const char *name,
                                const char *hints, kf_shared_file *file)
{
    *file = (kf_shared_file){.env = comm->env, .name = name, .size_limit = UINT64_MAX};
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        file->size_limit = limit.rlim_cur;
    bool is_multi_host;
    KF_TRY(detect_multiple_hosts(comm, &is_multi_host));
    bool with_mpi = is_multi_host || (hints && *hints);
    uint64_t stripe_size = 0;

    if (comm->rank == 0)
        KF_TRY(with_mpi ? open_with_mpi(file, path, hints, true, &stripe_size)
                        : open_with_posix(file, path, true));
    KF_TRY(kf_sync_error(comm));
    if (comm->rank > 0) {
        if (is_multi_host && access(path, F_OK) != 0)
            return fail_write(file, "its directory is not shared by all hosts");
        KF_TRY(with_mpi ? open_with_mpi(file, path, hints, false, &stripe_size)
                        : open_with_posix(file, path, false));
    }
    struct statfs file_system;
    file->supports_huge_pages = !with_mpi && fstatfs(file->descriptor, &file_system) == 0 &&
                                file_system.f_type == TMPFS_MAGIC;
    if (!with_mpi)
        return kf_sync_error(comm);
    file->stripes = (kf_stripe_writer){.comm = comm, .write_range = write_with_mpi, .file = file};
    return kf_stripe_writer_init(&file->stripes, stripe_size);
}

void kf_shared_file_reserve(kf_shared_file *file, uint64_t size)
{
    /* Unlike ftruncate(), this never shortens the file. */
    if (file->supports_huge_pages && size > KF_MAX(file->reserved_size, KF_HUGE_PAGE) &&
        size <= file->size_limit && fallocate(file->descriptor, 0, (off_t)size - 1, 1) == 0)
        file->reserved_size = size;
}

/* MADV_COLLAPSE requires one populated small page, and preserves the contents. */
static void allocate_huge_page(kf_shared_file *file, uint64_t offset)
{
    char *address = kf_map_huge_pages(KF_HUGE_PAGE);
    if (!address)
        return;
    bool is_allocated = mmap(address, KF_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                             file->descriptor, (off_t)offset) == address &&
                        madvise(address, 1, MADV_POPULATE_WRITE) == 0 &&
                        madvise(address, KF_HUGE_PAGE, MADV_COLLAPSE) == 0;
    file->supports_huge_pages = is_allocated || errno == EAGAIN;
    munmap(address, KF_HUGE_PAGE);
}

static kf_status write_with_posix(kf_shared_file *file, uint64_t offset, const void *data,
                                  size_t size)
{
    for (uint64_t page = offset + -offset % KF_HUGE_PAGE;
         file->supports_huge_pages && page < offset + size &&
         page + KF_HUGE_PAGE <= file->reserved_size;
         page += KF_HUGE_PAGE)
        allocate_huge_page(file, page);
    return kf_write_at(file->env, file->descriptor, file->name, offset, data, size);
}

static kf_status write_with_mpi(void *object, uint64_t offset, const void *data, size_t size)
{
    kf_shared_file *file = object;
    for (size_t done = 0; done < size;) {
        int requested = (int)KF_MIN(size - done, (size_t)1 << 30), written = 0;
        MPI_Status mpi_status;
        errno = 0;
        int code = MPI_File_write_at(file->handle, (MPI_Offset)offset + (MPI_Offset)done,
                                     (const char *)data + done, requested, MPI_BYTE, &mpi_status);
        if (code == MPI_SUCCESS)
            MPI_Get_count(&mpi_status, MPI_BYTE, &written);
        if (written <= 0) /* after a short write, the next one reports the cause */
            return fail_mpi_write(file, code);
        done += (size_t)written;
    }
    return KF_OK;
}

kf_status kf_shared_file_write(kf_shared_file *file, uint64_t offset, const void *data, size_t size)
{
    /* The write would raise SIGXFSZ, which terminates the process. */
    if (size > 0 && offset + size > file->size_limit)
        return fail_write(file, "File too large for the limit that `ulimit -f` sets");
    kf_activity previous_activity = kf_switch_activity(file->env, KF_WRITING);
    /* The page cache grows by the bytes written, so release cached mappings for it to reuse. */
    kf_memory_trim(file->env, MAX_CACHED_BYTES_WHILE_WRITING);
    kf_status status = file->state == KF_FILE_POSIX
                           ? write_with_posix(file, offset, data, size)
                           : kf_stripe_writer_write(&file->stripes, offset, data, size);
    kf_switch_activity(file->env, previous_activity);
    return status;
}

static kf_status sync_and_close(kf_shared_file *file)
{
    if (file->stripes.comm) {
        KF_TRY(kf_stripe_writer_flush(&file->stripes));
        kf_stripe_writer_free(&file->stripes);
    }
    errno = 0;
    if (file->state == KF_FILE_POSIX) {
        if (fsync(file->descriptor) != 0)
            return fail_write(file, strerror(errno));
        file->state = KF_FILE_CLOSED;
        file->has_descriptor = false;
        return close(file->descriptor) == 0 ? KF_OK : fail_write(file, strerror(errno));
    }
    int code = MPI_File_sync(file->handle);
    if (code == MPI_SUCCESS) {
        file->state = KF_FILE_CLOSED;
        code = MPI_File_close(&file->handle);
    }
    return code == MPI_SUCCESS ? KF_OK : fail_mpi_write(file, code);
}

kf_status kf_shared_file_finish(kf_shared_file *file)
{
    kf_activity previous_activity = kf_switch_activity(file->env, KF_WRITING);
    kf_status status = sync_and_close(file);
    kf_switch_activity(file->env, previous_activity);
    return status;
}

void kf_shared_file_close(kf_shared_file *file)
{
    if (file->state == KF_FILE_MPI)
        MPI_File_close(&file->handle);
    if (file->stripes.comm)
        kf_stripe_writer_free(&file->stripes);
    if (file->has_descriptor)
        close(file->descriptor);
    file->has_descriptor = false;
    file->state = KF_FILE_CLOSED;
}
