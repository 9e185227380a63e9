/* Processes eight flags at a time. A table provides the indices of a byte's set bits; all eight
 * entries are stored, and the next store overwrites the padding. */
#include "data/selection_vector.h"

/* The index of the n-th set bit is the number of low-bit prefixes with at most n bits set. */
#define HAS_AT_MOST(bits, low, n) (__builtin_popcount((bits) & (low)) <= (n))
#define NTH_SET_BIT(bits, n)                                                                       \
    (HAS_AT_MOST(bits, 1, n) + HAS_AT_MOST(bits, 3, n) + HAS_AT_MOST(bits, 7, n) +                 \
     HAS_AT_MOST(bits, 15, n) + HAS_AT_MOST(bits, 31, n) + HAS_AT_MOST(bits, 63, n) +              \
     HAS_AT_MOST(bits, 127, n))
#define OFFSETS(bits)                                                                              \
    {NTH_SET_BIT(bits, 0), NTH_SET_BIT(bits, 1), NTH_SET_BIT(bits, 2), NTH_SET_BIT(bits, 3),       \
     NTH_SET_BIT(bits, 4), NTH_SET_BIT(bits, 5), NTH_SET_BIT(bits, 6), NTH_SET_BIT(bits, 7)}
#define OFFSETS_4(n) OFFSETS(n), OFFSETS((n) + 1), OFFSETS((n) + 2), OFFSETS((n) + 3)
#define OFFSETS_16(n) OFFSETS_4(n), OFFSETS_4((n) + 4), OFFSETS_4((n) + 8), OFFSETS_4((n) + 12)
#define OFFSETS_64(n)                                                                              \
    OFFSETS_16(n), OFFSETS_16((n) + 16), OFFSETS_16((n) + 32), OFFSETS_16((n) + 48)

const kf_eight_offsets kf_offsets_of_set_bits[256] = {OFFSETS_64(0), OFFSETS_64(64),
                                                      OFFSETS_64(128), OFFSETS_64(192)};

typedef uint32_t eight_rows __attribute__((vector_size(32)));

size_t kf_select_rows(const uint8_t *flags, size_t count, uint32_t *rows)
{
    size_t found = 0;
    size_t row = 0;
    for (kf_eight_offsets first = {}; row + 8 <= count; row += 8, first += 8) {
        kf_eight_offsets offsets = first + kf_offsets_of_set_bits[kf_pack_eight_flags(flags + row)];
        eight_rows indices = __builtin_convertvector(offsets, eight_rows);
        memcpy(rows + found, &indices, sizeof indices);
        uint64_t word;
        memcpy(&word, flags + row, sizeof word);
        found += word * UINT64_C(0x0101010101010101) >> 56;
    }
    for (; row < count; row++) {
        rows[found] = (uint32_t)row;
        found += flags[row];
    }
    return found;
}
