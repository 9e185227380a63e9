/* Each rank forwards its part of the left input and then of the right. If order is required, the
 * right's partitions must follow all of the left's, and so they move to other ranks. */
#include "exec/operator.h"
#include "exec/project.h"
#include "plan/field_pairing.h"
#include "plan/step.h"
#include "plan/unify_inputs.h"
#include "shuffle/repartition.h"

#include <keyfold/transform.h>

typedef struct union_stream {
    kf_stream stream;
    kf_consumer consumer;
    kf_stream *inputs[2];
    kf_consumer *next;
    bool is_ordered;
    size_t first_partition; /* of the input that is being produced */
} union_stream;

static kf_status forward_batch(kf_consumer *consumer, const kf_batch *batch)
{
    union_stream *self = KF_CONTAINER_OF(consumer, union_stream, consumer);
    size_t partition = self->is_ordered ? self->first_partition + batch->partition
                                        : (size_t)self->stream.execution->comm->rank;
    KF_TRY(kf_push_batch(self->next,
                         &(kf_batch){self->stream.schema, batch->columns, batch->rows, partition}));
    consumer->is_finished = self->next->is_finished;
    return KF_OK;
}

static kf_status produce_union(kf_stream *stream, kf_consumer *consumer)
{
    union_stream *self = (union_stream *)stream;
    self->next = consumer;
    self->consumer =
        (kf_consumer){consumer->env, forward_batch, true, consumer->is_finished, false};
    KF_TRY(kf_produce_stream(self->inputs[0], &self->consumer));
    self->first_partition = self->inputs[0]->properties.partitions;
    return kf_produce_stream(self->inputs[1], &self->consumer);
}

static kf_status bind_union(kf_rdd *node, kf_execution *execution)
{
    const kf_schema *left = node->inputs[0]->schema;
    kf_schema *schema = kf_schema_new(&execution->arena, left->count, left->key_count);
    node->schema = schema;
    if (!schema)
        return KF_ENOMEM;
    kf_record_pairing *pairing = node->arguments;
    KF_TRY(kf_bind_record_pairing(node, execution, pairing));
    return kf_unify_input_types(node, pairing->right_schema, true, KF_COERCE_TO_COMMON,
                                schema->fields);
}

static void mark_required_union(kf_rdd *node)
{
    const size_t *right_indexes = ((const kf_record_pairing *)node->arguments)->right_indexes;
    kf_forward_requirements(node);
    node->inputs[1]->ordered |= node->ordered;
    for (size_t i = 0; i < node->schema->count; i++)
        node->inputs[1]->needed[right_indexes ? right_indexes[i] : i] |= node->needed[i];
}

/* The inputs' tables are in memory while later steps of the stage run, so those must count them. */
static kf_status inherit_table_bytes(kf_stream *const *inputs, kf_stream **output)
{
    size_t table_bytes =
        KF_MAX(kf_get_stage_table_bytes(inputs[0]), kf_get_stage_table_bytes(inputs[1]));
    if (table_bytes == 0)
        return KF_OK;
    *output = kf_project_stream(*output, (*output)->schema, nullptr);
    if (!*output)
        return KF_ENOMEM;
    KF_CONTAINER_OF(*output, kf_operator, stream)->stage_table_bytes = table_bytes;
    return KF_OK;
}

static kf_status open_union(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                            kf_stream **output)
{
    const kf_schema *schema = kf_make_required_schema(node, execution);
    union_stream *self = kf_arena_array(&execution->arena, 1, sizeof *self);
    if (!schema || !self)
        return KF_ENOMEM;
    KF_TRY(kf_reorder_right_fields(node->arguments, &inputs[1]));
    KF_TRY(kf_cast_inputs(node, inputs, schema, schema->count, KF_COERCE_TO_COMMON));
    const kf_stream_properties *left = &inputs[0]->properties;
    const kf_stream_properties *right = &inputs[1]->properties;
    kf_stream_properties properties = {.partitions = node->ordered
                                                         ? left->partitions + right->partitions
                                                         : (size_t)execution->comm->size,
                                       .rows = left->rows + right->rows,
                                       .bytes = left->bytes + right->bytes,
                                       .local_rows = KF_UNKNOWN_ROWS};
    const char *name = kf_arena_printf(&execution->arena, "union of (%.300s) and (%.300s)",
                                       inputs[0]->name, inputs[1]->name);
    if (!name)
        return KF_ENOMEM;
    *self = (union_stream){.stream = {execution, schema, properties, name, produce_union, nullptr},
                           .inputs = {inputs[0], inputs[1]},
                           .is_ordered = node->ordered};
    *output = &self->stream;
    /* Each side's batches are in order, which is all that a shuffle requires of its input. */
    return node->ordered ? kf_coalesce_stream(&self->stream, properties.partitions, output)
                         : inherit_table_bytes(inputs, output);
}

static const kf_node_ops union_ops = {
    .name = "union", .bind = bind_union, .mark_required = mark_required_union, .open = open_union};

static const kf_parameter union_options[] = {
    KF_PAIR_BY_OPTION(kf_record_pairing, by),
    {},
};

const kf_step_definition kf_union_step = {
    .spec = {.name = "union",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_BINARY,
             .operands = {KF_OTHER_OPERAND},
             .options = union_options,
             .summary = "these records, then OTHER's",
             .details = "Duplicates stay. \a--by\a is required if the sides have the same names in "
                        "a different order, unless a swap put them so.",
             .example = "read people.csv then union ages.csv"},
    .arguments_size = sizeof(kf_record_pairing),
    .ops = &union_ops,
};

kf_rdd *kf_union_by(kf_rdd *left, kf_rdd *right, kf_pair_by by)
{
    return kf_build_step(&kf_union_step, left->context, left, right,
                         &(kf_record_pairing){.by = by});
}

kf_rdd *kf_union(kf_rdd *left, kf_rdd *right)
{
    return kf_union_by(left, right, KF_BY_DEFAULT);
}
