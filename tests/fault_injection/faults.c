/* tests/CMakeLists.txt gives the linker --wrap for each name that follows WRAP( or FAIL( here.
 *
 * An arena seldom calls malloc(), so faults are injected into the arena's functions too, which
 * exercises every caller's check. */
#include "fault_injection/faults.h"

#include "data/hash.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <hdf5.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)

fault *armed_fault;

static uint64_t hash_backtrace(void)
{
    void *frames[5];
    uint64_t hash = 0;
    for (int i = backtrace(frames, KF_COUNT_OF(frames)); i-- > 0;)
        hash = kf_mix_hash(hash + (uintptr_t)frames[i]);
    return hash;
}

static bool should_inject_fault(fault_kind kind, const char *call, int error)
{
    fault *active = armed_fault;
    if (!active || active->kind != kind)
        return false;
    active->calls++;
    if (active->observe)
        active->observe(active->calls, hash_backtrace());
    if (active->calls != active->failing_call && !(active->persists && active->failed_call))
        return false;
    active->failed_call = active->failed_call ? active->failed_call : call;
    active->failed_in_hdf5 |= *call == 'H';
    active->is_fatal |= error == ENOSPC;
    errno = error;
    return true;
}

#define WRAP(name, type, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters

#define FAIL(name, type, parameters, arguments, error, failure)                                    \
    WRAP(name, type, parameters)                                                                   \
    {                                                                                              \
        return should_inject_fault((error) == ENOMEM ? ALLOCATION : INPUT_OUTPUT, #name, error)    \
                   ? failure                                                                       \
                   : __real_##name arguments;                                                      \
    }

static void *fail_allocation(kf_arena *arena)
{
    return kf_alloc(arena->env, SIZE_MAX);
}

/* clang-format off */
FAIL(malloc, void *, (size_t a), (a), ENOMEM, nullptr)
FAIL(calloc, void *, (size_t a, size_t b), (a, b), ENOMEM, nullptr)
FAIL(realloc, void *, (void *a, size_t b), (a, b), ENOMEM, nullptr)
FAIL(strdup, char *, (const char *a), (a), ENOMEM, nullptr)
FAIL(mmap, void *, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f), ENOMEM, MAP_FAILED)
FAIL(kf_arena_array, void *, (kf_arena *a, size_t b, size_t c), (a, b, c), ENOMEM, fail_allocation(a))
FAIL(kf_arena_zeroed, void *, (kf_arena *a, size_t b, size_t c), (a, b, c), ENOMEM, fail_allocation(a))
FAIL(kf_arena_copy, void *, (kf_arena *a, const void *b, size_t c), (a, b, c), ENOMEM, fail_allocation(a))
FAIL(kf_arena_copy_string, char *, (kf_arena *a, const char *b, size_t c), (a, b, c), ENOMEM, fail_allocation(a))

FAIL(read, ssize_t, (int a, void *b, size_t c), (a, b, c), EIO, -1)
FAIL(pread, ssize_t, (int a, void *b, size_t c, off_t d), (a, b, c, d), EIO, -1)
FAIL(pwrite, ssize_t, (int a, const void *b, size_t c, off_t d), (a, b, c, d), ENOSPC, -1)
FAIL(fallocate, int, (int a, int b, off_t c, off_t d), (a, b, c, d), EIO, -1)
FAIL(stat, int, (const char *a, struct stat *b), (a, b), EIO, -1)
FAIL(lstat, int, (const char *a, struct stat *b), (a, b), EIO, -1)
FAIL(fstat, int, (int a, struct stat *b), (a, b), EIO, -1)
FAIL(mkostemp, int, (char *a, int b), (a, b), EIO, -1)
FAIL(mkdir, int, (const char *a, mode_t b), (a, b), EIO, -1)
FAIL(opendir, DIR *, (const char *a), (a), EIO, nullptr)
FAIL(link, int, (const char *a, const char *b), (a, b), EIO, -1)
FAIL(rename, int, (const char *a, const char *b), (a, b), EIO, -1)
FAIL(renameat, int, (int a, const char *b, int c, const char *d), (a, b, c, d), EIO, -1)
FAIL(renameat2, int, (int a, const char *b, int c, const char *d, unsigned e), (a, b, c, d, e), EIO, -1)
FAIL(MPI_File_open, int, (MPI_Comm a, const char *b, int c, MPI_Info d, MPI_File *e), (a, b, c, d, e), EIO, MPI_ERR_IO)
FAIL(MPI_File_write_at, int, (MPI_File a, MPI_Offset b, const void *c, int d, MPI_Datatype e, MPI_Status *f), (a, b, c, d, e, f), ENOSPC, MPI_ERR_IO)
FAIL(H5Fopen, hid_t, (const char *a, unsigned b, hid_t c), (a, b, c), EIO, -1)
FAIL(H5Fcreate, hid_t, (const char *a, unsigned b, hid_t c, hid_t d), (a, b, c, d), EIO, -1)
FAIL(H5Dopen2, hid_t, (hid_t a, const char *b, hid_t c), (a, b, c), EIO, -1)
FAIL(H5Dcreate2, hid_t, (hid_t a, const char *b, hid_t c, hid_t d, hid_t e, hid_t f, hid_t g), (a, b, c, d, e, f, g), ENOSPC, -1)
FAIL(H5Dread, herr_t, (hid_t a, hid_t b, hid_t c, hid_t d, hid_t e, void *f), (a, b, c, d, e, f), EIO, -1)
FAIL(H5Dwrite, herr_t, (hid_t a, hid_t b, hid_t c, hid_t d, hid_t e, const void *f), (a, b, c, d, e, f), ENOSPC, -1)
FAIL(H5Dwrite_chunk, herr_t, (hid_t a, hid_t b, uint32_t c, const hsize_t *d, size_t e, const void *f), (a, b, c, d, e, f), ENOSPC, -1)
FAIL(H5Aread, herr_t, (hid_t a, hid_t b, void *c), (a, b, c), EIO, -1)
FAIL(H5Awrite, herr_t, (hid_t a, hid_t b, const void *c), (a, b, c), ENOSPC, -1)
/* clang-format on */

WRAP(kf_arena_printf, char *, (kf_arena * arena, const char *format, ...))
{
    char text[2 * KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return __wrap_kf_arena_copy_string(arena, text, strlen(text));
}

WRAP(kf_arena_defer, kf_status, (kf_arena * arena, void (*cleanup)(void *), void *object))
{
    if (!should_inject_fault(ALLOCATION, "kf_arena_defer", ENOMEM))
        return __real_kf_arena_defer(arena, cleanup, object);
    fail_allocation(arena);
    cleanup(object);
    return KF_ENOMEM;
}

WRAP(open, int, (const char *path, int flags, ...))
{
    va_list arguments;
    va_start(arguments, flags);
    bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return should_inject_fault(INPUT_OUTPUT, "open", EIO) ? -1 : __real_open(path, flags, mode);
}

/* As on Linux, the descriptor is closed even if this fails. */
WRAP(close, int, (int file))
{
    int result = __real_close(file);
    return should_inject_fault(INPUT_OUTPUT, "close", EIO) ? -1 : result;
}

/* These skip the real sync, which would dominate the run time. */
WRAP(fsync, int, (int file))
{
    struct stat file_stat;
    bool is_data = __real_fstat(file, &file_stat) == 0 && S_ISREG(file_stat.st_mode);
    return should_inject_fault(INPUT_OUTPUT, "fsync", is_data ? ENOSPC : EIO) ? -1 : 0;
}

WRAP(MPI_File_sync, int, (MPI_File))
{
    return should_inject_fault(INPUT_OUTPUT, "MPI_File_sync", ENOSPC) ? MPI_ERR_IO : MPI_SUCCESS;
}

/* Jansson's parser cannot handle a failed allocation, so the fault is injected into the entire
 * call. */
WRAP(json_loadb, json_t *, (const char *text, size_t size, size_t flags, json_error_t *error))
{
    if (should_inject_fault(ALLOCATION, "json_loadb", ENOMEM))
        return nullptr;
    fault *active = armed_fault;
    armed_fault = nullptr;
    json_t *parsed = __real_json_loadb(text, size, flags, error);
    armed_fault = active;
    return parsed;
}

WRAP(kf_env_destroy, void, (kf_env * env))
{
    __real_kf_env_destroy(env);
    if (armed_fault)
        armed_fault->leaked_bytes += env->memory.used;
}

__attribute__((constructor)) static void count_jansson_allocations(void)
{
    json_set_alloc_funcs(__wrap_malloc, free);
}

// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
