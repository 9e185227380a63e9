/* The per-record loops of the RDD interface. keyfold/_native.pyi documents the Python side. */
#ifndef KFPY_RDD_RECORDS_H
#define KFPY_RDD_RECORDS_H

#include "context.h"

extern PyTypeObject step_type;

/* Functions of the module. */
PyObject *combine_pairs(PyObject *module, PyObject *arguments);
PyObject *count_items(PyObject *module, PyObject *iterable);
PyObject *compute_portable_hash(PyObject *module, PyObject *key);

/* PyIter_Next(), inlined: nullptr at the end or with an exception set. */
static inline PyObject *get_next_item(PyObject *iterator)
{
    PyObject *item = Py_TYPE(iterator)->tp_iternext(iterator);
    if (!item && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_StopIteration))
        PyErr_Clear();
    return item;
}

/* `key, value = record`. Steals `record`, and returns a tuple of two items. */
PyObject *unpack_iterable(PyObject *record);

static inline PyObject *unpack_pair(PyObject *record)
{
    bool is_pair = PyTuple_CheckExact(record) && PyTuple_GET_SIZE(record) == 2;
    return is_pair ? record : unpack_iterable(record);
}

/* Replaces a StopIteration, which would silently end the partition, by a RuntimeError. */
void replace_stop_iteration(void);

/* The context whose action is pulling records, or nullptr. */
extern context_object *pulling_context;
extern unsigned user_call_count;

/* Raises and returns false if that action has failed on another rank. */
bool poll_pulling_context(void);

/* `arguments[-1]` must be writable, as PY_VECTORCALL_ARGUMENTS_OFFSET promises. */
static inline PyObject *call_user_function(PyObject *function, PyObject **arguments, size_t count)
{
    constexpr unsigned POLL_INTERVAL = 64;
    if (++user_call_count % POLL_INTERVAL == 0 && !poll_pulling_context())
        return nullptr;
    vectorcallfunc call = PyFunction_Check(function) ? ((PyFunctionObject *)function)->vectorcall
                                                     : PyObject_Vectorcall;
    PyObject *result = call(function, arguments, count | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr);
    if (!result)
        replace_stop_iteration();
    return result;
}

static inline PyObject *call_with_one(PyObject *function, PyObject *argument)
{
    return call_user_function(function, (PyObject *[]){nullptr, argument} + 1, 1);
}

#endif
