#include "comm/exchange.h"

#include "comm/node_grid.h"

#include <string.h>

/* Larger messages are no faster, and with few ranks a round of them would not fit in the cache. */
constexpr size_t MAX_MESSAGE_BYTES = 1536 << 10;
/* 8 KiB by default. As a fraction of bucket_bytes, it scales with a simulation's other sizes. */
constexpr size_t MIN_MESSAGES_PER_BUCKET = 192;
/* With fewer peers, two levels save less than the creation of their communicators costs. */
constexpr int MIN_PEERS_FOR_NODE_DETECTION = 63;

static uint64_t sum_totals(const uint64_t *totals, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += totals[i];
    return sum;
}

static size_t count_rounds(const kf_communicator *comm, uint64_t max_bytes)
{
    /* Half, since a rank holds a send buffer and at least two receive buffers. */
    uint64_t round_bytes =
        KF_MIN(comm->env->round_bytes / 2, MAX_MESSAGE_BYTES * (size_t)(comm->size - 1));
    return (max_bytes + round_bytes - 1) / round_bytes;
}

static void allocate_counts(kf_arena *arena, kf_alltoallv_buffer *buffer, size_t peer_count)
{
    buffer->sizes = kf_arena_array(arena, peer_count, sizeof *buffer->sizes);
    buffer->offsets = kf_arena_array(arena, peer_count, sizeof *buffer->offsets);
}

/* Collective. Sends each relay the totals of the streams that it forwards. */
static kf_status enable_two_levels(kf_exchange *exchange)
{
    kf_communicator *comm = exchange->comm;
    size_t ranks = (size_t)comm->size;
    size_t node_count = exchange->node_count = comm->grid.node_count;
    size_t ranks_per_node = exchange->ranks_per_node = comm->grid.ranks_per_node;
    uint64_t *totals = exchange->relay_totals =
        kf_arena_array(&exchange->arena, ranks, sizeof *totals);
    exchange->relay_offsets = kf_arena_array(&exchange->arena, ranks + 1, sizeof(int));
    allocate_counts(&exchange->arena, &exchange->intra_node_send, ranks_per_node);
    allocate_counts(&exchange->arena, &exchange->intra_node_receive, ranks_per_node);
    KF_TRY(kf_sync_error(comm));
    for (size_t rank = 0; rank < ranks; rank++)
        totals[rank % ranks_per_node * node_count + rank / ranks_per_node] =
            exchange->send_totals[rank];
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_UINT64_T, totals, (int)node_count, MPI_UINT64_T,
                 comm->grid.intra_node);
    uint64_t max_relayed_bytes = sum_totals(totals, ranks);
    KF_TRY(kf_allreduce_max(comm, &max_relayed_bytes, 1));
    size_t round_count = count_rounds(comm, max_relayed_bytes);
    exchange->round_count = KF_MAX(exchange->round_count, round_count);
    return KF_OK;
}

/* Collective. The arguments are maxima over all ranks. */
static kf_status choose_levels(kf_exchange *exchange, uint64_t bytes, uint64_t peer_count)
{
    kf_communicator *comm = exchange->comm;
    size_t min_message_bytes = comm->min_message_bytes
                                   ? comm->min_message_bytes
                                   : comm->env->bucket_bytes / MIN_MESSAGES_PER_BUCKET;
    if (bytes == 0 || bytes / exchange->round_count / peer_count >= min_message_bytes ||
        (!comm->declared_ranks_per_node && peer_count < MIN_PEERS_FOR_NODE_DETECTION))
        return KF_OK;
    KF_TRY(kf_detect_node_grid(comm));
    size_t two_level_peer_count = comm->grid.node_count + comm->grid.ranks_per_node - 2;
    return two_level_peer_count < peer_count ? enable_two_levels(exchange) : KF_OK;
}

kf_status kf_exchange_open(kf_exchange *exchange, kf_communicator *comm,
                           const uint64_t *send_totals, const uint64_t *receive_totals)
{
    size_t ranks = (size_t)comm->size;
    *exchange = (kf_exchange){.comm = comm,
                              .send_totals = send_totals,
                              .receive_totals = receive_totals,
                              .arena.env = comm->env,
                              .node_count = ranks,
                              .ranks_per_node = 1,
                              .request = MPI_REQUEST_NULL};
    exchange->receive_offsets = kf_arena_array(&exchange->arena, ranks + 1, sizeof(int));
    allocate_counts(&exchange->arena, &exchange->send, ranks);
    allocate_counts(&exchange->arena, &exchange->receive, ranks);
    uint64_t sent_bytes = sum_totals(send_totals, ranks);
    uint64_t received_bytes = sum_totals(receive_totals, ranks);
    uint64_t peer_count = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        peer_count += send_totals[rank] > 0;
    uint64_t maxima[] = {KF_MAX(sent_bytes, received_bytes), peer_count};
    KF_TRY(kf_allreduce_max(comm, maxima, KF_COUNT_OF(maxima)));
    exchange->round_count = maxima[0] ? count_rounds(comm, maxima[0]) : 0;
    return choose_levels(exchange, maxima[0], maxima[1]);
}

void kf_exchange_close(kf_exchange *exchange)
{
    if (!exchange->comm)
        return;
    /* This cannot hang after a failure: a round that one rank has started, all have started. */
    kf_exchange_wait(exchange);
    kf_buffer_free(exchange->comm->env, &exchange->send_buffer);
    kf_buffer_free(exchange->comm->env, &exchange->relay_buffer);
    kf_arena_free(&exchange->arena);
    *exchange = (kf_exchange){};
}

uint64_t kf_exchange_get_slice_start(const kf_exchange *exchange, uint64_t total, size_t round)
{
    return kf_mul_div(total / KF_STREAM_ALIGNMENT, round, exchange->round_count) *
           KF_STREAM_ALIGNMENT;
}

static size_t get_next_slice_size(const kf_exchange *exchange, uint64_t total)
{
    return kf_exchange_get_slice_start(exchange, total, exchange->started_count + 1) -
           kf_exchange_get_slice_start(exchange, total, exchange->started_count);
}

/* Lays out the next slices of one stream for each rank consecutively, as `message_count` messages
 * of equally many slices. Returns their total size. */
static size_t lay_out_slices(const kf_exchange *exchange, const uint64_t *totals, int *offsets,
                             kf_alltoallv_buffer messages, size_t message_count)
{
    size_t ranks = (size_t)exchange->comm->size;
    offsets[0] = 0;
    for (size_t i = 0; i < ranks; i++)
        offsets[i + 1] = offsets[i] + (int)get_next_slice_size(exchange, totals[i]);
    size_t stride = ranks / message_count;
    for (size_t i = 0; i < message_count; i++) {
        messages.offsets[i] = offsets[i * stride];
        messages.sizes[i] = offsets[(i + 1) * stride] - offsets[i * stride];
    }
    return (size_t)offsets[ranks];
}

/* Packs the slices by destination column, and then by destination node. */
static kf_status pack_slices(kf_exchange *exchange, kf_slice_packer *pack, void *state)
{
    size_t offset = 0;
    for (size_t column = 0; column < exchange->ranks_per_node; column++) {
        size_t column_offset = offset;
        for (size_t node = 0; node < exchange->node_count; node++) {
            size_t rank = node * exchange->ranks_per_node + column;
            size_t size = get_next_slice_size(exchange, exchange->send_totals[rank]);
            KF_TRY(pack(state, rank, exchange->send_buffer.data + offset, size));
            exchange->send.offsets[node] = (int)offset;
            exchange->send.sizes[node] = (int)size;
            offset += size;
        }
        if (exchange->relay_totals) {
            exchange->intra_node_send.offsets[column] = (int)column_offset;
            exchange->intra_node_send.sizes[column] = (int)(offset - column_offset);
        }
    }
    return KF_OK;
}

kf_status kf_exchange_prepare_round(kf_exchange *exchange, kf_slice_packer *pack, void *state)
{
    kf_env *env = exchange->comm->env;
    kf_exchange_wait(exchange);
    lay_out_slices(exchange, exchange->receive_totals, exchange->receive_offsets, exchange->receive,
                   exchange->node_count);
    size_t sent_bytes = 0;
    for (int rank = 0; rank < exchange->comm->size; rank++)
        sent_bytes += get_next_slice_size(exchange, exchange->send_totals[rank]);
    size_t relayed_bytes =
        exchange->relay_totals
            ? lay_out_slices(exchange, exchange->relay_totals, exchange->relay_offsets,
                             exchange->intra_node_receive, exchange->ranks_per_node)
            : 0;
    if (!kf_buffer_reuse(env, &exchange->send_buffer, KF_MAX(sent_bytes, relayed_bytes)) ||
        !kf_buffer_reuse(env, &exchange->relay_buffer, relayed_bytes))
        return KF_ENOMEM;
    return pack_slices(exchange, pack, state);
}

/* The first level. Replaces the send buffer by the slices to forward, ordered by destination node
 * and then by source column, so that the destination receives them in rank order. */
static void exchange_within_node(kf_exchange *exchange)
{
    exchange->intra_node_send.data = exchange->send_buffer.data;
    exchange->intra_node_receive.data = exchange->relay_buffer.data;
    kf_start_record_alltoallv(exchange->comm->grid.intra_node, exchange->intra_node_send,
                              exchange->intra_node_receive, &exchange->request);
    kf_exchange_wait(exchange);
    int offset = 0;
    for (size_t node = 0; node < exchange->node_count; node++) {
        exchange->send.offsets[node] = offset;
        for (size_t column = 0; column < exchange->ranks_per_node; column++) {
            const int *slice = &exchange->relay_offsets[column * exchange->node_count + node];
            memcpy(exchange->send_buffer.data + offset, exchange->relay_buffer.data + slice[0],
                   (size_t)(slice[1] - slice[0]));
            offset += slice[1] - slice[0];
        }
        exchange->send.sizes[node] = offset - exchange->send.offsets[node];
    }
}

void kf_exchange_start_round(kf_exchange *exchange, char *receive_buffer)
{
    kf_communicator *comm = exchange->comm;
    kf_activity previous_activity = kf_switch_activity(comm->env, KF_EXCHANGING);
    if (exchange->relay_totals)
        exchange_within_node(exchange);
    exchange->send.data = exchange->send_buffer.data;
    exchange->receive.data = receive_buffer;
    kf_start_record_alltoallv(exchange->relay_totals ? comm->grid.inter_node : comm->mpi_comm,
                              exchange->send, exchange->receive, &exchange->request);
    exchange->started_count++;
    kf_switch_activity(comm->env, previous_activity);
}

void kf_exchange_poll(kf_exchange *exchange)
{
    if (exchange->request == MPI_REQUEST_NULL)
        return;
    kf_activity previous_activity = kf_switch_activity(exchange->comm->env, KF_EXCHANGING);
    int is_complete;
    MPI_Test(&exchange->request, &is_complete, MPI_STATUS_IGNORE);
    kf_switch_activity(exchange->comm->env, previous_activity);
}

void kf_exchange_wait(kf_exchange *exchange)
{
    if (exchange->request == MPI_REQUEST_NULL)
        return;
    kf_activity previous_activity = kf_switch_activity(exchange->comm->env, KF_EXCHANGING);
    MPI_Wait(&exchange->request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker): see start_round */
    kf_switch_activity(exchange->comm->env, previous_activity);
}
