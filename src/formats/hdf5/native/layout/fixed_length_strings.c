#include "formats/hdf5/native/layout/fixed_length_strings.h"

#include "base/cpu.h"
#include "data/varlen.h"

KF_ALWAYS_INLINE kf_string_sizes measure_strings(const kf_string *strings, size_t count)
{
    /* Signed, because AVX2 has only signed 64-bit comparisons. */
    int64_t bytes = 0, max_size = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t size = (int64_t)kf_string_size(&strings[i]);
        bytes += size;
        max_size = KF_MAX(max_size, size);
    }
    return (kf_string_sizes){(uint64_t)bytes, (uint64_t)max_size};
}
KF_DEFINE_AVX2_CLONE(kf_string_sizes, measure_strings, (const kf_string *strings, size_t count),
                     strings, count)

kf_string_sizes kf_measure_strings(const kf_string *strings, size_t count)
{
    return KF_DISPATCH(measure_strings, strings, count);
}

/* An inline string is already NUL-padded, except for the size in its last byte, which lands on the
 * next string or past the end. */
static bool encode_inline_strings(const kf_string *strings, size_t count, size_t width,
                                  char *restrict text)
{
    unsigned min_last_byte = 1;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const unsigned char *bytes = (const unsigned char *)&strings[i];
        memcpy(text + i * width, bytes, sizeof *strings);
        unsigned size = bytes[KF_SHORT_STRING];
        min_last_byte = KF_MIN(min_last_byte, bytes[(size - 1) % sizeof *strings] | (size == 0));
    }
    return min_last_byte == 0;
}

bool kf_encode_fixed_length(const kf_string *strings, size_t count, size_t width, char *text)
{
    if (width <= KF_SHORT_STRING)
        return encode_inline_strings(strings, count, width, text);
    memset(text, 0, count * width);
    bool ends_in_nul = false;
    for (size_t i = 0; i < count; i++, text += width) {
        size_t size = kf_string_size(&strings[i]);
        if (kf_string_is_short(&strings[i]))
            memcpy(text, strings[i].bytes, KF_SHORT_STRING);
        else
            kf_copy_long_string(text, strings[i].borrowed, size);
        ends_in_nul |= size > 0 && kf_string_data(&strings[i])[size - 1] == '\0';
    }
    return ends_in_nul;
}

static void decode_strings_scalar(const char *text, size_t width, size_t count, kf_string *strings)
{
    for (size_t i = 0; i < count; i++, text += width) {
        size_t size = width;
        for (uint64_t word; size >= sizeof word; size -= sizeof word) {
            memcpy(&word, text + size - sizeof word, sizeof word);
            if (word)
                break;
        }
        while (size > 0 && text[size - 1] == '\0')
            size--;
        strings[i] = kf_string_of_padded(text, size);
    }
}

#ifdef KF_AVX2
/* Two at a time: a string's size is the greatest of the positions of its bytes that are not NUL. */
KF_AVX2 static void decode_inline_strings_avx2(const char *text, size_t width, size_t count,
                                               kf_string *strings)
{
    const __m256i positions = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
    const __m256i width_mask = _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(width + 1)), positions);
    size_t i = 0;
    for (; i + 2 <= count; i += 2, text += 2 * width) {
        __m256i bytes = _mm256_and_si256(
            _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const void *)text)),
                                    _mm_loadu_si128((const void *)(text + width)), 1),
            width_mask);
        __m256i size =
            _mm256_andnot_si256(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()), positions);
        size = _mm256_max_epu8(size, _mm256_srli_si256(size, 8));
        size = _mm256_max_epu8(size, _mm256_srli_epi64(size, 32));
        size = _mm256_max_epu8(size, _mm256_srli_si256(size, 2));
        size = _mm256_max_epu8(size, _mm256_srli_si256(size, 1));
        _mm256_storeu_si256((void *)&strings[i],
                            _mm256_or_si256(bytes, _mm256_slli_si256(size, KF_SHORT_STRING)));
    }
    decode_strings_scalar(text, width, count - i, strings + i);
}

/* For widths below 64. It reads 64 bytes of each string, and has no branch on them. */
KF_AVX2 static void decode_strings_avx2(const char *text, size_t width, size_t count,
                                        kf_string *strings)
{
    uint64_t width_mask = (UINT64_C(1) << width) - 1;
    for (size_t i = 0; i < count; i++, text += width) {
        uint64_t nuls = 0;
        for (size_t half = 0; half < 2; half++) {
            __m256i bytes = _mm256_loadu_si256((const __m256i *)text + half);
            __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_setzero_si256());
            nuls |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << 32 * half;
        }
        size_t size = 63 - (size_t)__builtin_clzll((~nuls & width_mask) << 1 | 1);
        strings[i] = kf_string_of_padded(text, size);
    }
}
#endif

void kf_decode_fixed_length(const char *text, size_t width, size_t count, kf_string *strings)
{
#ifdef KF_AVX2
    if (width < 64 && kf_has_avx2()) {
        (width <= KF_SHORT_STRING ? decode_inline_strings_avx2
                                  : decode_strings_avx2)(text, width, count, strings);
        return;
    }
#endif
    decode_strings_scalar(text, width, count, strings);
}
