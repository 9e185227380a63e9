/* A key of one number hashes to kf_mix_hash() of its value, a bijection, so equal hashes imply
 * equal keys. Changing any hash requires a new KF_HASH_VERSION. */
#include "data/hash.h"
#include "data/compare.h"

#include "base/cpu.h"
#include "data/cast.h"
#include "data/varlen.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const uint64_t null_digest = UINT64_C(0x9e3779b97f4a7c15);

/* These bytes do not occur in UTF-8, so no text produces a zero factor. */
static const uint64_t salts[] = {UINT64_C(0xff2d358dccaa6c78), UINT64_C(0xfe8bb84b93962eac),
                                 UINT64_C(0xfd4b33a62ed433d4), UINT64_C(0xfc4d5a2da51de1aa),
                                 UINT64_C(0xfba0761d6478bd64), UINT64_C(0xfae7037ed1a0b428)};

static inline uint64_t fold_block(const void *block, const uint64_t *salt)
{
    uint64_t halves[2];
    memcpy(halves, block, sizeof halves);
    unsigned __int128 product = (unsigned __int128)(halves[0] ^ salt[0]) * (halves[1] ^ salt[1]);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static void digest_strings(const kf_string *strings, size_t count, uint64_t *restrict digests)
{
    uint64_t any_long = 0;
    for (size_t i = 0; i < count; i++) {
        digests[i] = fold_block(&strings[i], salts);
        any_long |= strings[i].words[1];
    }
    uint16_t rows[KF_BATCH_ROWS];
    size_t long_count = any_long >> 63 ? kf_find_long_strings(strings, count, rows) : 0;
    for (size_t i = 0; i < long_count; i++) {
        const char *data = strings[rows[i]].borrowed;
        size_t size = kf_get_string_varlen_size(&strings[rows[i]]);
        digests[rows[i]] =
            size > KF_MAX_MEDIUM_STRING
                ? XXH3_64bits(data, size)
                : size + fold_block(data, salts) +
                      fold_block(data + kf_get_middle_block_offset(size), salts + 2) +
                      fold_block(data + size - 16, salts + 4);
    }
}

static uint64_t digest_sequence(kf_type item, kf_column items, size_t count);

/* Computes a 64-bit digest of each of at most KF_BATCH_ROWS values. Returns `digests`, or the
 * column's values if they are their digests. */
static const uint64_t *digest_values(kf_type type, kf_column column, size_t count,
                                     uint64_t *digests)
{
    if (type.depth) {
        const kf_list *lists = column.values;
        for (size_t i = 0; i < count; i++)
            digests[i] = digest_sequence(kf_get_item_type(type), lists[i].items, lists[i].count);
    } else if (type.length) {
        size_t width = kf_type_width(type);
        for (size_t i = 0; i < count; i++)
            digests[i] = digest_sequence(
                kf_make_scalar_type(type.kind),
                (kf_column){kf_get_value_pointer(column, width, i), nullptr}, type.length);
    } else if (kf_is_text(type.kind)) {
        digest_strings(column.values, count, digests);
    } else if (kf_is_float(kf_get_physical_kind(type.kind))) {
        kf_normalize_numbers(type.kind, column.values, count, digests);
    } else if (kf_type_width(type) == sizeof *digests && !column.nulls) {
        return column.values;
    } else {
        kf_widen_numbers(type.kind, column.values, count, digests);
    }
    for (size_t i = 0; column.nulls && i < count; i++)
        digests[i] = column.nulls[i] ? null_digest : digests[i];
    return digests;
}

static uint64_t digest_sequence(kf_type item, kf_column items, size_t count)
{
    uint64_t hash = count;
    uint64_t workspace[64];
    for (size_t first = 0; first < count; first += KF_COUNT_OF(workspace)) {
        size_t chunk_size = KF_MIN(count - first, KF_COUNT_OF(workspace));
        const uint64_t *digests = digest_values(
            item, kf_column_slice(items, kf_type_width(item), first), chunk_size, workspace);
        for (size_t i = 0; i < chunk_size; i++)
            hash = kf_mix_hash(hash) + digests[i];
    }
    return hash;
}

KF_ALWAYS_INLINE void combine_hashes(const uint64_t *digests, size_t count, bool is_first,
                                     uint64_t *restrict hashes)
{
    if (is_first)
        for (size_t i = 0; i < count; i++)
            hashes[i] = kf_mix_hash(digests[i]);
    else
        for (size_t i = 0; i < count; i++)
            hashes[i] = kf_mix_hash(hashes[i] + digests[i]);
}
KF_DEFINE_AVX2_CLONE(void, combine_hashes,
                     (const uint64_t *digests, size_t count, bool is_first, uint64_t *hashes),
                     digests, count, is_first, hashes)

void kf_hash_keys(const kf_batch *batch, size_t key_count, uint64_t *hashes)
{
    uint64_t workspace[KF_BATCH_ROWS];
    if (key_count == 0)
        memset(hashes, 0, batch->rows * sizeof *hashes);
    for (size_t field = 0; field < key_count; field++)
        for (size_t first = 0; first < batch->rows; first += KF_BATCH_ROWS) {
            kf_type type = batch->schema->fields[field].type;
            size_t count = KF_MIN(batch->rows - first, KF_BATCH_ROWS);
            kf_column column = kf_column_slice(batch->columns[field], kf_type_width(type), first);
            const uint64_t *digests = digest_values(type, column, count, workspace);
            KF_DISPATCH(combine_hashes, digests, count, field == 0, hashes + first);
        }
}
