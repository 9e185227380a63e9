/* Each 64-byte block becomes a bit mask for each special character.
 *
 * Text is usually ASCII with no quotes and no CRs, and a fast kernel only verifies that. The full
 * kernel finds quoted regions with a prefix XOR, and checks from the masks that each quote opens or
 * closes a cell, since only then does the parity match the grammar. */
#include "formats/csv/parser/structural_index.h"

#include "base/cpu.h"

typedef struct special_characters {
    char delimiter, other_delimiter, quote;
} special_characters;

typedef struct block_masks {
    uint64_t newlines, separators;
    uint64_t unusual; /* nonzero if any mask below is; enough for the fast kernel */
    uint64_t quotes, returns, non_ascii;
} block_masks;

typedef block_masks mask_finder(const char *block, special_characters characters,
                                bool is_full_kernel);

/* Stores `base` plus the index of each set bit, and may write extra entries after them. Returns the
 * end of the valid ones. */
typedef uint32_t *position_writer(uint32_t *to, uint64_t bits, uint32_t base);

/* Bit i is the parity of bits 0 to i. */
KF_ALWAYS_INLINE uint64_t compute_prefix_xor(uint64_t bits)
{
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Stores in groups, and so past the last position, which is cheaper than a branch for each. */
KF_ALWAYS_INLINE uint32_t *write_position_groups(uint32_t *to, uint64_t bits, uint32_t base,
                                                 int group)
{
    uint32_t *end = to + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 12
        for (int i = 0; i < group; i++) {
            to[i] = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
            bits &= bits - 1;
            __asm__("" : : : "memory"); /* packing them into a vector is slower */
        }
        to += group;
    } while (to < end);
    return end;
}

KF_ALWAYS_INLINE uint32_t *write_sparse_positions(uint32_t *to, uint64_t bits, uint32_t base)
{
    return write_position_groups(to, bits, base, 3);
}

KF_ALWAYS_INLINE uint32_t *write_dense_positions(uint32_t *to, uint64_t bits, uint32_t base)
{
    return write_position_groups(to, bits, base, 12);
}

/* The last bit of the previous block, for each mask that is shifted. */
typedef struct block_carries {
    uint64_t inside, separator, closer, closing_return;
} block_carries;

KF_ALWAYS_INLINE uint64_t shift_with_carry(uint64_t bits, uint64_t *carry)
{
    uint64_t shifted = bits << 1 | *carry;
    *carry = bits >> 63;
    return shifted;
}

/* Drops the separators that are inside quotes. Returns the block's feature flags. */
KF_ALWAYS_INLINE unsigned apply_quotes(block_masks *block, block_carries *carry, bool whitespace,
                                       uint64_t valid)
{
    uint64_t inside = compute_prefix_xor(block->quotes) ^ carry->inside;
    carry->inside = -(inside >> 63);
    uint64_t quoted_newlines = block->newlines & inside;
    block->separators &= ~inside;
    block->newlines &= ~inside;

    uint64_t openers = block->quotes & inside;
    uint64_t starts = shift_with_carry(block->separators, &carry->separator);
    uint64_t closed = shift_with_carry(block->quotes & ~inside, &carry->closer);
    uint64_t irregular =
        (openers & ~(starts | closed)) |
        (closed & ~(block->separators | openers | block->returns)) |
        (shift_with_carry(closed & block->returns, &carry->closing_return) & ~block->newlines);
    if (whitespace)
        irregular |= starts & (block->separators | block->returns);
    return (block->quotes ? KF_HAS_QUOTES : 0) | (openers & closed ? KF_HAS_DOUBLED_QUOTES : 0) |
           (block->returns ? KF_HAS_RETURNS : 0) | (block->non_ascii ? KF_HAS_NON_ASCII : 0) |
           (irregular & valid ? KF_HAS_IRREGULAR_SYNTAX : 0) |
           (quoted_newlines ? KF_HAS_QUOTED_NEWLINES : 0);
}

KF_ALWAYS_INLINE void index_blocks(const kf_dialect *dialect, const char *text, size_t position,
                                   size_t size, size_t min_separators, kf_structural_index *index,
                                   mask_finder *find_masks, bool is_full_kernel,
                                   position_writer *write_positions)
{
    bool whitespace = dialect->whitespace;
    /* Without a quote character, match a byte that is invalid in UTF-8, which the reference parser
     * rejects. */
    special_characters characters = {dialect->delimiter,
                                     (char)(whitespace ? '\t' : dialect->delimiter),
                                     (char)(dialect->quote ? dialect->quote : '\xff')};
    block_carries carry = {.separator = 1};
    uint32_t *to = index->ends, *limit = to + min_separators;
    uint64_t unusual = 0, newlines = 0;
    unsigned features = 0;
    for (; position < size && to < limit; position += 64) {
        block_masks block = find_masks(text + position, characters, is_full_kernel);
        if (is_full_kernel)
            features |= apply_quotes(&block, &carry, whitespace,
                                     size - position < 64 ? ~(UINT64_MAX << (size - position))
                                                          : UINT64_MAX);
        unusual |= block.unusual;
        newlines += (uint64_t)__builtin_popcountll(block.newlines);
        to = write_positions(to, block.separators, (uint32_t)position);
    }
    index->count = (size_t)(to - index->ends);
    index->newlines = newlines;
    index->features = is_full_kernel ? features : unusual ? KF_HAS_IRREGULAR_SYNTAX : 0;
}

KF_ALWAYS_INLINE void select_and_run_kernel(const kf_dialect *dialect, const char *text,
                                            size_t position, size_t size, size_t min_separators,
                                            kf_structural_index *index, mask_finder *find_masks,
                                            position_writer *write_positions)
{
    if (!index->features && !dialect->whitespace) {
        if (dialect->lines)
            index_blocks(dialect, text, position, size, min_separators, index, find_masks, false,
                         write_sparse_positions);
        else
            index_blocks(dialect, text, position, size, min_separators, index, find_masks, false,
                         write_positions);
        if (!index->features)
            return;
    }
    index_blocks(dialect, text, position, size, min_separators, index, find_masks, true,
                 write_positions);
}

#define LOW_BITS UINT64_C(0x0101010101010101)
#define HIGH_BITS (LOW_BITS << 7)

/* One bit for the high bit of each byte. */
KF_ALWAYS_INLINE uint64_t gather_high_bits(uint64_t word)
{
    return (word & HIGH_BITS) * UINT64_C(0x0002040810204081) >> 56;
}

KF_ALWAYS_INLINE uint64_t match_bytes(uint64_t word, char c)
{
    word ^= LOW_BITS * (uint8_t)c;
    return ~(((word & ~HIGH_BITS) + ~HIGH_BITS) | word);
}

KF_ALWAYS_INLINE block_masks find_masks_swar(const char *block, special_characters characters,
                                             bool is_full_kernel)
{
    block_masks found = {};
    for (int i = 0; i < 64; i += 8) {
        uint64_t word;
        memcpy(&word, block + i, sizeof word);
        uint64_t newlines = match_bytes(word, '\n'), returns = match_bytes(word, '\r');
        uint64_t quotes = match_bytes(word, characters.quote);
        uint64_t separators = newlines | match_bytes(word, characters.delimiter) |
                              (is_full_kernel ? match_bytes(word, characters.other_delimiter) : 0);
        found.newlines |= gather_high_bits(newlines) << i;
        found.separators |= gather_high_bits(separators) << i;
        found.unusual |= (word | quotes | returns) & HIGH_BITS;
        found.quotes |= gather_high_bits(quotes) << i;
        found.returns |= gather_high_bits(returns) << i;
        found.non_ascii |= word & HIGH_BITS;
    }
    return found;
}

void kf_index_text_scalar(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                          size_t min_separators, kf_structural_index *index)
{
    select_and_run_kernel(dialect, text, position, size, min_separators, index, find_masks_swar,
                          write_dense_positions);
}

#ifdef KF_AVX2
KF_AVX2 KF_ALWAYS_INLINE uint64_t get_byte_mask(__m256i bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

KF_AVX2 KF_ALWAYS_INLINE block_masks find_masks_avx2(const char *block,
                                                     special_characters characters,
                                                     bool is_full_kernel)
{
    block_masks found = {};
    __m256i unusual = _mm256_setzero_si256();
    for (int i = 0; i < 64; i += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + i));
        __m256i newlines = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n'));
        __m256i returns = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'));
        __m256i quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(characters.quote));
        __m256i separators =
            newlines | _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(characters.delimiter));
        if (is_full_kernel)
            separators |= _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(characters.other_delimiter));
        unusual |= bytes | quotes | returns;
        found.newlines |= get_byte_mask(newlines) << i;
        found.separators |= get_byte_mask(separators) << i;
        found.quotes |= get_byte_mask(quotes) << i;
        found.returns |= get_byte_mask(returns) << i;
        found.non_ascii |= get_byte_mask(bytes);
    }
    found.unusual = get_byte_mask(unusual);
    return found;
}

/* For each byte value, the indexes of its set bits. */
#define BIT(byte, i)                                                                               \
    ((uint64_t)((byte) >> (i) & 1) * (i) << 8 * __builtin_popcount((byte) % (1 << (i))))
#define BITS(byte)                                                                                 \
    (BIT(byte, 1) | BIT(byte, 2) | BIT(byte, 3) | BIT(byte, 4) | BIT(byte, 5) | BIT(byte, 6) |     \
     BIT(byte, 7))
#define BITS_4(byte) BITS(byte), BITS((byte) + 1), BITS((byte) + 2), BITS((byte) + 3)
#define BITS_16(byte) BITS_4(byte), BITS_4((byte) + 4), BITS_4((byte) + 8), BITS_4((byte) + 12)
#define BITS_64(byte)                                                                              \
    BITS_16(byte), BITS_16((byte) + 16), BITS_16((byte) + 32), BITS_16((byte) + 48)
static const uint64_t set_bits[256] = {BITS_64(0), BITS_64(64), BITS_64(128), BITS_64(192)};

KF_AVX2 KF_ALWAYS_INLINE uint32_t *write_positions_by_table(uint32_t *to, uint64_t bits,
                                                            uint32_t base)
{
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int i = 0; i < 64; i += 8) {
        uint64_t byte = bits >> i & 0xff;
        __m256i offsets = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set_bits[byte]));
        _mm256_storeu_si256((__m256i *)to, _mm256_add_epi32(bases, offsets));
        to += __builtin_popcountll(byte);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
    return to;
}

KF_AVX2 static void index_text_avx2(const kf_dialect *dialect, const char *text, size_t position,
                                    size_t size, size_t min_separators, kf_structural_index *index)
{
    select_and_run_kernel(dialect, text, position, size, min_separators, index, find_masks_avx2,
                          write_positions_by_table);
}
#endif

void kf_index_text(const kf_dialect *dialect, const char *text, size_t position, size_t size,
                   size_t min_separators, kf_structural_index *index)
{
#ifdef KF_AVX2
    if (kf_has_avx2()) {
        index_text_avx2(dialect, text, position, size, min_separators, index);
        return;
    }
#endif
    kf_index_text_scalar(dialect, text, position, size, min_separators, index);
}
