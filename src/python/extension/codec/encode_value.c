/* A value is encoded natively if all of it can be, and is otherwise pickled as a whole. */
#include "codec/codec.h"

constexpr int MAX_DEPTH = 16;

typedef enum encoding_result {
    ENCODED,
    NEEDS_PICKLE,
    RAISED
} encoding_result;

static encoding_result encode_text(byte_buffer *buffer, uint8_t tag, const char *data,
                                   Py_ssize_t size)
{
    if (!reserve_bytes(buffer, (size_t)size))
        return RAISED;
    put_byte(buffer, tag);
    put_integer(buffer, size);
    put_bytes(buffer, data, (size_t)size);
    return ENCODED;
}

static encoding_result encode_natively(byte_buffer *buffer, PyObject *value, int depth);

static encoding_result encode_sequence(byte_buffer *buffer, uint8_t tag, PyObject *sequence,
                                       int depth)
{
    put_byte(buffer, tag);
    put_integer(buffer, Py_SIZE(sequence));
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    encoding_result result = depth < MAX_DEPTH ? ENCODED : NEEDS_PICKLE;
    for (Py_ssize_t i = 0; result == ENCODED && i < Py_SIZE(sequence); i++)
        result = encode_natively(buffer, items[i], depth + 1);
    return result;
}

static encoding_result encode_natively(byte_buffer *buffer, PyObject *value, int depth)
{
    if (!reserve_bytes(buffer, 0))
        return RAISED;
    if (PyLong_CheckExact(value)) {
        int overflow;
        put_integer(buffer, PyLong_AsLongLongAndOverflow(value, &overflow));
        return overflow ? NEEDS_PICKLE : ENCODED;
    }
    if (PyUnicode_CheckExact(value)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(value, &size);
        if (text)
            return encode_text(buffer, TAG_STRING, text, size);
        PyErr_Clear(); /* a lone surrogate */
        return NEEDS_PICKLE;
    }
    if (PyFloat_CheckExact(value)) {
        put_byte(buffer, TAG_FLOAT);
        put_bytes(buffer, &(double){PyFloat_AS_DOUBLE(value)}, sizeof(double));
        return ENCODED;
    }
    if (PyTuple_CheckExact(value))
        return encode_sequence(buffer, TAG_TUPLE, value, depth);
    /* A list with other references may occur twice in the value, which only pickle preserves. */
    if (PyList_CheckExact(value) && (depth == 0 || Py_REFCNT(value) == 1))
        return encode_sequence(buffer, TAG_LIST, value, depth);
    if (PyBytes_CheckExact(value))
        return encode_text(buffer, TAG_BYTES, PyBytes_AS_STRING(value), Py_SIZE(value));
    if (value != Py_None && !PyBool_Check(value))
        return NEEDS_PICKLE;
    put_byte(buffer, value == Py_None ? TAG_NONE : value == Py_True ? TAG_TRUE : TAG_FALSE);
    return ENCODED;
}

bool encode_value(byte_buffer *buffer, PyObject *value)
{
    size_t start = buffer->size;
    encoding_result result = encode_natively(buffer, value, 0);
    if (result != NEEDS_PICKLE)
        return result == ENCODED;
    buffer->size = start;
    SCOPED PyObject *pickled = PyObject_CallOneArg(codec.dump_object, value);
    char *data;
    Py_ssize_t size;
    if (!pickled || PyBytes_AsStringAndSize(pickled, &data, &size) < 0 ||
        !reserve_bytes(buffer, (size_t)size))
        return false;
    put_byte(buffer, TAG_PICKLE);
    put_bytes(buffer, data, (size_t)size);
    return true;
}

bool encode_value_with_key(byte_buffer *buffer, PyObject *value, PyObject *key, bool is_opaque)
{
    if (!reserve_bytes(buffer, 0))
        return false;
    put_byte(buffer, is_opaque ? TAG_WITH_OPAQUE_KEY : TAG_WITH_KEY);
    size_t key_start = buffer->size += sizeof(uint32_t);
    if (!encode_value(buffer, key))
        return false;
    size_t key_size = buffer->size - key_start;
    if (key_size > UINT32_MAX) {
        PyErr_Format(PyExc_OverflowError, "a key of %zu bytes exceeds the limit of 4 GiB",
                     key_size);
        return false;
    }
    memcpy(buffer->data + key_start - sizeof(uint32_t), &(uint32_t){key_size}, sizeof(uint32_t));
    return encode_value(buffer, value);
}
