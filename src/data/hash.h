/* Hashing of keys. Values that compare equal (see compare.h) have equal hashes. */
#ifndef KF_DATA_HASH_H
#define KF_DATA_HASH_H

#include "data/column.h"

constexpr int KF_HASH_VERSION = 1; /* stored with partitioned outputs */

/* A bijective 64-bit mixer: every input bit affects every output bit. */
static inline uint64_t kf_mix_hash(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

/* Maps a hash uniformly onto [0, count), by its high bits (multiply-shift range reduction). */
static inline size_t kf_hash_to_range(uint64_t hash, size_t count)
{
    return (size_t)((unsigned __int128)hash * count >> 64);
}

/* Hashes the first `key_count` fields of each record. */
void kf_hash_keys(const kf_batch *batch, size_t key_count, uint64_t *hashes);

#endif
