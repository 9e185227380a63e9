/* What every reader does with field names: the options `columns`, `types` and `source_as`, the
 * fields of `name=value/` directories, and pairing fields across files. All calls are local. */
#ifndef KF_IO_COLUMN_SELECTION_H
#define KF_IO_COLUMN_SELECTION_H

#include "data/column.h"
#include "io/format.h"

#include <keyfold/files.h>

/* In place of a stored field's index: a field that the file does not store. It holds the file's
 * path, a directory's value, or nulls; see kf_make_unstored_column(). */
#define KF_PATH_FIELD SIZE_MAX

/* The output fields of a read, mapped to the stored fields of its first file. */
typedef struct kf_column_selection {
    kf_schema schema; /* its key is the longest prefix of the stored key that is still in front */
    size_t *source_columns;  /* for each field, its index among the stored ones, or KF_PATH_FIELD */
    bool *has_explicit_type; /* for each field, whether `types` chose a type to convert it to */
    bool is_partial;         /* `columns` is set, so a file may have other fields too */
    bool missing_as_null;    /* a file may lack fields */
    kf_column
        *directory_values; /* for each field, a row for each file; zeros unless a directory's */
} kf_column_selection;

/* Chooses among the stored fields and then those of the files' directories. The result lives in the
 * arena, and borrows the names in `stored`. */
kf_status kf_select_input_fields(kf_arena *arena, const kf_schema *stored, kf_input_files files,
                                 const kf_read_options *options, kf_column_selection *selection);

/* Sets origins[i] to the index in `stored`, the fields of the file `path`, of the selection's
 * field i. A field that the file lacks is KF_EDATA unless `missing_as_null`, and so is one too many
 * unless the selection is partial. `first_path` is the file that the selection was made from. */
kf_status kf_map_fields(kf_env *env, const kf_column_selection *selection, const char *first_path,
                        const kf_schema *stored, const char *path, size_t *source_columns);

typedef struct kf_null_option {
    const char *field, *value;
} kf_null_option;

/* Parses the `nulls` option in its HDF5 syntax: FIELD=VALUE, for a field of `stored`. */
kf_status kf_parse_null_options(kf_arena *arena, const kf_schema *stored,
                                const kf_read_options *options, kf_null_option **nulls);

/* The column of a field whose origin in the file `file_index`, at `path`, is KF_PATH_FIELD. Its
 * strings borrow from the selection or from `path`. */
kf_status kf_make_unstored_column(kf_arena *arena, const kf_column_selection *selection,
                                  size_t field, size_t file_index, const char *path, size_t rows,
                                  kf_column *column);

#endif
