/* The table of a hash aggregation: a group hash table and the aggregates' states. */
#ifndef KF_OPS_AGGREGATE_AGGREGATE_HASH_TABLE_H
#define KF_OPS_AGGREGATE_AGGREGATE_HASH_TABLE_H

#include "hash_table/group_hash_table.h"
#include "ops/aggregate/aggregate.h"
#include "shuffle/shuffle.h"

/* The schema indices of a reduction's shuffle. */
enum {
    KF_RAW,    /* input records */
    KF_PARTIAL /* the key, then every aggregate's state */
};

typedef struct kf_reduction {
    size_t key_count;
    kf_aggregate *const *aggregates;
    size_t aggregate_count;
    const kf_schema *partial;
    const kf_schema *output;
} kf_reduction;

typedef struct kf_aggregate_hash_table {
    const kf_reduction *reduction;
    kf_group_hash_table keys;
    kf_schema state_schema;
    kf_table states;
    size_t compaction_threshold;
    kf_arena scratch;
} kf_aggregate_hash_table;

/* The table must not move. Freeing is idempotent, and safe after a failure or on a zeroed table. */
kf_status kf_aggregate_table_init(kf_aggregate_hash_table *table, kf_env *env,
                                  const kf_reduction *reduction);
void kf_aggregate_table_free(kf_aggregate_hash_table *table);

kf_status kf_aggregate_table_clear(kf_aggregate_hash_table *table, size_t expected_keys);

size_t kf_aggregate_table_get_size(const kf_aggregate_hash_table *table);

/* Aggregates a batch of raw records or of partial states. */
kf_status kf_aggregate_table_update(kf_aggregate_hash_table *table, const kf_batch *batch);

/* Aggregates the records whose keys are already in the table, and counts them. The others are added
 * to `shuffle`. */
kf_status kf_aggregate_table_update_existing(kf_aggregate_hash_table *table, const kf_batch *batch,
                                             kf_shuffle *shuffle, size_t *hit_count);

/* Creates the single group of a global aggregate (no key). */
kf_status kf_aggregate_table_add_global_group(kf_aggregate_hash_table *table);

kf_status kf_aggregate_table_shuffle_states(kf_aggregate_hash_table *table, kf_shuffle *shuffle);
kf_status kf_aggregate_table_push_results(kf_aggregate_hash_table *table, size_t partition,
                                          kf_consumer *consumer);

#endif
