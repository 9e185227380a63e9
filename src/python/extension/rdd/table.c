#include "rdd/table.h"

#include "codec/codec.h"
#include "errors.h"

PyObject *wrap_table(context_object *context, kf_rdd *handle, bool is_encoded,
                     PyObject *dependencies)
{
    table_object *table = dependencies ? PyObject_New(table_object, &table_type) : nullptr;
    if (!table) {
        kf_release(handle);
        return nullptr;
    }
    table->context = (context_object *)Py_NewRef(context);
    table->handle = handle;
    table->is_encoded = is_encoded;
    table->dependencies = Py_NewRef(dependencies);
    return (PyObject *)table;
}

static void destroy_table(PyObject *object)
{
    table_object *self = (table_object *)object;
    /* Stored tables that were computed from this one still refer to its node. */
    if (self->context->handle)
        kf_release(kf_unpersist(self->handle));
    Py_XDECREF(self->dependencies);
    Py_DECREF(self->context);
    PyObject_Free(self);
}

/* Returns nullptr with an exception set if the context has finished. */
static kf_rdd *get_handle(PyObject *object)
{
    table_object *self = (table_object *)object;
    return require_open_context(self->context) ? self->handle : nullptr;
}

/* Wraps the result of a method of `object`, whose `arguments` may contain a second input. */
static PyObject *wrap_result(PyObject *object, PyObject *arguments, kf_rdd *handle)
{
    table_object *self = (table_object *)object;
    SCOPED PyObject *dependencies = PyTuple_Pack(2, object, arguments);
    return wrap_table(self->context, handle, self->is_encoded, dependencies);
}

static PyObject *apply_text_step(PyObject *self, PyObject *text,
                                 kf_rdd *(*step)(kf_rdd *input, const char *text))
{
    const char *argument = PyUnicode_AsUTF8(text);
    kf_rdd *input = argument ? get_handle(self) : nullptr;
    return input ? wrap_result(self, Py_None, step(input, argument)) : nullptr;
}

static PyObject *select_fields(PyObject *self, PyObject *fields)
{
    return apply_text_step(self, fields, kf_select);
}

static PyObject *sort_by(PyObject *self, PyObject *order)
{
    return apply_text_step(self, order, kf_sort_by);
}

static PyObject *reduce_by_key(PyObject *self, PyObject *aggregates)
{
    return apply_text_step(self, aggregates, kf_reduce_by_key);
}

/* Lists are exploded again, since a key's values may exceed the size limit of a stored record. */
static PyObject *cluster_by_key(PyObject *self, PyObject *)
{
    kf_rdd *input = get_handle(self);
    if (!input)
        return nullptr;
    kf_rdd *groups = kf_group_by_key(input);
    kf_rdd *rows = kf_explode(groups);
    kf_release(groups);
    return wrap_result(self, Py_None, rows);
}

static PyObject *concatenate_tables(PyObject *self, PyObject *arguments)
{
    table_object *right;
    kf_rdd *left = get_handle(self);
    if (!left || !PyArg_ParseTuple(arguments, "O!", &table_type, &right))
        return nullptr;
    return wrap_result(self, arguments, kf_union(left, right->handle));
}

static PyObject *join_tables(PyObject *self, PyObject *arguments)
{
    static const kf_join_kind kinds[2][2] = {{KF_INNER, KF_RIGHT}, {KF_LEFT, KF_FULL}};
    table_object *right;
    int preserves_left, preserves_right;
    kf_rdd *left = get_handle(self);
    if (!left || !PyArg_ParseTuple(arguments, "O!pp", &table_type, &right, &preserves_left,
                                   &preserves_right))
        return nullptr;
    return wrap_result(self, arguments,
                       kf_join(left, right->handle, kinds[preserves_left][preserves_right]));
}

/* `call->user` is a list that receives (partition, row count). */
static void record_batch_size(kf_call *call, const kf_batch *batch)
{
    SCOPED PyObject *entry = Py_BuildValue("nn", call->partition, batch->rows);
    if (!entry || PyList_Append(call->user, entry) < 0)
        fail_callback(call);
}

static PyObject *store_table(PyObject *object, PyObject *)
{
    table_object *self = (table_object *)object;
    SCOPED PyObject *batch_sizes = get_handle(object) ? PyList_New(0) : nullptr;
    if (!batch_sizes ||
        !check_action(self->context, kf_foreach_batch(kf_cache(self->handle), nullptr,
                                                      record_batch_size, batch_sizes)))
        return nullptr;
    Py_CLEAR(self->dependencies);
    return Py_NewRef(batch_sizes);
}

static PyObject *decode_values(const kf_bytes *cells, size_t count)
{
    SCOPED PyObject *values = PyList_New(0);
    for (size_t i = 0; values && i < count; i++) {
        kf_string cell = kf_string_of(cells[i].data, cells[i].size);
        SCOPED PyObject *value = decode_value(&cell);
        if (!value || PyList_Append(values, value) < 0)
            return nullptr;
    }
    return Py_XNewRef(values);
}

static PyObject *collect_values(PyObject *object, PyObject *on_all_ranks)
{
    table_object *self = (table_object *)object;
    if (!get_handle(object))
        return nullptr;
    kf_bytes *cells;
    size_t count;
    kf_status status = (on_all_ranks == Py_True ? kf_collect_all : kf_collect)(
        self->handle, "value:bytes", &cells, &count);
    PyObject *values = check_action(self->context, status) ? decode_values(cells, count) : nullptr;
    free(cells);
    return values;
}

static PyObject *get_field_names(PyObject *object, PyObject *)
{
    table_object *self = (table_object *)object;
    const kf_schema *schema;
    if (!get_handle(object) || !check_action(self->context, kf_get_schema(self->handle, &schema)))
        return nullptr;
    SCOPED PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < schema->count; i++) {
        SCOPED PyObject *name = PyUnicode_FromString(schema->fields[i].name);
        if (!name || PyList_Append(names, name) < 0)
            return nullptr;
    }
    return Py_XNewRef(names);
}

static PyObject *get_partition_count(PyObject *object, PyObject *)
{
    table_object *self = (table_object *)object;
    size_t count;
    if (!get_handle(object) ||
        !check_action(self->context, kf_get_num_partitions(self->handle, &count)))
        return nullptr;
    return PyLong_FromSize_t(count);
}

PyTypeObject table_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Table",
    .tp_basicsize = sizeof(table_object),
    .tp_dealloc = destroy_table,
    .tp_methods = (PyMethodDef[]){{"read", (PyCFunction)(void (*)(void))read_file_table,
                                   METH_VARARGS | METH_KEYWORDS | METH_STATIC},
                                  {"select", select_fields, METH_O},
                                  {"sort_by", sort_by, METH_O},
                                  {"reduce_by_key", reduce_by_key, METH_O},
                                  {"cluster_by_key", cluster_by_key, METH_NOARGS},
                                  {"concatenate", concatenate_tables, METH_VARARGS},
                                  {"join", join_tables, METH_VARARGS},
                                  {"partition_by_key", partition_by_key, METH_VARARGS},
                                  {"partition_by_index", partition_by_index, METH_VARARGS},
                                  {"store", store_table, METH_NOARGS},
                                  {"collect", collect_values, METH_O},
                                  {"get_field_names", get_field_names, METH_NOARGS},
                                  {"get_partition_count", get_partition_count, METH_NOARGS},
                                  {}},
};
