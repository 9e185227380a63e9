/* Simulates file systems under LD_PRELOAD. Each behaviour is enabled by its variable.
 *
 *   SHIM_WHOLE_SECONDS   timestamps have no nanoseconds, as on Lustre
 *   SHIM_CACHED_SIZE     stat() gives this size for in.csv, as NFS's attribute cache can
 *   SHIM_LUSTRE          MPI_File_open() creates the file before it opens it, as for stripe hints
 *   SHIM_WRITE_LOG       each MPI-IO write appends its process, offset and size to this file
 *   SHIM_REPLACEMENT     this file is renamed to SHIM_INPUT at that file's SHIM_READ_COUNT-th read
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void truncate_timestamps(struct stat *metadata)
{
    if (getenv("SHIM_WHOLE_SECONDS"))
        metadata->st_mtim.tv_nsec = metadata->st_ctim.tv_nsec = 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int stat(const char *path, struct stat *metadata)
{
    int result = fstatat(AT_FDCWD, path, metadata, 0);
    const char *cached_size = getenv("SHIM_CACHED_SIZE");
    if (cached_size && strcmp(path, "in.csv") == 0)
        metadata->st_size = strtol(cached_size, nullptr, 10);
    truncate_timestamps(metadata);
    return result;
}

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
    int result = (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
    const char *cached_size = getenv("SHIM_CACHED_SIZE");
    if (cached_size && !(flags & AT_STATX_FORCE_SYNC) && strcmp(path, "in.csv") == 0)
        buf->stx_size = strtoul(cached_size, nullptr, 10);
    if (getenv("SHIM_WHOLE_SECONDS"))
        buf->stx_mtime.tv_nsec = buf->stx_ctime.tv_nsec = 0;
    return result;
}

int fstat(int descriptor, struct stat *metadata)
{
    int result = fstatat(descriptor, "", metadata, AT_EMPTY_PATH);
    truncate_timestamps(metadata);
    return result;
}

ssize_t pread(int descriptor, void *data, size_t size, off_t offset)
{
    static long read_count;
    const char *input = getenv("SHIM_INPUT"), *replacement = getenv("SHIM_REPLACEMENT");
    const char *trigger = getenv("SHIM_READ_COUNT");
    struct stat opened, named;
    if (input && replacement && trigger && fstat(descriptor, &opened) == 0 &&
        stat(input, &named) == 0 && opened.st_ino == named.st_ino &&
        ++read_count == strtol(trigger, nullptr, 10))
        (void)rename(replacement, input);
    ssize_t (*next_pread)(int, void *, size_t, off_t);
    *(void **)&next_pread = dlsym(RTLD_NEXT, "pread");
    return next_pread(descriptor, data, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    if (getenv("SHIM_LUSTRE") && (amode & MPI_MODE_CREATE))
        (void)mknod(filename, S_IFREG | 0644, 0);
    return PMPI_File_open(comm, filename, amode, info, fh);
}

int MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                      MPI_Datatype datatype, MPI_Status *status)
{
    const char *log_path = getenv("SHIM_WRITE_LOG");
    FILE *log_file = log_path ? fopen(log_path, "a") : nullptr;
    if (log_file) {
        (void)fprintf(log_file, "%d %lld %d\n", getpid(), offset, count);
        (void)fclose(log_file);
    }
    return PMPI_File_write_at(fh, offset, buf, count, datatype, status);
}
