/* A row that equals the header is no data if a column of numbers has a word as
 * its name. That is decided from the start of the file alone, so all ranks agree on it. */
#include "formats/csv/repeated_header.h"

/* The sample that kf_read_csv_header() loads holds at least this many rows, or this many bytes of
 * them.
 */
constexpr int MIN_EXAMINED_ROWS = 4;
constexpr int MIN_EXAMINED_BYTES = KF_INITIAL_READ_BYTES / 4;

static kf_string_view unquote_cell(const kf_dialect *dialect, kf_string_view cell)
{
    cell = kf_cell_trim(cell);
    return cell.size >= 2 ? kf_strip_quotes(dialect, cell) : cell;
}

/* Whether the reader could have made `name` of the cell: c3 of an empty one, or x_2 of x. */
static bool is_source_of_name(const kf_dialect *dialect, kf_string_view cell, const char *name)
{
    bool is_quoted = kf_is_quoted(dialect, kf_cell_trim(cell));
    cell = unquote_cell(dialect, cell);
    if (cell.size == 0)
        return name[0] == 'c' && kf_is_digit(name[1]);
    for (size_t i = 0; i < cell.size; i++, name++) {
        if (!*name || *name != cell.data[i])
            return false;
        i += is_quoted && cell.data[i] == dialect->quote;
    }
    return !*name || (name[0] == '_' && kf_is_digit(name[1]));
}

static bool is_first_name(const kf_dialect *dialect, kf_string_view cell, const char *name)
{
    static const char byte_order_mark[] = "\ufeff";
    size_t size = sizeof byte_order_mark - 1;
    if (cell.size >= size && memcmp(cell.data, byte_order_mark, size) == 0)
        cell = (kf_string_view){cell.data + size, cell.size - size};
    while (cell.size > 0 && cell.data[0] == '#' && name[0] != '#')
        cell = (kf_string_view){cell.data + 1, cell.size - 1};
    return is_source_of_name(dialect, cell, name);
}

static bool is_header_row(const kf_schema *names, const kf_dialect *dialect,
                          const kf_csv_row_batch *rows, size_t row)
{
    size_t first = row * dialect->width;
    for (size_t i = 1; i < names->count; i++)
        if (!is_source_of_name(dialect, kf_get_span_cell(rows->text, rows->spans, first + i),
                               names->fields[i].name))
            return false;
    return is_first_name(dialect, kf_get_span_cell(rows->text, rows->spans, first),
                         names->fields[0].name);
}

bool kf_is_name_word(const kf_dialect *dialect, const kf_schema *names, size_t column)
{
    const char *name = names->fields[column].name;
    kf_parsed_number number;
    /* c3 and x_2 may stand for an empty cell and for a number. */
    bool may_be_generated = kf_is_digit(name[0]) || (name[0] == 'c' && kf_is_digit(name[1]));
    for (size_t i = 0; i < dialect->null_token_count; i++)
        if (kf_cell_equals(dialect->null_tokens[i], name))
            return false;
    return !may_be_generated &&
           kf_read_dialect_cell(dialect, (kf_string_view){name, strlen(name)}, false, &number) &
               KF_CELL_HAS_TEXT;
}

/* A column that shows the header to be no data: it has a number in this row, or any column does
 * and this one has a word as its name, as in a table of years. */
static size_t find_number_column(const kf_dialect *dialect, const kf_schema *names,
                                 const char *text, kf_spans spans)
{
    size_t first_word_name = SIZE_MAX;
    bool has_number = false;
    for (size_t i = 0; i < names->count; i++) {
        kf_string_view cell = kf_get_span_cell(text, spans, i);
        kf_parsed_number number;
        bool is_number =
            (dialect->quotes_all || !kf_is_quoted(dialect, cell)) &&
            kf_read_dialect_cell(dialect, unquote_cell(dialect, cell), false, &number) &
                KF_CELL_HAS_NUMBER;
        has_number |= is_number;
        if (!kf_is_name_word(dialect, names, i))
            continue;
        if (is_number)
            return i;
        first_word_name = KF_MIN(first_word_name, i);
    }
    return has_number ? first_word_name : SIZE_MAX;
}

kf_status kf_create_header_filter(kf_row_reader *reader, const kf_schema *names,
                                  kf_header_filter *filter)
{
    kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    *filter = (kf_header_filter){};
    if (!names || !dialect->has_header || names->count > dialect->width)
        return KF_OK;
    uint32_t *offsets = kf_arena_array(&buffer->arena, 2 * names->count, sizeof *offsets);
    if (!offsets)
        return KF_ENOMEM;
    kf_spans spans = {offsets, offsets + names->count};
    for (size_t position = buffer->position, row = 0; position < buffer->size; row++) {
        kf_record record =
            kf_split_record(dialect, buffer->text, position, buffer->size, spans, names->count);
        if ((record.kind != KF_RECORD_CELLS && record.kind != KF_RECORD_IGNORED) ||
            (row >= MIN_EXAMINED_ROWS && record.end - buffer->position > MIN_EXAMINED_BYTES))
            break;
        position = record.end;
        if (record.kind == KF_RECORD_IGNORED || record.count < names->count)
            continue;
        size_t column = find_number_column(dialect, names, buffer->text, spans);
        if (column != SIZE_MAX) {
            *filter = (kf_header_filter){names, column};
            break;
        }
    }
    return KF_OK;
}

/* The next row from `row` on that equals the header, or the number of rows. */
static size_t find_header_row(const kf_header_filter *filter, const kf_dialect *dialect,
                              const kf_csv_row_batch *rows, size_t row)
{
    char initial = filter->names->fields[filter->number_column].name[0];
    size_t width = dialect->width;
    const uint32_t *before = rows->spans.before + filter->number_column;
    for (; row < rows->count; row++) {
        char first = rows->text[before[row * width] + 1];
        if (kf_is_digit(first) || (first == '-' && initial != '-'))
            continue;
        if (is_header_row(filter->names, dialect, rows, row))
            break;
    }
    return row;
}

kf_status kf_remove_repeated_headers(kf_arena *arena, const kf_header_filter *filter,
                                     const kf_dialect *dialect, kf_csv_row_batch *rows)
{
    size_t header_row = find_header_row(filter, dialect, rows, 0), width = dialect->width;
    if (header_row == rows->count)
        return KF_OK;
    uint32_t *offsets = kf_arena_zeroed(arena, 2 * rows->count * width, sizeof *offsets);
    if (!offsets)
        return KF_ENOMEM;
    kf_csv_row_batch retained_count = *rows;
    retained_count.spans = (kf_spans){offsets, offsets + rows->count * width};
    retained_count.count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        if (row == header_row) {
            header_row = find_header_row(filter, dialect, rows, row + 1);
            continue;
        }
        size_t from = row * width, to = retained_count.count++ * width;
        memcpy(retained_count.spans.before + to, rows->spans.before + from,
               width * sizeof *offsets);
        memcpy(retained_count.spans.ends + to, rows->spans.ends + from, width * sizeof *offsets);
    }
    *rows = retained_count;
    return KF_OK;
}
