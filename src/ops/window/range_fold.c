#include "ops/window/range_fold.h"

#include "base/budget.h"

static void free_fold(void *state)
{
    kf_range_fold *fold = state;
    kf_arena_free(&fold->scratch);
    kf_table_free(&fold->front);
    kf_table_free(&fold->back);
    kf_table_free(&fold->preceding);
    kf_table_free(&fold->following);
}

kf_status kf_range_fold_init(kf_range_fold *fold, kf_arena *arena, const kf_schema *schema,
                             const kf_builtin_aggregate *builtin)
{
    *fold = (kf_range_fold){.builtin = builtin, .scratch.env = arena->env};
    KF_TRY(kf_arena_defer(arena, free_fold, fold));
    kf_table *tables[] = {&fold->front, &fold->back, &fold->preceding, &fold->following};
    for (size_t i = 0; i < KF_COUNT_OF(tables); i++)
        KF_TRY(kf_table_init(tables[i], arena->env, &builtin->aggregate.state));
    return kf_store_reader_init(&fold->reader, arena, schema);
}

static kf_status reset_queue(kf_range_fold *fold, uint64_t pivot)
{
    fold->pivot = fold->back_end = pivot;
    kf_table_clear(&fold->front);
    kf_table_clear(&fold->back);
    return kf_table_append_zeros(&fold->back, 1);
}

kf_status kf_range_fold_open(kf_range_fold *fold, kf_row_store *halo, kf_row_store *rows,
                             size_t block_rows)
{
    kf_store_reader_open(&fold->reader, halo, rows);
    fold->block_rows = block_rows;
    return reset_queue(fold, 0);
}

kf_status kf_merge_state(kf_range_fold *fold, kf_state_slot slot, const kf_batch *from, size_t row)
{
    const kf_aggregate *aggregate = &fold->builtin->aggregate;
    kf_column columns[KF_COUNT_OF(fold->builtin->states)];
    kf_arena_reset(&fold->scratch);
    kf_aggregate_args args = {slot.states, &slot.index, 1, slot.heap, &fold->scratch};
    return aggregate->ops->merge(aggregate, &args, kf_batch_slice(from, row, 1, columns).columns);
}

kf_status kf_fold_rows(kf_range_fold *fold, uint64_t first, uint64_t end, kf_state_slot slot,
                       bool is_per_row)
{
    const kf_aggregate *aggregate = &fold->builtin->aggregate;
    uint64_t halo_rows = fold->reader.parts[0]->row_count;
    uint64_t row_count = halo_rows + fold->reader.parts[1]->row_count;
    uint32_t groups[KF_BATCH_ROWS];
    for (kf_batch rows; first < end; first += rows.rows) {
        KF_TRY(kf_read_page_rows(&fold->reader, first, end, &rows));
        if (first == halo_rows && fold->preceding.batch.rows)
            KF_TRY(kf_merge_state(fold, slot, &fold->preceding.batch, 0));
        for (uint32_t i = 0, step = is_per_row; i < rows.rows; i++)
            groups[i] = slot.index + i * step;
        kf_arena_reset(&fold->scratch);
        kf_aggregate_args args = {slot.states, groups, rows.rows, slot.heap, &fold->scratch};
        KF_TRY(aggregate->ops->update(aggregate, &args, rows.columns));
        slot.index = groups[rows.rows - 1];
        if (first + rows.rows == row_count && fold->following.batch.rows)
            KF_TRY(kf_merge_state(fold, slot, &fold->following.batch, 0));
        slot.index += is_per_row;
    }
    return KF_OK;
}

static kf_status fold_into_table(kf_range_fold *fold, uint64_t first, uint64_t end,
                                 kf_table *states)
{
    size_t max_garbage = kf_get_quota(fold->scratch.env, KF_QUOTA_BATCH);
    for (; first < end; first += fold->block_rows) {
        KF_TRY(kf_fold_rows(fold, first, KF_MIN(end, first + fold->block_rows),
                            kf_get_last_slot(states), false));
        if (states->heap.bytes > 2 * states->varlen_bytes + max_garbage)
            KF_TRY(kf_table_compact(states));
    }
    return KF_OK;
}

/* Moves the pivot to `end`. Row k of `front` is then the fold of the k + 1 blocks before it. */
static kf_status rebuild_front(kf_range_fold *fold, uint64_t first, uint64_t end)
{
    KF_TRY(reset_queue(fold, end));
    kf_table *front = &fold->front;
    for (; end - first >= fold->block_rows; end -= fold->block_rows) {
        KF_TRY(kf_table_append_zeros(front, 1));
        KF_TRY(fold_into_table(fold, end - fold->block_rows, end, front));
        if (front->batch.rows > 1)
            KF_TRY(kf_merge_state(fold, kf_get_last_slot(front), &front->batch,
                                  front->batch.rows - 2));
    }
    return KF_OK;
}

kf_status kf_fold_range(kf_range_fold *fold, uint64_t first, uint64_t end, kf_state_slot slot)
{
    if (first >= fold->back_end)
        KF_TRY(reset_queue(fold, first));
    else if (first > fold->pivot)
        KF_TRY(rebuild_front(fold, first, end));
    KF_TRY(fold_into_table(fold, fold->back_end, end, &fold->back));
    fold->back_end = end;
    size_t block_count = (fold->pivot - first) / fold->block_rows;
    KF_TRY(kf_fold_rows(fold, first, fold->pivot - block_count * fold->block_rows, slot, false));
    if (block_count > 0)
        KF_TRY(kf_merge_state(fold, slot, &fold->front.batch, block_count - 1));
    return kf_merge_state(fold, slot, &fold->back.batch, 0);
}
