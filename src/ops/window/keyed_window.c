#include "ops/window/keyed_window.h"

#include "ops/sort/bucket_sorter.h"
#include "ops/sort/grouped_sort.h"
#include "ops/window/evaluator.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"

typedef struct keyed_window {
    kf_keyed_operator op;
    kf_window_evaluator evaluator;
    kf_bucket_sorter external_sorter; /* its table also holds the buckets that fit in memory */
    kf_grouped_sorter sorter;
    kf_arena scratch;
} keyed_window;

static kf_status open_window(kf_keyed_operator *op)
{
    keyed_window *self = (keyed_window *)op;
    kf_execution *execution = op->stream.execution;
    kf_window_segment *segment = &self->evaluator.segment;
    kf_sort_order order = self->evaluator.spec->order;
    kf_sort_key *keys =
        kf_arena_array(&execution->arena, op->key_count + order.count, sizeof *keys);
    if (!keys)
        return KF_ENOMEM;
    for (size_t i = 0; i < op->key_count + order.count; i++)
        keys[i] = i < op->key_count ? segment->key.keys[i] : order.keys[i - op->key_count];
    self->scratch.env = execution->env;
    KF_TRY(kf_bucket_sorter_init(&self->external_sorter, op->inputs[0],
                                 (kf_sort_order){keys, op->key_count + order.count},
                                 &segment->consumer));
    return kf_grouped_sorter_init(&self->sorter, execution->env, op->inputs[0]->schema,
                                  op->key_count);
}

static void close_window(kf_keyed_operator *op)
{
    keyed_window *self = (keyed_window *)op;
    kf_bucket_sorter_free(&self->external_sorter);
    kf_grouped_sorter_free(&self->sorter);
    kf_arena_free(&self->scratch);
}

static kf_status process_in_memory(keyed_window *self, const kf_bucket *bucket)
{
    kf_window_segment *segment = &self->evaluator.segment;
    kf_table *table = &self->external_sorter.table;
    kf_arena_reset(&self->scratch);
    KF_TRY(kf_table_reserve(table, bucket->rows[0]));
    KF_TRY(kf_bucket_read(bucket, 0, &self->external_sorter.loader));
    KF_TRY(
        kf_sort_groups(&self->sorter, &table->batch, self->evaluator.spec->order, &self->scratch));
    size_t row_count = table->batch.rows, field_count = segment->schema->count - 1;
    kf_batch sorted;
    KF_TRY(kf_batch_new(&self->scratch, segment->schema, row_count, 0, &sorted));
    for (size_t i = 0; i < field_count; i++)
        KF_TRY(kf_column_gather(&self->scratch, segment->schema->fields[i].type,
                                table->batch.columns[i], self->sorter.rows, row_count,
                                &sorted.columns[i]));
    uint8_t *boundaries = kf_arena_zeroed(&self->scratch, row_count, 1);
    if (!boundaries)
        return KF_ENOMEM;
    sorted.columns[field_count] = (kf_column){boundaries};
    kf_flag_changes(&sorted, segment->peer_order, boundaries);
    for (size_t group = 0; group < self->sorter.group_count; group++)
        boundaries[self->sorter.starts[group]] = KF_BOUNDARY_KEY;
    kf_row_store_borrow(&segment->rows, &sorted, kf_table_get_size(table));
    KF_TRY(kf_evaluate_segment(&self->evaluator, bucket->partition, self->op.output));
    kf_table_clear(table);
    return KF_OK;
}

static kf_status process_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    keyed_window *self = (keyed_window *)op;
    if (bucket->bytes[0] + bucket->rows[0] * KF_GROUPED_SORT_ROW_BYTES / 2 <=
        kf_get_max_bucket_bytes(op->stream.execution->env))
        return process_in_memory(self, bucket);
    KF_TRY(kf_sort_bucket_input(&self->external_sorter, bucket, 0));
    return kf_evaluate_segment(&self->evaluator, bucket->partition, op->output);
}

static const kf_keyed_operator_ops window_ops = {
    .open = open_window,
    .close = close_window,
    .process_bucket = process_bucket,
    .preserves_row_count = true,
};

kf_status kf_keyed_window_stream(kf_stream *input, const kf_window_spec *spec, kf_stream **output)
{
    size_t key_count = input->schema->key_count;
    keyed_window *self = kf_keyed_operator_new(sizeof *self, &window_ops, "window", input, nullptr,
                                               key_count, spec->schema);
    if (!self)
        return KF_ENOMEM;
    KF_TRY(kf_window_evaluator_init(&self->evaluator, input, spec));
    kf_shuffle_config config = kf_make_hash_shuffle_config(input, nullptr, key_count);
    config.buckets_per_partition = kf_choose_buckets_per_partition(
        input->execution->comm, config.partitions,
        input->properties.bytes + input->properties.rows * KF_SORTER_ROW_BYTES);
    return kf_shuffle_inputs(&self->op, config, output);
}
