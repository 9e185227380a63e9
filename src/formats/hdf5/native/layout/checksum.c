/* Not every distribution builds xxHash with its own run-time dispatch, so the choice is made here.
 */
#include "formats/hdf5/native/layout/checksum.h"

#include <xxhash.h>

uint64_t kf_compute_checksum(const void *data, size_t size)
{
#ifdef KF_AVX2
    if (kf_has_avx2())
        return kf_compute_checksum_avx2(data, size);
#endif
    return XXH3_64bits(data, size);
}
