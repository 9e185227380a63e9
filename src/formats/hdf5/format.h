/* The HDF5 formats: files that keyfold wrote, and generic ones that other programs wrote. */
#ifndef KF_FORMATS_HDF5_FORMAT_H
#define KF_FORMATS_HDF5_FORMAT_H

#include "io/format.h"

extern const kf_file_format kf_native_hdf5_format, kf_generic_hdf5_format;

#endif
