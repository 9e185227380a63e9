/* Whether a level's strings are stored at fixed length is known only after all ranks have seen all
 * of them. Until then they are buffered in blocks of the more likely encoding, so they seldom need
 * converting. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_STRING_BUFFER_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_STRING_BUFFER_H

#include "formats/hdf5/native/writer/column_writer.h"

/* Whether fixed-length strings need at most 1.5 times the space of offsets and bytes, or at most
 * `tolerated_bytes` of padding. */
bool kf_should_use_fixed_length(kf_column_totals totals, kf_column_maxima maxima,
                                uint64_t tolerated_bytes);

/* Also updates the writer's totals and maxima. */
kf_status kf_buffer_strings(kf_column_writer *writer, const kf_string *strings, size_t count);

/* Appends the buffered strings to the level's arrays, which must have their addresses. */
kf_status kf_flush_strings(kf_column_writer *writer);

#endif
