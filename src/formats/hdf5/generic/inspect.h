/* Describes a generic HDF5 file table by table, to help a user choose the table and columns. */
#ifndef KF_FORMATS_HDF5_GENERIC_INSPECT_H
#define KF_FORMATS_HDF5_GENERIC_INSPECT_H

#include "io/format.h"

/* Local. Appends nothing if the options choose a table or columns, or for several files with one
 * table each, which are described together instead. */
kf_status kf_inspect_hdf5_tables(kf_arena *arena, kf_input_files files,
                                 const kf_read_options *options, kf_buffer *text);

#endif
