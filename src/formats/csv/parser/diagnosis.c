/* An option is suggested only where the record shows the condition that it is for. */
#include "formats/csv/parser/diagnosis.h"

static bool has_backslash_before(const kf_row_reader *reader, size_t start, kf_record record,
                                 char character)
{
    const char sequence[] = {'\\', character};
    return !reader->dialect.escape &&
           memmem(reader->buffer.text + start, record.end - start, sequence, sizeof sequence);
}

/* Returns nullptr if the record shows no more specific cause than its cell count. */
static const char *find_specific_hint(const kf_row_reader *reader, size_t start, kf_record record)
{
    const kf_dialect *dialect = &reader->dialect;
    if (reader->buffer.text[start] == '#')
        return "if it is a comment, give \a--comment #\a";
    if (dialect->first_character == '#' && dialect->field_count == 1)
        return "if the lines that start with '#' are not rows, give \a--comment #\a";
    if (dialect->first_character == '@')
        return "if the lines that start with '@' are not rows, give \a--comment @\a";
    if (dialect->first_character == '%')
        return "if the lines that start with '%' are not rows, give \a--comment %\a";
    if (has_backslash_before(reader, start, record, dialect->delimiter) ||
        has_backslash_before(reader, start, record, '\n'))
        return "if a backslash makes the next character literal, give \a--escape \\\a";
    return nullptr;
}

static const char *choose_width_hint(const kf_dialect *dialect, kf_record record)
{
    if (record.count < dialect->field_count)
        return "if rows may lack their last cells give \a--missing null\a, or else check "
               "\a--delimiter\a";
    if (dialect->explicit_names)
        return "give \a--names\a a name for each cell, or check \a--delimiter\a";
    if (!dialect->has_header)
        return "if the first line is a title, skip it with \a--skip\a; if rows differ in "
               "length, give \a--missing null\a, with \a--names\a for the longest row";
    if (dialect->has_no_fitting_rows)
        return "check \a--delimiter\a; if the first line is a title, skip it with \a--skip\a; "
               "if it lacks names, give \a--skip\a and \a--names\a";
    return "quote cells that hold the delimiter, or check \a--delimiter\a";
}

void kf_set_width_error(kf_row_reader *reader, size_t start, kf_record record)
{
    const kf_dialect *dialect = &reader->dialect;
    const char *hint = find_specific_hint(reader, start, record);
    bool may_skip = !hint && !dialect->has_no_fitting_rows;
    kf_record_parse_error(reader, start, "the row has %zu cell%s, but %s %zu; %s%s%s", record.count,
                          record.count == 1 ? "" : "s",
                          dialect->has_header       ? "the header has"
                          : dialect->explicit_names ? "\a--names\a gives"
                                                    : "the first row has",
                          dialect->field_count, hint ? hint : choose_width_hint(dialect, record),
                          may_skip ? " (\a--bad-rows skip\a leaves such rows out)" : "",
                          dialect->is_format_inferred && dialect->is_irregular
                              ? "; if the file is not a table, give \a--format text\a"
                              : "");
    reader->error.is_fatal = dialect->has_no_fitting_rows;
}

void kf_set_quote_error(kf_row_reader *reader, size_t start, kf_record record)
{
    kf_record_parse_error(
        reader, start, "%s; %s",
        record.kind == KF_RECORD_OPEN_QUOTE
            ? "a quote is opened and never closed"
            : "text follows the quote that closes a cell (a quote inside quotes must "
              "be doubled)",
        has_backslash_before(reader, start, record, reader->dialect.quote)
            ? "if a backslash makes the next character literal, give \a--escape \\\a"
            : "if quotes are ordinary text here, give \a--quote none\a");
}

bool kf_fits_without_quotes(const kf_dialect *dialect, const char *text, size_t start,
                            kf_record record)
{
    kf_dialect unquoted = *dialect;
    unquoted.quote = '\0';
    bool fits = true;
    while (fits && start < record.end) {
        kf_record line = kf_split_record(&unquoted, text, start, record.end, (kf_spans){}, 0);
        fits = line.kind == KF_RECORD_IGNORED ||
               (line.kind == KF_RECORD_CELLS && line.count >= dialect->field_count &&
                line.count <= dialect->width);
        start = line.end;
    }
    return fits;
}

static bool is_cell_boundary(const kf_dialect *dialect, char c)
{
    return c == dialect->delimiter || c == '\n' || c == '\r';
}

/* The number of quotes that would be whole cells. Text is preceded and followed by padding. */
static size_t count_lone_quotes(const kf_dialect *dialect, const char *text, size_t start,
                                size_t end)
{
    size_t count = 0;
    for (size_t i = start; i < end; i++)
        count += text[i] == dialect->quote && is_cell_boundary(dialect, text[i + 1]) &&
                 (i == start || is_cell_boundary(dialect, text[i - 1]));
    return count;
}

/* A cell of several lines often has a comma in each, as an address does, but seldom a tab. */
bool kf_has_ambiguous_quotes(const kf_dialect *dialect, const char *text, size_t start,
                             kf_record record)
{
    if (record.kind != KF_RECORD_CELLS || !dialect->is_quoting_unproven ||
        (record.count >= dialect->field_count &&
         !memchr(text + start, '\n', record.end - 1 - start)))
        return false;
    bool is_tab_separated = dialect->delimiter == '\t' && dialect->field_count > 1;
    return kf_fits_without_quotes(dialect, text, start, record) &&
           (is_tab_separated || count_lone_quotes(dialect, text, start, record.end) >= 2);
}
