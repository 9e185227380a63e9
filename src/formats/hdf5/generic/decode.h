/* Decodes stored rows to columns. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DECODE_H
#define KF_FORMATS_HDF5_GENERIC_DECODE_H

#include "formats/hdf5/generic/dataset/row_reader.h"

/* Decodes rows [first, first + count) of the column, which must be in `block`, as values of `type`.
 * They borrow from `block` and `arena`. Decoding may modify a row, so decode each at most once. */
kf_status kf_decode_column(kf_arena *arena, const kf_stored_column *column, kf_h5_row_block block,
                           uint64_t first, size_t count, kf_type type, kf_column *result);

/* Makes null the rows of a decoded scalar column for which the booleans `mask` are true. */
void kf_apply_mask(kf_column *column, kf_type type, kf_column mask, size_t count);

/* Loads all of a short column into `arena`. Its dataset must not have a reader yet. */
kf_status kf_load_column(kf_arena *arena, const kf_stored_column *column, kf_column *result);
kf_status kf_load_column_as(kf_arena *arena, const kf_stored_column *column, kf_type type,
                            kf_column *result);

#endif
