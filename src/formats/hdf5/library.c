/* HDF5's error handler belongs to the process, which may be a simulation that uses HDF5 itself. It
 * is therefore disabled only between kf_hdf5_enter() and the release of that arena, and no other
 * global state is changed. */
#include "formats/hdf5/library.h"

#include "io/io.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local struct {
    size_t nesting_depth;
    bool is_saved;
    H5E_auto2_t handler;
    void *data;
} host_error_state;

static void restore_error_handler(void *)
{
    if (--host_error_state.nesting_depth == 0 && host_error_state.is_saved)
        H5Eset_auto2(H5E_DEFAULT, host_error_state.handler, host_error_state.data);
}

kf_status kf_hdf5_enter(kf_arena *arena)
{
    if (host_error_state.nesting_depth++ == 0) {
        host_error_state.is_saved =
            H5Eget_auto2(H5E_DEFAULT, &host_error_state.handler, &host_error_state.data) >= 0;
        if (host_error_state.is_saved)
            H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    }
    return kf_arena_defer(arena, restore_error_handler, nullptr);
}

void kf_hdf5_disable_error_printing(void)
{
    if (host_error_state.is_saved)
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

constexpr int CAUSE_BYTES = 512;

static herr_t copy_innermost_error(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth == 0 && error->desc) {
        /* HDF5 describes a failed system call verbosely, with the system's message in quotes. */
        static const char prefix[] = "error message = '";
        const char *quoted = strstr(error->desc, prefix);
        const char *text = quoted ? quoted + strlen(prefix) : error->desc;
        (void)snprintf(cause, CAUSE_BYTES, "%.*s", (int)strcspn(text, quoted ? "'" : "\n"), text);
    }
    return 0;
}

void kf_hdf5_record_failure(kf_env *env, kf_status status, const char *format, ...)
{
    char cause[CAUSE_BYTES] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_innermost_error, cause);
    H5Eclear2(H5E_DEFAULT);

    char message[KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    kf_record_error(env, status, "%s%s%s", message, *cause ? ": " : "", cause);
}

static void close_id(void *id)
{
    H5Idec_ref((hid_t)(intptr_t)id);
}

hid_t kf_hdf5_defer_close(kf_arena *arena, hid_t id)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the pointer only carries the id
    if (id < 0 || kf_arena_defer(arena, close_id, (void *)(intptr_t)id) != KF_OK)
        return H5I_INVALID_HID;
    return id;
}

kf_status kf_hdf5_open(kf_arena *arena, const char *path, hid_t *file)
{
    if (access(path, R_OK) != 0)
        return kf_fail(arena->env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    KF_TRY(kf_hdf5_enter(arena));
    hid_t access_properties = kf_hdf5_defer_close(arena, H5Pcreate(H5P_FILE_ACCESS));
    *file = H5I_INVALID_HID;
    if (access_properties >= 0 && H5Pset_fapl_sec2(access_properties) >= 0 &&
        H5Pset_file_locking(access_properties, false, true) >= 0)
        *file = kf_hdf5_defer_close(arena, H5Fopen(path, H5F_ACC_RDONLY, access_properties));
    return *file < 0 ? kf_hdf5_fail(arena->env, KF_EDATA, "cannot read %s as HDF5", path) : KF_OK;
}

hid_t kf_hdf5_get_native_type(kf_kind kind)
{
    switch (kind) {
    case KF_INT8:
        return H5T_NATIVE_INT8;
    case KF_INT16:
        return H5T_NATIVE_INT16;
    case KF_INT32:
        return H5T_NATIVE_INT32;
    case KF_INT64:
        return H5T_NATIVE_INT64;
    case KF_UINT16:
        return H5T_NATIVE_UINT16;
    case KF_UINT32:
        return H5T_NATIVE_UINT32;
    case KF_UINT64:
        return H5T_NATIVE_UINT64;
    case KF_FLOAT32:
        return H5T_NATIVE_FLOAT;
    case KF_FLOAT64:
        return H5T_NATIVE_DOUBLE;
    default:
        return H5T_NATIVE_UINT8;
    }
}
