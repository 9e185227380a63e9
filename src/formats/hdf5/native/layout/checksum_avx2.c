/* xxHash's own AVX2 code, which needs a file to itself to be compiled for that target. */
#include "formats/hdf5/native/layout/checksum.h"

#ifdef KF_AVX2
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

uint64_t kf_compute_checksum_avx2(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
