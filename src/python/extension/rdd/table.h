/* Table: a kf_rdd as the RDD interface uses it. keyfold/_native.pyi documents the methods.
 *
 * Unless it was read from a file, a table's `bytes` fields hold encoded objects. If it has keys,
 * its first field is `key`, and its field `value`, if any, is the last. */
#ifndef KFPY_RDD_TABLE_H
#define KFPY_RDD_TABLE_H

#include "context.h"

#include <keyfold/keyfold.h>

typedef struct table_object {
    PyObject ob_base;
    context_object *context;
    kf_rdd *handle;
    bool is_encoded;
    /* The input tables and the `user` objects of callbacks, until the table is stored. */
    PyObject *dependencies;
} table_object;

/* The fields of a table that a KEYED source wrote. */
enum {
    KEY_FIELD,
    POSITION_FIELD,
    VALUE_FIELD
};

extern PyTypeObject table_type, writer_type, row_reader_type, group_reader_type;

/* Takes over `handle`, and keeps `dependencies` alive while an action may need them. */
PyObject *wrap_table(context_object *context, kf_rdd *handle, bool is_encoded,
                     PyObject *dependencies);

/* Methods of Table that have files of their own. */
PyObject *read_file_table(PyObject *unused, PyObject *arguments, PyObject *keywords);
PyObject *partition_by_key(PyObject *object, PyObject *arguments);
PyObject *partition_by_index(PyObject *object, PyObject *arguments);

#endif
