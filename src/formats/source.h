/* Opens files of a known format. kf_open_source() in io/io.h starts from paths. */
#ifndef KF_FORMATS_SOURCE_H
#define KF_FORMATS_SOURCE_H

#include "io/format.h"

/* Collective. Opens the format's source, and guards it against changes to its files. The caller
 * completes the fingerprint. */
kf_status kf_open_reader(kf_communicator *comm, kf_input_files files, const kf_file_format *format,
                         const kf_read_options *options, kf_source **source);

#endif
