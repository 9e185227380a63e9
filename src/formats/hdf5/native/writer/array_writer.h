/* Writes one rank's part of one array. Elements are buffered until their file offset is known, then
 * checksummed and written a segment at a time. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_ARRAY_WRITER_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_ARRAY_WRITER_H

#include "formats/hdf5/native/writer/metadata_writer.h"
#include "storage/spool.h"

/* State common to all array writers of a file. */
typedef struct kf_write_context {
    kf_communicator *comm;
    kf_shared_file *file;
    size_t segment_bytes;
    struct libdeflate_compressor *compressor; /* or nullptr */
    kf_spool compressed;                      /* this rank's compressed chunks */
    kf_buffer chunks; /* a kf_chunk for each, with its offset in `compressed` */
    kf_buffer shuffled;
} kf_write_context;

kf_status kf_write_context_enable_compression(kf_write_context *context);
void kf_write_context_free(kf_write_context *context);

typedef struct kf_array_writer {
    kf_write_context *context;
    kf_array *array;
    size_t array_index; /* as in kf_chunk */
    size_t width, segment_elements;
    kf_spool pending;
    bool has_address;
    uint64_t first, next; /* the range of elements flushed from `staged` */
    kf_buffer staged;
    kf_buffer leading_elements; /* the elements that belong to a lower rank's chunk */
    kf_buffer segments;
} kf_array_writer;

void kf_array_writer_init(kf_array_writer *writer, kf_write_context *context, kf_array *array,
                          size_t array_index);
void kf_array_writer_free(kf_array_writer *writer);

/* Returns space for between one and *count elements and updates *count, or returns nullptr. Up to
 * 32 bytes past that space may be overwritten. Call kf_array_commit() next. */
void *kf_array_reserve(kf_array_writer *writer, size_t *count);
kf_status kf_array_commit(kf_array_writer *writer, size_t count);

/* If `elements` is nullptr, appends zeros. */
kf_status kf_array_append(kf_array_writer *writer, const void *elements, uint64_t count);

/* Sets the index of this rank's first element, once the array has its address and count. Later
 * appends go to the file. */
void kf_array_set_position(kf_array_writer *writer, uint64_t first);

/* Writes the elements that were buffered before kf_array_set_position(). */
kf_status kf_array_flush_pending(kf_array_writer *writer);

/* Collective. Writes the last segment. */
kf_status kf_array_finish(kf_array_writer *writer);

#endif
