/* Splits one file into rows of cells. All calls are local. */
#ifndef KF_FORMATS_CSV_PARSER_ROW_READER_H
#define KF_FORMATS_CSV_PARSER_ROW_READER_H

#include "formats/csv/parser/record_parser.h"
#include "formats/csv/parser/structural_index.h"
#include "formats/text/read_buffer.h"
#include "io/format.h"

/* A deferred parse error. It is not yet a failure: this rank's speculative start may be wrong, or a
 * lower rank may have found an earlier error. */
typedef struct kf_csv_parse_error {
    kf_status status; /* KF_OK if there is none */
    bool is_fatal;    /* the dialect is ambiguous, so skipping the row is no remedy */
    uint64_t offset;
    char cause[640]; /* followed by any hint, after "; " */
} kf_csv_parse_error;

typedef struct kf_skip_counts {
    uint64_t title_lines, empty_rows, bad_rows;
} kf_skip_counts;

/* {.buffer.comm = comm} is a closed reader. */
typedef struct kf_row_reader {
    kf_read_buffer buffer;
    kf_dialect dialect;
    kf_csv_parse_error error;
    kf_skip_counts skipped;
    /* If set, a row that this rejects is a bad row. */
    bool (*accepts)(struct kf_row_reader *reader, const kf_csv_row_batch *row);
    /* If set, is told of each bad row that is skipped. Its cause is in `error`, unless `accepts`
     * rejected it. */
    kf_status (*on_bad_row)(struct kf_row_reader *reader, kf_string_view row);
    kf_buffer spans;
    unsigned features;
    uint64_t valid_until; /* the offset up to which the text is known to be UTF-8 */
} kf_row_reader;

void kf_row_reader_free(kf_row_reader *reader);

/* Records a parse error at buffer.text[position]. */
[[gnu::format(printf, 3, 4)]]
void kf_record_parse_error(kf_row_reader *reader, size_t position, const char *format, ...);

/* Validates the quotes, size and encoding of the record at `position`, and records any error. */
bool kf_check_record(kf_row_reader *reader, size_t position, kf_record record);

/* Reads up to `max_rows` rows that start before the offset `limit`. Returns none at the limit, at
 * the end of the text, and after a parse error. *rows is valid until the reader is next used. */
kf_status kf_read_next_rows(kf_row_reader *reader, uint64_t limit, size_t max_rows,
                            kf_csv_row_batch *rows);

/* Moves forward to where the first record at or after `offset` seems to start. This is certain
 * only if the dialect has no quote and no escape character. */
kf_status kf_seek_speculative_start(kf_row_reader *reader, uint64_t offset);

/* The same, if kf_seek_speculative_start() has misjudged whether the next line starts inside
 * quotes. The search ends at the offset `limit`. */
kf_status kf_seek_alternative_start(kf_row_reader *reader, uint64_t offset, uint64_t limit);

#endif
