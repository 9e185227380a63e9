/* Reads HDF5 attributes as values. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_ATTRIBUTES_H
#define KF_FORMATS_HDF5_GENERIC_ATTRIBUTES_H

#include "formats/hdf5/generic/dataset/row_reader.h"

/* Opens the attribute `name` of the object at `object_path`, which must exist, as a column of one
 * row, which is in `block`. Both live in the arena. */
kf_status kf_read_attribute(kf_arena *arena, const char *file_path, hid_t file,
                            const char *object_path, const char *name, kf_stored_column *column,
                            kf_h5_row_block *block);

/* Appends a line for each attribute of the file, with its path and value. */
kf_status kf_describe_attributes(kf_arena *arena, const char *file_path, kf_buffer *text);

#endif
