/* Turns JSON Lines text into batches, and records its members in a catalog. All calls are local. */
#ifndef KF_FORMATS_JSON_BATCH_BUILDER_H
#define KF_FORMATS_JSON_BATCH_BUILDER_H

#include "exec/stream.h"
#include "formats/json/catalog.h"
#include "io/column_selection.h"

typedef struct kf_json_batch_builder {
    /* Set by the caller. Without a consumer, it only infers types. */
    kf_json_catalog *catalog;
    const kf_column_selection *selection; /* nullptr before the fields are chosen */
    const kf_schema *projection;
    kf_consumer *consumer;
    bool skips_bad_rows;
    size_t partition, file_index;
    const char *path;

    uint64_t row_count, skipped_count;
    const char *bad_line; /* where it stopped, in the last text; or nullptr */
    char cause[KF_MESSAGE_BYTES / 4];

    kf_json_rows rows;
    kf_json_parser *parser;
    kf_arena arena, batch_arena;
    kf_json_member **field_members; /* for each field, nullptr unless its values are stored */
} kf_json_batch_builder;

/* Discards the catalog's unshared changes. Free the builder even if this fails. */
kf_status kf_init_json_batch_builder(kf_json_batch_builder *builder);
void kf_free_json_batch_builder(kf_json_batch_builder *builder);

/* Pushes the rows of `text`; see kf_parse_json_lines(). A bad row sets `bad_line` and `cause`, and
 * is no failure. With a consumer, a row that changes the schema is KF_ETYPE. */
kf_status kf_build_json_batches(kf_json_batch_builder *builder, const char *text, size_t size);

#endif
