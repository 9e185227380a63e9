/* Rank 0 infers the fields and their types from the start of the input. A later row with another
 * member or a wider type fails the scan; all ranks then infer from the whole input, and the action
 * restarts. */
#include "formats/json/source.h"

#include "comm/collective.h"
#include "formats/json/scan.h"
#include "formats/text/standard_input.h"

/* An input of up to this size is read completely, so its fields are final. */
constexpr int SAMPLE_BYTES = 256 << 10;
constexpr int SAMPLE_FILES = 16;

typedef struct json_source {
    kf_source source;
    kf_communicator *comm;
    kf_arena arena;
    kf_input_files files;
    kf_read_options options; /* only those that apply after opening */
    kf_input_splits splits;
    kf_json_catalog catalog;
    kf_column_selection selection;
    bool has_reported;
} json_source;

/* The result of rank 0's probe of the first file. */
typedef struct input_probe {
    uint64_t is_seekable, is_piped, total_bytes;
    double expansion;
} input_probe;

static void close_source(kf_source *source)
{
    json_source *self = KF_CONTAINER_OF(source, json_source, source);
    kf_env *env = self->arena.env;
    kf_free_input_splits(&self->splits, env);
    kf_arena_free(&self->arena);
    kf_free(env, self);
}

static kf_json_pass make_pass(json_source *self)
{
    kf_communicator *comm = self->comm;
    size_t partitions = self->source.properties.partitions;
    return (kf_json_pass){
        .comm = comm,
        .splits = &self->splits,
        .first_partition = kf_get_first_partition(comm, comm->rank, partitions),
        .end_partition = kf_get_first_partition(comm, comm->rank + 1, partitions),
        .limit = {self->files.count, 0},
        .builder = {.catalog = &self->catalog,
                    .selection = self->selection.schema.count ? &self->selection : nullptr,
                    .skips_bad_rows = self->options.skip_bad_rows}};
}

static void report_skipped_rows(json_source *self, uint64_t count)
{
    if (count > 0 && !self->has_reported)
        kf_emit_notice(self->arena.env, "%s%s: skipped %llu bad row%s",
                       kf_get_text_file_name(self->splits.files),
                       self->files.count > 1 ? " and the files after it" : "",
                       (unsigned long long)count, count == 1 ? "" : "s");
    self->has_reported = true;
}

static kf_status scan_source(kf_source *source, const kf_schema *projection, kf_consumer *consumer)
{
    json_source *self = KF_CONTAINER_OF(source, json_source, source);
    kf_json_pass pass = make_pass(self);
    pass.builder.projection = projection;
    pass.builder.consumer = consumer;
    KF_TRY(kf_run_json_pass(&pass));
    if (!pass.is_complete)
        return KF_OK;
    report_skipped_rows(self, pass.skipped_count);
    source->has_provisional_fields = false;
    for (size_t i = 0; i < projection->count; i++)
        source->is_inferred[i] &= projection->fields[i].type.kind == KF_UNUSED;
    return KF_OK;
}

/* `types` may name a member that `columns` excludes, which the catalog must then record too. */
static kf_status init_catalog(json_source *self)
{
    const char *columns = self->options.columns;
    KF_TRY(kf_init_json_catalog(&self->catalog, &self->arena, columns));
    if (!columns || !self->options.types)
        return KF_OK;
    kf_json_catalog *catalog = &self->catalog;
    kf_name_value *typed;
    size_t count;
    KF_TRY(kf_split_names(&self->arena, self->options.types, '=', &typed, &count));
    kf_name_value *names =
        kf_arena_array(&self->arena, catalog->column_count + count, sizeof *names);
    if (!names)
        return KF_ENOMEM;
    memcpy(mempcpy(names, catalog->columns, catalog->column_count * sizeof *names), typed,
           count * sizeof *names);
    catalog->columns = names;
    catalog->column_count += count;
    return KF_OK;
}

static kf_status select_fields(json_source *self, bool is_final)
{
    const kf_schema *stored = kf_make_json_schema(&self->catalog);
    if (!stored)
        return KF_ENOMEM;
    if (stored->count == 0 && !self->options.columns)
        return kf_fail(self->arena.env, KF_EDATA,
                       "%s has no JSON object with members, so its fields are unknown",
                       kf_get_text_file_name(self->splits.files));
    kf_column_selection selection;
    KF_TRY(kf_select_input_fields(&self->arena, stored, self->files, &self->options, &selection));
    bool *is_inferred = kf_arena_array(&self->arena, selection.schema.count, sizeof(bool));
    if (!is_inferred)
        return KF_ENOMEM;
    for (size_t i = 0; i < selection.schema.count; i++)
        is_inferred[i] = !is_final && !selection.has_explicit_type[i] &&
                         selection.source_columns[i] != KF_PATH_FIELD;
    self->selection = selection;
    self->source.schema = selection.schema;
    self->source.is_inferred = is_inferred;
    self->source.has_provisional_fields = !is_final;
    return KF_OK;
}

static kf_status validate_schema(kf_source *source)
{
    json_source *self = KF_CONTAINER_OF(source, json_source, source);
    kf_json_pass pass = make_pass(self);
    KF_TRY(kf_run_json_pass(&pass));
    /* A type may change and change back, so new flags are a reason to restart. */
    KF_TRY(kf_share_json_changes(&self->catalog, self->comm, &source->splits_changed));
    if (pass.builder.selection || !self->options.types)
        report_skipped_rows(self, pass.skipped_count);
    return select_fields(self, true);
}

static kf_status probe_input(json_source *self, kf_read_buffer *buffer, input_probe *probe)
{
    bool is_piped;
    KF_TRY(kf_buffer_standard_input(self->comm, &self->arena, &self->splits, &is_piped));
    KF_TRY(kf_read_buffer_open(buffer, self->splits.files));
    probe->is_piped = is_piped;
    probe->is_seekable = kf_decoder_is_seekable(buffer->decoder);
    KF_TRY(kf_estimate_expansion(buffer, &probe->expansion));
    KF_TRY(kf_measure_input(&self->splits, &self->arena, probe->is_seekable, probe->expansion));
    probe->total_bytes = self->splits.starts[self->files.count];
    return KF_OK;
}

static kf_status broadcast_probe(json_source *self, input_probe *probe)
{
    kf_communicator *comm = self->comm;
    kf_buffer message = {};
    if (comm->rank == 0) {
        kf_read_buffer buffer = {.comm = comm};
        kf_status status = probe_input(self, &buffer, probe);
        kf_read_buffer_free(&buffer);
        KF_TRY(status);
        KF_TRY(kf_buffer_append(comm->env, &message, probe, sizeof *probe));
    }
    kf_status status = kf_broadcast_buffer(comm, 0, &message);
    if (status == KF_OK)
        memcpy(probe, message.data, sizeof *probe);
    kf_buffer_free(comm->env, &message);
    KF_TRY(status);
    return comm->rank == 0 ? KF_OK
                           : kf_measure_input(&self->splits, &self->arena, probe->is_seekable,
                                              probe->expansion);
}

/* Sets the stream's properties too. */
static kf_status sample_input(json_source *self, input_probe probe, size_t partitions)
{
    kf_stream_properties *properties = &self->source.properties;
    self->splits.partitions = properties->partitions = 1;
    kf_json_pass pass = make_pass(self);
    kf_split_boundary end = kf_get_boundary_at(&self->splits, SAMPLE_BYTES);
    pass.limit = end.file < SAMPLE_FILES ? end : (kf_split_boundary){SAMPLE_FILES, 0};
    KF_TRY(kf_run_json_pass(&pass));
    bool has_changed;
    KF_TRY(kf_share_json_changes(&self->catalog, self->comm, &has_changed));
    properties->rows = kf_mul_div(probe.total_bytes, pass.row_count, KF_MAX(pass.byte_count, 1));
    properties->bytes = probe.total_bytes; /* names and punctuation take about what columns add */
    properties->partitions =
        partitions ? partitions : kf_get_default_partition_count(self->comm, properties->bytes);
    properties->local_rows = KF_UNKNOWN_ROWS;
    self->splits.partitions = probe.is_piped
                                  ? kf_get_first_partition(self->comm, 1, properties->partitions)
                                  : properties->partitions;
    return KF_OK;
}

/* Whether the sample has a field for each name in the option `list`, which may be nullptr. */
static kf_status find_named_fields(json_source *self, const char *list, char separator,
                                   bool *are_found)
{
    kf_name_value *names;
    size_t count = 0;
    if (list)
        KF_TRY(kf_split_names(&self->arena, list, separator, &names, &count));
    for (size_t i = 0; i < count; i++) {
        size_t index = kf_field_map_get_index(&self->catalog.map, names[i].name);
        *are_found &= index != SIZE_MAX && kf_is_json_field(self->catalog.members[index]->flags);
    }
    return KF_OK;
}

static kf_status copy_arguments(json_source *self, kf_input_files files,
                                const kf_read_options *options)
{
    kf_arena *arena = &self->arena;
    KF_TRY(kf_init_input_splits(&self->splits, arena, files, nullptr));
    kf_input_file *copies = kf_arena_copy(arena, files.files, files.count * sizeof *copies);
    if (!copies)
        return KF_ENOMEM;
    for (size_t i = 0; i < files.count; i++)
        copies[i].path = self->splits.files[i].path;
    self->files = (kf_input_files){copies, files.count};
    self->options = (kf_read_options){.columns = options->columns,
                                      .types = options->types,
                                      .source_as = options->source_as,
                                      .skip_bad_rows = options->skip_bad_rows,
                                      .missing_as_null = options->missing_as_null};
    const char **texts[] = {&self->options.columns, &self->options.types, &self->options.source_as};
    for (size_t i = 0; i < KF_COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = kf_arena_printf(arena, "%s", *texts[i])))
            return KF_ENOMEM;
    return KF_OK;
}

static kf_status open_source(json_source *self, kf_input_files files,
                             const kf_read_options *options)
{
    if (options->bad_rows_to)
        return kf_fail(self->arena.env, KF_EUSAGE,
                       "\a--bad-rows-to\a does not apply to JSON Lines; give \a--bad-rows skip\a");
    input_probe probe = {};
    KF_TRY(copy_arguments(self, files, options));
    KF_TRY(init_catalog(self));
    KF_TRY(broadcast_probe(self, &probe));
    KF_TRY(sample_input(self, probe, options->partitions));
    bool is_sample_enough = probe.total_bytes > SAMPLE_BYTES && self->catalog.shared_count > 0;
    KF_TRY(find_named_fields(self, options->columns, 0, &is_sample_enough));
    KF_TRY(find_named_fields(self, options->types, '=', &is_sample_enough));
    return is_sample_enough ? select_fields(self, false) : validate_schema(&self->source);
}

kf_status kf_open_json_source(kf_communicator *comm, kf_input_files files,
                              const kf_read_options *options, kf_source **source)
{
    static const kf_source_ops ops = {
        .scan = scan_source, .validate_schema = validate_schema, .close = close_source};
    json_source *self = kf_alloc_zeroed(comm->env, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    self->source.ops = &ops;
    self->comm = comm;
    self->arena.env = comm->env;
    kf_status status = open_source(self, files, options);
    if (status != KF_OK)
        close_source(&self->source);
    else
        *source = &self->source;
    return status;
}
