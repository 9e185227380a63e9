/* GroupReader: an iterator over the runs of equal keys in a stored table, as lists of values. */
#include "codec/codec.h"
#include "rdd/cursor.h"
#include "rdd/records.h"

constexpr size_t OBJECT_OVERHEAD_BYTES = 64;

typedef struct group_reader_object {
    PyObject ob_base;
    table_cursor cursor;
    Py_ssize_t input_count;
    int64_t positions_per_input;
    Py_ssize_t max_group_bytes;
    PyObject *read_irregular_run; /* for a run that is too large, or that has several keys */
    PyObject *pending_groups;     /* an iterator over what that returned */
    byte_buffer key_cell;
} group_reader_object;

/* A list for one input, or a tuple of lists for several. */
static PyObject *create_value_lists(Py_ssize_t input_count)
{
    if (input_count == 1)
        return PyList_New(0);
    SCOPED PyObject *lists = PyTuple_New(input_count);
    for (Py_ssize_t i = 0; lists && i < input_count; i++)
        if (!(PySequence_Fast_ITEMS(lists)[i] = PyList_New(0)))
            return nullptr;
    return Py_XNewRef(lists);
}

static bool append_value(group_reader_object *self, PyObject *lists)
{
    const table_cursor *cursor = &self->cursor;
    PyObject *list = lists;
    if (self->input_count > 1) {
        const int64_t *positions = cursor->batch->columns[POSITION_FIELD].values;
        list = PyTuple_GetItem(lists, positions[cursor->batch_row] / self->positions_per_input);
    }
    SCOPED PyObject *value = list ? decode_value(get_cell(cursor, VALUE_FIELD)) : nullptr;
    return value && PyList_Append(list, value) == 0;
}

static PyObject *decode_current_key(const table_cursor *cursor)
{
    return decode_key(get_cell(cursor, KEY_FIELD), get_cell(cursor, VALUE_FIELD));
}

/* Whether the current row's key differs from `key`, which has the same cell; or -1. */
static int detect_collision(const table_cursor *cursor, PyObject *key)
{
    if (!has_opaque_key(get_cell(cursor, VALUE_FIELD)))
        return false;
    SCOPED PyObject *other_key = decode_current_key(cursor);
    int is_equal = other_key ? PyObject_RichCompareBool(key, other_key, Py_EQ) : -1;
    return is_equal < 0 ? -1 : !is_equal;
}

/* Returns the run's group, or nullptr with `pending_groups` or an exception set. */
static PyObject *read_run(group_reader_object *self)
{
    table_cursor *cursor = &self->cursor;
    SCOPED PyObject *key = decode_current_key(cursor);
    SCOPED PyObject *lists = key ? create_value_lists(self->input_count) : nullptr;
    if (!lists || !copy_cell(&self->key_cell, get_cell(cursor, KEY_FIELD)))
        return nullptr;
    uint64_t first_row = cursor->table_row;
    size_t group_bytes = 0;
    int has_collision = false;
    bool is_regular = true;
    do {
        if (!has_collision && cursor->table_row > first_row)
            has_collision = detect_collision(cursor, key);
        group_bytes += kf_string_size(get_cell(cursor, VALUE_FIELD)) + OBJECT_OVERHEAD_BYTES;
        is_regular = !has_collision && group_bytes <= (size_t)self->max_group_bytes;
        if (has_collision < 0 || (is_regular && !append_value(self, lists)))
            return nullptr;
        advance_cursor(cursor);
    } while (has_row(cursor) && is_equal_cell(&self->key_cell, get_cell(cursor, KEY_FIELD)));
    if (PyErr_Occurred())
        return nullptr;
    if (is_regular)
        return make_pair(Py_NewRef(key), Py_NewRef(lists));
    SCOPED PyObject *groups = PyObject_CallFunction(
        self->read_irregular_run, "KKO", (unsigned long long)first_row,
        (unsigned long long)cursor->table_row, has_collision ? Py_True : Py_False);
    self->pending_groups = groups ? PyObject_GetIter(groups) : nullptr;
    return nullptr;
}

static PyObject *read_next_group(PyObject *object)
{
    group_reader_object *self = (group_reader_object *)object;
    PyObject *group = nullptr;
    while (!group && !PyErr_Occurred()) {
        if (self->pending_groups) {
            if (!(group = get_next_item(self->pending_groups)))
                Py_CLEAR(self->pending_groups);
        } else if (has_row(&self->cursor)) {
            group = read_run(self);
        } else {
            break;
        }
    }
    return group;
}

static PyObject *create_group_reader(PyTypeObject *type, PyObject *arguments, PyObject *)
{
    table_object *table;
    unsigned long long first_row, end_row;
    Py_ssize_t input_count, max_group_bytes;
    long long positions_per_input;
    PyObject *read_irregular_run;
    if (!PyArg_ParseTuple(arguments, "O!KKnLnO", &table_type, &table, &first_row, &end_row,
                          &input_count, &positions_per_input, &max_group_bytes,
                          &read_irregular_run))
        return nullptr;
    group_reader_object *self = (group_reader_object *)type->tp_alloc(type, 0);
    if (!self)
        return nullptr;
    open_cursor(&self->cursor, table, first_row, end_row);
    self->input_count = input_count;
    self->positions_per_input = positions_per_input;
    self->max_group_bytes = max_group_bytes;
    self->read_irregular_run = Py_NewRef(read_irregular_run);
    return (PyObject *)self;
}

static void destroy_group_reader(PyObject *object)
{
    group_reader_object *self = (group_reader_object *)object;
    close_cursor(&self->cursor);
    Py_XDECREF(self->pending_groups);
    Py_DECREF(self->read_irregular_run);
    PyMem_Free(self->key_cell.data);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject group_reader_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.GroupReader",
    .tp_basicsize = sizeof(group_reader_object),
    .tp_new = create_group_reader,
    .tp_dealloc = destroy_group_reader,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = read_next_group,
};
