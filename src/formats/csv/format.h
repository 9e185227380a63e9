/* The formats that the CSV reader parses: CSV, TSV and lines of text. */
#ifndef KF_FORMATS_CSV_FORMAT_H
#define KF_FORMATS_CSV_FORMAT_H

#include "io/format.h"

extern const kf_file_format kf_csv_format, kf_tsv_format, kf_lines_format;

#endif
