/* The source for generic HDF5 files, which other programs wrote.
 *
 * Schema discovery has counted every file's rows, so partitions are equal row ranges, rounded to
 * the nearest chunk boundary, and each rank knows its exact row count. A rank has one file open at
 * a time, and none if no stored field is projected. */
#include "formats/hdf5/generic/source.h"

#include "formats/hdf5/generic/column_mapping.h"
#include "formats/hdf5/generic/dataset/chunks.h"
#include "formats/hdf5/generic/dataset/grid.h"
#include "formats/hdf5/generic/dataset/row_reader.h"
#include "formats/hdf5/generic/decode.h"
#include "formats/hdf5/generic/lookup_columns.h"
#include "formats/hdf5/generic/schema_discovery.h"
#include "formats/hdf5/generic/units.h"

typedef struct generic_source {
    kf_source base;
    kf_communicator *comm;
    kf_arena arena;
    kf_file_set_schema file_set;
} generic_source;

typedef struct scanner {
    const generic_source *source;
    const kf_schema *projection;
    kf_consumer *consumer;
    kf_arena file_arena, batch_arena;
    kf_chunk_workspace workspace;
    size_t batch_rows;
    uint64_t first, end; /* this rank's rows */
    const kf_h5_input_file *file;
    kf_column_mapping mapping;
} scanner;

/* The last file that begins at or before `row`. */
static const kf_h5_input_file *find_file(const kf_file_set_schema *file_set, uint64_t row)
{
    size_t low = 0, high = file_set->file_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(file_set->files[middle].first <= row ? &low : &high) = middle;
    }
    return &file_set->files[low];
}

static uint64_t get_partition_start(const generic_source *source, size_t partition)
{
    uint64_t row = kf_mul_div(source->file_set.rows, partition, source->base.properties.partitions);
    const kf_h5_input_file *file = find_file(&source->file_set, row);
    uint64_t file_row = row - file->first, lower_boundary = file_row - file_row % file->chunk_rows;
    uint64_t upper_boundary = KF_MIN(lower_boundary + file->chunk_rows, file->rows);
    return file->first + (file_row - lower_boundary < upper_boundary - file_row ? lower_boundary
                                                                                : upper_boundary);
}

static size_t get_first_partition(const generic_source *source, int rank)
{
    return kf_get_first_partition(source->comm, rank, source->base.properties.partitions);
}

static kf_stored_column *get_projected_column(const scanner *scan, size_t field)
{
    bool is_stored = scan->source->file_set.selection.source_columns[field] != KF_PATH_FIELD;
    bool is_projected = scan->projection->fields[field].type.kind != KF_UNUSED;
    return is_stored && is_projected ? scan->mapping.columns[field] : nullptr;
}

/* Monthly files often have a time axis each, so this is an error only for a job that uses it. */
static kf_status check_units(const scanner *scan, size_t field, const kf_stored_column *column)
{
    const kf_file_set_schema *file_set = &scan->source->file_set;
    const char *expected = file_set->units[file_set->selection.source_columns[field]];
    const char *units = column->units ? column->units : "";
    if (kf_is_time(scan->projection->fields[field].type.kind) ||
        kf_units_are_equal(expected, units))
        return KF_OK;
    return kf_fail(
        scan->file_arena.env, KF_EDATA,
        "the field \"%s\" has the units \"%s\" in %s but \"%s\" in %s; decode times with \a--types "
        "%s=timestamp\a, read the files separately, "
        "convert with `map` and combine with `union`, or leave the field out with \a--columns\a",
        column->field.name, expected,
        file_set->first_paths[file_set->selection.source_columns[field]], units, scan->file->path,
        column->field.name);
}

static kf_status prepare_column(scanner *scan, size_t field, kf_stored_column *column)
{
    kf_env *env = scan->file_arena.env;
    kf_type type = scan->projection->fields[field].type, stored = column->field.type;
    if (column->unsupported_reason)
        return kf_fail_unsupported_column(env, column);
    if (type.kind == KF_NULL)
        return kf_fail(env, KF_EDATA, "%s: cannot read the field \"%s\"",
                       scan->source->file_set.first_path, column->field.name);
    if (type.depth == 0 && (type.length != stored.length || stored.depth > 0))
        return kf_fail(env, KF_EDATA, "%s changed while it was being read", scan->file->path);
    KF_TRY(check_units(scan, field, column));
    if (column->dictionary && column->dictionary->source)
        KF_TRY(kf_load_column(&scan->file_arena, column->dictionary->source,
                              &column->dictionary->values));
    return column->lookup ? kf_load_lookup_values(&scan->file_arena, column, type) : KF_OK;
}

static kf_status fetch_block(kf_h5_generic_dataset *dataset, uint64_t row, uint64_t end,
                             kf_h5_row_block *block)
{
    return dataset->grid ? kf_fetch_grid_block(dataset, row, end, block)
                         : kf_fetch_row_block(dataset, row, end, block);
}

/* Buffers entire chunk rows if together they fit the record size limit. Otherwise the largest are
 * read in smaller blocks. */
static kf_status start_readers(scanner *scan)
{
    kf_env *env = scan->file_arena.env;
    size_t dataset_count = 0;
    uint64_t chunk_row_bytes = 0;
    for (size_t i = 0; i < scan->projection->count; i++) {
        kf_stored_column *column = get_projected_column(scan, i);
        if (column)
            KF_TRY(prepare_column(scan, i, column));
        if (column && !column->lookup && column->dataset->projected_column_count++ == 0) {
            dataset_count += 1 + (column->mask != nullptr);
            chunk_row_bytes += kf_get_chunk_row_bytes(column->dataset);
        }
    }
    for (size_t i = 0; dataset_count > 0 && i < scan->projection->count; i++) {
        kf_stored_column *column = get_projected_column(scan, i);
        if (!column || column->lookup || column->dataset->reader)
            continue;
        if (column->dataset->grid) {
            KF_TRY(kf_open_grid_reader(&scan->file_arena, column->dataset, &scan->workspace,
                                       kf_get_quota(env, KF_QUOTA_FOREIGN_READ)));
            continue;
        }
        bool may_buffer_chunk_row =
            chunk_row_bytes <= kf_get_max_record_size(env) ||
            kf_get_chunk_row_bytes(column->dataset) <= kf_get_max_record_size(env) / dataset_count;
        KF_TRY(kf_open_row_reader(&scan->file_arena, column->dataset, &scan->workspace,
                                  kf_get_quota(env, KF_QUOTA_FOREIGN_READ) / dataset_count,
                                  may_buffer_chunk_row));
        if (column->mask)
            KF_TRY(kf_open_row_reader(&scan->file_arena, column->mask->dataset, &scan->workspace,
                                      kf_get_quota(env, KF_QUOTA_FOREIGN_READ) / dataset_count,
                                      kf_get_chunk_row_bytes(column->mask->dataset) <=
                                          kf_get_max_record_size(env) / dataset_count));
    }
    return KF_OK;
}

static kf_status move_to_file(scanner *scan, const kf_h5_input_file *file)
{
    const kf_file_set_schema *file_set = &scan->source->file_set;
    kf_arena_reset(&scan->file_arena);
    scan->file = file;
    bool needs_file = false;
    for (size_t i = 0; i < scan->projection->count; i++)
        needs_file |= file_set->selection.source_columns[i] != KF_PATH_FIELD &&
                      scan->projection->fields[i].type.kind != KF_UNUSED;
    if (!needs_file)
        return KF_OK;
    kf_env *env = scan->file_arena.env;
    kf_activity previous_activity = kf_switch_activity(env, KF_READING);
    kf_status status = kf_map_file_columns(&scan->file_arena, file_set, file->path, &scan->mapping);
    kf_switch_activity(env, previous_activity);
    KF_TRY(status);
    if (scan->mapping.rows != file->rows)
        return kf_fail(env, KF_EDATA, "%s changed while it was being read", file->path);
    return start_readers(scan);
}

/* Pushes up to *count rows of the open file from `row` on, and sets *count to the number pushed. */
static kf_status push_batch(scanner *scan, size_t partition, uint64_t row, size_t *count)
{
    const kf_file_set_schema *file_set = &scan->source->file_set;
    kf_arena *arena = &scan->batch_arena;
    uint64_t end = KF_MIN(scan->end - scan->file->first, scan->file->rows);
    kf_h5_row_block block;
    for (size_t i = 0; i < scan->projection->count; i++) {
        const kf_stored_column *column = get_projected_column(scan, i);
        if (column && column->lookup && column->dataset->grid)
            *count = KF_MIN(*count, kf_find_tile_end(column->dataset, row) - row);
        if (!column || column->lookup)
            continue;
        KF_TRY(fetch_block(column->dataset, row, end, &block));
        *count = KF_MIN(*count, block.end - row);
        if (column->mask)
            KF_TRY(kf_fetch_row_block(column->mask->dataset, row, end, &block));
        *count = KF_MIN(*count, block.end - row);
    }
    kf_batch batch;
    kf_arena_reset(arena);
    KF_TRY(kf_batch_new(arena, scan->projection, *count, partition, &batch));
    for (size_t i = 0; i < scan->projection->count; i++) {
        const kf_stored_column *column = get_projected_column(scan, i);
        kf_type type = scan->projection->fields[i].type;
        batch.columns[i] = (kf_column){};
        if (column && column->lookup) {
            KF_TRY(kf_look_up_column(arena, column, row, *count, type, &batch.columns[i]));
        } else if (column) {
            KF_TRY(fetch_block(column->dataset, row, end, &block));
            KF_TRY(kf_decode_column(arena, column, block, row, *count, type, &batch.columns[i]));
            if (column->mask) {
                kf_column mask;
                KF_TRY(kf_fetch_row_block(column->mask->dataset, row, end, &block));
                KF_TRY(kf_decode_column(arena, column->mask, block, row, *count,
                                        kf_make_scalar_type(KF_BOOL), &mask));
                kf_apply_mask(&batch.columns[i], type, mask, *count);
            }
        } else if (type.kind != KF_UNUSED) {
            KF_TRY(kf_make_unstored_column(arena, &file_set->selection, i,
                                           (size_t)(scan->file - file_set->files), scan->file->path,
                                           *count, &batch.columns[i]));
        }
    }
    return kf_push_batch(scan->consumer, &batch);
}

static kf_status scan_partition(scanner *scan, size_t partition)
{
    const generic_source *source = scan->source;
    uint64_t row = get_partition_start(source, partition),
             end = get_partition_start(source, partition + 1);
    while (row < end && !scan->consumer->is_finished) {
        if (!scan->file || row == scan->file->first + scan->file->rows)
            KF_TRY(move_to_file(scan, find_file(&source->file_set, row)));
        uint64_t file_row = row - scan->file->first;
        size_t count = KF_MIN(KF_MIN(end - row, scan->file->rows - file_row), scan->batch_rows);
        KF_TRY(push_batch(scan, partition, file_row, &count));
        row += count;
        KF_TRY(kf_report_progress(source->comm, count,
                                  (double)(row - scan->first) / (double)(scan->end - scan->first)));
    }
    return KF_OK;
}

static kf_status scan_source(kf_source *base, const kf_schema *projection, kf_consumer *consumer)
{
    const generic_source *source = KF_CONTAINER_OF(base, generic_source, base);
    kf_env *env = source->comm->env;
    size_t first = get_first_partition(source, source->comm->rank);
    size_t end = get_first_partition(source, source->comm->rank + 1);
    scanner scan = {.source = source,
                    .projection = projection,
                    .consumer = consumer,
                    .file_arena = {.env = env},
                    .batch_arena = {.env = env},
                    .batch_rows = kf_get_batch_capacity(env, projection),
                    .first = get_partition_start(source, first),
                    .end = get_partition_start(source, end)};
    kf_status status = KF_OK;
    for (size_t partition = first; status == KF_OK && partition < end; partition++)
        status = scan_partition(&scan, partition);
    kf_arena_free(&scan.batch_arena);
    kf_arena_free(&scan.file_arena);
    kf_free_chunk_workspace(env, &scan.workspace);
    return status;
}

static void close_source(kf_source *base)
{
    generic_source *source = KF_CONTAINER_OF(base, generic_source, base);
    kf_arena_free(&source->arena);
    kf_free(source->comm->env, source);
}

static const kf_source_ops generic_ops = {.scan = scan_source, .close = close_source};

static void set_stream_properties(generic_source *source, size_t partitions)
{
    kf_stream_properties *properties = &source->base.properties;
    int rank = source->comm->rank;
    properties->rows = source->file_set.rows;
    properties->bytes = properties->rows * kf_get_row_width(&source->base.schema);
    properties->partitions =
        partitions ? partitions : kf_get_default_partition_count(source->comm, properties->bytes);
    properties->local_rows = get_partition_start(source, get_first_partition(source, rank + 1)) -
                             get_partition_start(source, get_first_partition(source, rank));
}

kf_status kf_open_generic_hdf5_source(kf_communicator *comm, kf_input_files files,
                                      const kf_read_options *options, kf_source **source)
{
    generic_source *generic = kf_alloc(comm->env, sizeof *generic);
    if (!generic)
        return KF_ENOMEM;
    *generic = (generic_source){.base.ops = &generic_ops, .comm = comm, .arena.env = comm->env};
    kf_status status =
        kf_discover_schema(comm, &generic->arena, files, options, &generic->file_set);
    if (status != KF_OK) {
        close_source(&generic->base);
        return status;
    }
    generic->base.schema = generic->file_set.selection.schema;
    generic->base.fingerprint = generic->file_set.fingerprint;
    set_stream_properties(generic, options->partitions);
    *source = &generic->base;
    return KF_OK;
}

kf_fingerprinted_files kf_get_hdf5_external_files(const kf_source *source)
{
    const kf_external_files *list =
        &KF_CONTAINER_OF((kf_source *)source, generic_source, base)->file_set.external_files;
    return (kf_fingerprinted_files){list->files, list->count};
}
