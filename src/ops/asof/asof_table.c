#include "ops/asof/asof_table.h"

#include "data/cast.h"
#include "exec/repetition.h"

kf_status kf_compute_asof_keys(const kf_asof_spec *spec, size_t input_index, const kf_batch *batch,
                               kf_arena *scratch, uint64_t **keys)
{
    size_t field = spec->fields[input_index].field;
    *keys = kf_arena_array(scratch, batch->rows, sizeof **keys);
    if (!*keys)
        return KF_ENOMEM;
    if (batch->rows == 0)
        return KF_OK;
    kf_column column;
    KF_TRY(kf_cast_column(scratch, &batch->schema->fields[field], batch->columns[field],
                          batch->rows, spec->type, &column, nullptr));
    kf_normalize_numbers(spec->type.kind, column.values, batch->rows, *keys);
    return KF_OK;
}

static inline size_t get_cell(const kf_asof_table *table, uint64_t key)
{
    uint64_t offset = key - KF_MIN(key, table->keys[0]);
    return KF_MIN(offset >> table->cell_shift, table->cell_count - 1);
}

static kf_status build_cells(kf_asof_table *table, uint32_t entry_count)
{
    uint64_t span = entry_count ? table->keys[entry_count - 1] - table->keys[0] : 0;
    for (table->cell_shift = 0; span >> table->cell_shift > entry_count / 2;)
        table->cell_shift++;
    table->cell_count = (span >> table->cell_shift) + 1;
    uint32_t *starts = table->cell_starts =
        kf_arena_zeroed(&table->index_arena, table->cell_count + 1, sizeof *starts);
    if (!starts)
        return KF_ENOMEM;
    for (uint32_t i = 0; i < entry_count; i++)
        starts[get_cell(table, table->keys[i]) + 1]++;
    for (size_t cell = 0; cell < table->cell_count; cell++)
        starts[cell + 1] += starts[cell];
    return KF_OK;
}

kf_status kf_asof_table_build(kf_asof_table *table)
{
    const kf_batch *records = &table->records.batch;
    kf_grouped_sorter *sorter = &table->sorter;
    kf_arena_reset(&table->index_arena);
    kf_arena_reset(&table->scratch);
    uint64_t *unsorted_keys;
    KF_TRY(kf_sort_groups(sorter, records, kf_get_asof_order(table->spec, 1), &table->scratch));
    KF_TRY(kf_compute_asof_keys(table->spec, 1, records, &table->scratch, &unsorted_keys));
    uint64_t *keys = table->keys =
        kf_arena_zeroed(&table->index_arena, records->rows + 1, sizeof *keys);
    if (!keys)
        return KF_ENOMEM;
    kf_gather_values(keys, unsorted_keys, sorter->rows, records->rows, sizeof *keys);
    kf_column column = records->columns[table->spec->fields[1].field];
    uint32_t count = 0;
    for (size_t group = 0; group < sorter->group_count; group++) {
        uint32_t first = sorter->starts[group], end = sorter->starts[group + 1];
        sorter->starts[group] = count;
        for (uint32_t i = first; i < end; i++) {
            bool is_last_of_equals = i + 1 == end || keys[i] != keys[i + 1];
            uint32_t row = sorter->rows[count] = sorter->rows[i];
            keys[count] = keys[i];
            count += is_last_of_equals && !kf_is_null(column, row);
        }
    }
    sorter->starts[sorter->group_count] = count;
    table->max_row_bytes = records->rows ? kf_bound_row_bytes(records, 0, records->rows) : 0;
    return table->spec->key_count ? KF_OK : build_cells(table, count);
}

/* For each left record: its key's entries, and the first of them that is above it. */
typedef struct search_ranges {
    uint32_t starts[KF_BATCH_ROWS], ends[KF_BATCH_ROWS], upper_bounds[KF_BATCH_ROWS];
} search_ranges;

static void find_key_ranges(const kf_asof_table *table, const kf_batch *batch,
                            search_ranges *ranges)
{
    uint32_t *groups = ranges->upper_bounds;
    if (table->spec->key_count > 0)
        kf_group_table_find(&table->sorter.keys, batch, nullptr, groups);
    else
        memset(groups, 0, batch->rows * sizeof *groups);
    kf_column column = batch->columns[table->spec->fields[0].field];
    const uint32_t *starts = table->sorter.starts;
    for (size_t i = 0; i < batch->rows; i++) {
        bool can_match = groups[i] != KF_NO_ROW && !kf_is_null(column, i);
        uint32_t group = can_match ? groups[i] : 0;
        ranges->starts[i] = ranges->upper_bounds[i] = starts[group];
        ranges->ends[i] = starts[group + can_match];
    }
}

/* All searches advance together and without branches, so that their cache misses overlap. */
static void find_upper_bounds(const kf_asof_table *table, const uint64_t *restrict keys,
                              size_t count, search_ranges *restrict ranges)
{
    const uint64_t *entries = table->keys;
    uint32_t max_length = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t length = ranges->ends[i] - ranges->starts[i];
        if (table->cell_starts && length > 0) {
            const uint32_t *cell = &table->cell_starts[get_cell(table, keys[i])];
            ranges->upper_bounds[i] = cell[0];
            length = cell[1] - cell[0];
        }
        max_length = KF_MAX(max_length, length);
    }
    uint32_t first_step = max_length ? 1U << (31 - __builtin_clz(max_length)) : 0;
    for (uint32_t step = first_step; step > 0; step /= 2) {
        for (size_t i = 0; i < count; i++) {
            uint32_t bound = ranges->upper_bounds[i], end = ranges->ends[i];
            uint32_t probe = KF_MIN(bound + step - 1, end);
            uint32_t advances = (probe < end) & (entries[probe] <= keys[i]);
            ranges->upper_bounds[i] = bound + (step & -advances);
        }
    }
}

static void choose_matches(const kf_asof_table *table, const uint64_t *keys, size_t count,
                           const search_ranges *ranges, uint32_t *matches)
{
    const kf_asof_spec spec = *table->spec;
    const uint64_t *entries = table->keys;
    for (size_t i = 0; i < count; i++) {
        uint32_t above = ranges->upper_bounds[i];
        bool exists = above > ranges->starts[i];
        uint32_t entry = above - exists;
        bool is_upward =
            spec.direction != KF_ASOF_BACKWARD && !(exists && entries[entry] == keys[i]);
        if (is_upward && exists && spec.direction == KF_ASOF_NEAREST)
            is_upward = above < ranges->ends[i] &&
                        kf_is_nearer_above(keys[i], entries[entry], entries[above],
                                           kf_is_float(spec.type.kind));
        if (is_upward) {
            entry = above;
            exists = above < ranges->ends[i];
        }
        if (spec.has_tolerance) {
            uint64_t limit = kf_shift_key(keys[i], spec.tolerance, is_upward);
            exists &= is_upward ? entries[entry] <= limit : entries[entry] >= limit;
        }
        matches[i] = exists ? table->sorter.rows[entry] : KF_NO_ROW;
    }
}

static kf_status probe_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_asof_table *table = KF_CONTAINER_OF(consumer, kf_asof_table, prober);
    const kf_asof_spec *spec = table->spec;
    kf_arena *scratch = &table->scratch;
    kf_arena_reset(scratch);
    uint64_t *keys;
    search_ranges ranges;
    uint32_t matches[KF_BATCH_ROWS], left_rows[KF_BATCH_ROWS];
    KF_TRY(kf_compute_asof_keys(spec, 0, batch, scratch, &keys));
    find_key_ranges(table, batch, &ranges);
    find_upper_bounds(table, keys, batch->rows, &ranges);
    choose_matches(table, keys, batch->rows, &ranges, matches);
    size_t count = spec->keeps_unmatched ? batch->rows : 0;
    for (uint32_t i = 0; !spec->keeps_unmatched && i < batch->rows; i++) {
        left_rows[count] = i;
        matches[count] = matches[i];
        count += matches[i] != KF_NO_ROW;
    }
    kf_batch joined;
    KF_TRY(kf_batch_new(scratch, spec->schema, count, batch->partition, &joined));
    size_t left_count = batch->schema->count;
    for (size_t i = 0; count > 0 && i < spec->schema->count; i++) {
        kf_type type = spec->schema->fields[i].type;
        if (i >= left_count)
            KF_TRY((spec->keeps_unmatched ? kf_column_gather_or_null : kf_column_gather)(
                scratch, type, table->records.batch.columns[i - left_count + spec->key_count],
                matches, count, &joined.columns[i]));
        else if (count < batch->rows)
            KF_TRY(kf_column_gather(scratch, type, batch->columns[i], left_rows, count,
                                    &joined.columns[i]));
        else
            joined.columns[i] = batch->columns[i];
    }
    if (count > 0)
        KF_TRY(kf_push_repeated(table->output, &joined, table->max_row_bytes));
    consumer->is_finished = table->output->is_finished;
    return KF_OK;
}

static kf_status load_batch(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_table_append(&((kf_asof_table *)consumer)->records, batch);
}

kf_status kf_asof_table_init(kf_asof_table *table, kf_env *env, const kf_asof_spec *spec,
                             const kf_schema *right, kf_consumer *output)
{
    *table = (kf_asof_table){.loader = {.env = env, .push = load_batch, .only_appends = true},
                             .prober = {.env = env, .push = probe_batch},
                             .output = output,
                             .spec = spec,
                             .index_arena.env = env,
                             .scratch.env = env};
    KF_TRY(kf_table_init(&table->records, env, right));
    KF_TRY(kf_table_reserve(&table->records, 1));
    return kf_grouped_sorter_init(&table->sorter, env, right, spec->key_count);
}

void kf_asof_table_free(void *state)
{
    kf_asof_table *table = state;
    kf_table_free(&table->records);
    kf_grouped_sorter_free(&table->sorter);
    kf_arena_free(&table->index_arena);
    kf_arena_free(&table->scratch);
}
