/* The sink for keyfold's own format. See kf_file_format. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_SINK_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_SINK_H

#include "io/format.h"

/* One file, or a directory of part files if the path ends in "/". */
kf_status kf_open_native_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                              const kf_schema *schema, kf_stream_properties properties,
                              kf_sink **sink);

#endif
