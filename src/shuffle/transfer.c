#include "shuffle/transfer.h"

/* MPI advances a round only during MPI calls. */
constexpr int POLLS_PER_ROUND = 8;
/* One round is being read, and the next is in flight. */
constexpr int MIN_LOOKAHEAD = 2;

/* What the ranks count in the agreement before each round. */
enum {
    READING_RANKS,
    BLOCKED_RANKS /* that need the following round too before they can continue */
};

typedef struct kf_send_cursor {
    size_t segment; /* counted over all ranks' buckets */
    uint64_t offset;
} send_cursor;

static kf_status pack_slice(void *state, size_t destination, char *to, size_t size)
{
    kf_transfer *transfer = state;
    kf_shuffle *shuffle = transfer->shuffle;
    size_t input_count = shuffle->config.input_count;
    send_cursor *cursor = &transfer->send_cursors[destination];
    if (destination != kf_get_shuffle_rank(shuffle))
        shuffle->comm->env->metrics.counters.shuffled_bytes += size;
    while (size > 0) {
        size_t bucket = cursor->segment / input_count;
        kf_shuffle_writer *writer =
            &shuffle->writers[(cursor->segment % input_count) ^ shuffle->first_input];
        size_t chunk_size = KF_MIN(size, writer->bytes[bucket] - cursor->offset);
        KF_TRY(kf_shuffle_writer_read(writer, bucket, cursor->offset, to, chunk_size));
        to += chunk_size;
        size -= chunk_size;
        cursor->offset += chunk_size;
        if (cursor->offset == writer->bytes[bucket]) {
            kf_shuffle_writer_drop(writer, bucket);
            *cursor = (send_cursor){cursor->segment + 1, 0};
        }
    }
    return KF_OK;
}

/* Sums the streams to and from another rank. */
static void measure_streams(kf_transfer *transfer, size_t peer, uint64_t *send_totals)
{
    const kf_shuffle *shuffle = transfer->shuffle;
    kf_communicator *comm = shuffle->comm;
    size_t first = kf_get_first_bucket(shuffle, (int)peer);
    size_t end = kf_get_first_bucket(shuffle, (int)peer + 1);
    size_t owned_count = kf_count_owned_buckets(shuffle);
    transfer->send_cursors[peer].segment = first * shuffle->config.input_count;
    if (peer == (size_t)comm->rank)
        return;
    for (size_t input_index = 0; input_index < shuffle->config.input_count; input_index++) {
        const kf_shuffle_writer *writer = &shuffle->writers[input_index];
        for (size_t bucket = first; bucket < end; bucket++) {
            send_totals[peer] += writer->bytes[bucket];
            comm->env->metrics.counters.shuffled_rows += writer->rows[bucket];
        }
        for (size_t bucket = 0; bucket < owned_count; bucket++)
            transfer->receive_totals[peer] +=
                kf_get_source_sizes(shuffle, bucket, input_index)[peer];
    }
}

kf_status kf_transfer_open(kf_transfer *transfer, kf_shuffle *shuffle)
{
    kf_env *env = shuffle->comm->env;
    size_t ranks = kf_get_shuffle_rank_count(shuffle);
    *transfer = (kf_transfer){.shuffle = shuffle, .arena.env = env, .lookahead = MIN_LOOKAHEAD};
    transfer->send_cursors = kf_arena_zeroed(&transfer->arena, ranks, sizeof(send_cursor));
    transfer->receive_totals = kf_arena_zeroed(&transfer->arena, ranks, sizeof(uint64_t));
    uint64_t *send_totals = kf_arena_zeroed(&transfer->arena, ranks, sizeof *send_totals);
    if (!transfer->send_cursors || !transfer->receive_totals || !send_totals)
        return KF_ENOMEM;
    if (ranks == 1)
        return KF_OK;
    for (size_t peer = 0; peer < ranks; peer++)
        measure_streams(transfer, peer, send_totals);
    KF_TRY(kf_exchange_open(&transfer->exchange, shuffle->comm, send_totals,
                            transfer->receive_totals));
    env->metrics.counters.shuffles += transfer->exchange.round_count > 0;
    return kf_receive_queue_init(&transfer->queue, env, ranks, transfer->exchange.round_count);
}

void kf_transfer_close(kf_transfer *transfer)
{
    kf_exchange_close(&transfer->exchange);
    kf_receive_queue_free(&transfer->queue);
    kf_arena_free(&transfer->arena);
}

kf_status kf_transfer_read_local(kf_transfer *transfer, char *to, size_t size)
{
    return pack_slice(transfer, kf_get_shuffle_rank(transfer->shuffle), to, size);
}

static void complete_round(kf_transfer *transfer)
{
    kf_exchange_wait(&transfer->exchange);
    kf_receive_queue_complete(&transfer->queue);
}

/* Completes the round in flight and starts the next, unless no rank reads any more. */
static kf_status start_round(kf_transfer *transfer, bool is_reading, bool is_blocked)
{
    kf_exchange *exchange = &transfer->exchange;
    complete_round(transfer);
    if (!is_reading)
        kf_receive_queue_discard(&transfer->queue);
    KF_TRY(kf_exchange_prepare_round(exchange, pack_slice, transfer));
    char *buffer;
    KF_TRY(kf_receive_queue_append(&transfer->queue, exchange->receive_offsets, &buffer));
    uint64_t counts[KF_SYNC_VALUE_COUNT] = {[READING_RANKS] = is_reading,
                                            [BLOCKED_RANKS] = is_blocked};
    KF_TRY(kf_sync_error_and_sum(exchange->comm, counts));
    if (counts[READING_RANKS] == 0) {
        exchange->round_count = exchange->started_count;
        return KF_OK;
    }
    kf_exchange_start_round(exchange, buffer);
    size_t due_count = exchange->started_count + (counts[BLOCKED_RANKS] > 0);
    size_t done_count = transfer->position / POLLS_PER_ROUND;
    if (due_count > done_count + transfer->lookahead)
        transfer->lookahead = due_count - done_count;
    return KF_OK;
}

static kf_status start_due_rounds(kf_transfer *transfer)
{
    const kf_exchange *exchange = &transfer->exchange;
    while (exchange->started_count < exchange->round_count &&
           exchange->started_count < transfer->position / POLLS_PER_ROUND + transfer->lookahead)
        KF_TRY(start_round(transfer, true, false));
    return KF_OK;
}

kf_status kf_transfer_pace(kf_transfer *transfer, double fraction)
{
    size_t position = (size_t)(fraction * (double)transfer->exchange.round_count * POLLS_PER_ROUND);
    if (position > transfer->position) {
        transfer->position = position;
        kf_exchange_poll(&transfer->exchange);
    }
    return start_due_rounds(transfer);
}

kf_status kf_transfer_wait_for_round(kf_transfer *transfer, size_t round)
{
    const kf_exchange *exchange = &transfer->exchange;
    size_t required_count = KF_MIN(round + MIN_LOOKAHEAD, exchange->round_count);
    while (exchange->started_count < required_count)
        KF_TRY(start_round(transfer, true, exchange->started_count + 1 < required_count));
    if (round >= transfer->queue.complete_count)
        complete_round(transfer);
    return start_due_rounds(transfer);
}

kf_status kf_transfer_finish(kf_transfer *transfer)
{
    while (transfer->exchange.started_count < transfer->exchange.round_count)
        KF_TRY(start_round(transfer, false, false));
    return KF_OK;
}
