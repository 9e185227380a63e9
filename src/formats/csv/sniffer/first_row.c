/* Each column indicates a header, a first row of data, or neither. */
#include "formats/csv/sniffer/first_row.h"

/* Counts of the cells below the first row, in one column. */
typedef struct column_counts {
    size_t non_null, words, same_pattern, labels, four_digit_integers;
} column_counts;

static column_counts count_column(const kf_sniff_result *sniffed, size_t column)
{
    column_counts counts = {};
    kf_pattern first_pattern = sniffed->lines[sniffed->first].patterns[column];
    for (size_t i = sniffed->first + 1; i < sniffed->count; i++) {
        const kf_csv_line_features *line = &sniffed->lines[i];
        kf_pattern pattern = line->patterns[column];
        bool is_null = pattern == KF_PATTERN_NULL ||
                       (pattern == KF_PATTERN_SYMBOL && first_pattern != KF_PATTERN_SYMBOL);
        if (line->starts_with_hash || is_null ||
            (!kf_line_fits(sniffed, line) && sniffed->is_table))
            continue;
        counts.non_null++;
        counts.words += pattern == KF_PATTERN_WORD;
        counts.same_pattern += pattern == first_pattern;
        counts.labels += line->has_numeric_labels && line->unquoted_number_mask >> column & 1;
        counts.four_digit_integers += line->four_digit_integers >> column & 1;
    }
    return counts;
}

/* Years or 1,2,3 are names unless the rows below have them too. A single year is a weaker
 * indication: any number of its magnitude below it makes it a value. */
static bool is_label_a_value(const kf_csv_line_features *line, column_counts counts)
{
    bool is_single_year =
        __builtin_popcountll(line->unquoted_number_mask) == 1 && !line->is_first_cell_empty;
    return (counts.non_null > 0 && counts.labels == counts.non_null) ||
           (is_single_year && counts.four_digit_integers > 0);
}

static bool have_same_first_cell(const kf_csv_line_features *a, const kf_csv_line_features *b)
{
    return a->first_cell.size > 0 && a->first_cell.size == b->first_cell.size &&
           memcmp(a->first_cell.data, b->first_cell.data, a->first_cell.size) == 0;
}

/* Whether a row that is no repetition of the first starts with the same cell. */
static bool is_first_cell_a_value(const kf_sniff_result *sniffed)
{
    for (size_t i = sniffed->first + 1; i < sniffed->count; i++)
        if (!sniffed->lines[i].has_numeric_labels &&
            have_same_first_cell(&sniffed->lines[sniffed->first], &sniffed->lines[i]))
            return true;
    return false;
}

bool kf_is_first_row_data(const kf_sniff_result *sniffed)
{
    const kf_csv_line_features *line = &sniffed->lines[sniffed->first];
    uint64_t name_columns = 0, value_columns = 0;
    for (size_t i = 0; i < KF_MIN(line->record.count, KF_SNIFFED_CELLS); i++) {
        kf_pattern pattern = line->patterns[i];
        column_counts counts = count_column(sniffed, i);
        uint64_t bit = UINT64_C(1) << i;
        if (pattern == KF_PATTERN_NULL || counts.non_null == 0)
            continue;
        bool is_placeholder = pattern == KF_PATTERN_SYMBOL && !(line->starts_with_hash && i == 0);
        if (line->unquoted_number_mask & bit)
            value_columns |= is_label_a_value(line, counts) ? bit : 0;
        else if ((line->quoted_names & bit && !line->has_optional_quotes) ||
                 (counts.words == 0 && counts.same_pattern == 0 && !is_placeholder))
            name_columns |= bit;
        else if (pattern != KF_PATTERN_WORD && 2 * counts.same_pattern >= counts.non_null)
            value_columns |= bit;
    }
    /* Numbers can be names after a word that is one: time,0.1,0.2. */
    if (line->unquoted_number_mask && !line->has_numeric_labels)
        return !name_columns ||
               __builtin_ctzll(name_columns) > __builtin_ctzll(line->unquoted_number_mask);
    if (line->unquoted_number_mask && is_first_cell_a_value(sniffed))
        value_columns |= 1;
    return __builtin_popcountll(value_columns) > __builtin_popcountll(name_columns);
}

bool kf_rows_indicate_header(const kf_sniff_result *sniffed)
{
    const kf_csv_line_features *line = &sniffed->lines[sniffed->first];
    column_counts counts = count_column(sniffed, 0);
    return line->quoted & 1 ||
           (line->patterns[0] == KF_PATTERN_WORD && 2 * counts.words < counts.non_null);
}

static bool are_first_cells_distinct(const kf_sniff_result *sniffed)
{
    for (size_t i = sniffed->first + 1; i < sniffed->count; i++)
        for (size_t j = sniffed->first + 1; j < i; j++)
            if (have_same_first_cell(&sniffed->lines[i], &sniffed->lines[j]))
                return false;
    return true;
}

/* An unquoted delimiter in every row, such as a decimal comma, also adds one cell. So the names
 * must be quoted as R quotes them, or the delimiter must be one that cells do not contain. */
bool kf_has_row_names(const kf_dialect *dialect, const kf_sniff_result *sniffed)
{
    if (sniffed->first + 1 >= sniffed->count)
        return false;
    const kf_csv_line_features *header = &sniffed->lines[sniffed->first];
    bool are_names_quoted = header->quoted & 1;
    uint64_t numbers = 0;
    for (size_t i = sniffed->first + 1; i < sniffed->count; i++) {
        const kf_csv_line_features *row = &sniffed->lines[i];
        if (row->record.count != header->record.count + 1 || row->is_first_cell_empty)
            return false;
        are_names_quoted &= row->quoted & 1;
        numbers |= row->unquoted_number_mask;
    }
    bool is_tabulated =
        dialect->delimiter == '\t' || (dialect->whitespace && !header->unquoted_number_mask);
    return header->record.count > 0 && sniffed->trimmed_width == header->record.count + 1 &&
           (are_names_quoted ||
            (is_tabulated && numbers && header->record.count > 1 && !header->is_comment &&
             (!header->unquoted_number_mask || header->has_numeric_labels))) &&
           are_first_cells_distinct(sniffed);
}
