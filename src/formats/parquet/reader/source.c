/* Partitions are equal row ranges, rounded to the nearest row group boundary, so each rank knows
 * its exact row count. A rank has one file open at a time, and reads only the projected columns. */
#include "formats/parquet/reader/source.h"

#include "formats/parquet/reader/catalog.h"
#include "formats/parquet/reader/column_reader.h"

/* A sample is the first batch of this many row groups on each rank. With fewer row groups than
 * that, it would miss most of the key range of a sorted input, so there is none. */
constexpr int SAMPLED_ROW_GROUPS = 32;

typedef struct parquet_source {
    kf_source base;
    kf_communicator *comm;
    kf_arena arena;
    kf_parquet_catalog catalog;
} parquet_source;

/* A field's current block, which holds the rows [first_row, end_row) of the row group. */
typedef struct field_cursor {
    kf_parquet_column_reader *reader; /* nullptr unless the field is projected and stored */
    kf_column block;
    uint64_t first_row, end_row;
} field_cursor;

typedef struct scanner {
    const parquet_source *source;
    const kf_schema *projection;
    kf_consumer *consumer;
    bool is_sampling;
    kf_arena file_arena, row_group_arena, batch_arena;
    size_t batch_rows;
    uint64_t pushed_rows;
    size_t stored_field_count; /* of the projected fields */
    size_t file_index;
    kf_parquet_file *file; /* or nullptr */
    size_t *columns;
    field_cursor *cursors;
} scanner;

static uint64_t get_total_rows(const kf_parquet_catalog *catalog)
{
    return catalog->row_groups[catalog->row_group_count].first_row;
}

/* A row group belongs to the partition that contains its middle row. */
static size_t get_first_row_group(const parquet_source *source, size_t partition)
{
    const kf_parquet_catalog *catalog = &source->catalog;
    uint64_t row =
        kf_mul_div(get_total_rows(catalog), partition, source->base.properties.partitions);
    size_t low = 0, high = catalog->row_group_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const kf_row_group *row_group = &catalog->row_groups[middle];
        if (row_group->first_row + row_group->row_count / 2 < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t get_first_partition(const parquet_source *source, int rank)
{
    return kf_get_first_partition(source->comm, rank, source->base.properties.partitions);
}

static size_t get_rank_row_group(const parquet_source *source, int rank)
{
    return get_first_row_group(source, get_first_partition(source, rank));
}

static kf_status fail_changed_file(const scanner *scan)
{
    return kf_fail(scan->file_arena.env, KF_EDATA, "%s changed while it was being read",
                   scan->file->library.path);
}

static kf_status open_row_group(scanner *scan, const kf_row_group *row_group)
{
    const kf_parquet_catalog *catalog = &scan->source->catalog;
    kf_arena *arena = &scan->row_group_arena;
    kf_arena_reset(arena);
    scan->cursors = kf_arena_zeroed(arena, scan->projection->count, sizeof *scan->cursors);
    if (!scan->cursors)
        return KF_ENOMEM;
    if (scan->stored_field_count == 0)
        return KF_OK;
    if (!scan->file || scan->file_index != row_group->file_index) {
        kf_arena_reset(&scan->file_arena);
        scan->file_index = row_group->file_index;
        KF_TRY(kf_open_catalog_file(&scan->file_arena, catalog, scan->file_index, &scan->file,
                                    &scan->columns));
    }
    const kf_parquet_metadata *metadata = &scan->file->metadata;
    if (row_group->index >= metadata->row_group_count ||
        metadata->row_counts[row_group->index] != row_group->row_count)
        return fail_changed_file(scan);
    for (size_t i = 0; i < scan->projection->count; i++) {
        kf_parquet_column_request request = {
            .row_group = row_group->index,
            .column = scan->columns[i],
            .type = scan->projection->fields[i].type,
            .has_explicit_type = catalog->selection.has_explicit_type[i],
            .max_block_bytes = kf_get_quota(arena->env, KF_QUOTA_BATCH) / scan->stored_field_count};
        if (request.type.kind == KF_UNUSED || request.column == KF_PATH_FIELD)
            continue;
        if (!kf_can_read_parquet_column(&metadata->columns[request.column], request.type))
            return fail_changed_file(scan);
        KF_TRY(kf_open_parquet_column(arena, scan->file, request, &scan->cursors[i].reader));
    }
    return KF_OK;
}

/* Pushes the rows from *row to the end of the shortest block, and advances *row. No block crosses a
 * multiple of batch_rows, so columns whose pages end at different rows realign there. */
static kf_status push_batch(scanner *scan, const kf_row_group *row_group, size_t partition,
                            uint64_t *row)
{
    const kf_parquet_catalog *catalog = &scan->source->catalog;
    uint64_t limit = KF_MIN((*row / scan->batch_rows + 1) * scan->batch_rows, row_group->row_count);
    uint64_t end = limit;
    for (size_t i = 0; i < scan->projection->count; i++) {
        field_cursor *cursor = &scan->cursors[i];
        if (cursor->reader && cursor->end_row == *row) {
            size_t row_count = limit - *row;
            KF_TRY(kf_read_parquet_block(cursor->reader, &row_count, &cursor->block));
            cursor->first_row = *row;
            cursor->end_row = *row + row_count;
        }
        if (cursor->reader)
            end = KF_MIN(end, cursor->end_row);
    }
    kf_batch batch;
    kf_arena_reset(&scan->batch_arena);
    KF_TRY(kf_batch_new(&scan->batch_arena, scan->projection, end - *row, partition, &batch));
    for (size_t i = 0; i < scan->projection->count; i++) {
        const field_cursor *cursor = &scan->cursors[i];
        kf_type type = scan->projection->fields[i].type;
        batch.columns[i] = (kf_column){};
        if (cursor->reader)
            batch.columns[i] =
                kf_column_slice(cursor->block, kf_type_width(type), *row - cursor->first_row);
        else if (type.kind != KF_UNUSED)
            KF_TRY(kf_make_unstored_column(
                &scan->batch_arena, &catalog->selection, i, row_group->file_index,
                catalog->paths[row_group->file_index], batch.rows, &batch.columns[i]));
    }
    *row = end;
    KF_TRY(kf_push_batch(scan->consumer, &batch));
    scan->pushed_rows += batch.rows;
    double fraction = (double)scan->pushed_rows / (double)scan->source->base.properties.local_rows;
    return scan->is_sampling ? KF_OK : kf_report_progress(scan->source->comm, batch.rows, fraction);
}

static kf_status scan_row_group(scanner *scan, size_t index, size_t partition)
{
    const kf_row_group *row_group = &scan->source->catalog.row_groups[index];
    uint64_t row = 0, end = row_group->row_count;
    if (scan->is_sampling)
        end = KF_MIN(end, scan->batch_rows);
    KF_TRY(open_row_group(scan, row_group));
    while (row < end && !scan->consumer->is_finished)
        KF_TRY(push_batch(scan, row_group, partition, &row));
    for (size_t i = 0; row == row_group->row_count && i < scan->projection->count; i++)
        if (scan->cursors[i].reader)
            KF_TRY(kf_check_parquet_column_end(scan->cursors[i].reader));
    return KF_OK;
}

static kf_status scan_row_groups(scanner *scan)
{
    const parquet_source *source = scan->source;
    int rank = source->comm->rank;
    size_t first = get_rank_row_group(source, rank), end = get_rank_row_group(source, rank + 1);
    size_t count = scan->is_sampling ? KF_MIN(end - first, SAMPLED_ROW_GROUPS) : end - first;
    size_t partition = get_first_partition(source, rank);
    for (size_t i = 0; i < count && !scan->consumer->is_finished; i++) {
        size_t index = first + kf_mul_div(end - first, i, count);
        while (get_first_row_group(source, partition + 1) <= index)
            partition++;
        KF_TRY(scan_row_group(scan, index, partition));
    }
    return KF_OK;
}

static kf_status run_scanner(kf_source *base, const kf_schema *projection, kf_consumer *consumer,
                             bool is_sampling)
{
    const parquet_source *source = KF_CONTAINER_OF(base, parquet_source, base);
    kf_env *env = source->comm->env;
    scanner scan = {.source = source,
                    .projection = projection,
                    .consumer = consumer,
                    .is_sampling = is_sampling,
                    .file_arena.env = env,
                    .row_group_arena.env = env,
                    .batch_arena.env = env,
                    .batch_rows = kf_get_batch_capacity(env, projection)};
    for (size_t i = 0; i < projection->count; i++)
        scan.stored_field_count += projection->fields[i].type.kind != KF_UNUSED &&
                                   source->catalog.selection.source_columns[i] != KF_PATH_FIELD;
    kf_status status = scan_row_groups(&scan);
    kf_arena_free(&scan.batch_arena);
    kf_arena_free(&scan.row_group_arena);
    kf_arena_free(&scan.file_arena);
    return status;
}

static kf_status scan_source(kf_source *base, const kf_schema *projection, kf_consumer *consumer)
{
    return run_scanner(base, projection, consumer, false);
}

static kf_status sample_source(kf_source *base, const kf_schema *projection, kf_consumer *consumer)
{
    return run_scanner(base, projection, consumer, true);
}

static void close_source(kf_source *base)
{
    parquet_source *source = KF_CONTAINER_OF(base, parquet_source, base);
    kf_arena_free(&source->arena);
    kf_free(source->comm->env, source);
}

static void set_stream_properties(parquet_source *source, size_t partitions)
{
    kf_stream_properties *properties = &source->base.properties;
    const kf_row_group *row_groups = source->catalog.row_groups;
    int rank = source->comm->rank;
    properties->rows = get_total_rows(&source->catalog);
    properties->bytes = properties->rows * kf_get_row_width(&source->base.schema);
    properties->partitions =
        partitions ? partitions : kf_get_default_partition_count(source->comm, properties->bytes);
    properties->local_rows = row_groups[get_rank_row_group(source, rank + 1)].first_row -
                             row_groups[get_rank_row_group(source, rank)].first_row;
}

kf_status kf_open_parquet_source(kf_communicator *comm, kf_input_files files,
                                 const kf_read_options *options, kf_source **source)
{
    static const kf_source_ops ops = {.scan = scan_source, .close = close_source};
    static const kf_source_ops sampling_ops = {
        .scan = scan_source, .sample = sample_source, .close = close_source};
    parquet_source *self = kf_alloc(comm->env, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self = (parquet_source){.comm = comm, .arena.env = comm->env};
    kf_status status = kf_build_parquet_catalog(comm, &self->arena, files, options, &self->catalog);
    if (status != KF_OK) {
        close_source(&self->base);
        return status;
    }
    bool can_sample = self->catalog.row_group_count >= (size_t)comm->size * SAMPLED_ROW_GROUPS;
    self->base.ops = can_sample ? &sampling_ops : &ops;
    self->base.schema = self->catalog.selection.schema;
    set_stream_properties(self, options->partitions);
    *source = &self->base;
    return KF_OK;
}
