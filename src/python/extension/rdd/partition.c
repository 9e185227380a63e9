/* Moves rows into PySpark's partitions. The library's operators choose partitions of their own. */
#include "codec/codec.h"
#include "errors.h"
#include "rdd/records.h"
#include "rdd/table.h"

typedef struct key_partitioner {
    PyObject *function;
    byte_buffer key; /* of the current run of rows */
    int64_t partition, first_position;
} key_partitioner;

static size_t get_partition_field(kf_call *, const void *record)
{
    return (size_t)*(const int64_t *)record;
}

PyObject *partition_by_index(PyObject *object, PyObject *arguments)
{
    table_object *self = (table_object *)object;
    Py_ssize_t partition_count;
    if (!PyArg_ParseTuple(arguments, "n", &partition_count) || !require_open_context(self->context))
        return nullptr;
    kf_rdd *routed = kf_partition_by_with(self->handle, (size_t)partition_count, "partition:int64",
                                          get_partition_field, nullptr);
    kf_rdd *values = kf_values(routed);
    kf_release(routed);
    return wrap_table(self->context, values, true, object);
}

static bool start_run(key_partitioner *self, const kf_batch *batch, size_t row)
{
    const kf_string *keys = batch->columns[KEY_FIELD].values;
    const kf_string *values = batch->columns[VALUE_FIELD].values;
    bool has_value_cell = batch->schema->fields[VALUE_FIELD].type.kind == KF_BYTES;
    SCOPED PyObject *key = decode_key(&keys[row], has_value_cell ? &values[row] : nullptr);
    SCOPED PyObject *partition = key ? call_with_one(self->function, key) : nullptr;
    if (!partition)
        return false;
    self->partition = PyLong_AsLongLong(partition);
    self->first_position = ((const int64_t *)batch->columns[POSITION_FIELD].values)[row];
    return !PyErr_Occurred() && copy_cell(&self->key, &keys[row]);
}

static void assign_partitions(kf_call *call, const kf_batch *batch, kf_column *results)
{
    key_partitioner *self = call->user;
    const kf_string *keys = batch->columns[KEY_FIELD].values;
    int64_t *partitions = results[0].values, *first_positions = results[1].values;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!is_equal_cell(&self->key, &keys[row]) && !start_run(self, batch, row)) {
            fail_callback(call);
            return;
        }
        partitions[row] = self->partition;
        first_positions[row] = self->first_position;
    }
}

static void destroy_partitioner(PyObject *capsule)
{
    key_partitioner *self = PyCapsule_GetPointer(capsule, nullptr);
    PyMem_Free(self->key.data);
    PyMem_Free(self);
}

PyObject *partition_by_key(PyObject *object, PyObject *arguments)
{
    table_object *self = (table_object *)object;
    Py_ssize_t partition_count;
    PyObject *function;
    if (!PyArg_ParseTuple(arguments, "nO", &partition_count, &function) ||
        !require_open_context(self->context))
        return nullptr;
    key_partitioner *partitioner = PyMem_Calloc(1, sizeof *partitioner);
    SCOPED PyObject *capsule =
        partitioner ? PyCapsule_New(partitioner, nullptr, destroy_partitioner) : nullptr;
    if (!capsule) {
        PyMem_Free(partitioner);
        return PyErr_NoMemory();
    }
    partitioner->function = function;

    kf_rdd *assigned =
        kf_key_by_batches(self->handle, nullptr, "partition:int64, first_position:int64",
                          assign_partitions, partitioner);
    kf_rdd *sorted = kf_repartition_and_sort_within_partitions_with(
        assigned, (size_t)partition_count, "partition:int64", get_partition_field, nullptr,
        KF_ASCENDING);
    kf_rdd *rows = kf_values(sorted);
    kf_release(assigned);
    kf_release(sorted);
    SCOPED PyObject *dependencies = PyTuple_Pack(3, object, function, capsule);
    return wrap_table(self->context, rows, true, dependencies);
}
