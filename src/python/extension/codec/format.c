#include "codec/codec.h"

codec_hooks codec;

PyObject *set_codec_hooks(PyObject *, PyObject *arguments)
{
    if (!PyArg_ParseTuple(arguments, "OOOO", &codec.dump_object, &codec.load_object,
                          &codec.normalize_key, &codec.hash_opaque_key))
        return nullptr;
    Py_INCREF(arguments); /* keeps the functions alive until the process ends */
    Py_RETURN_NONE;
}

bool grow_buffer(byte_buffer *buffer, size_t size)
{
    size_t capacity = Py_MAX(2 * buffer->capacity, buffer->size + size + BUFFER_PADDING);
    uint8_t *data = PyMem_Realloc(buffer->data, capacity);
    if (!data) {
        PyErr_NoMemory();
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}
