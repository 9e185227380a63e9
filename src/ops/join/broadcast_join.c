/* If both sides are co-partitioned, each rank builds a table from its local part of the small side.
 * Otherwise the entire small side is broadcast. */
#include "ops/join/broadcast_join.h"

#include "comm/collective.h"
#include "exec/operator.h"
#include "shuffle/hash_partition.h"
#include "storage/batch_store.h"
#include "storage/table_reservation.h"

typedef struct broadcast_join {
    kf_operator op;
    kf_join_spec spec;
    size_t build_side;
    bool is_copartitioned;
    bool has_dense_keys; /* the keys suit a direct index, or are not yet known not to */
    kf_batch_store *build_store;
    uint64_t table_rows;
    kf_join_table table;
} broadcast_join;

static void free_table(void *table)
{
    kf_join_table_free(table);
}

static kf_status build_table(kf_operator *op)
{
    broadcast_join *join = (broadcast_join *)op;
    kf_execution *execution = op->stream.execution;
    KF_TRY(kf_arena_defer(&execution->arena, free_table, &join->table));
    KF_TRY(
        kf_join_table_init(&join->table, execution->comm, join->spec, join->build_side, op->next));
    KF_TRY(kf_join_table_clear(&join->table, join->table_rows));
    if (join->is_copartitioned) {
        KF_TRY(kf_batch_store_replay(join->build_store, true, &join->table.builder));
    } else {
        uint64_t peers = (uint64_t)execution->comm->size - 1;
        execution->env->metrics.counters.shuffled_bytes += join->build_store->spool.size * peers;
        KF_TRY(kf_batch_store_gather_ordered(join->build_store, true, &join->table.builder));
    }
    return kf_join_table_seal(&join->table);
}

static kf_status probe_table(kf_operator *op, const kf_batch *batch)
{
    kf_join_table *table = &((broadcast_join *)op)->table;
    table->partition = batch->partition;
    return kf_push_batch(&table->prober, batch);
}

static kf_status end_table(kf_operator *op)
{
    kf_join_table_free(&((broadcast_join *)op)->table);
    return KF_OK;
}

/* The build side's records must not be output without a probe record: a replica on another rank may
 * have a match, and they would be output after their partition has ended. */
static bool can_be_build_side(kf_join_kind kind, size_t side)
{
    return !kf_join_preserves_side(kind, side) && !(kind == KF_SEMI && side == KF_LEFT_SIDE);
}

static uint64_t estimate_table_bytes(kf_stream_properties per_rank)
{
    constexpr int TABLE_BYTES_PER_ROW = 24;
    return per_rank.bytes + per_rank.rows * TABLE_BYTES_PER_ROW;
}

/* `build` is the size of one rank's table, assumed to be overestimated by `estimate_factor`. */
static bool is_broadcast_profitable(const broadcast_join *join, const kf_execution *execution,
                                    kf_stream_properties build, kf_stream_properties probe,
                                    uint64_t estimate_factor)
{
    constexpr int ALWAYS_BROADCAST_BYTES = 64 << 10;
    uint64_t table_bytes = estimate_table_bytes(build) / estimate_factor;
    /* A direct index has a small slot for each record, and never reads its key. */
    uint64_t probed_bytes =
        join->has_dense_keys ? build.bytes * 3 / 4 / estimate_factor : table_bytes;
    uint64_t broadcast_bytes = build.bytes * (size_t)execution->comm->size / estimate_factor;
    /* Probing a table that exceeds the cache costs about as much as scattering 32 bytes. */
    bool is_wide = probe.bytes >= 32 * probe.rows;
    size_t limit = (is_wide ? 80 : 8) * execution->env->bucket_bytes;
    return table_bytes <= kf_get_quota(execution->env, KF_QUOTA_BROADCAST_TABLE) &&
           probed_bytes <= limit &&
           (join->is_copartitioned ||
            broadcast_bytes <= KF_MAX(probe.bytes / 2, KF_MIN(ALWAYS_BROADCAST_BYTES,
                                                              execution->env->bucket_bytes)));
}

typedef struct build_side_collector {
    kf_consumer consumer;
    broadcast_join *join;
    kf_key_range range;
    kf_stream_properties *total, *per_rank;
} build_side_collector;

static kf_status collect_build_side(kf_consumer *consumer, const kf_batch *batch)
{
    build_side_collector *collector = (build_side_collector *)consumer;
    if (collector->join->has_dense_keys)
        kf_extend_key_range(&collector->range, batch);
    return kf_push_batch(&collector->join->build_store->consumer, batch);
}

static kf_status measure_build_side(kf_stage_spec *stage)
{
    const build_side_collector *collector = (build_side_collector *)stage->consumer;
    broadcast_join *join = collector->join;
    kf_stream_properties *total = collector->total, *per_rank = collector->per_rank;
    uint64_t maxima[] = {join->build_store->rows, join->build_store->spool.size,
                         collector->range.inverted_min, collector->range.max};
    KF_TRY(kf_allreduce_max(stage->stream->execution->comm, maxima, KF_COUNT_OF(maxima)));
    KF_TRY(kf_batch_store_update_properties(join->build_store, total));
    *per_rank = join->is_copartitioned
                    ? (kf_stream_properties){.rows = maxima[0], .bytes = maxima[1]}
                    : *total;
    join->has_dense_keys &=
        kf_can_index_directly((kf_key_range){maxima[2], maxima[3]}, per_rank->rows);
    return KF_OK;
}

static kf_status materialize_build_side(broadcast_join *join, kf_stream *build,
                                        kf_stream_properties *total, kf_stream_properties *per_rank)
{
    kf_execution *execution = build->execution;
    join->build_store = kf_batch_store_new(execution, build->schema);
    if (!join->build_store)
        return KF_ENOMEM;
    build_side_collector collector = {
        .consumer = {.env = execution->env, .push = collect_build_side},
        .join = join,
        .total = total,
        .per_rank = per_rank};
    return kf_submit_stage(&(kf_stage_spec){build, &collector.consumer, "keep for the join",
                                            .complete = measure_build_side});
}

static kf_status make_join_operator(broadcast_join candidate, kf_stream *probe,
                                    kf_stream_properties per_rank, kf_stream **output)
{
    const kf_join_spec *spec = &candidate.spec;
    broadcast_join *join = kf_operator_new(sizeof *join, probe, spec->output, "join", probe_table);
    if (!join)
        return KF_ENOMEM;
    candidate.op = join->op;
    *join = candidate;
    join->op.begin = build_table;
    join->op.end = end_table;
    join->table_rows = per_rank.rows;
    KF_TRY(kf_operator_reserve_table(&join->op, "join", estimate_table_bytes(per_rank)));
    *output = &join->op.stream;
    kf_derive_narrow_properties(
        *output, probe,
        (kf_narrow_traits){.unchanged_field_count = spec->key_count, .changes_order = true});
    (*output)->properties.bytes +=
        probe->properties.rows * (per_rank.bytes / KF_MAX(per_rank.rows, 1));
    if (join->is_copartitioned)
        return kf_explain(probe->execution,
                          "shuffle skipped: already in %zu partitions by this key",
                          probe->properties.partitions);
    return kf_explain(probe->execution, "shuffle skipped: the %s side is small, and is broadcast",
                      join->build_side == KF_LEFT_SIDE ? "left" : "right");
}

kf_status kf_try_broadcast_join(kf_stream **sides, kf_join_spec spec, kf_stream **output)
{
    kf_execution *execution = sides[0]->execution;
    size_t side = sides[KF_RIGHT_SIDE]->properties.bytes <= sides[KF_LEFT_SIDE]->properties.bytes;
    side = can_be_build_side(spec.kind, side) ? side : !side;
    kf_stream *build = sides[side];
    kf_stream *probe = sides[!side];
    broadcast_join candidate = {.spec = spec,
                                .build_side = side,
                                .has_dense_keys = kf_is_integer_key(build->schema, spec.key_count),
                                .is_copartitioned =
                                    kf_is_hash_partitioned(build, spec.key_count) &&
                                    kf_is_hash_partitioned(probe, spec.key_count) &&
                                    build->properties.partitions == probe->properties.partitions};
    kf_stream_properties total = build->properties;
    kf_stream_properties per_rank = total;
    if (candidate.is_copartitioned) {
        per_rank.rows /= (size_t)execution->comm->size;
        per_rank.bytes /= (size_t)execution->comm->size;
    }
    if (!can_be_build_side(spec.kind, side) ||
        !is_broadcast_profitable(&candidate, execution, per_rank, probe->properties, 2))
        return KF_OK;
    KF_TRY(materialize_build_side(&candidate, build, &total, &per_rank));
    if (is_broadcast_profitable(&candidate, execution, per_rank, probe->properties, 1))
        return make_join_operator(candidate, probe, per_rank, output);
    sides[side] =
        kf_batch_store_open_stream(execution, candidate.build_store, total, "kept side", true);
    return sides[side] ? KF_OK : KF_ENOMEM;
}
