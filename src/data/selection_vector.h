/* Branchless conversion of flags (bytes of 0 or 1) to bit masks and selection vectors. */
#ifndef KF_DATA_SELECTION_VECTOR_H
#define KF_DATA_SELECTION_VECTOR_H

#include <keyfold/types.h>

/* Bit i is flags[i]. */
static inline uint8_t kf_pack_eight_flags(const uint8_t *flags)
{
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return (uint8_t)(word * UINT64_C(0x0102040810204080) >> 56);
}

typedef uint16_t kf_eight_offsets __attribute__((vector_size(16)));

/* For each byte, the indices of its set bits in ascending order, followed by padding. */
extern const kf_eight_offsets kf_offsets_of_set_bits[256];

/* Writes the indices of the set flags to `rows`, and returns their number. `count` is at most
 * KF_BATCH_ROWS, and `rows` has capacity for `count`. */
size_t kf_select_rows(const uint8_t *flags, size_t count, uint32_t *rows);

#endif
