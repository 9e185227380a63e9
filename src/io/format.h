/* The interface that a file format implements. formats/registry.c lists the formats. */
#ifndef KF_IO_FORMAT_H
#define KF_IO_FORMAT_H

#include "base/buffer.h"
#include "comm/communicator.h"
#include "exec/source.h"
#include "io/file_fingerprint.h"
#include "io/file_probe.h"
#include <keyfold/actions.h>
#include <keyfold/files.h>

typedef struct kf_input_file {
    const char *path; /* "-" is standard input */
    uint64_t size;
    int depth;         /* the components of `path` that lie below a directory that is read */
    bool is_directory; /* one that keyfold wrote */
} kf_input_file;

/* The same on all ranks, in input order; at least one. */
typedef struct kf_input_files {
    const kf_input_file *files;
    size_t count;
} kf_input_files;

typedef struct kf_output_spec {
    const char *path;
    kf_write_options options;
    bool as_text;    /* lines, whatever the extension */
    const char *tag; /* stored for kf_read_stored_tag(); or nullptr */
} kf_output_spec;

/* The file names in an output directory. */
typedef struct kf_directory_layout {
    const char *part_extension;
    const char *manifest_name; /* reading a directory skips "_SUCCESS", as Spark does */
} kf_directory_layout;

/* The options that only some formats take. Setting one for another format is an error. */
typedef enum kf_format_options {
    KF_TAKES_DIALECT = 1 << 0, /* delimiter, names, no_header, quote, decimal, thousands, escape */
    KF_TAKES_LINE_OPTIONS = 1 << 1, /* comment, encoding, skip */
    KF_TAKES_BAD_ROWS = 1 << 2,     /* skip_bad_rows, bad_rows_to */
    KF_TAKES_NULLS = 1 << 3,
    KF_TAKES_TABLE = 1 << 4,
    KF_TAKES_COMPRESS = 1 << 5,
    KF_TAKES_TAG = 1 << 6 /* kf_output_spec.tag, for checkpoints */
} kf_format_options;

/* Any function may be nullptr. They are collective unless marked local, and copy the arguments that
 * they retain. A list of extensions is their concatenation, such as ".tsv.tab". */
typedef struct kf_file_format {
    const char *name;         /* in messages */
    const char *option_value; /* of the `format` option; nullptr if that cannot select it */
    const char *input_extensions, *output_extensions; /* or nullptr */
    unsigned options;                                 /* kf_format_options */
    bool
        is_text; /* it may be a pipe or end in .gz or .zst, and is split by the listed file sizes */
    const kf_directory_layout
        *directory_layout; /* if set, open_sink() takes a path ending in "/" */

    /* Local. Whether the file has the format's signature, which then overrides its extension. A
     * file without it is rejected as not being `file_description`, such as "an HDF5 file". */
    kf_status (*probe)(kf_env *env, const kf_file_probe *file, bool *matches);
    const char *file_description;
    /* If set, probe() is called only for the first file of an input of that format, and decides for
     * all its files. */
    const struct kf_file_format *variant_of;

    /* Applies every option but `key` and `format`; see io/column_selection.h. source->fingerprint
     * covers only what the listed files' metadata does not, and is usually 0. */
    kf_status (*open_source)(kf_communicator *comm, kf_input_files files,
                             const kf_read_options *options, kf_source **source);
    /* Local. The unlisted files that the source also reads, which must not change either. Each must
     * be reported by at least one rank. */
    kf_fingerprinted_files (*get_extra_files)(const kf_source *source);

    /* Local. Fails, before any data is processed, if the format cannot store `schema`. */
    kf_status (*check_output)(kf_env *env, const kf_output_spec *output_spec,
                              const kf_schema *schema);
    /* Writes through io/atomic_file.h or io/output_directory.h. */
    kf_status (*open_sink)(kf_communicator *comm, const kf_output_spec *output_spec,
                           const kf_schema *schema, kf_stream_properties properties,
                           kf_sink **sink);

    /* Local, on rank 0. Any text that it appends replaces inspect's list of rows and fields. */
    kf_status (*inspect_tables)(kf_arena *arena, kf_input_files files,
                                const kf_read_options *options, kf_buffer *text);
    /* Appends lines to that list. */
    kf_status (*inspect_metadata)(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                                  kf_buffer *text);
} kf_file_format;

#endif
