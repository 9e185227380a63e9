/* The stream is from kf_to_arrow(), so its offsets are 64-bit, and no array is a slice. */
#include "columns.h"

#include "../errors.h"
#include "arrow.h"

enum column_item {
    ITEM_NAME,
    ITEM_FORMAT,
    ITEM_VALUES,
    ITEM_NULLS,
    ITEM_CHILDREN
};

static bool is_string_format(const char *format)
{
    return *format == 'U' || *format == 'Z';
}

/* The bytes of a fixed-width value; 0 for any other format. */
static size_t get_value_width(const char *format)
{
    if (strchr("cC", *format))
        return 1;
    if (strchr("sS", *format))
        return 2;
    if (strchr("iIf", *format) || strcmp(format, "tdD") == 0)
        return 4;
    return strchr("lLgt", *format) ? 8 : 0;
}

static PyObject *create_column(const struct ArrowSchema *schema)
{
    SCOPED PyObject *children = PyList_New(schema->n_children);
    for (Py_ssize_t i = 0; children && i < schema->n_children; i++) {
        PyObject *child = create_column(schema->children[i]);
        if (!child)
            return nullptr;
        PyList_SET_ITEM(children, i, child);
    }
    return Py_BuildValue("ssNNO", schema->name, schema->format,
                         is_string_format(schema->format) ? PyList_New(0)
                                                          : PyByteArray_FromStringAndSize("", 0),
                         PyByteArray_FromStringAndSize("", 0), children);
}

/* Returns the `size` new bytes at the end of `bytes`, or nullptr. */
static char *extend_bytes(PyObject *bytes, size_t size)
{
    Py_ssize_t previous_size = PyByteArray_GET_SIZE(bytes);
    return PyByteArray_Resize(bytes, previous_size + (Py_ssize_t)size) < 0
               ? nullptr
               : PyByteArray_AS_STRING(bytes) + previous_size;
}

static bool append_bits(PyObject *bytes, const uint8_t *bits, size_t count, bool inverts)
{
    char *flags = extend_bytes(bytes, count);
    if (flags && !bits)
        memset(flags, 0, count);
    for (size_t i = 0; flags && bits && i < count; i++)
        flags[i] = (char)((bits[i / 8] >> i % 8 & 1) ^ inverts);
    return flags != nullptr;
}

static bool append_strings(PyObject *list, const struct ArrowArray *array, bool is_utf8)
{
    const int64_t *offsets = array->buffers[1];
    for (int64_t i = 0; i < array->length; i++) {
        SCOPED PyObject *string =
            (is_utf8 ? PyUnicode_FromStringAndSize : PyBytes_FromStringAndSize)(
                (const char *)array->buffers[2] + offsets[i], offsets[i + 1] - offsets[i]);
        if (!string || PyList_Append(list, string) < 0)
            return false;
    }
    return true;
}

static bool append_values(PyObject *values, const char *format, const struct ArrowArray *array)
{
    size_t count = (size_t)array->length;
    if (is_string_format(format))
        return append_strings(values, array, *format == 'U');
    if (*format == 'b')
        return append_bits(values, array->buffers[1], count, false);
    bool is_list = strcmp(format, "+L") == 0;
    size_t size = count * (is_list ? sizeof(int64_t) : get_value_width(format));
    char *to = extend_bytes(values, size);
    if (!to || size == 0)
        return to != nullptr;
    const int64_t *from = array->buffers[1];
    if (!is_list)
        memcpy(to, from, size);
    for (size_t i = 0; is_list && i < count; i++)
        ((int64_t *)to)[i] = from[i + 1] - from[i];
    return true;
}

static bool append_array(PyObject *column, const struct ArrowSchema *schema,
                         const struct ArrowArray *array)
{
    if (!append_bits(PyTuple_GET_ITEM(column, ITEM_NULLS),
                     array->n_buffers > 0 ? array->buffers[0] : nullptr, (size_t)array->length,
                     true) ||
        !append_values(PyTuple_GET_ITEM(column, ITEM_VALUES), schema->format, array))
        return false;
    PyObject *children = PyTuple_GET_ITEM(column, ITEM_CHILDREN);
    for (Py_ssize_t i = 0; i < array->n_children; i++)
        if (!append_array(PyList_GET_ITEM(children, i), schema->children[i], array->children[i]))
            return false;
    return true;
}

static bool check_stream_result(struct ArrowArrayStream *stream, int error_number)
{
    if (error_number)
        raise_library_error(stream->get_last_error(stream));
    return error_number == 0;
}

PyObject *read_columns(PyObject *, PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE_NAME);
    struct ArrowSchema schema;
    if (!stream || !check_stream_result(stream, stream->get_schema(stream, &schema)))
        return nullptr;
    SCOPED PyObject *root = create_column(&schema);
    struct ArrowArray array;
    while (!PyErr_Occurred() && PyErr_CheckSignals() == 0 &&
           check_stream_result(stream, stream->get_next(stream, &array)) && array.release) {
        append_array(root, &schema, &array);
        array.release(&array);
    }
    schema.release(&schema);
    return PyErr_Occurred() ? nullptr : Py_NewRef(PyTuple_GET_ITEM(root, ITEM_CHILDREN));
}
