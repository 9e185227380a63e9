/* The sink for text files. */
#ifndef KF_FORMATS_WRITER_SINK_H
#define KF_FORMATS_WRITER_SINK_H

#include "formats/writer/formatter.h"
#include "io/format.h"

/* Collective. Compresses if the path ends in .gz or .zst. */
kf_status kf_open_text_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                            kf_text_style style, const kf_schema *schema, kf_sink **sink);

#endif
