/* The CSV sniffer: analyzes a file's first lines for one candidate delimiter, and finds where the
 * table starts. */
#ifndef KF_FORMATS_CSV_SNIFFER_SNIFFER_H
#define KF_FORMATS_CSV_SNIFFER_SNIFFER_H

#include "formats/csv/parser/record_parser.h"
#include "io/cells/cell_pattern.h"

constexpr int KF_MAX_SNIFFED_LINES = 128;
constexpr int KF_SNIFFED_CELLS = 64;

/* A record that is not blank. Masks have a bit for each of the first 64 cells. */
typedef struct kf_csv_line_features {
    size_t start;
    kf_record record;
    kf_string_view first_cell; /* borrows the text */
    uint64_t text_mask, number_mask, unquoted_number_mask, four_digit_integers, quoted;
    uint64_t quoted_names; /* quoted only because they resemble values, as keyfold writes names */
    kf_pattern patterns[KF_SNIFFED_CELLS];
    bool after_blank;
    bool starts_with_hash; /* starts with '#' */
    bool is_comment;       /* see kf_is_remark() */
    bool ends_in_colon;
    bool is_first_cell_empty; /* its first cell is empty */
    bool is_padded;           /* a space follows every delimiter, as in prose */
    bool has_optional_quotes;
    bool has_numeric_labels; /* its unquoted numbers are years, or consecutive after a non-numeric
                                first cell */
} kf_csv_line_features;

typedef enum kf_header_ambiguity {
    KF_UNAMBIGUOUS,
    KF_MAY_BE_TITLE,   /* the first line is a title, or names the only column */
    KF_MAY_BE_COMMENT, /* the line with '#' is a comment, or the header */
    KF_MAY_BE_DATA     /* the header resembles the rows below it */
} kf_header_ambiguity;

typedef struct kf_sniff_result {
    kf_csv_line_features lines[KF_MAX_SNIFFED_LINES];
    size_t count;
    char delimiter;
    size_t width;         /* the modal cell count above 1; or 1 */
    size_t trimmed_width; /* the maximum trimmed_count among lines of that width */
    size_t min_width;     /* of a row: `filled`, unless rows may be short */
    size_t first;         /* the header or first row; `count` if there is none */
    kf_header_ambiguity ambiguity;
    bool is_table;               /* whether the delimiter separates anything */
    size_t ragged_rows;          /* lines that do not have the table's width */
    size_t leading_ragged_lines; /* those above the first line that has */
    size_t unsplit_lines;        /* those that do not contain the delimiter */
    size_t text_cell_count;
    bool has_plausible_header; /* the first row is unambiguous, and some row has its width */
    bool has_row_names;        /* the header has no cell for the first column */
} kf_sniff_result;

/* Whether a line, which ends in LF, starts as only comments and headers do: "# ", "##" or "#!". */
static inline bool kf_is_remark(const char *line)
{
    return line[0] == '#' && (line[1] == ' ' || line[1] == '#' || line[1] == '!');
}

static inline bool kf_line_fits(const kf_sniff_result *sniffed, const kf_csv_line_features *line)
{
    return line->record.count <= sniffed->width && line->record.count >= sniffed->min_width;
}

/* Analyzes the complete records in text[position, size), and always the first line. */
void kf_sniff_text(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                   kf_sniff_result *sniffed);

#endif
