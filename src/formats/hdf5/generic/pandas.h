/* The tables of pandas' to_hdf(). All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_PANDAS_H
#define KF_FORMATS_HDF5_GENERIC_PANDAS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Adds the columns of a group that has the attribute pandas_type. */
kf_status kf_add_pandas_columns(kf_stored_table *table, hid_t group);

#endif
