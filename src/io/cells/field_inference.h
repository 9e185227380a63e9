/* Type inference and quoting rules for one CSV cell. The reader and the writer share them, so a
 * written file round-trips. */
#ifndef KF_IO_CELLS_FIELD_INFERENCE_H
#define KF_IO_CELLS_FIELD_INFERENCE_H

#include "base/env.h"
#include "base/string_view.h"

#define KF_CSV_DELIMITERS ",;\t|" /* those that the reader detects automatically */

/* Type flags. A column's flags are the union of its cells'. An empty cell has none. */
enum {
    KF_CELL_HAS_TEXT = 1 << 0,
    KF_CELL_HAS_NULL_TOKEN = 1 << 1, /* NA, N/A, NULL or \N */
    KF_CELL_HAS_INTEGER = 1 << 2,
    KF_CELL_HAS_NEGATIVE = 1 << 3,        /* an integer below 0 */
    KF_CELL_HAS_UINT64 = 1 << 4,          /* an integer that needs uint64 */
    KF_CELL_HAS_BIG_INTEGER = 1 << 5,     /* an integer that fits neither */
    KF_CELL_HAS_INEXACT_INTEGER = 1 << 6, /* an integer that float64 would round */
    KF_CELL_HAS_LEADING_ZERO = 1 << 7,    /* 007 */
    KF_CELL_HAS_FLOAT = 1 << 8,           /* any other number */
    KF_CELL_HAS_POINT = 1 << 9,           /* 1.5 or 1.234 */
    KF_CELL_HAS_DECIMAL_POINT = 1 << 10,  /* 1.5, where the point cannot be a thousands separator */
    KF_CELL_HAS_COMMA = 1 << 11,          /* 1,5 */
    KF_CELL_HAS_QUOTES = 1 << 12, /* set by readers: quotes that may identify a number as text */
    KF_CELL_HAS_UNQUOTED_NUMBER = 1 << 13, /* set by readers: a number without such quotes */
    KF_CELL_HAS_DIGIT_GROUPS = 1 << 14,    /* text such as 1,234.5 or 1 234 */
    KF_CELL_HAS_PLACEHOLDER =
        1 << 15, /* such as #N/A or -: null among numbers, and otherwise text */
    KF_CELL_HAS_NUMBER = KF_CELL_HAS_INTEGER | KF_CELL_HAS_FLOAT
};

#define KF_ANY_DECIMAL_SEPARATOR '\0' /* either a point or a comma */

typedef struct kf_parsed_number {
    uint64_t integer; /* in two's complement */
    double float64;
    float float32;
} kf_parsed_number;

static inline bool kf_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline bool kf_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

kf_string_view kf_cell_trim(kf_string_view cell);
bool kf_cell_equals(kf_string_view cell, const char *text);

/* Returns the type flags of one cell, ignoring surrounding spaces. Sets *number if it is a number;
 * its `float32` only if `needs_float32`. */
unsigned kf_parse_cell(kf_string_view cell, char decimal_separator, bool needs_float32,
                       kf_parsed_number *number);

/* kf_parse_cell() for a file whose digit groups are separated by `thousands`, which may be 0. */
unsigned kf_read_grouped_cell(kf_string_view cell, char decimal_separator, char thousands,
                              bool needs_float32, kf_parsed_number *number);

/* Whether a string needs quotes to round-trip. A `delimiter` of 0 is for text from which the reader
 * detects the dialect: a name, or a cell of the only column. */
bool kf_cell_needs_quotes(kf_string_view cell, char delimiter);

/* The same for one of `name_count` header names. Spaces in a single name could be mistaken for
 * delimiters. */
bool kf_name_needs_quotes(kf_string_view name, size_t name_count);

#endif
