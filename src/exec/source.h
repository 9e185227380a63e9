/* The source and sink interfaces, which the file formats implement. */
#ifndef KF_EXEC_SOURCE_H
#define KF_EXEC_SOURCE_H

#include "exec/stream.h"

typedef struct kf_source kf_source;

/* `projection` is the source's schema with KF_UNUSED for each field that need not be read. */
typedef struct kf_source_ops {
    /* Collective; may be called again by later actions. Pushes this rank's partitions as batches of
     * `projection`, calling kf_report_progress() as it goes. A value that does not fit an inferred
     * type is KF_ETYPE. After a complete scan on all ranks, the types of the projected fields are
     * final. */
    kf_status (*scan)(kf_source *source, const kf_schema *projection, kf_consumer *consumer);
    /* Like kf_stream.sample; may be nullptr. */
    kf_status (*sample)(kf_source *source, const kf_schema *projection, kf_consumer *consumer);
    /* Collective. Reads the entire input to resolve every inferred type, widening `schema` in
     * place. nullptr for a source that infers nothing. */
    kf_status (*validate_schema)(kf_source *source);
    /* Local. */
    void (*close)(kf_source *source);
} kf_source_ops;

struct kf_source {
    const kf_source_ops *ops;
    kf_schema schema;  /* key_count is 1 unless the input stores its key */
    bool *is_inferred; /* for each field, whether its type was inferred from a sample; or nullptr */
    /* Whether the offsets at which the ranks' records start are speculative. They are validated
     * like inferred types, regardless of the projection; validate_schema() sets `splits_changed` if
     * they were wrong. */
    bool has_speculative_splits, splits_changed;
    /* Whether the unread input may have more fields. Only validate_schema() adds them. */
    bool has_provisional_fields;
    kf_stream_properties properties;
    uint64_t fingerprint; /* of paths, sizes and times; 0 if a rerun may read different data */
};

typedef struct kf_sink {
    kf_consumer consumer;
    /* Collective, once every rank has pushed all its records. Commits the output. */
    kf_status (*finish)(struct kf_sink *sink);
    /* Local. Frees the sink and, unless it has finished, removes what it wrote. */
    void (*close)(struct kf_sink *sink);
} kf_sink;

#endif
