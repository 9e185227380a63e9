/* Partial redistribution, partial duplication. A shuffle's counts identify the skewed buckets,
 * whose records move to a second shuffle. There a hot key is distributed over several ranks (see
 * hot_keys.h), so outer joins need no special handling, and the other keys are hashed again.
 *
 * A semi or anti join always distributes its left side, and replicates only one record of the
 * right from each rank. */
#include "ops/join/skew_join.h"

#include "data/hash.h"
#include "ops/join/hot_keys.h"

typedef struct skew_redistributor {
    kf_consumer consumer;
    kf_shuffle *to;
    const kf_join_spec *spec;
    size_t ranks;
    size_t buckets_per_rank; /* in `to` */
    size_t bucket_offset;    /* which of a rank's buckets in `to` is being filled */
    size_t side;             /* the side being read */
    kf_hot_keys hot_keys;
    kf_arena scratch;
} skew_redistributor;

/* Rows of one batch and their buckets in `to`. A replicated row occurs several times. */
typedef struct row_routes {
    uint32_t rows[KF_BATCH_ROWS], buckets[KF_BATCH_ROWS];
    size_t count;
} row_routes;

/* `rank` is below twice the rank count, and wraps around. */
static void add_route(const skew_redistributor *self, row_routes *routes, uint32_t row, size_t rank)
{
    rank -= rank >= self->ranks ? self->ranks : 0;
    routes->rows[routes->count] = row;
    routes->buckets[routes->count++] =
        (uint32_t)(rank * self->buckets_per_rank + self->bucket_offset);
}

static kf_status flush_routes(skew_redistributor *self, const kf_batch *batch, row_routes *routes)
{
    kf_batch subset;
    kf_arena_reset(&self->scratch);
    KF_TRY(kf_batch_gather(&self->scratch, batch, routes->rows, routes->count, &subset));
    routes->count = 0;
    return kf_shuffle_add(self->to, self->side, &subset, routes->buckets);
}

static kf_status replicate_rows(skew_redistributor *self, const kf_batch *batch,
                                const uint32_t *groups, row_routes *routes)
{
    for (uint32_t row = 0; row < batch->rows; row++) {
        kf_hot_key *key = groups[row] == KF_NO_ROW ? nullptr : &self->hot_keys.keys[groups[row]];
        if (!key || key->partitioned_side == self->side ||
            (key->is_replicated && kf_is_semi_or_anti(self->spec->kind)))
            continue;
        key->is_replicated = true;
        for (size_t offset = 0; offset < key->rank_count; offset++) {
            if (routes->count == batch->rows)
                KF_TRY(flush_routes(self, batch, routes));
            add_route(self, routes, row, key->first_rank + offset);
        }
    }
    return flush_routes(self, batch, routes);
}

static kf_status redistribute_batch(kf_consumer *consumer, const kf_batch *batch)
{
    skew_redistributor *self = (skew_redistributor *)consumer;
    uint64_t hashes[KF_BATCH_ROWS];
    uint32_t groups[KF_BATCH_ROWS];
    row_routes routes;
    routes.count = 0;
    kf_hash_keys(batch, self->spec->key_count, hashes);
    kf_group_table_find(&self->hot_keys.table, batch, hashes, groups);
    for (uint32_t row = 0; row < batch->rows; row++) {
        if (groups[row] == KF_NO_ROW) {
            add_route(self, &routes, row, kf_hash_to_range(kf_mix_hash(hashes[row]), self->ranks));
            continue;
        }
        kf_hot_key *key = &self->hot_keys.keys[groups[row]];
        if (key->partitioned_side != self->side)
            continue;
        add_route(self, &routes, row, key->first_rank + key->next_offset);
        key->next_offset = key->next_offset + 1 == key->rank_count ? 0 : key->next_offset + 1;
    }
    return routes.count == batch->rows ? kf_shuffle_add(self->to, self->side, batch, routes.buckets)
                                       : replicate_rows(self, batch, groups, &routes);
}

static kf_status redistribute_buckets(skew_redistributor *self, kf_communicator *comm,
                                      kf_shuffle *from, const kf_skewed_bucket *buckets,
                                      size_t bucket_count)
{
    KF_TRY(kf_find_hot_keys(comm, from, self->spec, buckets, bucket_count, &self->hot_keys));
    for (size_t i = 0; i < bucket_count; i++) {
        self->bucket_offset = i % self->buckets_per_rank;
        for (self->side = 0; self->side < 2; self->side++)
            KF_TRY(kf_shuffle_peek(from, &buckets[i], self->side, &self->consumer));
        kf_shuffle_drop(from, &buckets[i]);
    }
    return kf_shuffle_count(self->to);
}

static kf_status fill_skew_shuffle(kf_execution *execution, kf_shuffle *shuffle,
                                   const kf_join_spec *spec, const kf_buffer *skewed_buckets,
                                   kf_shuffle **skew_shuffle)
{
    size_t ranks = (size_t)execution->comm->size;
    size_t bucket_count = skewed_buckets->size / sizeof(kf_skewed_bucket);
    /* Apart from hot keys, the new buckets are no larger than the original ones. */
    kf_shuffle_config config = {.schemas = {spec->sides[0], spec->sides[1]},
                                .input_count = 2,
                                .partitions = ranks,
                                .buckets_per_partition = (bucket_count + ranks - 1) / ranks};
    *skew_shuffle = kf_shuffle_new(execution, config);
    if (!*skew_shuffle)
        return KF_ENOMEM;
    skew_redistributor self = {.consumer = {.env = execution->env, .push = redistribute_batch},
                               .to = *skew_shuffle,
                               .spec = spec,
                               .ranks = ranks,
                               .buckets_per_rank = config.buckets_per_partition,
                               .scratch.env = execution->env};
    kf_status status =
        redistribute_buckets(&self, execution->comm, shuffle,
                             (const kf_skewed_bucket *)skewed_buckets->data, bucket_count);
    kf_hot_keys_free(&self.hot_keys, execution->env);
    kf_arena_free(&self.scratch);
    return status;
}

kf_status kf_redistribute_hot_keys(kf_execution *execution, kf_shuffle *shuffle,
                                   const kf_join_spec *spec, kf_shuffle **skew_shuffle)
{
    *skew_shuffle = nullptr;
    kf_buffer skewed_buckets = {};
    kf_status status = kf_shuffle_find_skewed_buckets(shuffle, &skewed_buckets);
    if (status == KF_OK && skewed_buckets.size > 0)
        status = fill_skew_shuffle(execution, shuffle, spec, &skewed_buckets, skew_shuffle);
    kf_buffer_free(execution->env, &skewed_buckets);
    return status;
}
