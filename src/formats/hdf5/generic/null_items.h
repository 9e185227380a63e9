/* Makes null the decoded items that equal a sentinel or are out of range. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_NULL_ITEMS_H
#define KF_FORMATS_HDF5_GENERIC_NULL_ITEMS_H

#include "formats/hdf5/generic/items.h"

/* Applies the sentinels that match the items' current kind, text or number. */
kf_status kf_apply_item_sentinels(kf_h5_decoder *state);

void kf_zero_null_items(const kf_h5_decoder *state);

#endif
