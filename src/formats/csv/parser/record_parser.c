/* The grammar of a record, a byte at a time.
 *
 * It is RFC 4180 with two allowances: spaces may surround a quoted cell, and a quote that does not
 * start a cell is data, as in 5" disk. An escape character, if the dialect has one, makes the
 * next character data. index.c is the fast way through strict text. */
#include "formats/csv/parser/record_parser.h"

/* Text is followed by zeros, at which these two stop. */
static size_t skip_padding(const kf_dialect *dialect, const char *text, size_t position)
{
    while (kf_is_blank(text[position]) &&
           (dialect->whitespace || text[position] != dialect->delimiter))
        position++;
    return position;
}

static size_t find_separator(const kf_dialect *dialect, const char *text, size_t position,
                             size_t size)
{
    char delimiter = dialect->delimiter,
         other_delimiter = (char)(dialect->whitespace ? '\t' : delimiter);
    if (dialect->escape) {
        while (position < size && text[position] != '\n' && text[position] != delimiter &&
               text[position] != other_delimiter)
            position += 1 + (text[position] == dialect->escape && position + 1 < size);
        return position;
    }
    while (position < size && text[position] != '\n' && text[position] != delimiter &&
           text[position] != other_delimiter)
        position++;
    return position;
}

/* close_quote() for a dialect with an escape character. */
static size_t close_escaped_quote(char escape, const char *text, size_t position, size_t size)
{
    char quote = text[position];
    for (position++; position < size;
         position += 1 + (text[position] == escape || text[position] == quote))
        if (text[position] == quote && (position + 1 == size || text[position + 1] != quote))
            return position + 1;
    return SIZE_MAX;
}

/* The position after the quote that closes the one at text[position]; or SIZE_MAX. */
static size_t find_closing_quote(const char *text, size_t position, size_t size)
{
    char quote = text[position];
    do {
        const char *next = memchr(text + position + 1, quote, size - position - 1);
        if (!next)
            return SIZE_MAX;
        position = (size_t)(next - text) + 1;
    } while (position < size && text[position] == quote);
    return position;
}

static kf_record make_line_record(kf_record_kind kind, const char *text, size_t position,
                                  size_t size)
{
    const char *end = memchr(text + position, '\n', size - position);
    return (kf_record){end ? kind : KF_RECORD_INCOMPLETE, end ? (size_t)(end - text) + 1 : 0, 0, 0};
}

static kf_record split_line(const char *text, size_t position, size_t size, kf_spans spans)
{
    kf_record record = make_line_record(KF_RECORD_CELLS, text, position, size);
    if (record.kind == KF_RECORD_CELLS) {
        record.count = record.trimmed_count = 1;
        spans.before[0] = (uint32_t)position - 1;
        spans.ends[0] = (uint32_t)record.end - 1;
    }
    return record;
}

kf_record kf_split_record(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                          kf_spans spans, size_t capacity)
{
    size_t first = position, content_start = skip_padding(dialect, text, position);
    if ((dialect->comment && text[content_start] == dialect->comment) ||
        (text[content_start] == '\n' && !dialect->lines))
        return make_line_record(KF_RECORD_IGNORED, text, position, size);
    if (dialect->lines)
        return split_line(text, position, size, spans);

    kf_record record = {KF_RECORD_CELLS, 0, 0, 0};
    for (;; content_start = skip_padding(dialect, text, position)) {
        size_t start = position, end;
        bool is_empty;
        if (dialect->quote && text[content_start] == dialect->quote) {
            start = content_start;
            end = dialect->escape ? close_escaped_quote(dialect->escape, text, start, size)
                                  : find_closing_quote(text, start, size);
            if (end == SIZE_MAX)
                return make_line_record(KF_RECORD_OPEN_QUOTE, text, first, size);
            position = skip_padding(dialect, text, end);
            if (find_separator(dialect, text, position, size) != position &&
                !(dialect->whitespace && position > end))
                return make_line_record(KF_RECORD_AFTER_QUOTE, text, first, size);
            is_empty = dialect->quotes_all && end - start == 2;
        } else {
            start = dialect->whitespace ? content_start : position;
            end = position = find_separator(dialect, text, content_start, size);
            is_empty = end == content_start;
            while (text[position] == '\n' && end > start && text[end - 1] == '\r')
                end--;
            if (dialect->whitespace)
                position = skip_padding(dialect, text, position);
        }
        if (position >= size)
            return (kf_record){KF_RECORD_INCOMPLETE, 0, 0, 0};
        if (record.count < capacity) {
            spans.before[record.count] = (uint32_t)start - 1;
            spans.ends[record.count] = (uint32_t)end;
        }
        record.count++;
        record.trimmed_count = is_empty ? record.trimmed_count : record.count;
        if (text[position] == '\n') {
            record.end = position + 1;
            return record;
        }
        position += !dialect->whitespace;
    }
}
