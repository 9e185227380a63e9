/* Opens text or CSV files as a source.
 *
 * Rank 0 samples the start of the input and broadcasts its fields, their inferred types and its
 * estimated size. The other ranks open only the files of their splits, and only when they scan. */
#include "formats/csv/source.h"

#include "comm/collective.h"
#include "formats/csv/bad_rows.h"
#include "formats/csv/parser/dialect_options.h"
#include "formats/csv/sniffer/header_detection.h"
#include "formats/text/member_index.h"
#include "formats/text/standard_input.h"
#include "io/field_union.h"
#include "io/paths.h"

/* An input of up to this size is read completely, so its types are final. */
constexpr int SAMPLE_BYTES = 256 << 10;
constexpr int SAMPLE_FILES = 16;

/* The result of rank 0's probe of the first file. In the message, the NUL-terminated names follow
 * it. */
typedef struct header_probe {
    uint64_t file, name_count, is_seekable, is_piped;
    double expansion;
} header_probe;

/* The result of sampling. In the message, the type flags follow it. */
typedef struct sample_statistics {
    uint64_t rows, bytes, total_bytes;
} sample_statistics;

static void close_source(kf_source *source)
{
    kf_text_source *self = KF_CONTAINER_OF(source, kf_text_source, source);
    kf_env *env = self->arena.env;
    kf_free_input_splits(&self->input.splits, env);
    kf_arena_free(&self->arena);
    kf_free(env, self);
}

static kf_status find_names(const kf_text_input *input, kf_row_reader *reader, header_probe *probe,
                            kf_csv_header *header)
{
    kf_env *env = input->comm->env;
    for (probe->file = 0; probe->file < input->splits.file_count; probe->file++) {
        const kf_text_file *file = &input->splits.files[probe->file];
        KF_TRY(kf_read_csv_header(reader, file, &input->dialect, header));
        if (reader->error.status != KF_OK)
            return kf_fail_parse_error(reader, file);
        if (header->duplicate_name)
            kf_emit_notice(env, "%s: the header repeats \"%s\", so later ones get _2, _3 and so on",
                           kf_get_text_file_name(file), header->duplicate_name);
        if (header->has_numeric_names)
            kf_emit_notice(
                env, "%s: the header has numbers as names; if it is data, give \a--no-header\a",
                kf_get_text_file_name(file));
        if (header->names)
            return KF_OK;
    }
    return kf_fail(env, KF_EDATA,
                   "%s is empty, so its fields are unknown; give them with \a--names\a",
                   kf_get_text_file_name(input->splits.files));
}

static kf_status probe_header(kf_text_source *self, kf_row_reader *reader, kf_buffer *message)
{
    kf_env *env = self->arena.env;
    kf_read_buffer *buffer = &reader->buffer;
    header_probe probe = {};
    kf_csv_header header;
    bool is_piped;
    KF_TRY(
        kf_buffer_standard_input(self->input.comm, &self->arena, &self->input.splits, &is_piped));
    probe.is_piped = is_piped;
    KF_TRY(find_names(&self->input, reader, &probe, &header));
    probe.name_count = header.names->count;
    probe.is_seekable = kf_decoder_is_seekable(buffer->decoder);
    KF_TRY(kf_estimate_expansion(buffer, &probe.expansion));
    KF_TRY(kf_buffer_append(env, message, &probe, sizeof probe));
    for (size_t i = 0; i < header.names->count; i++) {
        const char *name = header.names->fields[i].name;
        KF_TRY(kf_buffer_append(env, message, name, strlen(name) + 1));
    }
    return KF_OK;
}

typedef struct header_reader {
    const kf_text_input *input;
    kf_row_reader reader;
} header_reader;

static kf_status read_header_fields(void *state, size_t file_index, kf_file_fields *fields)
{
    header_reader *self = state;
    const kf_text_file *file = &self->input->splits.files[file_index];
    kf_csv_header header;
    KF_TRY(kf_read_csv_header(&self->reader, file, &self->input->dialect, &header));
    if (self->reader.error.status != KF_OK)
        return kf_fail_parse_error(&self->reader, file);
    fields->schema = header.names;
    return KF_OK;
}

/* Only rank 0 holds standard input, so with a pipe it reads every header. */
static kf_status unite_headers(kf_text_source *self, kf_input_files files, bool is_piped,
                               kf_schema *stored)
{
    kf_communicator *comm = self->input.comm;
    size_t first = kf_get_first_file(comm, comm->rank, files);
    size_t end = kf_get_first_file(comm, comm->rank + 1, files);
    if (is_piped) {
        first = 0;
        end = comm->rank == 0 ? files.count : 0;
    }
    header_reader state = {&self->input, {.buffer.comm = comm}};
    kf_status status = kf_unite_file_fields(comm, &self->arena, first, end, read_header_fields,
                                            &state, stored, nullptr);
    kf_row_reader_free(&state.reader);
    for (size_t i = 0; i < stored->count; i++)
        stored->fields[i].type = kf_make_scalar_type(KF_NULL);
    return status;
}

static kf_status choose_fields(kf_text_source *self, const kf_schema *stored, kf_input_files files,
                               const kf_read_options *options)
{
    kf_arena *arena = &self->arena;
    kf_column_selection *selection = &self->input.selection;
    KF_TRY(kf_select_input_fields(arena, stored, files, options, selection));
    size_t count = selection->schema.count;
    self->source.schema = selection->schema;
    self->source.is_inferred = kf_arena_zeroed(arena, count, sizeof(bool));
    self->type_flags = kf_arena_zeroed(arena, count, sizeof(kf_type_flags));
    if (!self->source.is_inferred || !self->type_flags)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const kf_field *field = &selection->schema.fields[i];
        if (!kf_is_scalar(field->type) || field->type.kind == KF_UNUSED)
            return kf_fail(arena->env, KF_EUSAGE,
                           "\a--types\a: \"%s\" cannot be %s, as a cell holds a single value",
                           field->name, kf_type_name(field->type).text);
        self->source.is_inferred[i] =
            !selection->has_explicit_type[i] && field->type.kind == KF_NULL;
    }
    return KF_OK;
}

static kf_status broadcast_schema(kf_text_source *self, kf_input_files files,
                                  const kf_read_options *options, kf_buffer *message,
                                  header_probe *probe)
{
    kf_communicator *comm = self->input.comm;
    if (comm->rank == 0) {
        kf_row_reader reader = {.buffer.comm = comm};
        kf_status status = probe_header(self, &reader, message);
        kf_row_reader_free(&reader);
        KF_TRY(status);
    }
    KF_TRY(kf_broadcast_buffer(comm, 0, message));
    memcpy(probe, message->data, sizeof *probe);
    char *name =
        kf_arena_copy(&self->arena, message->data + sizeof *probe, message->size - sizeof *probe);
    kf_schema *stored = kf_schema_new(&self->arena, probe->name_count, 1);
    if (!name || !stored)
        return KF_ENOMEM;
    for (size_t i = 0; i < stored->count; i++, name += strlen(name) + 1)
        stored->fields[i] =
            (kf_field){name, kf_make_scalar_type(self->input.dialect.lines ? KF_STRING : KF_NULL)};
    self->input.splits.first_file = probe->file;
    if (options->missing_as_null && files.count > 1 && !self->input.dialect.lines)
        KF_TRY(unite_headers(self, files, probe->is_piped, stored));
    KF_TRY(choose_fields(self, stored, files, options));
    return kf_measure_input(&self->input.splits, &self->arena, probe->is_seekable,
                            probe->expansion);
}

static kf_status read_sample(kf_split_reader *split_reader, kf_buffer *message)
{
    const kf_text_input *input = split_reader->input;
    kf_env *env = input->comm->env;
    KF_TRY(kf_split_reader_init(split_reader));
    KF_TRY(kf_split_reader_read(split_reader, split_reader->end, 0));
    if (split_reader->reader.error.status != KF_OK)
        return kf_fail_parse_error(&split_reader->reader, &input->splits.files[split_reader->file]);
    sample_statistics statistics = {split_reader->rows, split_reader->bytes,
                                    input->splits.starts[input->splits.file_count]};
    message->size = 0;
    KF_TRY(kf_buffer_append(env, message, &statistics, sizeof statistics));
    return kf_buffer_append(env, message, split_reader->type_flags,
                            split_reader->projection->count * sizeof(kf_type_flags));
}

static kf_status broadcast_sample(kf_text_source *self, kf_buffer *message,
                                  sample_statistics *statistics)
{
    const kf_text_input *input = &self->input;
    size_t count = self->source.schema.count;
    if (input->comm->rank == 0) {
        /* Large enough for some rows after a wide header. */
        uint64_t size = SAMPLE_BYTES + (uint64_t)count * 128;
        kf_split_boundary end = kf_get_boundary_at(
            &input->splits, input->splits.starts[input->splits.first_file] + size);
        kf_split_boundary last = {input->splits.first_file + SAMPLE_FILES, 0};
        kf_split_reader split_reader = {.input = input,
                                        .projection = &self->source.schema,
                                        .type_flags = self->type_flags,
                                        .begin = {input->splits.first_file, 0},
                                        .end = kf_boundary_is_before(end, last) ? end : last};
        kf_status status = read_sample(&split_reader, message);
        kf_split_reader_free(&split_reader);
        KF_TRY(status);
    }
    KF_TRY(kf_broadcast_buffer(input->comm, 0, message));
    memcpy(statistics, message->data, sizeof *statistics);
    memcpy(self->type_flags, message->data + sizeof *statistics, count * sizeof(kf_type_flags));
    return KF_OK;
}

static void set_stream_properties(kf_text_source *self, sample_statistics statistics,
                                  size_t partitions, bool is_piped)
{
    kf_text_input *input = &self->input;
    kf_communicator *comm = input->comm;
    const kf_schema *schema = &self->source.schema;
    kf_stream_properties *properties = &self->source.properties;
    bool has_long_cells = statistics.bytes > statistics.rows * schema->count * KF_SHORT_STRING;
    properties->rows =
        kf_mul_div(statistics.total_bytes, statistics.rows, KF_MAX(statistics.bytes, 1));
    properties->bytes =
        properties->rows * kf_get_row_width(schema) + (has_long_cells ? statistics.total_bytes : 0);
    properties->partitions =
        partitions ? partitions : kf_get_default_partition_count(comm, properties->bytes);
    properties->local_rows = KF_UNKNOWN_ROWS;
    input->splits.partitions =
        is_piped ? kf_get_first_partition(comm, 1, properties->partitions) : properties->partitions;
}

/* Whether no rank needs a speculative start. */
static bool are_starts_certain(const kf_text_source *self)
{
    const kf_text_input *input = &self->input;
    bool has_multiline_records = input->dialect.quote || input->dialect.escape;
    for (int rank = 1; has_multiline_records && rank < input->comm->size; rank++) {
        size_t first =
            kf_get_first_partition(input->comm, rank, self->source.properties.partitions);
        if (kf_get_partition_boundary(&input->splits, first).offset > 0)
            return false;
    }
    return true;
}

static kf_status open_source(kf_text_source *self, kf_input_files files, char default_delimiter,
                             const kf_read_options *options, kf_buffer *message)
{
    header_probe probe;
    sample_statistics statistics;
    KF_TRY(
        kf_parse_dialect_options(&self->arena, default_delimiter, options, &self->input.dialect));
    KF_TRY(kf_init_input_splits(&self->input.splits, &self->arena, files, options->encoding));
    KF_TRY(broadcast_schema(self, files, options, message, &probe));
    KF_TRY(broadcast_sample(self, message, &statistics));
    KF_TRY(kf_apply_type_flags(self));
    set_stream_properties(self, statistics, options->partitions, probe.is_piped);
    if (!probe.is_piped)
        KF_TRY(kf_index_members(self->input.comm, &self->arena, &self->input.splits));
    self->source.has_speculative_splits = !are_starts_certain(self);
    if (statistics.total_bytes <= SAMPLE_BYTES)
        KF_TRY(kf_validate_text_schema(&self->source));
    return options->bad_rows_to ? kf_enable_bad_row_log(&self->source, options->bad_rows_to)
                                : KF_OK;
}

kf_status kf_open_text_source(kf_communicator *comm, kf_input_files files, char default_delimiter,
                              const kf_read_options *options, kf_source **source)
{
    static const kf_source_ops ops = {
        .scan = kf_scan_text, .validate_schema = kf_validate_text_schema, .close = close_source};
    kf_text_source *self = kf_alloc_zeroed(comm->env, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    self->source.ops = &ops;
    self->arena.env = comm->env;
    self->input.comm = comm;
    self->start = KF_UNKNOWN_START;
    kf_buffer message = {};
    kf_status status = open_source(self, files, default_delimiter, options, &message);
    kf_buffer_free(comm->env, &message);
    if (status != KF_OK)
        close_source(&self->source);
    else
        *source = &self->source;
    return status;
}
