/* A file's CSV dialect, and the spans of its cells. Lines of text are the dialect with no
 * delimiter and no quotes. All calls are local. */
#ifndef KF_IO_CELLS_DIALECT_H
#define KF_IO_CELLS_DIALECT_H

#include "data/schema.h"
#include "io/cells/field_inference.h"

constexpr int KF_MAX_CSV_COLUMNS = 1 << 20;

typedef struct kf_dialect {
    /* From the options. A character is 0 where there is none. */
    bool lines;
    bool whitespace; /* runs of spaces and tabs delimit */
    char delimiter;  /* 0 until it is detected */
    char quote;
    char comment;
    char decimal_separator; /* KF_ANY_DECIMAL_SEPARATOR until the delimiter is known, or if that is
                               ';' */
    char thousands;         /* the separator of digit groups */
    char escape;            /* makes the next character literal */
    bool missing_as_null;
    bool has_header;
    bool skips_bad_rows;
    bool is_format_inferred;  /* no option says that the file is a table; nor, later, its name */
    bool is_quoting_unproven; /* no option says that quotes enclose cells; nor, later, the sample */
    size_t skipped_lines;
    const kf_schema *explicit_names; /* or nullptr */
    const kf_string_view *null_tokens;
    size_t null_token_count;

    /* Detected from the start of the file. */
    size_t field_count; /* the cells of a row that are fields */
    size_t width;       /* field_count, plus the empty cells after trailing delimiters */
    bool is_padded;     /* a space follows every delimiter of the first row, so text is trimmed */
    bool has_optional_quotes; /* the file has quotes that no cell needs */
    bool quotes_all;          /* and no unquoted number, so quotes do not indicate a cell's type */
    bool allows_empty_rows;   /* other rows have an empty first cell, so an all-empty row is data */
    bool is_irregular;        /* some of its lines do not have the table's width */
    bool has_no_fitting_rows; /* none of its rows has, so the fault is not in a few bad rows */
    char first_character;     /* of the header or first row */
} kf_dialect;

/* Cell i is text[before[i] + 1, ends[i]), with its quotes. */
typedef struct kf_spans {
    uint32_t *before, *ends;
} kf_spans;

/* Feature flags of the text of a row batch. */
constexpr int KF_HAS_QUOTES = 1;
constexpr int KF_HAS_DOUBLED_QUOTES = 2;
constexpr int KF_HAS_RETURNS = 4;
constexpr int KF_HAS_NON_ASCII = 8;
constexpr int KF_HAS_IRREGULAR_SYNTAX =
    16; /* something that only kf_split_record() parses correctly */
constexpr int KF_HAS_QUOTED_NEWLINES = 32;

/* Cell c of row r is span r * dialect.width + c. */
typedef struct kf_csv_row_batch {
    char *text;
    kf_spans spans;
    size_t count;
    unsigned features; /* KF_HAS_* flags */
} kf_csv_row_batch;

static inline kf_string_view kf_get_span_cell(const char *text, kf_spans spans, size_t index)
{
    uint32_t start = spans.before[index] + 1;
    return (kf_string_view){text + start, spans.ends[index] - start};
}

static inline bool kf_is_quoted(const kf_dialect *dialect, kf_string_view cell)
{
    return dialect->quote && cell.size > 0 && cell.data[0] == dialect->quote;
}

/* Removes the enclosing quotes. Inner quotes stay doubled. */
static inline kf_string_view kf_strip_quotes(const kf_dialect *dialect, kf_string_view cell)
{
    return kf_is_quoted(dialect, cell) ? (kf_string_view){cell.data + 1, cell.size - 2} : cell;
}

/* Replaces each doubled quote by one, in place, and returns the new size. */
size_t kf_unescape_quotes(char quote, char *text, size_t size);

/* Removes the escape characters, and halves doubled quotes if the cell was quoted, in place.
 * Returns the new size. */
size_t kf_unescape_cell(const kf_dialect *dialect, bool is_quoted, char *text, size_t size);

#endif
