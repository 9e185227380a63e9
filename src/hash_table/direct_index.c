#include "hash_table/direct_index.h"

#include "base/cpu.h"
#include "data/cast.h"

#define SIGN_BIT (UINT64_C(1) << 63)

static kf_kind get_key_kind(const kf_batch *records)
{
    return records->schema->fields[0].type.kind;
}

bool kf_is_integer_key(const kf_schema *schema, size_t key_count)
{
    return key_count == 1 && kf_is_scalar(schema->fields[0].type) &&
           kf_is_integer(kf_get_physical_kind(schema->fields[0].type.kind));
}

/* The keys from row `first` as 64-bit values: in `workspace`, or in the column if already
 * 64-bit. */
static const uint64_t *widen_keys(const kf_batch *records, size_t first, size_t count,
                                  uint64_t *workspace)
{
    size_t width = kf_type_width(records->schema->fields[0].type);
    const void *values = kf_get_value_pointer(records->columns[0], width, first);
    if (width == sizeof *workspace)
        return values;
    kf_widen_numbers(get_key_kind(records), values, count, workspace);
    return workspace;
}

void kf_extend_key_range(kf_key_range *range, const kf_batch *records)
{
    const uint8_t *nulls = records->columns[0].nulls;
    if (nulls && memchr(nulls, 1, records->rows))
        *range = (kf_key_range){UINT64_MAX, UINT64_MAX};
    uint64_t workspace[KF_BATCH_ROWS];
    for (size_t first = 0; first < records->rows && kf_get_key_range_width(*range) <= UINT32_MAX;
         first += KF_BATCH_ROWS) {
        size_t count = KF_MIN(records->rows - first, KF_BATCH_ROWS);
        const uint64_t *keys = widen_keys(records, first, count, workspace);
        kf_key_range extended = *range;
        for (size_t i = 0; i < count; i++) {
            extended.inverted_min = KF_MAX(extended.inverted_min, ~(keys[i] ^ SIGN_BIT));
            extended.max = KF_MAX(extended.max, keys[i] ^ SIGN_BIT);
        }
        *range = extended;
    }
}

/* Computes each key's slot, or the sentinel slot if it is out of range. Returns whether any was. */
KF_ALWAYS_INLINE bool compute_slots(const kf_direct_index *index, const uint64_t *keys,
                                    size_t count, uint32_t *restrict slot_indices)
{
    uint64_t first = index->first_key;
    uint32_t sentinel_slot = (uint32_t)index->count;
    uint32_t max_slot = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = keys[i] - first;
        uint32_t slot = (uint32_t)distance | -(uint32_t)((uint32_t)(distance >> 32) != 0);
        slot_indices[i] = KF_MIN(slot, sentinel_slot);
        max_slot = KF_MAX(max_slot, slot);
    }
    return max_slot >= sentinel_slot;
}
KF_DEFINE_AVX2_CLONE(bool, compute_slots,
                     (const kf_direct_index *index, const uint64_t *keys, size_t count,
                      uint32_t *slot_indices),
                     index, keys, count, slot_indices)

static bool compute_row_slots(const kf_direct_index *index, const kf_batch *records, size_t first,
                              size_t count, uint32_t *slot_indices)
{
    uint64_t workspace[KF_BATCH_ROWS];
    const uint64_t *keys = widen_keys(records, first, count, workspace);
    bool any_outside = KF_DISPATCH(compute_slots, index, keys, count, slot_indices);
    const uint8_t *nulls = records->columns[0].nulls;
    for (size_t i = 0; nulls && i < count; i++) {
        slot_indices[i] = nulls[first + i] ? (uint32_t)index->count : slot_indices[i];
        any_outside |= nulls[first + i];
    }
    return any_outside;
}

void kf_direct_index_build(kf_direct_index *index, kf_key_range range, const kf_batch *keys)
{
    index->first_key =
        (~range.inverted_min ^ SIGN_BIT) - (index->count - kf_get_key_range_width(range)) / 2;
    memset(index->slots, 0, (index->count + 1) * sizeof *index->slots);
    uint32_t slot_indices[KF_BATCH_ROWS];
    for (size_t first = 0; first < keys->rows; first += KF_BATCH_ROWS) {
        size_t count = KF_MIN(keys->rows - first, KF_BATCH_ROWS);
        compute_row_slots(index, keys, first, count, slot_indices);
        for (size_t i = 0; i < count; i++)
            index->slots[slot_indices[i]] = (uint32_t)(first + i + 1);
    }
}

static size_t read_slots(const kf_direct_index *index, const uint32_t *slot_indices, size_t count,
                         uint32_t *restrict groups)
{
    kf_gather_values(groups, index->slots, slot_indices, count, sizeof *groups);
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += groups[i]-- != 0;
    return found;
}

size_t kf_direct_index_find(const kf_direct_index *index, const kf_batch *batch, uint32_t *groups)
{
    uint32_t slot_indices[KF_BATCH_ROWS];
    compute_row_slots(index, batch, 0, batch->rows, slot_indices);
    return read_slots(index, slot_indices, batch->rows, groups);
}

size_t kf_direct_index_add(kf_direct_index *index, const kf_batch *batch, size_t group_count,
                           uint32_t *groups, uint32_t *new_rows)
{
    uint32_t slot_indices[KF_BATCH_ROWS];
    size_t rows = batch->rows;
    if (compute_row_slots(index, batch, 0, rows, slot_indices))
        return SIZE_MAX;
    if (read_slots(index, slot_indices, rows, groups) == rows)
        return 0;
    uint32_t *slots = index->slots;
    uint32_t added = 0;
    for (size_t i = 0; i < rows; i++) {
        uint32_t existing = slots[slot_indices[i]];
        uint32_t entry =
            existing | ((uint32_t)(group_count + added + 1) & -(uint32_t)(existing == 0));
        slots[slot_indices[i]] = entry;
        groups[i] = entry - 1;
        new_rows[added] = (uint32_t)i;
        added += existing == 0;
    }
    return added;
}
