/* The rounds that a rank has received but not yet read. They stay in their receive buffers, and
 * spill if memory is short. */
#ifndef KF_SHUFFLE_RECEIVE_QUEUE_H
#define KF_SHUFFLE_RECEIVE_QUEUE_H

#include "base/env.h"

typedef struct kf_receive_queue {
    kf_spillable spillable;
    kf_env *env;
    size_t source_count;
    struct kf_received_round **rounds; /* nullptr for those that have been read */
    size_t round_count;                /* appended so far */
    size_t complete_count;             /* the others are in flight, and do not spill */
    size_t spill_cursor;               /* earlier rounds are not in memory */
    size_t pinned_round;               /* or SIZE_MAX */
    size_t discarded_count;
} kf_receive_queue;

/* A queue must not move. Freeing is safe after a failure or on a zeroed queue, but not while a
 * round is in flight. */
kf_status kf_receive_queue_init(kf_receive_queue *queue, kf_env *env, size_t source_count,
                                size_t max_round_count);
void kf_receive_queue_free(kf_receive_queue *queue);

/* Appends a round and sets `buffer` to its receive buffer. `offsets` has each source's offset in
 * it, and then its size. */
kf_status kf_receive_queue_append(kf_receive_queue *queue, const int *offsets, char **buffer);

/* Declares that all appended rounds have arrived. */
void kf_receive_queue_complete(kf_receive_queue *queue);

/* Keeps a complete round in memory until it is unpinned, even once it has been consumed. Returns
 * false if it has spilled. At most one round is pinned. */
bool kf_receive_queue_pin(kf_receive_queue *queue, size_t round);
void kf_receive_queue_unpin(kf_receive_queue *queue);

/* The start of a source's slice in the pinned round. */
char *kf_receive_queue_get_pinned_slice(const kf_receive_queue *queue, size_t source);

/* Copies `size` bytes at `offset` in a source's slice of a complete round. */
kf_status kf_receive_queue_copy(const kf_receive_queue *queue, size_t round, size_t source,
                                size_t offset, char *to, size_t size);

/* Counts `size` bytes of a round as read. The round is freed with its last byte. */
void kf_receive_queue_consume(kf_receive_queue *queue, size_t round, size_t size);

/* Frees all complete rounds. */
void kf_receive_queue_discard(kf_receive_queue *queue);

#endif
