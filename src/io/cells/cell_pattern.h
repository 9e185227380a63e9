/* The lexical class of a cell, by which a first row of values is told from a header. */
#ifndef KF_IO_CELLS_CELL_PATTERN_H
#define KF_IO_CELLS_CELL_PATTERN_H

#include "io/cells/field_inference.h"

typedef enum kf_pattern : uint8_t {
    KF_PATTERN_NULL,
    KF_PATTERN_WORD,   /* the only class that is typical of names */
    KF_PATTERN_SYMBOL, /* a placeholder: NA, or a cell with no letter or digit */
    KF_PATTERN_NUMBER,
    KF_PATTERN_BOOL,
    KF_PATTERN_DATE, /* also an IPv4 address or a version */
    KF_PATTERN_TIME,
    KF_PATTERN_ADDRESS,   /* a URL or an email address */
    KF_PATTERN_ACCESSION, /* a word with five or more consecutive digits */
    KF_PATTERN_QUANTITY   /* 4G, 12%, $5 */
} kf_pattern;

/* `type_flags` is the result of kf_parse_cell() for the cell. */
kf_pattern kf_classify_cell(kf_string_view cell, unsigned type_flags);

/* Whether a column name must be quoted so that it is not read back as the first value. */
bool kf_name_resembles_value(kf_string_view name);

#endif
