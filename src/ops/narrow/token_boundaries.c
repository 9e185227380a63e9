/* A block's separators become a bit mask, and the mask's bits become offsets. Offsets are written
 * eight at a time regardless of their number, which avoids all branches. */
#include "ops/narrow/token_boundaries.h"

#include "base/cpu.h"
#include "base/env.h"
#include "data/selection_vector.h"

typedef uint64_t separator_mask_fn(const char *block, int separator);

static inline uint64_t compute_mask_scalar(const char *block, int separator)
{
    uint8_t flags[KF_BOUNDARY_BLOCK_BYTES];
    for (size_t i = 0; i < KF_BOUNDARY_BLOCK_BYTES; i++)
        flags[i] = separator < 0 ? kf_is_ascii_space(block[i]) : block[i] == (char)separator;
    uint64_t mask = 0;
    for (size_t i = 0; i < KF_BOUNDARY_BLOCK_BYTES; i += 8)
        mask |= (uint64_t)kf_pack_eight_flags(flags + i) << i;
    return mask;
}

KF_ALWAYS_INLINE size_t find_boundaries(const char *text, size_t size, int separator,
                                        uint16_t *boundaries, separator_mask_fn *compute_mask)
{
    size_t count = 0;
    uint64_t follows_space = 1;
    kf_eight_offsets first = {};
    for (size_t at = 0; at < size; at += KF_BOUNDARY_BLOCK_BYTES) {
        uint64_t mask = compute_mask(text + at, separator);
        uint64_t bits = separator < 0 ? mask ^ (mask << 1 | follows_space) : mask;
        follows_space = mask >> 63;
        if (size - at < KF_BOUNDARY_BLOCK_BYTES)
            bits &= (UINT64_C(1) << (size - at)) - 1;
#pragma GCC unroll 8
        for (int i = 0; i < KF_BOUNDARY_BLOCK_BYTES; i += 8, bits >>= 8, first += 8) {
            kf_eight_offsets offsets = first + kf_offsets_of_set_bits[(uint8_t)bits];
            memcpy(boundaries + count, &offsets, sizeof offsets);
            count += (size_t)__builtin_popcount((uint8_t)bits);
        }
    }
    return count;
}

size_t kf_find_token_boundaries_scalar(const char *text, size_t size, int separator,
                                       uint16_t *boundaries)
{
    return find_boundaries(text, size, separator, boundaries, compute_mask_scalar);
}

#ifdef KF_AVX2
KF_AVX2 static inline uint64_t compute_mask_avx2(const char *block, int separator)
{
    /* The white space bytes have distinct low nibbles. */
    const __m256i spaces = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0));
    uint64_t mask = 0;
    for (size_t half = 0; half < KF_BOUNDARY_BLOCK_BYTES; half += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + half));
        __m256i expected =
            separator < 0 ? _mm256_shuffle_epi8(spaces, bytes) : _mm256_set1_epi8((char)separator);
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, expected))
                << half;
    }
    return mask;
}

KF_AVX2 static size_t find_boundaries_avx2(const char *text, size_t size, int separator,
                                           uint16_t *boundaries)
{
    return find_boundaries(text, size, separator, boundaries, compute_mask_avx2);
}
#endif

size_t kf_find_token_boundaries(const char *text, size_t size, int separator, uint16_t *boundaries)
{
#ifdef KF_AVX2
    if (kf_has_avx2())
        return find_boundaries_avx2(text, size, separator, boundaries);
#endif
    return kf_find_token_boundaries_scalar(text, size, separator, boundaries);
}
