/* Direct addressing (perfect hashing) for integer keys from a small range, such as IDs, codes and
 * dates: one slot for each value in the range. */
#ifndef KF_HASH_TABLE_DIRECT_INDEX_H
#define KF_HASH_TABLE_DIRECT_INDEX_H

#include "data/column.h"

/* The minimum and maximum of a set of keys, as order-preserving words. All zeros is the empty
 * range, and the union of ranges is the maximum of each member. */
typedef struct kf_key_range {
    uint64_t inverted_min, max;
} kf_key_range;

/* Whether the first `key_count` fields are a key that can be addressed directly. */
bool kf_is_integer_key(const kf_schema *schema, size_t key_count);

/* Extends `range` by the first field of any number of records. A null makes the range unbounded. */
void kf_extend_key_range(kf_key_range *range, const kf_batch *records);

/* The maximum minus the minimum. */
static inline uint64_t kf_get_key_range_width(kf_key_range range)
{
    return range.max < ~range.inverted_min ? 0 : range.max - ~range.inverted_min;
}

/* A slot contains a group index plus one. A sentinel slot follows the last, and is always 0. */
typedef struct kf_direct_index {
    uint32_t *slots;
    size_t count;
    uint64_t first_key; /* the key of slot 0, widened */
} kf_direct_index;

/* Centres the slots on `range`, and fills them from `keys`, which are distinct; row g is group
 * g. */
void kf_direct_index_build(kf_direct_index *index, kf_key_range range, const kf_batch *keys);

/* Sets each record's group, or KF_NO_ROW. Returns the number of records found. */
size_t kf_direct_index_find(const kf_direct_index *index, const kf_batch *batch, uint32_t *groups);

/* Sets each record's group. New keys are numbered from `group_count`, and their rows are listed in
 * `new_rows`. Returns their number; or SIZE_MAX, with nothing changed, if a key is out of range. */
size_t kf_direct_index_add(kf_direct_index *index, const kf_batch *batch, size_t group_count,
                           uint32_t *groups, uint32_t *new_rows);

#endif
