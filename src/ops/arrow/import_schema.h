/* Maps an Arrow schema to fields. Each leaf of its tree of types is one field. */
#ifndef KF_OPS_ARROW_IMPORT_SCHEMA_H
#define KF_OPS_ARROW_IMPORT_SCHEMA_H

#include "data/schema.h"

#include <keyfold/arrow.h>

typedef enum kf_arrow_layout {
    KF_ARROW_NULL,
    KF_ARROW_BITS,
    KF_ARROW_FIXED,       /* the same representation as the field's type */
    KF_ARROW_SCALED_TIME, /* a timestamp or a date in another unit */
    KF_ARROW_DECIMAL,
    KF_ARROW_BINARY,
    KF_ARROW_BINARY_VIEW,
    KF_ARROW_FIXED_BINARY,
    /* The remaining layouts have a `child`. */
    KF_ARROW_STRUCT,
    KF_ARROW_DICTIONARY,
    KF_ARROW_LIST,
    KF_ARROW_FIXED_LIST
} kf_arrow_layout;

/* One node on the path from the record batch to a leaf. */
typedef struct kf_arrow_node {
    kf_arrow_layout layout;
    kf_type type;       /* of the converted values */
    size_t width;       /* bytes of a value, an offset or an index; items of a fixed-size list */
    int scale;          /* of a decimal */
    int64_t multiplier; /* of a scaled time; 0 for a date in milliseconds */
    kf_kind index_kind; /* of a dictionary */
    int64_t child_index;
    const struct kf_arrow_node *child;
} kf_arrow_node;

/* Allocates the fields, and the path of each, in `arena`. An unsupported type is KF_ETYPE. */
kf_status kf_import_arrow_schema(kf_arena *arena, const struct ArrowSchema *source,
                                 kf_schema **schema, const kf_arrow_node ***paths);

/* The format string of the Arrow type to which a scalar of `kind` is exported. */
const char *kf_get_arrow_format(kf_kind kind);

#endif
