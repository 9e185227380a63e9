/* Random access to a cached dataset, for callers that pull records, as iterators do. */
#include "plan/context.h"
#include "plan/materialize.h"
#include "storage/serialized_batch.h"

#include <keyfold/batches.h>

#include <stdlib.h>

typedef struct index_entry {
    uint64_t first_row;
    size_t block_index, offset, size;
} index_entry;

static kf_status build_index(kf_spool *spool, kf_buffer *index)
{
    uint64_t row_count = 0;
    for (size_t block = 0; block < kf_spool_count_blocks(spool); block++)
        for (size_t offset = 0; offset < kf_spool_get_block_size(spool, block);) {
            kf_serialized_batch header;
            KF_TRY(kf_spool_read(spool, block, offset, &header, sizeof header));
            index_entry entry = {row_count, block, offset, header.size};
            KF_TRY(kf_buffer_append(spool->env, index, &entry, sizeof entry));
            row_count += header.rows;
            offset += header.size;
        }
    return KF_OK;
}

static index_entry find_entry(const kf_buffer *index, uint64_t row)
{
    const index_entry *entries = (const index_entry *)index->data;
    size_t low = 0, high = index->size / sizeof *entries;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(entries[middle].first_row <= row ? &low : &high) = middle;
    }
    return entries[low];
}

/* The block holds the batch, its columns, and a copy of the serialized batch. */
static kf_status copy_batch(kf_batch_store *store, index_entry entry, uint64_t row,
                            kf_batch **result)
{
    size_t prefix_size =
        kf_align_to_16(sizeof(kf_batch) + store->schema->count * sizeof(kf_column));
    kf_batch *batch = malloc(prefix_size + entry.size);
    if (!batch)
        return kf_fail(store->spool.env, KF_ENOMEM, "out of memory reading %zu cached bytes",
                       entry.size);
    kf_serialized_batch *serialized = (kf_serialized_batch *)((char *)batch + prefix_size);
    kf_status status =
        kf_spool_read(&store->spool, entry.block_index, entry.offset, serialized, entry.size);
    if (status != KF_OK) {
        free(batch);
        return status;
    }
    kf_batch all_rows = {store->schema, (kf_column *)(batch + 1), 0, serialized->tag};
    kf_deserialize_batch(serialized, &all_rows, nullptr);
    size_t first = row - entry.first_row;
    *batch = kf_batch_slice(&all_rows, first, all_rows.rows - first, all_rows.columns);
    *result = batch;
    return KF_OK;
}

static kf_status read_batch(kf_env *env, kf_materialized *cache, uint64_t row, kf_batch **batch)
{
    if (!cache || !cache->is_cache)
        return kf_fail(env, KF_EUSAGE,
                       "kf_read_cached() needs a dataset that an action has cached");
    if (row >= cache->store.rows)
        return KF_OK;
    if (cache->batch_index.size == 0 &&
        build_index(&cache->store.spool, &cache->batch_index) != KF_OK) {
        cache->batch_index.size = 0;
        return env->error.status;
    }
    return copy_batch(&cache->store, find_entry(&cache->batch_index, row), row, batch);
}

kf_status kf_read_cached(kf_rdd *rdd, uint64_t record_index, kf_batch **batch)
{
    kf_context *context = rdd->context;
    *batch = nullptr;
    kf_status status = read_batch(&context->env, rdd->materialized, record_index, batch);
    if (status != KF_OK) {
        context->last_error = context->env.error;
        if (!context->is_in_action)
            kf_communicator_reset(&context->comm);
    }
    return status;
}
