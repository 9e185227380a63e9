/* Each rank samples its part of every skewed bucket, and sends the frequent keys as *candidates* to
 * one rank for each bucket. That rank sums their estimates, so each hot key is gathered once. */
#include "ops/join/hot_keys.h"

#include "comm/collective.h"
#include "storage/batch_store.h"

constexpr int MIN_SAMPLE_ROWS = 512;
constexpr int MAX_CANDIDATES_PER_BUCKET = 8;
/* A hot key has at least this fraction of a rank's mean load, and is divided into such parts. */
constexpr int PARTS_PER_RANK = 128;

/* A candidate's fields after its key. */
enum {
    SAMPLED_SIDE,
    SAMPLED_ROWS,
    ESTIMATED_ROWS,
    STATISTIC_COUNT
};

/* For each side of a hot key. */
typedef struct key_statistics {
    uint64_t min_rows[2], estimated_rows[2];
} key_statistics;

typedef struct hot_key_search {
    kf_consumer consumer;
    kf_communicator *comm;
    kf_shuffle *shuffle;
    const kf_join_spec *spec;
    kf_hot_keys *result;
    uint64_t part_rows;
    size_t side;           /* the side being read */
    uint64_t stride, skip; /* of the sample */
    kf_buffer counts;      /* for each key of result->table, until that holds the hot keys */
    kf_table candidates;   /* of this rank */
    key_statistics *local_statistics;
    kf_batch_store outgoing;
    kf_arena arena, scratch;
} hot_key_search;

static const uint64_t *get_statistic(const hot_key_search *self, const kf_batch *candidates,
                                     size_t statistic)
{
    return candidates->columns[self->spec->key_count + statistic].values;
}

/* Adds weights[i] to the count of record i's key, or 1 if `weights` is nullptr. */
static kf_status count_keys(hot_key_search *self, const kf_batch *batch, const uint64_t *weights)
{
    uint32_t groups[KF_BATCH_ROWS];
    KF_TRY(kf_group_table_add(&self->result->table, batch, nullptr, groups));
    while (self->counts.size < kf_get_group_count(&self->result->table) * sizeof(uint64_t))
        KF_TRY(kf_buffer_append(self->comm->env, &self->counts, &(uint64_t){}, sizeof(uint64_t)));
    for (size_t i = 0; i < batch->rows; i++)
        ((uint64_t *)self->counts.data)[groups[i]] += weights ? weights[i] : 1;
    return KF_OK;
}

static kf_status start_counting(hot_key_search *self,
                                kf_status (*push)(kf_consumer *, const kf_batch *))
{
    self->consumer.push = push;
    self->counts.size = 0;
    return kf_group_table_clear(&self->result->table, 0);
}

static kf_status sample_keys(kf_consumer *consumer, const kf_batch *batch)
{
    hot_key_search *self = (hot_key_search *)consumer;
    uint32_t rows[KF_BATCH_ROWS];
    size_t count = 0;
    for (; self->skip < batch->rows; self->skip += self->stride)
        rows[count++] = (uint32_t)self->skip;
    self->skip -= batch->rows;
    kf_batch subset = *batch;
    subset.schema = &self->result->table.schema;
    kf_arena_reset(&self->scratch);
    KF_TRY(kf_batch_gather(&self->scratch, &subset, rows, count, &subset));
    return count_keys(self, &subset, nullptr);
}

static kf_status sum_estimates(kf_consumer *consumer, const kf_batch *batch)
{
    hot_key_search *self = (hot_key_search *)consumer;
    return count_keys(self, batch, get_statistic(self, batch, ESTIMATED_ROWS));
}

static kf_status insert_keys(kf_consumer *consumer, const kf_batch *batch)
{
    return count_keys((hot_key_search *)consumer, batch, nullptr);
}

/* Makes a candidate for `rank` of each sampled key that has at least `min_count` records. */
static kf_status store_candidates(hot_key_search *self, uint64_t min_count, size_t rank)
{
    const kf_batch *keys = &self->result->table.keys.batch;
    size_t key_count = self->spec->key_count;
    kf_batch candidate;
    kf_arena_reset(&self->scratch);
    KF_TRY(kf_batch_new(&self->scratch, self->outgoing.schema, 1, rank, &candidate));
    for (size_t row = 0; row < keys->rows; row++) {
        uint64_t count = ((uint64_t *)self->counts.data)[row];
        if (count < min_count)
            continue;
        uint64_t statistics[STATISTIC_COUNT] = {self->side, count, count * self->stride};
        kf_batch_slice(keys, row, 1, candidate.columns);
        for (size_t i = 0; i < STATISTIC_COUNT; i++)
            candidate.columns[key_count + i] = (kf_column){&statistics[i], nullptr};
        KF_TRY(kf_push_batch(&self->outgoing.consumer, &candidate));
        KF_TRY(kf_table_append(&self->candidates, &candidate));
    }
    return KF_OK;
}

static kf_status propose_candidates(hot_key_search *self, const kf_skewed_bucket *bucket,
                                    size_t owner)
{
    uint64_t sample_rows = KF_MAX(MIN_SAMPLE_ROWS, 16 * (size_t)self->comm->size);
    self->side = bucket->input_index;
    self->stride = KF_MAX(bucket->local_rows / sample_rows, 1);
    self->skip = 0;
    KF_TRY(start_counting(self, sample_keys));
    KF_TRY(kf_shuffle_peek(self->shuffle, bucket, self->side, &self->consumer));
    uint64_t min_count = bucket->local_rows / self->stride / MAX_CANDIDATES_PER_BUCKET + 1;
    return store_candidates(self, min_count, owner);
}

static kf_status store_hot_keys(hot_key_search *self)
{
    const kf_batch *keys = &self->result->table.keys.batch;
    uint32_t *rows = kf_arena_array(&self->scratch, keys->rows, sizeof *rows);
    if (!rows)
        return KF_ENOMEM;
    size_t count = 0;
    for (uint32_t row = 0; row < keys->rows; row++)
        if (((uint64_t *)self->counts.data)[row] >= self->part_rows)
            rows[count++] = row;
    kf_batch hot_keys;
    KF_TRY(kf_batch_gather(&self->scratch, keys, rows, count, &hot_keys));
    self->outgoing.schema = keys->schema;
    return kf_push_in_batches(&self->outgoing.consumer, &hot_keys);
}

static kf_status agree_on_hot_keys(hot_key_search *self, const kf_skewed_bucket *buckets,
                                   size_t bucket_count)
{
    for (size_t i = 0; i < bucket_count; i++)
        KF_TRY(propose_candidates(self, &buckets[i], i * (size_t)self->comm->size / bucket_count));
    KF_TRY(start_counting(self, sum_estimates));
    KF_TRY(kf_batch_store_exchange(&self->outgoing, &self->consumer));
    KF_TRY(store_hot_keys(self));
    KF_TRY(start_counting(self, insert_keys));
    return kf_batch_store_gather_ordered(&self->outgoing, true, &self->consumer);
}

static kf_status record_sampled_side(kf_consumer *consumer, const kf_batch *candidates)
{
    hot_key_search *self = (hot_key_search *)consumer;
    uint32_t groups[KF_BATCH_ROWS];
    kf_group_table_find(&self->result->table, candidates, nullptr, groups);
    for (size_t i = 0; i < candidates->rows; i++) {
        if (groups[i] == KF_NO_ROW)
            continue;
        key_statistics *statistics = &self->local_statistics[groups[i]];
        size_t side = get_statistic(self, candidates, SAMPLED_SIDE)[i];
        statistics->min_rows[side] = get_statistic(self, candidates, SAMPLED_ROWS)[i];
        statistics->estimated_rows[side] = get_statistic(self, candidates, ESTIMATED_ROWS)[i];
    }
    return KF_OK;
}

static kf_status count_other_side(kf_consumer *consumer, const kf_batch *batch)
{
    hot_key_search *self = (hot_key_search *)consumer;
    uint32_t groups[KF_BATCH_ROWS];
    kf_group_table_find(&self->result->table, batch, nullptr, groups);
    for (size_t i = 0; i < batch->rows; i++) {
        if (groups[i] == KF_NO_ROW)
            continue;
        self->local_statistics[groups[i]].min_rows[self->side]++;
        self->local_statistics[groups[i]].estimated_rows[self->side]++;
    }
    return KF_OK;
}

static kf_status compute_local_statistics(hot_key_search *self, const kf_skewed_bucket *buckets,
                                          size_t bucket_count)
{
    self->consumer.push = record_sampled_side;
    KF_TRY(kf_push_in_batches(&self->consumer, &self->candidates.batch));
    self->consumer.push = count_other_side;
    for (size_t i = 0; i < bucket_count; i++) {
        self->side = !buckets[i].input_index;
        KF_TRY(kf_shuffle_peek(self->shuffle, &buckets[i], self->side, &self->consumer));
    }
    return KF_OK;
}

/* A key gets a rank for each part of its output, but no more than it is known to have records. */
static kf_hot_key plan_hot_key(const hot_key_search *self, const key_statistics *total)
{
    bool is_semi_or_anti = kf_is_semi_or_anti(self->spec->kind);
    const uint64_t *rows = total->estimated_rows;
    size_t side = is_semi_or_anti ? KF_LEFT_SIDE : rows[KF_RIGHT_SIDE] > rows[KF_LEFT_SIDE];
    uint64_t max_ranks = kf_clamp(total->min_rows[side], 1, (size_t)self->comm->size);
    uint64_t matches = is_semi_or_anti ? 1 : kf_clamp(rows[!side], 1, max_ranks);
    uint64_t parts = kf_mul_div(rows[side], matches, self->part_rows) + 1;
    return (kf_hot_key){.rank_count = (uint32_t)KF_MIN(parts, max_ranks),
                        .partitioned_side = (uint8_t)side};
}

static kf_status assign_ranks(hot_key_search *self, size_t count)
{
    key_statistics *totals = kf_arena_array(&self->arena, count, sizeof *totals);
    uint64_t *offsets = kf_arena_array(&self->arena, count, sizeof *offsets);
    kf_hot_key *keys = self->result->keys = kf_alloc_zeroed(self->comm->env, count, sizeof *keys);
    if (!totals || !offsets || !keys)
        return KF_ENOMEM;
    memcpy(totals, self->local_statistics, count * sizeof *totals);
    KF_TRY(kf_allreduce_sum(self->comm, (uint64_t *)totals,
                            count * sizeof *totals / sizeof(uint64_t)));
    uint32_t next_rank = 0;
    for (size_t i = 0; i < count; i++) {
        keys[i] = plan_hot_key(self, &totals[i]);
        keys[i].first_rank = next_rank;
        next_rank = (next_rank + keys[i].rank_count) % (uint32_t)self->comm->size;
        offsets[i] = self->local_statistics[i].min_rows[keys[i].partitioned_side];
    }
    /* Each rank starts where the known records of the lower ranks end, so no offset is skipped. */
    KF_TRY(kf_exscan_sum(self->comm, offsets, count));
    for (size_t i = 0; i < count; i++)
        keys[i].next_offset = (uint32_t)(offsets[i] % keys[i].rank_count);
    return KF_OK;
}

static kf_status search_hot_keys(hot_key_search *self, const kf_skewed_bucket *buckets,
                                 size_t bucket_count)
{
    size_t key_count = self->spec->key_count;
    kf_schema *schema = kf_schema_new(&self->arena, key_count + STATISTIC_COUNT, key_count);
    if (!schema)
        return KF_ENOMEM;
    for (size_t i = 0; i < schema->count; i++)
        schema->fields[i] = i < key_count ? self->spec->sides[0]->fields[i]
                                          : (kf_field){"statistic", kf_make_scalar_type(KF_UINT64)};
    self->outgoing.schema = schema;
    KF_TRY(kf_table_init(&self->candidates, self->comm->env, schema));
    KF_TRY(kf_group_table_init(&self->result->table, self->comm->env, self->spec->sides[0],
                               key_count));
    KF_TRY(agree_on_hot_keys(self, buckets, bucket_count));
    size_t count = kf_get_group_count(&self->result->table);
    if (count == 0)
        return KF_OK;
    self->local_statistics = kf_arena_zeroed(&self->arena, count, sizeof(key_statistics));
    if (!self->local_statistics)
        return KF_ENOMEM;
    KF_TRY(compute_local_statistics(self, buckets, bucket_count));
    return assign_ranks(self, count);
}

kf_status kf_find_hot_keys(kf_communicator *comm, kf_shuffle *shuffle, const kf_join_spec *spec,
                           const kf_skewed_bucket *buckets, size_t bucket_count,
                           kf_hot_keys *hot_keys)
{
    kf_shuffle_totals totals = kf_shuffle_get_totals(shuffle);
    uint64_t mean_rows = (totals.rows[0] + totals.rows[1]) / (size_t)comm->size;
    hot_key_search self = {.consumer.env = comm->env,
                           .comm = comm,
                           .shuffle = shuffle,
                           .spec = spec,
                           .result = hot_keys,
                           .part_rows = KF_MAX(mean_rows / PARTS_PER_RANK, 2),
                           .arena.env = comm->env,
                           .scratch.env = comm->env};
    kf_batch_store_init(&self.outgoing, comm, nullptr);
    kf_status status = search_hot_keys(&self, buckets, bucket_count);
    kf_batch_store_free(&self.outgoing);
    kf_table_free(&self.candidates);
    kf_buffer_free(comm->env, &self.counts);
    kf_arena_free(&self.scratch);
    kf_arena_free(&self.arena);
    return status;
}

void kf_hot_keys_free(kf_hot_keys *hot_keys, kf_env *env)
{
    kf_group_table_free(&hot_keys->table);
    kf_free(env, hot_keys->keys);
}
