/* XXH3, 64 bits. */
#ifndef KF_FORMATS_HDF5_NATIVE_LAYOUT_CHECKSUM_H
#define KF_FORMATS_HDF5_NATIVE_LAYOUT_CHECKSUM_H

#include "base/cpu.h"

#include <stddef.h>
#include <stdint.h>

uint64_t kf_compute_checksum(const void *data, size_t size);

#ifdef KF_AVX2
uint64_t kf_compute_checksum_avx2(const void *data, size_t size);
#endif

#endif
