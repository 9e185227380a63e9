/* Runs a shuffle's exchange (comm/exchange.h), from the shuffle writers to the receive queue.
 *
 * A *segment* is one input of one bucket. The stream to a rank is its segments in reading order.
 *
 * Rounds are *paced*: a rank that has done a fraction f of its work has started f * round_count +
 * lookahead rounds. So all ranks compute between the same two rounds, while the later one is in
 * flight. When any rank needs data from beyond the lookahead, it grows on all ranks. */
#ifndef KF_SHUFFLE_TRANSFER_H
#define KF_SHUFFLE_TRANSFER_H

#include "comm/exchange.h"
#include "shuffle/receive_queue.h"
#include "shuffle/shuffle_state.h"

typedef struct kf_transfer {
    kf_shuffle *shuffle;
    kf_arena arena;
    struct kf_send_cursor *send_cursors; /* for each destination, including this rank */
    uint64_t *receive_totals;            /* for each source; 0 for this rank */
    kf_exchange exchange;
    kf_receive_queue queue;
    size_t position; /* f * round_count, in poll intervals */
    size_t lookahead;
} kf_transfer;

/* Collective unless the shuffle is local. A transfer must not move. Closing is required after a
 * failure too, and is safe on a zeroed transfer. */
kf_status kf_transfer_open(kf_transfer *transfer, kf_shuffle *shuffle);
void kf_transfer_close(kf_transfer *transfer);

/* Local. Copies the next `size` bytes of this rank's stream to itself. */
kf_status kf_transfer_read_local(kf_transfer *transfer, char *to, size_t size);

/* Starts the rounds that are due when this rank has done `fraction` of its work. */
kf_status kf_transfer_pace(kf_transfer *transfer, double fraction);

/* Runs rounds until `round` is complete in the queue. */
kf_status kf_transfer_wait_for_round(kf_transfer *transfer, size_t round);

/* Discards what this rank has not read, and runs rounds for as long as any rank reads. */
kf_status kf_transfer_finish(kf_transfer *transfer);

#endif
