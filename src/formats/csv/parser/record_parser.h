/* The grammar of a CSV record. All calls are local. */
#ifndef KF_FORMATS_CSV_PARSER_RECORD_PARSER_H
#define KF_FORMATS_CSV_PARSER_RECORD_PARSER_H

#include "io/cells/dialect.h"

typedef enum kf_record_kind {
    KF_RECORD_CELLS,
    KF_RECORD_IGNORED,    /* a blank line or a comment */
    KF_RECORD_INCOMPLETE, /* the text ends outside quotes */
    KF_RECORD_OPEN_QUOTE, /* the text ends inside them */
    KF_RECORD_AFTER_QUOTE /* text follows a closing quote */
} kf_record_kind;

typedef struct kf_record {
    kf_record_kind kind;
    size_t end;           /* past its LF; after a quoting error, past that of its first line */
    size_t count;         /* of cells */
    size_t trimmed_count; /* cells up to the last nonempty one */
} kf_record;

/* Splits the record that starts at text[position], and stores the spans of its first `capacity`
 * cells. */
kf_record kf_split_record(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                          kf_spans spans, size_t capacity);

#endif
