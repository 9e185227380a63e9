/* Open addressing with linear probing: a slot contains a group index plus one, and hashes[] the
 * group's full hash. Probing compares only hashes. Keys are then verified a column at a time. If
 * two keys have the same hash, the later one is stored under a rehash of that hash.
 *
 * Whenever the slots are rebuilt, integer keys get a direct index instead if it is at most twice as
 * large. */
#include "hash_table/group_hash_table.h"

#include "data/compare.h"
#include "data/hash.h"
#include "data/selection_vector.h"

/* smaller tables use a lower load factor, for fewer collisions */
constexpr int SPARSE_SLOTS = 1 << 18;

static uint32_t *get_slots(const kf_group_hash_table *table)
{
    return (uint32_t *)table->slots.data;
}

/* Entry 0 corresponds to an empty slot. */
static uint64_t *get_hashes(const kf_group_hash_table *table)
{
    return (uint64_t *)table->hashes.data;
}

static size_t choose_slot_count(size_t keys)
{
    size_t slots = 64;
    while (slots < keys * (slots < SPARSE_SLOTS ? 6 : 2))
        slots *= 2;
    return slots;
}

static kf_status set_slot_count(kf_group_hash_table *table, size_t count)
{
    uint32_t *slots = kf_buffer_reuse(table->keys.heap.env, &table->slots, count * sizeof *slots);
    if (!slots)
        return KF_ENOMEM;
    memset(slots, 0, count * sizeof *slots);
    table->slot_count = count;
    uint64_t *hashes = get_hashes(table);
    if (table->is_direct) /* a direct index has no nulls, so these hashes are distinct */
        kf_hash_keys(&table->keys.batch, 1, hashes + 1);
    table->is_direct = false;
    for (size_t entry = 1; entry <= kf_get_group_count(table); entry++) {
        size_t slot = hashes[entry] & (count - 1);
        while (slots[slot])
            slot = (slot + 1) & (count - 1);
        slots[slot] = (uint32_t)entry;
    }
    return KF_OK;
}

static kf_status build_direct_index(kf_group_hash_table *table, kf_key_range range, size_t count)
{
    table->direct = (kf_direct_index){
        kf_buffer_reuse(table->keys.heap.env, &table->slots, (count + 1) * sizeof(uint32_t)), count,
        0};
    if (!table->direct.slots)
        return KF_ENOMEM;
    kf_direct_index_build(&table->direct, range, &table->keys.batch);
    table->is_direct = true;
    return KF_OK;
}

static size_t get_max_direct_slots(size_t hashed_slots)
{
    return KF_MIN(2 * hashed_slots, INT32_MAX);
}

static bool fits_direct_index(kf_key_range range, size_t hashed_slots)
{
    return kf_get_key_range_width(range) < get_max_direct_slots(hashed_slots) / 8 * 7;
}

bool kf_can_index_directly(kf_key_range range, size_t keys)
{
    return fits_direct_index(range, choose_slot_count(keys));
}

kf_status kf_group_table_init(kf_group_hash_table *table, kf_env *env, const kf_schema *schema,
                              size_t key_count)
{
    *table = (kf_group_hash_table){.schema = kf_schema_slice(schema, 0, key_count)};
    table->has_numeric_key = key_count == 1 && kf_is_scalar(schema->fields[0].type) &&
                             !kf_is_text(schema->fields[0].type.kind);
    KF_TRY(kf_table_init(&table->keys, env, &table->schema));
    KF_TRY(kf_buffer_append(env, &table->hashes, &(uint64_t){}, sizeof(uint64_t)));
    return kf_group_table_clear(table, 0);
}

void kf_group_table_free(kf_group_hash_table *table)
{
    kf_buffer_free(table->keys.heap.env, &table->slots);
    kf_buffer_free(table->keys.heap.env, &table->hashes);
    kf_table_free(&table->keys);
}

kf_status kf_group_table_clear(kf_group_hash_table *table, size_t expected_keys)
{
    kf_table_clear(&table->keys);
    table->slot_count = choose_slot_count(expected_keys);
    /* An index without slots defers the choice to the first batch. */
    return kf_is_integer_key(&table->schema, table->schema.count)
               ? build_direct_index(table, (kf_key_range){}, 0)
               : set_slot_count(table, table->slot_count);
}

static kf_status reserve_hashes(kf_group_hash_table *table, size_t rows)
{
    size_t stored_count = (table->is_direct ? 1 : kf_get_group_count(table) + 1);
    table->hashes.size = stored_count * sizeof(uint64_t);
    return kf_buffer_reserve(table->keys.heap.env, &table->hashes,
                             (kf_get_group_count(table) + 2 + rows - stored_count) *
                                 sizeof(uint64_t));
}

/* Rebuilds the slots for the existing keys and those of the batch. `slots` is the count that
 * hashing would need. */
static kf_status rebuild_slots(kf_group_hash_table *table, const kf_batch *batch, size_t slots)
{
    if (kf_is_integer_key(&table->schema, table->schema.count)) {
        kf_key_range range = {};
        kf_extend_key_range(&range, batch);
        kf_extend_key_range(&range, &table->keys.batch);
        /* A range that has grown once is likely to grow again. */
        uint64_t range_width = kf_get_key_range_width(range);
        uint64_t margin = table->is_direct && table->direct.count ? range_width : range_width / 8;
        table->slot_count = slots;
        if (fits_direct_index(range, slots))
            return build_direct_index(
                table, range, KF_MIN(range_width + margin + 2, get_max_direct_slots(slots)));
    }
    KF_TRY(reserve_hashes(table, batch->rows));
    return set_slot_count(table, slots);
}

/* Afterwards there is a slot for every key of the batch, in the direct index or the hash table. */
static kf_status reserve_slots(kf_group_hash_table *table, const kf_batch *batch)
{
    size_t keys = kf_get_group_count(table);
    size_t slots = table->slot_count;
    bool has_capacity =
        keys * (slots < SPARSE_SLOTS ? 4 : 2) <= slots && keys + batch->rows <= slots / 4 * 3;
    if (has_capacity && !table->is_direct)
        return reserve_hashes(table, batch->rows);
    return rebuild_slots(table, batch,
                         has_capacity ? slots
                                      : KF_MAX(choose_slot_count(keys + batch->rows), 2 * slots));
}

/* The slot that contains `hash`, or the empty slot in which to insert it. */
KF_ALWAYS_INLINE size_t find_slot(const uint32_t *slots, const uint64_t *stored_hashes, size_t mask,
                                  uint64_t hash)
{
    size_t slot = hash & mask;
    while (__builtin_expect(
        ((stored_hashes[slots[slot]] ^ hash) & -(uint64_t)(slots[slot] != 0)) != 0, 0))
        slot = (slot + 1) & mask;
    return slot;
}

/* Sets each row's group to that of its home slot, unverified, or to KF_NO_ROW. */
static void read_first_slots(const kf_group_hash_table *table, const uint64_t *hashes, size_t rows,
                             uint32_t *restrict groups)
{
    const uint32_t *slots = get_slots(table);
    size_t mask = table->slot_count - 1;
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++)
        groups[i] = slots[hashes[i] & mask] - 1;
}

/* Selects the rows that their home slot does not resolve. */
KF_ALWAYS_INLINE size_t select_unresolved(const uint64_t *stored_hashes, const uint64_t *hashes,
                                          const uint32_t *groups, size_t rows, uint32_t *unresolved,
                                          bool inserts)
{
    uint8_t flags[KF_BATCH_ROWS];
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++)
        flags[i] = stored_hashes[(uint32_t)(groups[i] + 1)] != hashes[i];
    for (size_t i = 0; i < rows; i++)
        flags[i] =
            inserts ? flags[i] | (groups[i] == KF_NO_ROW) : flags[i] & (groups[i] != KF_NO_ROW);
    return kf_select_rows(flags, rows, unresolved);
}

/* Looks up the hashes and, if `inserts`, inserts new ones and lists their rows in `new_rows`.
 * Returns the number inserted. Most rows are resolved by loops without dependencies between
 * rows. */
KF_ALWAYS_INLINE size_t probe_hashes(const kf_group_hash_table *table, const uint64_t *hashes,
                                     size_t rows, uint32_t *restrict groups,
                                     uint32_t *restrict new_rows, bool inserts)
{
    uint32_t *slots = get_slots(table);
    uint64_t *stored_hashes = get_hashes(table);
    size_t mask = table->slot_count - 1;
    uint32_t first = (uint32_t)kf_get_group_count(table) + 1;
    uint32_t next = first;
    read_first_slots(table, hashes, rows, groups);
    uint32_t unresolved[KF_BATCH_ROWS];
    size_t count = select_unresolved(stored_hashes, hashes, groups, rows, unresolved, inserts);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = unresolved[i];
        size_t slot = find_slot(slots, stored_hashes, mask, hashes[row]);
        if (inserts && slots[slot] == 0) {
            stored_hashes[next] = hashes[row];
            new_rows[next - first] = row;
            slots[slot] = next++;
        }
        groups[row] = slots[slot] - 1;
    }
    return next - first;
}

static size_t probe_to_add(kf_group_hash_table *table, const uint64_t *hashes, size_t rows,
                           uint32_t *groups, uint32_t *new_rows)
{
    return probe_hashes(table, hashes, rows, groups, new_rows, true);
}

/* Returns how many rows have a group. */
static size_t probe_to_find(const kf_group_hash_table *table, const uint64_t *hashes, size_t rows,
                            uint32_t *groups)
{
    probe_hashes(table, hashes, rows, groups, nullptr, false);
    uint32_t found = 0;
    for (size_t i = 0; i < rows; i++)
        found += groups[i] != KF_NO_ROW;
    return found;
}

static bool are_hashes_injective(const kf_group_hash_table *table, const kf_batch *batch)
{
    return table->has_numeric_key && !batch->columns[0].nulls &&
           !table->keys.batch.columns[0].nulls;
}

/* Whether the key of any record from `first` on differs from its group's. KF_NO_ROW is skipped. */
static bool any_key_differs(const kf_group_hash_table *table, const kf_batch *batch, size_t first,
                            size_t rows, const uint32_t *groups)
{
    uint8_t differs[KF_BATCH_ROWS];
    memset(differs, 0, rows);
    for (size_t field = 0; field < table->schema.count; field++) {
        kf_type type = table->schema.fields[field].type;
        kf_flag_unequal_values(type,
                               kf_column_slice(batch->columns[field], kf_type_width(type), first),
                               table->keys.batch.columns[field], groups, rows, differs);
    }
    return memchr(differs, 1, rows) != nullptr;
}

/* Rehashes one record past the other keys that have its hash. Returns the hash under which it is
 * stored. */
static uint64_t resolve_collision(const kf_group_hash_table *table, const kf_batch *batch,
                                  size_t row, uint64_t hash, uint32_t *group)
{
    while (probe_to_find(table, &hash, 1, group) && any_key_differs(table, batch, row, 1, group))
        hash = kf_mix_hash(hash + 1);
    return hash;
}

static kf_status add_row_by_row(kf_group_hash_table *table, const kf_batch *batch,
                                const uint64_t *hashes, uint32_t *groups)
{
    for (uint32_t row = 0; row < batch->rows; row++) {
        uint64_t hash = resolve_collision(table, batch, row, hashes[row], &groups[row]);
        uint32_t new_rows;
        if (probe_to_add(table, &hash, 1, &groups[row], &new_rows))
            KF_TRY(kf_table_append_rows(&table->keys, batch, &row, 1));
    }
    return KF_OK;
}

/* Removes in reverse insertion order, which restores the linear probe sequences. */
static void undo_last_inserts(kf_group_hash_table *table, size_t count)
{
    const uint64_t *stored_hashes = get_hashes(table);
    for (; count > 0; count--, table->keys.batch.rows--)
        get_slots(table)[find_slot(get_slots(table), stored_hashes, table->slot_count - 1,
                                   stored_hashes[kf_get_group_count(table)])] = 0;
}

static const uint64_t *get_or_compute_hashes(const kf_group_hash_table *table,
                                             const kf_batch *batch, const uint64_t *precomputed,
                                             uint64_t *workspace)
{
    if (!precomputed)
        kf_hash_keys(batch, table->schema.count, workspace);
    return precomputed ? precomputed : workspace;
}

static kf_status add_by_hash(kf_group_hash_table *table, const kf_batch *batch,
                             const uint64_t *hashes, uint32_t *groups)
{
    uint64_t workspace[KF_BATCH_ROWS];
    uint32_t new_rows[KF_BATCH_ROWS];
    hashes = get_or_compute_hashes(table, batch, hashes, workspace);
    size_t added = probe_to_add(table, hashes, batch->rows, groups, new_rows);
    if (added)
        KF_TRY(kf_table_append_rows(&table->keys, batch, new_rows, added));
    if (are_hashes_injective(table, batch) ||
        !any_key_differs(table, batch, 0, batch->rows, groups))
        return KF_OK;
    undo_last_inserts(table, added);
    return add_row_by_row(table, batch, hashes, groups);
}

kf_status kf_group_table_add(kf_group_hash_table *table, const kf_batch *batch,
                             const uint64_t *hashes, uint32_t *groups)
{
    size_t keys = kf_get_group_count(table);
    if (table->schema.count == 0 && keys == 1) {
        memset(groups, 0, batch->rows * sizeof *groups);
        return KF_OK;
    }
    if (keys + batch->rows >= INT32_MAX)
        return kf_fail(table->keys.heap.env, KF_ENOMEM, "more than %d keys in one table",
                       INT32_MAX);
    uint32_t new_rows[KF_BATCH_ROWS];
    size_t added = SIZE_MAX;
    if (table->is_direct)
        added = kf_direct_index_add(&table->direct, batch, keys, groups, new_rows);
    if (added == SIZE_MAX) {
        KF_TRY(reserve_slots(table, batch));
        if (!table->is_direct)
            return add_by_hash(table, batch, hashes, groups);
        added = kf_direct_index_add(&table->direct, batch, keys, groups, new_rows);
    }
    return added ? kf_table_append_rows(&table->keys, batch, new_rows, added) : KF_OK;
}

size_t kf_group_table_find(const kf_group_hash_table *table, const kf_batch *batch,
                           const uint64_t *hashes, uint32_t *groups)
{
    if (table->is_direct)
        return kf_direct_index_find(&table->direct, batch, groups);
    uint64_t workspace[KF_BATCH_ROWS];
    hashes = get_or_compute_hashes(table, batch, hashes, workspace);
    size_t found = probe_to_find(table, hashes, batch->rows, groups);
    if (found == 0 || are_hashes_injective(table, batch) ||
        !any_key_differs(table, batch, 0, batch->rows, groups))
        return found;
    found = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        resolve_collision(table, batch, row, hashes[row], &groups[row]);
        found += groups[row] != KF_NO_ROW;
    }
    return found;
}

void kf_split_hits_and_misses(uint32_t *groups, size_t rows, uint32_t *restrict hits,
                              uint32_t *restrict misses)
{
    for (size_t i = 0, found = 0; i < rows; i++) {
        uint32_t group = groups[i];
        hits[found] = misses[i - found] = (uint32_t)i;
        groups[found] = group;
        found += group != KF_NO_ROW;
    }
}

void kf_order_by_group(const uint32_t *groups, size_t rows, size_t group_count,
                       uint32_t *restrict starts, uint32_t *restrict order)
{
    memset(starts, 0, (group_count + 2) * sizeof *starts);
    for (size_t i = 0; i < rows; i++)
        starts[groups[i] + 2]++;
    for (size_t group = 2; group <= group_count; group++)
        starts[group] += starts[group - 1];
    for (size_t i = 0; i < rows; i++)
        order[starts[groups[i] + 1]++] = (uint32_t)i;
}
