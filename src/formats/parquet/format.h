/* Apache Parquet. */
#ifndef KF_FORMATS_PARQUET_FORMAT_H
#define KF_FORMATS_PARQUET_FORMAT_H

#include "io/format.h"

extern const kf_file_format kf_parquet_format;

#endif
