#include "rdd/records.h"

#include "errors.h"

context_object *pulling_context;
unsigned user_call_count;

bool poll_pulling_context(void)
{
    if (pulling_context && kf_poll_action(pulling_context->handle) != KF_OK)
        raise_library_error("the action has failed on another rank, or was stopped");
    return !PyErr_Occurred();
}

PyObject *unpack_iterable(PyObject *record)
{
    SCOPED PyObject *iterable = record;
    if (!Py_TYPE(iterable)->tp_iter && !PySequence_Check(iterable))
        return PyErr_Format(PyExc_TypeError, "cannot unpack non-iterable %s object",
                            Py_TYPE(iterable)->tp_name);
    SCOPED PyObject *items = PySequence_Tuple(iterable);
    if (!items || PyTuple_GET_SIZE(items) == 2)
        return Py_XNewRef(items);
    if (PyTuple_GET_SIZE(items) > 2)
        return PyErr_Format(PyExc_ValueError, "too many values to unpack (expected 2)");
    return PyErr_Format(PyExc_ValueError, "not enough values to unpack (expected 2, got %zd)",
                        PyTuple_GET_SIZE(items));
}

void replace_stop_iteration(void)
{
    if (!PyErr_ExceptionMatches(PyExc_StopIteration))
        return;
    SCOPED PyObject *type = nullptr;
    SCOPED PyObject *traceback = nullptr;
    SCOPED PyObject *cause = nullptr;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback)
        PyException_SetTraceback(cause, traceback);
    SCOPED PyObject *error = PyObject_CallFunction(
        PyExc_RuntimeError, "s", "Caught StopIteration thrown from user's code; failing the task");
    if (!error)
        return;
    PyException_SetCause(error, Py_NewRef(cause));
    PyErr_SetObject(PyExc_RuntimeError, error);
}

static bool combine_pair(PyObject *table, PyObject *pair, PyObject *create, PyObject *merge)
{
    PyObject *key = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
    SCOPED PyObject *state = Py_XNewRef(PyDict_GetItemWithError(table, key));
    if (!state && PyErr_Occurred())
        return false;
    SCOPED PyObject *result =
        state ? call_user_function(merge, (PyObject *[]){nullptr, state, value} + 1, 2)
        : create == Py_None ? Py_NewRef(value)
                            : call_with_one(create, value);
    return result && (result == state || PyDict_SetItem(table, key, result) == 0);
}

PyObject *combine_pairs(PyObject *, PyObject *arguments)
{
    PyObject *table, *pairs, *create, *merge;
    if (!PyArg_ParseTuple(arguments, "O!OOO", &PyDict_Type, &table, &pairs, &create, &merge))
        return nullptr;
    SCOPED PyObject *iterator = PyObject_GetIter(pairs);
    for (PyObject *record; iterator && (record = get_next_item(iterator));) {
        SCOPED PyObject *pair = unpack_pair(record);
        if (!pair || !combine_pair(table, pair, create, merge))
            return nullptr;
    }
    return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
}

PyObject *count_items(PyObject *, PyObject *iterable)
{
    constexpr size_t SIGNAL_CHECK_INTERVAL = 4096;
    SCOPED PyObject *iterator = PyObject_GetIter(iterable);
    size_t count = 0;
    for (PyObject *item; iterator && (item = get_next_item(iterator));) {
        Py_DECREF(item);
        if (++count % SIGNAL_CHECK_INTERVAL == 0 && PyErr_CheckSignals() < 0)
            break;
    }
    return PyErr_Occurred() ? nullptr : PyLong_FromSize_t(count);
}

/* The hash that decides a key's partition in PySpark. Returns -1 with an exception set. */
static Py_hash_t hash_portably(PyObject *key)
{
    if (key == Py_None)
        return 0;
    if (!PyTuple_Check(key))
        return PyObject_Hash(key);
    if (Py_EnterRecursiveCall(" while hashing a key"))
        return -1;
    uint64_t hash = 0x345678;
    Py_hash_t item_hash = 0;
    for (Py_ssize_t i = 0; item_hash != -1 && i < PyTuple_GET_SIZE(key); i++) {
        item_hash = hash_portably(PyTuple_GET_ITEM(key, i));
        hash = (hash ^ (uint64_t)item_hash) * 1000003 & INT64_MAX;
    }
    Py_LeaveRecursiveCall();
    return item_hash == -1 ? -1 : (Py_hash_t)hash ^ PyTuple_GET_SIZE(key);
}

PyObject *compute_portable_hash(PyObject *, PyObject *key)
{
    Py_hash_t hash = hash_portably(key);
    return hash == -1 ? nullptr : PyLong_FromSsize_t(hash);
}
