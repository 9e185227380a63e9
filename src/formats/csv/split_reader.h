/* Reads one rank's split of the input, to push its records or only to infer their types. All calls
 * are local. */
#ifndef KF_FORMATS_CSV_SPLIT_READER_H
#define KF_FORMATS_CSV_SPLIT_READER_H

#include "formats/csv/column_statistics.h"
#include "formats/csv/input.h"
#include "formats/csv/repeated_header.h"

#define KF_UNKNOWN_START (KF_END_OF_TEXT - 1)
/* Requests the start that speculation has rejected. */
#define KF_ALTERNATIVE_START (KF_END_OF_TEXT - 2)

typedef struct kf_split_reader {
    const kf_text_input *input;
    const kf_schema *projection;
    kf_consumer *consumer;     /* nullptr to infer types only */
    kf_type_flags *type_flags; /* for each field */
    kf_split_boundary begin, end;
    uint64_t
        start; /* of the first record in begin.file; KF_UNKNOWN_START for a speculative start */

    kf_row_reader reader;
    size_t file;
    bool is_open;
    size_t *source_columns; /* each field's column in that file */
    size_t batch_rows;
    kf_arena arena, batch_arena;
    kf_header_filter header_filter;
    size_t sentinel_field; /* numbers among which a repeated header shows as a word, or SIZE_MAX */

    uint64_t rows, bytes, repeated_headers;
    kf_column_statistics *
        *column_statistics; /* for each field; nullptr unless a use of it is pending */
    bool has_type_mismatch; /* a cell did not match its column's type */
    /* The rows that it skipped, if the input saves them; see bad_rows.h. */
    kf_spill_segment bad_row_log;
    kf_buffer pending_bad_rows;
} kf_split_reader;

/* The first six members must be set and the rest zero. Copies `type_flags`. Free the reader after a
 * failure too. */
kf_status kf_split_reader_init(kf_split_reader *split_reader);
void kf_split_reader_free(kf_split_reader *split_reader);

/* Reads up to `boundary`. Stops early at a parse error, at a type mismatch, or when the consumer
 * needs no more input. */
kf_status kf_split_reader_read(kf_split_reader *split_reader, kf_split_boundary boundary,
                               size_t partition);

/* The offset at which the split ends in its first file. */
static inline uint64_t kf_get_first_file_limit(const kf_split_reader *split_reader)
{
    return split_reader->begin.file == split_reader->end.file ? split_reader->end.offset
                                                              : KF_END_OF_TEXT;
}

static inline bool kf_split_reader_has_stopped(const kf_split_reader *split_reader)
{
    return split_reader->reader.error.status != KF_OK || split_reader->has_type_mismatch ||
           (split_reader->consumer && split_reader->consumer->is_finished);
}

/* Fails with the reader's parse error, which is in `file`, and its line number. */
kf_status kf_fail_parse_error(kf_row_reader *reader, const kf_text_file *file);

#endif
