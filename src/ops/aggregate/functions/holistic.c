/* Computes all aggregates from each key's lists of operands, when at least one of them is holistic.
 *
 * The incremental aggregates receive the lists' items as rows. Contiguous lists are aggregated
 * together, so that short lists do not each need a call. */
#include "comm/collective.h"
#include "data/spilled_list.h"
#include "data/table.h"
#include "exec/operator.h"
#include "ops/aggregate/functions/registry.h"
#include "shuffle/hash_partition.h"
#include "storage/batch_store.h"

typedef struct holistic_operator {
    kf_operator op;
    kf_consumer replay; /* for the records of spilled lists */
    kf_builtin_aggregate *const *builtins;
    size_t builtin_count;
    bool has_incremental;
    uint64_t record_count;
    size_t *widths; /* of each field's items */
    kf_arena fold_scratch;
    uint32_t groups[KF_BATCH_ROWS];

    /* For the current batch. */
    const kf_batch *batch;
    kf_column *operands;
    kf_table *states; /* of each builtin */
} holistic_operator;

static const kf_list *get_list(const holistic_operator *self, size_t field, size_t row)
{
    return (const kf_list *)self->batch->columns[field].values + row;
}

static size_t get_first_operand(const holistic_operator *self)
{
    return self->op.input->schema->key_count;
}

/* Aggregates `rows` rows of `operands` into `groups`. */
static kf_status fold_rows(holistic_operator *self, size_t rows)
{
    for (size_t i = 0; i < self->builtin_count; i++) {
        const kf_aggregate *aggregate = &self->builtins[i]->aggregate;
        if (!aggregate->ops)
            continue;
        kf_arena_reset(&self->fold_scratch);
        kf_table *states = &self->states[i];
        kf_aggregate_args args = {states->batch.columns, self->groups, rows, &states->heap,
                                  &self->fold_scratch};
        KF_TRY(aggregate->ops->update(aggregate, &args, self->operands));
        if (states->batch.rows == 1 &&
            states->heap.bytes > kf_get_max_bucket_bytes(self->replay.env))
            KF_TRY(kf_table_compact(states)); /* a spilled list is unbounded */
    }
    return KF_OK;
}

static kf_status fold_replayed(kf_consumer *consumer, const kf_batch *batch)
{
    holistic_operator *self = KF_CONTAINER_OF(consumer, holistic_operator, replay);
    for (size_t field = get_first_operand(self); field < self->batch->schema->count; field++)
        self->operands[field] =
            batch->columns[kf_get_spilled_list(get_list(self, field, 0))->field];
    return fold_rows(self, batch->rows);
}

/* Whether the lists of `row` start where those of the previous row end. */
static bool are_lists_contiguous(const holistic_operator *self, size_t row)
{
    for (size_t field = get_first_operand(self); field < self->batch->schema->count; field++) {
        const kf_list *list = get_list(self, field, row);
        kf_column end = kf_column_slice(list[-1].items, self->widths[field], list[-1].count);
        if (end.values != list->items.values || end.nulls != list->items.nulls)
            return false;
    }
    return true;
}

static kf_status fold_lists(holistic_operator *self)
{
    const kf_list *lists = get_list(self, get_first_operand(self), 0);
    if (kf_list_is_spilled(lists)) {
        memset(self->groups, 0, sizeof self->groups);
        return kf_batch_store_replay(kf_get_spilled_list(lists)->store, false, &self->replay);
    }
    size_t row = 0, done = 0; /* of that row's items */
    while (row < self->batch->rows && lists[row].count > 0) {
        for (size_t field = get_first_operand(self); field < self->batch->schema->count; field++)
            self->operands[field] =
                kf_column_slice(get_list(self, field, row)->items, self->widths[field], done);
        size_t count = 0;
        do {
            size_t chunk_size = KF_MIN(lists[row].count - done, KF_BATCH_ROWS - count);
            for (size_t i = 0; i < chunk_size; i++)
                self->groups[count + i] = (uint32_t)row;
            count += chunk_size;
            done += chunk_size;
            if (done == lists[row].count) {
                row++;
                done = 0;
            }
        } while (count < KF_BATCH_ROWS && row < self->batch->rows &&
                 are_lists_contiguous(self, row));
        KF_TRY(fold_rows(self, count));
    }
    return KF_OK;
}

static kf_status reset_states(holistic_operator *self, size_t rows)
{
    for (size_t i = 0; i < self->builtin_count; i++) {
        kf_table_clear(&self->states[i]);
        KF_TRY(kf_table_append_zeros(&self->states[i], rows));
    }
    return KF_OK;
}

static kf_status aggregate_batch(kf_operator *op, const kf_batch *batch)
{
    holistic_operator *self = (holistic_operator *)op;
    self->batch = batch;
    self->record_count += batch->rows;
    if (self->has_incremental) {
        KF_TRY(reset_states(self, batch->rows));
        KF_TRY(fold_lists(self));
    }
    kf_batch out;
    KF_TRY(kf_batch_new(&op->scratch, op->stream.schema, batch->rows, batch->partition, &out));
    for (size_t field = 0; field < get_first_operand(self); field++)
        out.columns[field] = batch->columns[field];
    for (size_t i = 0; i < self->builtin_count; i++) {
        const kf_builtin_aggregate *builtin = self->builtins[i];
        kf_column *result = &out.columns[get_first_operand(self) + i];
        if (builtin->evaluate_holistic)
            KF_TRY(builtin->evaluate_holistic(builtin, op->stream.execution->comm,
                                              get_list(self, builtin->operands[0].column, 0),
                                              batch->rows, &op->scratch, result));
        else
            KF_TRY(builtin->aggregate.ops->finish(&builtin->aggregate,
                                                  self->states[i].batch.columns, batch->rows,
                                                  &op->scratch, result));
    }
    return kf_push_batch(op->next, &out);
}

/* A global aggregate (no key) produces one record, even for an empty input. */
static kf_status end_global_aggregate(kf_operator *op)
{
    holistic_operator *self = (holistic_operator *)op;
    kf_communicator *comm = op->stream.execution->comm;
    KF_TRY(kf_allreduce_sum(comm, &self->record_count, 1));
    if (self->record_count > 0 || comm->rank > 0)
        return KF_OK;
    kf_list empty = {};
    kf_batch batch;
    KF_TRY(kf_batch_new(&op->scratch, op->input->schema, 1, 0, &batch));
    for (size_t field = 0; field < batch.schema->count; field++)
        batch.columns[field] = (kf_column){.values = &empty};
    return aggregate_batch(op, &batch);
}

static void free_holistic_operator(void *op)
{
    holistic_operator *self = op;
    kf_arena_free(&self->fold_scratch);
    for (size_t i = 0; i < self->builtin_count; i++)
        kf_table_free(&self->states[i]);
}

kf_stream *kf_holistic_aggregate_stream(kf_stream *groups, kf_builtin_aggregate *const *builtins,
                                        size_t count, const kf_schema *schema)
{
    holistic_operator *self =
        kf_operator_new(sizeof *self, groups, schema, "aggregate", aggregate_batch);
    if (!self)
        return nullptr;
    kf_arena *arena = &groups->execution->arena;
    size_t fields = groups->schema->count;
    self->op.consumer.accepts_spilled_lists = true;
    self->replay = (kf_consumer){.env = arena->env, .push = fold_replayed};
    self->builtins = builtins;
    self->builtin_count = count;
    self->fold_scratch.env = arena->env;
    self->widths = kf_arena_array(arena, fields, sizeof *self->widths);
    self->operands = kf_arena_zeroed(arena, fields, sizeof *self->operands);
    self->states = kf_arena_zeroed(arena, count, sizeof *self->states);
    if (!self->widths || !self->operands || !self->states ||
        kf_arena_defer(arena, free_holistic_operator, self) != KF_OK)
        return nullptr;
    for (size_t field = get_first_operand(self); field < fields; field++)
        self->widths[field] = kf_type_width(kf_get_item_type(groups->schema->fields[field].type));
    for (size_t i = 0; i < count; i++) {
        self->has_incremental |= !builtins[i]->evaluate_holistic;
        if (kf_table_init(&self->states[i], arena->env, &builtins[i]->aggregate.state) != KF_OK)
            return nullptr;
    }
    if (get_first_operand(self) == 0)
        self->op.end = end_global_aggregate;
    else
        kf_derive_narrow_properties(
            &self->op.stream, groups,
            (kf_narrow_traits){.unchanged_field_count = get_first_operand(self)});
    return &self->op.stream;
}
