/* Detects a file's dialect and header. */
#ifndef KF_FORMATS_CSV_SNIFFER_HEADER_DETECTION_H
#define KF_FORMATS_CSV_SNIFFER_HEADER_DETECTION_H

#include "formats/csv/parser/row_reader.h"

typedef struct kf_csv_header {
    const kf_schema *names;     /* without types; nullptr if the file provides no names */
    size_t title_line_count;    /* lines skipped automatically above the table */
    const char *duplicate_name; /* a name that the header repeats, or nullptr */
    bool has_numeric_names;
} kf_csv_header;

/* Local. Opens the file, completes reader->dialect from `options`, and moves to the first row,
 * unless it records a parse error. `header` is valid until the reader opens another file. */
kf_status kf_read_csv_header(kf_row_reader *reader, const kf_text_file *file,
                             const kf_dialect *options, kf_csv_header *header);

#endif
