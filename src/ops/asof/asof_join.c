#include "ops/asof/asof_join.h"

#include "base/budget.h"
#include "exec/operator.h"
#include "ops/asof/global_asof_join.h"
#include "ops/asof/keyed_asof_join.h"
#include "storage/batch_store.h"

typedef struct broadcast_asof_join {
    kf_operator op;
    const kf_asof_spec *spec;
    kf_batch_store *right;
    kf_asof_table table;
} broadcast_asof_join;

static kf_status build_table(kf_operator *op)
{
    broadcast_asof_join *self = (broadcast_asof_join *)op;
    kf_execution *execution = op->stream.execution;
    KF_TRY(kf_arena_defer(&execution->arena, kf_asof_table_free, &self->table));
    KF_TRY(kf_asof_table_init(&self->table, execution->env, self->spec, self->right->schema,
                              op->next));
    KF_TRY(kf_batch_store_gather_ordered(self->right, true, &self->table.loader));
    return kf_asof_table_build(&self->table);
}

static kf_status probe_table(kf_operator *op, const kf_batch *batch)
{
    return kf_push_batch(&((broadcast_asof_join *)op)->table.prober, batch);
}

static kf_status free_table(kf_operator *op)
{
    kf_asof_table_free(&((broadcast_asof_join *)op)->table);
    return KF_OK;
}

static uint64_t estimate_table_bytes(kf_stream_properties right)
{
    return right.bytes + right.rows * KF_ASOF_ROW_BYTES;
}

/* A search in a table far larger than the cache costs more than a hash shuffle, but less than the
 * sorts of a global join. */
static bool should_broadcast(const kf_stream *left, kf_stream_properties right, size_t key_count)
{
    kf_execution *execution = left->execution;
    kf_env *env = execution->env;
    uint64_t bytes = estimate_table_bytes(right);
    bool is_cheap = key_count == 0 ? right.rows * (uint64_t)(execution->comm->size - 1) <=
                                         2 * (left->properties.rows + right.rows)
                                   : bytes <= 16 * env->bucket_bytes &&
                                         right.bytes * (uint64_t)execution->comm->size <=
                                             left->properties.bytes;
    return (is_cheap || bytes <= env->bucket_bytes) &&
           bytes <= kf_get_quota(env, KF_QUOTA_BROADCAST_TABLE) &&
           bytes + kf_get_stage_table_bytes(left) <= kf_get_quota(env, KF_QUOTA_STAGE_TABLES);
}

static kf_status broadcast_right_side(kf_stream *left, kf_batch_store *right, uint64_t table_bytes,
                                      const kf_asof_spec *spec, kf_stream **output)
{
    broadcast_asof_join *self =
        kf_operator_new(sizeof *self, left, spec->schema, "as-of join", probe_table);
    if (!self)
        return KF_ENOMEM;
    self->spec = spec;
    self->right = right;
    self->op.begin = build_table;
    self->op.end = free_table;
    self->op.stage_table_bytes += table_bytes;
    *output = &self->op.stream;
    kf_derive_narrow_properties(*output, left,
                                (kf_narrow_traits){.unchanged_field_count = left->schema->count,
                                                   .is_one_to_one = spec->keeps_unmatched});
    return kf_explain(left->execution, "broadcast the right side");
}

kf_status kf_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                              kf_stream **output)
{
    kf_execution *execution = left->execution;
    if (should_broadcast(left, right->properties, spec->key_count)) {
        kf_stream_properties measured;
        kf_batch_store *store = kf_batch_store_new(execution, right->schema);
        if (!store)
            return KF_ENOMEM;
        KF_TRY(kf_batch_store_fill(store, right, "store", &measured));
        if (should_broadcast(left, measured, spec->key_count))
            return broadcast_right_side(left, store, estimate_table_bytes(measured), spec, output);
        right = kf_batch_store_open_stream(execution, store, measured, "stored", true);
        if (!right)
            return KF_ENOMEM;
    }
    return (spec->key_count ? kf_keyed_asof_join_stream : kf_global_asof_join_stream)(left, right,
                                                                                      spec, output);
}
