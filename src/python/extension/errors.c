#include "errors.h"

static PyObject *error_class;

int add_error_class(PyObject *module)
{
    error_class = PyErr_NewExceptionWithDoc("keyfold.Error", "An action of the library failed.",
                                            nullptr, nullptr);
    return PyModule_AddObjectRef(module, "Error", error_class);
}

void raise_library_error(const char *message)
{
    if (!PyErr_Occurred())
        PyErr_Format(error_class, "%s", message);
}

void fail_callback(kf_call *call)
{
    kf_raise(call, "a Python function raised an exception");
}
