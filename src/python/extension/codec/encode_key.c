/* The canonical, order-preserving encoding of keys. */
#include "codec/codec.h"

/* The classes of objects that Python can compare with each other. */
typedef enum comparison_class {
    CLASS_NUMBER = 1,
    CLASS_STRING,
    CLASS_BYTES,
    CLASS_TUPLE,
    CLASS_LIST,
    CLASS_END
} comparison_class;

static void extend_signature(key_traits *traits, comparison_class class)
{
    traits->signature = (traits->signature + class) * UINT64_C(0x9e3779b97f4a7c15);
    traits->signature ^= traits->signature >> 32;
}

/* Whether `key` is a `base`, or of a subclass that compares as it does, as a namedtuple is. */
static inline bool match_type(PyObject *key, PyTypeObject *base, key_traits *traits)
{
    if (Py_IS_TYPE(key, base))
        return true;
    bool is_match =
        Py_TYPE(key)->tp_richcompare == base->tp_richcompare && PyObject_TypeCheck(key, base);
    traits->is_lossy |= is_match;
    return is_match;
}

static bool encode_text(byte_buffer *buffer, uint8_t tag, const char *text, Py_ssize_t size)
{
    if (!reserve_bytes(buffer, 2 * (size_t)size))
        return false;
    uint8_t *to = buffer->data + buffer->size;
    *to++ = tag;
    for (Py_ssize_t i = 0; i < size; i++)
        if ((*to++ = (uint8_t)text[i]) == TAG_END)
            *to++ = TAG_CONTINUATION;
    *to++ = TAG_END;
    buffer->size = (size_t)(to - buffer->data);
    return true;
}

static bool encode_string(byte_buffer *buffer, PyObject *string, key_traits *traits)
{
    extend_signature(traits, CLASS_STRING);
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(string, &size);
    if (text)
        return encode_text(buffer, TAG_KEY_STRING, text, size);
    PyErr_Clear();
    traits->is_lossy = true;
    SCOPED PyObject *bytes = PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass");
    return bytes && encode_text(buffer, TAG_KEY_STRING, PyBytes_AS_STRING(bytes), Py_SIZE(bytes));
}

static bool encode_big_integer(byte_buffer *buffer, PyObject *integer, bool is_negative)
{
    SCOPED PyObject *hexadecimal = PyNumber_ToBase(integer, 16);
    Py_ssize_t size;
    const char *digits = hexadecimal ? PyUnicode_AsUTF8AndSize(hexadecimal, &size) : nullptr;
    if (!digits || !reserve_bytes(buffer, (size_t)size))
        return false;
    put_byte(buffer, is_negative ? TAG_NEGATIVE_BIG_INTEGER : TAG_POSITIVE_BIG_INTEGER);
    size_t start = buffer->size;
    put_big_endian(buffer, (uint64_t)size);
    put_bytes(buffer, digits, (size_t)size);
    for (size_t i = start; is_negative && i < buffer->size; i++)
        buffer->data[i] = ~buffer->data[i];
    return true;
}

static bool encode_integer(byte_buffer *buffer, PyObject *integer, key_traits *traits)
{
    extend_signature(traits, CLASS_NUMBER);
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (overflow) {
        traits->is_lossy = true;
        return encode_big_integer(buffer, integer, overflow < 0);
    }
    put_integer(buffer, value);
    return true;
}

static bool encode_opaque(byte_buffer *buffer, PyObject *key, key_traits *traits)
{
    traits->is_lossy = traits->is_opaque = traits->is_unordered = true;
    put_byte(buffer, TAG_OPAQUE);
    if (traits->purpose == KEY_FOR_ORDER)
        return true;
    SCOPED PyObject *hash = PyObject_CallOneArg(codec.hash_opaque_key, key);
    if (hash)
        put_big_endian(buffer, PyLong_AsUnsignedLongLongMask(hash));
    return !PyErr_Occurred();
}

static bool encode_float(byte_buffer *buffer, PyObject *key, key_traits *traits)
{
    double value = PyFloat_AS_DOUBLE(key);
    if (isnan(value))
        return encode_opaque(buffer, key, traits);
    if (isfinite(value) && value == floor(value)) {
        traits->is_lossy = true;
        SCOPED PyObject *integer = PyLong_FromDouble(value);
        return integer && encode_integer(buffer, integer, traits);
    }
    extend_signature(traits, CLASS_NUMBER);
    if (isinf(value)) {
        put_byte(buffer, value < 0 ? TAG_NEGATIVE_INFINITY : TAG_POSITIVE_INFINITY);
        return true;
    }
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_integer(buffer, (int64_t)floor(value));
    put_byte(buffer, TAG_CONTINUATION);
    put_big_endian(buffer, value < 0 ? ~bits : bits | UINT64_C(1) << 63);
    return true;
}

static bool encode_sequence(byte_buffer *buffer, PyObject *sequence, key_traits *traits)
{
    if (Py_EnterRecursiveCall(" while encoding a key"))
        return false;
    extend_signature(traits, PyList_Check(sequence) ? CLASS_LIST : CLASS_TUPLE);
    put_byte(buffer, TAG_KEY_TUPLE);
    bool is_ok = true;
    for (Py_ssize_t i = 0; is_ok && i < Py_SIZE(sequence); i++) {
        SCOPED PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
        is_ok = encode_key(buffer, item, traits);
    }
    Py_LeaveRecursiveCall();
    if (!is_ok || !reserve_bytes(buffer, 0))
        return false;
    extend_signature(traits, CLASS_END);
    put_byte(buffer, TAG_END);
    return true;
}

static bool encode_other(byte_buffer *buffer, PyObject *key, key_traits *traits)
{
    traits->is_lossy = true;
    if (traits->purpose == KEY_FOR_ORDER && PyList_CheckExact(key))
        return encode_sequence(buffer, key, traits);
    SCOPED PyObject *equivalent = PyObject_CallOneArg(codec.normalize_key, key);
    if (!equivalent)
        return false;
    return equivalent == key ? encode_opaque(buffer, key, traits)
                             : encode_key(buffer, equivalent, traits);
}

bool encode_key(byte_buffer *buffer, PyObject *key, key_traits *traits)
{
    if (!reserve_bytes(buffer, 0))
        return false;
    if (match_type(key, &PyLong_Type, traits))
        return encode_integer(buffer, key, traits);
    if (match_type(key, &PyUnicode_Type, traits))
        return encode_string(buffer, key, traits);
    if (match_type(key, &PyTuple_Type, traits))
        return encode_sequence(buffer, key, traits);
    if (match_type(key, &PyFloat_Type, traits))
        return encode_float(buffer, key, traits);
    if (match_type(key, &PyBytes_Type, traits)) {
        extend_signature(traits, CLASS_BYTES);
        return encode_text(buffer, TAG_KEY_BYTES, PyBytes_AS_STRING(key), Py_SIZE(key));
    }
    if (key != Py_None)
        return encode_other(buffer, key, traits);
    traits->is_unordered = true;
    put_byte(buffer, TAG_NONE);
    return true;
}
