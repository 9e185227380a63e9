/* Shuffle (Grace) hash join, for two large inputs: both are shuffled, and each bucket's hash table
 * is built from the smaller side. */
#include "ops/join/join.h"

#include "ops/join/broadcast_join.h"
#include "ops/join/skew_join.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"
#include "storage/batch_store.h"

typedef struct shuffle_hash_join {
    kf_keyed_operator op;
    kf_join_spec spec;
    size_t build_side;
    kf_join_table table;
} shuffle_hash_join;

static kf_status join_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    shuffle_hash_join *join = (shuffle_hash_join *)op;
    kf_join_table *table = &join->table;
    table->partition = bucket->partition;
    KF_TRY(kf_join_table_clear(table, bucket->rows[table->build_side]));
    KF_TRY(kf_bucket_read(bucket, table->build_side, &table->builder));
    KF_TRY(kf_join_table_seal(table));
    KF_TRY(kf_bucket_read(bucket, !table->build_side, &table->prober));
    return kf_join_table_finish(table);
}

/* Block nested loop join, for one key with more records than fit in a table. All records match, so
 * the build side is loaded in blocks, and the probe side is read again for each. */
typedef struct block_nested_loop {
    kf_consumer consumer;
    kf_join_table *table;
    kf_batch_store stores[2];
} block_nested_loop;

static kf_status join_block(block_nested_loop *loop)
{
    kf_join_table *table = loop->table;
    KF_TRY(kf_join_table_seal(table));
    KF_TRY(kf_batch_store_replay(&loop->stores[!table->build_side], false, &table->prober));
    KF_TRY(kf_join_table_finish(table));
    loop->consumer.is_finished = table->output->is_finished;
    return kf_join_table_clear(table, 0);
}

static kf_status build_block(kf_consumer *consumer, const kf_batch *batch)
{
    block_nested_loop *loop = (block_nested_loop *)consumer;
    /* The right side of a semi or anti join adds only its one key, and so needs one block. */
    if (kf_join_table_get_size(loop->table) > kf_get_max_bucket_bytes(consumer->env) &&
        loop->table->payload.batch.rows > 0)
        KF_TRY(join_block(loop));
    return kf_push_batch(&loop->table->builder, batch);
}

static kf_status join_in_blocks(block_nested_loop *loop, const kf_bucket *bucket)
{
    size_t build_side = loop->table->build_side;
    KF_TRY(kf_bucket_read(bucket, build_side, &loop->stores[build_side].consumer));
    KF_TRY(kf_bucket_read(bucket, !build_side, &loop->stores[!build_side].consumer));
    KF_TRY(kf_join_table_clear(loop->table, 0));
    KF_TRY(kf_batch_store_replay(&loop->stores[build_side], true, &loop->consumer));
    return join_block(loop);
}

static kf_status join_one_key(kf_keyed_operator *op, kf_bucket *bucket)
{
    shuffle_hash_join *parent = (shuffle_hash_join *)op;
    kf_communicator *comm = op->stream.execution->comm;
    parent->table.partition = bucket->partition;
    block_nested_loop loop = {.consumer = {.env = comm->env, .push = build_block},
                              .table = &parent->table};
    for (size_t side = 0; side < 2; side++)
        kf_batch_store_init(&loop.stores[side], comm, parent->spec.sides[side]);
    kf_status status = join_in_blocks(&loop, bucket);
    for (size_t side = 0; side < 2; side++)
        kf_batch_store_free(&loop.stores[side]);
    return status;
}

static kf_status prepare_join(kf_keyed_operator *op)
{
    shuffle_hash_join *join = (shuffle_hash_join *)op;
    kf_shuffle_totals totals = kf_shuffle_get_totals(op->shuffle);
    join->build_side = totals.bytes[KF_RIGHT_SIDE] <= totals.bytes[KF_LEFT_SIDE];
    kf_shuffle_set_first_input(op->shuffle, join->build_side);
    KF_TRY(kf_redistribute_hot_keys(op->stream.execution, op->shuffle, &join->spec,
                                    &op->skew_shuffle));
    if (op->skew_shuffle)
        kf_shuffle_set_first_input(op->skew_shuffle, join->build_side);
    return KF_OK;
}

static kf_status open_join(kf_keyed_operator *op)
{
    shuffle_hash_join *join = (shuffle_hash_join *)op;
    return kf_join_table_init(&join->table, op->stream.execution->comm, join->spec,
                              join->build_side, op->output);
}

static void close_join(kf_keyed_operator *op)
{
    kf_join_table_free(&((shuffle_hash_join *)op)->table);
}

static const kf_keyed_operator_ops join_ops = {
    .prepare_read = prepare_join,
    .open = open_join,
    .close = close_join,
    .process_bucket = join_bucket,
    .process_oversized_key = join_one_key,
};

kf_status kf_join_stream(kf_stream *left, kf_stream *right, size_t key_count, kf_join_kind kind,
                         const kf_schema *schema, kf_stream **output)
{
    kf_stream *sides[] = {left, right};
    kf_join_spec spec = {kind, key_count, {left->schema, right->schema}, schema};
    *output = nullptr;
    KF_TRY(kf_try_broadcast_join(sides, spec, output));
    if (*output)
        return KF_OK;

    shuffle_hash_join *join = kf_keyed_operator_new(sizeof *join, &join_ops, "join", sides[0],
                                                    sides[1], key_count, schema);
    if (!join)
        return KF_ENOMEM;
    join->spec = spec;
    return kf_shuffle_inputs(&join->op, kf_make_hash_shuffle_config(sides[0], sides[1], key_count),
                             output);
}
