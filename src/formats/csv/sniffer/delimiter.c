/* Sniffs the sample with each delimiter, and ranks the results.
 *
 * The comparison depends on the file alone, so every rank that opens it chooses the same. */
#include "formats/csv/sniffer/delimiter.h"

static void use_delimiter(kf_dialect *dialect, const kf_dialect *options, char delimiter)
{
    dialect->delimiter = delimiter;
    dialect->decimal_separator = options->decimal_separator;
    if (options->decimal_separator == KF_ANY_DECIMAL_SEPARATOR && delimiter != ';')
        dialect->decimal_separator = '.';
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* Whether every tab in the sample follows `delimiter`, and so only aligns the cells. */
static bool are_tabs_padding(kf_string_view sample, char delimiter)
{
    for (size_t i = 1; i < sample.size; i++)
        if (sample.data[i] == '\t' && sample.data[i - 1] != delimiter && sample.data[i - 1] != '\t')
            return false;
    return true;
}

/* Cells often contain commas and semicolons, and rarely tabs. So tab loses only to a delimiter that
 * fits more lines and has a plausible header. */
static bool is_tab_preferred(const kf_sniff_result *tab, const kf_sniff_result *other,
                             kf_string_view sample)
{
    if (tab->delimiter != '\t' || are_tabs_padding(sample, other->delimiter))
        return false;
    return tab->ragged_rows <= other->ragged_rows ||
           (tab->ragged_rows == tab->leading_ragged_lines && tab->width > 2 &&
            !other->has_plausible_header);
}

/* Whether `a` splits every line, and takes as its header a line that `b` cannot explain. */
static bool explains_first_line(const kf_sniff_result *a, const kf_sniff_result *b)
{
    return a->unsplit_lines == 0 && a->has_plausible_header && b->ambiguity == KF_MAY_BE_TITLE;
}

/* Below 0 if `a` is the better reading. Words are compared where they stand for the same cells. */
static int compare_sniff_results(const kf_sniff_result *a, const kf_sniff_result *b,
                                 kf_string_view sample)
{
    int order = is_tab_preferred(b, a, sample) - is_tab_preferred(a, b, sample);
    order = order ? order : explains_first_line(b, a) - explains_first_line(a, b);
    order = order ? order : compare_sizes(a->ragged_rows, b->ragged_rows);
    order = order ? order : b->has_plausible_header - a->has_plausible_header;
    return order ? order
                 : compare_sizes(a->text_cell_count * b->width, b->text_cell_count * a->width);
}

/* Columns set apart by spaces would pass for one column of text. */
static void check_for_spaces(kf_row_reader *reader, size_t size, kf_sniff_result *sniffed)
{
    const kf_read_buffer *buffer = &reader->buffer;
    kf_dialect spaced = reader->dialect;
    spaced.delimiter = ' ';
    spaced.whitespace = true;
    kf_sniff_text(&spaced, buffer->text, buffer->position, size, sniffed);
    if (!sniffed->is_table || sniffed->ragged_rows > 0)
        return;
    const kf_csv_line_features *last = &sniffed->lines[sniffed->count - 1];
    if (last->number_mask || last->quoted & 1)
        kf_record_parse_error(
            reader, sniffed->lines[sniffed->first].start,
            "the cells seem to be separated by spaces; give \a--delimiter whitespace\a if so, %s",
            spaced.is_format_inferred ? "and \a--format text\a if each line is one record"
                                      : "and \a--delimiter ,\a if there is only one column");
}

/* With --decimal , and no other delimiter, commas are decimal separators if that makes the only
 * column numeric, and otherwise delimiters. Returns the delimiter. */
static char resolve_decimal_comma(kf_row_reader *reader, const kf_dialect *options, size_t size,
                                  kf_sniff_result *sniffed)
{
    const kf_read_buffer *buffer = &reader->buffer;
    use_delimiter(&reader->dialect, options, ';');
    kf_sniff_text(&reader->dialect, buffer->text, buffer->position, size, sniffed);
    size_t number_count = 0;
    for (size_t i = sniffed->first; i < sniffed->count; i++)
        number_count += sniffed->lines[i].number_mask & 1;
    bool is_numeric = number_count > 0 && 2 * number_count >= sniffed->count - sniffed->first;
    use_delimiter(&reader->dialect, options, ',');
    kf_sniff_text(&reader->dialect, buffer->text, buffer->position, size, sniffed);
    bool is_comma_table = sniffed->is_table && sniffed->ambiguity != KF_MAY_BE_TITLE;
    if (is_numeric && is_comma_table && sniffed->has_plausible_header)
        kf_record_parse_error(
            reader, buffer->position,
            "',' is given as \a--decimal\a, but it also splits the header; give \a--delimiter ,\a "
            "if it is the delimiter, or \a--delimiter ;\a if there is only one column");
    return is_comma_table && !is_numeric ? ',' : ';';
}

const kf_sniff_result *kf_find_delimiter(kf_row_reader *reader, const kf_dialect *options,
                                         size_t size, kf_sniff_result *candidates)
{
    const kf_read_buffer *buffer = &reader->buffer;
    kf_dialect *dialect = &reader->dialect;
    kf_string_view sample = {buffer->text + buffer->position, size - buffer->position};
    kf_sniff_result *best = nullptr, *candidate_result = candidates;
    char chosen = (char)(options->delimiter ? options->delimiter : ','), rival = '\0';
    for (const char *c = options->delimiter ? "" : KF_CSV_DELIMITERS; *c; c++) {
        if (*c == options->decimal_separator || *c == options->comment || *c == options->escape ||
            !memchr(sample.data, *c, sample.size))
            continue;
        use_delimiter(dialect, options, *c);
        kf_sniff_text(dialect, buffer->text, buffer->position, size, candidate_result);
        int order = !candidate_result->is_table ? 1
                    : best ? compare_sniff_results(candidate_result, best, sample)
                           : -1;
        rival = (char)(order == 0 ? *c : order < 0 ? '\0' : rival);
        if (order < 0) {
            chosen = *c;
            best = candidate_result;
            candidate_result = candidates + (best == candidates);
        }
    }
    if (rival)
        kf_record_parse_error(
            reader, buffer->position,
            "the delimiter could be '%c' or '%c'; choose one with \a--delimiter\a", chosen, rival);
    bool is_undecided = !best && !options->delimiter;
    if (is_undecided && options->decimal_separator == ',') {
        chosen = resolve_decimal_comma(reader, options, size, candidate_result);
        is_undecided = chosen != ',';
    }
    use_delimiter(dialect, options, chosen);
    if (is_undecided)
        check_for_spaces(reader, size, candidate_result);
    if (!best)
        kf_sniff_text(dialect, buffer->text, buffer->position, size, candidate_result);
    return best ? best : candidate_result;
}
