/* Distinguishes titles and comments from the header, and a header from data.
 *
 * A line is skipped only if it cannot be part of the table and the following line resembles a
 * header. Any less certain case is reported as an ambiguity, which the caller rejects. */
#include "formats/csv/sniffer/sniffer.h"

#include "formats/csv/sniffer/first_row.h"

constexpr int FIRST_YEAR = 1800;
constexpr int LAST_YEAR = 2200;

static bool has_separator(const kf_dialect *dialect, kf_string_view cell)
{
    return memchr(cell.data, dialect->delimiter, cell.size) || memchr(cell.data, '\n', cell.size);
}

static void analyze_cells(const kf_dialect *dialect, const char *text, kf_spans spans,
                          bool is_first_line, kf_csv_line_features *line)
{
    bool are_years = true, are_consecutive = true;
    double last = -1;
    line->is_padded = line->record.trimmed_count > 1 && dialect->delimiter != ' ';
    for (size_t i = 0; i < KF_MIN(line->record.count, KF_SNIFFED_CELLS); i++) {
        kf_string_view raw = kf_get_span_cell(text, spans, i), cell = kf_strip_quotes(dialect, raw);
        bool quoted = kf_is_quoted(dialect, raw);
        line->first_cell = i == 0 ? cell : line->first_cell;
        kf_parsed_number number;
        unsigned cell_flags = kf_parse_cell(cell, dialect->decimal_separator, false, &number);
        uint64_t bit = UINT64_C(1) << i;
        line->text_mask |= cell_flags & KF_CELL_HAS_TEXT ? bit : 0;
        line->number_mask |= cell_flags & KF_CELL_HAS_NUMBER ? bit : 0;
        line->patterns[i] = kf_classify_cell(cell, cell_flags);
        line->quoted |= quoted ? bit : 0;
        bool is_value = line->patterns[i] > KF_PATTERN_WORD;
        line->quoted_names |= quoted && is_value && !has_separator(dialect, cell) ? bit : 0;
        line->has_optional_quotes |= quoted && !(is_first_line && is_value) &&
                                     !kf_name_needs_quotes(cell, line->record.count);
        line->is_first_cell_empty |= i == 0 && !quoted && cell_flags == 0;
        if (i > 0 && i < line->record.trimmed_count)
            line->is_padded &= raw.data[-quoted] == ' ';
        if (cell_flags & KF_CELL_HAS_NUMBER && !quoted) {
            line->unquoted_number_mask |= bit;
            if (cell_flags == KF_CELL_HAS_INTEGER && number.float64 >= 1000 &&
                number.float64 <= 9999)
                line->four_digit_integers |= bit;
            are_years &= cell_flags == KF_CELL_HAS_INTEGER && number.float64 >= FIRST_YEAR &&
                         number.float64 <= LAST_YEAR;
            are_consecutive &= i > 0 && cell_flags == KF_CELL_HAS_INTEGER &&
                               (last < 0 || number.float64 == last + 1);
            last = number.float64;
        }
    }
    line->has_numeric_labels =
        are_years || (are_consecutive && (line->is_first_cell_empty ||
                                          __builtin_popcountll(line->unquoted_number_mask) >= 3));
}

static void analyze_lines(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                          kf_sniff_result *sniffed)
{
    uint32_t before[KF_SNIFFED_CELLS], ends[KF_SNIFFED_CELLS];
    kf_spans spans = {before, ends};
    bool after_blank = false;
    for (sniffed->count = 0; position < size && sniffed->count < KF_MAX_SNIFFED_LINES;) {
        kf_record record = kf_split_record(dialect, text, position, size, spans, KF_SNIFFED_CELLS);
        bool is_truncated =
            record.kind == KF_RECORD_INCOMPLETE || record.kind == KF_RECORD_OPEN_QUOTE;
        if (is_truncated && sniffed->count > 0)
            return;
        bool is_blank = record.kind == KF_RECORD_IGNORED ||
                        (record.kind == KF_RECORD_CELLS && record.trimmed_count == 0);
        if (!is_blank) {
            kf_csv_line_features *line = &sniffed->lines[sniffed->count++];
            *line = (kf_csv_line_features){
                .start = position, .record = record, .after_blank = after_blank};
            line->starts_with_hash = text[position] == '#';
            line->is_comment = kf_is_remark(text + position);
            if (is_truncated)
                return;
            kf_string_view line_text =
                kf_cell_trim((kf_string_view){text + position, record.end - 1 - position});
            line->ends_in_colon = line_text.size > 0 && line_text.data[line_text.size - 1] == ':';
            analyze_cells(dialect, text, spans, sniffed->count == 1, line);
        }
        after_blank = is_blank;
        position = record.end;
    }
}

static void find_width(kf_sniff_result *sniffed)
{
    size_t max_votes = 0;
    sniffed->width = sniffed->trimmed_width = 1;
    for (size_t i = 0; i < sniffed->count && max_votes < sniffed->count - i; i++) {
        size_t width = sniffed->lines[i].record.count, votes = 0, trimmed_width = 1;
        for (size_t j = i; width > 1 && j < sniffed->count; j++) {
            const kf_csv_line_features *line = &sniffed->lines[j];
            if (line->record.count == width && !line->is_comment) {
                votes++;
                trimmed_width = KF_MAX(trimmed_width, line->record.trimmed_count);
            }
        }
        if (votes > max_votes) {
            max_votes = votes;
            sniffed->width = width;
            sniffed->trimmed_width = trimmed_width;
        }
    }
    sniffed->min_width = sniffed->trimmed_width;
}

/* Where rows may be short, the table is as wide as its header or else as its longest row. */
static void allow_short_rows(const kf_dialect *dialect, kf_sniff_result *sniffed)
{
    size_t end = dialect->has_header ? KF_MIN(sniffed->first + 1, sniffed->count) : sniffed->count;
    for (size_t i = sniffed->first; i < end; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        if (line->record.count > sniffed->width && !line->is_comment) {
            sniffed->width = line->record.count;
            sniffed->trimmed_width = KF_MAX(sniffed->trimmed_width, line->record.trimmed_count);
        }
    }
    sniffed->min_width = KF_MIN(sniffed->min_width, 2);
}

/* The mask of the columns that have numbers, and no text, below line `index`. */
static uint64_t get_numeric_columns(const kf_sniff_result *sniffed, size_t index)
{
    uint64_t number_mask = 0, text_mask = 0;
    for (size_t i = index + 1; i < sniffed->count; i++) {
        if (kf_line_fits(sniffed, &sniffed->lines[i]) && !sniffed->lines[i].starts_with_hash) {
            number_mask |= sniffed->lines[i].number_mask;
            text_mask |= sniffed->lines[i].text_mask;
        }
    }
    return number_mask & ~text_mask;
}

static bool labels_numeric_columns(const kf_sniff_result *sniffed, size_t index)
{
    return (sniffed->lines[index].text_mask & get_numeric_columns(sniffed, index)) != 0;
}

static bool could_be_header(const kf_csv_line_features *line)
{
    return !line->unquoted_number_mask || line->has_numeric_labels;
}

/* Skips the lines that start with '#', except a last one that is the header or data. */
static size_t skip_comments(const kf_dialect *dialect, kf_sniff_result *sniffed)
{
    const kf_csv_line_features *lines = sniffed->lines;
    size_t next = 0;
    while (next < sniffed->count && lines[next].starts_with_hash &&
           (lines[next].is_comment || !kf_line_fits(sniffed, &lines[next])))
        next++;
    if (next < sniffed->count && lines[next].starts_with_hash) {
        bool is_above_header = next + 1 < sniffed->count &&
                               labels_numeric_columns(sniffed, next + 1) &&
                               !lines[next + 1].unquoted_number_mask;
        return next +
               (dialect->has_header ? is_above_header : labels_numeric_columns(sniffed, next));
    }
    if (next == 0 || !dialect->has_header || !kf_line_fits(sniffed, &lines[next - 1]) ||
        lines[next - 1].record.trimmed_count < sniffed->trimmed_width)
        return next;
    if (next == sniffed->count ||
        (lines[next].number_mask && !labels_numeric_columns(sniffed, next)))
        return next - 1;
    if (kf_line_fits(sniffed, &lines[next]) && !labels_numeric_columns(sniffed, next) &&
        !lines[next].after_blank) {
        sniffed->ambiguity = KF_MAY_BE_COMMENT;
        return next - 1;
    }
    return next;
}

/* Skips lines that are too short or too long for the table, if a header follows them. */
static size_t skip_titles(kf_sniff_result *sniffed, size_t first)
{
    const kf_csv_line_features *lines = sniffed->lines;
    size_t header = first;
    while (header < sniffed->count &&
           (!kf_line_fits(sniffed, &lines[header]) || lines[header].is_comment ||
            lines[header].record.trimmed_count < sniffed->trimmed_width))
        header++;
    if (header == first || header == sniffed->count)
        return first;
    const kf_csv_line_features *title = &lines[header - 1], *line = &lines[header];
    bool is_separated = line->after_blank || title->ends_in_colon || title->starts_with_hash ||
                        (title->record.trimmed_count == 1 && title->record.count == sniffed->width);
    if (could_be_header(line) &&
        (labels_numeric_columns(sniffed, header) || (is_separated && !line->is_padded)))
        return header;
    if (lines[first].record.count == 1)
        sniffed->ambiguity = KF_MAY_BE_TITLE;
    return first;
}

static void score_candidate(const kf_dialect *dialect, kf_sniff_result *sniffed)
{
    size_t matching_count = 0, after_titles = 0;
    sniffed->ragged_rows = sniffed->leading_ragged_lines = sniffed->unsplit_lines =
        sniffed->text_cell_count = 0;
    for (size_t i = 0; i < sniffed->count; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        if (line->starts_with_hash && i < sniffed->first)
            continue;
        bool is_matching = kf_line_fits(sniffed, line) && line->record.count > 1;
        is_matching |= sniffed->has_row_names && i == sniffed->first;
        matching_count += is_matching;
        after_titles += matching_count > 0;
        sniffed->ragged_rows += !is_matching || i < sniffed->first;
        sniffed->leading_ragged_lines += matching_count == 0 || i < sniffed->first;
        sniffed->unsplit_lines += line->record.count == 1;
        sniffed->text_cell_count += (size_t)__builtin_popcountll(line->text_mask);
    }
    bool starts_wide =
        sniffed->first < sniffed->count && sniffed->lines[sniffed->first].record.count > 1;
    sniffed->is_table =
        starts_wide || (matching_count > 0 && 5 * matching_count >= 4 * after_titles &&
                        2 * matching_count >= sniffed->count - sniffed->first);
    if (dialect->explicit_names && dialect->explicit_names->count != sniffed->trimmed_width &&
        dialect->explicit_names->count != sniffed->width)
        sniffed->ragged_rows += KF_MAX_SNIFFED_LINES;
}

void kf_sniff_text(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                   kf_sniff_result *sniffed)
{
    analyze_lines(dialect, text, position, size, sniffed);
    find_width(sniffed);
    sniffed->delimiter = dialect->delimiter;
    sniffed->ambiguity = KF_UNAMBIGUOUS;
    sniffed->has_plausible_header = false;
    sniffed->first = skip_comments(dialect, sniffed);
    if (dialect->has_header && sniffed->ambiguity == KF_UNAMBIGUOUS)
        sniffed->first = skip_titles(sniffed, sniffed->first);
    sniffed->has_row_names = dialect->has_header && kf_has_row_names(dialect, sniffed);
    if (sniffed->has_row_names)
        sniffed->ambiguity = KF_UNAMBIGUOUS;
    else if (dialect->missing_as_null)
        allow_short_rows(dialect, sniffed);
    score_candidate(dialect, sniffed);
    if (sniffed->ambiguity == KF_MAY_BE_TITLE && !sniffed->is_table)
        sniffed->ambiguity = KF_UNAMBIGUOUS;
    if (!dialect->has_header || sniffed->ambiguity != KF_UNAMBIGUOUS ||
        sniffed->first == sniffed->count)
        return;
    if (!sniffed->has_row_names && kf_is_first_row_data(sniffed))
        sniffed->ambiguity = KF_MAY_BE_DATA;
    for (size_t i = sniffed->first + 1; i < sniffed->count && sniffed->ambiguity == KF_UNAMBIGUOUS;
         i++)
        sniffed->has_plausible_header |=
            sniffed->lines[i].record.count ==
            sniffed->lines[sniffed->first].record.count + sniffed->has_row_names;
}
