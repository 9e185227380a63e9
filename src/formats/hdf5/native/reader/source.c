/* Reads keyfold's outputs as one table: the concatenated rows of their files.
 *
 * A single output retains its stored partitions if they are balanced across this job's ranks, so a
 * hash-partitioned one avoids a shuffle. Otherwise the rows are split evenly at any position: a
 * rank that starts inside a segment reads that entire segment. Each rank opens only the files that
 * contain its rows, one at a time. */
#include "formats/hdf5/native/reader/source.h"

#include "comm/collective.h"
#include "data/cast.h"
#include "data/hash.h"
#include "formats/hdf5/native/reader/catalog.h"
#include "formats/hdf5/native/reader/file_scan.h"
#include "io/column_selection.h"
#include "io/field_union.h"
#include "io/io.h"
#include "io/output_directory.h"
#include "io/paths.h"

constexpr int SMALL_INPUT_ROWS = 1 << 16; /* up to this size, rebalancing is not worth a shuffle */

typedef struct source_file {
    kf_part_file part; /* its name is its path */
    const char *output;
    const size_t *source_columns;
    size_t input_index;
} source_file;

typedef struct native_source {
    kf_source source;
    kf_communicator *comm;
    kf_arena arena;
    kf_column_selection selection;
    kf_null_sentinels sentinels;
    source_file *files;
    size_t file_count;
    const uint64_t *partition_ends; /* nullptr if the rows are split evenly */
} native_source;

static uint64_t get_partition_start(const native_source *self, size_t partition)
{
    const kf_stream_properties *properties = &self->source.properties;
    if (!self->partition_ends)
        return kf_mul_div(properties->rows, partition, properties->partitions);
    return partition ? self->partition_ends[partition - 1] : 0;
}

static uint64_t get_rank_start(const native_source *self, int rank)
{
    return get_partition_start(
        self, kf_get_first_partition(self->comm, rank, self->source.properties.partitions));
}

/* A forward-only cursor over a rank's files and partitions. */
typedef struct scan_cursor {
    const native_source *source;
    kf_file_scan scan;
    const source_file *file, *open_file;
    uint64_t file_start;
    size_t partition;
} scan_cursor;

static scan_cursor begin_scan(kf_source *source, const kf_schema *projection, kf_consumer *consumer)
{
    const native_source *self = KF_CONTAINER_OF(source, native_source, source);
    kf_communicator *comm = self->comm;
    return (scan_cursor){
        .source = self,
        .scan = {.comm = comm,
                 .projection = projection,
                 .selection = &self->selection,
                 .sentinels = self->sentinels,
                 .consumer = consumer},
        .file = self->files,
        .partition = kf_get_first_partition(comm, comm->rank, source->properties.partitions)};
}

static kf_status push_rows(scan_cursor *cursor, uint64_t row, uint64_t end)
{
    while (row < end && !cursor->scan.consumer->is_finished) {
        while (cursor->file_start + cursor->file->part.rows <= row)
            cursor->file_start += cursor->file++->part.rows;
        while (get_partition_start(cursor->source, cursor->partition + 1) <= row)
            cursor->partition++;
        const source_file *file = cursor->file;
        cursor->scan.input_index = file->input_index;
        if (file != cursor->open_file)
            KF_TRY(
                kf_file_scan_open(&cursor->scan, file->output, &file->part, file->source_columns));
        cursor->open_file = file;
        uint64_t stop = KF_MIN(KF_MIN(end, cursor->file_start + file->part.rows),
                               get_partition_start(cursor->source, cursor->partition + 1));
        KF_TRY(kf_file_scan_rows(&cursor->scan, row - cursor->file_start, stop - cursor->file_start,
                                 cursor->partition));
        row = stop;
    }
    return KF_OK;
}

static kf_status scan_source(kf_source *source, const kf_schema *projection, kf_consumer *consumer)
{
    scan_cursor cursor = begin_scan(source, projection, consumer);
    uint64_t first = get_rank_start(cursor.source, cursor.source->comm->rank);
    cursor.scan.total_rows = source->properties.local_rows;
    kf_status status = push_rows(&cursor, first, first + source->properties.local_rows);
    kf_file_scan_close(&cursor.scan);
    return status;
}

/* Stratified sampling. Each stratum costs one segment read for each projected field. */
static kf_status preview_source(kf_source *source, const kf_schema *projection,
                                kf_consumer *consumer)
{
    constexpr int MIN_STRATA = 64;
    constexpr int MAX_STRATUM_ROWS = 1 << 18;
    scan_cursor cursor = begin_scan(source, projection, consumer);
    uint64_t first = get_rank_start(cursor.source, cursor.source->comm->rank);
    uint64_t rows = source->properties.local_rows;
    uint64_t stratum_count = KF_MAX(MIN_STRATA, rows / MAX_STRATUM_ROWS);
    kf_status status = KF_OK;
    for (uint64_t stratum = 0; stratum < stratum_count && status == KF_OK; stratum++) {
        uint64_t start = first + kf_mul_div(rows, stratum, stratum_count);
        uint64_t stratum_rows = first + kf_mul_div(rows, stratum + 1, stratum_count) - start;
        uint64_t count = KF_MIN(stratum_rows, KF_BATCH_ROWS);
        /* A pseudo-random offset in the stratum avoids aliasing with periodic data. */
        start += kf_hash_to_range(kf_mix_hash(start), stratum_rows - count + 1);
        status = push_rows(&cursor, start, start + count);
    }
    kf_file_scan_close(&cursor.scan);
    return status;
}

static void close_source(kf_source *source)
{
    native_source *self = KF_CONTAINER_OF(source, native_source, source);
    kf_arena_free(&self->arena);
    kf_free(self->comm->env, self);
}

/* Widens the selection's types so that they also represent this output's. */
static kf_status unify_types(kf_env *env, kf_column_selection *selection, const kf_schema *stored,
                             const size_t *source_columns, const char *path)
{
    for (size_t i = 0; i < selection->schema.count; i++) {
        if (source_columns[i] == KF_PATH_FIELD)
            continue;
        kf_field *field = &selection->schema.fields[i];
        kf_type type = stored->fields[source_columns[i]].type;
        /* A kind alone, as in `--types xyz=float64`, leaves an array an array. */
        if (selection->has_explicit_type[i] && kf_is_scalar(field->type))
            field->type = (kf_type){field->type.kind, type.length, type.depth};
        if (!kf_are_types_compatible(type, field->type))
            return kf_fail(env, KF_ETYPE, "\"%s\" is %s in %s, and cannot be read as %s%s",
                           field->name, kf_type_name(type).text, path,
                           kf_type_name(field->type).text,
                           selection->has_explicit_type[i] ? "; convert it in a map step"
                                                           : ", which it is in the files before");
        if (!selection->has_explicit_type[i])
            field->type = kf_get_common_type(field->type, type);
    }
    return KF_OK;
}

static kf_status add_output(native_source *self, kf_column_selection *selection, size_t input_index,
                            const char *output_path, const kf_manifest *manifest)
{
    kf_arena *arena = &self->arena;
    const char *path = kf_arena_printf(arena, "%s", output_path);
    size_t *source_columns = kf_arena_array(arena, selection->schema.count, sizeof *source_columns);
    if (!path || !source_columns)
        return KF_ENOMEM;
    const char *first_path = self->file_count ? self->files[0].output : path;
    KF_TRY(
        kf_map_fields(arena->env, selection, first_path, &manifest->schema, path, source_columns));
    KF_TRY(unify_types(arena->env, selection, &manifest->schema, source_columns, path));

    self->source.properties.rows += manifest->rows;
    self->source.properties.bytes += manifest->bytes;
    if (!manifest->run_id)
        self->files[self->file_count++] = (source_file){
            {path, manifest->rows, manifest->checksum}, path, source_columns, input_index};
    for (size_t i = 0; i < manifest->part_count; i++) {
        kf_part_file part = manifest->parts[i];
        part.name =
            kf_arena_printf(arena, kf_is_directory_path(path) ? "%s%s" : "%s/%s", path, part.name);
        if (!part.name)
            return KF_ENOMEM;
        self->files[self->file_count++] = (source_file){part, path, source_columns, input_index};
    }
    return KF_OK;
}

static bool preserves_key(const kf_column_selection *selection, kf_null_sentinels sentinels,
                          const kf_schema *stored)
{
    bool is_preserved = selection->schema.key_count == stored->key_count;
    for (size_t i = 0; is_preserved && i < stored->key_count; i++)
        is_preserved = selection->source_columns[i] == i &&
                       kf_is_same_type(selection->schema.fields[i].type, stored->fields[i].type);
    for (size_t i = 0; is_preserved && i < sentinels.count; i++)
        is_preserved = kf_get_field_index(stored, sentinels.options[i].field) >= stored->key_count;
    return is_preserved;
}

/* Whether no rank has more than 1.25 times the mean row count. */
static bool is_balanced(const native_source *self)
{
    uint64_t mean_rows = self->source.properties.rows / (uint64_t)self->comm->size + 1;
    for (int rank = 0; rank < self->comm->size; rank++)
        if (get_rank_start(self, rank + 1) - get_rank_start(self, rank) > mean_rows + mean_rows / 4)
            return false;
    return true;
}

/* `single_manifest` is nullptr if there are several outputs. */
static void choose_partitions(native_source *self, const kf_manifest *single_manifest,
                              size_t requested)
{
    kf_communicator *comm = self->comm;
    kf_stream_properties *properties = &self->source.properties;
    requested = requested ? requested : comm->env->partitions;
    bool uses_stored_partitions = false;
    if (single_manifest) {
        properties->partitions = single_manifest->partitions;
        self->partition_ends = single_manifest->partition_ends;
        uses_stored_partitions =
            requested ? requested == single_manifest->partitions
                      : is_balanced(self) || (properties->partitioning == KF_PARTITIONING_HASH &&
                                              properties->rows <= SMALL_INPUT_ROWS);
    }
    if (!uses_stored_partitions) {
        properties->partitions =
            requested ? requested : kf_get_default_partition_count(comm, properties->bytes);
        self->partition_ends = nullptr;
        if (properties->partitioning == KF_PARTITIONING_HASH)
            properties->partitioning = KF_PARTITIONING_NONE;
    }
    properties->local_rows =
        get_rank_start(self, comm->rank + 1) - get_rank_start(self, comm->rank);
}

static kf_status get_described_fields(void *manifests, size_t file_index, kf_file_fields *fields)
{
    fields->schema = &((const kf_manifest *)manifests)[file_index].schema;
    return KF_OK;
}

static kf_status init_source(native_source *self, kf_input_files files,
                             const kf_read_options *options)
{
    kf_arena *arena = &self->arena;
    kf_manifest *manifests;
    kf_column_selection *selection = &self->selection;
    KF_TRY(kf_load_manifests(self->comm, arena, files, &manifests));
    kf_schema stored = manifests->schema;
    kf_communicator *comm = self->comm;
    if (options->missing_as_null)
        KF_TRY(kf_unite_file_fields(comm, arena, kf_get_first_file(comm, comm->rank, files),
                                    kf_get_first_file(comm, comm->rank + 1, files),
                                    get_described_fields, manifests, &stored, nullptr));
    KF_TRY(kf_select_input_fields(arena, &stored, files, options, selection));
    KF_TRY(kf_parse_null_sentinels(arena, &stored, options, &self->sentinels));
    size_t file_count = files.count;
    for (size_t i = 0; i < files.count; i++)
        file_count += manifests[i].part_count;
    self->files = kf_arena_array(arena, file_count, sizeof *self->files);
    if (!self->files)
        return KF_ENOMEM;
    for (size_t i = 0; i < files.count; i++)
        KF_TRY(add_output(self, selection, i, files.files[i].path, &manifests[i]));

    self->source.schema = selection->schema;
    if (files.count == 1 && preserves_key(selection, self->sentinels, &manifests->schema))
        self->source.properties.partitioning = manifests->partitioning;
    choose_partitions(self, files.count == 1 ? manifests : nullptr, options->partitions);
    return KF_OK;
}

kf_status kf_open_native_source(kf_communicator *comm, kf_input_files files,
                                const kf_read_options *options, kf_source **source)
{
    static const kf_source_ops ops = {
        .scan = scan_source, .sample = preview_source, .close = close_source};
    *source = nullptr;
    native_source *self = kf_alloc(comm->env, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self = (native_source){.source.ops = &ops, .comm = comm, .arena.env = comm->env};
    kf_status status = init_source(self, files, options);
    if (status == KF_OK)
        *source = &self->source;
    else
        close_source(&self->source);
    return status;
}

static kf_status discard_batch(kf_consumer *, const kf_batch *)
{
    return KF_OK;
}

/* Scans the entire output, which verifies every checksum. */
kf_status kf_verify_path(kf_communicator *comm, const char *path, uint64_t *rows)
{
    kf_source *source;
    KF_TRY(kf_require_native(comm, path));
    KF_TRY(kf_open_native_source(comm, (kf_input_files){&(kf_input_file){.path = path}, 1},
                                 &(kf_read_options){}, &source));
    kf_consumer null_consumer = {
        .env = comm->env, .push = discard_batch, .accepts_spilled_lists = true};
    kf_status status = scan_source(source, &source->schema, &null_consumer);
    if (rows)
        *rows = source->properties.rows;
    close_source(source);
    KF_TRY(status);
    return kf_sync_error(comm);
}
