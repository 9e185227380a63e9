/* The narrow operator that runs a user's map or visitor.
 *
 * map, flatMap, mapValues, keyBy, mapPartitions, foreach and group visitors all use this operator.
 * They differ in when the function is called, and in which input fields pass through. A per-record
 * function is called in a loop over the batch's columns, converted to structs. */
#include "ops/udf/udf_map.h"

#include "data/spilled_list.h"
#include "exec/operator.h"
#include "exec/repetition.h"
#include "storage/batch_store.h"

typedef struct udf_map_operator {
    kf_operator op;
    const kf_udf *function;
    kf_udf_context udf_context;
    kf_arena call_arena; /* the arguments of one call */
    kf_column *slice;    /* of the input, or of a group's items */
    kf_column *output;
    const kf_batch *source; /* provides the passthrough fields */
    size_t mapped_rows;     /* rows of `source` for which a map has produced results */
    size_t next_partition;  /* the first that has not begun */
    bool in_partition;

    kf_batch items;            /* of one group */
    kf_consumer item_consumer; /* for a spilled group */
} udf_map_operator;

static kf_status deliver_output(kf_udf_context *udf_context, const kf_batch *results,
                                const uint32_t *source_rows)
{
    udf_map_operator *self = KF_CONTAINER_OF(udf_context, udf_map_operator, udf_context);
    const kf_udf *function = self->function;
    size_t count = results->schema->count;
    kf_column *passthrough = self->output + (function->is_output_first ? count : 0);
    memcpy(self->output + (function->is_output_first ? 0 : function->passthrough_count),
           results->columns, count * sizeof(kf_column));

    size_t repeated_bytes = 0;
    for (size_t i = 0; i < function->passthrough_count; i++) {
        kf_type type = self->source->schema->fields[i].type;
        kf_column column = self->source->columns[i];
        if (source_rows)
            KF_TRY(kf_column_gather(&udf_context->output_arena, type, column, source_rows,
                                    results->rows, &passthrough[i]));
        else
            passthrough[i] = kf_column_slice(column, kf_type_width(type), self->mapped_rows);
        if (source_rows)
            repeated_bytes += kf_bound_value_bytes(type, passthrough[i], 0, results->rows);
    }
    self->mapped_rows += results->rows;

    kf_batch batch = {self->op.stream.schema, self->output, results->rows, results->partition};
    KF_TRY(kf_push_repeated(self->op.next, &batch, repeated_bytes));
    udf_context->is_finished = self->op.next->is_finished;
    return kf_poll_error(self->op.stream.execution->comm);
}

static kf_status map_batch(udf_map_operator *self, const kf_batch *input_batch)
{
    kf_udf_context *udf_context = &self->udf_context;
    const kf_record_type *output_type = udf_context->output_type;
    kf_column *results = kf_arena_array(&self->call_arena, output_type->count, sizeof *results);
    if (!results)
        return KF_ENOMEM;
    for (size_t i = 0; i < output_type->count; i++) {
        const kf_member *member = &output_type->members[i];
        KF_TRY(kf_column_new(&self->call_arena, member->type, input_batch->rows, member->nullable,
                             &results[i]));
        memset(results[i].values, 0, input_batch->rows * kf_type_width(member->type));
    }
    self->function->map_batch(&udf_context->call, input_batch, results);
    kf_udf_emit_columns(udf_context, results, nullptr, input_batch->rows);
    kf_udf_end_call(udf_context);
    return udf_context->status;
}

static kf_status map_records(udf_map_operator *self, const char *records, size_t stride,
                             size_t rows)
{
    kf_udf_context *udf_context = &self->udf_context;
    kf_map_fn *map = self->function->map;
    size_t size = udf_context->output_type->size;
    char *results = kf_arena_zeroed(&self->call_arena, rows, size);
    if (!results)
        return KF_ENOMEM;

    char *end = results + rows * size;
    if (udf_context->output_type->has_pointers) {
        for (char *result = results; result < end; result += size, records += stride) {
            map(&udf_context->call, records, result);
            kf_udf_buffer_record(udf_context, result);
            if (!kf_udf_end_call(udf_context))
                break;
        }
        return udf_context->status;
    }
    for (char *result = results; result < end; result += size, records += stride) {
        map(&udf_context->call, records, result);
        if (!kf_udf_end_call(udf_context))
            return udf_context->status;
    }
    kf_udf_emit_structs(udf_context, results, 0, rows);
    return udf_context->status;
}

static kf_status visit_records(udf_map_operator *self, const char *records, size_t stride,
                               size_t rows)
{
    kf_udf_context *udf_context = &self->udf_context;
    kf_record_fn *visit = self->function->visitor.record;
    bool tracks_source_row = udf_context->source_row_count > 0 && !self->function->visits_groups;
    for (size_t row = 0; row < rows; row++) {
        if (tracks_source_row)
            udf_context->source_row = (uint32_t)row;
        visit(&udf_context->call, records + row * stride);
        if (!kf_udf_end_call(udf_context))
            break;
    }
    return udf_context->status;
}

static kf_status call_udf(udf_map_operator *self, const kf_batch *batch)
{
    const kf_udf *function = self->function;
    kf_arena_reset(&self->call_arena);
    kf_batch input_batch;
    KF_TRY(kf_convert_udf_input(&self->call_arena, &function->input_binding, batch, &input_batch));
    if (function->map_batch)
        return map_batch(self, &input_batch);
    if (function->visitor.batch) {
        function->visitor.batch(&self->udf_context.call, &input_batch);
        kf_udf_end_call(&self->udf_context);
    }
    if (!function->map && !function->visitor.record)
        return self->udf_context.status;

    const char *records;
    KF_TRY(
        kf_export_batch(&self->call_arena, function->input_binding.type, &input_batch, &records));
    return (function->map ? map_records : visit_records)(
        self, records, function->input_binding.type->size, input_batch.rows);
}

static bool call_event_handler(kf_udf_context *udf_context, kf_event_fn *event)
{
    if (event && kf_udf_should_continue(udf_context))
        event(&udf_context->call);
    return kf_udf_end_call(udf_context);
}

/* Ends the current partition, and begins those up to `partition`. The last one remains open. */
static void advance_to_partition(udf_map_operator *self, size_t partition, size_t end)
{
    kf_udf_context *udf_context = &self->udf_context;
    while (self->next_partition <= partition) {
        if (self->in_partition) {
            call_event_handler(udf_context, self->function->visitor.end);
            kf_udf_flush(udf_context);
        }
        udf_context->call.partition = self->next_partition++;
        self->in_partition = udf_context->call.partition < end;
        if (self->in_partition)
            call_event_handler(udf_context, self->function->visitor.begin);
    }
}

static kf_status push_records(kf_operator *op, const kf_batch *batch)
{
    udf_map_operator *self = (udf_map_operator *)op;
    kf_udf_context *udf_context = &self->udf_context;
    advance_to_partition(self, batch->partition, SIZE_MAX);
    for (size_t first = 0; first < batch->rows && kf_udf_should_continue(udf_context);
         first += udf_context->capacity) {
        size_t rows = KF_MIN(batch->rows - first, udf_context->capacity);
        kf_batch slice = kf_batch_slice(batch, first, rows, self->slice);
        self->source = &slice;
        self->mapped_rows = 0;
        udf_context->source_row_count =
            udf_context->may_emit && self->function->passthrough_count ? rows : 0;
        kf_udf_record_status(udf_context, call_udf(self, &slice));
        kf_udf_flush(udf_context);
        self->source = nullptr;
    }
    return udf_context->status;
}

static kf_status end_partitions(kf_operator *op)
{
    kf_communicator *comm = op->stream.execution->comm;
    size_t end = kf_get_first_partition(comm, comm->rank + 1, op->stream.properties.partitions);
    udf_map_operator *self = (udf_map_operator *)op;
    advance_to_partition(self, end, end);
    return self->udf_context.status;
}

static kf_status visit_items(udf_map_operator *self)
{
    const kf_batch *items = &self->items;
    size_t max_rows = KF_BATCH_ROWS;
    for (size_t first = 0; first < items->rows && kf_udf_should_continue(&self->udf_context);
         first += max_rows) {
        kf_batch slice =
            items->rows <= max_rows
                ? *items
                : kf_batch_slice(items, first, KF_MIN(items->rows - first, max_rows), self->slice);
        KF_TRY(call_udf(self, &slice));
    }
    return self->udf_context.status;
}

/* A group's list in value field `field`, or nullptr if that is unused. */
static const kf_list *get_list(const udf_map_operator *self, size_t field)
{
    if (self->items.schema->fields[field].type.kind == KF_UNUSED)
        return nullptr;
    const kf_column *column = &self->source->columns[self->function->passthrough_count + field];
    return (const kf_list *)column->values + self->udf_context.source_row;
}

static kf_status push_spilled_items(kf_consumer *consumer, const kf_batch *batch)
{
    udf_map_operator *self = KF_CONTAINER_OF(consumer, udf_map_operator, item_consumer);
    for (size_t i = 0; i < self->items.schema->count; i++) {
        const kf_list *list = get_list(self, i);
        if (list)
            self->items.columns[i] = batch->columns[kf_get_spilled_list(list)->field];
    }
    self->items.rows = batch->rows;
    KF_TRY(visit_items(self));
    consumer->is_finished = self->udf_context.is_finished;
    return kf_poll_error(self->op.stream.execution->comm);
}

static kf_status visit_group(udf_map_operator *self)
{
    for (size_t i = 0; i < self->items.schema->count; i++) {
        const kf_list *list = get_list(self, i);
        if (!list)
            continue;
        if (kf_list_is_spilled(list))
            return kf_batch_store_replay(kf_get_spilled_list(list)->store, false,
                                         &self->item_consumer);
        self->items.columns[i] = list->items;
        self->items.rows = list->count;
    }
    return visit_items(self);
}

static kf_status push_groups(kf_operator *op, const kf_batch *batch)
{
    udf_map_operator *self = (udf_map_operator *)op;
    const kf_udf *function = self->function;
    kf_udf_context *udf_context = &self->udf_context;
    kf_batch input_batch;
    const char *keys;
    KF_TRY(kf_convert_udf_input(&op->scratch, &function->key_binding, batch, &input_batch));
    KF_TRY(kf_export_batch(&op->scratch, function->key_binding.type, &input_batch, &keys));

    self->source = batch;
    self->items.partition = udf_context->call.partition = batch->partition;
    udf_context->source_row_count = batch->rows;
    for (size_t row = 0; row < batch->rows && kf_udf_should_continue(udf_context); row++) {
        udf_context->source_row = (uint32_t)row;
        udf_context->call.key = keys + row * function->key_binding.type->size;
        if (call_event_handler(udf_context, function->visitor.begin))
            kf_udf_record_status(udf_context, visit_group(self));
        call_event_handler(udf_context, function->visitor.end);
    }
    kf_udf_flush(udf_context);
    return udf_context->status;
}

const kf_schema *kf_make_items_schema(kf_arena *arena, const kf_schema *grouped)
{
    kf_schema *items = kf_schema_new(arena, grouped->count - grouped->key_count, 0);
    for (size_t i = 0; items && i < items->count; i++) {
        items->fields[i] = grouped->fields[grouped->key_count + i];
        items->fields[i].type = kf_get_item_type(items->fields[i].type);
    }
    return items;
}

static kf_status prepare_for_groups(udf_map_operator *self, kf_arena *arena)
{
    const kf_schema *items = kf_make_items_schema(arena, self->op.input->schema);
    kf_column *columns = items ? kf_arena_zeroed(arena, items->count, sizeof *columns) : nullptr;
    self->items = (kf_batch){.schema = items, .columns = columns};
    self->item_consumer = (kf_consumer){.env = arena->env, .push = push_spilled_items};
    self->op.consumer.accepts_spilled_lists = true;
    self->op.push = push_groups;
    self->op.end = nullptr;
    return columns ? KF_OK : KF_ENOMEM;
}

static void free_call_arena(void *arena)
{
    kf_arena_free(arena);
}

kf_status kf_udf_map_stream(kf_stream *input, const kf_udf *function, const kf_schema *schema,
                            kf_stream **output)
{
    kf_execution *execution = input->execution;
    kf_schema *output_schema = kf_schema_copy(&execution->arena, schema);
    if (!output_schema)
        return KF_ENOMEM;
    size_t first_passthrough = function->is_output_first ? function->output_type->count : 0;
    for (size_t i = 0; i < function->passthrough_count; i++)
        output_schema->fields[first_passthrough + i].type = input->schema->fields[i].type;

    udf_map_operator *self =
        kf_operator_new(sizeof *self, input, output_schema, function->operator_name, push_records);
    if (!self)
        return KF_ENOMEM;
    self->function = function;
    self->op.end = end_partitions;
    self->call_arena.env = execution->env;
    self->next_partition = kf_get_first_partition(execution->comm, execution->comm->rank,
                                                  input->properties.partitions);
    self->slice = kf_arena_array(&execution->arena, input->schema->count, sizeof(kf_column));
    self->output = kf_arena_array(&execution->arena, output_schema->count, sizeof(kf_column));
    if (!self->slice || !self->output)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(&execution->arena, free_call_arena, &self->call_arena));
    KF_TRY(kf_udf_context_init(&self->udf_context, &execution->arena, function->user,
                               function->output_type, deliver_output));
    self->udf_context.call.partitions = input->properties.partitions;

    bool is_map = function->map || function->map_batch;
    self->udf_context.may_emit = function->output_type && !is_map;
    kf_derive_narrow_properties(
        &self->op.stream, input,
        (kf_narrow_traits){.unchanged_field_count =
                               function->is_output_first ? 0 : function->passthrough_count,
                           .is_one_to_one = is_map});
    *output = &self->op.stream;
    return function->visits_groups ? prepare_for_groups(self, &execution->arena) : KF_OK;
}
