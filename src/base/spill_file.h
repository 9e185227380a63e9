/* The spill file, one per rank. It is unlinked once created, so a killed job leaves nothing
 * behind. */
#ifndef KF_BASE_SPILL_FILE_H
#define KF_BASE_SPILL_FILE_H

#include "base/buffer.h"

/* A byte sequence in the spill file. A zero-initialized struct is an empty segment. */
typedef struct kf_spill_segment {
    kf_buffer pages;
    uint64_t size;
} kf_spill_segment;

/* The segment must be freed after a failure too. */
kf_status kf_spill_append(kf_env *env, kf_spill_segment *segment, const void *data, size_t size);
void kf_spill_free(kf_env *env, kf_spill_segment *segment);

kf_status kf_spill_read(kf_env *env, const kf_spill_segment *segment, uint64_t offset, void *data,
                        size_t size);

/* Releases a range that will not be read again; each byte at most once. Nothing may be appended
 * afterwards. */
void kf_spill_release_range(kf_env *env, kf_spill_segment *segment, uint64_t offset, uint64_t size);

#endif
