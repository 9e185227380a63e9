#include "context.h"

#include "errors.h"

#include <keyfold/records.h>
#include <structmember.h>

bool require_open_context(const context_object *context)
{
    if (!context->handle)
        PyErr_SetString(PyExc_ValueError, "the keyfold context has finished");
    return context->handle != nullptr;
}

bool check_action(context_object *context, kf_status status)
{
    context->stop_requested = 0;
    if (status != KF_OK) {
        context->failed_action_count++;
        raise_library_error(kf_error(context->handle));
    }
    return !PyErr_Occurred();
}

/* The progress callback. Python's signal handlers run here while no Python code does. */
static void check_signals(const kf_progress *progress, void *user)
{
    context_object *context = user;
    if (progress && !PyErr_Occurred() && PyErr_CheckSignals() < 0)
        context->stop_requested = 1;
}

static PyObject *start_context(PyObject *, PyObject *)
{
    context_object *self = (context_object *)context_type.tp_alloc(&context_type, 0);
    if (!self)
        return nullptr;
    /* With a `stop` flag of ours, the library installs no signal handlers. */
    self->handle = kf_start(&(kf_options){.stop = &self->stop_requested,
                                          .progress = check_signals,
                                          .user = self,
                                          .option_syntax = KF_PYTHON_SYNTAX});
    return (PyObject *)self;
}

static PyObject *finish_context(PyObject *object, PyObject *)
{
    context_object *self = (context_object *)object;
    if (!require_open_context(self))
        return nullptr;
    kf_clear_errors(self->handle); /* each has been raised as an exception */
    int exit_status = kf_finish(self->handle);
    self->handle = nullptr;
    return PyLong_FromLong(exit_status);
}

static PyObject *broadcast_bytes(PyObject *object, PyObject *arguments)
{
    context_object *self = (context_object *)object;
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &data, &size) || !require_open_context(self))
        return nullptr;
    char *copy;
    size_t copy_size;
    kf_status status = kf_broadcast(self->handle, 0, data, (size_t)size, &copy, &copy_size);
    PyObject *result = check_action(self, status)
                           ? PyBytes_FromStringAndSize(copy, (Py_ssize_t)copy_size)
                           : nullptr;
    free(copy);
    return result;
}

static PyObject *share_status(PyObject *object, PyObject *is_ok)
{
    context_object *self = (context_object *)object;
    if (!require_open_context(self))
        return nullptr;
    kf_status status = kf_share_status(self->handle, is_ok == Py_True ? KF_OK : KF_EUSER, nullptr);
    return check_action(self, status) ? Py_NewRef(Py_None) : nullptr;
}

/* MPI's own waits spin. This one sleeps for a fraction of the time that it has waited so far. */
static PyObject *wait_for_all_ranks(PyObject *object, PyObject *)
{
    constexpr double SPIN_SECONDS = 0.002;
    constexpr double MAX_SLEEP_SECONDS = 0.005;
    if (!require_open_context((context_object *)object))
        return nullptr;
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    double start_time = MPI_Wtime();
    for (int is_complete; MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE), !is_complete;) {
        double elapsed = MPI_Wtime() - start_time;
        if (elapsed > SPIN_SECONDS)
            usleep((useconds_t)(1e6 * fmin(elapsed / 32, MAX_SLEEP_SECONDS)));
    }
    Py_RETURN_NONE;
}

static PyObject *get_rank(PyObject *object, void *)
{
    context_object *self = (context_object *)object;
    return require_open_context(self) ? PyLong_FromLong(kf_rank(self->handle)) : nullptr;
}

static PyObject *get_rank_count(PyObject *object, void *)
{
    context_object *self = (context_object *)object;
    return require_open_context(self) ? PyLong_FromLong(kf_rank_count(self->handle)) : nullptr;
}

static PyObject *get_memory_budget(PyObject *object, void *)
{
    context_object *self = (context_object *)object;
    return require_open_context(self) ? PyLong_FromSize_t(kf_get_memory_budget(self->handle))
                                      : nullptr;
}

/* keyfold/_native.pyi documents the methods. */
PyTypeObject context_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Context",
    .tp_basicsize = sizeof(context_object),
    .tp_methods = (PyMethodDef[]){{"start", start_context, METH_NOARGS | METH_STATIC},
                                  {"finish", finish_context, METH_NOARGS},
                                  {"broadcast", broadcast_bytes, METH_VARARGS},
                                  {"share_status", share_status, METH_O},
                                  {"wait_for_all_ranks", wait_for_all_ranks, METH_NOARGS},
                                  {}},
    .tp_getset = (PyGetSetDef[]){{"rank", get_rank},
                                 {"rank_count", get_rank_count},
                                 {"memory_budget", get_memory_budget},
                                 {}},
    .tp_members = (PyMemberDef[]){{"failed_action_count", T_ULONGLONG,
                                   offsetof(context_object, failed_action_count), READONLY},
                                  {}},
};
