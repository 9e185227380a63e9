/* Input format detection. */
#ifndef KF_FORMATS_DETECT_H
#define KF_FORMATS_DETECT_H

#include "io/format.h"

/* Collective. Fails unless all files have the same supported format and the options apply to it. */
kf_status kf_detect_format(kf_communicator *comm, kf_input_files files,
                           const kf_read_options *options, const kf_file_format **format);

#endif
