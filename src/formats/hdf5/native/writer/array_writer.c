/* A segment is checksummed just before it is written, which also loads it into the cache. Writes to
 * a file from one host are serialized, so a write should not stall on memory.
 *
 * Without compression, each rank starts a segment at its first element. With compression, a segment
 * is an HDF5 chunk, on a fixed grid: the rank that has a chunk's first element writes it, and other
 * ranks send it their elements. */
#include "formats/hdf5/native/writer/array_writer.h"

#include "comm/collective.h"
#include "formats/hdf5/native/layout/checksum.h"

#include <libdeflate.h>

constexpr int OVERRUN_BYTES = 32;

kf_status kf_write_context_enable_compression(kf_write_context *context)
{
    kf_env *env = context->comm->env;
    kf_spool_init(&context->compressed, env);
    context->compressor = libdeflate_alloc_compressor(KF_DEFLATE_LEVEL);
    return context->compressor ? KF_OK : kf_fail(env, KF_ENOMEM, "out of memory compressing");
}

void kf_write_context_free(kf_write_context *context)
{
    libdeflate_free_compressor(context->compressor);
    kf_spool_free(&context->compressed);
    kf_buffer_free(context->comm->env, &context->chunks);
    kf_buffer_free(context->comm->env, &context->shuffled);
}

static kf_env *get_env(const kf_array_writer *writer)
{
    return writer->context->comm->env;
}

static void update_element_sizes(kf_array_writer *writer)
{
    writer->width = kf_get_array_width(writer->array);
    writer->segment_elements =
        kf_get_segment_elements(writer->array, writer->context->segment_bytes);
}

void kf_array_writer_init(kf_array_writer *writer, kf_write_context *context, kf_array *array,
                          size_t array_index)
{
    *writer = (kf_array_writer){.context = context, .array = array, .array_index = array_index};
    kf_spool_init(&writer->pending, get_env(writer));
    if (array->kind != KF_UNUSED)
        update_element_sizes(writer);
}

void kf_array_writer_free(kf_array_writer *writer)
{
    kf_spool_free(&writer->pending);
    kf_buffer_free(get_env(writer), &writer->staged);
    kf_buffer_free(get_env(writer), &writer->leading_elements);
    kf_buffer_free(get_env(writer), &writer->segments);
}

/* HDF5's byte shuffle filter: byte 0 of every element, then byte 1, and so on. The output is
 * zero-padded to `output_count` elements. */
static void shuffle_bytes(char *to, const char *from, size_t input_count, size_t output_count,
                          size_t width)
{
    for (size_t byte = 0; byte < width; byte++, to += output_count) {
        for (size_t i = 0; i < input_count; i++)
            to[i] = from[i * width + byte];
        memset(to + input_count, 0, output_count - input_count);
    }
}

static kf_status compress_chunk(kf_array_writer *writer, const char *data, size_t size)
{
    kf_write_context *context = writer->context;
    size_t full_size = KF_MIN(writer->array->count, writer->segment_elements) * writer->width;
    size_t unit_size = kf_get_byte_shuffle_width(writer->array);
    char *shuffled = kf_buffer_reuse(get_env(writer), &context->shuffled, full_size);
    size_t max_size = libdeflate_zlib_compress_bound(context->compressor, full_size);
    char *compressed = shuffled ? kf_spool_reserve(&context->compressed, max_size) : nullptr;
    if (!compressed)
        return get_env(writer)->error.status;
    shuffle_bytes(shuffled, data, size / unit_size, full_size / unit_size, unit_size);
    kf_chunk chunk = {.array = writer->array_index,
                      .first = writer->next,
                      .address = context->compressed.size,
                      .size = libdeflate_zlib_compress(context->compressor, shuffled, full_size,
                                                       compressed, max_size)};
    kf_spool_commit(&context->compressed, chunk.size);
    return kf_buffer_append(get_env(writer), &context->chunks, &chunk, sizeof chunk);
}

static size_t get_offset_in_chunk(const kf_array_writer *writer, uint64_t element)
{
    return writer->context->compressor ? element % writer->segment_elements : 0;
}

static kf_status write_segment(kf_array_writer *writer, const char *data, size_t size)
{
    kf_write_context *context = writer->context;
    uint64_t end = writer->next + size / writer->width;
    if (get_offset_in_chunk(writer, writer->next)) {
        writer->next = end;
        return kf_buffer_append(get_env(writer), &writer->leading_elements, data, size);
    }
    kf_segment segment = {end, kf_compute_checksum(data, size)};
    KF_TRY(kf_buffer_append(get_env(writer), &writer->segments, &segment, sizeof segment));
    uint64_t address = writer->array->address + writer->next * writer->width;
    KF_TRY(context->compressor ? compress_chunk(writer, data, size)
                               : kf_shared_file_write(context->file, address, data, size));
    writer->next = end;
    return kf_poll_error(context->comm);
}

static kf_status write_staged(kf_array_writer *writer)
{
    size_t size = writer->staged.size;
    writer->staged.size = 0;
    return size ? write_segment(writer, writer->staged.data, size) : KF_OK;
}

/* The bytes of the segment that is being staged, when full. */
static size_t get_segment_size(const kf_array_writer *writer)
{
    return (writer->segment_elements - get_offset_in_chunk(writer, writer->next)) * writer->width;
}

void *kf_array_reserve(kf_array_writer *writer, size_t *count)
{
    if (!writer->has_address) {
        *count = KF_MIN(*count, writer->segment_elements);
        return kf_spool_reserve(&writer->pending, *count * writer->width + OVERRUN_BYTES);
    }
    kf_buffer *staged = &writer->staged;
    *count = KF_MIN(*count, (get_segment_size(writer) - staged->size) / writer->width);
    if (kf_buffer_reserve(get_env(writer), staged, *count * writer->width) != KF_OK)
        return nullptr;
    return staged->data + staged->size;
}

kf_status kf_array_commit(kf_array_writer *writer, size_t count)
{
    if (!writer->has_address) {
        kf_spool_commit(&writer->pending, count * writer->width);
        return KF_OK;
    }
    writer->staged.size += count * writer->width;
    return writer->staged.size == get_segment_size(writer) ? write_staged(writer) : KF_OK;
}

kf_status kf_array_append(kf_array_writer *writer, const void *elements, uint64_t count)
{
    for (const char *from = elements; count > 0;) {
        size_t chunk_size = count;
        if (writer->has_address && from && writer->staged.size == 0 &&
            count * writer->width >= get_segment_size(writer)) {
            chunk_size = get_segment_size(writer) / writer->width;
            KF_TRY(write_segment(writer, from, chunk_size * writer->width));
        } else {
            void *to = kf_array_reserve(writer, &chunk_size);
            if (!to)
                return get_env(writer)->error.status;
            if (from)
                memcpy(to, from, chunk_size * writer->width);
            else
                memset(to, 0, chunk_size * writer->width);
            KF_TRY(kf_array_commit(writer, chunk_size));
        }
        from = from ? from + chunk_size * writer->width : nullptr;
        count -= chunk_size;
    }
    return KF_OK;
}

void kf_array_set_position(kf_array_writer *writer, uint64_t first)
{
    update_element_sizes(writer);
    writer->has_address = true;
    writer->first = writer->next = first;
}

static kf_status append_pending(void *state, char *data, size_t size)
{
    kf_array_writer *writer = state;
    return kf_array_append(writer, data, size / writer->width);
}

kf_status kf_array_flush_pending(kf_array_writer *writer)
{
    return kf_spool_visit(&writer->pending, true, append_pending, writer);
}

/* Collective. Appends to `staged` the leading elements of higher ranks that complete its chunk. */
static kf_status exchange_leading_elements(kf_array_writer *writer, kf_buffer *rank_starts,
                                           kf_arena *arena)
{
    kf_communicator *comm = writer->context->comm;
    size_t ranks = (size_t)comm->size;
    int *counts = kf_arena_zeroed(arena, 4 * ranks, sizeof *counts);
    if (!counts)
        return KF_ENOMEM;
    KF_TRY(kf_allgather(comm, &writer->first, sizeof writer->first, rank_starts, nullptr));
    size_t owner = (size_t)comm->rank;
    while (((uint64_t *)rank_starts->data)[owner] >
           writer->first - get_offset_in_chunk(writer, writer->first))
        owner--;

    kf_alltoallv_buffer send_buffer = {writer->leading_elements.data, counts, counts + ranks};
    kf_alltoallv_buffer receive_buffer = {nullptr, counts + 2 * ranks, counts + 3 * ranks};
    send_buffer.sizes[owner] = (int)writer->leading_elements.size;
    KF_TRY(kf_alltoall(comm, send_buffer.sizes, receive_buffer.sizes));
    size_t total = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        receive_buffer.offsets[rank] = (int)total;
        total += (size_t)receive_buffer.sizes[rank];
    }
    KF_TRY(kf_buffer_reserve(comm->env, &writer->staged, total));
    receive_buffer.data = writer->staged.data + writer->staged.size;
    writer->staged.size += total;
    return kf_alltoallv(comm, send_buffer, receive_buffer);
}

kf_status kf_array_finish(kf_array_writer *writer)
{
    kf_env *env = get_env(writer);
    if (writer->context->compressor && writer->context->comm->size > 1) {
        if (get_offset_in_chunk(writer, writer->next))
            KF_TRY(write_staged(writer));
        kf_buffer rank_starts = {};
        kf_arena arena = {.env = env};
        kf_status status = exchange_leading_elements(writer, &rank_starts, &arena);
        kf_arena_free(&arena);
        kf_buffer_free(env, &rank_starts);
        KF_TRY(status);
    }
    KF_TRY(write_staged(writer));
    kf_buffer_free(env, &writer->staged);
    kf_buffer_free(env, &writer->leading_elements);
    return KF_OK;
}
