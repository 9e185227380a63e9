/* The sink for a Parquet file, or a directory of them. */
#ifndef KF_FORMATS_PARQUET_WRITER_SINK_H
#define KF_FORMATS_PARQUET_WRITER_SINK_H

#include "io/format.h"

extern const kf_directory_layout kf_parquet_directory_layout;

/* See kf_file_format.check_output and open_sink. */
kf_status kf_check_parquet_output(kf_env *env, const kf_output_spec *output_spec,
                                  const kf_schema *schema);
kf_status kf_open_parquet_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema, kf_stream_properties properties,
                               kf_sink **sink);

#endif
