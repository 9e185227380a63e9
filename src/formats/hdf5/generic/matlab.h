/* MATLAB's booleans, text and cell arrays. For invalid data, the calls with a `cause` succeed and
 * set it. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_MATLAB_H
#define KF_FORMATS_HDF5_GENERIC_MATLAB_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Turns the stored integers or references into booleans or text, as MATLAB_class says. */
kf_status kf_apply_matlab_class(kf_arena *arena, kf_stored_column *column);

/* An iconv descriptor from `encoding` to UTF-8, which the arena closes. */
kf_status kf_open_matlab_converter(kf_arena *arena, kf_h5_encoding encoding, void **converter);

kf_status kf_convert_matlab_text(kf_arena *arena, void *converter, const char *units, size_t size,
                                 kf_string *text, const char **cause);

/* The text that `reference`, an element of the cell array `cells`, refers to. */
kf_status kf_read_matlab_cell(kf_arena *arena, const kf_h5_generic_dataset *cells, void *converter,
                              const void *reference, kf_string *text, const char **cause);

#endif
