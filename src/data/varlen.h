/* Variable-length (varlen) data, the out-of-line bytes of long strings and lists: sizing, packing
 * and pointer relocation. */
#ifndef KF_DATA_VARLEN_H
#define KF_DATA_VARLEN_H

#include "data/column.h"

/* 0 for a short string. */
static inline size_t kf_get_string_varlen_size(const kf_string *string)
{
    return string->words[1] << 1 >> 1 & -(string->words[1] >> 63);
}

/* The packed size of the varlen data of `count` values. */
size_t kf_get_varlen_size(kf_type type, const void *values, size_t count);
size_t kf_get_batch_varlen_size(const kf_batch *batch);

/* Packs the varlen data at `to`, which needs no alignment, and returns its end. */
char *kf_varlen_pack(kf_type type, const void *values, size_t count, char *to);

/* Points copies of those values at the packed bytes, now at `packed`. Returns the end of those
 * bytes. */
char *kf_varlen_relocate(kf_type type, void *values, size_t count, char *packed);

/* Copies the varlen data into `arena`, and points the values at the copy. */
kf_status kf_varlen_copy_to_arena(kf_arena *arena, kf_type type, void *values, size_t count);

#endif
