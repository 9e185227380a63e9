/* RowReader: an iterator that builds a Python object from each row of a stored table. */
#include "codec/codec.h"
#include "column.h"
#include "rdd/cursor.h"

typedef struct row_reader_object {
    PyObject ob_base;
    table_cursor cursor;
    /* The shape in prefix order: a field's index, or ~n before the n items of a tuple. */
    Py_ssize_t *instructions;
    size_t instruction_count;
} row_reader_object;

static PyObject *decode_field(const table_cursor *cursor, size_t field)
{
    const kf_schema *schema = cursor->batch->schema;
    if (field >= schema->count)
        return PyErr_Format(PyExc_IndexError, "the table has no field %zu", field);
    kf_column column = cursor->batch->columns[field];
    kf_type type = schema->fields[field].type;
    if (type.kind != KF_BYTES || !cursor->table->is_encoded ||
        (column.nulls && column.nulls[cursor->batch_row]))
        return convert_column_value(type, column, cursor->batch_row);
    size_t last_field = schema->count - 1;
    if (field != KEY_FIELD || field == last_field)
        return decode_value(get_cell(cursor, field));
    bool has_value_cell = schema->fields[last_field].type.kind == KF_BYTES;
    return decode_key(get_cell(cursor, field),
                      has_value_cell ? get_cell(cursor, last_field) : nullptr);
}

static PyObject *build_object(const table_cursor *cursor, const Py_ssize_t **next_instruction)
{
    Py_ssize_t instruction = *(*next_instruction)++;
    if (instruction >= 0)
        return decode_field(cursor, (size_t)instruction);
    SCOPED PyObject *tuple = PyTuple_New(~instruction);
    for (Py_ssize_t i = 0; tuple && i < ~instruction; i++) {
        PyObject *item = build_object(cursor, next_instruction);
        if (!item)
            return nullptr;
        PyTuple_SET_ITEM(tuple, i, item);
    }
    return Py_XNewRef(tuple);
}

static PyObject *read_next_row(PyObject *object)
{
    row_reader_object *self = (row_reader_object *)object;
    if (!has_row(&self->cursor))
        return nullptr;
    const Py_ssize_t *next_instruction = self->instructions;
    PyObject *record = build_object(&self->cursor, &next_instruction);
    advance_cursor(&self->cursor);
    return record;
}

static bool compile_shape(row_reader_object *self, PyObject *shape)
{
    Py_ssize_t *instructions =
        PyMem_Realloc(self->instructions, (self->instruction_count + 1) * sizeof *instructions);
    if (!instructions) {
        PyErr_NoMemory();
        return false;
    }
    self->instructions = instructions;
    if (!PyTuple_Check(shape)) {
        instructions[self->instruction_count++] = (Py_ssize_t)PyLong_AsSize_t(shape);
        return !PyErr_Occurred();
    }
    instructions[self->instruction_count++] = ~PyTuple_GET_SIZE(shape);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(shape); i++)
        if (!compile_shape(self, PyTuple_GET_ITEM(shape, i)))
            return false;
    return true;
}

static PyObject *create_row_reader(PyTypeObject *type, PyObject *arguments, PyObject *)
{
    table_object *table;
    unsigned long long first_row, end_row;
    PyObject *shape;
    if (!PyArg_ParseTuple(arguments, "O!KKO", &table_type, &table, &first_row, &end_row, &shape))
        return nullptr;
    SCOPED PyObject *object = type->tp_alloc(type, 0);
    row_reader_object *self = (row_reader_object *)object;
    if (!self || !compile_shape(self, shape))
        return nullptr;
    open_cursor(&self->cursor, table, first_row, end_row);
    return Py_NewRef(object);
}

static void destroy_row_reader(PyObject *object)
{
    row_reader_object *self = (row_reader_object *)object;
    close_cursor(&self->cursor);
    PyMem_Free(self->instructions);
    Py_TYPE(object)->tp_free(object);
}

PyTypeObject row_reader_type = {
    PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "keyfold._native.RowReader",
    .tp_basicsize = sizeof(row_reader_object),
    .tp_new = create_row_reader,
    .tp_dealloc = destroy_row_reader,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = read_next_row,
};
