#include "ops/join/join_table.h"

#include "exec/repetition.h"

static kf_status build_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_join_table *table = KF_CONTAINER_OF(consumer, kf_join_table, builder);
    uint32_t groups[KF_BATCH_ROWS];
    KF_TRY(kf_group_table_add(&table->keys, batch, nullptr, groups));
    if (kf_is_semi_or_anti(table->spec.kind) && table->build_side == KF_RIGHT_SIDE)
        return KF_OK; /* only its keys are needed */
    KF_TRY(kf_buffer_append(consumer->env, &table->groups, groups, batch->rows * sizeof *groups));
    return kf_table_append(&table->payload, &(kf_batch){&table->payload_schema,
                                                        batch->columns + table->first_payload_field,
                                                        batch->rows, 0});
}

kf_status kf_join_table_seal(kf_join_table *table)
{
    kf_env *env = table->comm->env;
    size_t keys = kf_get_group_count(&table->keys);
    size_t rows = table->payload.batch.rows;
    if (table->tracks_matches) {
        if (!kf_buffer_reuse(env, &table->matched, keys + 1))
            return KF_ENOMEM;
        memset(table->matched.data, 0, keys + 1);
    }
    table->keys_are_unique = keys == rows;
    table->built_row_bytes =
        table->payload.varlen_bytes ? kf_bound_row_bytes(&table->payload.batch, 0, rows) : 0;
    table->probed_row_bytes = 0;
    if (table->keys_are_unique || kf_is_semi_or_anti(table->spec.kind))
        return KF_OK;
    uint32_t *starts = kf_buffer_reuse(env, &table->starts, (keys + 2) * sizeof *starts);
    uint32_t *order = kf_buffer_reuse(env, &table->order, rows * sizeof *order);
    if (!starts || !order)
        return KF_ENOMEM;
    kf_order_by_group((const uint32_t *)table->groups.data, rows, keys, starts, order);
    return KF_OK;
}

/* The records of one side that form an output batch. */
typedef struct side_selection {
    const kf_column *columns; /* nullptr: none, so its fields are null */
    size_t first_field;       /* the field index of columns[0] */
    const uint32_t *rows;     /* nullptr: all, in order */
    bool has_misses;          /* some rows are KF_NO_ROW */
} side_selection;

static kf_status gather_column(kf_arena *scratch, kf_type type, const side_selection *side,
                               size_t field, size_t count, kf_column *column)
{
    if (type.kind == KF_UNUSED)
        return KF_OK;
    if (!side->columns)
        return kf_column_new_all_null(scratch, type, count, column);
    *column = side->columns[field - side->first_field];
    if (!side->rows)
        return KF_OK;
    return (side->has_misses ? kf_column_gather_or_null
                             : kf_column_gather)(scratch, type, *column, side->rows, count, column);
}

static kf_status push_selections(kf_join_table *table, side_selection probe, side_selection build,
                                 size_t count)
{
    const kf_join_spec *spec = &table->spec;
    const side_selection *left = table->build_side == KF_LEFT_SIDE ? &build : &probe;
    const side_selection *right = table->build_side == KF_LEFT_SIDE ? &probe : &build;
    /* If both sides have the key, the left's is output: 0.0 and -0.0 match, but are not
     * identical. */
    const side_selection *key_side = left->columns && !left->has_misses ? left : right;
    size_t left_count = spec->sides[KF_LEFT_SIDE]->count;
    kf_batch batch;
    kf_arena_reset(&table->scratch);
    KF_TRY(kf_batch_new(&table->scratch, spec->output, count, table->partition, &batch));
    for (size_t i = 0; count && i < spec->output->count; i++) {
        const side_selection *side = i < spec->key_count ? key_side : i < left_count ? left : right;
        size_t field = i < left_count ? i : i - left_count + spec->key_count;
        KF_TRY(gather_column(&table->scratch, spec->output->fields[i].type, side, field, count,
                             &batch.columns[i]));
    }
    return kf_push_repeated(table->output, &batch,
                            build.columns ? table->built_row_bytes + table->probed_row_bytes : 0);
}

static side_selection select_build_rows(const kf_join_table *table, const uint32_t *rows,
                                        bool has_misses)
{
    return (side_selection){table->payload.batch.columns, table->first_payload_field, rows,
                            has_misses};
}

/* Pushes `rows` of the batch joined with `build_rows`, or with nulls if that is nullptr. */
static kf_status push_rows(kf_join_table *table, const kf_batch *batch, const uint32_t *rows,
                           const uint32_t *build_rows, size_t count)
{
    for (size_t first = 0; first < count; first += table->batch_rows)
        KF_TRY(push_selections(
            table, (side_selection){.columns = batch->columns, .rows = rows + first},
            build_rows ? select_build_rows(table, build_rows + first, false) : (side_selection){},
            KF_MIN(table->batch_rows, count - first)));
    return KF_OK;
}

/* Pushes the matching pairs incrementally, since one key can have more than fit in memory. */
static kf_status push_all_pairs(kf_join_table *table, const kf_batch *batch, const uint32_t *rows,
                                const uint32_t *groups, size_t found)
{
    constexpr int STRIDE = 4; /* pairs written at once, to avoid a branch when matches are few */
    const uint32_t *starts = (const uint32_t *)table->starts.data;
    const uint32_t *order = (const uint32_t *)table->order.data;
    uint32_t probe_rows[KF_BATCH_ROWS + STRIDE];
    uint32_t build_rows[KF_BATCH_ROWS + STRIDE];
    size_t count = 0;
    table->probed_row_bytes = kf_bound_row_bytes(batch, 0, batch->rows);
    for (size_t i = 0; i < found && !table->output->is_finished; i++)
        for (size_t next = starts[groups[i]], end = starts[groups[i] + 1]; next < end;) {
            for (size_t j = 0; j < STRIDE; j++) {
                /* NOLINTNEXTLINE(*uninitialized*): the caller has set `found` rows */
                probe_rows[count + j] = rows[i];
                build_rows[count + j] = order[next + j];
            }
            size_t chunk_size = KF_MIN(end - next, STRIDE);
            next += chunk_size;
            count += chunk_size;
            if (count + STRIDE > KF_BATCH_ROWS) {
                KF_TRY(push_rows(table, batch, probe_rows, build_rows, count));
                KF_TRY(kf_poll_error(table->comm));
                count = 0;
            }
        }
    return push_rows(table, batch, probe_rows, build_rows, count);
}

static kf_status probe_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_join_table *table = KF_CONTAINER_OF(consumer, kf_join_table, prober);
    kf_join_kind kind = table->spec.kind;
    uint32_t groups[KF_BATCH_ROWS];
    size_t found = kf_group_table_find(&table->keys, batch, nullptr, groups);
    for (size_t i = 0; table->tracks_matches && i < batch->rows; i++)
        table->matched.data[(uint32_t)(groups[i] + 1)] = 1;
    if (kf_is_semi_or_anti(kind) && table->build_side == KF_LEFT_SIDE)
        return KF_OK;

    bool preserves_misses = kf_join_preserves_side(kind, !table->build_side);
    bool has_misses = found < batch->rows;
    bool allows_misses = preserves_misses && table->build_side == KF_RIGHT_SIDE && found > 0;
    if (!kf_is_semi_or_anti(kind) && table->keys_are_unique && (!has_misses || allows_misses) &&
        batch->rows <= table->batch_rows)
        return push_selections(table, (side_selection){.columns = batch->columns},
                               select_build_rows(table, groups, has_misses), batch->rows);

    uint32_t hits[KF_BATCH_ROWS];
    uint32_t misses[KF_BATCH_ROWS];
    kf_split_hits_and_misses(groups, batch->rows, hits, misses);
    if (kind == KF_SEMI)
        return push_rows(table, batch, hits, nullptr, found);
    if (kind != KF_ANTI)
        KF_TRY(table->keys_are_unique ? push_rows(table, batch, hits, groups, found)
                                      : push_all_pairs(table, batch, hits, groups, found));
    return preserves_misses ? push_rows(table, batch, misses, nullptr, batch->rows - found) : KF_OK;
}

kf_status kf_join_table_finish(kf_join_table *table)
{
    if (!table->tracks_matches)
        return KF_OK;
    const uint32_t *groups = (const uint32_t *)table->groups.data;
    const char *matched = table->matched.data + 1;
    char expected_flag = (char)(table->spec.kind == KF_SEMI);
    uint32_t rows[KF_BATCH_ROWS];
    size_t count = 0;
    for (size_t row = 0; row < table->payload.batch.rows; row++) {
        rows[count] = (uint32_t)row;
        count += matched[groups[row]] == expected_flag;
        if (count == table->batch_rows || row + 1 == table->payload.batch.rows) {
            KF_TRY(push_selections(table, (side_selection){}, select_build_rows(table, rows, false),
                                   count));
            count = 0;
        }
    }
    return KF_OK;
}

kf_status kf_join_table_init(kf_join_table *table, kf_communicator *comm, kf_join_spec spec,
                             size_t build_side, kf_consumer *output)
{
    kf_env *env = comm->env;
    const kf_schema *build_schema = spec.sides[build_side];
    bool is_left = build_side == KF_LEFT_SIDE;
    bool is_preserved = kf_join_preserves_side(spec.kind, build_side);
    size_t first_payload_field = is_left || is_preserved ? 0 : spec.key_count;
    *table = (kf_join_table){
        .builder = {.env = env, .push = build_batch},
        .prober = {.env = env, .push = probe_batch},
        .output = output,
        .comm = comm,
        .spec = spec,
        .build_side = build_side,
        .batch_rows = kf_get_batch_capacity(env, spec.output),
        .tracks_matches = is_preserved || (is_left && spec.kind == KF_SEMI),
        .payload_schema = kf_schema_slice(build_schema, first_payload_field,
                                          build_schema->count - first_payload_field),
        .first_payload_field = first_payload_field,
        .scratch.env = env,
    };
    KF_TRY(kf_table_init(&table->payload, env, &table->payload_schema));
    return kf_group_table_init(&table->keys, env, build_schema, spec.key_count);
}

void kf_join_table_free(kf_join_table *table)
{
    kf_env *env = table->scratch.env;
    kf_group_table_free(&table->keys);
    kf_table_free(&table->payload);
    kf_buffer_free(env, &table->groups);
    kf_buffer_free(env, &table->starts);
    kf_buffer_free(env, &table->order);
    kf_buffer_free(env, &table->matched);
    kf_arena_free(&table->scratch);
}

kf_status kf_join_table_clear(kf_join_table *table, size_t expected_rows)
{
    kf_table_clear(&table->payload);
    table->groups.size = 0;
    KF_TRY(kf_table_reserve(&table->payload, expected_rows));
    return kf_group_table_clear(&table->keys, expected_rows);
}

size_t kf_join_table_get_size(const kf_join_table *table)
{
    return kf_group_table_get_size(&table->keys) + kf_table_get_size(&table->payload) +
           2 * table->groups.size;
}
