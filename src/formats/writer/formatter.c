/* Formats records in each style.
 *
 * CSV is written so that it round-trips: a string is quoted if it could be parsed as anything else,
 * and a record of only nulls, which would be an empty row, has an explicit null token. */
#include "formats/writer/formatter.h"

#include "base/number.h"
#include "io/cells/cell_pattern.h"

#include <utf8proc.h>

size_t kf_formatter_get_chunk_bytes(const kf_env *env)
{
    return KF_MAX(kf_get_quota(env, KF_QUOTA_FORMATTER_BUFFER), KF_MIN_TEXT_BUFFER_BYTES);
}

static kf_string_view get_field_name(const kf_field *field)
{
    return (kf_string_view){field->name, strlen(field->name)};
}

/* Escapes each name once, into a buffer sized for the worst case, so the writer never flushes. */
static kf_status make_labels(kf_formatter *formatter)
{
    const kf_schema *schema = formatter->schema;
    formatter->labels = kf_arena_array(&formatter->arena, schema->count, sizeof(kf_string_view));
    if (!formatter->labels)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++) {
        kf_string_view name = get_field_name(&schema->fields[i]);
        size_t capacity = 6 * name.size + (size_t)2 * KF_TEXT_TOKEN_BYTES;
        char *text = kf_arena_bytes(&formatter->arena, capacity);
        if (!text)
            return KF_ENOMEM;
        kf_text_writer writer = {.start = text, .next = text, .end = text + capacity};
        kf_write_char(&writer, i == 0 ? '{' : ',');
        kf_write_quoted_string(&writer, KF_SYNTAX_JSON, name);
        kf_write_char(&writer, ':');
        formatter->labels[i] = (kf_string_view){text, (size_t)(writer.next - text)};
    }
    return KF_OK;
}

kf_status kf_formatter_init(kf_formatter *formatter, kf_env *env, kf_text_style style,
                            const kf_schema *schema, kf_bytes_visitor *flush_callback, void *state)
{
    *formatter = (kf_formatter){.arena = {.env = env}, .style = style};
    size_t size = kf_formatter_get_chunk_bytes(env);
    char *text = kf_arena_bytes(&formatter->arena, size);
    formatter->schema = kf_schema_copy(&formatter->arena, schema);
    formatter->widths = kf_arena_zeroed(&formatter->arena, schema->count, sizeof(uint64_t));
    if (!text || !formatter->schema || !formatter->widths)
        return KF_ENOMEM;
    formatter->writer = (kf_text_writer){text, text, text + size, flush_callback, state, 0, KF_OK};
    return style == KF_STYLE_JSONL ? make_labels(formatter) : KF_OK;
}

void kf_formatter_free(kf_formatter *formatter)
{
    if (formatter->arena.env)
        kf_arena_free(&formatter->arena);
}

static void write_csv_text(kf_text_writer *writer, kf_string_view cell, bool needs_quotes)
{
    if (!needs_quotes) {
        kf_write_raw_bytes(writer, cell.data, cell.size);
        return;
    }
    kf_write_char(writer, '"');
    for (const char *quote; (quote = memchr(cell.data, '"', cell.size));) {
        size_t size = (size_t)(quote - cell.data) + 1;
        kf_write_raw_bytes(writer, cell.data, size);
        kf_write_char(writer, '"');
        cell = (kf_string_view){quote + 1, cell.size - size};
    }
    kf_write_raw_bytes(writer, cell.data, cell.size);
    kf_write_char(writer, '"');
}

static void write_csv_value(kf_text_writer *writer, kf_type type, kf_column column, size_t row,
                            char delimiter)
{
    if (!kf_is_scalar(type)) {
        kf_write_char(writer, '"');
        kf_write_value(writer, KF_SYNTAX_JSON_IN_CSV, type, column, row);
        kf_write_char(writer, '"');
    } else if (type.kind == KF_INT64) {
        writer->next = kf_print_int64(kf_text_writer_reserve_token(writer),
                                      ((const int64_t *)column.values)[row]);
    } else if (type.kind == KF_STRING) {
        kf_string_view cell = kf_get_string_view((const kf_string *)column.values + row);
        write_csv_text(writer, cell, kf_cell_needs_quotes(cell, delimiter));
    } else if (type.kind == KF_BYTES) {
        kf_write_value(writer, KF_SYNTAX_JSON, type, column, row);
    } else if (kf_has_values(type.kind)) {
        kf_write_number(writer, KF_SYNTAX_DISPLAY, type.kind, column.values, row);
    }
}

static bool is_all_null(const kf_batch *batch, size_t count, size_t row)
{
    for (size_t i = 0; i < count; i++)
        if (!kf_is_null(batch->columns[i], row))
            return false;
    return true;
}

/* NA is null in a numeric column, for other tools too. If there is no numeric column, the row
 * starts with a backslash and N. */
static void write_csv_nulls(kf_text_writer *writer, const kf_schema *schema, char delimiter)
{
    size_t numeric_field = 0;
    while (numeric_field < schema->count &&
           !(kf_is_scalar(schema->fields[numeric_field].type) &&
             kf_is_number(schema->fields[numeric_field].type.kind)))
        numeric_field++;
    if (numeric_field == schema->count)
        kf_write_literal(writer, "\\N");
    for (size_t i = 0; i < schema->count; i++) {
        if (i == numeric_field)
            kf_write_literal(writer, "NA");
        kf_write_char(writer, (char)(i + 1 < schema->count ? delimiter : '\n'));
    }
}

static void write_csv_rows(kf_formatter *formatter, const kf_batch *batch, char delimiter)
{
    kf_text_writer *writer = &formatter->writer;
    const kf_field *fields = formatter->schema->fields;
    size_t count = formatter->schema->count;
    char quoted_delimiter = (char)(count > 1 ? delimiter : '\0');
    for (size_t row = 0; row < batch->rows; row++) {
        if (is_all_null(batch, count, row)) {
            write_csv_nulls(writer, formatter->schema, delimiter);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            if (!kf_is_null(batch->columns[i], row))
                write_csv_value(writer, fields[i].type, batch->columns[i], row, quoted_delimiter);
            kf_write_char(writer, (char)(i + 1 < count ? delimiter : '\n'));
        }
    }
}

static void write_json_record(kf_formatter *formatter, const kf_batch *batch, size_t row)
{
    kf_text_writer *writer = &formatter->writer;
    for (size_t i = 0; i < formatter->schema->count; i++) {
        kf_write_raw_bytes(writer, formatter->labels[i].data, formatter->labels[i].size);
        kf_write_value(writer, KF_SYNTAX_JSON, formatter->schema->fields[i].type, batch->columns[i],
                       row);
    }
    kf_write_literal(writer, "}\n");
}

/* One field is a scalar, and several are a flat tuple. */
static void write_tuple(kf_formatter *formatter, const kf_batch *batch, size_t row, size_t first,
                        size_t end)
{
    kf_text_writer *writer = &formatter->writer;
    for (size_t i = first; i < end; i++) {
        if (end - first > 1)
            kf_write_literal(writer, i == first ? "(" : ", ");
        kf_write_value(writer, KF_SYNTAX_PYTHON, formatter->schema->fields[i].type,
                       batch->columns[i], row);
    }
    if (end - first > 1)
        kf_write_char(writer, ')');
}

static void write_python_record(kf_formatter *formatter, const kf_batch *batch, size_t row)
{
    size_t count = formatter->schema->count, keys = formatter->schema->key_count;
    if (keys == 0 || keys >= count) {
        write_tuple(formatter, batch, row, 0, count);
        return;
    }
    kf_write_char(&formatter->writer, '(');
    write_tuple(formatter, batch, row, 0, keys);
    kf_write_literal(&formatter->writer, ", ");
    write_tuple(formatter, batch, row, keys, count);
    kf_write_char(&formatter->writer, ')');
}

/* Like PySpark's saveAsTextFile: a single string field is written unchanged, and anything else as
 * Python prints it. */
static kf_status write_line(kf_formatter *formatter, const kf_batch *batch, size_t row)
{
    const kf_field *field = formatter->schema->fields;
    if (formatter->schema->count > 1 ||
        !kf_is_same_type(field->type, kf_make_scalar_type(KF_STRING))) {
        write_python_record(formatter, batch, row);
        kf_write_char(&formatter->writer, '\n');
        return KF_OK;
    }
    kf_string_view line = kf_get_string_view((const kf_string *)batch->columns[0].values + row);
    bool is_null = kf_is_null(batch->columns[0], row);
    if (is_null || memchr(line.data, '\n', line.size))
        return kf_fail(formatter->arena.env, KF_EDATA,
                       "field \"%s\" holds %s, which a line of text cannot; write .csv or .jsonl "
                       "instead",
                       field->name, is_null ? "a null" : "a line end");
    kf_write_raw_bytes(&formatter->writer, line.data, line.size);
    if (line.size > 0 && line.data[line.size - 1] == '\r')
        kf_write_char(&formatter->writer,
                      '\r'); /* the reader strips one CR as part of the line end */
    kf_write_char(&formatter->writer, '\n');
    return KF_OK;
}

static size_t get_display_width(const char *text, const char *end)
{
    size_t width = 0;
    while (text < end && width < KF_MAX_COLUMN_WIDTH) {
        int32_t code_point;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, end - text, &code_point);
        width += size > 0 ? (size_t)utf8proc_charwidth(code_point) : 1;
        text += size > 0 ? size : 1;
    }
    return KF_MIN(width, KF_MAX_COLUMN_WIDTH);
}

static void write_table_cell(kf_formatter *formatter, size_t field, kf_type type, kf_column column,
                             size_t row)
{
    kf_text_writer *writer = &formatter->writer;
    char *width_byte = kf_text_writer_reserve(writer, KF_MIN_TEXT_BUFFER_BYTES / 4);
    uint64_t flush_count = writer->flush_count;
    size_t width = KF_MAX_COLUMN_WIDTH;
    kf_write_char(writer, (char)width);
    kf_write_value(writer, KF_SYNTAX_DISPLAY, type, column, row);
    if (writer->flush_count == flush_count) {
        width = get_display_width(width_byte + 1, writer->next);
        *width_byte = (char)width;
    }
    formatter->widths[field] = KF_MAX(formatter->widths[field], width);
    kf_write_char(writer, '\t');
}

static char get_delimiter(kf_text_style style)
{
    return style == KF_STYLE_TSV ? '\t' : ',';
}

kf_status kf_format_header(kf_formatter *formatter)
{
    const kf_schema *schema = formatter->schema;
    kf_text_style style = formatter->style;
    for (size_t i = 0; i < schema->count; i++) {
        kf_string_view name = get_field_name(&schema->fields[i]);
        if (style == KF_STYLE_TABLE) {
            kf_string value = kf_string_of(name.data, name.size);
            write_table_cell(formatter, i, kf_make_scalar_type(KF_STRING),
                             (kf_column){&value, nullptr}, 0);
        } else if (style == KF_STYLE_CSV || style == KF_STYLE_TSV) {
            bool is_ambiguous =
                !kf_is_number(schema->fields[i].type.kind) && kf_name_resembles_value(name);
            write_csv_text(&formatter->writer, name,
                           is_ambiguous || kf_name_needs_quotes(name, schema->count));
            kf_write_char(&formatter->writer,
                          (char)(i + 1 < schema->count ? get_delimiter(style) : '\n'));
        }
    }
    return formatter->writer.status;
}

kf_status kf_format_batch(kf_formatter *formatter, const kf_batch *batch)
{
    const kf_schema *schema = formatter->schema;
    switch (formatter->style) {
    case KF_STYLE_CSV:
    case KF_STYLE_TSV:
        write_csv_rows(formatter, batch, get_delimiter(formatter->style));
        break;
    case KF_STYLE_JSONL:
        for (size_t row = 0; row < batch->rows; row++)
            write_json_record(formatter, batch, row);
        break;
    case KF_STYLE_LINES:
        for (size_t row = 0; row < batch->rows; row++)
            KF_TRY(write_line(formatter, batch, row));
        break;
    case KF_STYLE_PYTHON:
        for (size_t row = 0; row < batch->rows; row++) {
            kf_write_literal(&formatter->writer, ", ");
            write_python_record(formatter, batch, row);
        }
        break;
    case KF_STYLE_TABLE:
        for (size_t row = 0; row < batch->rows; row++)
            for (size_t i = 0; i < schema->count; i++)
                write_table_cell(formatter, i, schema->fields[i].type, batch->columns[i], row);
        break;
    }
    return formatter->writer.status;
}
