/* Builds a dialect from the read options. */
#ifndef KF_FORMATS_CSV_PARSER_DIALECT_OPTIONS_H
#define KF_FORMATS_CSV_PARSER_DIALECT_OPTIONS_H

#include "io/cells/dialect.h"
#include "io/format.h"

#define KF_CSV_EXTENSIONS ".csv"
#define KF_TSV_EXTENSIONS ".tsv.tab"

/* `default_delimiter` is 0 to detect one, or LF for lines of text. The result is allocated in
 * `arena`. */
kf_status kf_parse_dialect_options(kf_arena *arena, char default_delimiter,
                                   const kf_read_options *options, kf_dialect *dialect);

#endif
