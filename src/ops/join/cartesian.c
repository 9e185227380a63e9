/* Cross join, as a broadcast nested loop join.
 *
 * Each rank receives a copy of the right side, and streams the left side. The output is ordered by
 * left and then right record, regardless of batch boundaries. So a right side that is too large for
 * memory is read once per left record, which is no more data than the output. */
#include "data/table.h"
#include "exec/operator.h"
#include "exec/repetition.h"
#include "exec/row_estimate.h"
#include "plan/step.h"
#include "plan/unify_inputs.h"
#include "storage/batch_store.h"
#include "storage/table_reservation.h"

typedef struct cross_join {
    kf_operator op;
    kf_batch_store *right;
    kf_table table; /* replaces `right` if the right side fits in memory */
    kf_consumer right_consumer;
    const kf_batch *left;
    size_t left_row; /* while the store is replayed */
    uint32_t *left_rows, *right_rows;
    size_t count, max_rows;
    size_t right_row_bytes; /* of `table`: a bound for kf_push_repeated() */
} cross_join;

static kf_status push_pairs(cross_join *join, const kf_batch *right)
{
    kf_operator *op = &join->op;
    const kf_schema *schema = op->stream.schema;
    size_t left_count = join->left->schema->count;
    kf_batch output;
    kf_arena_reset(&op->scratch);
    KF_TRY(kf_batch_new(&op->scratch, schema, join->count, join->left->partition, &output));
    for (size_t i = 0; i < schema->count; i++) {
        bool is_left = i < left_count;
        KF_TRY(kf_column_gather(&op->scratch, schema->fields[i].type,
                                is_left ? join->left->columns[i] : right->columns[i - left_count],
                                is_left ? join->left_rows : join->right_rows, join->count,
                                &output.columns[i]));
    }
    size_t first = join->left_rows[0];
    size_t left_row_bytes =
        kf_bound_row_bytes(join->left, first, join->left_rows[join->count - 1] + 1 - first);
    join->count = 0;
    KF_TRY(kf_poll_error(op->stream.execution->comm));
    return kf_push_repeated(op->next, &output, left_row_bytes + join->right_row_bytes);
}

/* Pairs the left rows [first, end) with all of `right`. */
static kf_status pair_rows(cross_join *join, size_t first, size_t end, const kf_batch *right)
{
    for (size_t row = first; row < end; row++)
        for (size_t done = 0; done < right->rows && !join->op.next->is_finished;) {
            size_t count = KF_MIN(right->rows - done, join->max_rows - join->count);
            uint32_t *restrict left_rows = join->left_rows + join->count;
            uint32_t *restrict right_rows = join->right_rows + join->count;
            for (uint32_t i = 0; i < count; i++) {
                left_rows[i] = (uint32_t)row;
                right_rows[i] = (uint32_t)done + i;
            }
            done += count;
            join->count += count;
            if (join->count == join->max_rows)
                KF_TRY(push_pairs(join, right));
        }
    return join->count ? push_pairs(join, right) : KF_OK;
}

static kf_status pair_with_right_batch(kf_consumer *consumer, const kf_batch *right)
{
    cross_join *join = KF_CONTAINER_OF(consumer, cross_join, right_consumer);
    KF_TRY(pair_rows(join, join->left_row, join->left_row + 1, right));
    consumer->is_finished = join->op.next->is_finished;
    return KF_OK;
}

static kf_status pair_batch(kf_operator *op, const kf_batch *batch)
{
    cross_join *join = (cross_join *)op;
    join->left = batch;
    if (join->right->rows == 0)
        return pair_rows(join, 0, batch->rows, &join->table.batch);
    for (join->left_row = 0; join->left_row < batch->rows && !op->next->is_finished;
         join->left_row++)
        KF_TRY(kf_batch_store_replay(join->right, false, &join->right_consumer));
    return KF_OK;
}

static kf_status load_right_batch(kf_consumer *consumer, const kf_batch *right)
{
    cross_join *join = KF_CONTAINER_OF(consumer, cross_join, right_consumer);
    size_t row_bytes = kf_bound_row_bytes(right, 0, right->rows);
    join->right_row_bytes = KF_MAX(join->right_row_bytes, row_bytes);
    return kf_table_append(&join->table, right);
}

static void free_right_side(void *object)
{
    cross_join *join = object;
    kf_table_free(&join->table);
    kf_batch_store_free(join->right);
}

static kf_status end_cross_join(kf_operator *op)
{
    free_right_side(op);
    return KF_OK;
}

static kf_status gather_right_side(kf_stage_spec *stage)
{
    cross_join *join = stage->state;
    kf_batch_store *local_part = KF_CONTAINER_OF(stage->consumer, kf_batch_store, consumer);
    kf_execution *execution = stage->stream->execution;
    kf_stream_properties *properties = &stage->stream->properties;
    KF_TRY(kf_batch_store_update_properties(local_part, properties));
    if (properties->bytes > kf_get_quota(execution->env, KF_QUOTA_BROADCAST_TABLE) ||
        properties->rows >= KF_NO_ROW)
        return kf_batch_store_gather_ordered(local_part, true, &join->right->consumer);
    join->right_consumer.push = load_right_batch;
    KF_TRY(kf_table_reserve(&join->table, properties->rows));
    return kf_batch_store_gather_ordered(local_part, true, &join->right_consumer);
}

/* Broadcasts the right side to all ranks, and sets its exact sizes in right->properties. */
static kf_status broadcast_right_side(cross_join *join, kf_stream *right)
{
    kf_execution *execution = right->execution;
    kf_batch_store *local_part = kf_batch_store_new(execution, right->schema);
    join->right = kf_batch_store_new(execution, right->schema);
    if (!local_part || !join->right)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(&execution->arena, free_right_side, join));
    KF_TRY(kf_table_init(&join->table, execution->env, right->schema));
    return kf_submit_stage(&(kf_stage_spec){right, &local_part->consumer, "broadcast",
                                            .complete = gather_right_side, .state = join});
}

static kf_status create_cartesian_stream(kf_stream *left, kf_stream *right, const kf_schema *schema,
                                         kf_stream **output)
{
    kf_arena *arena = &left->execution->arena;
    cross_join *join = kf_operator_new(sizeof *join, left, schema, "cartesian", pair_batch);
    if (!join)
        return KF_ENOMEM;
    join->op.end = end_cross_join;
    join->right_consumer = (kf_consumer){.env = arena->env, .push = pair_with_right_batch};
    join->max_rows = kf_get_batch_capacity(arena->env, schema);
    join->left_rows = kf_arena_array(arena, join->max_rows, sizeof *join->left_rows);
    join->right_rows = kf_arena_array(arena, join->max_rows, sizeof *join->right_rows);
    if (!join->left_rows || !join->right_rows)
        return KF_ENOMEM;
    KF_TRY(broadcast_right_side(join, right));
    kf_stream_properties right_properties = right->properties;
    KF_TRY(kf_operator_reserve_table(
        &join->op, "cartesian",
        KF_MIN(right_properties.bytes, kf_get_quota(arena->env, KF_QUOTA_BROADCAST_TABLE))));

    kf_stream_properties *properties = &join->op.stream.properties;
    kf_derive_narrow_properties(&join->op.stream, left,
                                (kf_narrow_traits){.unchanged_field_count = left->schema->count});
    properties->bytes = kf_multiply_saturating(properties->bytes, right_properties.rows) +
                        kf_multiply_saturating(properties->rows, right_properties.bytes);
    properties->rows = kf_multiply_saturating(properties->rows, right_properties.rows);
    *output = &join->op.stream;
    return KF_OK;
}

/* The output has the left's fields and key, then the right's fields. */
static kf_status bind_cartesian(kf_rdd *node, kf_execution *execution)
{
    const kf_schema *left = node->inputs[0]->schema;
    const kf_schema *right = node->inputs[1]->schema;
    kf_schema *schema =
        kf_schema_new(&execution->arena, left->count + right->count, left->key_count);
    if (!schema)
        return KF_ENOMEM;
    memcpy(schema->fields, left->fields, left->count * sizeof(kf_field));
    node->schema = schema;
    return kf_append_fields(&execution->arena, schema, left->count, right->fields, right->count);
}

static void mark_required_cartesian(kf_rdd *node)
{
    const bool *needed = node->needed;
    for (size_t side = 0; side < 2; side++) {
        kf_rdd *input = node->inputs[side];
        for (size_t i = 0; i < input->schema->count; i++)
            input->needed[i] |= *needed++;
        input->ordered |= node->ordered;
    }
}

static kf_status open_cartesian(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                kf_stream **output)
{
    return create_cartesian_stream(inputs[0], inputs[1], kf_make_required_schema(node, execution),
                                   output);
}

static const kf_node_ops cartesian_ops = {"cartesian", .bind = bind_cartesian,
                                          .mark_required = mark_required_cartesian,
                                          .open = open_cartesian};

const kf_step_definition kf_cartesian_step = {
    .spec = {.name = "cartesian",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .summary = "pair every record with each of OTHER's",
             .example = "range 2 then as two then read ages.csv then cartesian two"},
    .ops = &cartesian_ops,
};

kf_rdd *kf_cartesian(kf_rdd *left, kf_rdd *right)
{
    return kf_build_step(&kf_cartesian_step, left->context, left, right, nullptr);
}
