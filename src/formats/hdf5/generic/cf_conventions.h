/* The NetCDF and CF attributes that change the meaning of stored numbers. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_CF_CONVENTIONS_H
#define KF_FORMATS_HDF5_GENERIC_CF_CONVENTIONS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

bool kf_is_netcdf_file(const kf_stored_table *table);

/* Applies NetCDF's fill values, valid range, _Unsigned and packing, and reads the units. */
kf_status kf_apply_cf_conventions(const kf_stored_table *table, kf_stored_column *column);

/* Whether the dataset is a NetCDF dimension that is not also a variable. */
kf_status kf_is_dimension_only(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                               bool *is_dimension_only);

#endif
