/* Explode (UNNEST): one record for each item of a record's lists, which are read in lockstep.
 *
 * An output batch consists of spans, each a range of one record's lists. The lists of group-by-key
 * are contiguous, so their items are usually forwarded without copying. A spilled list is
 * converted, chunk by chunk, into a record with in-memory lists. */
#include "data/spilled_list.h"
#include "data/table.h"
#include "exec/operator.h"
#include "exec/repetition.h"
#include "exec/row_estimate.h"
#include "plan/step.h"
#include "storage/batch_store.h"

typedef struct explode_arguments {
    const char *index_name; /* or nullptr */
} explode_arguments;

typedef struct item_span {
    size_t row, first, count;
} item_span;

typedef struct explode_operator {
    kf_operator op;
    size_t *lists; /* the fields to explode */
    size_t list_count;
    size_t max_rows;
    item_span *spans;
    uint32_t *parents;
    size_t input_field_count; /* the index field, if any, follows them */
    size_t first_index;       /* of the current chunk of a spilled list */
    bool has_arrays;          /* which are viewed as lists, in `array_views` */
    kf_buffer array_views;
} explode_operator;

constexpr int PARENT_STRIDE =
    8; /* parents are written this many at a time, possibly past their end */

static const kf_list *get_list(const kf_batch *batch, size_t field, size_t row)
{
    return (const kf_list *)batch->columns[field].values + row;
}

static kf_status check_lengths(const explode_operator *self, const kf_batch *batch)
{
    for (size_t i = 1; i < self->list_count; i++)
        for (size_t row = 0; row < batch->rows; row++) {
            size_t first = get_list(batch, self->lists[0], row)->count;
            size_t other = get_list(batch, self->lists[i], row)->count;
            if (first != other)
                return kf_fail(self->op.consumer.env, KF_EDATA,
                               "cannot explode lists of unequal length: in one record \"%s\" has "
                               "%zu values and \"%s\" has %zu",
                               batch->schema->fields[self->lists[0]].name, first,
                               batch->schema->fields[self->lists[i]].name, other);
        }
    return KF_OK;
}

static kf_status collect_items(explode_operator *self, const kf_batch *batch, size_t field,
                               size_t span_count, kf_batch *output)
{
    kf_type type = output->schema->fields[field].type;
    size_t width = kf_type_width(type);
    kf_column *column = &output->columns[field];
    const item_span *spans = self->spans;
    *column = kf_column_slice(get_list(batch, field, spans[0].row)->items, width, spans[0].first);
    bool are_adjacent = true;
    bool has_nulls = column->nulls;
    for (size_t i = 1, at = spans[0].count; i < span_count; at += spans[i++].count) {
        kf_column items = get_list(batch, field, spans[i].row)->items;
        are_adjacent &=
            (uintptr_t)items.values == (uintptr_t)column->values + at * width &&
            (uintptr_t)items.nulls == (column->nulls ? (uintptr_t)column->nulls + at : 0);
        has_nulls |= items.nulls != nullptr;
    }
    if (are_adjacent)
        return KF_OK;

    KF_TRY(kf_column_new(&self->op.scratch, type, output->rows, has_nulls, column));
    for (size_t i = 0, at = 0; i < span_count; at += spans[i++].count) {
        kf_column items =
            kf_column_slice(get_list(batch, field, spans[i].row)->items, width, spans[i].first);
        memcpy(kf_get_value_pointer(*column, width, at), items.values, spans[i].count * width);
        if (items.nulls)
            memcpy(column->nulls + at, items.nulls, spans[i].count);
    }
    return KF_OK;
}

static kf_status make_index_column(explode_operator *self, size_t span_count, kf_batch *output)
{
    kf_type type = output->schema->fields[self->input_field_count].type;
    kf_column *column = &output->columns[self->input_field_count];
    KF_TRY(kf_column_new(&self->op.scratch, type, output->rows, false, column));
    uint64_t *indices = column->values;
    for (size_t i = 0; type.kind != KF_UNUSED && i < span_count; i++)
        for (size_t item = 0; item < self->spans[i].count; item++)
            *indices++ = self->first_index + self->spans[i].first + item;
    return KF_OK;
}

static kf_status push_spans(explode_operator *self, const kf_batch *batch, size_t span_count,
                            size_t rows)
{
    kf_operator *op = &self->op;
    const kf_schema *schema = op->stream.schema;
    kf_batch output;
    kf_arena_reset(&op->scratch);
    KF_TRY(kf_batch_new(&op->scratch, schema, rows, batch->partition, &output));
    size_t first_parent = self->spans[0].row;
    size_t parent_count = self->spans[span_count - 1].row + 1 - first_parent;
    size_t repeated_bytes = 0;
    for (size_t field = 0, lists = 0; field < self->input_field_count; field++) {
        kf_type type = schema->fields[field].type;
        bool is_list = lists < self->list_count && self->lists[lists] == field;
        lists += is_list;
        if (!is_list)
            repeated_bytes +=
                kf_bound_value_bytes(type, batch->columns[field], first_parent, parent_count);
        if (is_list && type.kind != KF_UNUSED)
            KF_TRY(collect_items(self, batch, field, span_count, &output));
        else
            KF_TRY(kf_column_gather(&op->scratch, type, batch->columns[field], self->parents, rows,
                                    &output.columns[field]));
    }
    if (schema->count > self->input_field_count)
        KF_TRY(make_index_column(self, span_count, &output));
    KF_TRY(kf_poll_error(op->stream.execution->comm));
    return kf_push_repeated(op->next, &output, repeated_bytes);
}

static kf_status explode_in_memory(explode_operator *self, const kf_batch *batch)
{
    size_t span_count = 0;
    size_t rows = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t length = get_list(batch, self->lists[0], row)->count;
        for (size_t first = 0; first < length;) {
            size_t count = KF_MIN(length - first, self->max_rows - rows);
            self->spans[span_count++] = (item_span){row, first, count};
            for (size_t at = rows; at < rows + count; at += PARENT_STRIDE)
                for (size_t i = 0; i < PARENT_STRIDE; i++)
                    self->parents[at + i] = (uint32_t)row;
            first += count;
            rows += count;
            if (rows == self->max_rows) {
                KF_TRY(push_spans(self, batch, span_count, rows));
                span_count = rows = 0;
            }
        }
    }
    return rows ? push_spans(self, batch, span_count, rows) : KF_OK;
}

/* Items [first, first + table.batch.rows) of a spilled list. Only one batch store can be replayed
 * at a time, so lists from another, as after cogroup, are read through this buffer. */
typedef struct item_buffer {
    kf_field field;
    kf_schema schema;
    kf_table table;
    size_t first;
    size_t visited_items, min_items, max_bytes; /* while it is filled */
} item_buffer;

static kf_status fill_item_buffer(void *state, kf_column items, size_t count)
{
    item_buffer *self = state;
    size_t skipped = KF_MIN(self->first - KF_MIN(self->visited_items, self->first), count);
    self->visited_items += count;
    if (self->table.batch.rows >= self->min_items &&
        kf_table_get_size(&self->table) >= self->max_bytes)
        return KF_OK;
    kf_column rest = kf_column_slice(items, kf_type_width(self->field.type), skipped);
    return kf_table_append(&self->table, &(kf_batch){&self->schema, &rest, count - skipped, 0});
}

static kf_status read_buffered_items(item_buffer *self, const kf_list *list, size_t first,
                                     kf_list *part)
{
    if (first + part->count > self->first + self->table.batch.rows) {
        kf_table_clear(&self->table);
        self->first = first;
        self->visited_items = 0;
        self->min_items = part->count;
        KF_TRY(kf_list_visit(list, fill_item_buffer, self));
    }
    part->items = kf_column_slice(self->table.batch.columns[0], kf_type_width(self->field.type),
                                  first - self->first);
    return KF_OK;
}

static void free_item_buffer(void *object)
{
    kf_table_free(&((item_buffer *)object)->table);
}

/* A record with a spilled list, while that list's store is replayed. */
typedef struct spilled_list_cursor {
    kf_consumer consumer;
    explode_operator *parent;
    const kf_batch *record;
    kf_batch_store *store;
    size_t done_items;
    kf_batch chunk; /* the record, with the parts of its lists that have just been read */
    kf_list *parts;
    item_buffer *buffers;
} spilled_list_cursor;

static kf_status explode_chunk(kf_consumer *consumer, const kf_batch *items)
{
    spilled_list_cursor *self = (spilled_list_cursor *)consumer;
    for (size_t i = 0; i < self->parent->list_count; i++) {
        const kf_list *list = get_list(self->record, self->parent->lists[i], 0);
        kf_list *part = &self->parts[i];
        part->count = items->rows;
        if (!kf_list_is_spilled(list))
            part->items = kf_column_slice(list->items, kf_type_width(self->buffers[i].field.type),
                                          self->done_items);
        else if (kf_get_spilled_list(list)->store == self->store)
            part->items = items->columns[kf_get_spilled_list(list)->field];
        else
            KF_TRY(read_buffered_items(&self->buffers[i], list, self->done_items, part));
    }
    self->parent->first_index = self->done_items;
    self->done_items += items->rows;
    KF_TRY(explode_in_memory(self->parent, &self->chunk));
    consumer->is_finished = self->parent->op.next->is_finished;
    return KF_OK;
}

static kf_status explode_spilled(explode_operator *self, const kf_batch *record,
                                 kf_batch_store *store, kf_arena *arena)
{
    spilled_list_cursor state = {
        {.env = arena->env, .push = explode_chunk}, self, record, store, .chunk = *record};
    state.chunk.columns =
        kf_arena_copy(arena, record->columns, record->schema->count * sizeof(kf_column));
    state.parts = kf_arena_array(arena, self->list_count, sizeof *state.parts);
    state.buffers = kf_arena_zeroed(arena, self->list_count, sizeof *state.buffers);
    if (!state.chunk.columns || !state.parts || !state.buffers)
        return KF_ENOMEM;
    for (size_t i = 0; i < self->list_count; i++) {
        item_buffer *buffer = &state.buffers[i];
        buffer->field.type = kf_get_item_type(record->schema->fields[self->lists[i]].type);
        buffer->schema = (kf_schema){&buffer->field, 1, 1};
        buffer->max_bytes = kf_get_quota(arena->env, KF_QUOTA_EXPLODE_WINDOWS) / self->list_count;
        KF_TRY(kf_arena_defer(arena, free_item_buffer, buffer));
        KF_TRY(kf_table_init(&buffer->table, arena->env, &buffer->schema));
        state.chunk.columns[self->lists[i]] = (kf_column){&state.parts[i], nullptr};
    }
    return kf_batch_store_replay(store, false, &state.consumer);
}

/* A null array is an empty list. Only the columns of the result are replaced, not its schema. */
static kf_status view_arrays_as_lists(explode_operator *self, kf_batch *batch)
{
    size_t column_bytes = batch->schema->count * sizeof(kf_column);
    char *memory = kf_buffer_reuse(self->op.consumer.env, &self->array_views,
                                   column_bytes + self->list_count * batch->rows * sizeof(kf_list));
    if (!memory)
        return KF_ENOMEM;
    batch->columns = memcpy(memory, batch->columns, column_bytes);
    kf_list *lists = (kf_list *)(memory + column_bytes);
    for (size_t i = 0; i < self->list_count; i++, lists += batch->rows) {
        kf_type type = batch->schema->fields[self->lists[i]].type;
        kf_column *column = &batch->columns[self->lists[i]];
        for (size_t row = 0; row < batch->rows; row++)
            lists[row] =
                (kf_list){{kf_get_value_pointer(*column, kf_type_width(type), row), nullptr},
                          kf_is_null(*column, row) ? 0 : type.length};
        *column = (kf_column){lists, nullptr};
    }
    return KF_OK;
}

static void free_array_views(void *object)
{
    explode_operator *self = object;
    kf_buffer_free(self->op.consumer.env, &self->array_views);
}

static bool has_list_value(const kf_schema *schema)
{
    for (size_t i = schema->key_count; i < schema->count; i++)
        if (schema->fields[i].type.depth > 0)
            return true;
    return false;
}

/* Arrays beside lists are repeated, so that explode undoes group-by-key. */
static bool is_exploded(kf_type type, bool has_lists)
{
    return has_lists ? type.depth > 0 : type.length > 0;
}

static kf_type get_exploded_type(kf_type type)
{
    return type.depth > 0 ? kf_get_item_type(type) : kf_make_scalar_type(type.kind);
}

static kf_status explode_batch(kf_operator *op, const kf_batch *input)
{
    explode_operator *self = (explode_operator *)op;
    kf_batch view = *input, *batch = &view;
    if (self->has_arrays)
        KF_TRY(view_arrays_as_lists(self, batch));
    self->first_index = 0;
    KF_TRY(check_lengths(self, batch));
    for (size_t i = 0; i < self->list_count; i++) {
        const kf_list *list = get_list(batch, self->lists[i], 0);
        if (kf_list_is_spilled(list)) {
            kf_arena arena = {.env = op->consumer.env};
            kf_status status =
                explode_spilled(self, batch, kf_get_spilled_list(list)->store, &arena);
            kf_arena_free(&arena);
            return status;
        }
    }
    return explode_in_memory(self, batch);
}

static kf_stream *create_explode_stream(kf_stream *input, const kf_schema *schema)
{
    kf_arena *arena = &input->execution->arena;
    explode_operator *self = kf_operator_new(sizeof *self, input, schema, "explode", explode_batch);
    if (!self)
        return nullptr;
    self->max_rows = kf_get_batch_capacity(arena->env, schema);
    self->lists = kf_arena_array(arena, schema->count, sizeof *self->lists);
    self->spans = kf_arena_array(arena, self->max_rows, sizeof *self->spans);
    self->parents = kf_arena_array(arena, self->max_rows + PARENT_STRIDE, sizeof *self->parents);
    if (!self->lists || !self->spans || !self->parents ||
        kf_arena_defer(arena, free_array_views, self) != KF_OK)
        return nullptr;
    self->input_field_count = input->schema->count;
    self->has_arrays = !has_list_value(input->schema);
    size_t item_width = 0;
    for (size_t field = schema->key_count; field < self->input_field_count; field++) {
        kf_type type = input->schema->fields[field].type;
        if (is_exploded(type, !self->has_arrays)) {
            self->lists[self->list_count++] = field;
            item_width += kf_type_width(get_exploded_type(type));
        }
    }
    self->op.consumer.accepts_spilled_lists = true;
    kf_stream_properties *properties = &self->op.stream.properties;
    kf_derive_narrow_properties(&self->op.stream, input,
                                (kf_narrow_traits){.unchanged_field_count = schema->key_count});
    properties->rows = KF_MAX(properties->rows, properties->bytes / KF_MAX(item_width, 1));
    properties->bytes = KF_MAX(properties->bytes,
                               kf_multiply_saturating(properties->rows, kf_get_row_width(schema)));
    return &self->op.stream;
}

static kf_status bind_explode(kf_rdd *node, kf_execution *execution)
{
    const kf_schema *input = node->inputs[0]->schema;
    const char *index_name = ((const explode_arguments *)node->arguments)->index_name;
    kf_schema *schema =
        kf_schema_new(&execution->arena, input->count + (index_name != nullptr), input->key_count);
    if (!schema)
        return KF_ENOMEM;
    memcpy(schema->fields, input->fields, input->count * sizeof *input->fields);
    bool has_lists = has_list_value(input), has_exploded_field = false;
    for (size_t i = input->key_count; i < input->count; i++)
        if (is_exploded(input->fields[i].type, has_lists)) {
            schema->fields[i].type = get_exploded_type(input->fields[i].type);
            has_exploded_field = true;
        }
    node->schema = schema;
    if (!has_exploded_field)
        return kf_fail(
            execution->env, KF_ETYPE,
            "cannot explode: no value field is a list or an array; to cut a string, use split");
    if (!index_name)
        return KF_OK;
    schema->fields[input->count] = (kf_field){index_name, kf_make_scalar_type(KF_INT64)};
    return kf_check_distinct_names(execution->env, schema);
}

/* Every list is required, at least to check that the lengths are equal. */
static void mark_required_explode(kf_rdd *node)
{
    kf_rdd *input = node->inputs[0];
    bool has_lists = has_list_value(input->schema);
    kf_forward_requirements(node);
    for (size_t i = input->schema->key_count; i < input->schema->count; i++)
        input->needed[i] |= is_exploded(input->schema->fields[i].type, has_lists);
}

static kf_status open_explode(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                              kf_stream **output)
{
    *output = create_explode_stream(inputs[0], kf_make_required_schema(node, execution));
    return *output ? KF_OK : KF_ENOMEM;
}

static const kf_node_ops explode_ops = {
    "explode", .bind = bind_explode, .mark_required = mark_required_explode, .open = open_explode};

static const kf_parameter explode_options[] = {
    {"index-as", "F", KF_VALUE_NAME, "append each item's index, from 0, as this field",
     KF_MEMBER(explode_arguments, index_name)},
    {},
};

const kf_step_definition kf_explode_step = {
    .spec = {.name = "explode",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_RECORDS,
             .options = explode_options,
             .summary = "a record for each item of the lists",
             .details = "It undoes group-by-key. The lists of one record must be equally long. "
                        "Without lists, it takes the fixed-length arrays.",
             .example = "read airports.csv then group-by-key then explode"},
    .arguments_size = sizeof(explode_arguments),
    .ops = &explode_ops,
};

kf_rdd *kf_explode(kf_rdd *rdd)
{
    return kf_explode_with_index(rdd, nullptr);
}

kf_rdd *kf_explode_with_index(kf_rdd *rdd, const char *index_name)
{
    return kf_build_unary_step(&kf_explode_step, rdd, &(explode_arguments){index_name});
}
