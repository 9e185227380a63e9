/* Common helpers for calling the HDF5 library. All calls are local. */
#ifndef KF_FORMATS_HDF5_LIBRARY_H
#define KF_FORMATS_HDF5_LIBRARY_H

#include "data/schema.h"

#include <hdf5.h>

/* Call before any other HDF5 function. Disables HDF5's error printing until `arena` is reset or
 * freed. The arena must not outlive the action, so that a host program's error handler is
 * restored. */
kf_status kf_hdf5_enter(kf_arena *arena);

/* Records "<message>: <HDF5's innermost error>". Call it immediately after the call that failed. */
[[gnu::format(printf, 3, 4)]]
void kf_hdf5_record_failure(kf_env *env, kf_status status, const char *format, ...);

#define kf_hdf5_fail(env, status, ...)                                                             \
    (kf_hdf5_record_failure(env, status, __VA_ARGS__), (kf_status)(status))

/* Registers an id of any kind to be closed with `arena`, and returns it. A negative id passes
 * through with HDF5's error stack intact, so call kf_hdf5_fail() after any negative result. */
hid_t kf_hdf5_defer_close(kf_arena *arena, hid_t id);

/* Calls kf_hdf5_enter() and opens a file for reading, without locking it. The arena closes it. */
kf_status kf_hdf5_open(kf_arena *arena, const char *path, hid_t *file);

/* The native HDF5 type of a number; bools and nulls are bytes. Do not close it. */
hid_t kf_hdf5_get_native_type(kf_kind kind);

#endif
