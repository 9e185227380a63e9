/* Null sentinels: stored values that the `nulls` option maps to null. All calls are local. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_NULL_SENTINELS_H
#define KF_FORMATS_HDF5_NATIVE_READER_NULL_SENTINELS_H

#include "io/column_selection.h"

typedef struct kf_null_sentinels {
    kf_null_option *options;
    size_t count;
} kf_null_sentinels;

/* Fails if a field of `stored` cannot represent its sentinel. */
kf_status kf_parse_null_sentinels(kf_arena *arena, const kf_schema *stored,
                                  const kf_read_options *options, kf_null_sentinels *sentinels);

/* Replaces the field's sentinel values by nulls, in place. */
kf_status kf_apply_null_sentinels(kf_arena *arena, kf_null_sentinels sentinels,
                                  const kf_field *field, kf_column *column, size_t rows);

#endif
