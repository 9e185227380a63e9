/* The MPI communicator, and error propagation between its ranks.
 *
 * Every collective here begins with kf_sync_error(). So a rank that fails only records the error
 * and returns, through all its callers, to the kf_sync_error() that ends the action. That call
 * matches whichever collective the other ranks reach next, which then fails for them too. After
 * that all collectives fail immediately, without communication, until kf_communicator_reset(). No
 * rank deadlocks. */
#ifndef KF_COMM_COMMUNICATOR_H
#define KF_COMM_COMMUNICATOR_H

#include "base/buffer.h"

#include <keyfold/context.h>

constexpr int KF_SYNC_VALUE_COUNT = 2;
constexpr int KF_HEARTBEAT_FIELDS = 4 + KF_SYNC_VALUE_COUNT;

/* See comm/node_grid.h. */
typedef struct kf_node_grid {
    size_t node_count; /* 0 until detected */
    size_t ranks_per_node;
    MPI_Comm intra_node, inter_node; /* this rank's row and column */
} kf_node_grid;

typedef struct kf_communicator {
    kf_env *env;
    MPI_Comm mpi_comm;
    int rank;
    int size; /* with one rank, nothing here calls MPI */
    volatile sig_atomic_t *stop;
    void (*progress)(const kf_progress *progress, void *user);

    /* For comm/exchange.h. The settings are equal on all ranks, and 0 selects the default. */
    size_t declared_ranks_per_node, min_message_bytes;
    kf_node_grid grid;

    bool is_error_synced;
    bool is_error_remote;
    bool is_heartbeat_pending;
    MPI_Request heartbeat_request; /* the pending allreduce of all ranks' states, if any */
    uint64_t heartbeat_local[KF_HEARTBEAT_FIELDS], heartbeat_sum[KF_HEARTBEAT_FIELDS];
    double next_heartbeat_time, next_report_time;
} kf_communicator;

/* Collective. Duplicates `mpi_comm`. */
void kf_communicator_init(kf_communicator *comm, kf_env *env, MPI_Comm mpi_comm);
void kf_communicator_destroy(kf_communicator *comm);

/* Collective. KF_OK if no rank has recorded an error. Otherwise every rank receives the error of
 * the lowest failing rank, in env->error. */
kf_status kf_sync_error(kf_communicator *comm);

/* kf_sync_error() that also replaces each value by its sum over all ranks, in the same message. */
kf_status kf_sync_error_and_sum(kf_communicator *comm, uint64_t values[KF_SYNC_VALUE_COUNT]);

/* Local; call on all ranks after kf_sync_error() has failed. Clears the error. */
void kf_communicator_reset(kf_communicator *comm);

/* Local and cheap. Long loops call it about once per batch: it fails if another rank has failed, or
 * if a stop was requested. */
kf_status kf_poll_error(kf_communicator *comm);

/* kf_poll_error() for the source of a stage, which has produced `rows` more rows and completed
 * `fraction` (0 to 1) of this rank's work. */
kf_status kf_report_progress(kf_communicator *comm, size_t rows, double fraction);

/* Rank r owns partitions [kf_get_first_partition(r), kf_get_first_partition(r + 1)), possibly
 * none. */
static inline size_t kf_get_first_partition(const kf_communicator *comm, int rank,
                                            size_t partitions)
{
    size_t ranks = (size_t)comm->size;
    return ((size_t)rank * partitions + ranks - 1) / ranks;
}

/* The partition count for a dataset of about `bytes`: a multiple of the rank count, unless the user
 * set it. */
size_t kf_get_default_partition_count(const kf_communicator *comm, uint64_t bytes);

#endif
