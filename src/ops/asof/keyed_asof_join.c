#include "ops/asof/keyed_asof_join.h"

#include "ops/asof/asof_merge.h"
#include "ops/sort/bucket_sorter.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"

typedef struct keyed_asof_join {
    kf_keyed_operator op;
    const kf_asof_spec *spec;
    kf_asof_table table;
    kf_asof_merge merge;
} keyed_asof_join;

static kf_status choose_right_first(kf_keyed_operator *op)
{
    kf_shuffle_set_first_input(op->shuffle, 1);
    return KF_OK;
}

static kf_status open_join(kf_keyed_operator *op)
{
    keyed_asof_join *self = (keyed_asof_join *)op;
    return kf_asof_table_init(&self->table, op->stream.execution->env, self->spec,
                              op->inputs[1]->schema, op->output);
}

static void close_join(kf_keyed_operator *op)
{
    kf_asof_table_free(&((keyed_asof_join *)op)->table);
}

static kf_status join_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    kf_asof_table *table = &((keyed_asof_join *)op)->table;
    kf_table_clear(&table->records);
    KF_TRY(kf_table_reserve(&table->records, bucket->rows[1]));
    KF_TRY(kf_bucket_read(bucket, 1, &table->loader));
    KF_TRY(kf_asof_table_build(table));
    return kf_bucket_read(bucket, 0, &table->prober);
}

static kf_status sort_input(keyed_asof_join *self, const kf_bucket *bucket, size_t input_index,
                            kf_consumer *output)
{
    kf_bucket_sorter sorter;
    kf_status status = kf_bucket_sorter_init(&sorter, self->op.inputs[input_index],
                                             kf_get_asof_order(self->spec, input_index), output);
    if (status == KF_OK)
        status = kf_sort_bucket_input(&sorter, bucket, input_index);
    kf_bucket_sorter_free(&sorter);
    return status;
}

static kf_status merge_oversized_key(kf_keyed_operator *op, kf_bucket *bucket)
{
    keyed_asof_join *self = (keyed_asof_join *)op;
    KF_TRY(sort_input(self, bucket, 1, &self->merge.right.consumer));
    KF_TRY(sort_input(self, bucket, 0, &self->merge.prober));
    kf_asof_merge_clear(&self->merge);
    return KF_OK;
}

static const kf_keyed_operator_ops join_ops = {
    .prepare_read = choose_right_first,
    .open = open_join,
    .close = close_join,
    .process_bucket = join_bucket,
    .process_oversized_key = merge_oversized_key,
};

kf_status kf_keyed_asof_join_stream(kf_stream *left, kf_stream *right, const kf_asof_spec *spec,
                                    kf_stream **output)
{
    keyed_asof_join *self = kf_keyed_operator_new(sizeof *self, &join_ops, "as-of join", left,
                                                  right, spec->key_count, spec->schema);
    if (!self)
        return KF_ENOMEM;
    self->spec = spec;
    KF_TRY(kf_asof_merge_init(&self->merge, right, &self->table));
    return kf_shuffle_inputs(&self->op, kf_make_hash_shuffle_config(left, right, spec->key_count),
                             output);
}
