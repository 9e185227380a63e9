#include "formats/hdf5/native/writer/string_buffer.h"

#include "formats/hdf5/native/layout/fixed_length_strings.h"
#include "storage/serialized_batch.h"

constexpr int OVERRUN_BYTES = sizeof(kf_string);

/* Followed by fixed-length strings, or if `width` is 0, by each string's size and then all their
 * bytes. */
typedef struct string_block {
    uint64_t size;
    uint32_t count, width;
    uint32_t sizes[];
} string_block;

bool kf_should_use_fixed_length(kf_column_totals totals, kf_column_maxima maxima,
                                uint64_t tolerated_bytes)
{
    uint64_t fixed_size = totals.values * maxima.max_string_size;
    uint64_t variable_size = totals.values * sizeof(uint64_t) + totals.items;
    return !maxima.ends_in_nul && maxima.max_string_size <= KF_MAX_FIXED_STRING_BYTES &&
           (fixed_size <= variable_size + variable_size / 2 ||
            fixed_size - totals.items <= tolerated_bytes);
}

static char *get_block_bytes(string_block *block)
{
    return (char *)(block->sizes + (block->width ? 0 : block->count));
}

static size_t get_block_size(size_t count, size_t width, size_t bytes)
{
    return kf_align_to_16(sizeof(string_block) + OVERRUN_BYTES +
                          (width ? count * width : count * sizeof(uint32_t) + bytes));
}

/* Returns whether any string ends in a NUL. */
static bool fill_variable_length(string_block *block, const kf_string *strings)
{
    char *to = get_block_bytes(block);
    bool ends_in_nul = false;
    for (size_t i = 0, count = block->count; i < count; i++) {
        size_t size = kf_string_size(&strings[i]);
        const char *data = kf_string_data(&strings[i]);
        block->sizes[i] = (uint32_t)size;
        ends_in_nul |= (size > 0) & (data[size - (size > 0)] == '\0');
        /* An inline string is copied with a single 16-byte move. */
        kf_copy_long_string(to, data, KF_MAX(size, sizeof *strings));
        to += size;
    }
    return ends_in_nul;
}

static kf_status buffer_block(kf_column_writer *writer, const kf_string *strings, size_t count,
                              size_t bytes)
{
    kf_column_maxima *maxima = &writer->maxima;
    bool is_fixed_length = writer->level->type.kind == KF_STRING &&
                           kf_should_use_fixed_length((kf_column_totals){count, bytes}, *maxima, 0);
    size_t width = is_fixed_length ? KF_MAX(maxima->max_string_size, 1) : 0;
    size_t size = get_block_size(count, width, bytes);
    string_block *block = (string_block *)kf_spool_reserve(&writer->strings, size);
    if (!block)
        return writer->strings.env->error.status;
    *block = (string_block){size, (uint32_t)count, (uint32_t)width};
    maxima->ends_in_nul |=
        is_fixed_length ? kf_encode_fixed_length(strings, count, width, get_block_bytes(block))
                        : fill_variable_length(block, strings);
    bool needs_reencoding = is_fixed_length && maxima->ends_in_nul;
    kf_spool_commit(&writer->strings, needs_reencoding ? 0 : size);
    return needs_reencoding ? buffer_block(writer, strings, count, bytes) : KF_OK;
}

kf_status kf_buffer_strings(kf_column_writer *writer, const kf_string *strings, size_t count)
{
    size_t byte_limit = writer->arrays[KF_VALUES].context->segment_bytes;
    size_t max_count = KF_MIN(byte_limit / sizeof *strings, KF_BATCH_ROWS);
    for (size_t offset = 0, chunk_size; offset < count; offset += chunk_size) {
        chunk_size = KF_MIN(count - offset, max_count);
        kf_string_sizes sizes = kf_measure_strings(strings + offset, chunk_size);
        while (chunk_size > 1 && sizes.bytes > byte_limit) {
            max_count = chunk_size /= 2;
            sizes = kf_measure_strings(strings + offset, chunk_size);
        }
        if (sizes.max_size > UINT32_MAX)
            return kf_fail(writer->strings.env, KF_EDATA, "\"%s\" holds a value of 4 GiB or more",
                           writer->level->path);
        writer->totals.items += sizes.bytes;
        writer->maxima.max_string_size = KF_MAX(writer->maxima.max_string_size, sizes.max_size);
        KF_TRY(buffer_block(writer, strings + offset, chunk_size, sizes.bytes));
    }
    return KF_OK;
}

static void decode_block(string_block *block, kf_string *strings)
{
    const char *from = get_block_bytes(block);
    if (block->width)
        kf_decode_fixed_length(from, block->width, block->count, strings);
    else
        for (size_t i = 0; i < block->count; from += block->sizes[i++])
            strings[i] = kf_string_of_padded(from, block->sizes[i]);
}

static kf_status append_fixed_length(kf_column_writer *writer, string_block *block)
{
    kf_array_writer *values = &writer->arrays[KF_VALUES];
    if (block->width == values->width)
        return kf_array_append(values, get_block_bytes(block), block->count);
    kf_string strings[KF_BATCH_ROWS];
    decode_block(block, strings);
    for (size_t offset = 0, chunk_size; offset < block->count; offset += chunk_size) {
        chunk_size = block->count - offset;
        char *to = kf_array_reserve(values, &chunk_size);
        if (!to)
            return writer->strings.env->error.status;
        kf_encode_fixed_length(strings + offset, chunk_size, values->width, to);
        KF_TRY(kf_array_commit(values, chunk_size));
    }
    return KF_OK;
}

static kf_status append_offsets_and_bytes(kf_column_writer *writer, string_block *block)
{
    uint64_t start = writer->base_offset;
    for (size_t offset = 0, chunk_size; offset < block->count; offset += chunk_size) {
        chunk_size = block->count - offset;
        uint64_t *ends = kf_array_reserve(&writer->arrays[KF_OFFSETS], &chunk_size),
                 end = writer->base_offset;
        if (!ends)
            return writer->strings.env->error.status;
        for (size_t i = 0; i < chunk_size; i++)
            ends[i] = end += block->sizes[offset + i];
        writer->base_offset = end;
        KF_TRY(kf_array_commit(&writer->arrays[KF_OFFSETS], chunk_size));
    }
    return kf_array_append(&writer->arrays[KF_VALUES], get_block_bytes(block),
                           writer->base_offset - start);
}

static kf_status append_variable_length(kf_column_writer *writer, string_block *block)
{
    if (!block->width)
        return append_offsets_and_bytes(writer, block);
    kf_env *env = writer->strings.env;
    string_block *converted =
        kf_alloc(env, get_block_size(block->count, 0, (size_t)block->count * block->width));
    if (!converted)
        return KF_ENOMEM;
    kf_string strings[KF_BATCH_ROWS];
    decode_block(block, strings);
    *converted = (string_block){.count = block->count};
    fill_variable_length(converted, strings);
    kf_status status = append_offsets_and_bytes(writer, converted);
    kf_free(env, converted);
    return status;
}

static kf_status append_blocks(void *state, char *data, size_t size)
{
    kf_column_writer *writer = state;
    for (char *cursor = data; cursor < data + size; cursor += ((string_block *)cursor)->size)
        KF_TRY((kf_is_fixed_length(writer->level) ? append_fixed_length : append_variable_length)(
            writer, (string_block *)cursor));
    return KF_OK;
}

kf_status kf_flush_strings(kf_column_writer *writer)
{
    return kf_spool_visit(&writer->strings, true, append_blocks, writer);
}
