/* Reads a column from the arrays of a level and its nested levels. All calls are local. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_COLUMN_READER_H
#define KF_FORMATS_HDF5_NATIVE_READER_COLUMN_READER_H

#include "formats/hdf5/native/reader/file_reader.h"

/* The reader of a list's items follows that of the list in memory. */
typedef struct kf_column_reader {
    const kf_level *level;
    kf_array_reader *arrays[KF_ARRAY_ROLE_COUNT]; /* nullptr where not stored */
} kf_column_reader;

/* The file's arena owns the readers. */
kf_status kf_column_reader_open(kf_file_reader *file, size_t field, kf_column_reader **reader);

/* Adds the in-memory size of values [first, first + count) to *bytes. It may stop once that exceeds
 * `byte_limit`. */
kf_status kf_column_reader_measure(kf_column_reader *reader, uint64_t first, uint64_t count,
                                   uint64_t byte_limit, uint64_t *bytes);

/* The column borrows from the reader, until its next call, and from the arena. */
kf_status kf_column_reader_read(kf_column_reader *reader, kf_arena *arena, uint64_t first,
                                size_t count, kf_column *column);

/* Returns the range of the next level's values that are the items of `list`. */
kf_status kf_column_reader_get_item_range(kf_column_reader *reader, uint64_t list, uint64_t *first,
                                          uint64_t *count);

#endif
