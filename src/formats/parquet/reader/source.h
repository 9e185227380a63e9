/* The source for Parquet files. */
#ifndef KF_FORMATS_PARQUET_READER_SOURCE_H
#define KF_FORMATS_PARQUET_READER_SOURCE_H

#include "io/format.h"

/* See kf_file_format.open_source. */
kf_status kf_open_parquet_source(kf_communicator *comm, kf_input_files files,
                                 const kf_read_options *options, kf_source **source);

#endif
