#include "ops/asof/asof_merge.h"

#include "base/budget.h"

/* Loads the previous chunk's last record and the following ones. Equal values can span chunks, so
 * a record is omitted if the next one equals it. */
static kf_status load_next_chunk(kf_asof_merge *merge)
{
    kf_table *records = &merge->table->records;
    const kf_asof_spec *spec = merge->table->spec;
    kf_batch rows;
    kf_table_clear(records);
    if (merge->has_last_row) {
        KF_TRY(kf_read_rows(&merge->reader, merge->last_row, 1, &rows));
        KF_TRY(kf_table_append(records, &rows));
    }
    size_t quota = kf_get_quota(merge->prober.env, KF_QUOTA_BATCH);
    size_t max_rows = kf_clamp(quota / (merge->right.max_row_bytes + 1), 1, KF_BATCH_ROWS - 1);
    uint64_t remaining = merge->right.row_count - merge->next_row;
    size_t count = KF_MIN(max_rows, remaining), selected_count = 0;
    if (count > 0) {
        uint64_t *keys;
        uint32_t selected[KF_BATCH_ROWS];
        kf_arena_reset(&merge->table->scratch);
        KF_TRY(kf_read_rows(&merge->reader, merge->next_row, KF_MIN(count + 1, remaining), &rows));
        KF_TRY(kf_compute_asof_keys(spec, 1, &rows, &merge->table->scratch, &keys));
        for (uint32_t i = 0; i < count; i++) {
            if (kf_is_null(rows.columns[spec->fields[1].field], i) ||
                (i + 1 < rows.rows && keys[i] == keys[i + 1]))
                continue;
            selected[selected_count++] = i;
            merge->has_last_row = true;
            merge->last_row = merge->next_row + i;
            merge->last_key = keys[i];
        }
        KF_TRY(kf_table_append_rows(records, &rows, selected, selected_count));
    }
    merge->next_row += count;
    return kf_asof_table_build(merge->table);
}

static kf_status probe_sorted_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_asof_merge *merge = (kf_asof_merge *)consumer;
    const kf_asof_spec *spec = merge->table->spec;
    if (!merge->is_loaded) {
        kf_store_reader_open(&merge->reader, &merge->right, nullptr);
        KF_TRY(load_next_chunk(merge));
        merge->is_loaded = true;
    }
    uint64_t *keys;
    kf_arena_reset(&merge->scratch);
    KF_TRY(kf_compute_asof_keys(spec, 0, batch, &merge->scratch, &keys));
    kf_column *columns = kf_arena_array(&merge->scratch, batch->schema->count, sizeof *columns);
    if (!columns)
        return KF_ENOMEM;
    kf_column column = batch->columns[spec->fields[0].field];
    for (size_t first = 0, end = 0; first < batch->rows; first = end) {
        bool is_last_chunk = merge->next_row == merge->right.row_count;
        while (end < batch->rows && (is_last_chunk || kf_is_null(column, end) ||
                                     (merge->has_last_row && keys[end] <= merge->last_key)))
            end++;
        kf_batch slice = kf_batch_slice(batch, first, end - first, columns);
        KF_TRY(kf_push_batch(&merge->table->prober, &slice));
        if (end < batch->rows)
            KF_TRY(load_next_chunk(merge));
    }
    consumer->is_finished = merge->table->prober.is_finished;
    return KF_OK;
}

void kf_asof_merge_clear(kf_asof_merge *merge)
{
    kf_row_store_free(&merge->right);
    kf_arena_free(&merge->scratch);
    merge->next_row = 0;
    merge->is_loaded = merge->has_last_row = false;
}

static void free_merge(void *merge)
{
    kf_asof_merge_clear(merge);
}

kf_status kf_asof_merge_init(kf_asof_merge *merge, const kf_stream *right, kf_asof_table *table)
{
    kf_execution *execution = right->execution;
    *merge = (kf_asof_merge){.prober = {.env = execution->env, .push = probe_sorted_batch},
                             .table = table,
                             .scratch.env = execution->env};
    kf_row_store_init(&merge->right, execution->comm, right->schema);
    KF_TRY(kf_arena_defer(&execution->arena, free_merge, merge));
    return kf_store_reader_init(&merge->reader, &execution->arena, right->schema);
}
