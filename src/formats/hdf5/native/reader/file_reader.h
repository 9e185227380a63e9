/* Reads the arrays of one file, verifying each checksum before it returns the data. All calls are
 * local. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_FILE_READER_H
#define KF_FORMATS_HDF5_NATIVE_READER_FILE_READER_H

#include "base/buffer.h"
#include "formats/hdf5/native/layout/manifest.h"

typedef struct kf_h5_dataset_handle {
    const kf_array *array;
    size_t width;
    haddr_t address; /* HADDR_UNDEF unless it is contiguous */
    hid_t id, type;  /* open only if it is not */
} kf_h5_dataset_handle;

typedef struct kf_file_reader {
    kf_arena *arena; /* closes the file and its array readers */
    const char *path;
    hid_t id;
    int descriptor;
    kf_manifest manifest;
    kf_array segment_table;
    kf_h5_dataset_handle segments;
} kf_file_reader;

/* Appends the file's JSON manifest to `text`. */
kf_status kf_read_embedded_manifest(kf_env *env, const char *path, kf_buffer *text);

/* The reader must not move. */
kf_status kf_file_reader_open(kf_arena *arena, const char *path, kf_file_reader *file);

/* Fails with KF_EDATA, reporting that `array` is corrupt for `reason`. */
kf_status kf_fail_corrupt_file(const kf_file_reader *file, const kf_array *array,
                               const char *reason);

typedef struct kf_array_reader {
    kf_file_reader *file;
    kf_h5_dataset_handle dataset;
    kf_buffer buffer;
    uint64_t first, end;   /* the range of elements in `buffer` */
    uint64_t next_segment; /* the segment that starts at `end` */
    kf_segment entries[16];
    uint64_t first_entry, entry_count;
} kf_array_reader;

kf_status kf_array_reader_open(kf_file_reader *file, const kf_array *array,
                               kf_array_reader *reader);

/* Sets *elements to elements [first, first + count), which are writable and valid until the next
 * fetch. Fastest when `first` never decreases. */
kf_status kf_array_fetch(kf_array_reader *reader, uint64_t first, uint64_t count, void **elements);

#endif
