#include "ops/sort/bucket_sorter.h"

static kf_status load_batch(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_table_append(&((kf_bucket_sorter *)consumer)->table, batch);
}

kf_status kf_bucket_sorter_init(kf_bucket_sorter *self, const kf_stream *stream,
                                kf_sort_order order, kf_consumer *output)
{
    kf_env *env = stream->execution->env;
    *self = (kf_bucket_sorter){.loader = {.env = env, .push = load_batch, .only_appends = true},
                               .comm = stream->execution->comm,
                               .order = order,
                               .output = output,
                               .sorter.env = env,
                               .scratch.env = env};
    return kf_table_init(&self->table, env, stream->schema);
}

void kf_bucket_sorter_free(void *state)
{
    kf_bucket_sorter *self = state;
    kf_table_free(&self->table);
    kf_sorter_free(&self->sorter);
    kf_arena_free(&self->scratch);
}

static bool fits_in_memory(const kf_bucket_sorter *self, uint64_t rows, uint64_t bytes)
{
    return rows <= 2 ||
           bytes + rows * KF_SORTER_ROW_BYTES <= 2 * kf_get_max_bucket_bytes(self->loader.env);
}

static kf_status push_sorted(kf_bucket_sorter *self, size_t partition)
{
    kf_batch *records = &self->table.batch;
    records->partition = partition;
    const uint32_t *rows;
    KF_TRY(kf_sort_rows(&self->sorter, records, self->order, &rows));
    size_t max_rows = kf_get_batch_capacity(self->loader.env, records->schema);
    for (size_t first = 0; first < records->rows && !self->output->is_finished; first += max_rows) {
        kf_batch batch;
        kf_arena_reset(&self->scratch);
        KF_TRY(kf_batch_gather(&self->scratch, records, rows + first,
                               KF_MIN(max_rows, records->rows - first), &batch));
        KF_TRY(kf_push_batch(self->output, &batch));
    }
    kf_table_clear(&self->table);
    return KF_OK;
}

static bool store_fits_in_memory(const kf_bucket_sorter *self, const kf_batch_store *store)
{
    return fits_in_memory(self, store->rows, store->spool.size);
}

static kf_status sort_store(kf_bucket_sorter *self, kf_batch_store *store, size_t partition)
{
    KF_TRY(kf_batch_store_replay(store, true, &self->loader));
    return push_sorted(self, partition);
}

static kf_status sort_oversized_bucket(kf_bucket_sorter *self, kf_range_partitioner *partitioner,
                                       kf_bucket *bucket)
{
    KF_TRY(
        kf_range_partitioner_init(partitioner, self->comm, self->table.batch.schema, self->order));
    KF_TRY(kf_bucket_read(bucket, 0, &partitioner->consumer));
    if (store_fits_in_memory(self, &partitioner->store))
        return sort_store(self, &partitioner->store, bucket->partition);
    KF_TRY(kf_bucket_split(bucket, partitioner->store.spool.size));
    return kf_scatter_by_range(partitioner, nullptr, bucket->sub_buckets, true);
}

kf_status kf_sort_bucket(void *state, kf_bucket *bucket)
{
    kf_bucket_sorter *self = state;
    if (fits_in_memory(self, bucket->rows[0], bucket->bytes[0])) {
        KF_TRY(kf_table_reserve(&self->table, bucket->rows[0]));
        KF_TRY(kf_bucket_read(bucket, 0, &self->loader));
        return push_sorted(self, bucket->partition);
    }
    kf_range_partitioner partitioner;
    kf_status status = sort_oversized_bucket(self, &partitioner, bucket);
    kf_range_partitioner_free(&partitioner);
    return status;
}

kf_status kf_sort_stored_partition(kf_bucket_sorter *self, kf_range_partitioner *partitioner,
                                   size_t partition)
{
    kf_batch_store *store = &partitioner->store;
    if (store_fits_in_memory(self, store))
        return sort_store(self, store, partition);
    kf_shuffle_config config = {.schemas = {store->schema}, .input_count = 1};
    kf_shuffle *shuffle = kf_local_shuffle_new(self->comm, config, partition, store->spool.size);
    if (!shuffle)
        return KF_ENOMEM;
    kf_status status = kf_scatter_by_range(partitioner, nullptr, shuffle, true);
    if (status == KF_OK)
        status = kf_shuffle_count(shuffle);
    if (status == KF_OK)
        status = kf_shuffle_visit(shuffle, self->output, kf_sort_bucket, self);
    kf_local_shuffle_delete(shuffle);
    return status;
}

kf_status kf_sort_bucket_input(kf_bucket_sorter *self, const kf_bucket *bucket, size_t input_index)
{
    kf_range_partitioner partitioner;
    kf_status status =
        kf_range_partitioner_init(&partitioner, self->comm, self->table.batch.schema, self->order);
    if (status == KF_OK)
        status = kf_bucket_read(bucket, input_index, &partitioner.consumer);
    if (status == KF_OK)
        status = kf_sort_stored_partition(self, &partitioner, bucket->partition);
    kf_range_partitioner_free(&partitioner);
    return status;
}
