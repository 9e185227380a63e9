/* Reading into one reused buffer is faster than mapping the file, as the text is still in the cache
 * when it is parsed and there are no page faults. */
#include "formats/text/read_buffer.h"

#include <string.h>

constexpr int MAX_RECORD_BYTES = 1 << 30; /* positions in a buffer have 32 bits */

size_t kf_read_buffer_get_limit(const kf_env *env)
{
    return kf_clamp(kf_get_max_record_size(env), KF_INITIAL_READ_BYTES, MAX_RECORD_BYTES);
}

static void free_text(kf_read_buffer *buffer)
{
    if (buffer->text)
        kf_free(buffer->comm->env, buffer->text - KF_PADDING);
    buffer->text = nullptr;
}

/* Moves the unread text to the front of a buffer of at least `capacity` bytes. */
static kf_status reserve_capacity(kf_read_buffer *buffer, size_t capacity)
{
    size_t unread_bytes = buffer->size - buffer->position;
    if (capacity <= buffer->capacity) {
        memmove(buffer->text, buffer->text + buffer->position, unread_bytes);
    } else {
        capacity = KF_MIN(capacity + capacity / 8, kf_read_buffer_get_limit(buffer->comm->env));
        char *block = kf_alloc(buffer->comm->env, KF_PADDING + capacity + 1 + KF_PADDING);
        if (!block)
            return KF_ENOMEM;
        memset(block, '\n', KF_PADDING);
        if (unread_bytes > 0)
            memcpy(block + KF_PADDING, buffer->text + buffer->position, unread_bytes);
        free_text(buffer);
        buffer->text = block + KF_PADDING;
        buffer->capacity = capacity;
    }
    buffer->base += buffer->position;
    buffer->position = 0;
    buffer->size = unread_bytes;
    return KF_OK;
}

static kf_status read_more(kf_read_buffer *buffer, size_t size, bool is_first)
{
    KF_TRY(reserve_capacity(buffer, buffer->size - buffer->position + size));
    char *new_text = buffer->text + buffer->size;
    size_t bytes_read;
    KF_TRY(kf_decoder_read(buffer->decoder, new_text, size, &bytes_read));
    if (is_first)
        buffer->has_cr_line_ends = !memchr(new_text, '\n', bytes_read) &&
                                   memchr(new_text, '\r', bytes_read - (bytes_read > 0));
    for (size_t i = 0; buffer->has_cr_line_ends && i < bytes_read; i++)
        new_text[i] = (char)(new_text[i] == '\r' ? '\n' : new_text[i]);
    buffer->size += bytes_read;
    buffer->is_at_eof = bytes_read < size;
    if (is_first && bytes_read >= 3 && memcmp(new_text, "\xef\xbb\xbf", 3) == 0)
        buffer->position = 3;
    if (buffer->is_at_eof && buffer->size > buffer->position &&
        buffer->text[buffer->size - 1] != '\n')
        buffer->text[buffer->size++] = '\n';
    memset(buffer->text + buffer->size, 0, KF_PADDING);
    return kf_poll_error(buffer->comm);
}

kf_status kf_read_buffer_fill(kf_read_buffer *buffer)
{
    if (buffer->is_at_eof || kf_read_buffer_is_full(buffer))
        return KF_OK;
    size_t unread_bytes = buffer->size - buffer->position;
    size_t max_bytes = kf_read_buffer_get_limit(buffer->comm->env) - unread_bytes;
    return read_more(buffer, KF_MIN(KF_MAX(buffer->read_size, unread_bytes), max_bytes), false);
}

kf_status kf_read_buffer_open(kf_read_buffer *buffer, const kf_text_file *file)
{
    kf_env *env = buffer->arena.env = buffer->comm->env;
    kf_arena_reset(&buffer->arena);
    buffer->base = buffer->position = buffer->size = 0;
    buffer->read_size = kf_get_quota(env, KF_QUOTA_TEXT_WINDOW);
    KF_TRY(kf_decoder_open(&buffer->arena, file, &buffer->decoder));
    return read_more(buffer, KF_INITIAL_READ_BYTES, true);
}

void kf_read_buffer_free(kf_read_buffer *buffer)
{
    kf_arena_free(&buffer->arena);
    free_text(buffer);
    *buffer = (kf_read_buffer){.comm = buffer->comm};
}

kf_status kf_read_buffer_seek(kf_read_buffer *buffer, uint64_t offset)
{
    while (offset > buffer->base + buffer->size && !buffer->is_at_eof) {
        buffer->position = buffer->size;
        if (kf_decoder_is_seekable(buffer->decoder)) {
            kf_decoder_seek(buffer->decoder, offset);
            buffer->base = offset - buffer->size;
        } else {
            uint64_t text_offset = buffer->base + buffer->size;
            kf_decoder_skip_members(buffer->decoder, offset, &text_offset);
            buffer->base = text_offset - buffer->size;
        }
        KF_TRY(kf_read_buffer_fill(buffer));
    }
    buffer->position = KF_MIN(offset - buffer->base, buffer->size);
    return KF_OK;
}

kf_status kf_read_buffer_skip_line(kf_read_buffer *buffer)
{
    for (;;) {
        const char *end =
            memchr(buffer->text + buffer->position, '\n', buffer->size - buffer->position);
        buffer->position = end ? (size_t)(end - buffer->text) + 1 : buffer->size;
        if (end || buffer->is_at_eof)
            return KF_OK;
        KF_TRY(kf_read_buffer_fill(buffer));
    }
}

kf_status kf_read_buffer_tell(kf_read_buffer *buffer, uint64_t *offset)
{
    if (buffer->position == buffer->size)
        KF_TRY(kf_read_buffer_fill(buffer));
    *offset = buffer->position == buffer->size ? KF_END_OF_TEXT : buffer->base + buffer->position;
    return KF_OK;
}

kf_status kf_window_count_lines(kf_read_buffer *buffer, uint64_t offset, uint64_t *line_count)
{
    while (offset > buffer->base + buffer->position) {
        size_t end = KF_MIN(buffer->size, offset - buffer->base);
        uint64_t count = 0;
        for (size_t i = buffer->position; i < end; i++)
            count += buffer->text[i] == '\n';
        *line_count += count;
        buffer->position = end;
        if (end < buffer->size || buffer->is_at_eof)
            break;
        KF_TRY(kf_read_buffer_fill(buffer));
    }
    return KF_OK;
}

kf_status kf_read_buffer_find_line_number(kf_read_buffer *buffer, const kf_text_file *file,
                                          uint64_t offset, uint64_t *line)
{
    KF_TRY(kf_read_buffer_open(buffer, file));
    *line = 1;
    return kf_window_count_lines(buffer, offset, line);
}
