/* A batch serialized as contiguous bytes, the only format in which records are stored and sent. It
 * consists of a header with a flag byte for each field, then each column's values and null mask,
 * then the varlen data.
 *
 * Each part starts at a multiple of 16, and is read in place. The exception is a *packed* column:
 * 8-byte values in a small range, in frame-of-reference encoding as a base and 4-byte offsets. */
#ifndef KF_STORAGE_SERIALIZED_BATCH_H
#define KF_STORAGE_SERIALIZED_BATCH_H

#include "data/column.h"

typedef struct kf_serialized_batch {
    uint64_t size; /* in bytes, including the header */
    uint32_t rows;
    uint32_t tag; /* the partition in a batch store; the schema index in a shuffle */
    uint8_t column_flags[];
} kf_serialized_batch;

static inline size_t kf_align_to_16(size_t size)
{
    return (size + 15) & ~(size_t)15;
}

/* The size if no column is packed. */
size_t kf_get_serialized_size(const kf_batch *batch, size_t varlen_bytes);

/* Sets is_packed[i] if field i allows frame-of-reference encoding. Returns the bytes that this
 * would save. */
size_t kf_find_packable_columns(const kf_batch *batch, bool *is_packed);

/* Serializes `batch` into `size` bytes at `to`. If `is_packed` is nullptr, no column is packed. */
void kf_serialize_batch(char *to, const kf_batch *batch, const bool *is_packed, size_t size,
                        size_t tag);

/* The decoded size of the packed columns. */
size_t kf_get_unpack_buffer_size(const kf_serialized_batch *serialized, const kf_schema *schema);

/* Deserializes in place: points `batch`, whose schema and column array are set, into `serialized`,
 * and relocates the pointers of its strings and lists. Packed columns are decoded into
 * `unpack_buffer`. */
void kf_deserialize_batch(kf_serialized_batch *serialized, kf_batch *batch, char *unpack_buffer);

#endif
