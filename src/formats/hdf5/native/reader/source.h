/* The source for keyfold's own outputs. See kf_file_format. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_SOURCE_H
#define KF_FORMATS_HDF5_NATIVE_READER_SOURCE_H

#include "io/format.h"

/* Each of `files` is a file or a directory that keyfold wrote. */
kf_status kf_open_native_source(kf_communicator *comm, kf_input_files files,
                                const kf_read_options *options, kf_source **source);

#endif
