/* Substring search for short strings, where a call to memmem() would cost several times the search.
 * It tests 16 positions at once against the first and last byte of the needle. */
#ifndef KF_EXPR_FUNCTIONS_SEARCH_H
#define KF_EXPR_FUNCTIONS_SEARCH_H

#include "base/cpu.h"
#include "expr/utf8.h"

constexpr int KF_SEARCH_BLOCK_BYTES = 16;
/* For longer needles, only memmem() guarantees linear time. */
constexpr int KF_MAX_SIMD_NEEDLE_BYTES = 32;

/* A bit for each of 16 bytes that equals `byte`. */
static inline uint32_t kf_match_bytes_scalar(const char *block, char byte)
{
    uint32_t mask = 0;
    for (int i = 0; i < KF_SEARCH_BLOCK_BYTES; i++)
        mask |= (uint32_t)(block[i] == byte) << i;
    return mask;
}

static inline uint32_t kf_match_bytes(const char *block, char byte)
{
#ifdef __x86_64__ /* which always has SSE2 */
    __m128i bytes = _mm_loadu_si128((const __m128i *)block);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)));
#else
    return kf_match_bytes_scalar(window, byte);
#endif
}

static inline size_t kf_find_in_long_string(kf_string_view text, size_t from, kf_string_view needle)
{
    if (needle.size > text.size)
        return text.size;
    size_t last = needle.size - 1;
    size_t position_count = text.size - last;
    if (position_count < KF_SEARCH_BLOCK_BYTES || needle.size > KF_MAX_SIMD_NEEDLE_BYTES) {
        const char *found = memmem(text.data + from, text.size - from, needle.data, needle.size);
        return found ? (size_t)(found - text.data) : text.size;
    }
    for (; from < position_count; from += KF_SEARCH_BLOCK_BYTES) {
        size_t start =
            KF_MIN(from, position_count - KF_SEARCH_BLOCK_BYTES); /* never read past the end */
        uint32_t mask = kf_match_bytes(text.data + start, needle.data[0]) &
                        kf_match_bytes(text.data + start + last, needle.data[last]);
        for (mask >>= from - start; mask; mask &= mask - 1) {
            size_t bit_index = (size_t)__builtin_ctz(mask);
            if (last < 2 || memcmp(text.data + from + bit_index, needle.data, last) == 0)
                return from + bit_index;
        }
    }
    return text.size;
}

typedef struct kf_search {
    kf_string_view text, needle;
    uint32_t match_mask; /* in a short string, a bit for each match and one for the end; else 0 */
} kf_search;

/* `needle` must not be empty. */
KF_ALWAYS_INLINE kf_search kf_start_search(const kf_string *string, kf_string_view needle)
{
    kf_search search = {kf_get_string_view(string), needle, 0};
    if (kf_string_is_short(string)) {
        uint32_t end = UINT32_C(1) << search.text.size;
        uint32_t mask = end - 1;
        for (size_t i = 0; i < KF_MIN(needle.size, KF_SEARCH_BLOCK_BYTES); i++)
            mask &= (kf_match_bytes(string->bytes, needle.data[i]) & (end - 1)) >> i;
        search.match_mask = mask | end;
    }
    return search;
}

/* The first match at or after `from`, or the text's size. */
KF_ALWAYS_INLINE size_t kf_find_next_match(const kf_search *search, size_t from)
{
    if (search->match_mask)
        return from + (size_t)__builtin_ctz(search->match_mask >> from);
    return kf_find_in_long_string(search->text, from, search->needle);
}

#endif
