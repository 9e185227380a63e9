/* Concatenates an exported stream into buffers for NumPy. See keyfold/_native.pyi. */
#ifndef KFPY_DATASET_COLUMNS_H
#define KFPY_DATASET_COLUMNS_H

#include "../reference.h"

PyObject *read_columns(PyObject *module, PyObject *capsule);

#endif
