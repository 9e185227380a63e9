/* Step: an iterator that applies one narrow transformation. A chain of steps runs no bytecode
 * other than the user's functions. */
#include "rdd/records.h"

typedef struct step_object step_object;

/* Returns the next output record, as tp_iternext does. */
typedef PyObject *step_kernel(step_object *step);

struct step_object {
    PyObject ob_base;
    step_kernel *kernel;
    PyObject *function, *input;
    PyObject *expansion; /* of flat_map: the iterator over the current record's outputs */
};

/* record[index] */
static inline PyObject *get_field(PyObject *record, Py_ssize_t index)
{
    if (PyTuple_CheckExact(record) && index < PyTuple_GET_SIZE(record))
        return Py_NewRef(PyTuple_GET_ITEM(record, index));
    SCOPED PyObject *subscript = PyLong_FromSsize_t(index);
    return subscript ? PyObject_GetItem(record, subscript) : nullptr;
}

static PyObject *run_map(step_object *step)
{
    SCOPED PyObject *record = get_next_item(step->input);
    return record ? call_with_one(step->function, record) : nullptr;
}

static PyObject *run_filter(step_object *step)
{
    for (;;) {
        SCOPED PyObject *record = get_next_item(step->input);
        SCOPED PyObject *condition = record ? call_with_one(step->function, record) : nullptr;
        int is_selected = condition ? PyObject_IsTrue(condition) : -1;
        if (is_selected != 0)
            return is_selected > 0 ? Py_NewRef(record) : nullptr;
    }
}

static PyObject *run_flat_map(step_object *step)
{
    for (;;) {
        PyObject *output = step->expansion ? get_next_item(step->expansion) : nullptr;
        if (output || PyErr_Occurred())
            return output;
        Py_CLEAR(step->expansion);
        SCOPED PyObject *outputs = run_map(step);
        if (!outputs || !(step->expansion = PyObject_GetIter(outputs)))
            return nullptr;
    }
}

static PyObject *run_map_values(step_object *step)
{
    SCOPED PyObject *record = get_next_item(step->input);
    PyObject *key = record ? get_field(record, 0) : nullptr;
    SCOPED PyObject *value = key ? get_field(record, 1) : nullptr;
    return make_pair(key, value ? call_with_one(step->function, value) : nullptr);
}

static PyObject *run_key_by(step_object *step)
{
    PyObject *record = get_next_item(step->input);
    return make_pair(record ? call_with_one(step->function, record) : nullptr, record);
}

static PyObject *run_keys(step_object *step)
{
    SCOPED PyObject *record = get_next_item(step->input);
    return record ? get_field(record, 0) : nullptr;
}

static PyObject *run_values(step_object *step)
{
    SCOPED PyObject *record = get_next_item(step->input);
    return record ? get_field(record, 1) : nullptr;
}

static PyObject *run_index_pairs(step_object *step)
{
    SCOPED PyObject *record = get_next_item(step->input);
    if (!record || (PyTuple_CheckExact(record) && PyTuple_GET_SIZE(record) == 2))
        return Py_XNewRef(record);
    PyObject *key = get_field(record, 0);
    return make_pair(key, key ? get_field(record, 1) : nullptr);
}

static PyObject *run_unpack_pairs(step_object *step)
{
    PyObject *record = get_next_item(step->input);
    return record ? unpack_pair(record) : nullptr;
}

static step_kernel *find_kernel(const char *name)
{
    static const struct {
        const char *name;
        step_kernel *kernel;
    } kernels[] = {{"map", run_map},
                   {"filter", run_filter},
                   {"flat_map", run_flat_map},
                   {"map_values", run_map_values},
                   {"key_by", run_key_by},
                   {"keys", run_keys},
                   {"values", run_values},
                   {"index_pairs", run_index_pairs},
                   {"unpack_pairs", run_unpack_pairs}};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(kernels); i++)
        if (strcmp(kernels[i].name, name) == 0)
            return kernels[i].kernel;
    PyErr_Format(PyExc_ValueError, "unknown kind of step: %s", name);
    return nullptr;
}

static PyObject *create_step(PyTypeObject *type, PyObject *arguments, PyObject *)
{
    const char *kind;
    PyObject *records, *function = Py_None;
    if (!PyArg_ParseTuple(arguments, "sO|O", &kind, &records, &function))
        return nullptr;
    step_kernel *kernel = find_kernel(kind);
    SCOPED PyObject *input = kernel ? PyObject_GetIter(records) : nullptr;
    step_object *step = input ? (step_object *)type->tp_alloc(type, 0) : nullptr;
    if (step) {
        step->kernel = kernel;
        step->function = Py_NewRef(function);
        step->input = Py_NewRef(input);
    }
    return (PyObject *)step;
}

static void destroy_step(PyObject *object)
{
    step_object *step = (step_object *)object;
    Py_XDECREF(step->expansion);
    Py_DECREF(step->input);
    Py_DECREF(step->function);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *get_next_record(PyObject *object)
{
    step_object *step = (step_object *)object;
    return step->kernel(step);
}

PyTypeObject step_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.Step",
    .tp_basicsize = sizeof(step_object),
    .tp_new = create_step,
    .tp_dealloc = destroy_step,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = get_next_record,
};
