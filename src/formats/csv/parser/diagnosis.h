/* Why a record is malformed, and which option reads it. All calls are local. */
#ifndef KF_FORMATS_CSV_PARSER_DIAGNOSIS_H
#define KF_FORMATS_CSV_PARSER_DIAGNOSIS_H

#include "formats/csv/parser/row_reader.h"

/* Records a parse error for the record at buffer.text[start], whose cell count is not the table's.
 */
void kf_set_width_error(kf_row_reader *reader, size_t start, kf_record record);

/* The same for a record whose quote is not closed, or is followed by text. */
void kf_set_quote_error(kf_row_reader *reader, size_t start, kf_record record);

/* Whether each line of the record at text[start] has the table's width if quotes are text. */
bool kf_fits_without_quotes(const kf_dialect *dialect, const char *text, size_t start,
                            kf_record record);

/* Whether the record's quotes join lines or cells that are just as likely to be separate. */
bool kf_has_ambiguous_quotes(const kf_dialect *dialect, const char *text, size_t start,
                             kf_record record);

#endif
