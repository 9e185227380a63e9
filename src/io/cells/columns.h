/* Parses the cells of one column into values. All calls are local. */
#ifndef KF_IO_CELLS_COLUMNS_H
#define KF_IO_CELLS_COLUMNS_H

#include "data/column.h"
#include "io/cells/dialect.h"

/* A column's cells without their quotes. A null token is an empty cell. */
typedef struct kf_cells {
    const kf_dialect *dialect;
    char *text;
    kf_spans spans;
    size_t stride; /* from one cell's span to the next */
    size_t count;
    uint8_t *quoted; /* or nullptr if no cell was quoted */
    bool has_doubled_quotes;
} kf_cells;

static inline kf_string_view kf_get_cell(const kf_cells *cells, size_t row)
{
    return kf_get_span_cell(cells->text, cells->spans, row * cells->stride);
}

/* The dialect's decimal separator, given that the separator of digit groups cannot be it. */
static inline char kf_get_decimal_mark(const kf_dialect *dialect)
{
    char separator = dialect->decimal_separator;
    if (!dialect->thousands ||
        (separator != KF_ANY_DECIMAL_SEPARATOR && separator != dialect->thousands))
        return separator;
    return (char)(dialect->thousands == '.' ? ',' : dialect->thousands == ',' ? '.' : separator);
}

/* kf_parse_cell() by the dialect's rules. */
static inline unsigned kf_read_dialect_cell(const kf_dialect *dialect, kf_string_view cell,
                                            bool needs_float32, kf_parsed_number *number)
{
    return kf_read_grouped_cell(cell, kf_get_decimal_mark(dialect), dialect->thousands,
                                needs_float32, number);
}

/* Which decimal separators a cell has matters only where the dialect leaves the mark open. */
static inline unsigned kf_filter_separator_flags(const kf_dialect *dialect, unsigned cell_flags)
{
    unsigned marks = KF_CELL_HAS_POINT | KF_CELL_HAS_DECIMAL_POINT | KF_CELL_HAS_COMMA;
    return kf_get_decimal_mark(dialect) == KF_ANY_DECIMAL_SEPARATOR ? cell_flags
                                                                    : cell_flags & ~marks;
}

kf_status kf_get_column_cells(kf_arena *arena, const kf_dialect *dialect,
                              const kf_csv_row_batch *rows, size_t column, kf_cells *cells);

/* The strings borrow the text, whose doubled quotes this unescapes in place. */
kf_status kf_parse_strings(kf_arena *arena, const kf_cells *cells, kf_column *column);

/* The union of the KF_CELL_HAS_* flags of a column's cells. */
typedef uint16_t kf_type_flags;

/* Parses cells as float64, or else as 64-bit integers, and adds their flags to *type_flags. The
 * values are valid only if the flags allow that type. */
kf_status kf_parse_numbers(kf_arena *arena, const kf_cells *cells, bool as_floats,
                           kf_type_flags *type_flags, kf_column *column);

/* The type of a column that has these flags. */
kf_kind kf_infer_kind(unsigned type_flags);

/* Whether the column is text only for want of a number, so that later cells can change its type. */
static inline bool kf_has_only_placeholders(unsigned type_flags)
{
    return (type_flags & ~(unsigned)KF_CELL_HAS_NULL_TOKEN) == KF_CELL_HAS_PLACEHOLDER;
}

/* Parses cells as the number, bool or time `kind` that the user specified. *invalid_row is the
 * first row that fails to parse, or the row count. */
kf_status kf_parse_typed_column(kf_arena *arena, const kf_cells *cells, kf_kind kind,
                                kf_type_flags *type_flags, kf_column *column, size_t *invalid_row);

/* Whether kf_parse_typed_column() would accept this cell of a single row. */
bool kf_cell_matches_type(const kf_dialect *dialect, const kf_csv_row_batch *row, size_t column,
                          kf_kind kind);

#endif
