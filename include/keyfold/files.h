/* Reading and writing files. Every rank reads and writes only its part. */
#ifndef KEYFOLD_FILES_H
#define KEYFOLD_FILES_H

#include <keyfold/status.h>

#include <stdio.h>

KF_BEGIN_API

/* Zero or NULL selects the default. Each member corresponds to an option of the `read` step. */
typedef struct kf_read_options {
    const char *format;    /* such as "csv" or "parquet"; default: by content and extension */
    const char *key;       /* comma-separated fields */
    const char *columns;   /* only these fields, in this order */
    const char *types;     /* "zip=string,n=int32" */
    const char *source_as; /* appends the file's path as this field */
    size_t partitions;
    const char *const *nulls; /* CSV: tokens that mean null. HDF5: "FIELD=VALUE" */
    size_t null_count;
    const char *encoding; /* as iconv names it; default UTF-8 */
    size_t skip;          /* lines to skip at the start of each file */

    const char *delimiter; /* one character, or "whitespace" */
    const char *quote;     /* one character, or "none" */
    const char *comment;
    const char *decimal;
    const char *names; /* there is no header; the fields have these names */
    bool no_header;    /* the fields are c1, c2... */
    bool skip_bad_rows;

    const char *table; /* HDF5: the path inside the file */

    const char *thousands;   /* CSV: the separator of digit groups, one character */
    const char *escape;      /* CSV: one character, which makes the next one literal */
    bool missing_as_null;    /* fills short rows, and columns that only some files have */
    const char *bad_rows_to; /* a CSV file that receives the skipped rows; implies skip_bad_rows */

    bool coordinates;              /* HDF5: a record for each cell of the dataset `table` */
    const char *const *attributes; /* HDF5: "FIELD=/OBJECT/NAME" appends that attribute */
    size_t attribute_count;
} kf_read_options;

/* Local and lazy. Reads a file, directory, glob, @list-file or "-" as one table. Copies `options`,
 * which may be NULL. */
kf_rdd *kf_read(kf_context *context, const char *path, const kf_read_options *options);
kf_rdd *kf_read_paths(kf_context *context, const char *const *paths, size_t count,
                      const kf_read_options *options);

typedef struct kf_write_options {
    bool overwrite;
    bool compress;     /* HDF5: shuffle and deflate. Parquet: zstd */
    const char *hints; /* for MPI-IO: "striping_factor=8,..." */
    bool no_header;    /* CSV and TSV: omits the line of field names */
} kf_write_options;

/* Collective. "out.h5" is one HDF5 file and "out/" a directory of them, and likewise "out.parquet"
 * and "out.parquet/"; .csv, .tsv, .jsonl and .txt, also with .gz or .zst, are one file. The output
 * is committed atomically. `options` may be NULL. */
kf_status kf_write(kf_rdd *rdd, const char *path, const kf_write_options *options);

/* Collective. A line for each record, whatever the path's extension. */
kf_status kf_save_as_text_file(kf_rdd *rdd, const char *path, const kf_write_options *options);

/* Local and lazy. The action that computes rdd stores it at `path`. A later run with the same
 * steps and input files reads it from there instead, on any number of ranks. If a user's function
 * or array is among the steps, `version` must name its version; otherwise it may be NULL. */
kf_rdd *kf_checkpoint(kf_rdd *rdd, const char *path, const char *version);

/* Collective. Whether a handle from kf_checkpoint() would be read, with no earlier step run. */
kf_status kf_is_checkpointed(kf_rdd *rdd, bool *found);

/* Collective. Rank 0 describes a file or directory: fields, types, rows and partitions, or the
 * tables in an HDF5 file that another program wrote. */
kf_status kf_inspect(kf_context *context, const char *path, const kf_read_options *options,
                     FILE *file);

/* Collective. Checks every checksum of one of keyfold's HDF5 outputs; `rows` may be NULL. */
kf_status kf_verify(kf_context *context, const char *path, uint64_t *rows);

KF_END_API

#endif
