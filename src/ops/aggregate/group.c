/* Group by key, and cogroup. A bucket's values are reordered by group, so that each list is a
 * slice. A key too large for that goes to a batch store, and its lists are spilled lists. */
#include "ops/aggregate/group.h"

#include "data/spilled_list.h"
#include "hash_table/group_hash_table.h"
#include "shuffle/hash_partition.h"
#include "shuffle/keyed_operator.h"
#include "storage/batch_store.h"

typedef struct group_operator group_operator;

typedef struct group_input {
    kf_consumer consumer;
    group_operator *parent;
    kf_schema value_schema;
    kf_table values;
    kf_buffer groups; /* of each row */
    kf_batch grouped;
    uint32_t *starts;
    kf_batch_store store; /* for a key too large for memory */
} group_input;

struct group_operator {
    kf_keyed_operator op;
    size_t side_count;
    kf_group_hash_table keys;
    bool has_one_key;
    double keys_per_row; /* in the previous bucket */
    group_input sides[2];
    kf_arena bucket_arena, batch_arena;
};

static kf_status record_single_key(group_operator *self, const kf_batch *batch)
{
    if (kf_get_group_count(&self->keys) > 0)
        return KF_OK;
    kf_batch first = *batch;
    first.rows = 1;
    uint32_t group;
    return kf_group_table_add(&self->keys, &first, nullptr, &group);
}

static kf_status load_batch(kf_consumer *consumer, const kf_batch *batch)
{
    group_input *self = (group_input *)consumer;
    group_operator *parent = self->parent;
    if (parent->has_one_key) {
        KF_TRY(record_single_key(parent, batch));
    } else {
        uint32_t *groups = (uint32_t *)self->groups.data + self->values.batch.rows;
        KF_TRY(kf_group_table_add(&parent->keys, batch, nullptr, groups));
    }
    kf_batch values = {&self->value_schema, batch->columns + parent->op.key_count, batch->rows, 0};
    return kf_table_append(&self->values, &values);
}

static kf_status order_values(group_input *self)
{
    kf_arena *arena = &self->parent->bucket_arena;
    size_t rows = self->values.batch.rows;
    size_t keys = kf_get_group_count(&self->parent->keys);
    self->starts = kf_arena_array(arena, keys + 2, sizeof *self->starts);
    if (!self->starts)
        return KF_ENOMEM;
    if (keys == 1) {
        self->starts[0] = 0;
        self->starts[1] = (uint32_t)rows;
        self->grouped = self->values.batch;
        return KF_OK;
    }
    uint32_t *order = kf_arena_array(arena, rows, sizeof *order);
    if (!order)
        return KF_ENOMEM;
    kf_order_by_group((const uint32_t *)self->groups.data, rows, keys, self->starts, order);
    return kf_batch_gather(arena, &self->values.batch, order, rows, &self->grouped);
}

/* Builds the list column of one input's field, for `count` groups starting at `first`. */
typedef kf_status list_maker(group_input *self, size_t field, size_t first, size_t count,
                             kf_list *lists);

static kf_status slice_lists(group_input *self, size_t field, size_t first, size_t count,
                             kf_list *lists)
{
    kf_column items = self->grouped.columns[field];
    size_t width = kf_type_width(self->value_schema.fields[field].type);
    const uint32_t *starts = self->starts + first;
    for (size_t i = 0; i < count; i++)
        lists[i] = (kf_list){kf_column_slice(items, width, starts[i]), starts[i + 1] - starts[i]};
    return KF_OK;
}

static kf_status push_groups(group_operator *self, size_t partition, list_maker *make_lists)
{
    const kf_schema *schema = self->op.stream.schema;
    size_t max_rows = kf_get_batch_capacity(self->op.output->env, schema);
    for (size_t first = 0; first < kf_get_group_count(&self->keys); first += max_rows) {
        size_t count = KF_MIN(max_rows, kf_get_group_count(&self->keys) - first);
        kf_batch batch;
        kf_arena_reset(&self->batch_arena);
        KF_TRY(kf_batch_new(&self->batch_arena, schema, count, partition, &batch));
        kf_batch_slice(&self->keys.keys.batch, first, count, batch.columns);
        size_t next = self->op.key_count;
        for (group_input *input = self->sides; input < self->sides + self->side_count; input++)
            for (size_t field = 0; field < input->value_schema.count; field++, next++) {
                if (schema->fields[next].type.kind == KF_UNUSED)
                    continue;
                kf_column *column = &batch.columns[next];
                KF_TRY(kf_column_new(&self->batch_arena, schema->fields[next].type, count, false,
                                     column));
                KF_TRY(make_lists(input, field, first, count, column->values));
            }
        KF_TRY(kf_push_batch(self->op.output, &batch));
    }
    return KF_OK;
}

static kf_status group_bucket(kf_keyed_operator *op, kf_bucket *bucket)
{
    group_operator *self = (group_operator *)op;
    double rows = (double)(bucket->rows[0] + bucket->rows[1]);
    KF_TRY(kf_group_table_clear(&self->keys,
                                self->has_one_key ? 1 : (size_t)(rows * self->keys_per_row)));
    kf_arena_reset(&self->bucket_arena);
    for (size_t input_index = 0; input_index < self->side_count; input_index++) {
        group_input *input = &self->sides[input_index];
        kf_table_clear(&input->values);
        KF_TRY(kf_table_reserve(&input->values, bucket->rows[input_index]));
        size_t grouped_rows = self->has_one_key ? 0 : bucket->rows[input_index];
        if (!kf_buffer_reuse(self->op.output->env, &input->groups, grouped_rows * sizeof(uint32_t)))
            return KF_ENOMEM;
        KF_TRY(kf_bucket_read(bucket, input_index, &input->consumer));
    }
    self->keys_per_row = (double)kf_get_group_count(&self->keys) / rows;
    for (size_t input_index = 0; input_index < self->side_count; input_index++)
        KF_TRY(order_values(&self->sides[input_index]));
    return push_groups(self, bucket->partition, slice_lists);
}

static kf_status make_spilled_list(group_input *self, size_t field, size_t, size_t, kf_list *lists)
{
    kf_spilled_list *spilled_list =
        kf_arena_array(&self->parent->batch_arena, 1, sizeof *spilled_list);
    if (!spilled_list)
        return KF_ENOMEM;
    *spilled_list = kf_batch_store_make_list(&self->store, field);
    *lists = self->store.rows ? kf_wrap_spilled_list(spilled_list, self->store.rows) : (kf_list){};
    return KF_OK;
}

static kf_status store_batch(kf_consumer *consumer, const kf_batch *batch)
{
    group_input *self = (group_input *)consumer;
    KF_TRY(record_single_key(self->parent, batch));
    kf_batch values = {&self->value_schema, batch->columns + self->parent->op.key_count,
                       batch->rows, 0};
    return self->store.consumer.push(&self->store.consumer, &values);
}

static kf_status spill_group(group_operator *self, const kf_bucket *bucket)
{
    KF_TRY(kf_group_table_clear(&self->keys, 1));
    for (size_t input_index = 0; input_index < self->side_count; input_index++) {
        kf_consumer *consumer = &self->sides[input_index].consumer;
        consumer->push = store_batch;
        KF_TRY(kf_bucket_read(bucket, input_index, consumer));
        consumer->push = load_batch;
    }
    KF_TRY(push_groups(self, bucket->partition, make_spilled_list));
    for (size_t input_index = 0; input_index < self->side_count; input_index++)
        kf_batch_store_free(&self->sides[input_index].store);
    return KF_OK;
}

static kf_status group_one_key(kf_keyed_operator *op, kf_bucket *bucket)
{
    group_operator *self = (group_operator *)op;
    uint64_t rows = bucket->rows[0] + bucket->rows[1];
    uint64_t bytes = bucket->bytes[0] + bucket->bytes[1] - rows * self->keys.keys.row_width;
    if (bytes > kf_get_max_record_size(self->op.output->env) || rows >= UINT32_MAX)
        return spill_group(self, bucket);
    self->has_one_key = true;
    KF_TRY(group_bucket(op, bucket));
    self->has_one_key = false;
    return KF_OK;
}

static kf_status open_group(kf_keyed_operator *op)
{
    group_operator *self = (group_operator *)op;
    kf_env *env = op->stream.execution->env;
    self->bucket_arena.env = self->batch_arena.env = env;
    KF_TRY(kf_group_table_init(&self->keys, env, op->inputs[0]->schema, self->op.key_count));
    for (size_t input_index = 0; input_index < self->side_count; input_index++) {
        group_input *input = &self->sides[input_index];
        input->consumer = (kf_consumer){.env = env, .push = load_batch};
        input->parent = self;
        const kf_schema *schema = op->inputs[input_index]->schema;
        input->value_schema =
            kf_schema_slice(schema, self->op.key_count, schema->count - self->op.key_count);
        kf_batch_store_init(&input->store, op->stream.execution->comm, &input->value_schema);
        KF_TRY(kf_table_init(&input->values, env, &input->value_schema));
    }
    return KF_OK;
}

static void close_group(kf_keyed_operator *op)
{
    group_operator *self = (group_operator *)op;
    for (size_t input_index = 0; input_index < self->side_count; input_index++) {
        kf_table_free(&self->sides[input_index].values);
        kf_buffer_free(op->stream.execution->env, &self->sides[input_index].groups);
        kf_batch_store_free(&self->sides[input_index].store);
    }
    kf_group_table_free(&self->keys);
    kf_arena_free(&self->bucket_arena);
    kf_arena_free(&self->batch_arena);
}

static const kf_keyed_operator_ops group_ops = {
    .open = open_group,
    .close = close_group,
    .process_bucket = group_bucket,
    .process_oversized_key = group_one_key,
    .buffers_both_inputs = true,
};

kf_status kf_group_stream(kf_stream *left, kf_stream *right, size_t key_count,
                          const kf_schema *schema, kf_stream **output)
{
    group_operator *self = kf_keyed_operator_new(
        sizeof *self, &group_ops, right ? "cogroup" : "group", left, right, key_count, schema);
    if (!self)
        return KF_ENOMEM;
    self->side_count = right ? 2 : 1;
    return kf_shuffle_inputs(&self->op, kf_make_hash_shuffle_config(left, right, key_count),
                             output);
}
