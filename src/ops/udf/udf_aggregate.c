/* A user-defined fold as an aggregate. It implements reduceByKey, foldByKey, aggregateByKey,
 * combineByKey and their global variants.
 *
 * With per-record functions a state is the user's struct, stored as opaque words, so the function
 * updates it in place. Pointers cannot be shuffled, so each pointer member has a separate column;
 * it is loaded into the struct before a call and stored afterwards. With a batch function every
 * member has such a column, and there is no struct. */
#include "ops/udf/udf_map.h"

#include "data/selection_vector.h"
#include "data/varlen.h"

enum {
    FLAGS,  /* the state column that contains one of the values below for each state */
    STRUCTS /* with per-record functions only */
};

enum {
    EMPTY,
    INITIALIZED,
    DIRTY /* modified by this call, so it may borrow memory that is about to be freed */
};

typedef struct udf_aggregate {
    kf_aggregate aggregate;
    const kf_udf_fold *functions;
    const kf_schema *input;
    kf_udf_context *udf_context;
    size_t stride;         /* of the structs */
    size_t *state_columns; /* each member's state column, followed by its null mask; or 0 */
} udf_aggregate;

/* One call of update or merge. */
typedef struct fold_state {
    const udf_aggregate *self;
    const kf_aggregate_args *args;
    kf_column *members; /* of the states */
    uint32_t *dirty_groups;
    size_t dirty_count;
    kf_arena dirty_arena; /* the varlen data of the dirty states */
    size_t dirty_arena_limit;
} fold_state;

static kf_column *get_member_columns(const udf_aggregate *self, const kf_column *states,
                                     kf_arena *arena)
{
    const kf_record_type *type = self->functions->state;
    kf_column *columns = kf_arena_zeroed(arena, type->count, sizeof *columns);
    for (size_t i = 0; columns && i < type->count; i++) {
        size_t state_column = self->state_columns[i];
        if (state_column)
            columns[i] =
                (kf_column){states[state_column].values,
                            type->members[i].nullable ? states[state_column + 1].values : nullptr};
    }
    return columns;
}

static kf_column slice_member_column(const kf_member *member, kf_column column, size_t row)
{
    return kf_column_slice(column, kf_type_width(member->type), row);
}

/* Points the struct's members at copies of row `row` of their columns. */
static kf_status load_pointers(const udf_aggregate *self, const kf_column *members, size_t row,
                               char *record)
{
    const kf_record_type *type = self->functions->state;
    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        if (self->state_columns[i])
            KF_TRY(kf_export_to_arena(
                &self->udf_context->temp_arena, member, self->aggregate.result.fields[i].name,
                slice_member_column(member, members[i], row), 1, record + member->offset, 0));
    }
    return KF_OK;
}

static kf_status copy_state_varlen(const fold_state *fold, uint32_t group, kf_arena *arena)
{
    const kf_record_type *type = fold->self->functions->state;
    size_t bytes = 0;
    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        if (!kf_is_varlen(member->type))
            continue;
        void *value = slice_member_column(member, fold->members[i], group).values;
        bytes += kf_get_varlen_size(member->type, value, 1);
        KF_TRY(kf_check_record_size(arena->env, bytes, "the state of one key"));
        KF_TRY(kf_varlen_copy_to_arena(arena, member->type, value, 1));
    }
    return KF_OK;
}

static void mark_dirty(fold_state *fold, uint32_t group)
{
    uint8_t *flags = fold->args->states[FLAGS].values;
    if (flags[group] != DIRTY)
        fold->dirty_groups[fold->dirty_count++] = group;
    flags[group] = DIRTY;
}

/* A growing state is copied after every call. This frees the stale copies. */
static kf_status compact_dirty_states(fold_state *fold)
{
    kf_arena new_arena = {.env = fold->dirty_arena.env};
    kf_status status = KF_OK;
    for (size_t i = 0; status == KF_OK && i < fold->dirty_count; i++)
        status = copy_state_varlen(fold, fold->dirty_groups[i], &new_arena);
    kf_arena_free(&fold->dirty_arena);
    fold->dirty_arena = new_arena;
    fold->dirty_arena_limit = KF_MAX(fold->dirty_arena_limit, 2 * new_arena.bytes);
    return status;
}

static kf_status store_pointers(fold_state *fold, uint32_t group, const char *record)
{
    const udf_aggregate *self = fold->self;
    const kf_record_type *type = self->functions->state;
    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        if (self->state_columns[i])
            KF_TRY(kf_import_members(&self->udf_context->temp_arena, member,
                                     self->aggregate.result.fields[i].name, record + member->offset,
                                     0, 1, slice_member_column(member, fold->members[i], group)));
    }
    mark_dirty(fold, group);
    KF_TRY(copy_state_varlen(fold, group, &fold->dirty_arena));
    return fold->dirty_arena.bytes > fold->dirty_arena_limit ? compact_dirty_states(fold) : KF_OK;
}

static inline void init_state(const udf_aggregate *self, bool is_merge, char *state,
                              const char *next)
{
    const kf_udf_fold *functions = self->functions;
    if (!is_merge && functions->create) {
        functions->create(&self->udf_context->call, next, state);
    } else if (!is_merge && functions->zero) {
        memcpy(state, functions->zero, functions->state->size);
        functions->add(&self->udf_context->call, state, next);
    } else if (functions->state->size == 8) {
        memcpy(state, next, 8);
    } else {
        memcpy(state, next, functions->state->size);
    }
}

/* `partial_states` is nullptr if `records` are values; otherwise `records` are the structs of those
 * states. */
KF_ALWAYS_INLINE kf_status fold_records(fold_state *fold, const char *records, size_t stride,
                                        const kf_column *partial_states, bool has_pointers)
{
    const udf_aggregate *self = fold->self;
    kf_udf_context *udf_context = self->udf_context;
    kf_fold_fn *function = partial_states ? self->functions->merge : self->functions->add;
    const uint32_t *groups = fold->args->groups;
    uint8_t *flags = fold->args->states[FLAGS].values;
    char *structs = fold->args->states[STRUCTS].values;
    size_t rows = fold->args->rows, state_stride = self->stride;

    const kf_column *partial_members = nullptr;
    char *partial_struct = nullptr;
    if (partial_states && has_pointers) {
        partial_members = get_member_columns(self, partial_states, fold->args->scratch);
        partial_struct = kf_arena_array(fold->args->scratch, 1, stride);
        if (!partial_members || !partial_struct)
            return KF_ENOMEM;
    }
    for (size_t row = 0; row < rows; row++) {
        if (partial_states && ((const uint8_t *)partial_states[FLAGS].values)[row] == EMPTY)
            continue;
        uint32_t group = groups[row];
        char *state = structs + group * state_stride;
        const char *next = records + row * stride;
        if (partial_states && has_pointers) {
            next = memcpy(partial_struct, next, stride);
            KF_TRY(load_pointers(self, partial_members, row, partial_struct));
        }
        if (flags[group] == EMPTY) {
            init_state(self, partial_states != nullptr, state, next);
            flags[group] = INITIALIZED;
        } else {
            if (has_pointers)
                KF_TRY(load_pointers(self, fold->members, group, state));
            function(&udf_context->call, state, next);
        }
        if (has_pointers && udf_context->status == KF_OK)
            KF_TRY(store_pointers(fold, group, state));
        if (has_pointers ? !kf_udf_handle_pending(udf_context) : !kf_udf_end_call(udf_context))
            break;
    }
    return udf_context->status;
}

KF_ALWAYS_INLINE void init_values(char *restrict states, const char *restrict values,
                                  const uint32_t *groups, const uint32_t *rows, size_t count,
                                  size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(states + groups[rows[i]] * width, values + rows[i] * width, width);
}

/* Initializes the states of these rows' groups from the rows. */
static void init_state_columns(const fold_state *fold, const kf_batch *batch, const uint32_t *rows,
                               size_t count)
{
    const uint32_t *groups = fold->args->groups;
    for (size_t i = 0; i < batch->schema->count; i++) {
        kf_column to = fold->members[i], from = batch->columns[i];
        size_t width = kf_type_width(batch->schema->fields[i].type);
        KF_DISPATCH_WIDTH(width, init_values, to.values, from.values, groups, rows, count)
        if (to.nulls && from.nulls)
            init_values((char *)to.nulls, (const char *)from.nulls, groups, rows, count, 1);
    }
}

/* A key's first value becomes its state, and the function receives the others. `present` is
 * nullptr, or EMPTY for each row to skip. */
static kf_status fold_columns(fold_state *fold, const kf_batch *batch, const uint8_t *present)
{
    const kf_aggregate_args *args = fold->args;
    uint8_t *flags = args->states[FLAGS].values;
    const uint32_t *groups = args->groups;
    size_t rows = batch->rows, count = 0;
    while (!present && count < rows && flags[groups[count]] != EMPTY)
        count++;

    kf_batch rest = *batch;
    if (count < rows) {
        uint32_t *firsts = kf_arena_array(args->scratch, 3 * rows, sizeof *firsts);
        if (!firsts)
            return KF_ENOMEM;
        uint32_t *others = firsts + rows, *other_groups = others + rows;
        uint8_t is_first[KF_BATCH_ROWS], is_other[KF_BATCH_ROWS];
        for (size_t row = 0; row < rows; row++) {
            bool is_present = !present || present[row] != EMPTY;
            is_first[row] = is_present && flags[groups[row]] == EMPTY;
            if (is_present)
                flags[groups[row]] = INITIALIZED;
        }
        for (size_t row = 0; row < rows; row++)
            is_other[row] = !is_first[row] & (!present || present[row] != EMPTY);
        init_state_columns(fold, batch, firsts, kf_select_rows(is_first, rows, firsts));
        count = kf_select_rows(is_other, rows, others);
        kf_gather_values(other_groups, groups, others, count, sizeof *groups);
        groups = other_groups;
        KF_TRY(kf_batch_gather(args->scratch, batch, others, count, &rest));
    }
    if (count > 0)
        fold->self->functions->fold_batch(&fold->self->udf_context->call, fold->members, groups,
                                          &rest);
    for (size_t row = 0; fold->dirty_groups && row < rows; row++)
        if (flags[args->groups[row]] != EMPTY)
            mark_dirty(fold, args->groups[row]);
    return fold->self->udf_context->status;
}

static kf_status update_states(fold_state *fold, const kf_column *columns)
{
    const udf_aggregate *self = fold->self;
    const kf_input_binding *input_binding = &self->functions->input_binding;
    kf_batch batch = {self->input, (kf_column *)columns, fold->args->rows, 0}, input_batch;
    KF_TRY(kf_convert_udf_input(fold->args->scratch, input_binding, &batch, &input_batch));
    if (self->functions->fold_batch)
        return fold_columns(fold, &input_batch, nullptr);
    const char *records;
    KF_TRY(kf_export_batch(fold->args->scratch, input_binding->type, &input_batch, &records));
    return fold->dirty_groups
               ? fold_records(fold, records, input_binding->type->size, nullptr, true)
               : fold_records(fold, records, input_binding->type->size, nullptr, false);
}

static kf_status merge_states(fold_state *fold, const kf_column *partial_states)
{
    const udf_aggregate *self = fold->self;
    if (!self->functions->fold_batch)
        return fold_records(fold, partial_states[STRUCTS].values, self->stride, partial_states,
                            fold->dirty_groups != nullptr);
    kf_batch batch = {&self->functions->input_binding.schema,
                      get_member_columns(self, partial_states, fold->args->scratch),
                      fold->args->rows, 0};
    return batch.columns ? fold_columns(fold, &batch, partial_states[FLAGS].values) : KF_ENOMEM;
}

static kf_status run_fold(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                          const kf_column *columns,
                          kf_status (*body)(fold_state *fold, const kf_column *columns))
{
    const udf_aggregate *self = (const udf_aggregate *)aggregate;
    kf_env *env = self->udf_context->env;
    fold_state fold = {.self = self,
                       .args = args,
                       .members = get_member_columns(self, args->states, args->scratch),
                       .dirty_arena = {.env = env},
                       .dirty_arena_limit = kf_get_quota(env, KF_QUOTA_FOLD_STATES)};
    bool has_pointers = self->functions->state->has_pointers;
    if (has_pointers)
        fold.dirty_groups = kf_arena_array(args->scratch, args->rows, sizeof(uint32_t));
    if (!fold.members || (has_pointers && !fold.dirty_groups))
        return KF_ENOMEM;

    kf_status status = body(&fold, columns);
    for (size_t i = 0; status == KF_OK && i < fold.dirty_count; i++) {
        ((uint8_t *)args->states[FLAGS].values)[fold.dirty_groups[i]] = INITIALIZED;
        status = copy_state_varlen(&fold, fold.dirty_groups[i], args->heap);
    }
    kf_arena_free(&fold.dirty_arena);
    kf_udf_end_call(self->udf_context);
    return status;
}

static kf_status update_udf_aggregate(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                      const kf_column *columns)
{
    return run_fold(aggregate, args, columns, update_states);
}

static kf_status merge_udf_aggregate(const kf_aggregate *aggregate, const kf_aggregate_args *args,
                                     const kf_column *partial_states)
{
    return run_fold(aggregate, args, partial_states, merge_states);
}

static kf_status finish_udf_aggregate(const kf_aggregate *aggregate, const kf_column *states,
                                      size_t rows, kf_arena *scratch, kf_column *results)
{
    const udf_aggregate *self = (const udf_aggregate *)aggregate;
    const kf_record_type *type = self->functions->state;
    const kf_column *members = get_member_columns(self, states, scratch);
    if (!members)
        return KF_ENOMEM;

    /* Only the state of a global aggregate can be empty. */
    bool is_empty = rows == 1 && *(const uint8_t *)states[FLAGS].values == EMPTY;
    if (is_empty && !self->functions->zero)
        return kf_fail(scratch->env, KF_EDATA, "cannot reduce an empty dataset");

    for (size_t i = 0; i < type->count; i++) {
        const kf_member *member = &type->members[i];
        const char *name = aggregate->result.fields[i].name;
        results[i] = members[i];
        if (is_empty || !self->state_columns[i]) {
            const char *structs = is_empty ? self->functions->zero : states[STRUCTS].values;
            KF_TRY(kf_column_new(scratch, member->type, rows, member->nullable, &results[i]));
            KF_TRY(kf_import_members(scratch, member, name, structs + member->offset, self->stride,
                                     rows, results[i]));
        }
        KF_TRY(kf_validate_udf_column(scratch, member, name, &results[i], rows));
    }
    return KF_OK;
}

kf_status kf_udf_aggregate_new(kf_arena *arena, const kf_udf_fold *functions,
                               const kf_schema *input, kf_schema result, kf_aggregate **aggregate)
{
    static const kf_aggregate_ops ops = {.update = update_udf_aggregate,
                                         .merge = merge_udf_aggregate,
                                         .finish = finish_udf_aggregate};
    const kf_record_type *type = functions->state;
    udf_aggregate *self = kf_arena_array(arena, 1, sizeof *self);
    kf_udf_context *udf_context = kf_arena_array(arena, 1, sizeof *udf_context);
    size_t *state_columns = kf_arena_zeroed(arena, type->count, sizeof *state_columns);
    kf_field *fields = kf_arena_zeroed(arena, 2 + 2 * type->count, sizeof *fields);
    if (!self || !udf_context || !state_columns || !fields)
        return KF_ENOMEM;

    size_t words = (type->size + 7) / 8, count = 0;
    fields[count++] = (kf_field){"mark", kf_make_scalar_type(KF_UINT8)};
    if (!functions->fold_batch)
        fields[count++] = (kf_field){"state", {.kind = KF_UINT64, .length = (uint32_t)words}};
    for (size_t i = 0; i < type->count; i++) {
        if (!functions->fold_batch && !kf_is_varlen(type->members[i].type))
            continue;
        state_columns[i] = count;
        fields[count++] = result.fields[i];
        if (type->members[i].nullable)
            fields[count++] = (kf_field){"is_null", kf_make_scalar_type(KF_UINT8)};
    }
    *self = (udf_aggregate){
        {.ops = &ops, .state = {fields, count, 0}, .result = result, .is_order_sensitive = true},
        functions,
        input,
        udf_context,
        8 * words,
        state_columns};
    *aggregate = &self->aggregate;
    return kf_udf_context_init(udf_context, arena, functions->user, nullptr, nullptr);
}
