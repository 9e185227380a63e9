/* Gathers a column's stored items, and converts them to native values. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_ITEMS_H
#define KF_FORMATS_HDF5_GENERIC_ITEMS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

typedef struct kf_h5_decoder {
    kf_arena *arena;
    const kf_stored_column *column;
    char *rows; /* the column's position in the first row */
    uint64_t first;
    size_t row_count;

    char *stored; /* the items, `stride` bytes apart */
    size_t stride, count;
    kf_kind kind;
    kf_column items;
} kf_h5_decoder;

size_t kf_count_row_items(const kf_h5_decoder *state, size_t row);

/* Fails, naming the row that contains `item`. */
kf_status kf_fail_invalid_item(const kf_h5_decoder *state, size_t item, const char *cause);

/* Sets `stored`, `stride` and `count`. */
kf_status kf_gather_items(kf_h5_decoder *state);

/* These two set `items` from `stored`. */
kf_status kf_decode_numbers(kf_h5_decoder *state);
kf_status kf_decode_texts(kf_h5_decoder *state);

kf_status kf_check_item_utf8(const kf_h5_decoder *state);

#endif
