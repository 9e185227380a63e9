#include "session.h"

#include "../errors.h"
#include "arrow.h"
#include "steps.h"

#include <keyfold/actions.h>
#include <keyfold/transform.h>
#include <pthread.h>
#include <stdatomic.h>
#include <structmember.h>

static pthread_mutex_t library_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_in_call; /* guarded by the mutex */

PyThreadState *lock_library(void)
{
    PyThreadState *thread =
        Py_IsInitialized() && PyGILState_Check() ? PyEval_SaveThread() : nullptr;
    pthread_mutex_lock(&library_mutex);
    return thread;
}

void unlock_library(PyThreadState *thread)
{
    pthread_mutex_unlock(&library_mutex);
    if (thread)
        PyEval_RestoreThread(thread);
}

/* The garbage collector may run in any thread, and during an action. So it only enqueues a handle,
 * which the session's next call releases. */
typedef struct deferred_release {
    kf_rdd *rdd;
    struct deferred_release *next;
} deferred_release;

static void defer_release(session_object *session, kf_rdd *rdd)
{
    deferred_release *entry = malloc(sizeof *entry);
    if (!entry)
        return; /* kf_close() releases it */
    *entry = (deferred_release){rdd, session->deferred_releases};
    while (!atomic_compare_exchange_weak(&session->deferred_releases, &entry->next, entry))
        continue;
}

static void run_deferred_releases(session_object *session)
{
    deferred_release *entry = atomic_exchange(&session->deferred_releases, nullptr);
    for (deferred_release *next; entry; entry = next) {
        next = entry->next;
        if (session->context)
            kf_release(entry->rdd);
        free(entry);
    }
}

bool begin_call(session_object *session, PyThreadState **thread)
{
    *thread = lock_library();
    int is_finalized;
    MPI_Finalized(&is_finalized);
    const char *message = !session->context ? "the keyfold context has been closed"
                          : is_finalized    ? "MPI has been finalized"
                          : is_in_call      ? "keyfold was called from inside another keyfold call"
                                            : nullptr;
    if (message) {
        unlock_library(*thread);
        raise_library_error(message);
        return false;
    }
    is_in_call = true;
    session->stop_requested = 0;
    run_deferred_releases(session);
    return true;
}

bool end_call(session_object *session, PyThreadState *thread, kf_status status)
{
    char *message = status == KF_OK ? nullptr : strdup(kf_error(session->context));
    is_in_call = false;
    unlock_library(thread);
    if (status != KF_OK)
        raise_library_error(message ? message : "out of memory");
    free(message);
    return !PyErr_Occurred();
}

/* The progress callback. An exception from a signal handler stays set, and stops the action. */
static void run_signal_handlers(const kf_progress *progress, void *user)
{
    PyGILState_STATE state = PyGILState_Ensure();
    if (progress && (PyErr_Occurred() || PyErr_CheckSignals() < 0))
        ((session_object *)user)->stop_requested = 1;
    PyGILState_Release(state);
}

static void print_notice(const char *message, void *)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PySys_FormatStderr("keyfold: %s\n", message);
    PyGILState_Release(state);
}

static PyObject *open_session(PyObject *, PyObject *arguments)
{
    PyObject *communicator;
    kf_options options = {
        .notice = print_notice, .progress = run_signal_handlers, .option_syntax = KF_PYTHON_SYNTAX};
    if (!PyArg_ParseTuple(arguments, "Onzn", &communicator, &options.memory, &options.scratch,
                          &options.partitions))
        return nullptr;
    MPI_Fint fortran_handle = communicator == Py_None ? 0 : (MPI_Fint)PyLong_AsLong(communicator);
    int is_initialized, is_finalized;
    MPI_Finalized(&is_finalized);
    if (is_finalized)
        raise_library_error("MPI has been finalized");
    session_object *self =
        PyErr_Occurred() ? nullptr : (session_object *)session_type.tp_alloc(&session_type, 0);
    if (!self)
        return nullptr;
    options.stop = &self->stop_requested; /* so the library installs no signal handlers */
    options.user = self;
    PyThreadState *thread = lock_library();
    MPI_Initialized(&is_initialized);
    self->owns_mpi = !is_initialized;
    if (self->owns_mpi)
        self->context = kf_start(&options);
    else
        self->context = kf_open(
            communicator == Py_None ? MPI_COMM_WORLD : MPI_Comm_f2c(fortran_handle), &options);
    self->rank = kf_rank(self->context);
    self->rank_count = kf_rank_count(self->context);
    unlock_library(thread);
    return (PyObject *)self;
}

static PyObject *close_session(PyObject *object, PyObject *)
{
    session_object *self = (session_object *)object;
    PyThreadState *thread;
    if (!begin_call(self, &thread))
        return nullptr;
    /* If an exception has brought only this rank here, the others' actions fail instead of
     * hanging. A context that could not be opened fails every action, including this one. */
    while (kf_share_status(self->context, KF_OK, nullptr) == KF_EUSAGE &&
           strstr(kf_error(self->context), "different plans"))
        continue;
    kf_clear_errors(self->context); /* each has been raised as an exception */
    if (self->owns_mpi)
        kf_finish(self->context);
    else
        kf_close(self->context);
    self->context = nullptr;
    return end_call(self, thread, KF_OK) ? Py_NewRef(Py_None) : nullptr;
}

static void destroy_session(PyObject *object)
{
    session_object *self = (session_object *)object;
    self->context = nullptr; /* closing is collective, so the garbage collector cannot do it */
    run_deferred_releases(self);
    Py_TYPE(object)->tp_free(object);
}

/* keyfold/_native.pyi documents the methods of both types. */
PyTypeObject session_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Session",
    .tp_basicsize = sizeof(session_object),
    .tp_dealloc = destroy_session,
    .tp_methods = (PyMethodDef[]){{"open", open_session, METH_VARARGS | METH_STATIC},
                                  {"close", close_session, METH_NOARGS},
                                  {"apply_step", apply_step, METH_VARARGS},
                                  {"run_action", run_action, METH_VARARGS},
                                  {"import_stream", import_stream, METH_O},
                                  {"import_buffers", import_buffers, METH_O},
                                  {}},
    .tp_members =
        (PyMemberDef[]){{"rank", T_INT, offsetof(session_object, rank), READONLY},
                        {"rank_count", T_INT, offsetof(session_object, rank_count), READONLY},
                        {"owns_mpi", T_BOOL, offsetof(session_object, owns_mpi), READONLY},
                        {}},
};

PyObject *wrap_rdd(session_object *session, kf_rdd *rdd)
{
    handle_object *handle = PyErr_Occurred() ? nullptr : PyObject_New(handle_object, &handle_type);
    if (!handle) {
        defer_release(session, rdd);
        return nullptr;
    }
    handle->session = (session_object *)Py_NewRef(session);
    handle->rdd = rdd;
    return (PyObject *)handle;
}

static void destroy_handle(PyObject *object)
{
    handle_object *self = (handle_object *)object;
    defer_release(self->session, self->rdd);
    Py_DECREF(self->session);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *set_cached(PyObject *object, PyObject *is_cached)
{
    handle_object *self = (handle_object *)object;
    PyThreadState *thread;
    if (!begin_call(self->session, &thread))
        return nullptr;
    (is_cached == Py_True ? kf_cache : kf_unpersist)(self->rdd);
    return end_call(self->session, thread, KF_OK) ? Py_NewRef(Py_None) : nullptr;
}

static PyObject *describe_schema(const kf_schema *schema)
{
    SCOPED PyObject *fields = PyList_New((Py_ssize_t)schema->count);
    for (size_t i = 0; fields && i < schema->count; i++) {
        PyObject *field =
            Py_BuildValue("ssN", schema->fields[i].name, kf_type_name(schema->fields[i].type).text,
                          PyBool_FromLong(i < schema->key_count));
        if (!field)
            return nullptr;
        PyList_SET_ITEM(fields, (Py_ssize_t)i, field);
    }
    return Py_XNewRef(fields);
}

static PyObject *get_schema(PyObject *object, PyObject *)
{
    handle_object *self = (handle_object *)object;
    PyThreadState *thread;
    if (!begin_call(self->session, &thread))
        return nullptr;
    const kf_schema *schema;
    kf_status status = kf_get_schema(self->rdd, &schema);
    /* The next call invalidates `schema`, so it is copied before the mutex is unlocked. */
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *fields = status == KF_OK && !PyErr_Occurred() ? describe_schema(schema) : nullptr;
    PyGILState_Release(state);
    end_call(self->session, thread, status);
    return fields;
}

PyTypeObject handle_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Handle",
    .tp_basicsize = sizeof(handle_object),
    .tp_dealloc = destroy_handle,
    .tp_methods = (PyMethodDef[]){{"set_cached", set_cached, METH_O},
                                  {"get_schema", get_schema, METH_NOARGS},
                                  {"export_stream", export_stream, METH_VARARGS},
                                  {}},
};
