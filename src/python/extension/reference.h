/* Python.h, which must precede the standard headers, and scoped references. */
#ifndef KFPY_REFERENCE_H
#define KFPY_REFERENCE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

static inline void release_reference(PyObject **reference)
{
    Py_XDECREF(*reference);
}

/* Declares a strong reference, or nullptr, that is released at the end of its scope. */
#define SCOPED [[gnu::cleanup(release_reference)]]

/* Steals both references. Returns nullptr if either is nullptr. */
static inline PyObject *make_pair(PyObject *first, PyObject *second)
{
    PyObject *pair = first && second ? PyTuple_New(2) : nullptr;
    if (!pair) {
        Py_XDECREF(first);
        Py_XDECREF(second);
        return nullptr;
    }
    PyTuple_SET_ITEM(pair, 0, first);
    PyTuple_SET_ITEM(pair, 1, second);
    return pair;
}

#endif
