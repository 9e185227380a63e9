/* The AVX2 version of the SWAR number parser, with a cell in each of four 64-bit lanes. Lanes are
 * filled by broadcasts and blends, which are faster than the gather instructions. */
#include "io/cells/kernels.h"

#include "base/number.h"

#ifdef KF_AVX2

typedef uint64_t lanes __attribute__((vector_size(32)));
typedef int64_t signed_lanes __attribute__((vector_size(32)));

#define LANE_KERNEL KF_AVX2 KF_ALWAYS_INLINE

LANE_KERNEL lanes broadcast_value(uint64_t value)
{
    return (lanes){value, value, value, value};
}

LANE_KERNEL bool has_any_bit(lanes bits)
{
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
}

LANE_KERNEL lanes compare_greater(lanes a, lanes b)
{
    return (lanes)((signed_lanes)a > (signed_lanes)b);
}

/* These two return 0 for a count of 64 or more. */
LANE_KERNEL lanes shift_left(lanes value, lanes count)
{
    return (lanes)_mm256_sllv_epi64((__m256i)value, (__m256i)count);
}

LANE_KERNEL lanes shift_right(lanes value, lanes count)
{
    return (lanes)_mm256_srlv_epi64((__m256i)value, (__m256i)count);
}

LANE_KERNEL lanes multiply_low_halves(lanes low_halves, uint32_t factor)
{
    return (lanes)_mm256_mul_epu32((__m256i)low_halves, (__m256i)broadcast_value(factor));
}

LANE_KERNEL __m256i broadcast_word(const void *address)
{
    return _mm256_broadcastq_epi64(_mm_loadl_epi64(address));
}

LANE_KERNEL lanes load_words(const void *a, const void *b, const void *c, const void *d)
{
    __m256i low = _mm256_blend_epi32(broadcast_word(a), broadcast_word(b), 0x0c);
    __m256i high = _mm256_blend_epi32(broadcast_word(c), broadcast_word(d), 0xc0);
    return (lanes)_mm256_blend_epi32(low, high, 0xf0);
}

/* The upper half of each lane is unspecified. */
LANE_KERNEL lanes load_positions(const uint32_t *address, size_t stride)
{
    return load_words(address, address + stride, address + 2 * stride, address + 3 * stride);
}

/* Loads the eight bytes at `offset` past each position. */
LANE_KERNEL lanes load_text(const char *text, const uint32_t *address, size_t stride, int offset)
{
    const int32_t *offsets = (const int32_t *)address; /* the position before the text is -1 */
    text += offset;
    return load_words(text + offsets[0], text + offsets[stride], text + offsets[2 * stride],
                      text + offsets[3 * stride]);
}

LANE_KERNEL lanes load_sizes(kf_spans spans, size_t stride)
{
    return (load_positions(spans.ends, stride) + ~load_positions(spans.before, stride)) &
           UINT32_MAX;
}

LANE_KERNEL kf_spans get_spans(const kf_cells *cells, size_t row)
{
    return (kf_spans){cells->spans.before + row * cells->stride,
                      cells->spans.ends + row * cells->stride};
}

/* Sets bits of *invalid where a byte is not a digit, or there are more than 19 digits. */
LANE_KERNEL lanes add_digits(const lanes *words, int count, lanes *invalid)
{
    const uint64_t ten_to_16 = UINT64_C(10000000000000000);
    lanes sum = broadcast_value(0);
    if (count == KF_MAX_NUMBER_WORDS)
        *invalid |= words[count - 1] << 24;
    for (int i = 0; i < count; i++) {
        *invalid |= (lanes)_mm256_subs_epu8((__m256i)words[i], _mm256_set1_epi8(9));
        __m256i twos = _mm256_maddubs_epi16((__m256i)words[i], _mm256_set1_epi16(1 << 8 | 10));
        lanes fours = (lanes)_mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
        lanes eights = multiply_low_halves(fours, 10000) + (fours >> 32);
        sum += i == 0   ? eights
               : i == 1 ? multiply_low_halves(eights, 100000000)
                        : multiply_low_halves(eights, (uint32_t)ten_to_16) +
                              (multiply_low_halves(eights, ten_to_16 >> 32) << 32);
    }
    return sum;
}

/* Removes the decimal separator, sets *found where there is one, and returns the number of digits
 * after it. */
LANE_KERNEL lanes remove_separator(lanes *words, int count, char separator, lanes *found)
{
    lanes unmoved = broadcast_value(0);
    for (int i = 0; i < count; i++) {
        lanes match_bits =
            (lanes)_mm256_cmpeq_epi8((__m256i)words[i], _mm256_set1_epi8((char)(separator ^ '0'))) &
            KF_EACH_BYTE(0x80);
        lanes has_match = ~(lanes)(match_bits == 0),
              moved = ((match_bits ^ (match_bits - 1)) & has_match) | *found;
        lanes shifted = words[i] << 8 | (i + 1 < count ? words[i + 1] >> 56 : broadcast_value(0));
        words[i] = (lanes)_mm256_blendv_epi8((__m256i)words[i], (__m256i)shifted, (__m256i)moved);
        unmoved += ~moved & KF_EACH_BYTE(1);
        *found |= has_match;
    }
    return (lanes)_mm256_sad_epu8((__m256i)unmoved, _mm256_setzero_si256()) & *found;
}

LANE_KERNEL lanes make_floats(lanes digits, lanes decimals, int count)
{
    if (count == KF_MAX_NUMBER_WORDS) {
        double values[4];
        for (int i = 0; i < 4; i++)
            values[i] = kf_decimal_to_float64(digits[i], (unsigned)decimals[i]);
        return load_words(values, values + 1, values + 2, values + 3);
    }
    /* Up to 1e7, the lower half of a double is zero. */
    const __m256i upper_halves = _mm256_setr_epi32(0x3ff00000, 0x40240000, 0x40590000, 0x408f4000,
                                                   0x40c38800, 0x40f86a00, 0x412e8480, 0x416312d0);
    __m256d power =
        (__m256d)((lanes)_mm256_permutevar8x32_epi32(upper_halves, (__m256i)decimals) << 32);
    if (count > 1)
        power = _mm256_blendv_pd(power, power * 1e8, (__m256d)(decimals << 60));
    return (lanes)(((__m256d)(digits | (lanes)_mm256_set1_pd(0x1p52)) - 0x1p52) / power);
}

/* Loads the digits of four cells, minus '0' and last word first, and sets their signs and their
 * sizes without the sign. Returns nonzero lanes for cells that are too long or have a leading
 * zero. */
LANE_KERNEL lanes load_digits(const kf_cells *cells, size_t row, int count, lanes *words,
                              lanes *negative, lanes *size)
{
    kf_spans spans = get_spans(cells, row);
    lanes total_size = load_sizes(spans, cells->stride);
    lanes first_bytes = load_text(cells->text, spans.before, cells->stride, 1);
    *negative = (lanes)((first_bytes & 0xff) == '-');
    *size = total_size + *negative;
    first_bytes = shift_right(first_bytes, *negative & 8);
    for (int i = 0; i < count; i++) {
        lanes unused =
            (lanes)_mm256_subs_epu16((__m256i)broadcast_value(64 * (i + 1)), (__m256i)(*size << 3));
        lanes word = count == 1 ? first_bytes
                                : load_text(cells->text, spans.ends, cells->stride, -8 * (i + 1));
        word ^= KF_EACH_BYTE('0');
        words[i] = count == 1 ? shift_left(word, unused)
                              : word & shift_left(broadcast_value(UINT64_MAX), unused);
    }
    return compare_greater(total_size, broadcast_value(8 * count)) |
           (*negative & compare_greater(broadcast_value(1), *size)) |
           ((lanes)((first_bytes & 0xf0ff) == 0x3030) & compare_greater(*size, broadcast_value(1)));
}

LANE_KERNEL size_t parse_numbers_avx2(const kf_cells cells, size_t row,
                                      kf_number_parse_state *state, bool as_floats, int count)
{
    const kf_number_parse_state output = *state;
    lanes signs = broadcast_value(0), lost_bits = broadcast_value(0), sizes = broadcast_value(0);
    uint32_t any_nulls = 0;
    for (; row + 4 <= cells.count; row += 4) {
        lanes words[KF_MAX_NUMBER_WORDS], negative, size, has_separator = broadcast_value(0),
                                                          values;
        lanes invalid = load_digits(&cells, row, count, words, &negative, &size);
        lanes decimals =
            as_floats ? remove_separator(words, count, output.decimal_separator, &has_separator)
                      : broadcast_value(0);
        lanes digits = add_digits(words, count, &invalid);
        invalid |= has_separator & (lanes)(size == 1);
        if (count > 1)
            invalid |=
                digits >> (as_floats ? 52 : 63) &
                (count == KF_MAX_NUMBER_WORDS ? ~has_separator : broadcast_value(UINT64_MAX));
        if (has_any_bit(invalid))
            break;
        if (as_floats) {
            values = make_floats(digits, decimals, count) | negative << 63;
        } else {
            signs |= values = (digits ^ negative) - negative;
            lost_bits |= count > 1 ? digits >> 53 & (digits | -digits) : broadcast_value(0);
        }
        memcpy(output.values + row, &values, sizeof values);
        uint32_t nulls = (uint32_t)_mm256_movemask_pd((__m256d)(size == 0)) * 0x204081 & 0x1010101;
        memcpy(output.nulls + row, &nulls, sizeof nulls);
        any_nulls |= nulls;
        sizes |= size;
    }
    state->has_nulls |= any_nulls != 0;
    state->type_flags |= (has_any_bit(sizes) ? KF_CELL_HAS_INTEGER : 0) |
                         (has_any_bit(signs >> 63) ? KF_CELL_HAS_NEGATIVE : 0) |
                         (has_any_bit(lost_bits) ? KF_CELL_HAS_INEXACT_INTEGER : 0);
    return row;
}

KF_AVX2 size_t kf_run_number_kernel_avx2(const kf_cells *cells, size_t row,
                                         kf_number_parse_state *state)
{
    return KF_SPECIALIZE(parse_numbers_avx2, *cells, row, state);
}

/* Builds two strings from their first 16 bytes, their sizes in every byte, and their out-of-line
 * representations. */
LANE_KERNEL __m256i make_strings(__m256i bytes, __m256i sizes, __m256i out_of_line, __m256i is_long)
{
    const lanes byte_indexes = {0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x0706050403020100,
                                0x0f0e0d0c0b0a0908};
    const lanes last_byte = {0, UINT64_C(0xff) << 56, 0, UINT64_C(0xff) << 56};
    __m256i inline_strings =
        (bytes & _mm256_cmpgt_epi8(sizes, (__m256i)byte_indexes)) | (sizes & (__m256i)last_byte);
    return _mm256_blendv_epi8(inline_strings, out_of_line, is_long);
}

KF_AVX2 size_t kf_run_string_kernel_avx2(const kf_cells *input_cells, kf_string *strings,
                                         bool *has_empty)
{
    const kf_cells cells = *input_cells;
    lanes empty = broadcast_value(0);
    size_t row = 0;
    for (; row + 4 <= cells.count; row += 4) {
        kf_spans spans = get_spans(&cells, row);
        lanes size = load_sizes(spans, cells.stride);
        lanes start = (load_positions(spans.before, cells.stride) + 1) & UINT32_MAX;
        __m256i data = (__m256i)(start + (uintptr_t)cells.text);
        __m256i tagged = (__m256i)(size | UINT64_C(1) << 63);
        __m256i is_long = (__m256i)compare_greater(size, broadcast_value(KF_SHORT_STRING));
        const __m128i *text[4];
        for (size_t i = 0; i < 4; i++)
            text[i] = (const __m128i *)kf_get_span_cell(cells.text, spans, i * cells.stride).data;
        __m256i even = make_strings(_mm256_loadu2_m128i(text[2], text[0]),
                                    _mm256_shuffle_epi8(tagged, _mm256_setzero_si256()),
                                    _mm256_unpacklo_epi64(data, tagged),
                                    _mm256_unpacklo_epi64(is_long, is_long));
        __m256i odd = make_strings(
            _mm256_loadu2_m128i(text[3], text[1]), _mm256_shuffle_epi8(tagged, _mm256_set1_epi8(8)),
            _mm256_unpackhi_epi64(data, tagged), _mm256_unpackhi_epi64(is_long, is_long));
        __m128i *to = (__m128i *)(strings + row);
        _mm256_storeu2_m128i(to + 2, to, even);
        _mm256_storeu2_m128i(to + 3, to + 1, odd);
        empty |= (lanes)(size == 0);
    }
    *has_empty = has_any_bit(empty);
    return row;
}

#endif
