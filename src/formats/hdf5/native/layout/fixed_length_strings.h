/* Converts strings to and from HDF5's fixed-length, NUL-padded strings. */
#ifndef KF_FORMATS_HDF5_NATIVE_LAYOUT_FIXED_LENGTH_STRINGS_H
#define KF_FORMATS_HDF5_NATIVE_LAYOUT_FIXED_LENGTH_STRINGS_H

#include "data/column.h"

typedef struct kf_string_sizes {
    uint64_t bytes, max_size;
} kf_string_sizes;

kf_string_sizes kf_measure_strings(const kf_string *strings, size_t count);

/* No string may be longer than `width`. Overwrites up to 16 bytes past the end of `text`. Returns
 * whether any string ends in a NUL, which decoding would lose. */
bool kf_encode_fixed_length(const kf_string *strings, size_t count, size_t width, char *text);

/* The strings borrow from `text`, past whose end KF_PADDING bytes are read. */
void kf_decode_fixed_length(const char *text, size_t width, size_t count, kf_string *strings);

#endif
