/* The schema of a table in a generic HDF5 file (one that another program wrote): its datasets and
 * their columns.
 *
 * A dataset is a sequence of rows of equal size, which the row reader returns as stored. A column
 * gives the offset and encoding of its items in such a row, and the decoder converts them to
 * values. A simple dataset, a member of a nested compound and a column of a pandas block are
 * therefore handled alike.
 *
 * These structures are allocated in an arena, which also closes their HDF5
 * ids. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_TABLE_SCHEMA_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_TABLE_SCHEMA_H

#include "base/buffer.h"
#include "data/column.h"
#include "formats/hdf5/library.h"

typedef struct kf_h5_generic_dataset {
    const char *file_path, *path;
    hid_t file, type;
    hid_t id, creation_properties; /* negative while it is closed */
    bool closes_when_idle;         /* HDF5 needs about 25 KB for each open dataset */
    size_t cache_bytes;            /* for chunks */
    H5D_layout_t layout;
    int rank;
    int row_axis; /* 0, or the last in a MATLAB matrix */
    hsize_t extent[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    uint64_t rows;
    size_t row_bytes;
    size_t items;        /* of `type` in a row */
    uint64_t chunk_rows; /* 1 unless it is chunked */
    bool is_broken;      /* a dangling link */
    bool has_attributes;
    bool is_scalar;    /* one value, which is metadata beside longer datasets */
    bool is_auxiliary; /* another column's categories or mask */
    bool is_pytables, is_matlab;
    bool is_matlab_matrix;          /* of two axes, and neither a vector nor text */
    bool is_pickled;                /* one pickled array, whose rows are read as kf_string_view */
    const char *unsupported_reason; /* why its rows cannot be read, or nullptr */
    size_t projected_column_count;  /* of the current scan */
    struct kf_h5_row_reader *reader;
    struct kf_h5_grid *grid; /* if set, the rows are the cells of a dataset; see grid.h */
} kf_h5_generic_dataset;

typedef enum kf_h5_encoding {
    KF_NATIVE_NUMBER,
    KF_CONVERTED_NUMBER, /* another byte order, width or precision */
    KF_HALF_FLOAT,
    KF_SWAPPED_HALF_FLOAT,
    KF_FIXED_TEXT,
    KF_OPAQUE_BYTES,
    KF_VARIABLE_TEXT,
    KF_PICKLED_TEXT,
    KF_UTF16_TEXT,
    KF_UTF32_TEXT,
    KF_MATLAB_CELL /* a reference to a dataset of UTF-16 */
} kf_h5_encoding;

/* A stored value that represents null, such as a fill value. */
typedef struct kf_null_sentinel {
    const char *text; /* or nullptr for a number */
    long double number;
    struct kf_null_sentinel *next;
} kf_null_sentinel;

/* The values for the codes of an enum or a pandas categorical. */
typedef struct kf_dictionary {
    kf_kind kind;
    kf_column values;
    size_t count;
    const int64_t *codes;            /* ascending; nullptr if they count from 0 */
    struct kf_stored_column *source; /* the column to load `values` from, if not yet loaded */
} kf_dictionary;

typedef struct kf_stored_column {
    kf_field field;
    const char *unsupported_reason; /* why it cannot be read, or nullptr */
    kf_h5_generic_dataset *dataset;

    size_t offset, count, stride; /* of its items in a row */
    bool is_sequence;             /* the row holds an hvl_t, which points to the items */
    hid_t item_type;
    size_t item_size;
    kf_h5_encoding encoding;
    H5T_str_t padding;
    kf_kind kind; /* of an item, before unpacking or dictionary decoding */

    kf_null_sentinel *sentinels;
    bool has_valid_range; /* stored numbers outside it are null */
    long double valid_min, valid_max;
    struct kf_stored_column *mask; /* booleans that are true for the null rows, or nullptr */
    const char *units;             /* nullptr or "" if the file names none */
    bool is_packed;
    double scale_factor, add_offset;
    kf_dictionary *dictionary;
    struct kf_column_lookup *lookup; /* if set, its values are not in `dataset` */
} kf_stored_column;

typedef struct kf_stored_table {
    kf_arena *arena;
    const char *file_path, *path;
    hid_t file;
    kf_stored_column *columns; /* none if the file lacks the table */
    size_t count, capacity;
    bool has_column_selection; /* if set, columns that are hidden by default are listed too */
    bool is_netcdf;
    bool has_other_tables; /* false only if the group is known to contain none */
} kf_stored_table;

#endif
