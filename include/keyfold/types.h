/* Types, schemas, and columnar batches, the format in which records are processed. Nothing here is
 * collective, and nothing here owns memory. */
#ifndef KEYFOLD_TYPES_H
#define KEYFOLD_TYPES_H

#include <keyfold/status.h>

#include <string.h>

KF_BEGIN_API

typedef enum kf_kind {
    KF_UNUSED, /* a field that no later step reads; its column has no values */
    KF_NULL,   /* a column of only nulls, which matches any type; stored as KF_BOOL */
    KF_BOOL,   /* one byte, 0 or 1 */
    KF_INT8,
    KF_INT16,
    KF_INT32,
    KF_INT64,
    KF_UINT8,
    KF_UINT16,
    KF_UINT32,
    KF_UINT64,
    KF_FLOAT32,
    KF_FLOAT64,
    KF_STRING,      /* kf_string, UTF-8 */
    KF_BYTES,       /* kf_string */
    KF_DATE,        /* int32_t: days since 1970-01-01 */
    KF_TIMESTAMP,   /* int64_t: microseconds since 1970-01-01T00:00:00Z, without leap seconds */
    KF_TIMESTAMP_NS /* int64_t: the same in nanoseconds */
} kf_kind;

/* Written "float64", "float64[3]" or "list<float64[3]>". */
typedef struct kf_type {
    kf_kind kind;
    uint32_t length; /* above 0: a fixed-length array of this many numbers */
    uint32_t depth;  /* above 0: a kf_list of the above, nested to this depth */
} kf_type;

typedef struct kf_field {
    const char *name;
    kf_type type;
    uint32_t provenance; /* private to the library */
} kf_field;

typedef struct kf_schema {
    kf_field *fields;
    size_t count;
    size_t key_count; /* the number of leading fields that form the key */
} kf_schema;

enum {
    KF_SHORT_STRING = 15
};

/* A string of up to KF_SHORT_STRING bytes is stored inline, padded with zeros, with its size in the
 * last byte, so that it compares as two 64-bit words. A longer one is borrowed. Neither ends in
 * NUL. All zeros is the empty string. */
typedef union kf_string {
    uint64_t words[2];
    char bytes[16];
    const char *borrowed;
} kf_string;

static inline bool kf_string_is_short(const kf_string *string)
{
    return string->words[1] >> 63 == 0;
}

static inline size_t kf_string_size(const kf_string *string)
{
    return kf_string_is_short(string) ? string->words[1] >> 56 : string->words[1] << 1 >> 1;
}

/* Valid while both *string and what it borrows are. */
static inline const char *kf_string_data(const kf_string *string)
{
    return kf_string_is_short(string) ? string->bytes : string->borrowed;
}

/* Borrows data if it is longer than KF_SHORT_STRING. */
static inline kf_string kf_string_of(const char *data, size_t size)
{
    kf_string string = {{0, 0}};
    if (size > KF_SHORT_STRING) {
        string.borrowed = data;
        string.words[1] = size | UINT64_C(1) << 63;
    } else if (size > 0) {
        memcpy(string.bytes, data, size);
        string.bytes[15] = (char)size;
    }
    return string;
}

/* An array of values, and a null mask with one byte for each, which is 1 for a null. `nulls` may be
 * NULL if there are none. The value of a null is all zeros. */
typedef struct kf_column {
    void *values;
    uint8_t *nulls;
} kf_column;

typedef struct kf_list {
    kf_column items;
    size_t count;
} kf_list;

enum {
    KF_BATCH_ROWS = 2048
};

/* Up to KF_BATCH_ROWS records of one partition. A function that receives a batch borrows it,
 * read-only, until it returns. */
typedef struct kf_batch {
    const kf_schema *schema;
    kf_column *columns; /* one for each field */
    size_t rows;
    size_t partition;
} kf_batch;

/* The size in bytes of one value in a column. */
size_t kf_type_width(kf_type type);

typedef struct kf_type_text {
    char text[96];
} kf_type_text;

/* The type's name as text: kf_type_name(type).text. */
kf_type_text kf_type_name(kf_type type);

KF_END_API

#endif
