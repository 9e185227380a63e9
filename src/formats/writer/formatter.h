/* Formats records as text, for all printers and text files. All calls are local. */
#ifndef KF_FORMATS_WRITER_FORMATTER_H
#define KF_FORMATS_WRITER_FORMATTER_H

#include "formats/writer/text_writer.h"

typedef enum kf_text_style {
    KF_STYLE_CSV,
    KF_STYLE_TSV,
    KF_STYLE_JSONL,
    KF_STYLE_LINES,
    KF_STYLE_PYTHON, /* each record follows ", " */
    KF_STYLE_TABLE   /* each cell is a width byte, its text, and a tab */
} kf_text_style;

constexpr int KF_MAX_COLUMN_WIDTH = 60; /* of a table; a wider cell counts as this wide */

typedef struct kf_formatter {
    kf_text_writer writer;
    kf_arena arena;
    kf_text_style style;
    const kf_schema *schema;
    uint64_t *widths;       /* table: each column's widest cell so far */
    kf_string_view *labels; /* JSON Lines: what precedes each value */
} kf_formatter;

/* The maximum size of the chunks that a formatter passes to its callback. */
size_t kf_formatter_get_chunk_bytes(const kf_env *env);

/* Copies schema. Freeing is safe after a failure, and on a zeroed formatter. */
kf_status kf_formatter_init(kf_formatter *formatter, kf_env *env, kf_text_style style,
                            const kf_schema *schema, kf_bytes_visitor *flush_callback, void *state);
void kf_formatter_free(kf_formatter *formatter);

/* Writes the header line, in the styles that have one. */
kf_status kf_format_header(kf_formatter *formatter);

/* Accepts spilled lists. The end of the text stays buffered until kf_text_writer_flush(). */
kf_status kf_format_batch(kf_formatter *formatter, const kf_batch *batch);

#endif
