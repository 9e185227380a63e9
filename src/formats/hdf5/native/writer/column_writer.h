/* Writes a column to the arrays of its level and its nested levels. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_COLUMN_WRITER_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_COLUMN_WRITER_H

#include "formats/hdf5/native/writer/array_writer.h"

/* The statistics that determine a level's arrays, reduced over the ranks by sum or by maximum. */
typedef struct kf_column_totals {
    uint64_t values;
    uint64_t items; /* of lists, or the bytes of strings */
} kf_column_totals;

typedef struct kf_column_maxima {
    uint64_t has_nulls;
    uint64_t max_string_size;
    uint64_t ends_in_nul;
} kf_column_maxima;

/* The writer of a list's items follows that of the list in memory. */
typedef struct kf_column_writer {
    kf_level *level;
    kf_array_writer arrays[KF_ARRAY_ROLE_COUNT];
    kf_spool strings;
    kf_column_totals totals;
    kf_column_maxima maxima;
    uint64_t base_offset; /* added to this rank's offsets */
} kf_column_writer;

void kf_column_writer_init(kf_column_writer *writer, kf_write_context *context, kf_level *level,
                           size_t level_index);
void kf_column_writer_free(kf_column_writer *writer);

kf_status kf_column_writer_append(kf_column_writer *writer, kf_column column, size_t count);

/* Chooses which arrays are stored, and sets their counts. */
void kf_resolve_level_layout(kf_level *level, kf_column_totals total, kf_column_maxima maxima);

/* Collective. Writes the buffered data, once the arrays have addresses. */
kf_status kf_column_writer_finish(kf_column_writer *writer, kf_column_totals prefix);

#endif
