/* A fixed-length array is null only as a whole, so a null item among floats is a NaN with a payload
 * of its own, which aggregates skip. Arithmetic and conversion between the two widths keep it. */
#ifndef KF_DATA_NULL_ITEM_H
#define KF_DATA_NULL_ITEM_H

#include <stdint.h>
#include <string.h>

/* As a float64. The payload lies in the bits that a float32 has too. */
constexpr uint64_t KF_NULL_ITEM_BITS = UINT64_C(0x7FFB5A5A00000000);

static inline bool kf_is_null_item(uint64_t bits)
{
    return bits << 1 == KF_NULL_ITEM_BITS << 1;
}

static inline double kf_make_null_item(void)
{
    uint64_t bits = KF_NULL_ITEM_BITS;
    double item;
    memcpy(&item, &bits, sizeof item);
    return item;
}

#endif
