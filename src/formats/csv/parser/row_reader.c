/* Reads a batch of rows from the structural index where the text is regular, and otherwise record
 * by record.
 *
 * Both paths return the same rows for any text that the first accepts, so only the second has to
 * handle comments, blank lines, stray quotes and errors. */
#include "formats/csv/parser/row_reader.h"

#include "base/utf8.h"
#include "formats/csv/parser/diagnosis.h"

#include <stdarg.h>
#include <stdio.h>

void kf_row_reader_free(kf_row_reader *reader)
{
    kf_buffer_free(reader->buffer.comm->env, &reader->spans);
    kf_read_buffer_free(&reader->buffer);
}

void kf_record_parse_error(kf_row_reader *reader, size_t position, const char *format, ...)
{
    kf_csv_parse_error *error = &reader->error;
    error->status = KF_EDATA;
    error->is_fatal = false;
    error->offset = reader->buffer.base + position;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->cause, sizeof error->cause, format, arguments);
    va_end(arguments);
}

static bool needs_more_text(const kf_read_buffer *buffer, kf_record record)
{
    return !buffer->is_at_eof &&
           (record.kind == KF_RECORD_INCOMPLETE || record.kind == KF_RECORD_OPEN_QUOTE);
}

bool kf_check_record(kf_row_reader *reader, size_t position, kf_record record)
{
    const kf_read_buffer *buffer = &reader->buffer;
    const char *quote_hint = "if quotes are ordinary text here, give \a--quote none\a";
    if (needs_more_text(buffer, record)) {
        kf_record_parse_error(reader, position,
                              "a record must fit in %zu bytes (a quarter of the memory budget, and "
                              "at most 1 GiB) and this one does not; raise \a--memory\a%s%s",
                              kf_read_buffer_get_limit(buffer->comm->env),
                              record.kind == KF_RECORD_OPEN_QUOTE ? ", or " : "",
                              record.kind == KF_RECORD_OPEN_QUOTE ? quote_hint : "");
        reader->error.status = KF_ENOMEM;
        reader->error.is_fatal = true;
        return false;
    }
    if (record.kind == KF_RECORD_INCOMPLETE) { /* the final LF is escaped */
        kf_record_parse_error(
            reader, position,
            "the file ends in the escape character, so its last row is incomplete");
        reader->error.is_fatal = true;
        return false;
    }
    if (reader->valid_until < buffer->base + record.end)
        reader->valid_until =
            buffer->base + position +
            kf_find_invalid_utf8(buffer->text + position, buffer->size - position);
    size_t valid = KF_MIN(reader->valid_until - buffer->base, record.end);
    if (valid < record.end)
        kf_record_parse_error(reader, valid,
                              "the text is not UTF-8, or not in the encoding given; name its "
                              "encoding with \a--encoding\a, such as WINDOWS-1252 or UTF-16");
    else if (record.kind == KF_RECORD_OPEN_QUOTE || record.kind == KF_RECORD_AFTER_QUOTE)
        kf_set_quote_error(reader, position, record);
    return valid == record.end && record.kind == KF_RECORD_CELLS;
}

static bool check_quoting(kf_row_reader *reader, size_t position, kf_record record)
{
    if (!kf_has_ambiguous_quotes(&reader->dialect, reader->buffer.text, position, record))
        return true;
    kf_record_parse_error(
        reader, position,
        "quotes join cells or lines here that also fit the table without them; give \a--quote "
        "none\a if quotes are ordinary text, or \a--quote \"\a if they enclose a cell");
    reader->error.is_fatal = true;
    return false;
}

/* Gives a short row empty cells, if the dialect allows it. */
static bool check_width(kf_row_reader *reader, size_t position, kf_record record, kf_spans spans)
{
    const kf_dialect *dialect = &reader->dialect;
    bool may_be_short = dialect->missing_as_null && reader->buffer.text[position] != '#';
    if ((record.count < dialect->field_count && !may_be_short) || record.count > dialect->width ||
        record.trimmed_count > dialect->field_count) {
        kf_set_width_error(reader, position, record);
        return false;
    }
    for (size_t i = record.count; i < dialect->field_count; i++) {
        spans.ends[i] = (uint32_t)record.end - 1;
        spans.before[i] = spans.ends[i] - 1;
    }
    return true;
}

static bool is_empty_row(const kf_dialect *dialect, kf_record record)
{
    bool is_data = dialect->allows_empty_rows && record.count >= dialect->field_count &&
                   record.count <= dialect->width;
    return record.kind == KF_RECORD_CELLS && record.trimmed_count == 0 && !is_data;
}

/* Recognizes a record of only nulls, as written when no field is numeric. */
static bool is_null_record(const kf_dialect *dialect, const char *text, kf_record record,
                           kf_spans spans)
{
    return !dialect->lines && record.trimmed_count == 1 &&
           kf_cell_equals(kf_get_span_cell(text, spans, 0), "\\N");
}

/* Whether the record is a row. If not, it is counted as skipped or recorded as a parse error. */
static bool accept_record(kf_row_reader *reader, kf_record record, kf_spans spans)
{
    const kf_dialect *dialect = &reader->dialect;
    char *text = reader->buffer.text;
    size_t position = reader->buffer.position;
    if (record.kind == KF_RECORD_IGNORED)
        return false;
    if (is_empty_row(dialect, record)) {
        reader->skipped.empty_rows++;
        return false;
    }
    if (is_null_record(dialect, text, record, spans))
        spans.ends[0] = spans.before[0] + 1;
    kf_csv_row_batch row = {text, spans, 1, 0};
    if (kf_check_record(reader, position, record) && check_quoting(reader, position, record) &&
        check_width(reader, position, record, spans) &&
        (!reader->accepts || reader->accepts(reader, &row)))
        return true;
    if (dialect->skips_bad_rows && !reader->error.is_fatal) {
        kf_string_view raw_row = {text + position, record.end - 1 - position};
        reader->error.status = reader->on_bad_row ? reader->on_bad_row(reader, raw_row) : KF_OK;
        reader->skipped.bad_rows++;
    }
    return false;
}

/* Returns whether it stopped because it needs more text. */
static bool read_rows_by_record(kf_row_reader *reader, size_t limit, size_t max_rows,
                                kf_csv_row_batch *rows)
{
    kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    size_t width = dialect->width;
    uint32_t *span_storage = (uint32_t *)reader->spans.data;
    *rows = (kf_csv_row_batch){
        buffer->text, {span_storage, span_storage + max_rows * width}, 0, KF_HAS_RETURNS};
    if (dialect->quote)
        rows->features = KF_HAS_QUOTES | KF_HAS_DOUBLED_QUOTES;
    while (rows->count < max_rows && buffer->position < limit) {
        size_t first = rows->count * width;
        kf_spans spans = {rows->spans.before + first, rows->spans.ends + first};
        kf_record record =
            kf_split_record(dialect, buffer->text, buffer->position, buffer->size, spans, width);
        if (needs_more_text(buffer, record) && !kf_read_buffer_is_full(buffer))
            return true;
        rows->count += accept_record(reader, record, spans);
        if (reader->error.status != KF_OK)
            break;
        buffer->position = record.end;
    }
    return false;
}

/* Whether a row whose first byte needs checking is nevertheless a regular row. */
static bool is_regular_row(const kf_row_reader *reader, size_t start, size_t end)
{
    const kf_dialect *dialect = &reader->dialect;
    const char *text = reader->buffer.text;
    if (dialect->quote && text[start] == dialect->quote && text[start + 1] != dialect->quote)
        return true;
    end -= end > start && text[end - 1] == '\r';
    if (!dialect->comment && end > start && kf_is_digit(text[end - 1]) &&
        text[end - 1] != dialect->delimiter && text[end - 1] != dialect->quote)
        return true;
    uint32_t before, cell_end;
    kf_spans first = {&before, &cell_end};
    kf_record record = kf_split_record(dialect, text, start, reader->buffer.size, first, 1);
    return record.kind == KF_RECORD_CELLS && !is_empty_row(dialect, record) &&
           !is_null_record(dialect, text, record, first);
}

/* Whether every row ends in LF, and none is a comment, blank or empty. */
static bool are_regular_rows(const kf_row_reader *reader, const kf_csv_row_batch *rows)
{
    const kf_dialect *dialect = &reader->dialect;
    if (dialect->lines && !dialect->comment)
        return true;
    bool suspect[256] = {[' '] = true, ['\t'] = true, ['\r'] = true, ['\n'] = true, ['\\'] = true};
    suspect[(uint8_t)dialect->delimiter] = suspect[(uint8_t)dialect->comment] = true;
    suspect[(uint8_t)dialect->quote] |= dialect->quotes_all;

    const uint8_t *text = (const uint8_t *)rows->text;
    const uint32_t *before = rows->spans.before;
    size_t width = dialect->width;
    uint32_t start = before[0] + 1;
    for (size_t row = 1; row <= rows->count; row++) {
        uint32_t end = before[row * width];
        if (text[end] != '\n' || (suspect[text[start]] && !is_regular_row(reader, start, end)))
            return false;
        start = end + 1;
    }
    return true;
}

static bool are_trailing_cells_empty(const kf_dialect *dialect, const kf_csv_row_batch *rows)
{
    size_t width = dialect->width, trailing_count = width - dialect->field_count;
    for (size_t row = 1; trailing_count > 0 && row <= rows->count; row++) {
        const uint32_t *end = rows->spans.before + row * width;
        if (*end - *(end - trailing_count) - (rows->text[*end - 1] == '\r') != trailing_count)
            return false;
    }
    return true;
}

static bool read_rows_from_index(kf_row_reader *reader, size_t limit, size_t max_rows,
                                 kf_csv_row_batch *rows)
{
    kf_read_buffer *buffer = &reader->buffer;
    const kf_dialect *dialect = &reader->dialect;
    size_t width = dialect->width;
    uint32_t *before = (uint32_t *)reader->spans.data;
    kf_structural_index index = {.ends = before + 1, .features = reader->features};
    before[0] = (uint32_t)buffer->position - 1;
    kf_index_text(dialect, buffer->text, buffer->position, buffer->size, max_rows * width, &index);
    size_t count = KF_MIN(index.count / width, max_rows);
    if (count == 0)
        return false;
    reader->features = index.features;

    /* With as many LFs as rows, and one at the end of each, all rows have the correct width. */
    for (size_t i = count * width; i < index.count; i++)
        index.newlines -= buffer->text[index.ends[i]] == '\n';
    *rows = (kf_csv_row_batch){buffer->text, {before, index.ends}, count, index.features};
    unsigned irregular =
        KF_HAS_IRREGULAR_SYNTAX | (dialect->is_quoting_unproven ? KF_HAS_QUOTED_NEWLINES : 0);
    if (index.features & irregular || index.newlines != count || !are_regular_rows(reader, rows) ||
        !are_trailing_cells_empty(dialect, rows))
        return false;
    while (rows->count > 1 && before[(rows->count - 1) * width] + (size_t)1 >= limit)
        rows->count--;
    size_t size = before[rows->count * width] + 1 - buffer->position;
    if (index.features & KF_HAS_NON_ASCII &&
        kf_find_invalid_utf8(buffer->text + buffer->position, size) < size)
        return false;
    if (dialect->escape && memchr(buffer->text + buffer->position, dialect->escape, size))
        return false;
    buffer->position += size;
    return true;
}

kf_status kf_read_next_rows(kf_row_reader *reader, uint64_t limit, size_t max_rows,
                            kf_csv_row_batch *rows)
{
    kf_read_buffer *buffer = &reader->buffer;
    size_t entries = 2 * max_rows * reader->dialect.width + KF_INDEX_SLACK;
    if (!kf_buffer_reuse(buffer->comm->env, &reader->spans, entries * sizeof(uint32_t)))
        return KF_ENOMEM;
    while (reader->error.status == KF_OK && buffer->base + buffer->position < limit &&
           (buffer->position < buffer->size || !buffer->is_at_eof)) {
        size_t local_limit = KF_MIN(limit - buffer->base, buffer->size);
        if (!reader->accepts && read_rows_from_index(reader, local_limit, max_rows, rows))
            return KF_OK;
        bool needs_text = read_rows_by_record(reader, local_limit, max_rows, rows);
        if (rows->count > 0)
            return KF_OK;
        if (needs_text || buffer->position == buffer->size)
            KF_TRY(kf_read_buffer_fill(buffer));
    }
    rows->count = 0;
    return KF_OK;
}

static bool is_cell_boundary(const kf_dialect *dialect, char c)
{
    return c == dialect->delimiter || c == '\n' || kf_is_blank(c);
}

/* An unpaired quote with a cell boundary on only one side must either open or close a cell, and the
 * parity of the quotes before it then determines the current state. Without such a quote in the
 * buffer, the position is probably outside quotes. */
static bool is_likely_inside_quotes(const kf_dialect *dialect, const kf_read_buffer *buffer)
{
    const char *start = buffer->text + buffer->position, *end = buffer->text + buffer->size;
    bool flipped = false;
    for (const char *cursor = start;
         (cursor = memchr(cursor, dialect->quote, (size_t)(end - cursor)));) {
        if (dialect->escape && cursor[-1] == dialect->escape) {
            cursor++;
            continue;
        }
        const char *quote_run = cursor;
        while (*cursor == dialect->quote)
            cursor++;
        if ((cursor - quote_run) % 2 == 0)
            continue;
        bool may_open = quote_run == start || is_cell_boundary(dialect, quote_run[-1]);
        bool may_close = is_cell_boundary(dialect, *cursor);
        if (may_open != may_close)
            return flipped != may_close;
        if (!may_open)
            return false;
        flipped = !flipped;
    }
    return flipped && buffer->is_at_eof;
}

/* Moves forward to the first offset, from `offset` on, that follows an LF which is not escaped. */
static kf_status seek_line_start(kf_read_buffer *buffer, char escape, uint64_t offset)
{
    constexpr int LOOKBACK_BYTES = 4096; /* to find where a run of escape characters begins */
    if (!escape) {
        KF_TRY(kf_read_buffer_seek(buffer, offset - 1));
        return kf_read_buffer_skip_line(buffer);
    }
    uint64_t position = buffer->base + buffer->position;
    KF_TRY(kf_read_buffer_seek(buffer, offset - KF_MIN(offset - position, LOOKBACK_BYTES)));
    for (bool is_escaped = false;;) {
        KF_TRY(kf_read_buffer_tell(buffer, &position));
        if (position == KF_END_OF_TEXT)
            return KF_OK;
        char character = buffer->text[buffer->position++];
        if (character == '\n' && !is_escaped && position + 1 >= offset)
            return KF_OK;
        is_escaped = !is_escaped && character == escape;
    }
}

/* Advances within the buffer to the end of the record. Returns whether it was found. */
static bool skip_record_rest(const kf_dialect *dialect, kf_read_buffer *buffer, bool *is_in_quotes)
{
    while (buffer->position < buffer->size) {
        char character = buffer->text[buffer->position++];
        if (character == '\n' && !*is_in_quotes)
            return true;
        *is_in_quotes ^= character == dialect->quote;
        if (dialect->escape && character == dialect->escape && buffer->position < buffer->size)
            buffer->position++;
    }
    return false;
}

/* At a line start: moves past the record if the line seems to continue a quoted cell, and the
 * record ends in the buffer. Returns whether it moved. */
static bool skip_likely_continuation(const kf_dialect *dialect, kf_read_buffer *buffer)
{
    size_t line_start = buffer->position;
    bool is_in_quotes = true;
    if (dialect->quote && is_likely_inside_quotes(dialect, buffer) &&
        skip_record_rest(dialect, buffer, &is_in_quotes))
        return true;
    buffer->position = line_start;
    return false;
}

kf_status kf_seek_speculative_start(kf_row_reader *reader, uint64_t offset)
{
    kf_read_buffer *buffer = &reader->buffer;
    if (offset <= buffer->base + buffer->position)
        return KF_OK;
    KF_TRY(seek_line_start(buffer, reader->dialect.escape, offset));
    KF_TRY(kf_read_buffer_fill(buffer));
    skip_likely_continuation(&reader->dialect, buffer);
    return KF_OK;
}

kf_status kf_seek_alternative_start(kf_row_reader *reader, uint64_t offset, uint64_t limit)
{
    kf_read_buffer *buffer = &reader->buffer;
    if (offset <= buffer->base + buffer->position)
        return KF_OK;
    KF_TRY(seek_line_start(buffer, reader->dialect.escape, offset));
    KF_TRY(kf_read_buffer_fill(buffer));
    size_t line_start = buffer->position;
    if (!reader->dialect.quote || skip_likely_continuation(&reader->dialect, buffer)) {
        buffer->position = line_start;
        return KF_OK;
    }
    for (bool is_in_quotes = true; !skip_record_rest(&reader->dialect, buffer, &is_in_quotes);) {
        uint64_t position;
        KF_TRY(kf_read_buffer_tell(buffer, &position));
        if (position >= limit)
            break;
    }
    return KF_OK;
}
