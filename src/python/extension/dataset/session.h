/* Session: the kf_context of `import keyfold`. Its calls release the GIL. */
#ifndef KFPY_DATASET_SESSION_H
#define KFPY_DATASET_SESSION_H

#include "../reference.h"

#include <keyfold/context.h>

typedef struct session_object {
    PyObject ob_base;
    kf_context *context; /* nullptr once closed, so that handles can outlive it */
    bool owns_mpi;
    int rank, rank_count;
    volatile sig_atomic_t stop_requested;
    _Atomic(struct deferred_release *) deferred_releases;
} session_object;

typedef struct handle_object {
    PyObject ob_base;
    session_object *session;
    kf_rdd *rdd;
} handle_object;

extern PyTypeObject session_type, handle_type;

/* MPI and HDF5 are not thread-safe, so one recursive mutex serializes all calls of the library.
 * Releases the GIL if the thread has it; pass the result to unlock_library(). */
PyThreadState *lock_library(void);
void unlock_library(PyThreadState *thread);

/* Bracket a call on the session's context, without the GIL. If either returns false, it has raised
 * an exception, and the thread has the GIL. */
bool begin_call(session_object *session, PyThreadState **thread);
bool end_call(session_object *session, PyThreadState *thread, kf_status status);

/* A Handle that owns `rdd`. */
PyObject *wrap_rdd(session_object *session, kf_rdd *rdd);

#endif
