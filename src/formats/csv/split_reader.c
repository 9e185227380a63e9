/* Reads files into rows, and parses rows into batches, a column at a time.
 *
 * Type inference and parsing use the same code: the parsers always return type flags, and a scan
 * checks that these still imply the expected type. */
#include "formats/csv/split_reader.h"

#include "base/provenance.h"
#include "data/time_types.h"
#include "formats/csv/bad_rows.h"
#include "formats/csv/sniffer/header_detection.h"

static kf_status create_column_statistics(kf_split_reader *split_reader)
{
    split_reader->column_statistics = kf_arena_zeroed(
        &split_reader->arena, split_reader->projection->count, sizeof(kf_column_statistics *));
    for (size_t i = 0; split_reader->column_statistics && i < split_reader->projection->count;
         i++) {
        const kf_field *field = &split_reader->projection->fields[i];
        if (kf_is_use_pending(split_reader->arena.env, field->provenance,
                              kf_get_refusable_uses(field->type.kind)) &&
            !(split_reader->column_statistics[i] =
                  kf_arena_zeroed(&split_reader->arena, 1, sizeof(kf_column_statistics))))
            return KF_ENOMEM;
    }
    return split_reader->column_statistics ? KF_OK : KF_ENOMEM;
}

kf_status kf_split_reader_init(kf_split_reader *split_reader)
{
    kf_communicator *comm = split_reader->reader.buffer.comm = split_reader->input->comm;
    split_reader->arena.env = split_reader->batch_arena.env = comm->env;
    split_reader->file = split_reader->begin.file;
    split_reader->reader.on_bad_row = split_reader->input->bad_rows_path ? kf_log_bad_row : nullptr;
    size_t count = split_reader->projection->count;
    split_reader->type_flags = kf_arena_copy(&split_reader->arena, split_reader->type_flags,
                                             count * sizeof(kf_type_flags));
    split_reader->source_columns = kf_arena_array(&split_reader->arena, count, sizeof(size_t));
    return split_reader->type_flags && split_reader->source_columns
               ? create_column_statistics(split_reader)
               : KF_ENOMEM;
}

void kf_split_reader_free(kf_split_reader *split_reader)
{
    kf_row_reader_free(&split_reader->reader);
    kf_spill_free(split_reader->arena.env, &split_reader->bad_row_log);
    kf_buffer_free(split_reader->arena.env, &split_reader->pending_bad_rows);
    kf_arena_free(&split_reader->arena);
    kf_arena_free(&split_reader->batch_arena);
}

kf_status kf_fail_parse_error(kf_row_reader *reader, const kf_text_file *file)
{
    const kf_csv_parse_error *error = &reader->error;
    uint64_t line;
    KF_TRY(kf_read_buffer_find_line_number(&reader->buffer, file, error->offset, &line));
    return kf_fail(reader->buffer.comm->env, error->status, "%s, line %llu: %s",
                   kf_get_text_file_name(file), (unsigned long long)line, error->cause);
}

/* Whether the user specified a type for the field that a cell can fail to parse as. */
static bool is_strict(const kf_column_selection *selection, size_t field)
{
    return selection->has_explicit_type[field] &&
           !kf_is_text(selection->schema.fields[field].type.kind);
}

static bool accepts_row(kf_row_reader *reader, const kf_csv_row_batch *row)
{
    const kf_split_reader *split_reader = KF_CONTAINER_OF(reader, kf_split_reader, reader);
    const kf_column_selection *selection = &split_reader->input->selection;
    for (size_t i = 0; i < selection->schema.count; i++)
        if (is_strict(selection, i) && split_reader->source_columns[i] != KF_PATH_FIELD &&
            !kf_cell_matches_type(&reader->dialect, row, split_reader->source_columns[i],
                                  selection->schema.fields[i].type.kind))
            return false;
    return true;
}

/* Wide rows get a larger read size, so that a batch still has many rows. */
static void size_batches(kf_split_reader *split_reader)
{
    kf_env *env = split_reader->arena.env;
    kf_row_reader *reader = &split_reader->reader;
    size_t width = reader->dialect.width;
    size_t cells = kf_get_quota(env, KF_QUOTA_TEXT_CELLS);
    split_reader->batch_rows =
        kf_clamp(cells / width, 1, kf_get_batch_capacity(env, split_reader->projection));
    reader->buffer.read_size = KF_MAX(reader->buffer.read_size, KF_MIN(width * 512, cells * 16));
    for (size_t i = 0; reader->dialect.skips_bad_rows && i < split_reader->projection->count; i++)
        if (is_strict(&split_reader->input->selection, i))
            reader->accepts = accepts_row;
}

/* A field that is parsed as numbers anyway avoids the search for repeated headers. */
static kf_status prepare_header_filter(kf_split_reader *split_reader, const kf_schema *names)
{
    KF_TRY(kf_create_header_filter(&split_reader->reader, names, &split_reader->header_filter));
    split_reader->sentinel_field = SIZE_MAX;
    for (size_t i = 0; names && split_reader->consumer && split_reader->header_filter.names &&
                       i < split_reader->projection->count;
         i++) {
        if (kf_is_number(split_reader->projection->fields[i].type.kind) &&
            !split_reader->input->selection.has_explicit_type[i] &&
            !split_reader->column_statistics[i] && split_reader->source_columns[i] < names->count &&
            kf_is_name_word(&split_reader->reader.dialect, names,
                            split_reader->source_columns[i])) {
            split_reader->sentinel_field = i;
            break;
        }
    }
    return KF_OK;
}

static kf_status open_file(kf_split_reader *split_reader)
{
    const kf_text_input *input = split_reader->input;
    const kf_text_file *file = &input->splits.files[split_reader->file];
    kf_row_reader *reader = &split_reader->reader;
    kf_csv_header header;
    KF_TRY(kf_read_csv_header(reader, file, &input->dialect, &header));
    split_reader->is_open = true;
    if (reader->error.status != KF_OK)
        return KF_OK;
    if (header.names)
        KF_TRY(kf_map_fields(split_reader->arena.env, &input->selection,
                             kf_get_text_file_name(&input->splits.files[input->splits.first_file]),
                             header.names, kf_get_text_file_name(file),
                             split_reader->source_columns));
    size_batches(split_reader);
    KF_TRY(prepare_header_filter(split_reader, header.names));
    if (split_reader->file != split_reader->begin.file || split_reader->begin.offset == 0) {
        reader->skipped.title_lines += header.title_line_count;
        return KF_OK;
    }
    if (split_reader->start == KF_UNKNOWN_START)
        KF_TRY(kf_seek_speculative_start(reader, split_reader->begin.offset));
    else if (split_reader->start == KF_ALTERNATIVE_START)
        KF_TRY(kf_seek_alternative_start(reader, split_reader->begin.offset,
                                         kf_get_first_file_limit(split_reader)));
    else
        KF_TRY(kf_read_buffer_seek(&reader->buffer, split_reader->start));
    return kf_read_buffer_tell(&reader->buffer, &split_reader->start);
}

/* Records only the earliest error in a batch. */
static void record_invalid_cell(kf_split_reader *split_reader, const kf_field *field,
                                kf_string_view cell)
{
    kf_row_reader *reader = &split_reader->reader;
    size_t position = (size_t)(cell.data - reader->buffer.text);
    if (reader->error.status != KF_OK && reader->error.offset < reader->buffer.base + position)
        return;
    bool is_time = kf_is_time(field->type.kind);
    kf_record_parse_error(
        reader, position,
        "\"%s\" in field \"%.200s\" is not %s%s%s; change \a--types\a, name it with "
        "\a--null\a, or leave such rows out with \a--bad-rows skip\a",
        kf_get_cell_excerpt(cell).text, field->name, kf_type_name(field->type).text,
        is_time ? ": " : "",
        is_time ? kf_explain_invalid_time(field->type.kind, cell.data, cell.size) : "");
}

/* Sets *is_valid to false if a cell does not have the type that the user specified. */
static kf_status parse_field(kf_split_reader *split_reader, const kf_csv_row_batch *rows,
                             size_t index, kf_column *column, bool *is_valid)
{
    kf_arena *arena = &split_reader->batch_arena;
    const kf_field *field = &split_reader->projection->fields[index];
    kf_kind kind = field->type.kind;
    kf_type_flags *type_flags = &split_reader->type_flags[index];
    bool is_typed = split_reader->input->selection.has_explicit_type[index];
    bool may_be_numbers = kind == KF_STRING && !is_typed && kf_has_only_placeholders(*type_flags);
    if (!split_reader->consumer && !is_typed && (kind != KF_STRING || may_be_numbers))
        kind = *type_flags & KF_CELL_HAS_TEXT    ? KF_STRING
               : *type_flags & KF_CELL_HAS_FLOAT ? KF_FLOAT64
                                                 : KF_INT64;
    if (kind == KF_UNUSED ||
        (kf_is_text(kind) && !split_reader->consumer && !split_reader->column_statistics[index]))
        return KF_OK;
    if (split_reader->source_columns[index] == KF_PATH_FIELD)
        return kf_make_unstored_column(
            arena, &split_reader->input->selection, index, split_reader->file,
            split_reader->input->splits.files[split_reader->file].path, rows->count, column);

    kf_cells cells;
    KF_TRY(kf_get_column_cells(arena, &split_reader->reader.dialect, rows,
                               split_reader->source_columns[index], &cells));
    if (split_reader->column_statistics[index])
        kf_update_column_statistics(split_reader->column_statistics[index], &cells,
                                    field->type.kind, split_reader->file,
                                    split_reader->reader.buffer.base);
    if (kf_is_text(kind) && may_be_numbers) {
        KF_TRY(kf_parse_numbers(arena, &cells, false, type_flags, column));
        split_reader->has_type_mismatch |= kf_infer_kind(*type_flags) != kind;
    }
    if (kf_is_text(kind))
        return split_reader->consumer ? kf_parse_strings(arena, &cells, column) : KF_OK;
    if (is_typed) {
        size_t invalid_row;
        KF_TRY(kf_parse_typed_column(arena, &cells, kind, type_flags, column, &invalid_row));
        if (invalid_row < cells.count)
            record_invalid_cell(split_reader, field, kf_get_cell(&cells, invalid_row));
        *is_valid &= invalid_row == cells.count;
        return KF_OK;
    }
    KF_TRY(kf_parse_numbers(arena, &cells, kind == KF_FLOAT64, type_flags, column));
    split_reader->has_type_mismatch |= split_reader->consumer && kf_infer_kind(*type_flags) != kind;
    return KF_OK;
}

static double get_progress(const kf_split_reader *split_reader)
{
    const uint64_t *starts = split_reader->input->splits.starts;
    uint64_t begin = starts[split_reader->begin.file] + split_reader->begin.offset;
    uint64_t end = starts[split_reader->end.file] + split_reader->end.offset;
    uint64_t current = starts[split_reader->file] + split_reader->reader.buffer.base +
                       split_reader->reader.buffer.position;
    return (double)(kf_clamp(current, begin, end) - begin) / (double)(end - begin);
}

/* Sets *parsed_field to the field that this has parsed into `columns` on the way, if any. */
static kf_status skip_repeated_headers(kf_split_reader *split_reader, kf_csv_row_batch *rows,
                                       kf_column *columns, size_t *parsed_field)
{
    size_t field = split_reader->sentinel_field, row_count = rows->count;
    if (field != SIZE_MAX) {
        kf_type_flags type_flags = split_reader->type_flags[field];
        bool is_valid = true;
        KF_TRY(parse_field(split_reader, rows, field, &columns[field], &is_valid));
        if (!split_reader->has_type_mismatch) {
            *parsed_field = field;
            return KF_OK;
        }
        split_reader->type_flags[field] = type_flags;
        split_reader->has_type_mismatch = false;
    }
    KF_TRY(kf_remove_repeated_headers(&split_reader->batch_arena, &split_reader->header_filter,
                                      &split_reader->reader.dialect, rows));
    split_reader->repeated_headers += row_count - rows->count;
    return KF_OK;
}

static kf_status process_rows(kf_split_reader *split_reader, kf_csv_row_batch *rows,
                              size_t partition)
{
    kf_batch batch;
    bool is_valid = true;
    size_t parsed_field = SIZE_MAX;
    split_reader->bytes +=
        split_reader->reader.buffer.position - (uint32_t)(rows->spans.before[0] + 1);
    kf_arena_reset(&split_reader->batch_arena);
    KF_TRY(kf_batch_new(&split_reader->batch_arena, split_reader->projection, rows->count,
                        partition, &batch));
    if (split_reader->header_filter.names)
        KF_TRY(skip_repeated_headers(split_reader, rows, batch.columns, &parsed_field));
    batch.rows = rows->count;
    if (batch.rows == 0)
        return KF_OK;
    for (size_t i = 0; i < split_reader->projection->count; i++)
        if (i != parsed_field)
            KF_TRY(parse_field(split_reader, rows, i, &batch.columns[i], &is_valid));
    split_reader->rows += rows->count;
    if (!split_reader->consumer || !is_valid || split_reader->has_type_mismatch)
        return KF_OK;
    KF_TRY(kf_push_batch(split_reader->consumer, &batch));
    return kf_report_progress(split_reader->input->comm, rows->count, get_progress(split_reader));
}

kf_status kf_split_reader_read(kf_split_reader *split_reader, kf_split_boundary boundary,
                               size_t partition)
{
    while (kf_boundary_is_before((kf_split_boundary){split_reader->file, 0}, boundary) &&
           !kf_split_reader_has_stopped(split_reader)) {
        if (!split_reader->is_open)
            KF_TRY(open_file(split_reader));
        if (kf_split_reader_has_stopped(split_reader))
            break;
        kf_csv_row_batch rows;
        uint64_t limit = split_reader->file < boundary.file ? KF_END_OF_TEXT : boundary.offset;
        KF_TRY(kf_read_next_rows(&split_reader->reader, limit, split_reader->batch_rows, &rows));
        if (rows.count > 0) {
            KF_TRY(process_rows(split_reader, &rows, partition));
        } else if (split_reader->file == boundary.file ||
                   kf_split_reader_has_stopped(split_reader)) {
            break;
        } else {
            split_reader->file++;
            split_reader->is_open = false;
        }
    }
    return KF_OK;
}
