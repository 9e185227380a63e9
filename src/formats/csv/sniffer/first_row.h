/* Whether the first row of a sniffed sample is a header, judged by the rows below it. */
#ifndef KF_FORMATS_CSV_SNIFFER_FIRST_ROW_H
#define KF_FORMATS_CSV_SNIFFER_FIRST_ROW_H

#include "formats/csv/sniffer/sniffer.h"

/* Whether the first row has the patterns of the rows below it, or numbers that are not labels. */
bool kf_is_first_row_data(const kf_sniff_result *sniffed);

/* Whether the first row is quoted, or its first cell is a word above values of another pattern. */
bool kf_rows_indicate_header(const kf_sniff_result *sniffed);

/* Whether every row starts with a name that the header has no cell for, as R writes tables. */
bool kf_has_row_names(const kf_dialect *dialect, const kf_sniff_result *sniffed);

#endif
