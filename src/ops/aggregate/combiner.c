/* The table grows while its hit rate suggests that all keys will fit. Otherwise it is frozen if it
 * contains frequent keys, or else flushed and bypassed for a number of rows.
 *
 * Order is preserved because a key is either in the table or forwarded raw, never both: the table
 * is flushed before its keys can be forwarded raw. */
#include "ops/aggregate/combiner.h"

#include "data/hash.h"
#include "shuffle/hash_partition.h"

typedef enum combiner_mode {
    GROWING,
    FROZEN,
    BYPASSED
} combiner_mode;

constexpr int FIRST_CHECK_KEYS = 16384;
constexpr int FROZEN_CHECK_ROWS = 65536;
constexpr int CACHED_TABLE_BYTES = 1 << 20;

typedef struct combiner {
    kf_consumer consumer;
    kf_aggregate_hash_table table;
    kf_shuffle *shuffle;
    int rank_count;
    combiner_mode mode;
    size_t max_bytes;
    uint64_t expected_rows;
    /* Since the last check of the hit rate. */
    uint64_t rows, hits;
    size_t keys_at_check;
    double estimated_keys, min_hit_rate;
    uint64_t bypass_rows;
} combiner;

static void enter_mode(combiner *self, combiner_mode next_mode)
{
    self->mode = next_mode;
    self->rows = self->hits = 0;
    self->keys_at_check = kf_get_group_count(&self->table.keys);
}

static kf_status flush_and_enter_mode(combiner *self, combiner_mode next_mode)
{
    KF_TRY(kf_aggregate_table_shuffle_states(&self->table, self->shuffle));
    KF_TRY(kf_aggregate_table_clear(&self->table, 0));
    enter_mode(self, next_mode);
    return KF_OK;
}

static kf_status check_hit_rate(combiner *self)
{
    size_t keys = kf_get_group_count(&self->table.keys);
    size_t bytes = kf_aggregate_table_get_size(&self->table);
    if (bytes <= self->max_bytes && keys < KF_MAX(2 * self->keys_at_check, FIRST_CHECK_KEYS))
        return KF_OK;
    /* With uniform keys, the hit rate is the fraction of all keys that the table contained. */
    double hit_rate = 1 - (double)(keys - self->keys_at_check) / (double)self->rows;
    double average_keys = (double)(keys + self->keys_at_check) / 2;
    double key_capacity = (double)keys * (double)self->max_bytes / (double)bytes;
    double estimated_keys = average_keys / KF_MAX(hit_rate, 1e-9);
    /* With a long tail of rare keys that estimate keeps rising, and a larger table would gain
     * little. */
    bool has_tail = bytes > CACHED_TABLE_BYTES && self->keys_at_check > 0 &&
                    estimated_keys > 1.4 * self->estimated_keys;
    self->estimated_keys = estimated_keys;
    if (bytes <= self->max_bytes && !has_tail &&
        estimated_keys <= KF_MIN(key_capacity, (double)self->expected_rows / 4)) {
        enter_mode(self, GROWING);
        return KF_OK;
    }
    /* A key with this fraction of the records would unbalance the ranks. */
    double hot_key_fraction = 0.15 / self->rank_count;
    if (hit_rate >= hot_key_fraction) {
        self->min_hit_rate = hit_rate / 2;
        enter_mode(self, FROZEN);
        return KF_OK;
    }
    self->bypass_rows = KF_MAX(2 * self->bypass_rows, 64 * (uint64_t)keys);
    return flush_and_enter_mode(self, BYPASSED);
}

static kf_status fold_frozen(combiner *self, const kf_batch *batch)
{
    size_t folded;
    KF_TRY(kf_aggregate_table_update_existing(&self->table, batch, self->shuffle, &folded));
    self->hits += folded;
    if (kf_aggregate_table_get_size(&self->table) > 2 * self->max_bytes)
        return flush_and_enter_mode(self, GROWING);
    if (self->rows < KF_MIN(FROZEN_CHECK_ROWS, self->keys_at_check))
        return KF_OK;
    if ((double)self->hits < self->min_hit_rate * (double)self->rows)
        return flush_and_enter_mode(self, GROWING);
    enter_mode(self, FROZEN);
    return KF_OK;
}

/* A cheap test for the start of a hot key, or of a run of sorted keys. */
static bool has_adjacent_duplicates(const uint64_t *hashes, size_t rows)
{
    size_t sample_size = KF_MIN(rows, 128);
    size_t repeats = 0;
    for (size_t i = 1; i < sample_size; i++)
        repeats += hashes[i] == hashes[i - 1];
    return repeats > sample_size / 8;
}

static kf_status combine_batch(kf_consumer *consumer, const kf_batch *batch)
{
    combiner *self = (combiner *)consumer;
    if (self->mode == BYPASSED) {
        uint64_t hashes[KF_BATCH_ROWS];
        kf_hash_keys(batch, self->table.reduction->key_count, hashes);
        self->rows += batch->rows;
        if (self->rows <= self->bypass_rows && !has_adjacent_duplicates(hashes, batch->rows))
            return kf_shuffle_add_by_hash(self->shuffle, KF_RAW, batch, hashes);
        enter_mode(self, GROWING);
    }
    self->rows += batch->rows;
    if (self->mode == FROZEN)
        return fold_frozen(self, batch);
    KF_TRY(kf_aggregate_table_update(&self->table, batch));
    return check_hit_rate(self);
}

static kf_status run_combiner(combiner *self, kf_stream *input, const kf_reduction *reduction)
{
    KF_TRY(kf_aggregate_table_init(&self->table, input->execution->env, reduction));
    if (reduction->key_count == 0)
        KF_TRY(kf_aggregate_table_add_global_group(&self->table));
    KF_TRY(
        kf_run_hash_stage(input, self->shuffle, reduction->key_count, &self->consumer, "combine"));
    return kf_aggregate_table_shuffle_states(&self->table, self->shuffle);
}

kf_status kf_combine_into_shuffle(kf_stream *input, const kf_reduction *reduction,
                                  kf_shuffle *shuffle)
{
    kf_env *env = input->execution->env;
    combiner self = {
        .consumer = {.env = env, .push = combine_batch},
        .shuffle = shuffle,
        .rank_count = input->execution->comm->size,
        .max_bytes = kf_get_quota(env, KF_QUOTA_COMBINER_TABLE),
        /* An estimate may be far too low, and must not stop a small table from growing. */
        .expected_rows =
            KF_MAX(input->properties.rows / (size_t)input->execution->comm->size, 1 << 20),
    };
    kf_status status = run_combiner(&self, input, reduction);
    kf_aggregate_table_free(&self.table);
    return status;
}
