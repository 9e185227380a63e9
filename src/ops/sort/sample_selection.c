/* A sample sort of the samples. A small subsample, gathered on all ranks, gives *pivots*. These
 * divide the samples among the sorter ranks. A prefix sum then gives each sample's index in the
 * global order, and only the selected ones are gathered. */
#include "ops/sort/sample_selection.h"

#include "comm/collective.h"
#include "data/hash.h"
#include "ops/sort/memory_sort.h"
#include "storage/batch_store.h"

constexpr int SUBSAMPLES_PER_SORTER = 16;
constexpr int MAX_SORTERS = 1024;
/* Up to this many samples, gathering all of them is cheaper than three more collectives. */
constexpr int MAX_GATHERED_SAMPLES = 4096;

typedef struct sample_selection {
    kf_consumer collector; /* appends to `destination` */
    kf_table *destination;
    kf_sort_sampler *sampler;
    uint64_t total_count;
    kf_table subsample;
    kf_batch_store outgoing;
    kf_sorter sorter;
    kf_arena scratch;
} sample_selection;

kf_status kf_select_quantiles(kf_arena *arena, const kf_batch *samples, kf_sort_order order,
                              size_t buckets, kf_batch *quantiles)
{
    size_t count = samples->rows ? buckets - 1 : 0;
    uint32_t *selected_rows = kf_arena_array(arena, count, sizeof *selected_rows);
    if (!selected_rows)
        return KF_ENOMEM;
    kf_sorter sorter = {.env = arena->env};
    const uint32_t *sorted;
    kf_status status = kf_sort_rows(&sorter, samples, order, &sorted);
    for (size_t i = 0; i < count && status == KF_OK; i++)
        selected_rows[i] = sorted[(i + 1) * samples->rows / buckets];
    kf_sorter_free(&sorter);
    KF_TRY(status);
    return kf_batch_gather(arena, samples, selected_rows, count, quantiles);
}

size_t kf_get_sample_sorter_count(const kf_communicator *comm, uint64_t capacity)
{
    return kf_clamp(capacity / SUBSAMPLES_PER_SORTER, 1, (size_t)KF_MIN(comm->size, MAX_SORTERS));
}

static kf_status collect_samples(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_table_append(((sample_selection *)consumer)->destination, batch);
}

static kf_consumer *reset_collector(sample_selection *self, kf_table *destination)
{
    kf_table_clear(destination);
    self->destination = destination;
    return &self->collector;
}

static kf_status allgather_outgoing(sample_selection *self, kf_table *destination)
{
    return kf_batch_store_gather_ordered(&self->outgoing, true, reset_collector(self, destination));
}

static kf_status store_samples(sample_selection *self, const uint32_t *rows, size_t count,
                               size_t rank)
{
    for (size_t first = 0; first < count; first += KF_BATCH_ROWS) {
        kf_batch batch;
        KF_TRY(kf_batch_gather(&self->scratch, &self->sampler->samples.batch, rows + first,
                               KF_MIN(count - first, KF_BATCH_ROWS), &batch));
        batch.partition = rank;
        KF_TRY(kf_push_batch(&self->outgoing.consumer, &batch));
    }
    return KF_OK;
}

static uint64_t get_position(const kf_batch *samples, size_t row)
{
    return ((const uint64_t *)samples->columns[samples->schema->count - 1].values)[row];
}

static kf_status choose_pivots(sample_selection *self, size_t sorter_count, kf_batch *pivots)
{
    const kf_batch *samples = &self->sampler->samples.batch;
    uint32_t *rows = kf_arena_array(&self->scratch, samples->rows, sizeof *rows);
    if (!rows)
        return KF_ENOMEM;
    size_t count = 0;
    for (uint32_t row = 0; row < samples->rows; row++)
        if (kf_hash_to_range(kf_mix_hash(~get_position(samples, row)), self->total_count) <
            SUBSAMPLES_PER_SORTER * sorter_count)
            rows[count++] = row;
    KF_TRY(store_samples(self, rows, count, 0));
    KF_TRY(kf_table_init(&self->subsample, self->scratch.env, samples->schema));
    KF_TRY(allgather_outgoing(self, &self->subsample));
    return kf_select_quantiles(&self->scratch, &self->subsample.batch, self->sampler->order,
                               sorter_count, pivots);
}

static bool is_below_pivot(const kf_sort_sampler *sampler, size_t row, const kf_batch *pivots,
                           size_t pivot)
{
    const kf_batch *samples = &sampler->samples.batch;
    int order = kf_compare_rows(sampler->order, samples, row, pivots, pivot);
    return order < 0 || (order == 0 && get_position(samples, row) < get_position(pivots, pivot));
}

static kf_status send_to_sorters(sample_selection *self, size_t sorter_count)
{
    kf_sort_sampler *sampler = self->sampler;
    kf_batch pivots;
    KF_TRY(choose_pivots(self, sorter_count, &pivots));
    const uint32_t *sorted;
    KF_TRY(kf_sort_rows(&self->sorter, &sampler->samples.batch, sampler->order, &sorted));
    for (size_t range = 0, first = 0, end = 0; range <= pivots.rows; range++, first = end) {
        while (end < sampler->samples.batch.rows &&
               (range == pivots.rows || is_below_pivot(sampler, sorted[end], &pivots, range)))
            end++;
        KF_TRY(store_samples(self, sorted + first, end - first,
                             range * (size_t)sampler->comm->size / sorter_count));
    }
    return kf_batch_store_exchange(&self->outgoing, reset_collector(self, &sampler->samples));
}

static kf_status store_order_statistics(sample_selection *self, size_t selected_count)
{
    kf_sort_sampler *sampler = self->sampler;
    const kf_batch *samples = &sampler->samples.batch;
    const uint32_t *sorted;
    KF_TRY(kf_sort_rows(&self->sorter, samples, sampler->order, &sorted));
    uint64_t first = samples->rows;
    KF_TRY(kf_exscan_sum(sampler->comm, &first, 1));
    uint32_t *rows = kf_arena_array(&self->scratch, samples->rows, sizeof *rows);
    if (!rows)
        return KF_ENOMEM;
    size_t count = 0;
    for (size_t i = 1; i <= selected_count; i++) {
        uint64_t index = kf_mul_div(i, self->total_count, selected_count + 1);
        if (index >= first && index - first < samples->rows)
            rows[count++] = sorted[index - first];
    }
    return store_samples(self, rows, count, 0);
}

static kf_status select_samples(sample_selection *self, size_t sorter_count, size_t selected_count)
{
    kf_table *samples = &self->sampler->samples;
    self->total_count = samples->batch.rows;
    KF_TRY(kf_allreduce_sum(self->sampler->comm, &self->total_count, 1));
    if (sorter_count == 1 || self->total_count <= KF_MAX(selected_count, MAX_GATHERED_SAMPLES)) {
        KF_TRY(kf_push_in_batches(&self->outgoing.consumer, &samples->batch));
    } else {
        KF_TRY(send_to_sorters(self, sorter_count));
        KF_TRY(store_order_statistics(self, selected_count));
    }
    return allgather_outgoing(self, samples);
}

kf_status kf_select_global_samples(kf_sort_sampler *sampler, size_t sorter_count,
                                   size_t selected_count)
{
    kf_env *env = sampler->comm->env;
    sample_selection self = {.collector = {.env = env, .push = collect_samples},
                             .sampler = sampler,
                             .sorter.env = env,
                             .scratch.env = env};
    kf_batch_store_init(&self.outgoing, sampler->comm, sampler->schema);
    kf_status status = select_samples(&self, sorter_count, selected_count);
    kf_batch_store_free(&self.outgoing);
    kf_table_free(&self.subsample);
    kf_sorter_free(&self.sorter);
    kf_arena_free(&self.scratch);
    return status;
}
