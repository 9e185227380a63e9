#include "formats/json/format.h"

#include "formats/json/source.h"
#include "formats/writer/sink.h"

static kf_status open_json_lines_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                                      const kf_schema *schema, kf_stream_properties, kf_sink **sink)
{
    return kf_open_text_sink(comm, output_spec, KF_STYLE_JSONL, schema, sink);
}

const kf_file_format kf_json_lines_format = {
    .name = "JSON Lines",
    .option_value = "jsonl",
    .input_extensions = ".jsonl.ndjson.json",
    .output_extensions = ".jsonl.ndjson",
    .options = KF_TAKES_BAD_ROWS,
    .is_text = true,
    .open_source = kf_open_json_source,
    .open_sink = open_json_lines_sink,
};
