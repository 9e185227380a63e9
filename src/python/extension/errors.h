/* Converts between the library's failures and Python's exceptions. */
#ifndef KFPY_ERRORS_H
#define KFPY_ERRORS_H

#include "reference.h"

#include <keyfold/functions.h>

/* Adds the exception class `Error` to the module. */
int add_error_class(PyObject *module);

/* Raises Error(message). If a callback has left an exception set, that one propagates instead. */
void raise_library_error(const char *message);

/* For a callback that has an exception set: fails the action, and leaves the exception set. */
void fail_callback(kf_call *call);

#endif
