#include "ops/window/evaluator.h"

#include "base/budget.h"
#include "exec/repetition.h"
#include "ops/window/sliding_aggregate.h"

static void free_evaluator(void *state)
{
    kf_window_evaluator *self = state;
    kf_row_store_free(&self->halo);
    kf_arena_free(&self->scratch);
}

static kf_status init_function(kf_window_evaluator *self, kf_execution *execution, size_t index)
{
    const kf_window_function *function = &self->spec->functions[index];
    kf_function_state *state = &self->states[index];
    const kf_schema *schema = self->segment.schema;
    kf_arena *arena = &execution->arena;
    if (function->kind < KF_WINDOW_OFFSET)
        return KF_OK;
    bool is_incremental = kf_is_incremental_function(function);
    kf_frame_cursor **cursor = is_incremental ? &self->frames : &self->keys;
    kf_frame frame = is_incremental ? self->spec->frame : (kf_frame){KF_FRAME_ALL};
    if (!*cursor)
        *cursor = kf_frame_cursor_new(arena, schema, frame, self->spec->order);
    if (!*cursor)
        return KF_ENOMEM;
    if (is_incremental) {
        self->state_bytes += kf_get_row_width(&function->builtin->aggregate.state);
        return kf_range_fold_init(&state->fold, arena, schema, function->builtin);
    }
    if (kf_is_holistic_function(function))
        return kf_holistic_window_init(&state->holistic, arena, &self->segment.rows,
                                       function->builtin);
    state->offset.offset = function->offset;
    kf_row_store_init(&state->offset.halo, execution->comm, schema);
    KF_TRY(kf_arena_defer(arena, kf_row_store_free, &state->offset.halo));
    return kf_store_reader_init(&state->offset.reader, arena, schema);
}

kf_status kf_window_evaluator_init(kf_window_evaluator *self, const kf_stream *input,
                                   const kf_window_spec *spec)
{
    kf_arena *arena = &input->execution->arena;
    *self = (kf_window_evaluator){
        .spec = spec,
        .scratch.env = arena->env,
        .states = kf_arena_zeroed(arena, spec->function_count, sizeof *self->states),
        .columns = kf_arena_array(arena, spec->schema->count + 1, sizeof *self->columns)};
    if (!self->states || !self->columns)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(arena, free_evaluator, self));
    KF_TRY(kf_window_segment_init(&self->segment, input, spec));
    kf_row_store_init(&self->halo, input->execution->comm, self->segment.schema);
    KF_TRY(kf_store_reader_init(&self->reader, arena, self->segment.schema));
    for (size_t i = 0; i < spec->function_count; i++)
        KF_TRY(init_function(self, input->execution, i));
    return KF_OK;
}

size_t kf_get_window_block_rows(const kf_window_evaluator *self)
{
    size_t row_bytes = KF_MAX(self->segment.rows.max_row_bytes, self->halo.max_row_bytes);
    for (size_t i = 0; i < self->spec->function_count; i++)
        if (self->spec->functions[i].kind == KF_WINDOW_OFFSET)
            row_bytes = KF_MAX(row_bytes, self->states[i].offset.halo.max_row_bytes);
    row_bytes += kf_get_row_width(self->spec->schema) + self->state_bytes + 1;
    return kf_clamp(kf_get_quota(self->scratch.env, KF_QUOTA_BATCH) / row_bytes, 1, KF_BATCH_ROWS);
}

static kf_status open_functions(kf_window_evaluator *self, size_t block_rows)
{
    kf_row_store *rows = &self->segment.rows;
    kf_store_reader_open(&self->reader, rows, nullptr);
    if (self->frames)
        kf_frame_cursor_open(self->frames, &self->halo, rows);
    if (self->keys)
        kf_frame_cursor_open(self->keys, &self->no_rows, rows);
    for (size_t i = 0; i < self->spec->function_count; i++) {
        const kf_window_function *function = &self->spec->functions[i];
        kf_function_state *state = &self->states[i];
        if (kf_is_incremental_function(function))
            KF_TRY(kf_range_fold_open(&state->fold, &self->halo, rows, block_rows));
        else if (kf_is_holistic_function(function) && self->segment.key.count > 0)
            state->holistic.end = 0;
        else if (function->kind == KF_WINDOW_OFFSET && function->offset < 0)
            kf_store_reader_open(&state->offset.reader, &state->offset.halo, rows);
        else if (function->kind == KF_WINDOW_OFFSET)
            kf_store_reader_open(&state->offset.reader, rows, &state->offset.halo);
    }
    return KF_OK;
}

/* Records of the segment, for which the frame cursors have entries from `cursor_index`. */
typedef struct row_run {
    kf_batch rows;
    uint64_t first;
    size_t cursor_index;
} row_run;

static kf_status compute_ranks(kf_window_evaluator *self, const row_run *run, int64_t *ranks[3])
{
    size_t count = run->rows.rows;
    int64_t *row_numbers = kf_arena_array(&self->scratch, 3 * count, sizeof *row_numbers);
    if (!row_numbers)
        return KF_ENOMEM;
    for (size_t i = 0; i < 3; i++)
        ranks[i] = row_numbers + i * count;
    const uint8_t *boundaries = kf_get_boundaries(&run->rows);
    int64_t row_number = self->ranks[KF_WINDOW_ROW_NUMBER];
    for (size_t i = 0; i < count; i++)
        row_numbers[i] = row_number = (boundaries[i] == KF_BOUNDARY_KEY ? 0 : row_number) + 1;
    self->ranks[KF_WINDOW_ROW_NUMBER] = row_number;
    int64_t rank = self->ranks[KF_WINDOW_RANK], dense_rank = self->ranks[KF_WINDOW_DENSE_RANK];
    bool is_first_peer = run->first == 0 && self->starts_with_peer;
    for (size_t i = 0; self->segment.peer_order.count > 0 && i < count; i++) {
        bool is_new = boundaries[i] != KF_BOUNDARY_NONE && !(i == 0 && is_first_peer);
        ranks[KF_WINDOW_RANK][i] = rank = is_new ? row_numbers[i] : rank;
        ranks[KF_WINDOW_DENSE_RANK][i] = dense_rank =
            (boundaries[i] == KF_BOUNDARY_KEY ? 0 : dense_rank) + is_new;
    }
    self->ranks[KF_WINDOW_RANK] = rank;
    self->ranks[KF_WINDOW_DENSE_RANK] = dense_rank;
    return KF_OK;
}

static kf_status evaluate_offset(kf_window_evaluator *self, const row_run *run, size_t index,
                                 kf_column *result)
{
    const kf_window_function *function = &self->spec->functions[index];
    kf_offset_function *state = &self->states[index].offset;
    kf_type type = self->segment.schema->fields[function->column].type;
    int64_t count = (int64_t)run->rows.rows, halo_rows = (int64_t)state->halo.row_count;
    int64_t source = (int64_t)run->first + state->offset + (function->offset < 0 ? halo_rows : 0);
    int64_t first = KF_MAX(source, 0);
    int64_t end = KF_MIN(source + count, halo_rows + (int64_t)self->segment.rows.row_count);
    if (first >= end)
        return kf_column_new_all_null(&self->scratch, type, run->rows.rows, result);
    kf_batch operands;
    KF_TRY(kf_read_rows(&state->reader, (uint64_t)first, (size_t)(end - first), &operands));
    const uint64_t *starts = self->keys->starts + run->cursor_index;
    const uint64_t *ends = self->keys->ends + run->cursor_index;
    bool is_global = self->segment.key.count == 0;
    uint32_t rows[KF_BATCH_ROWS];
    for (int64_t i = 0; i < count; i++) {
        int64_t row = source + i;
        bool exists =
            is_global ? row >= first && row < end : (uint64_t)row - starts[i] < ends[i] - starts[i];
        rows[i] = exists ? (uint32_t)(row - first) : KF_NO_ROW;
    }
    return kf_column_gather_or_null(&self->scratch, type, operands.columns[function->column], rows,
                                    run->rows.rows, result);
}

static kf_status evaluate_run(kf_window_evaluator *self, const row_run *run, kf_column *results)
{
    size_t at = run->cursor_index;
    kf_arena *scratch = &self->scratch;
    int64_t *ranks[3] = {};
    kf_frame_plan plan;
    if (self->frames)
        KF_TRY(kf_plan_frames(scratch, self->frames->starts + at, self->frames->ends + at,
                              run->rows.rows, &plan));
    for (size_t i = 0; i < self->spec->function_count; i++) {
        const kf_window_function *function = &self->spec->functions[i];
        if (kf_is_incremental_function(function)) {
            KF_TRY(kf_aggregate_frames(&self->states[i].fold, &plan, scratch, &results[i]));
        } else if (kf_is_holistic_function(function)) {
            KF_TRY(kf_evaluate_holistic_window(&self->states[i].holistic, &run->rows, run->first,
                                               self->keys->starts + at, self->keys->ends + at,
                                               scratch, &results[i]));
        } else if (function->kind == KF_WINDOW_OFFSET) {
            KF_TRY(evaluate_offset(self, run, i, &results[i]));
        } else {
            if (!ranks[0])
                KF_TRY(compute_ranks(self, run, ranks));
            results[i] = (kf_column){ranks[function->kind]};
        }
    }
    return KF_OK;
}

/* The number of frames from `first`, at most `count`, over which each bound moves by at most
 * `max_rows`. */
static size_t count_nearby_frames(const kf_frame_cursor *frames, size_t first, size_t count,
                                  size_t max_rows)
{
    while (frames && (frames->starts[first + count - 1] - frames->starts[first] > max_rows ||
                      frames->ends[first + count - 1] - frames->ends[first] > max_rows))
        count--;
    return count;
}

static kf_status push_block(kf_window_evaluator *self, const kf_batch *block, uint64_t first,
                            size_t block_rows, kf_consumer *output)
{
    const kf_window_spec *spec = self->spec;
    if (self->frames)
        KF_TRY(kf_compute_frames(self->frames, block, first + self->halo.row_count));
    if (self->keys)
        KF_TRY(kf_compute_frames(self->keys, block, first));
    size_t input_count = spec->schema->count - spec->function_count;
    kf_schema result_schema = kf_schema_slice(spec->schema, input_count, spec->function_count);
    for (size_t at = 0, count; at < block->rows; at += count) {
        kf_arena_reset(&self->scratch);
        kf_column *inputs = kf_arena_array(&self->scratch, input_count + 1, sizeof *inputs);
        if (!inputs)
            return KF_ENOMEM;
        count = count_nearby_frames(self->frames, at, block->rows - at, block_rows);
        row_run run = {kf_batch_slice(block, at, count, inputs), first + at, at};
        memcpy(self->columns, inputs, input_count * sizeof *inputs);
        kf_batch results = {&result_schema, self->columns + input_count, count};
        KF_TRY(evaluate_run(self, &run, results.columns));
        KF_TRY(kf_push_repeated(output,
                                &(kf_batch){spec->schema, self->columns, count, block->partition},
                                kf_bound_row_bytes(&results, 0, count)));
    }
    return KF_OK;
}

kf_status kf_evaluate_segment(kf_window_evaluator *self, size_t partition, kf_consumer *output)
{
    kf_row_store *rows = &self->segment.rows;
    size_t block_rows = kf_get_window_block_rows(self);
    KF_TRY(open_functions(self, block_rows));
    kf_batch block;
    for (uint64_t first = 0; first < rows->row_count && !output->is_finished; first += block.rows) {
        KF_TRY(kf_poll_error(rows->batches.comm));
        KF_TRY(kf_read_rows(&self->reader, first, KF_MIN(block_rows, rows->row_count - first),
                            &block));
        block.partition = partition;
        KF_TRY(push_block(self, &block, first, block_rows, output));
    }
    kf_window_segment_clear(&self->segment);
    return KF_OK;
}
