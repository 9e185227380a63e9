/* Writes values as text into a fixed buffer, which is flushed to a callback whenever it is full. A
 * record of any size, even one with a spilled list, therefore needs no more memory than a small
 * one. */
#ifndef KF_FORMATS_WRITER_TEXT_WRITER_H
#define KF_FORMATS_WRITER_TEXT_WRITER_H

#include "data/spilled_list.h"
#include "io/cells/field_inference.h"
#include "storage/spool.h"

typedef enum kf_value_syntax {
    KF_SYNTAX_DISPLAY, /* for display: no quotes, and control characters escaped */
    KF_SYNTAX_JSON,
    KF_SYNTAX_JSON_IN_CSV, /* with its quotes doubled */
    KF_SYNTAX_PYTHON
} kf_value_syntax;

constexpr int KF_TEXT_TOKEN_BYTES = 64; /* the bytes that kf_text_writer_reserve_token() reserves */
constexpr int KF_MIN_TEXT_BUFFER_BYTES = 4096; /* the smallest buffer */

typedef struct kf_text_writer {
    char *start, *next, *end;
    kf_bytes_visitor *flush_callback;
    void *state;
    uint64_t flush_count;
    kf_status status; /* the first failure; text that follows it is dropped */
} kf_text_writer;

/* Passes the buffered text, if any, to the callback. */
kf_status kf_text_writer_flush(kf_text_writer *writer);

static inline char *kf_text_writer_reserve(kf_text_writer *writer, size_t size)
{
    if ((size_t)(writer->end - writer->next) < size)
        kf_text_writer_flush(writer);
    return writer->next;
}

static inline char *kf_text_writer_reserve_token(kf_text_writer *writer)
{
    return kf_text_writer_reserve(writer, KF_TEXT_TOKEN_BYTES);
}

static inline void kf_write_char(kf_text_writer *writer, char c)
{
    char *to = kf_text_writer_reserve(writer, 1);
    *to = c;
    writer->next = to + 1;
}

void kf_write_raw_bytes(kf_text_writer *writer, const char *data, size_t size);

static inline void kf_write_literal(kf_text_writer *writer, const char *text)
{
    kf_write_raw_bytes(writer, text, strlen(text));
}

void kf_write_quoted_string(kf_text_writer *writer, kf_value_syntax syntax, kf_string_view string);
void kf_write_hex(kf_text_writer *writer, kf_string_view bytes);

/* Element `index` of an array of numbers or bools. */
void kf_write_number(kf_text_writer *writer, kf_value_syntax syntax, kf_kind kind,
                     const void *values, size_t index);

void kf_write_value(kf_text_writer *writer, kf_value_syntax syntax, kf_type type, kf_column column,
                    size_t row);

#endif
