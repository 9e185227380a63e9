#include "ops/aggregate/aggregate_hash_table.h"

#include "data/hash.h"
#include "shuffle/hash_partition.h"

static void set_compaction_threshold(kf_aggregate_hash_table *table)
{
    const kf_arena *heap = &table->states.heap;
    table->compaction_threshold = 2 * heap->bytes + kf_get_max_bucket_bytes(heap->env) / 4;
}

kf_status kf_aggregate_table_init(kf_aggregate_hash_table *table, kf_env *env,
                                  const kf_reduction *reduction)
{
    const kf_schema *partial = reduction->partial;
    size_t keys = reduction->key_count;
    *table = (kf_aggregate_hash_table){.reduction = reduction,
                                       .state_schema =
                                           kf_schema_slice(partial, keys, partial->count - keys),
                                       .scratch.env = env};
    KF_TRY(kf_table_init(&table->states, env, &table->state_schema));
    set_compaction_threshold(table);
    return kf_group_table_init(&table->keys, env, partial, keys);
}

void kf_aggregate_table_free(kf_aggregate_hash_table *table)
{
    kf_group_table_free(&table->keys);
    kf_table_free(&table->states);
    kf_arena_free(&table->scratch);
}

kf_status kf_aggregate_table_clear(kf_aggregate_hash_table *table, size_t expected_keys)
{
    kf_table_clear(&table->states);
    return kf_group_table_clear(&table->keys, expected_keys);
}

size_t kf_aggregate_table_get_size(const kf_aggregate_hash_table *table)
{
    const kf_table *states = &table->states;
    return kf_group_table_get_size(&table->keys) + states->batch.rows * states->row_width +
           states->heap.bytes;
}

static size_t get_schema_index(const kf_aggregate_hash_table *table, const kf_batch *batch)
{
    return batch->schema == table->reduction->partial ? KF_PARTIAL : KF_RAW;
}

static kf_status update_groups(kf_aggregate_hash_table *table, const kf_batch *batch,
                               const uint32_t *groups)
{
    const kf_reduction *reduction = table->reduction;
    kf_table *states = &table->states;
    for (size_t i = 0, column = 0; i < reduction->aggregate_count; i++) {
        const kf_aggregate *aggregate = reduction->aggregates[i];
        kf_aggregate_args args = {states->batch.columns + column, groups, batch->rows,
                                  &states->heap, &table->scratch};
        KF_TRY(get_schema_index(table, batch) == KF_RAW
                   ? aggregate->ops->update(aggregate, &args, batch->columns)
                   : aggregate->ops->merge(aggregate, &args,
                                           batch->columns + reduction->key_count + column));
        column += aggregate->state.count;
    }
    if (states->heap.bytes > table->compaction_threshold) {
        KF_TRY(kf_table_compact(states));
        set_compaction_threshold(table);
    }
    return KF_OK;
}

static kf_status add_groups(kf_aggregate_hash_table *table, const kf_batch *batch, uint32_t *groups)
{
    KF_TRY(kf_group_table_add(&table->keys, batch, nullptr, groups));
    return kf_table_append_zeros(&table->states,
                                 kf_get_group_count(&table->keys) - table->states.batch.rows);
}

kf_status kf_aggregate_table_update(kf_aggregate_hash_table *table, const kf_batch *batch)
{
    uint32_t groups[KF_BATCH_ROWS];
    kf_arena_reset(&table->scratch);
    KF_TRY(add_groups(table, batch, groups));
    return update_groups(table, batch, groups);
}

kf_status kf_aggregate_table_add_global_group(kf_aggregate_hash_table *table)
{
    uint32_t group;
    return add_groups(table, &(kf_batch){.schema = &table->keys.schema, .rows = 1}, &group);
}

kf_status kf_aggregate_table_update_existing(kf_aggregate_hash_table *table, const kf_batch *batch,
                                             kf_shuffle *shuffle, size_t *hit_count)
{
    uint64_t hashes[KF_BATCH_ROWS];
    kf_hash_keys(batch, table->reduction->key_count, hashes);
    uint32_t groups[KF_BATCH_ROWS];
    kf_arena_reset(&table->scratch);
    *hit_count = kf_group_table_find(&table->keys, batch, hashes, groups);
    if (*hit_count == batch->rows)
        return update_groups(table, batch, groups);
    if (*hit_count == 0)
        return kf_shuffle_add_by_hash(shuffle, get_schema_index(table, batch), batch, hashes);

    uint32_t hit_rows[KF_BATCH_ROWS];
    uint32_t miss_rows[KF_BATCH_ROWS];
    uint64_t miss_hashes[KF_BATCH_ROWS];
    size_t hits = *hit_count;
    kf_split_hits_and_misses(groups, batch->rows, hit_rows, miss_rows);
    kf_gather_values(miss_hashes, hashes, miss_rows, batch->rows - hits, sizeof *hashes);
    kf_batch subset;
    KF_TRY(kf_batch_gather(&table->scratch, batch, hit_rows, hits, &subset));
    KF_TRY(update_groups(table, &subset, groups));
    KF_TRY(kf_batch_gather(&table->scratch, batch, miss_rows, batch->rows - hits, &subset));
    return kf_shuffle_add_by_hash(shuffle, get_schema_index(table, batch), &subset, miss_hashes);
}

/* A batch of `schema` with the keys of the groups from `first` on, and their states. */
static kf_status slice_groups(kf_aggregate_hash_table *table, const kf_schema *schema, size_t first,
                              size_t max_rows, kf_batch *batch, kf_batch *states)
{
    size_t count = KF_MIN(max_rows, kf_get_group_count(&table->keys) - first);
    kf_arena_reset(&table->scratch);
    KF_TRY(kf_batch_new(&table->scratch, schema, count, 0, batch));
    KF_TRY(kf_batch_new(&table->scratch, &table->state_schema, count, 0, states));
    kf_batch_slice(&table->keys.keys.batch, first, count, batch->columns);
    kf_batch_slice(&table->states.batch, first, count, states->columns);
    return KF_OK;
}

kf_status kf_aggregate_table_shuffle_states(kf_aggregate_hash_table *table, kf_shuffle *shuffle)
{
    const kf_reduction *reduction = table->reduction;
    for (size_t first = 0; first < kf_get_group_count(&table->keys); first += KF_BATCH_ROWS) {
        kf_batch batch;
        kf_batch states;
        KF_TRY(slice_groups(table, reduction->partial, first, KF_BATCH_ROWS, &batch, &states));
        memcpy(batch.columns + reduction->key_count, states.columns,
               states.schema->count * sizeof(kf_column));
        uint64_t hashes[KF_BATCH_ROWS];
        kf_hash_keys(&batch, reduction->key_count, hashes);
        KF_TRY(kf_shuffle_add_by_hash(shuffle, KF_PARTIAL, &batch, hashes));
    }
    return KF_OK;
}

kf_status kf_aggregate_table_push_results(kf_aggregate_hash_table *table, size_t partition,
                                          kf_consumer *consumer)
{
    const kf_reduction *reduction = table->reduction;
    size_t max_rows = kf_get_batch_capacity(consumer->env, reduction->output);
    for (size_t first = 0; first < kf_get_group_count(&table->keys); first += max_rows) {
        kf_batch batch;
        kf_batch states;
        KF_TRY(slice_groups(table, reduction->output, first, max_rows, &batch, &states));
        batch.partition = partition;
        const kf_column *state = states.columns;
        kf_column *result = batch.columns + reduction->key_count;
        for (size_t i = 0; i < reduction->aggregate_count; i++) {
            const kf_aggregate *aggregate = reduction->aggregates[i];
            KF_TRY(aggregate->ops->finish(aggregate, state, batch.rows, &table->scratch, result));
            state += aggregate->state.count;
            result += aggregate->result.count;
        }
        KF_TRY(kf_push_batch(consumer, &batch));
    }
    return KF_OK;
}
