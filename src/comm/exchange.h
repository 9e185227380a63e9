/* Transfers a byte stream of known size from every rank to every other, in rounds.
 *
 * Every stream is cut into round_count equal *slices*, and round i carries slice i of each. So all
 * rounds are as balanced as the totals, and both ends compute their counts without communication.
 * A round is non-blocking, and its only other collective is the error agreement.
 *
 * If messages would be small, a round has two levels: a rank sends each slice to the *relay*, the
 * rank of its own node in the destination's column (see comm/node_grid.h), which sends one message
 * to each node. */
#ifndef KF_COMM_EXCHANGE_H
#define KF_COMM_EXCHANGE_H

#include "base/arena.h"
#include "comm/collective.h"

/* Stream sizes, and therefore slice boundaries, are multiples of this. */
constexpr int KF_STREAM_ALIGNMENT = 16;

typedef struct kf_exchange {
    kf_communicator *comm;
    size_t round_count, started_count;
    const uint64_t *send_totals, *receive_totals;
    /* Of the prepared round: each source's offset in the receive buffer, and then its size. */
    int *receive_offsets;

    kf_arena arena;
    size_t node_count, ranks_per_node; /* with one level, every rank counts as a node */
    uint64_t *relay_totals;            /* [source column][destination node]; nullptr if one level */
    int *relay_offsets;
    kf_alltoallv_buffer send, receive, intra_node_send, intra_node_receive;
    kf_buffer send_buffer, relay_buffer;
    MPI_Request request;
} kf_exchange;

/* Collective. The borrowed totals are the stream sizes to and from each rank, 0 for this one.
 * Closing waits for the round in flight. It is required after a failure too, and is safe on a
 * zeroed exchange. */
kf_status kf_exchange_open(kf_exchange *exchange, kf_communicator *comm,
                           const uint64_t *send_totals, const uint64_t *receive_totals);
void kf_exchange_close(kf_exchange *exchange);

/* The offset of slice `round` in a stream of `total` bytes; `round` may equal round_count. */
uint64_t kf_exchange_get_slice_start(const kf_exchange *exchange, uint64_t total, size_t round);

/* Copies the next `size` bytes of the stream to rank `destination`. */
typedef kf_status kf_slice_packer(void *state, size_t destination, char *to, size_t size);

/* Waits for the round in flight, then packs the next one and sets receive_offsets. */
kf_status kf_exchange_prepare_round(kf_exchange *exchange, kf_slice_packer *pack, void *state);

/* Starts the prepared round. All ranks call it immediately after a successful kf_sync_error().
 * `receive_buffer` is in use until the round has been waited for. */
void kf_exchange_start_round(kf_exchange *exchange, char *receive_buffer);

/* Lets MPI advance the round in flight, if any; or waits until it is complete. */
void kf_exchange_poll(kf_exchange *exchange);
void kf_exchange_wait(kf_exchange *exchange);

#endif
