/* Decodes cells. They come only from this process's peers, so they are not validated. */
#include "codec/codec.h"

typedef struct cursor {
    const uint8_t *next, *end;
} cursor;

static cursor open_cell(const kf_string *cell)
{
    const uint8_t *data = (const uint8_t *)kf_string_data(cell);
    return (cursor){data, data + kf_string_size(cell)};
}

static bool skip_tag(cursor *input, uint8_t tag)
{
    bool is_match = input->next < input->end && *input->next == tag;
    input->next += is_match;
    return is_match;
}

static uint64_t read_big_endian(cursor *input, int size, uint64_t high_bits)
{
    for (int i = 0; i < size; i++)
        high_bits = high_bits << 8 | *input->next++;
    return high_bits;
}

static int64_t read_integer(cursor *input, uint8_t tag)
{
    return (int64_t)(tag < TAG_ZERO ? read_big_endian(input, TAG_ZERO - tag, UINT64_MAX)
                                    : read_big_endian(input, tag - TAG_ZERO, 0));
}

static Py_ssize_t read_length(cursor *input)
{
    uint8_t tag = *input->next++;
    return read_integer(input, tag);
}

static PyObject *decode_number(cursor *input, uint8_t tag)
{
    int64_t integer = read_integer(input, tag);
    if (!skip_tag(input, TAG_CONTINUATION))
        return PyLong_FromLongLong(integer);
    uint64_t bits = read_big_endian(input, sizeof bits, 0);
    bits = integer < 0 ? ~bits : bits << 1 >> 1;
    double value;
    memcpy(&value, &bits, sizeof value);
    return PyFloat_FromDouble(value);
}

static PyObject *make_text(const void *data, Py_ssize_t size, bool is_string)
{
    return is_string ? PyUnicode_DecodeUTF8(data, size, nullptr)
                     : PyBytes_FromStringAndSize(data, size);
}

static PyObject *decode_value_text(cursor *input, bool is_string)
{
    Py_ssize_t size = read_length(input);
    input->next += size;
    return make_text(input->next - size, size, is_string);
}

static PyObject *decode_key_text(cursor *input, bool is_string)
{
    const uint8_t *start = input->next;
    Py_ssize_t size = (Py_ssize_t)strlen((const char *)start);
    input->next += size + 1;
    if (!skip_tag(input, TAG_CONTINUATION))
        return make_text(start, size, is_string);

    uint8_t *unescaped = PyMem_Malloc((size_t)(input->end - start));
    if (!unescaped)
        return PyErr_NoMemory();
    input->next = start;
    size = 0;
    while ((unescaped[size] = *input->next++) != TAG_END || skip_tag(input, TAG_CONTINUATION))
        size++;
    PyObject *text = make_text(unescaped, size, is_string);
    PyMem_Free(unescaped);
    return text;
}

static PyObject *decode_object(cursor *input);

static PyObject *decode_sequence(cursor *input, bool is_list)
{
    Py_ssize_t length = read_length(input);
    SCOPED PyObject *sequence = is_list ? PyList_New(length) : PyTuple_New(length);
    for (Py_ssize_t i = 0; sequence && i < length; i++)
        if (!(PySequence_Fast_ITEMS(sequence)[i] = decode_object(input)))
            return nullptr;
    return Py_XNewRef(sequence);
}

static PyObject *decode_key_tuple(cursor *input)
{
    SCOPED PyObject *items = PyList_New(0);
    while (items && !skip_tag(input, TAG_END)) {
        SCOPED PyObject *item = decode_object(input);
        if (!item || PyList_Append(items, item) < 0)
            return nullptr;
    }
    return items ? PyList_AsTuple(items) : nullptr;
}

static PyObject *decode_pickle(cursor *input)
{
    SCOPED PyObject *pickled = make_text(input->next, input->end - input->next, false);
    return pickled ? PyObject_CallOneArg(codec.load_object, pickled) : nullptr;
}

static PyObject *decode_object(cursor *input)
{
    uint8_t tag = *input->next++;
    if (tag > TAG_NEGATIVE_BIG_INTEGER && tag < TAG_POSITIVE_BIG_INTEGER)
        return decode_number(input, tag);
    switch (tag) {
    case TAG_NONE:
        Py_RETURN_NONE;
    case TAG_FALSE:
    case TAG_TRUE:
        return PyBool_FromLong(tag == TAG_TRUE);
    case TAG_FLOAT:
        double value;
        memcpy(&value, input->next, sizeof value);
        input->next += sizeof value;
        return PyFloat_FromDouble(value);
    case TAG_NEGATIVE_INFINITY:
    case TAG_POSITIVE_INFINITY:
        return PyFloat_FromDouble(tag == TAG_POSITIVE_INFINITY ? INFINITY : -INFINITY);
    case TAG_STRING:
    case TAG_BYTES:
        return decode_value_text(input, tag == TAG_STRING);
    case TAG_KEY_STRING:
    case TAG_KEY_BYTES:
        return decode_key_text(input, tag == TAG_KEY_STRING);
    case TAG_TUPLE:
    case TAG_LIST:
        return decode_sequence(input, tag == TAG_LIST);
    case TAG_KEY_TUPLE:
        return decode_key_tuple(input);
    case TAG_PICKLE:
        return decode_pickle(input);
    default:
        return PyErr_Format(PyExc_SystemError, "a cell with tag %d cannot be decoded", tag);
    }
}

/* If the value cell contains the original key, points `key` at that and `value` past it. */
static void split_original_key(cursor *value, cursor *key)
{
    if (!skip_tag(value, TAG_WITH_KEY) && !skip_tag(value, TAG_WITH_OPAQUE_KEY))
        return;
    uint32_t key_size;
    memcpy(&key_size, value->next, sizeof key_size);
    key->next = value->next + sizeof key_size;
    key->end = value->next = key->next + key_size;
}

PyObject *decode_value(const kf_string *cell)
{
    cursor value = open_cell(cell), key;
    split_original_key(&value, &key);
    return decode_object(&value);
}

PyObject *decode_key(const kf_string *key_cell, const kf_string *value_cell)
{
    cursor key = open_cell(key_cell);
    if (value_cell) {
        cursor value = open_cell(value_cell);
        split_original_key(&value, &key);
    }
    return decode_object(&key);
}
