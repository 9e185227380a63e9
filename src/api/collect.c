/* The actions that return records as C data.
 *
 * A projection first reduces the records to the requested fields, in their C types, so that only
 * those are read and sent. They are then materialized, gathered on the destination ranks, measured,
 * and written into one block, which the caller frees with one call. */
#include "exec/operator.h"
#include "ops/udf/udf_node.h"
#include "storage/batch_store.h"

#include <stdlib.h>

#define COUNT_FIELD "_count"

typedef struct projection_arguments {
    kf_input_binding binding;
    const kf_record_type *renamed; /* if the fields get new names */
} projection_arguments;

static kf_status bind_projection(kf_rdd *node, kf_execution *execution)
{
    projection_arguments *args = node->arguments;
    KF_TRY(kf_bind_udf_input(&execution->arena, args->binding.type, node->inputs[0]->schema, 0,
                             &args->binding));
    node->schema = &args->binding.schema;
    kf_schema *renamed;
    return args->renamed ? kf_bind_udf_output(node, execution, 0, args->renamed, false, &renamed)
                         : KF_OK;
}

static void mark_required_projection(kf_rdd *node)
{
    kf_mark_udf_input_columns(&((const projection_arguments *)node->arguments)->binding,
                              node->inputs[0]->needed);
    node->inputs[0]->ordered |= node->ordered;
}

typedef struct projection_operator {
    kf_operator op;
    const kf_input_binding *binding;
} projection_operator;

static kf_status push_projected(kf_operator *op, const kf_batch *batch)
{
    kf_batch converted;
    KF_TRY(kf_convert_udf_input(&op->scratch, ((projection_operator *)op)->binding, batch,
                                &converted));
    converted.schema = op->stream.schema;
    return kf_push_batch(op->next, &converted);
}

static kf_status open_projection(kf_rdd *node, kf_execution *, kf_stream **inputs,
                                 kf_stream **output)
{
    projection_operator *self =
        kf_operator_new(sizeof *self, inputs[0], node->schema, nullptr, push_projected);
    if (!self)
        return KF_ENOMEM;
    self->binding = &((const projection_arguments *)node->arguments)->binding;
    *output = &self->op.stream;
    return KF_OK;
}

/* *type is nullptr on failure. The caller passes the result to kf_node_finish(). */
static kf_rdd *start_projection(kf_rdd *rdd, const char *record_type, const kf_record_type **type)
{
    static const kf_node_ops ops = {.name = "collect",
                                    .bind = bind_projection,
                                    .mark_required = mark_required_projection,
                                    .open = open_projection};
    kf_rdd *node = kf_node_new(rdd->context, &ops, rdd, nullptr, sizeof(projection_arguments));
    projection_arguments *args = node->arguments;
    *type = args ? args->binding.type = kf_node_add_output_type(node, record_type) : nullptr;
    return node;
}

typedef enum collect_destination {
    LOCAL_RANK,
    ROOT_RANK,
    ALL_RANKS
} collect_destination;

typedef struct collect_action {
    kf_action action;
    const kf_record_type *type;
    collect_destination destination;
    bool as_arrays;
    kf_arena *owner_arena; /* if set, there must be one record; if it has pointers, this arena owns
                              `owned_block` */
    void *owned_block;
    void **blocks; /* one, or with `as_arrays` one for each member */
    size_t count;

    /* Used while the blocks are measured and filled. Each block contains its members, then their
     * varlen data. */
    kf_consumer consumer;
    size_t *sizes;
    char **spaces;
    size_t filled_rows;
} collect_action;

static size_t count_blocks(const collect_action *state)
{
    return state->as_arrays ? state->type->count : 1;
}

static size_t get_stride(const collect_action *state, size_t block)
{
    return state->as_arrays ? state->type->members[block].size : state->type->size;
}

static kf_status measure_batch(kf_consumer *consumer, const kf_batch *batch)
{
    collect_action *state = KF_CONTAINER_OF(consumer, collect_action, consumer);
    for (size_t i = 0; i < state->type->count; i++)
        state->sizes[state->as_arrays ? i : 0] +=
            kf_get_export_size(&state->type->members[i], batch->columns[i], batch->rows);
    return KF_OK;
}

static kf_status export_batch(kf_consumer *consumer, const kf_batch *batch)
{
    collect_action *state = KF_CONTAINER_OF(consumer, collect_action, consumer);
    for (size_t i = 0; i < state->type->count; i++) {
        const kf_member *member = &state->type->members[i];
        size_t block = state->as_arrays ? i : 0, stride = get_stride(state, block);
        char *to = (char *)state->blocks[block] + state->filled_rows * stride;
        KF_TRY(kf_export_members(
            consumer->env, member, batch->schema->fields[i].name, batch->columns[i], batch->rows,
            state->as_arrays ? to : to + member->offset, stride, &state->spaces[block]));
    }
    state->filled_rows += batch->rows;
    return KF_OK;
}

static kf_status export_store(collect_action *state, kf_execution *execution, kf_batch_store *store)
{
    state->sizes = kf_arena_zeroed(&execution->arena, count_blocks(state), sizeof *state->sizes);
    state->spaces = kf_arena_array(&execution->arena, count_blocks(state), sizeof *state->spaces);
    if (!state->sizes || !state->spaces)
        return KF_ENOMEM;
    state->consumer = (kf_consumer){.env = execution->env, .push = measure_batch};
    if (state->type->has_pointers)
        KF_TRY(kf_batch_store_replay(store, false, &state->consumer));

    state->count = store->rows;
    for (size_t i = 0; i < count_blocks(state); i++) {
        size_t member_bytes = (state->count * get_stride(state, i) + 7) / 8 * 8;
        /* Not kf_alloc(): the caller owns the block, which is outside the budget. */
        state->blocks[i] = calloc(member_bytes + state->sizes[i], 1);
        if (!state->blocks[i])
            return kf_fail(execution->env, KF_ENOMEM, "out of memory collecting %zu records",
                           state->count);
        state->spaces[i] = (char *)state->blocks[i] + member_bytes;
    }
    state->consumer.push = export_batch;
    return kf_batch_store_replay(store, true, &state->consumer);
}

static kf_status export_collected(kf_stage_spec *stage)
{
    collect_action *state = stage->state;
    kf_batch_store *store = KF_CONTAINER_OF(stage->consumer, kf_batch_store, consumer);
    const kf_stream *stream = stage->stream;
    kf_execution *execution = stream->execution;
    if (state->destination != LOCAL_RANK && execution->comm->size > 1) {
        kf_batch_store *local_part = store;
        if (!(store = kf_batch_store_new(execution, stream->schema)))
            return KF_ENOMEM;
        KF_TRY(kf_batch_store_gather_ordered(local_part, state->destination == ALL_RANKS,
                                             &store->consumer));
    }
    if (store->rows == 0)
        return state->owner_arena ? kf_fail(execution->env, KF_EDATA, "the dataset is empty")
                                  : KF_OK;
    KF_TRY(export_store(state, execution, store));
    if (!state->owner_arena || !state->type->has_pointers)
        return KF_OK;

    void *block = state->blocks[0];
    state->blocks[0] = nullptr;
    KF_TRY(kf_arena_defer(state->owner_arena, free, block));
    state->owned_block = block;
    return KF_OK;
}

static kf_status collect_stream(kf_action *action, kf_stream *stream)
{
    kf_batch_store *store = kf_batch_store_new(stream->execution, stream->schema);
    if (!store)
        return KF_ENOMEM;
    return kf_submit_stage(&(kf_stage_spec){stream, &store->consumer, action->name,
                                            .complete = export_collected, .state = action});
}

/* Executes a dataset that has the fields of state->type. */
static kf_status run_collect(kf_rdd *projected, collect_action *state)
{
    size_t blocks = state->type ? count_blocks(state) : !state->as_arrays;
    for (size_t i = 0; i < blocks; i++)
        state->blocks[i] = nullptr;
    state->action.consume = collect_stream;
    kf_status status = kf_execute(projected, &state->action);
    for (size_t i = 0; status != KF_OK && i < blocks; i++) {
        free(state->blocks[i]);
        state->blocks[i] = nullptr;
    }
    state->count = status == KF_OK ? state->count : 0;
    return status;
}

static kf_status collect_structs(kf_rdd *projected, collect_action state, void *records,
                                 size_t *count)
{
    void *block = nullptr;
    state.blocks = &block;
    kf_status status = run_collect(projected, &state);
    memcpy(records, &block, sizeof block);
    *count = state.count;
    return status;
}

static kf_status collect_records(kf_rdd *rdd, const char *name, collect_destination destination,
                                 const char *record_type, void *records, size_t *count)
{
    collect_action state = {.action.name = name, .destination = destination};
    kf_rdd *projected = kf_node_finish(start_projection(rdd, record_type, &state.type));
    return kf_release_and_return_status(projected,
                                        collect_structs(projected, state, records, count));
}

kf_status kf_collect(kf_rdd *rdd, const char *record_type, void *records, size_t *count)
{
    return collect_records(rdd, "collect", ROOT_RANK, record_type, records, count);
}

kf_status kf_collect_all(kf_rdd *rdd, const char *record_type, void *records, size_t *count)
{
    return collect_records(rdd, "collect-all", ALL_RANKS, record_type, records, count);
}

kf_status kf_to_records(kf_rdd *rdd, const char *record_type, void *records, size_t *count)
{
    return collect_records(rdd, "to-records", LOCAL_RANK, record_type, records, count);
}

kf_status kf_to_arrays(kf_rdd *rdd, const char *record_type, void **arrays, size_t *count)
{
    collect_action state = {.action.name = "to-arrays", .as_arrays = true, .blocks = arrays};
    kf_rdd *projected = kf_node_finish(start_projection(rdd, record_type, &state.type));
    kf_status status = run_collect(projected, &state);
    *count = state.count;
    return kf_release_and_return_status(projected, status);
}

kf_status kf_take(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                  size_t *count)
{
    kf_rdd *limited = kf_limit(rdd, max_count);
    return kf_release_and_return_status(
        limited, collect_records(limited, "take", ALL_RANKS, record_type, records, count));
}

kf_status kf_collect_first_record(kf_rdd *owner, kf_rdd *rdd, const char *record_type, void *record)
{
    void *block = nullptr;
    collect_action state = {.action.name = "first",
                            .destination = ALL_RANKS,
                            .owner_arena = &owner->arena,
                            .blocks = &block};
    kf_rdd *projected = kf_node_finish(start_projection(rdd, record_type, &state.type));
    kf_status status = run_collect(projected, &state);
    if (state.count > 0)
        memcpy(record, block ? block : state.owned_block, state.type->size);
    else if (status == KF_OK && state.type) /* the action was only explained */
        memset(record, 0, state.type->size);
    free(block);
    return kf_release_and_return_status(projected, status);
}

kf_status kf_first(kf_rdd *rdd, const char *record_type, void *record)
{
    kf_rdd *limited = kf_limit(rdd, 1);
    return kf_release_and_return_status(limited,
                                        kf_collect_first_record(rdd, limited, record_type, record));
}

/* The fields' names are not known until the action, so the projection renames them. */
static kf_status collect_top_k(kf_rdd *rdd, size_t max_count, const char *direction,
                               const char *record_type, void *records, size_t *count)
{
    collect_action state = {.action.name = "take-ordered", .destination = ALL_RANKS};
    kf_rdd *node = start_projection(rdd, record_type, &state.type);
    projection_arguments *args = node->arguments;
    const char *order = nullptr;
    if (state.type && (args->renamed = kf_node_add_output_type(node, record_type)))
        order = kf_node_rename_members(node, args->renamed, "member_", direction);
    kf_rdd *projected = kf_node_finish(node);
    kf_rdd *top_k = kf_release_and_return(projected, kf_take_ordered(projected, max_count, order));
    return kf_release_and_return_status(top_k, collect_structs(top_k, state, records, count));
}

kf_status kf_top(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                 size_t *count)
{
    return collect_top_k(rdd, max_count, ":desc", record_type, records, count);
}

kf_status kf_bottom(kf_rdd *rdd, size_t max_count, const char *record_type, void *records,
                    size_t *count)
{
    return collect_top_k(rdd, max_count, "", record_type, records, count);
}

kf_status kf_lookup(kf_rdd *rdd, const char *key_fields, const void *key, const char *record_type,
                    void *records, size_t *count)
{
    kf_rdd *record = kf_parallelize(rdd->context, key_fields, key, 1);
    kf_rdd *key_rdd = kf_release_and_return(record, kf_key_by_all_fields(record));
    kf_rdd *found = kf_release_and_return(key_rdd, kf_join(rdd, key_rdd, KF_SEMI));
    kf_rdd *values = kf_release_and_return(found, kf_values(found));
    return kf_release_and_return_status(
        values, collect_records(values, "lookup", ALL_RANKS, record_type, records, count));
}

kf_status kf_count_by_key(kf_rdd *rdd, const char *record_type, void *records, size_t *count)
{
    kf_rdd *counts = kf_reduce_by_key(rdd, COUNT_FIELD " = count()");
    kf_rdd *sorted = kf_release_and_return(counts, kf_sort_by_key(counts, KF_ASCENDING));
    collect_action state = {.action.name = "count-by-key", .destination = ALL_RANKS};
    kf_rdd *node = start_projection(sorted, record_type, &state.type);
    if (state.type)
        state.type->members[state.type->count - 1].name = COUNT_FIELD;
    kf_rdd *projected = kf_release_and_return(sorted, kf_node_finish(node));
    return kf_release_and_return_status(projected,
                                        collect_structs(projected, state, records, count));
}

kf_status kf_count_by_value(kf_rdd *rdd, const char *record_type, void *records, size_t *count)
{
    kf_rdd *keyed = kf_key_by_all_fields(rdd);
    return kf_release_and_return_status(keyed, kf_count_by_key(keyed, record_type, records, count));
}
