#include "formats/csv/format.h"

#include "formats/csv/parser/dialect_options.h"
#include "formats/csv/source.h"
#include "formats/writer/sink.h"

constexpr unsigned LINE_OPTIONS = KF_TAKES_LINE_OPTIONS | KF_TAKES_BAD_ROWS;
constexpr unsigned TABLE_OPTIONS = LINE_OPTIONS | KF_TAKES_DIALECT | KF_TAKES_NULLS;

static kf_status open_csv_source(kf_communicator *comm, kf_input_files files,
                                 const kf_read_options *options, kf_source **source)
{
    return kf_open_text_source(comm, files, '\0', options, source);
}

static kf_status open_csv_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema, kf_stream_properties, kf_sink **sink)
{
    return kf_open_text_sink(comm, output_spec, KF_STYLE_CSV, schema, sink);
}

const kf_file_format kf_csv_format = {
    .name = "CSV",
    .option_value = "csv",
    .input_extensions = KF_CSV_EXTENSIONS,
    .output_extensions = ".csv",
    .options = TABLE_OPTIONS,
    .is_text = true,
    .open_source = open_csv_source,
    .open_sink = open_csv_sink,
};

static kf_status open_tsv_source(kf_communicator *comm, kf_input_files files,
                                 const kf_read_options *options, kf_source **source)
{
    return kf_open_text_source(comm, files, '\t', options, source);
}

static kf_status open_tsv_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema, kf_stream_properties, kf_sink **sink)
{
    return kf_open_text_sink(comm, output_spec, KF_STYLE_TSV, schema, sink);
}

const kf_file_format kf_tsv_format = {
    .name = "TSV",
    .option_value = "tsv",
    .input_extensions = KF_TSV_EXTENSIONS,
    .output_extensions = ".tsv",
    .options = TABLE_OPTIONS,
    .is_text = true,
    .open_source = open_tsv_source,
    .open_sink = open_tsv_sink,
};

static kf_status open_lines_source(kf_communicator *comm, kf_input_files files,
                                   const kf_read_options *options, kf_source **source)
{
    return kf_open_text_source(comm, files, '\n', options, source);
}

static kf_status open_lines_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                                 const kf_schema *schema, kf_stream_properties, kf_sink **sink)
{
    return kf_open_text_sink(comm, output_spec, KF_STYLE_LINES, schema, sink);
}

const kf_file_format kf_lines_format = {
    .name = "text",
    .option_value = "text",
    .input_extensions = ".txt.text.log.md",
    .output_extensions = ".txt",
    .options = LINE_OPTIONS,
    .is_text = true,
    .open_source = open_lines_source,
    .open_sink = open_lines_sink,
};
