/* The shape of a MATLAB variable. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_MATLAB_AXES_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_MATLAB_AXES_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* *class is "" unless `id` is a MATLAB variable. */
kf_status kf_read_matlab_class(kf_arena *arena, hid_t id, const char **class);

bool kf_is_empty_matlab_array(hid_t id);

/* Sets is_matlab, and for a MATLAB variable row_axis, is_scalar and any unsupported_reason. */
kf_status kf_orient_matlab_dataset(kf_arena *arena, kf_h5_generic_dataset *dataset);

#endif
