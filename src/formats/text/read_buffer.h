/* A read buffer over a file's text. It stays small enough for the cache, and grows only for a
 * record that needs it. All calls are local. */
#ifndef KF_FORMATS_TEXT_READ_BUFFER_H
#define KF_FORMATS_TEXT_READ_BUFFER_H

#include "comm/communicator.h"
#include "formats/text/decoder.h"

#define KF_END_OF_TEXT UINT64_MAX

/* Opening a buffer reads this many bytes, or the entire text if that is shorter. */
constexpr int KF_INITIAL_READ_BYTES = 32 << 10;

/* {.comm = comm} is a closed buffer. Every line in it ends in LF, including the file's last.
 * KF_PADDING bytes before the text may be read, and as many zeros follow it. */
typedef struct kf_read_buffer {
    kf_communicator *comm;
    kf_arena arena; /* lasts as long as the file is open */
    kf_decoder *decoder;
    char *text;
    size_t position, size, capacity; /* [position, size) is not yet consumed */
    size_t read_size;                /* bytes per fill; the caller may raise it */
    uint64_t base;                   /* the offset of text[0] */
    bool is_at_eof;
    bool has_cr_line_ends; /* lines end in CR, which is converted to LF */
} kf_read_buffer;

/* Closes the previous file, reuses the memory, and skips a byte-order mark. Borrows `file`. */
kf_status kf_read_buffer_open(kf_read_buffer *buffer, const kf_text_file *file);
void kf_read_buffer_free(kf_read_buffer *buffer);

/* The maximum capacity of a buffer, which limits the size of a record. */
size_t kf_read_buffer_get_limit(const kf_env *env);

static inline bool kf_read_buffer_is_full(const kf_read_buffer *buffer)
{
    return buffer->size - buffer->position >= kf_read_buffer_get_limit(buffer->comm->env);
}

/* Discards the consumed text and reads more, unless the buffer is at the end of the file or
 * full. */
kf_status kf_read_buffer_fill(kf_read_buffer *buffer);

/* Moves forward to `offset`, or to the end. */
kf_status kf_read_buffer_seek(kf_read_buffer *buffer, uint64_t offset);

/* Moves past the next LF, or to the end. */
kf_status kf_read_buffer_skip_line(kf_read_buffer *buffer);

/* The file offset of `position`, or KF_END_OF_TEXT if no text is left. */
kf_status kf_read_buffer_tell(kf_read_buffer *buffer, uint64_t *offset);

/* Moves forward to `offset`, or to the end, and adds the LFs that it passes to *line_count. */
kf_status kf_window_count_lines(kf_read_buffer *buffer, uint64_t offset, uint64_t *line_count);

/* Reopens the file to find the number, from 1, of the line that contains `offset`. */
kf_status kf_read_buffer_find_line_number(kf_read_buffer *buffer, const kf_text_file *file,
                                          uint64_t offset, uint64_t *line);

#endif
