/* The source for JSON Lines files. */
#ifndef KF_FORMATS_JSON_SOURCE_H
#define KF_FORMATS_JSON_SOURCE_H

#include "io/format.h"

/* Collective. See kf_file_format.open_source. */
kf_status kf_open_json_source(kf_communicator *comm, kf_input_files files,
                              const kf_read_options *options, kf_source **source);

#endif
