/* Chooses among the readings of a file's first lines, one for each candidate delimiter. */
#ifndef KF_FORMATS_CSV_SNIFFER_DELIMITER_H
#define KF_FORMATS_CSV_SNIFFER_DELIMITER_H

#include "formats/csv/parser/row_reader.h"
#include "formats/csv/sniffer/sniffer.h"

/* Local. Sets the reader's delimiter from buffer.text[buffer.position, size), or records a parse
 * error. Returns the one of the two sniff results that has the chosen delimiter. */
const kf_sniff_result *kf_find_delimiter(kf_row_reader *reader, const kf_dialect *options,
                                         size_t size, kf_sniff_result *candidates);

#endif
