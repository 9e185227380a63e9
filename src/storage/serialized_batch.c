#include "storage/serialized_batch.h"

#include "base/cpu.h"
#include "data/varlen.h"

constexpr int HAS_NULLS = 1;
constexpr int IS_PACKED = 2;

typedef struct frame_of_reference_column {
    uint64_t base;
    uint32_t offsets[];
} frame_of_reference_column;

static size_t get_packed_size(size_t rows)
{
    return kf_align_to_16(sizeof(frame_of_reference_column) + rows * sizeof(uint32_t));
}

static inline uint64_t load_word(const char *values, size_t row)
{
    uint64_t word;
    memcpy(&word, values + row * sizeof word, sizeof word);
    return word;
}

/* Centres the range on the first value, which avoids a search for the minimum. */
static uint64_t choose_base(const char *values)
{
    return load_word(values, 0) - (UINT64_C(1) << 31);
}

KF_ALWAYS_INLINE bool fits_frame_of_reference(const char *values, size_t rows)
{
    uint64_t base = choose_base(values);
    uint64_t bits = load_word(values, rows - 1) - base;
    if (bits > UINT32_MAX)
        return false;
    for (size_t i = 0; i < rows; i++)
        bits |= load_word(values, i) - base;
    return bits <= UINT32_MAX;
}
KF_DEFINE_AVX2_CLONE(bool, fits_frame_of_reference, (const char *values, size_t rows), values, rows)

KF_ALWAYS_INLINE void encode_frame_of_reference(const char *values, size_t rows,
                                                frame_of_reference_column *restrict to)
{
    uint64_t base = to->base = choose_base(values);
    for (size_t i = 0; i < rows; i++)
        to->offsets[i] = (uint32_t)(load_word(values, i) - base);
}
KF_DEFINE_AVX2_CLONE(void, encode_frame_of_reference,
                     (const char *values, size_t rows, frame_of_reference_column *to), values, rows,
                     to)

KF_ALWAYS_INLINE void decode_frame_of_reference(const frame_of_reference_column *from, size_t rows,
                                                char *restrict values)
{
    for (size_t i = 0; i < rows; i++) {
        uint64_t word = from->base + from->offsets[i];
        memcpy(values + i * sizeof word, &word, sizeof word);
    }
}
KF_DEFINE_AVX2_CLONE(void, decode_frame_of_reference,
                     (const frame_of_reference_column *from, size_t rows, char *values), from, rows,
                     values)

static size_t get_header_size(const kf_schema *schema)
{
    return kf_align_to_16(sizeof(kf_serialized_batch) + schema->count);
}

static size_t get_values_size(const kf_batch *batch, size_t field)
{
    return batch->rows * kf_type_width(batch->schema->fields[field].type);
}

static bool has_nulls(const kf_batch *batch, size_t field)
{
    return batch->columns[field].nulls && batch->schema->fields[field].type.kind != KF_UNUSED;
}

size_t kf_get_serialized_size(const kf_batch *batch, size_t varlen_bytes)
{
    size_t size = get_header_size(batch->schema) + kf_align_to_16(varlen_bytes);
    for (size_t i = 0; i < batch->schema->count; i++)
        size += kf_align_to_16(get_values_size(batch, i)) +
                kf_align_to_16(batch->rows * has_nulls(batch, i));
    return size;
}

size_t kf_find_packable_columns(const kf_batch *batch, bool *is_packed)
{
    size_t rows = batch->rows;
    size_t count = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        is_packed[i] = rows > 0 &&
                       kf_type_width(batch->schema->fields[i].type) == sizeof(uint64_t) &&
                       KF_DISPATCH(fits_frame_of_reference, batch->columns[i].values, rows);
        count += is_packed[i];
    }
    return count * (kf_align_to_16(rows * sizeof(uint64_t)) - get_packed_size(rows));
}

static char *write_aligned(char *to, const void *data, size_t size)
{
    return size ? (char *)memcpy(to, data, size) + kf_align_to_16(size) : to;
}

void kf_serialize_batch(char *to, const kf_batch *batch, const bool *is_packed, size_t size,
                        size_t tag)
{
    const kf_schema *schema = batch->schema;
    kf_serialized_batch *serialized = (kf_serialized_batch *)to;
    *serialized = (kf_serialized_batch){size, (uint32_t)batch->rows, (uint32_t)tag};
    char *at = to + get_header_size(schema);
    for (size_t i = 0; i < schema->count; i++) {
        serialized->column_flags[i] = has_nulls(batch, i) ? HAS_NULLS : 0;
        if (is_packed && is_packed[i]) {
            serialized->column_flags[i] |= IS_PACKED;
            KF_DISPATCH(encode_frame_of_reference, batch->columns[i].values, batch->rows,
                        (frame_of_reference_column *)at);
            at += get_packed_size(batch->rows);
        } else {
            at = write_aligned(at, batch->columns[i].values, get_values_size(batch, i));
        }
        at = write_aligned(at, batch->columns[i].nulls, batch->rows * has_nulls(batch, i));
    }
    for (size_t i = 0; i < schema->count && at < to + size; i++)
        at = kf_varlen_pack(schema->fields[i].type, batch->columns[i].values, batch->rows, at);
}

size_t kf_get_unpack_buffer_size(const kf_serialized_batch *serialized, const kf_schema *schema)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++)
        count += (serialized->column_flags[i] & IS_PACKED) != 0;
    return count * kf_align_to_16(serialized->rows * sizeof(uint64_t));
}

void kf_deserialize_batch(kf_serialized_batch *serialized, kf_batch *batch, char *unpack_buffer)
{
    const kf_schema *schema = batch->schema;
    char *at = (char *)serialized + get_header_size(schema);
    batch->rows = serialized->rows;
    for (size_t i = 0; i < schema->count; i++) {
        size_t size = kf_align_to_16(get_values_size(batch, i));
        batch->columns[i] = (kf_column){at, nullptr};
        if (serialized->column_flags[i] & IS_PACKED) {
            KF_DISPATCH(decode_frame_of_reference, (frame_of_reference_column *)at, batch->rows,
                        unpack_buffer);
            batch->columns[i].values = unpack_buffer;
            unpack_buffer += size;
            size = get_packed_size(batch->rows);
        }
        at += size;
        if (serialized->column_flags[i] & HAS_NULLS) {
            batch->columns[i].nulls = (uint8_t *)at;
            at += kf_align_to_16(batch->rows);
        }
    }
    for (size_t i = 0; i < schema->count; i++)
        if (kf_is_varlen(schema->fields[i].type))
            at = kf_varlen_relocate(schema->fields[i].type, batch->columns[i].values, batch->rows,
                                    at);
}
