/* The step registry, and calls by name. keyfold/_native.pyi documents these functions. */
#ifndef KFPY_DATASET_STEPS_H
#define KFPY_DATASET_STEPS_H

#include "../reference.h"

PyObject *describe_steps(PyObject *module, PyObject *);
PyObject *parse_size(PyObject *module, PyObject *text);
PyObject *apply_step(PyObject *object, PyObject *arguments);
PyObject *run_action(PyObject *object, PyObject *arguments);

#endif
