/* Find a file's delimiter, header and way of quoting from its first lines.
 *
 * What is looked at depends on the file alone, so every rank that opens it comes to the same
 * dialect. */
#include "formats/csv/sniffer/header_detection.h"

#include "formats/csv/parser/diagnosis.h"
#include "formats/csv/parser/dialect_options.h"
#include "formats/csv/sniffer/delimiter.h"
#include "formats/csv/sniffer/first_row.h"

#include <stdlib.h>

constexpr int MIN_SNIFFED_LINES = 8; /* however long they are */

/* Skips the lines that --skip and --comment specify, and any number of blank lines. */
static kf_status skip_preamble(kf_row_reader *reader)
{
    kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    for (size_t line = 0;; line++) {
        uint64_t offset;
        KF_TRY(kf_read_buffer_tell(buffer, &offset));
        if (offset == KF_END_OF_TEXT)
            return KF_OK;
        char first = buffer->text[buffer->position];
        bool is_ignored = first == '\n' || (dialect->comment && first == dialect->comment);
        if (line >= dialect->skipped_lines && (dialect->lines || !is_ignored))
            return KF_OK;
        KF_TRY(kf_read_buffer_skip_line(buffer));
    }
}

/* Passes over comment lines, however many, up to the last one, which may be the header. */
static kf_status skip_metadata_lines(kf_read_buffer *buffer, size_t *line_count)
{
    while (kf_is_remark(buffer->text + buffer->position)) {
        const char *end =
            memchr(buffer->text + buffer->position, '\n', buffer->size - buffer->position);
        size_t next = end ? (size_t)(end - buffer->text) + 1 : buffer->size;
        if (next + 1 >= buffer->size && !buffer->is_at_eof && !kf_read_buffer_is_full(buffer)) {
            KF_TRY(kf_read_buffer_fill(buffer));
        } else if (buffer->text[next] == '#') {
            buffer->position = next;
            ++*line_count;
        } else {
            break;
        }
    }
    return KF_OK;
}

/* Loads the first lines into the buffer. *size is the end of the text to sniff. */
static kf_status load_sniff_sample(kf_read_buffer *buffer, size_t *size)
{
    size_t lines = 0, scanned = 0;
    for (;;) {
        const char *text = buffer->text + buffer->position, *end;
        size_t available = buffer->size - buffer->position;
        while (lines < MIN_SNIFFED_LINES &&
               (end = memchr(text + scanned, '\n', available - scanned))) {
            scanned = (size_t)(end - text) + 1;
            lines++;
        }
        size_t required =
            lines < MIN_SNIFFED_LINES ? SIZE_MAX : KF_MAX(scanned, KF_INITIAL_READ_BYTES);
        if (available >= required || buffer->is_at_eof || kf_read_buffer_is_full(buffer)) {
            *size = buffer->position + KF_MIN(available, required);
            return KF_OK;
        }
        KF_TRY(kf_read_buffer_fill(buffer));
    }
}

static void record_ambiguity(kf_row_reader *reader, const kf_sniff_result *sniffed)
{
    static const char *const causes[] = {
        [KF_MAY_BE_TITLE] = "this line has one cell and those below have more; if it is a title, "
                            "skip it with \a--skip\a; if it names the only column, quote the "
                            "cells or give a \a--delimiter\a that they do not hold",
        [KF_MAY_BE_COMMENT] = "this line could be a comment or the header; give \a--comment #\a if "
                              "it is a comment, or \a--skip\a and \a--names\a if it is the header",
        [KF_MAY_BE_DATA] =
            "this line has numbers or other values where a header has names; give \a--no-header\a "
            "or \a--names\a if it is data, or \a--skip\a and \a--names\a if it is the header"};
    kf_record_parse_error(
        reader, sniffed->lines[sniffed->first].start, "%s%s", causes[sniffed->ambiguity],
        reader->dialect.is_format_inferred ? "; if the file is not a table, give \a--format text\a"
                                           : "");
}

/* Where neither its name nor an option says that a file is a table, its content must: any text
 * would pass for one column, and lose its first line as the header. */
static bool resembles_table(const kf_dialect *dialect, const kf_sniff_result *sniffed)
{
    if (!sniffed->is_table)
        return kf_rows_indicate_header(sniffed);
    if (dialect->skips_bad_rows || dialect->missing_as_null)
        return true;
    size_t row_count = sniffed->count - sniffed->first - 1, unsplit_count = 0, prose_count = 0;
    for (size_t i = sniffed->first + 1; i < sniffed->count; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        unsplit_count += line->record.count == 1;
        prose_count += line->is_padded && !line->number_mask;
    }
    bool is_prose = sniffed->lines[sniffed->first].is_padded && prose_count == row_count;
    return !is_prose && 2 * unsplit_count < KF_MAX(row_count, 1);
}

static bool check_resembles_table(kf_row_reader *reader, const kf_sniff_result *sniffed)
{
    if (!reader->dialect.is_format_inferred || resembles_table(&reader->dialect, sniffed))
        return true;
    kf_record_parse_error(reader, sniffed->lines[sniffed->first].start,
                          "the file shows no sign of being a table; give \a--format text\a if each "
                          "line is one record, or \a--format csv\a if this line is a header");
    return false;
}

/* Quoting is proven by a quoted name, or by a row that could not be read without it. */
static bool proves_quoting(const kf_dialect *dialect, const char *text,
                           const kf_csv_line_features *line, bool is_header)
{
    if (!line->quoted || line->record.kind != KF_RECORD_CELLS)
        return false;
    return is_header ||
           (line->record.count >= dialect->field_count && line->record.count <= dialect->width &&
            !kf_fits_without_quotes(dialect, text, line->start, line->record));
}

/* Compares the sampled rows with the width that the dialect now has. */
static void assess_rows(kf_dialect *dialect, const char *text, const kf_sniff_result *sniffed)
{
    size_t row_count = 0, fitting_count = 0;
    for (size_t i = sniffed->first; i < sniffed->count; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        bool is_header = i == sniffed->first && dialect->has_header;
        dialect->is_quoting_unproven &= !proves_quoting(dialect, text, line, is_header);
        if ((i == sniffed->first && !dialect->explicit_names) ||
            line->record.kind != KF_RECORD_CELLS)
            continue;
        row_count++;
        fitting_count += (line->record.count >= dialect->field_count || dialect->missing_as_null) &&
                         line->record.count <= dialect->width &&
                         line->record.trimmed_count <= dialect->field_count;
    }
    dialect->is_irregular = fitting_count < row_count;
    /* One cell is also the width of any title, so a few such lines do not show that the width
     * matches. */
    dialect->has_no_fitting_rows =
        row_count > 1 && fitting_count <= (dialect->field_count == 1 ? (row_count - 1) / 2 : 0);
    dialect->first_character = text[sniffed->lines[sniffed->first].start];
}

static void infer_dialect(kf_dialect *dialect, const kf_sniff_result *sniffed)
{
    bool has_unquoted_numbers = false;
    for (size_t i = sniffed->first; i < sniffed->count; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        bool is_row = i > sniffed->first || !dialect->has_header;
        dialect->has_optional_quotes |= line->has_optional_quotes;
        dialect->allows_empty_rows |= is_row && line->is_first_cell_empty;
        has_unquoted_numbers |= line->unquoted_number_mask != 0;
    }
    dialect->is_padded = sniffed->lines[sniffed->first].is_padded;
    dialect->quotes_all = dialect->has_optional_quotes && !has_unquoted_numbers;

    /* Trailing delimiters on every row, with or without the header, do not add fields. */
    kf_record first = sniffed->lines[sniffed->first].record;
    if (sniffed->has_row_names || (dialect->missing_as_null && !dialect->has_header))
        first.count = first.trimmed_count = sniffed->width;
    dialect->field_count = dialect->explicit_names ? dialect->explicit_names->count : first.count;
    if (dialect->has_header && first.count == sniffed->width)
        dialect->field_count = KF_MAX(sniffed->trimmed_width, first.trimmed_count);
    dialect->width = dialect->explicit_names ? dialect->field_count : first.count;
    size_t trailing = 0;
    for (size_t i = sniffed->first + dialect->has_header; i < sniffed->count; i++)
        trailing += sniffed->lines[i].record.count == sniffed->width;
    if (sniffed->width > dialect->width && sniffed->trimmed_width <= dialect->field_count &&
        trailing == sniffed->count - sniffed->first - dialect->has_header)
        dialect->width = sniffed->width;
}

static int compare_names(const void *a, const void *b)
{
    const kf_field *left = *(const kf_field *const *)a, *right = *(const kf_field *const *)b;
    int order = strcmp(left->name, right->name);
    return order ? order : (left > right) - (left < right);
}

/* The second "x" becomes "x_2". */
static kf_status rename_duplicates(kf_arena *arena, kf_schema *names, kf_csv_header *header)
{
    kf_field **sorted = kf_arena_array(arena, names->count, sizeof *sorted);
    if (!sorted)
        return KF_ENOMEM;
    for (bool is_unique = false; !is_unique;) {
        for (size_t i = 0; i < names->count; i++)
            sorted[i] = &names->fields[i];
        qsort(sorted, names->count, sizeof *sorted, compare_names);
        is_unique = true;
        for (size_t i = 1, first = 0; i < names->count; i++) {
            const char *name = sorted[first]->name;
            if (strcmp(sorted[i]->name, name) != 0) {
                first = i;
                continue;
            }
            if (!(sorted[i]->name = kf_arena_printf(arena, "%s_%zu", name, i - first + 1)))
                return KF_ENOMEM;
            header->duplicate_name = header->duplicate_name ? header->duplicate_name : name;
            is_unique = false;
        }
    }
    return KF_OK;
}

static char *make_column_name(kf_arena *arena, const kf_dialect *dialect, kf_string_view cell,
                              size_t index)
{
    bool quoted = kf_is_quoted(dialect, cell);
    cell = quoted ? kf_strip_quotes(dialect, cell) : kf_cell_trim(cell);
    if (cell.size == 0)
        return kf_arena_printf(arena, "c%zu", index + 1);
    char *name = kf_arena_copy_string(arena, cell.data, cell.size);
    if (name && dialect->escape)
        name[kf_unescape_cell(dialect, quoted, name, cell.size)] = '\0';
    else if (name && quoted)
        name[kf_unescape_quotes(dialect->quote, name, cell.size)] = '\0';
    return name;
}

static kf_status read_column_names(kf_row_reader *reader, const kf_sniff_result *sniffed,
                                   kf_csv_header *header)
{
    const kf_csv_line_features *line = &sniffed->lines[sniffed->first];
    kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    size_t count = dialect->field_count;
    kf_schema *names = kf_schema_new(&buffer->arena, count, 1);
    uint32_t *span_storage = kf_arena_array(&buffer->arena, 2 * count, sizeof *span_storage);
    if (!names || !span_storage)
        return KF_ENOMEM;
    kf_spans spans = {span_storage, span_storage + count};
    if (dialect->has_header)
        buffer->position =
            kf_split_record(dialect, buffer->text, buffer->position, buffer->size, spans, count)
                .end;
    for (size_t i = 0; i < count; i++) {
        kf_string_view cell =
            dialect->has_header && i >= sniffed->has_row_names
                ? kf_get_span_cell(buffer->text, spans, i - sniffed->has_row_names)
                : (kf_string_view){"", 0};
        while (i == 0 && line->is_comment && cell.size > 0 && cell.data[0] == '#')
            cell = (kf_string_view){cell.data + 1, cell.size - 1};
        cell = line->is_comment && i == 0 ? kf_cell_trim(cell) : cell;
        if (!(names->fields[i].name = make_column_name(&buffer->arena, dialect, cell, i)))
            return KF_ENOMEM;
    }
    header->names = names;
    header->has_numeric_names = dialect->has_header && line->unquoted_number_mask;
    return rename_duplicates(&buffer->arena, names, header);
}

static bool has_lone_return(const char *text, size_t size, char quote)
{
    bool is_in_quotes = false;
    for (size_t i = 0; i + 1 < size; i++) {
        is_in_quotes ^= quote && text[i] == quote;
        if (!is_in_quotes && text[i] == '\r' && text[i + 1] != '\r' && text[i + 1] != '\n')
            return true;
    }
    return false;
}

/* Whether the line is valid as the source of the column count, and of the names if it is the
 * header. */
static bool check_first_line(kf_row_reader *reader, const kf_csv_line_features *line, size_t size)
{
    const kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    const char *text = buffer->text + line->start;
    kf_record record = line->record;
    if (record.end > 0 && has_lone_return(text, record.end - line->start, dialect->quote))
        kf_record_parse_error(
            reader, line->start,
            "some lines end in CR and others in LF; save the file with one kind of line end");
    else if (record.kind == KF_RECORD_OPEN_QUOTE && size < buffer->size)
        kf_record_parse_error(reader, line->start,
                              "a quote in the first row is not closed in the lines that follow; if "
                              "quotes are ordinary text here, give \a--quote none\a");
    else if (!kf_check_record(reader, line->start, record))
        return false;
    else if (record.count > KF_MAX_CSV_COLUMNS)
        kf_record_parse_error(reader, line->start, "the row has %zu cells, and the limit is %d",
                              record.count, KF_MAX_CSV_COLUMNS);
    else if (dialect->has_header && memchr(text, '\0', record.end - line->start))
        kf_record_parse_error(reader, line->start,
                              "the header holds a NUL byte; if the file is text, name its encoding "
                              "with \a--encoding\a, such as UTF-16LE");
    return reader->error.status == KF_OK;
}

static kf_status read_table_header(kf_row_reader *reader, const kf_dialect *options,
                                   kf_csv_header *header)
{
    kf_read_buffer *buffer = &reader->buffer;
    kf_dialect *dialect = &reader->dialect;
    size_t size;
    KF_TRY(skip_metadata_lines(buffer, &header->title_line_count));
    KF_TRY(load_sniff_sample(buffer, &size));
    kf_sniff_result *candidates = kf_arena_array(&buffer->arena, 2, sizeof *candidates);
    if (!candidates)
        return KF_ENOMEM;
    const kf_sniff_result *sniffed = kf_find_delimiter(reader, options, size, candidates);
    if (reader->error.status != KF_OK)
        return KF_OK;
    if (sniffed->first == sniffed->count) {
        if (size < buffer->size || !buffer->is_at_eof || sniffed->count == KF_MAX_SNIFFED_LINES)
            kf_record_parse_error(reader, buffer->position,
                                  "no table starts in the first lines; skip them with "
                                  "\a--skip\a or \a--comment\a");
        buffer->position = buffer->size;
        return KF_OK;
    }
    const kf_csv_line_features *line = &sniffed->lines[sniffed->first];
    if (!dialect->explicit_names && !check_first_line(reader, line, size))
        return KF_OK;
    if (sniffed->ambiguity == KF_UNAMBIGUOUS && !check_resembles_table(reader, sniffed))
        return KF_OK;
    if (sniffed->ambiguity != KF_UNAMBIGUOUS) {
        record_ambiguity(reader, sniffed);
        return KF_OK;
    }
    infer_dialect(dialect, sniffed);
    assess_rows(dialect, buffer->text, sniffed);
    header->title_line_count += sniffed->first;
    if (dialect->has_header || sniffed->first > 0)
        buffer->position = line->start;
    KF_TRY(kf_check_record_size(buffer->comm->env, dialect->width * sizeof(kf_string), "a row"));
    return dialect->explicit_names ? KF_OK : read_column_names(reader, sniffed, header);
}

/* The encoding to suggest if the text has a wide byte-order mark, or a NUL beside every letter,
 * which would pass for UTF-8; otherwise nullptr. */
static const char *diagnose_wide_encoding(const kf_read_buffer *buffer)
{
    const char *text = buffer->text + buffer->position;
    if (buffer->size - buffer->position < 4)
        return nullptr;
    if (memcmp(text, "\xff\xfe\0\0", 4) == 0 || memcmp(text, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32";
    if (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)
        return "UTF-16";
    if (!text[1] && !text[2] && !text[0] != !text[3])
        return text[0] ? "UTF-32LE" : "UTF-32BE";
    if (!text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3])
        return text[0] ? "UTF-16LE" : "UTF-16BE";
    return nullptr;
}

kf_status kf_read_csv_header(kf_row_reader *reader, const kf_text_file *file,
                             const kf_dialect *options, kf_csv_header *header)
{
    reader->dialect = *options;
    reader->dialect.is_format_inferred &=
        !kf_has_extension(file->path, KF_CSV_EXTENSIONS KF_TSV_EXTENSIONS);
    reader->valid_until = 0;
    reader->dialect.field_count = reader->dialect.width =
        options->explicit_names ? options->explicit_names->count : 1;
    *header = (kf_csv_header){.names = options->explicit_names};
    KF_TRY(kf_read_buffer_open(&reader->buffer, file));
    const char *encoding = diagnose_wide_encoding(&reader->buffer);
    if (encoding) {
        kf_record_parse_error(
            reader, reader->buffer.position,
            "the text is not UTF-8, but starts as %s does; give \a--encoding %s\a", encoding,
            encoding);
        return KF_OK;
    }
    KF_TRY(skip_preamble(reader));
    return options->lines ? KF_OK : read_table_header(reader, options, header);
}
