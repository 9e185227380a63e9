#include "ops/window/halo_exchange.h"

#include "comm/collective.h"
#include "shuffle/shuffle.h"

typedef struct segment_summary {
    int64_t row_count;
    int64_t peer_group_count, last_peer_group; /* the latter is the row at which it starts */
    kf_coordinate first, last;                 /* for a range frame */
    int64_t start;                             /* its first row, counted over all ranks */
} segment_summary;

/* Rows of this rank's segment. */
typedef struct row_range {
    uint64_t first, end;
} row_range;

typedef struct halo_exchange {
    kf_window_evaluator *evaluator;
    kf_execution *execution;
    size_t rank, rank_count;
    kf_arena arena;
    kf_buffer summary_bytes;
    segment_summary *summaries, local;
    row_range *halos, *common_rows; /* what each rank requires as records, and as one state */
} halo_exchange;

static kf_status read_coordinate(const halo_exchange *self, uint64_t row, kf_coordinate *coordinate)
{
    kf_batch rows;
    KF_TRY(kf_read_rows(&self->evaluator->reader, row, 1, &rows));
    kf_compute_coordinates(&rows, self->evaluator->spec->order.keys[0], coordinate);
    return KF_OK;
}

static kf_status summarize_segment(const halo_exchange *self, segment_summary *summary)
{
    kf_window_evaluator *evaluator = self->evaluator;
    uint64_t row_count = evaluator->segment.rows.row_count;
    *summary = (segment_summary){.row_count = (int64_t)row_count};
    kf_batch rows;
    for (uint64_t first = 0; evaluator->segment.peer_order.count > 0 && first < row_count;
         first += rows.rows) {
        KF_TRY(kf_read_page_rows(&evaluator->reader, first, row_count, &rows));
        const uint8_t *boundaries = kf_get_boundaries(&rows);
        for (size_t i = 0; i < rows.rows; i++) {
            summary->peer_group_count += boundaries[i];
            summary->last_peer_group =
                boundaries[i] ? (int64_t)(first + i) : summary->last_peer_group;
        }
    }
    if (evaluator->spec->frame.kind != KF_FRAME_RANGE || row_count == 0)
        return KF_OK;
    KF_TRY(read_coordinate(self, 0, &summary->first));
    return read_coordinate(self, row_count - 1, &summary->last);
}

static kf_status gather_summaries(halo_exchange *self)
{
    segment_summary local;
    KF_TRY(summarize_segment(self, &local));
    KF_TRY(
        kf_allgather(self->execution->comm, &local, sizeof local, &self->summary_bytes, nullptr));
    segment_summary *summaries = self->summaries = (segment_summary *)self->summary_bytes.data;
    for (size_t rank = 1; rank < self->rank_count; rank++)
        summaries[rank].start = summaries[rank - 1].start + summaries[rank - 1].row_count;
    self->local = summaries[self->rank];
    return KF_OK;
}

/* A shuffle with a partition for each rank, and an input for each of `input_count`. */
static kf_shuffle *create_shuffle(const halo_exchange *self, const kf_schema *schema,
                                  size_t input_count)
{
    return kf_shuffle_new(
        self->execution,
        (kf_shuffle_config){.schemas = {schema, input_count > 1 ? schema : nullptr},
                            .input_count = input_count,
                            .partitions = self->rank_count,
                            .buckets_per_partition = 1});
}

static kf_status read_inputs(void *state, kf_bucket *bucket)
{
    kf_consumer **consumers = state;
    KF_TRY(kf_bucket_read(bucket, 0, consumers[0]));
    return consumers[1] ? kf_bucket_read(bucket, 1, consumers[1]) : KF_OK;
}

static kf_status receive_inputs(kf_shuffle *shuffle, kf_consumer *first, kf_consumer *second)
{
    KF_TRY(kf_shuffle_count(shuffle));
    return kf_shuffle_visit(shuffle, first, read_inputs, (kf_consumer *[]){first, second});
}

/* Sends self->halos, and pushes the records that this rank receives. */
static kf_status exchange_rows(const halo_exchange *self, kf_consumer *receiver)
{
    kf_shuffle *shuffle = create_shuffle(self, self->evaluator->segment.schema, 1);
    if (!shuffle)
        return KF_ENOMEM;
    uint32_t destinations[KF_BATCH_ROWS];
    for (size_t rank = 0; rank < self->rank_count; rank++) {
        row_range range = self->halos[rank];
        if (rank == self->rank || self->summaries[rank].row_count == 0)
            continue;
        for (kf_batch rows; range.first < range.end; range.first += rows.rows) {
            KF_TRY(kf_read_page_rows(&self->evaluator->reader, range.first, range.end, &rows));
            for (size_t i = 0; i < rows.rows; i++)
                destinations[i] = (uint32_t)rank;
            KF_TRY(kf_shuffle_add(shuffle, 0, &rows, destinations));
        }
    }
    return receive_inputs(shuffle, receiver, nullptr);
}

typedef struct peer_comparer {
    kf_consumer consumer;
    kf_window_evaluator *evaluator;
} peer_comparer;

static kf_status compare_with_previous(kf_consumer *consumer, const kf_batch *batch)
{
    kf_window_evaluator *evaluator = ((peer_comparer *)consumer)->evaluator;
    kf_batch first;
    KF_TRY(kf_read_rows(&evaluator->reader, 0, 1, &first));
    evaluator->starts_with_peer = kf_compare_rows(evaluator->spec->order, batch, 0, &first, 0) == 0;
    return KF_OK;
}

/* The nearest row of this rank's segment to a row that is counted over all ranks. */
static uint64_t to_local_row(const halo_exchange *self, int64_t row)
{
    return (uint64_t)KF_MIN(KF_MAX(row - self->local.start, 0), self->local.row_count);
}

/* Sets the ranking functions of the record that precedes this rank's segment. */
static kf_status carry_ranks(halo_exchange *self)
{
    kf_window_evaluator *evaluator = self->evaluator;
    evaluator->ranks[KF_WINDOW_ROW_NUMBER] = self->local.start;
    if (evaluator->segment.peer_order.count == 0)
        return KF_OK;
    for (size_t rank = 0; rank < self->rank_count; rank++) {
        int64_t start = self->summaries[rank].start;
        self->halos[rank] = (row_range){to_local_row(self, start - 1), to_local_row(self, start)};
    }
    peer_comparer comparer = {{.env = self->arena.env, .push = compare_with_previous}, evaluator};
    KF_TRY(exchange_rows(self, &comparer.consumer));
    bool is_continued = evaluator->starts_with_peer;
    uint64_t group_count = (uint64_t)self->local.peer_group_count - is_continued;
    int64_t last_rank = group_count ? self->local.start + self->local.last_peer_group + 1 : 0;
    kf_buffer last_ranks = {};
    kf_status status =
        kf_allgather(self->execution->comm, &last_rank, sizeof last_rank, &last_ranks, nullptr);
    for (size_t rank = 0; status == KF_OK && rank < self->rank; rank++)
        evaluator->ranks[KF_WINDOW_RANK] =
            KF_MAX(evaluator->ranks[KF_WINDOW_RANK], ((int64_t *)last_ranks.data)[rank]);
    kf_buffer_free(self->arena.env, &last_ranks);
    KF_TRY(status);
    KF_TRY(kf_exscan_sum(self->execution->comm, &group_count, 1));
    evaluator->ranks[KF_WINDOW_DENSE_RANK] = (int64_t)group_count;
    return KF_OK;
}

static kf_status exchange_operands(halo_exchange *self, kf_offset_function *function)
{
    int64_t offset = function->offset;
    for (size_t rank = 0; rank < self->rank_count; rank++) {
        segment_summary other = self->summaries[rank];
        self->halos[rank] = (row_range){to_local_row(self, other.start + offset),
                                        to_local_row(self, other.start + other.row_count + offset)};
    }
    int64_t start = self->local.start, row_count = self->local.row_count;
    if (offset < 0)
        function->offset += KF_MIN(KF_MAX(-offset - row_count, 0), start);
    else
        function->offset = KF_MIN(offset, row_count);
    return exchange_rows(self, &function->halo.consumer);
}

/* The number of this rank's records whose coordinate is less than `coordinate`. */
static kf_status count_rows_below(const halo_exchange *self, kf_coordinate coordinate,
                                  uint64_t *count)
{
    uint64_t row_count = (uint64_t)self->local.row_count;
    uint64_t low = coordinate > self->local.last ? row_count : 0;
    uint64_t high = coordinate > self->local.first ? row_count : 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        kf_coordinate value;
        KF_TRY(read_coordinate(self, middle, &value));
        if (value < coordinate)
            low = middle + 1;
        else
            high = middle;
    }
    *count = low;
    return KF_OK;
}

/* Finds the rows of this rank's segment that are in the frames of another rank. */
static kf_status find_frame_rows(halo_exchange *self, size_t rank)
{
    const kf_window_spec *spec = self->evaluator->spec;
    kf_frame frame = spec->frame;
    segment_summary other = self->summaries[rank];
    uint64_t row_count = (uint64_t)self->local.row_count;
    row_range *halo = &self->halos[rank], *common = &self->common_rows[rank];
    *halo = *common = (row_range){};
    if (rank == self->rank || other.row_count == 0)
        return KF_OK;
    if (rank < self->rank) {
        common->end = frame.kind == KF_FRAME_ALL ? row_count : 0;
        return frame.kind == KF_FRAME_RANGE ? count_rows_below(self, other.last + 1, &common->end)
                                            : KF_OK;
    }
    if (frame.kind == KF_FRAME_ROWS) {
        int64_t start = other.start - (int64_t)frame.row_count;
        *halo =
            (row_range){to_local_row(self, start + 1), to_local_row(self, start + other.row_count)};
    } else if (frame.kind == KF_FRAME_RANGE) {
        kf_sort_key key = spec->order.keys[0];
        KF_TRY(count_rows_below(self, kf_get_range_start(other.first, key, frame.width),
                                &halo->first));
        KF_TRY(
            count_rows_below(self, kf_get_range_start(other.last, key, frame.width), &halo->end));
    }
    *common = (row_range){halo->end, row_count};
    return KF_OK;
}

typedef struct state_receiver {
    kf_consumer consumer;
    kf_range_fold *fold;
    kf_table *total;
} state_receiver;

static kf_status merge_received_states(kf_consumer *consumer, const kf_batch *batch)
{
    state_receiver *self = (state_receiver *)consumer;
    KF_TRY(kf_table_append_zeros(self->total, self->total->batch.rows == 0));
    for (size_t row = 0; row < batch->rows; row++)
        KF_TRY(kf_merge_state(self->fold, kf_get_last_slot(self->total), batch, row));
    return kf_table_compact(self->total);
}

/* Lower ranks require prefixes of the segment and higher ranks suffixes, so the bounds are
 * monotonic. */
static kf_status send_states(const halo_exchange *self, kf_range_fold *fold, kf_shuffle *shuffle,
                             kf_table *state)
{
    kf_window_evaluator *evaluator = self->evaluator;
    KF_TRY(kf_table_init(state, self->arena.env, &fold->builtin->aggregate.state));
    KF_TRY(kf_range_fold_open(fold, &evaluator->no_rows, &evaluator->segment.rows,
                              kf_get_window_block_rows(evaluator)));
    for (uint32_t rank = 0; rank < self->rank_count; rank++) {
        row_range range = self->common_rows[rank];
        if (range.first == range.end)
            continue;
        kf_table_clear(state);
        KF_TRY(kf_table_append_zeros(state, 1));
        KF_TRY(kf_fold_range(fold, range.first, range.end, kf_get_last_slot(state)));
        KF_TRY(kf_shuffle_add(shuffle, rank < self->rank, &state->batch, &rank));
    }
    return KF_OK;
}

static kf_status exchange_states(const halo_exchange *self, kf_range_fold *fold)
{
    kf_shuffle *shuffle = create_shuffle(self, &fold->builtin->aggregate.state, 2);
    if (!shuffle)
        return KF_ENOMEM;
    kf_table state;
    kf_status status = send_states(self, fold, shuffle, &state);
    kf_table_free(&state);
    KF_TRY(status);
    kf_consumer consumer = {.env = self->arena.env, .push = merge_received_states};
    state_receiver preceding = {consumer, fold, &fold->preceding};
    state_receiver following = {consumer, fold, &fold->following};
    return receive_inputs(shuffle, &preceding.consumer, &following.consumer);
}

static kf_status exchange_frames(halo_exchange *self)
{
    kf_window_evaluator *evaluator = self->evaluator;
    for (size_t rank = 0; rank < self->rank_count; rank++)
        KF_TRY(find_frame_rows(self, rank));
    kf_frame *frame = &evaluator->frames->frame;
    if (frame->kind == KF_FRAME_ROWS || frame->kind == KF_FRAME_RANGE)
        KF_TRY(exchange_rows(self, &evaluator->halo.consumer));
    /* The rows between the halo and the segment have no row indexes. */
    uint64_t row_count = (uint64_t)self->local.row_count;
    if (frame->kind == KF_FRAME_ROWS && frame->row_count > row_count)
        frame->row_count -= KF_MIN(frame->row_count - row_count, (uint64_t)self->local.start);
    for (size_t i = 0; i < evaluator->spec->function_count; i++)
        if (kf_is_incremental_function(&evaluator->spec->functions[i]))
            KF_TRY(exchange_states(self, &evaluator->states[i].fold));
    return KF_OK;
}

static kf_status exchange_all(halo_exchange *self)
{
    kf_window_evaluator *evaluator = self->evaluator;
    self->halos = kf_arena_array(&self->arena, self->rank_count, sizeof(row_range));
    self->common_rows = kf_arena_array(&self->arena, self->rank_count, sizeof(row_range));
    if (!self->halos || !self->common_rows)
        return KF_ENOMEM;
    kf_store_reader_open(&evaluator->reader, &evaluator->segment.rows, nullptr);
    KF_TRY(gather_summaries(self));
    KF_TRY(carry_ranks(self));
    for (size_t i = 0; i < evaluator->spec->function_count; i++)
        if (evaluator->spec->functions[i].kind == KF_WINDOW_OFFSET)
            KF_TRY(exchange_operands(self, &evaluator->states[i].offset));
    return evaluator->frames ? exchange_frames(self) : KF_OK;
}

kf_status kf_exchange_halos(kf_window_evaluator *evaluator, kf_execution *execution)
{
    halo_exchange self = {evaluator,
                          execution,
                          (size_t)execution->comm->rank,
                          (size_t)execution->comm->size,
                          {.env = execution->env}};
    kf_status status = exchange_all(&self);
    kf_buffer_free(execution->env, &self.summary_bytes);
    kf_arena_free(&self.arena);
    return status;
}
