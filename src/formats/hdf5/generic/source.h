/* The source for generic HDF5 files. See kf_file_format. */
#ifndef KF_FORMATS_HDF5_GENERIC_SOURCE_H
#define KF_FORMATS_HDF5_GENERIC_SOURCE_H

#include "io/format.h"

kf_status kf_open_generic_hdf5_source(kf_communicator *comm, kf_input_files files,
                                      const kf_read_options *options, kf_source **source);

/* The targets of external links, virtual sources and external storage that this rank found. */
kf_fingerprinted_files kf_get_hdf5_external_files(const kf_source *source);

#endif
