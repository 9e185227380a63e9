/* Converts the values of typed columns to Python objects. */
#ifndef KFPY_COLUMN_H
#define KFPY_COLUMN_H

#include "reference.h"

#include <keyfold/types.h>

/* Returns a new reference. A null is None; arrays and lists are lists. */
PyObject *convert_column_value(kf_type type, kf_column column, size_t row);

#endif
