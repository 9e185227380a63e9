#include "ops/window/holistic_window.h"

static void free_results(void *table)
{
    kf_table_free(table);
}

kf_status kf_holistic_window_init(kf_holistic_window *self, kf_arena *arena, kf_row_store *rows,
                                  const kf_builtin_aggregate *builtin)
{
    *self = (kf_holistic_window){builtin, rows};
    KF_TRY(kf_arena_defer(arena, free_results, &self->results));
    return kf_table_init(&self->results, arena->env, &builtin->aggregate.result);
}

/* One column of a range of stored rows, as a spilled list. */
typedef struct stored_list {
    kf_spilled_list list;
    uint64_t first, end;
} stored_list;

static kf_status visit_stored_list(kf_spilled_list *list, kf_items_visitor *visitor, void *state)
{
    const stored_list *self = (stored_list *)list;
    kf_row_store *store = list->store;
    kf_arena arena = {.env = store->consumer.env};
    kf_store_reader reader;
    kf_status status = kf_store_reader_init(&reader, &arena, store->batches.schema);
    kf_store_reader_open(&reader, store, nullptr);
    kf_batch rows = {};
    for (uint64_t row = self->first; row < self->end && status == KF_OK; row += rows.rows) {
        status = kf_read_page_rows(&reader, row, self->end, &rows);
        if (status == KF_OK)
            status = visitor(state, rows.columns[list->field], rows.rows);
    }
    kf_arena_free(&arena);
    return status;
}

static kf_status append_results(kf_holistic_window *self, const kf_list *lists, size_t count,
                                kf_arena *scratch)
{
    if (count == 0)
        return KF_OK;
    kf_column column;
    KF_TRY(self->builtin->evaluate_holistic(self->builtin, self->rows->batches.comm, lists, count,
                                            scratch, &column));
    return kf_table_append(&self->results,
                           &(kf_batch){&self->builtin->aggregate.result, &column, count});
}

/* Retains only the last result, if its key continues at row `first`. */
static kf_status discard_results(kf_holistic_window *self, uint64_t first, kf_arena *scratch)
{
    kf_batch last = {};
    if (self->end > first)
        KF_TRY(kf_batch_gather(scratch, &self->results.batch,
                               &(uint32_t){(uint32_t)self->results.batch.rows - 1}, 1, &last));
    kf_table_clear(&self->results);
    return last.rows ? kf_table_append(&self->results, &last) : KF_OK;
}

kf_status kf_evaluate_holistic_window(kf_holistic_window *self, const kf_batch *batch,
                                      uint64_t first, const uint64_t *starts, const uint64_t *ends,
                                      kf_arena *scratch, kf_column *result)
{
    kf_aggregate_operand operand = self->builtin->operands[0];
    size_t width = kf_type_width(operand.type);
    kf_list *lists = kf_arena_array(scratch, batch->rows, sizeof *lists);
    if (!lists)
        return KF_ENOMEM;
    KF_TRY(discard_results(self, first, scratch));
    uint32_t groups[KF_BATCH_ROWS];
    size_t list_count = 0, last = batch->rows - 1;
    for (size_t i = 0; i < batch->rows; i++) {
        if (starts[i] == first + i && starts[i] >= self->end)
            lists[list_count++] = (kf_list){
                kf_column_slice(batch->columns[operand.column], width, i), ends[i] - starts[i]};
        groups[i] = (uint32_t)(self->results.batch.rows + list_count - 1);
    }
    bool is_last_incomplete = list_count > 0 && ends[last] > first + batch->rows;
    KF_TRY(append_results(self, lists, list_count - is_last_incomplete, scratch));
    if (is_last_incomplete) {
        stored_list stored = {
            {visit_stored_list, self->rows, operand.column}, starts[last], ends[last]};
        kf_list list = kf_wrap_spilled_list(&stored.list, ends[last] - starts[last]);
        if (self->rows->resident)
            list.items =
                kf_column_slice(self->rows->resident->columns[operand.column], width, starts[last]);
        KF_TRY(append_results(self, &list, 1, scratch));
    }
    self->end = ends[last];
    return kf_column_gather(scratch, self->builtin->result.type, self->results.batch.columns[0],
                            groups, batch->rows, result);
}
