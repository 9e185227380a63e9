/* The state of a text source, which opening sets and scanning uses. */
#ifndef KF_FORMATS_CSV_SOURCE_H
#define KF_FORMATS_CSV_SOURCE_H

#include "formats/csv/split_reader.h"

typedef struct kf_text_source {
    kf_source source;
    kf_arena arena;
    kf_text_input input;
    kf_type_flags *type_flags; /* for each field; the same on all ranks */
    uint64_t start;            /* of this rank's first record, or KF_UNKNOWN_START */
    bool has_reported;         /* the notices about skipped rows */
} kf_text_source;

/* Collective. See kf_file_format, and kf_parse_dialect_options() for `default_delimiter`. */
kf_status kf_open_text_source(kf_communicator *comm, kf_input_files files, char default_delimiter,
                              const kf_read_options *options, kf_source **source);

/* Collective; see kf_source_ops. */
kf_status kf_scan_text(kf_source *source, const kf_schema *projection, kf_consumer *consumer);
kf_status kf_validate_text_schema(kf_source *source);

/* Local. Brings the types, their provenance and `is_inferred` in line with the type flags. */
kf_status kf_apply_type_flags(kf_text_source *self);

#endif
