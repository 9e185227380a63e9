/* Encodes Python objects as cells, and decodes them. format.h describes the cells. */
#ifndef KFPY_CODEC_CODEC_H
#define KFPY_CODEC_CODEC_H

#include "codec/format.h"

typedef enum key_purpose {
    KEY_FOR_EQUALITY, /* the key must be hashable */
    KEY_FOR_ORDER
} key_purpose;

/* What encode_key() found. Set `purpose`, and leave the rest zero. */
typedef struct key_traits {
    key_purpose purpose;
    bool is_lossy;      /* the cell does not decode to the key's exact types */
    bool is_opaque;     /* the cell has only a hash of some part of the key */
    bool is_unordered;  /* the key contains None, or is opaque */
    uint64_t signature; /* a hash of the key's structure: keys with equal ones are comparable */
} key_traits;

/* Each appends one cell. */
bool encode_key(byte_buffer *buffer, PyObject *key, key_traits *traits);
bool encode_value(byte_buffer *buffer, PyObject *value);
bool encode_value_with_key(byte_buffer *buffer, PyObject *value, PyObject *key, bool is_opaque);

/* Each returns a new reference. `value_cell` is nullptr if the row has none. */
PyObject *decode_value(const kf_string *cell);
PyObject *decode_key(const kf_string *key_cell, const kf_string *value_cell);

static inline bool has_opaque_key(const kf_string *value_cell)
{
    return *kf_string_data(value_cell) == TAG_WITH_OPAQUE_KEY;
}

/* Whether `buffer` holds exactly this cell. */
static inline bool is_equal_cell(const byte_buffer *buffer, const kf_string *cell)
{
    return buffer->size == kf_string_size(cell) &&
           memcmp(buffer->data, kf_string_data(cell), buffer->size) == 0;
}

/* Replaces the contents of `buffer`. */
static inline bool copy_cell(byte_buffer *buffer, const kf_string *cell)
{
    buffer->size = 0;
    if (!reserve_bytes(buffer, kf_string_size(cell)))
        return false;
    put_bytes(buffer, kf_string_data(cell), kf_string_size(cell));
    return true;
}

/* A function of the module. */
PyObject *set_codec_hooks(PyObject *module, PyObject *arguments);

#endif
