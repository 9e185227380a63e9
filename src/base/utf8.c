/* utf8proc validates non-ASCII text. Before it, SIMD code skips valid blocks with Keiser and
 * Lemire's lookup algorithm: three nibbles of each byte pair each select a set of possible errors,
 * and an error is present if it is in all three sets. */
#include "base/utf8.h"

#include "base/cpu.h"

#include <string.h>
#include <utf8proc.h>

size_t kf_find_invalid_utf8_scalar(const char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t at = 0;
    while (at < size) {
        uint64_t word;
        if (bytes[at] >= 0x80) {
            int32_t code_point;
            utf8proc_ssize_t sequence_length =
                utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &code_point);
            if (sequence_length < 0)
                break;
            at += (size_t)sequence_length;
        } else if (size - at < sizeof word) {
            at++;
        } else {
            memcpy(&word, bytes + at, sizeof word);
            word &= UINT64_C(0x8080808080808080);
            at += word ? (size_t)__builtin_ctzll(word) / 8 : sizeof word;
        }
    }
    return at;
}

#ifdef KF_AVX2
constexpr int TOO_SHORT = 1; /* a lead byte without a continuation byte */
constexpr int TOO_LONG = 2;  /* a continuation byte after ASCII */
constexpr int C0_C1 = 4;     /* overlong */
constexpr int E0_LOW = 8;    /* overlong */
constexpr int ED_HIGH = 16;  /* a surrogate */
constexpr int F4_HIGH = 32;  /* beyond U+10FFFF, as is any lead above F4 */
constexpr int F0_LOW = 64;   /* overlong; also a lead above F4 with such a continuation */
/* two continuation bytes, which are valid only in a sequence of three or four bytes */
constexpr int TWO_CONTINUATIONS = 128;
constexpr int ANY_LOW = TOO_SHORT | TOO_LONG | TWO_CONTINUATIONS;
constexpr int PAST_F4 = ANY_LOW | F4_HIGH | F0_LOW;
constexpr int CONTINUATION = TOO_LONG | C0_C1 | TWO_CONTINUATIONS;

/* clang-format off */
static const uint8_t first_high[16] = {
    TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS,
    TOO_SHORT | C0_C1, TOO_SHORT, TOO_SHORT | E0_LOW | ED_HIGH, TOO_SHORT | F4_HIGH | F0_LOW};
static const uint8_t first_low[16] = {
    ANY_LOW | C0_C1 | E0_LOW | F0_LOW, ANY_LOW | C0_C1, ANY_LOW, ANY_LOW, ANY_LOW | F4_HIGH,
    PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4 | ED_HIGH,
    PAST_F4, PAST_F4};
static const uint8_t second_high[16] = {
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
    CONTINUATION | E0_LOW | F0_LOW, CONTINUATION | E0_LOW | F4_HIGH,
    CONTINUATION | ED_HIGH | F4_HIGH, CONTINUATION | ED_HIGH | F4_HIGH, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT};
/* clang-format on */

KF_AVX2 static __m256i look_up_nibbles(const uint8_t *table, __m256i nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
                               nibbles & _mm256_set1_epi8(15));
}

/* The size of a valid prefix that ends near the first error, or near the end. */
KF_AVX2 static size_t skip_valid_blocks(const char *text, size_t size)
{
    __m256i last = _mm256_setzero_si256();
    size_t at = 0;
    for (; size - at >= 32; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + at));
        __m256i earlier = _mm256_permute2x128_si256(last, bytes, 0x21);
        __m256i first = _mm256_alignr_epi8(bytes, earlier, 15);
        __m256i errors = look_up_nibbles(first_high, _mm256_srli_epi16(first, 4)) &
                         look_up_nibbles(first_low, first) &
                         look_up_nibbles(second_high, _mm256_srli_epi16(bytes, 4));
        __m256i must_continue =
            _mm256_subs_epu8(_mm256_alignr_epi8(bytes, earlier, 14),
                             _mm256_set1_epi8(0xe0 - 0x80)) |
            _mm256_subs_epu8(_mm256_alignr_epi8(bytes, earlier, 13), _mm256_set1_epi8(0xf0 - 0x80));
        errors ^= must_continue & _mm256_set1_epi8((char)TWO_CONTINUATIONS);
        if (!_mm256_testz_si256(errors, errors))
            break;
        last = bytes;
    }
    /* The last character may extend past this offset. */
    while (at > 0 && (text[--at] & 0xc0) == 0x80)
        continue;
    return at;
}
#endif

size_t kf_find_invalid_utf8(const char *text, size_t size)
{
    size_t valid = 0;
#ifdef KF_AVX2
    if (kf_has_avx2())
        valid = skip_valid_blocks(text, size);
#endif
    return valid + kf_find_invalid_utf8_scalar(text + valid, size - valid);
}
