/* Arrow streams in and out. keyfold/_native.pyi documents these functions. */
#ifndef KFPY_DATASET_ARROW_H
#define KFPY_DATASET_ARROW_H

#include "../reference.h"

#include <keyfold/arrow.h>

#define STREAM_CAPSULE_NAME "arrow_array_stream"

PyObject *export_stream(PyObject *object, PyObject *arguments);
PyObject *import_stream(PyObject *session, PyObject *capsule);
PyObject *import_buffers(PyObject *session, PyObject *description);

#endif
