/* Global row numbers, and zip-with-index, which appends them.
 *
 * A rank's first row number is the number of records on the lower ranks. If the source knows its
 * counts, or there is one rank, the records are pipelined; otherwise they are materialized and
 * counted. */
#include "ops/narrow/row_number.h"

#include "comm/collective.h"
#include "exec/row_estimate.h"
#include "plan/step.h"
#include "storage/batch_store.h"

bool kf_has_known_row_counts(const kf_stream *stream)
{
    return stream->execution->comm->size == 1 || stream->properties.local_rows != KF_UNKNOWN_ROWS;
}

kf_status kf_compute_global_row_offset(kf_stream **stream, uint64_t *position)
{
    kf_execution *execution = (*stream)->execution;
    kf_stream_properties properties = (*stream)->properties;
    if (!kf_has_known_row_counts(*stream)) {
        kf_batch_store *store = kf_batch_store_new(execution, (*stream)->schema);
        if (!store)
            return KF_ENOMEM;
        KF_TRY(kf_batch_store_fill(store, *stream, "store, to number the records", &properties));
        *stream = kf_batch_store_open_stream(execution, store, properties, "stored records", true);
        if (!*stream)
            return KF_ENOMEM;
    }
    *position = execution->comm->size == 1 ? 0 : properties.local_rows;
    return kf_exscan_sum(execution->comm, position, 1);
}

void kf_mark_required_in_order(kf_rdd *node)
{
    kf_forward_requirements(node);
    node->inputs[0]->ordered = true;
}

typedef struct row_number_arguments {
    const char *name;
} row_number_arguments;

typedef struct row_number_operator {
    kf_operator op;
    uint64_t position;
} row_number_operator;

static kf_status append_row_numbers(kf_operator *op, const kf_batch *batch)
{
    row_number_operator *self = (row_number_operator *)op;
    size_t last = op->stream.schema->count - 1;
    kf_batch indexed;
    KF_TRY(kf_batch_new(&op->scratch, op->stream.schema, batch->rows, batch->partition, &indexed));
    KF_TRY(kf_column_new(&op->scratch, kf_make_scalar_type(KF_INT64), batch->rows, false,
                         &indexed.columns[last]));
    memcpy(indexed.columns, batch->columns, last * sizeof(kf_column));
    uint64_t *restrict positions = indexed.columns[last].values;
    for (size_t row = 0; row < indexed.rows; row++)
        positions[row] = self->position + row;
    self->position += batch->rows;
    return kf_push_in_batches(op->next, &indexed);
}

static kf_status create_row_number_stream(kf_stream *input, const kf_schema *schema,
                                          kf_stream **output)
{
    uint64_t first = 0;
    if (schema->fields[schema->count - 1].type.kind != KF_UNUSED)
        KF_TRY(kf_compute_global_row_offset(&input, &first));
    row_number_operator *self =
        kf_operator_new(sizeof *self, input, schema, "zip-with-index", append_row_numbers);
    if (!self)
        return KF_ENOMEM;
    self->position = first;
    self->op.consumer.accepts_spilled_lists = true;
    kf_derive_narrow_properties(
        &self->op.stream, input,
        (kf_narrow_traits){.unchanged_field_count = input->schema->count, .is_one_to_one = true});
    self->op.stream.properties.bytes +=
        kf_multiply_saturating(input->properties.rows, sizeof(int64_t));
    *output = &self->op.stream;
    return KF_OK;
}

static kf_status bind_row_number(kf_rdd *node, kf_execution *execution)
{
    const kf_schema *input = node->inputs[0]->schema;
    kf_schema *schema = kf_schema_new(&execution->arena, input->count + 1, input->key_count);
    if (!schema)
        return KF_ENOMEM;
    memcpy(schema->fields, input->fields, input->count * sizeof(kf_field));
    schema->fields[input->count] = (kf_field){((const row_number_arguments *)node->arguments)->name,
                                              kf_make_scalar_type(KF_INT64)};
    node->schema = schema;
    return kf_check_distinct_names(execution->env, schema);
}

static void mark_required_row_number(kf_rdd *node)
{
    kf_rdd *input = node->inputs[0];
    for (size_t i = 0; i < input->schema->count; i++)
        input->needed[i] |= node->needed[i];
    input->ordered |= node->ordered || node->needed[input->schema->count];
}

static kf_status open_row_number(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                 kf_stream **output)
{
    const kf_schema *schema = kf_make_required_schema(node, execution);
    return schema ? create_row_number_stream(inputs[0], schema, output) : KF_ENOMEM;
}

static kf_status prepare_row_number(kf_rdd *node)
{
    const row_number_arguments *args = node->arguments;
    if (!*args->name)
        return kf_fail(node->arena.env, KF_EUSAGE, "the name of the index is empty");
    return KF_OK;
}

static const kf_node_ops row_number_ops = {"zip-with-index", .bind = bind_row_number,
                                           .mark_required = mark_required_row_number,
                                           .open = open_row_number};

static const kf_parameter row_number_options[] = {
    {"as", "F", KF_VALUE_NAME, "the name of the field", .default_value = "index",
     KF_MEMBER(row_number_arguments, name)},
    {},
};

const kf_step_definition kf_zip_with_index_step = {
    .spec = {.name = "zip-with-index",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .options = row_number_options,
             .summary = "append each record's index, from 0",
             .example = "read goals.csv then zip-with-index --as row"},
    .arguments_size = sizeof(row_number_arguments),
    .ops = &row_number_ops,
    .prepare = prepare_row_number,
};

kf_rdd *kf_zip_with_index(kf_rdd *rdd, const char *name)
{
    return kf_build_unary_step(&kf_zip_with_index_step, rdd, &(row_number_arguments){name});
}
