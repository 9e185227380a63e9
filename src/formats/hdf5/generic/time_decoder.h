/* Converts a stored column's items to dates or timestamps: numbers by their CF or pandas units, and
 * text as ISO 8601. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_TIME_DECODER_H
#define KF_FORMATS_HDF5_GENERIC_TIME_DECODER_H

#include "formats/hdf5/generic/items.h"

/* Replaces the items by times of kind `to`. Units that are not a time axis of the Gregorian
 * calendar, and items that `to` cannot represent, are KF_EDATA. NaN and empty text are null. */
kf_status kf_decode_times(kf_h5_decoder *state, kf_kind to);

#endif
