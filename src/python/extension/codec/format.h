/* The binary format of Python objects in `bytes` columns. A cell is a tag and its payload.
 *
 * A *value* cell decodes to an equal object of the same type. A *key* cell is canonical: equal keys
 * have equal cells (1, 1.0 and True), and cells of comparable keys compare as the keys do. Ordinary
 * cells fit in the 15 bytes that a kf_string holds inline. No cell outlives the process. */
#ifndef KFPY_CODEC_FORMAT_H
#define KFPY_CODEC_FORMAT_H

#include "reference.h"

#include <keyfold/types.h>

#include <endian.h>

/* The tags of numbers are in numerical order. */
enum : uint8_t {
    TAG_END, /* of a key's string or tuple */
    TAG_NONE,

    /* Values only. A length is an encoded integer. */
    TAG_FALSE,
    TAG_TRUE,
    TAG_FLOAT,  /* 8 bytes */
    TAG_STRING, /* length, UTF-8 */
    TAG_BYTES,  /* length, bytes */
    TAG_TUPLE,  /* length, items */
    TAG_LIST,   /* length, items */
    TAG_PICKLE, /* the rest of the cell */

    /* A value whose key cell does not decode to the original key: the uint32 size of the original
     * key as a value, that key, and the value. */
    TAG_WITH_KEY,
    TAG_WITH_OPAQUE_KEY, /* the same, where unequal keys may have the same key cell */

    /* Keys only. In text, a zero byte is followed by TAG_CONTINUATION. */
    TAG_KEY_STRING, /* UTF-8, TAG_END */
    TAG_KEY_BYTES,  /* bytes, TAG_END */
    TAG_KEY_TUPLE,  /* items, TAG_END */
    TAG_OPAQUE,     /* 8 bytes of hash */
    TAG_NEGATIVE_INFINITY,
    TAG_NEGATIVE_BIG_INTEGER, /* as the positive one, with all bits inverted */

    /* An int64 of n big-endian bytes has the tag TAG_ZERO + n, or TAG_ZERO - n if it is negative.
     * A key with a fraction is its floor, TAG_CONTINUATION, and the float's bits in order. */
    TAG_ZERO = TAG_NEGATIVE_BIG_INTEGER + 9,

    TAG_POSITIVE_BIG_INTEGER = TAG_ZERO + 9, /* 8 bytes of length, hexadecimal digits */
    TAG_POSITIVE_INFINITY,
    TAG_CONTINUATION = 0xff
};

/* Python functions for what the format does not cover; see set_codec_hooks in _native.pyi. */
typedef struct codec_hooks {
    PyObject *dump_object, *load_object, *normalize_key, *hash_opaque_key;
} codec_hooks;

extern codec_hooks codec;

/* Encoded cells. Functions that append return false with an exception set. */
typedef struct byte_buffer {
    uint8_t *data;
    size_t size, capacity;
} byte_buffer;

/* reserve_bytes() guarantees this many more bytes, for tags, numbers and whole-word accesses. */
constexpr size_t BUFFER_PADDING = 32;

bool grow_buffer(byte_buffer *buffer, size_t size);

static inline bool reserve_bytes(byte_buffer *buffer, size_t size)
{
    return buffer->size + size + BUFFER_PADDING <= buffer->capacity || grow_buffer(buffer, size);
}

/* The put_ functions write to reserved bytes. */

static inline void put_byte(byte_buffer *buffer, uint8_t byte)
{
    buffer->data[buffer->size++] = byte;
}

static inline void put_bytes(byte_buffer *buffer, const void *data, size_t size)
{
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

static inline void put_big_endian(byte_buffer *buffer, uint64_t word)
{
    put_bytes(buffer, &(uint64_t){htobe64(word)}, sizeof word);
}

static inline void put_integer(byte_buffer *buffer, int64_t value)
{
    uint64_t magnitude = value < 0 ? ~(uint64_t)value | 1 : (uint64_t)value;
    int size = magnitude ? 8 - __builtin_clzll(magnitude) / 8 : 0;
    uint8_t *to = buffer->data + buffer->size;
    to[0] = value < 0 ? TAG_ZERO - size : TAG_ZERO + size;
    memcpy(to + 1, &(uint64_t){htobe64((uint64_t)value << ((64 - 8 * size) & 63))}, sizeof value);
    buffer->size += 1 + (size_t)size;
}

#endif
