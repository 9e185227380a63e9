/* Statistics of one column's cells, from which to judge whether its inferred type can mislead. They
 * are sums and maxima, so that any division of the input gives the same. All calls are local. */
#ifndef KF_FORMATS_CSV_COLUMN_STATISTICS_H
#define KF_FORMATS_CSV_COLUMN_STATISTICS_H

#include "formats/csv/parser/row_reader.h"
#include "io/cells/columns.h"

constexpr int KF_SHOWN_CELL_BYTES = 40; /* in a message */

/* The start of a cell's text for a message, with "..." if that is not all. */
typedef struct kf_cell_excerpt {
    char text[KF_SHOWN_CELL_BYTES + sizeof "..." + 3];
    bool is_complete;
} kf_cell_excerpt;

kf_cell_excerpt kf_get_cell_excerpt(kf_string_view cell);

typedef struct kf_cell_example {
    bool is_set, is_quoted;
    bool is_decorated; /* a number with a currency sign, a unit or the like */
    size_t file;
    uint64_t offset;
    kf_cell_excerpt excerpt;
    char thousands;         /* the separator that would make it a number, or 0 */
    bool has_decimal_comma; /* `--decimal ,` would */
} kf_cell_example;

/* A cell that is null among numbers is in none of the counts. */
typedef enum kf_statistics_count {
    KF_COUNT_NUMBERS, /* also those with digit groups or decorations */
    KF_COUNT_WORDS,
    KF_COUNT_BOOLS, /* words that are true or false */
    KF_STATISTICS_COUNTS
} kf_statistics_count;

/* A minimum is kept as the maximum of the complements. */
typedef enum kf_statistics_maximum {
    KF_MAX_NUMBER_SIZE,
    KF_MIN_NUMBER_SIZE,
    KF_MAX_PADDED_FRACTION, /* the digits of a fraction that ends in 0 */
    KF_MIN_FRACTION,
    KF_ANY_FLOAT,
    KF_ANY_ODD_CELL,
    KF_ANY_IDENTIFIER,
    KF_STATISTICS_MAXIMA
} kf_statistics_maximum;

typedef struct kf_column_statistics {
    uint64_t counts[KF_STATISTICS_COUNTS], maxima[KF_STATISTICS_MAXIMA];
    kf_cell_example odd_cell;        /* the first that is no number */
    kf_cell_example identifier;      /* the first number that no type would keep as it is: 007 */
    kf_cell_example padded_fraction; /* the first with KF_MAX_PADDED_FRACTION digits */
} kf_column_statistics;

/* Adds cells of a KF_STRING or KF_FLOAT64 column. cells->text is at `base` in file `file`. */
void kf_update_column_statistics(kf_column_statistics *statistics, const kf_cells *cells,
                                 kf_kind kind, size_t file, uint64_t base);

#endif
