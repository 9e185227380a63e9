#include "ops/sort/sampler.h"

#include "comm/collective.h"
#include "data/hash.h"
#include "ops/sort/sample_selection.h"

constexpr int SAMPLES_PER_BUCKET = 16;
constexpr int SAMPLES_PER_RANK = 2048;
constexpr int MAX_LOCAL_SAMPLES = 1 << 16;

kf_status kf_sort_sampler_init(kf_sort_sampler *sampler, kf_communicator *comm,
                               const kf_schema *schema, kf_sort_order order)
{
    *sampler = (kf_sort_sampler){.comm = comm,
                                 .arena.env = comm->env,
                                 .order = order,
                                 .stride = 1,
                                 .position = kf_get_rank_tiebreak_base(comm),
                                 .next_sample_position = kf_get_rank_tiebreak_base(comm)};
    sampler->schema = kf_schema_new(&sampler->arena, schema->count + 1, 0);
    if (!sampler->schema)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++)
        sampler->schema->fields[i].name = schema->fields[i].name;
    for (size_t i = 0; i < order.count; i++)
        sampler->schema->fields[order.keys[i].field] = schema->fields[order.keys[i].field];
    sampler->schema->fields[schema->count] = (kf_field){"position", kf_make_scalar_type(KF_UINT64)};
    return kf_table_init(&sampler->samples, comm->env, sampler->schema);
}

void kf_sort_sampler_free(kf_sort_sampler *sampler)
{
    kf_table_free(&sampler->samples);
    kf_arena_free(&sampler->arena);
}

static size_t get_max_sample_bytes(const kf_sort_sampler *sampler)
{
    return kf_get_quota(sampler->comm->env, KF_QUOTA_SORT_SAMPLE);
}

/* Stratified sampling: retains one random record from each of `count` equal ranges of the
 * sample. */
static kf_status downsample(kf_sort_sampler *sampler, size_t count)
{
    kf_table *samples = &sampler->samples;
    if (count >= samples->batch.rows)
        return KF_OK;
    kf_env *env = sampler->comm->env;
    uint32_t *rows = kf_alloc(env, count * sizeof *rows);
    kf_table subsample = {};
    kf_status status = rows ? kf_table_init(&subsample, env, sampler->schema) : KF_ENOMEM;
    for (size_t i = 0; rows && i < count; i++) {
        size_t first = i * samples->batch.rows / count;
        size_t end = (i + 1) * samples->batch.rows / count;
        rows[i] =
            (uint32_t)(first + kf_hash_to_range(kf_mix_hash(sampler->position + i), end - first));
    }
    if (status == KF_OK)
        status = kf_table_append_rows(&subsample, &samples->batch, rows, count);
    kf_free(env, rows);
    kf_table_free(samples);
    *samples = subsample;
    return status;
}

kf_status kf_sort_sampler_add(kf_sort_sampler *sampler, const kf_batch *batch)
{
    uint32_t rows[KF_BATCH_ROWS];
    uint64_t positions[KF_BATCH_ROWS];
    size_t count = 0;
    uint64_t first = sampler->position;
    sampler->position += batch->rows;
    while (sampler->next_sample_position < sampler->position) {
        uint64_t position = sampler->next_sample_position;
        rows[count++] = (uint32_t)(position - first);
        positions[position - first] = position;
        /* Randomized strides, so that periodic data does not alias with the sample. */
        sampler->next_sample_position +=
            1 + kf_hash_to_range(kf_mix_hash(position), 2 * sampler->stride - 1);
    }
    if (count == 0)
        return KF_OK;
    size_t fields = batch->schema->count;
    kf_column *columns = kf_alloc(sampler->arena.env, (fields + 1) * sizeof *columns);
    if (!columns)
        return KF_ENOMEM;
    memcpy(columns, batch->columns, fields * sizeof *columns);
    columns[fields] = (kf_column){positions, nullptr};
    kf_table *samples = &sampler->samples;
    kf_status status = kf_table_append_rows(
        samples, &(kf_batch){sampler->schema, columns, batch->rows, 0}, rows, count);
    kf_free(sampler->arena.env, columns);
    while (status == KF_OK && samples->batch.rows >= 4 &&
           (samples->batch.rows > MAX_LOCAL_SAMPLES ||
            kf_table_get_size(samples) > get_max_sample_bytes(sampler))) {
        sampler->stride *= 2;
        status = downsample(sampler, samples->batch.rows / 2);
    }
    return status;
}

void kf_sort_sampler_extrapolate(kf_sort_sampler *sampler, uint64_t rows)
{
    uint64_t first = kf_get_rank_tiebreak_base(sampler->comm);
    uint64_t *positions = sampler->samples.batch.columns[sampler->schema->count - 1].values;
    for (size_t i = 0; i < sampler->samples.batch.rows; i++)
        positions[i] = first + kf_mul_div(positions[i] - first, rows, sampler->position - first);
    sampler->position = first + rows;
}

/* Downsamples all ranks' samples to one rate, and replaces them by the same selection on every
 * rank. */
static kf_status merge_samples(kf_sort_sampler *sampler, size_t buckets)
{
    kf_communicator *comm = sampler->comm;
    kf_table *samples = &sampler->samples;
    uint64_t rows = sampler->position - kf_get_rank_tiebreak_base(comm);
    uint64_t sums[] = {rows, samples->batch.rows, kf_table_get_size(samples)};
    uint64_t stride = rows / KF_MAX(samples->batch.rows, 1);
    KF_TRY(kf_allreduce_sum(comm, sums, KF_COUNT_OF(sums)));
    KF_TRY(kf_allreduce_max(comm, &stride, 1));
    uint64_t target_count =
        KF_MAX(SAMPLES_PER_BUCKET * buckets, SAMPLES_PER_RANK * (size_t)comm->size);
    uint64_t capacity = kf_mul_div(2 * get_max_sample_bytes(sampler), sums[1], KF_MAX(sums[2], 1));
    size_t sorter_count = kf_get_sample_sorter_count(comm, capacity);
    /* A sorter may receive a few times its share, and holds it in several copies. */
    uint64_t max_count = capacity * KF_MAX(sorter_count / 8, 1);
    stride = KF_MAX(stride, sums[0] / kf_clamp(max_count, 1, target_count));
    KF_TRY(downsample(sampler, (rows + stride / 2) / KF_MAX(stride, 1)));
    return kf_select_global_samples(sampler, sorter_count, KF_MIN(buckets - 1, capacity));
}

kf_status kf_sort_sampler_compute_quantiles(kf_sort_sampler *sampler, size_t buckets, bool is_local,
                                            kf_batch *quantiles)
{
    KF_TRY(is_local ? downsample(sampler, SAMPLES_PER_BUCKET * buckets)
                    : merge_samples(sampler, buckets));
    return kf_select_quantiles(&sampler->arena, &sampler->samples.batch, sampler->order, buckets,
                               quantiles);
}
