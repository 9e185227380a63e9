/* A batch is sized to a fraction of the memory budget, using the offsets, before any string or item
 * is read. If a single record is too large because of its lists, their items are copied to batch
 * stores in chunks and streamed from there. */
#include "formats/hdf5/native/reader/file_scan.h"

#include "data/cast.h"
#include "data/spilled_list.h"
#include "io/column_selection.h"

void kf_file_scan_close(kf_file_scan *scan)
{
    kf_arena_free(&scan->batch_arena);
    kf_arena_free(&scan->file_arena);
}

kf_status kf_file_scan_open(kf_file_scan *scan, const char *output, const kf_part_file *part,
                            const size_t *source_columns)
{
    kf_env *env = scan->comm->env;
    kf_arena *arena = &scan->file_arena;
    scan->file_arena.env = scan->batch_arena.env = env;
    kf_arena_reset(arena);
    scan->output = output;
    scan->source_columns = source_columns;
    scan->next_rows = scan->batch_rows = kf_get_batch_capacity(env, scan->projection);
    KF_TRY(kf_file_reader_open(arena, part->name, &scan->file));
    const kf_manifest *manifest = &scan->file.manifest;
    if (manifest->checksum != part->checksum || manifest->run_id)
        return kf_fail(env, KF_EDATA, "%s has been replaced since %s", part->name,
                       part->name == output ? "this job first read it"
                                            : "its directory was written");

    scan->readers =
        (kf_column_reader **)kf_arena_zeroed(arena, scan->projection->count, sizeof(void *));
    if (!scan->readers)
        return KF_ENOMEM;
    for (size_t i = 0; i < scan->projection->count; i++) {
        const kf_field *field = &scan->projection->fields[i];
        if (field->type.kind == KF_UNUSED || source_columns[i] == KF_PATH_FIELD)
            continue;
        if (source_columns[i] >= manifest->schema.count ||
            !kf_are_types_compatible(manifest->schema.fields[source_columns[i]].type, field->type))
            return kf_fail(env, KF_EDATA, "%s lacks the field \"%s\"", part->name, field->name);
        KF_TRY(kf_column_reader_open(&scan->file, source_columns[i], &scan->readers[i]));
    }
    return KF_OK;
}

/* A position in one of several columns that are read together: a record's fields, or the items of
 * its lists. */
typedef struct column_cursor {
    kf_column_reader *reader; /* or nullptr */
    uint64_t first;
} column_cursor;

static kf_status measure_rows(const column_cursor *cursors, size_t count, uint64_t row_offset,
                              size_t rows, uint64_t byte_limit, uint64_t *bytes)
{
    *bytes = 0;
    for (size_t i = 0; i < count && *bytes <= byte_limit; i++)
        if (cursors[i].reader)
            KF_TRY(kf_column_reader_measure(cursors[i].reader, cursors[i].first + row_offset, rows,
                                            byte_limit, bytes));
    return KF_OK;
}

/* Halves *rows until they fit the target batch size or one row remains, and sets *bytes to their
 * size. */
static kf_status fit_batch_rows(kf_env *env, const column_cursor *cursors, size_t count,
                                uint64_t row_offset, size_t *rows, uint64_t *bytes)
{
    uint64_t target_bytes = kf_get_quota(env, KF_QUOTA_NATIVE_READ);
    for (; *rows > 1; *rows /= 2) {
        KF_TRY(measure_rows(cursors, count, row_offset, *rows, target_bytes, bytes));
        if (*bytes <= target_bytes)
            return KF_OK;
    }
    return measure_rows(cursors, count, row_offset, 1, kf_get_max_record_size(env), bytes);
}

static kf_status read_columns(kf_arena *arena, const column_cursor *cursors,
                              kf_null_sentinels sentinels, uint64_t row_offset, kf_batch *batch)
{
    for (size_t i = 0; i < batch->schema->count; i++) {
        kf_column_reader *reader = cursors[i].reader;
        if (!reader)
            continue;
        const kf_field *field = &batch->schema->fields[i];
        kf_field stored = {field->name, reader->level->type};
        kf_column *column = &batch->columns[i];
        KF_TRY(kf_column_reader_read(reader, arena, cursors[i].first + row_offset, batch->rows,
                                     column));
        KF_TRY(kf_apply_null_sentinels(arena, sentinels, &stored, column, batch->rows));
        if (!kf_is_same_type(stored.type, field->type))
            KF_TRY(
                kf_cast_column(arena, &stored, *column, batch->rows, field->type, column, nullptr));
    }
    return KF_OK;
}

static kf_status store_items(kf_batch_store *store, kf_arena *arena, const column_cursor *cursors,
                             uint64_t count)
{
    kf_env *env = arena->env;
    const kf_schema *schema = store->schema;
    for (uint64_t row_offset = 0, bytes; row_offset < count;) {
        kf_arena_reset(arena);
        kf_batch batch = {.schema = schema,
                          .rows = KF_MIN(count - row_offset, kf_get_batch_capacity(env, schema))};
        batch.columns = kf_arena_zeroed(arena, schema->count, sizeof(kf_column));
        if (!batch.columns)
            return KF_ENOMEM;
        KF_TRY(fit_batch_rows(env, cursors, schema->count, row_offset, &batch.rows, &bytes));
        KF_TRY(kf_check_record_size(env, bytes, "an item of a list"));
        KF_TRY(read_columns(arena, cursors, (kf_null_sentinels){}, row_offset, &batch));
        KF_TRY(kf_push_batch(&store->consumer, &batch));
        KF_TRY(kf_poll_error(store->comm));
        row_offset += batch.rows;
    }
    return KF_OK;
}

static void free_store(void *store)
{
    kf_batch_store_free(store);
}

/* Spills all of the record's lists of `length` items to one store, and clears their cursors. */
static kf_status spill_lists(kf_file_scan *scan, column_cursor *cursors, uint64_t row,
                             uint64_t length, kf_batch *batch)
{
    kf_arena *arena = &scan->batch_arena;
    size_t count = batch->schema->count;
    kf_batch_store *store = kf_arena_array(arena, 1, sizeof *store);
    kf_schema *schema = kf_schema_new(arena, count, 1);
    column_cursor *items = kf_arena_array(arena, count, sizeof *items);
    kf_spilled_list *streams = kf_arena_array(arena, count, sizeof *streams);
    kf_list *lists = kf_arena_array(arena, count, sizeof *lists);
    if (!store || !schema || !items || !streams || !lists)
        return KF_ENOMEM;
    size_t list_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t first, list_length = 0;
        if (cursors[i].reader && cursors[i].reader->level->type.depth > 0)
            KF_TRY(kf_column_reader_get_item_range(cursors[i].reader, row, &first, &list_length));
        if (list_length != length)
            continue;
        kf_field field = batch->schema->fields[i];
        schema->fields[list_count] = (kf_field){field.name, kf_get_item_type(field.type)};
        items[list_count] = (column_cursor){cursors[i].reader + 1, first};
        streams[list_count] = kf_batch_store_make_list(store, list_count);
        lists[list_count] = kf_wrap_spilled_list(&streams[list_count], length);
        batch->columns[i].values = &lists[list_count++];
        cursors[i].reader = nullptr;
    }
    schema->count = list_count;
    kf_batch_store_init(store, scan->comm, schema);
    KF_TRY(kf_arena_defer(arena, free_store, store));
    kf_arena item_arena = {.env = arena->env};
    kf_status status = store_items(store, &item_arena, items, length);
    kf_arena_free(&item_arena);
    return status;
}

/* Spills the record's longest lists until the rest of it fits. */
static kf_status shrink_record(kf_file_scan *scan, column_cursor *cursors, uint64_t row,
                               kf_batch *batch)
{
    kf_env *env = scan->comm->env;
    size_t count = batch->schema->count;
    for (;;) {
        uint64_t bytes, first, length, max_length = 0;
        KF_TRY(measure_rows(cursors, count, row, 1, kf_get_max_record_size(env), &bytes));
        for (size_t i = 0; i < count; i++) {
            if (!cursors[i].reader || cursors[i].reader->level->type.depth == 0)
                continue;
            KF_TRY(kf_column_reader_get_item_range(cursors[i].reader, row, &first, &length));
            max_length = KF_MAX(max_length, length);
        }
        if (bytes <= kf_get_max_record_size(env) || max_length == 0)
            return kf_check_record_size(env, bytes, "a record");
        KF_TRY(spill_lists(scan, cursors, row, max_length, batch));
    }
}

/* Reads up to batch->rows records from `row` on. */
static kf_status read_batch(kf_file_scan *scan, uint64_t row, kf_batch *batch)
{
    kf_arena *arena = &scan->batch_arena;
    size_t count = batch->schema->count;
    column_cursor *cursors = kf_arena_array(arena, count, sizeof *cursors);
    batch->columns = kf_arena_zeroed(arena, count, sizeof(kf_column));
    if (!cursors || !batch->columns)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        cursors[i] = (column_cursor){scan->readers[i], 0};

    uint64_t bytes;
    KF_TRY(fit_batch_rows(arena->env, cursors, count, row, &batch->rows, &bytes));
    if (bytes > kf_get_max_record_size(arena->env))
        KF_TRY(shrink_record(scan, cursors, row, batch));
    KF_TRY(read_columns(arena, cursors, scan->sentinels, row, batch));
    for (size_t i = 0; i < count; i++)
        if (scan->source_columns[i] == KF_PATH_FIELD &&
            batch->schema->fields[i].type.kind != KF_UNUSED)
            KF_TRY(kf_make_unstored_column(arena, scan->selection, i, scan->input_index,
                                           scan->output, batch->rows, &batch->columns[i]));
    return KF_OK;
}

kf_status kf_file_scan_rows(kf_file_scan *scan, uint64_t first, uint64_t end, size_t partition)
{
    for (uint64_t row = first; row < end && !scan->consumer->is_finished;) {
        size_t requested_rows = KF_MIN(end - row, scan->next_rows);
        kf_batch batch = {
            .schema = scan->projection, .rows = requested_rows, .partition = partition};
        KF_TRY(read_batch(scan, row, &batch));
        KF_TRY(kf_push_batch(scan->consumer, &batch));
        kf_arena_reset(&scan->batch_arena);
        scan->next_rows = batch.rows < requested_rows
                              ? batch.rows
                              : KF_MIN(2 * scan->next_rows, scan->batch_rows);
        row += batch.rows;
        scan->scanned_rows += batch.rows;
        KF_TRY(scan->total_rows
                   ? kf_report_progress(scan->comm, batch.rows,
                                        (double)scan->scanned_rows / (double)scan->total_rows)
                   : kf_poll_error(scan->comm));
    }
    return KF_OK;
}
