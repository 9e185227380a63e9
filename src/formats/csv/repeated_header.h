/* Finds the copies of a header that concatenating files leaves among the rows. All calls are
 * local. */
#ifndef KF_FORMATS_CSV_REPEATED_HEADER_H
#define KF_FORMATS_CSV_REPEATED_HEADER_H

#include "formats/csv/parser/row_reader.h"
#include "io/cells/columns.h"

typedef struct kf_header_filter {
    const kf_schema *names; /* nullptr if a row that equals the header could be data */
    size_t number_column;   /* one that has a word as its name, and numbers in the first rows */
} kf_header_filter;

/* Judges by the rows at the reader's position, which must be the file's first. Borrows `names`. */
kf_status kf_create_header_filter(kf_row_reader *reader, const kf_schema *names,
                                  kf_header_filter *filter);

/* Whether a copy of the header puts a word into this column. */
bool kf_is_name_word(const kf_dialect *dialect, const kf_schema *names, size_t column);

/* Removes the rows that equal the header. The remaining spans may live in the arena. */
kf_status kf_remove_repeated_headers(kf_arena *arena, const kf_header_filter *filter,
                                     const kf_dialect *dialect, kf_csv_row_batch *rows);

#endif
