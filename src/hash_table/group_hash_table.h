/* A hash table that maps distinct keys to group indices, numbered from 0 in order of first
 * appearance. */
#ifndef KF_HASH_TABLE_GROUP_HASH_TABLE_H
#define KF_HASH_TABLE_GROUP_HASH_TABLE_H

#include "base/buffer.h"
#include "data/table.h"
#include "hash_table/direct_index.h"

typedef struct kf_group_hash_table {
    kf_schema schema;
    kf_table keys; /* row g is the key of group g */
    kf_buffer slots;
    kf_buffer hashes;
    size_t slot_count;      /* that hashing uses, or would use */
    kf_direct_index direct; /* uses `slots` if is_direct */
    bool is_direct;
    bool
        has_numeric_key; /* a single number: equal hashes then imply equal keys, except for nulls */
} kf_group_hash_table;

/* The key is the first `key_count` fields of `schema`. The table must not move. Freeing is
 * idempotent, and safe after a failure or on a zeroed table. */
kf_status kf_group_table_init(kf_group_hash_table *table, kf_env *env, const kf_schema *schema,
                              size_t key_count);
void kf_group_table_free(kf_group_hash_table *table);

/* Removes all keys, and sizes the table for about `expected_keys`. */
kf_status kf_group_table_clear(kf_group_hash_table *table, size_t expected_keys);

/* Sets each record's group, inserting new keys. Here and below, `hashes` are from kf_hash_keys(),
 * or nullptr to compute them; and a batch has at most KF_BATCH_ROWS records. */
kf_status kf_group_table_add(kf_group_hash_table *table, const kf_batch *batch,
                             const uint64_t *hashes, uint32_t *groups);

/* Sets each record's group, or KF_NO_ROW. Returns the number of records found. */
size_t kf_group_table_find(const kf_group_hash_table *table, const kf_batch *batch,
                           const uint64_t *hashes, uint32_t *groups);

/* Lists the rows that have a group in `hits` and the others in `misses`, and compacts `groups` to
 * match `hits`. */
void kf_split_hits_and_misses(uint32_t *groups, size_t rows, uint32_t *hits, uint32_t *misses);

/* Whether a table that expects `keys` keys in `range` will use direct addressing. */
bool kf_can_index_directly(kf_key_range range, size_t keys);

/* Stable counting sort of rows by group: group g's rows are order[starts[g]] up to order[starts[g +
 * 1]]. `starts` needs group_count + 2 entries. */
void kf_order_by_group(const uint32_t *groups, size_t rows, size_t group_count, uint32_t *starts,
                       uint32_t *order);

static inline size_t kf_get_group_count(const kf_group_hash_table *table)
{
    return table->keys.batch.rows;
}

static inline size_t kf_group_table_get_size(const kf_group_hash_table *table)
{
    size_t hashed =
        kf_get_group_count(table) * sizeof(uint64_t) + table->slot_count * sizeof(uint32_t);
    return kf_table_get_size(&table->keys) +
           (table->is_direct ? table->direct.count * sizeof(uint32_t) : hashed);
}

#endif
