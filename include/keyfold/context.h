/* The context: the ranks, the memory budget, and the owner of every kf_rdd. A context belongs to
 * one thread. */
#ifndef KEYFOLD_CONTEXT_H
#define KEYFOLD_CONTEXT_H

#include <keyfold/status.h>

#include <mpi.h>
#include <signal.h>
#include <stdio.h>

KF_BEGIN_API

typedef struct kf_progress {
    const char *stage; /* borrowed for the call */
    size_t stage_number;
    double share;   /* the completed fraction of this stage, 0 to 1, over all ranks */
    uint64_t rows;  /* input rows of this stage so far, over all ranks */
    double seconds; /* since it began */
} kf_progress;

/* Zero or NULL selects the named environment variable, or the default if that is unset. Sizes are
 * in bytes. All ranks must pass the same options, except `scratch` and the callbacks. */
typedef struct kf_options {
    /* KEYFOLD_MEMORY: the budget per rank. Default: derived from the job's memory limit. */
    size_t memory;
    /* KEYFOLD_SCRATCH: the directory for spill files. Default: TMPDIR, or /var/tmp if that is in
     * RAM. */
    const char *scratch;
    /* KEYFOLD_PROFILE: kf_finish() writes the profile to this file. */
    const char *profile;
    /* KEYFOLD_PARTITIONS: the partition count of a shuffle. Default: 2 to 16 per rank. */
    size_t partitions;
    /* KEYFOLD_ROUND_BYTES: the maximum that a rank sends or receives in one MPI_Alltoallv. */
    size_t round_bytes;
    /* KEYFOLD_BUCKET_BYTES: the target size of a shuffle bucket, which should fit in the cache. */
    size_t bucket_bytes;

    /* The command line that produced the results; stored in HDF5 outputs and profiles. */
    const char *command;
    /* If set, actions execute nothing: rank 0 writes their plan here. */
    FILE *explain;
    /* Once *stop is not 0 on any rank, actions end with KF_ESTOPPED. */
    volatile sig_atomic_t *stop;
    /* Called on rank 0 with warnings and informational messages, such as that lines were
     * skipped. */
    void (*notice)(const char *message, void *user);
    /* Called on rank 0 a few times a second while a stage runs, and with NULL after an action. */
    void (*progress)(const kf_progress *progress, void *user);
    void *user;
    /* For a front end other than C. */
    kf_option_syntax option_syntax;
} kf_options;

/* Collective. Opens a context on a duplicate of `communicator`, in a program that calls MPI_Init
 * itself. Copies `options`, which may be NULL. Never returns NULL: a failure is reported by the
 * first action. */
kf_context *kf_open(MPI_Comm communicator, const kf_options *options);

/* Collective. Frees the context and all its handles. Returns the status of the first action that
 * failed, or KF_OK. */
kf_status kf_close(kf_context *context);

/* Collective. kf_open() on all ranks for a program that leaves MPI to keyfold. It calls MPI_Init,
 * first setting the variables that make Open MPI start quickly on one host. Unless the options
 * say otherwise, SIGUSR1, SIGINT and SIGTERM stop the action and notices go to standard error. */
kf_context *kf_start(const kf_options *options);

/* Collective. The counterpart of kf_start(): writes the profile if one was requested, prints the
 * first error on rank 0, and calls MPI_Finalize. Returns the exit status: 0 success, 1 a data or
 * I/O error, 2 a usage error, 75 stopped. */
int kf_finish(kf_context *context);

/* Collective. Propagates the status of the caller's code: an action that fails on all ranks, with
 * the lowest failing rank's message, unless `status` is KF_OK on all. */
kf_status kf_share_status(kf_context *context, kf_status status, const char *message);

/* The error message of the latest failed action; "" if none has failed. Valid until the next
 * action. */
const char *kf_error(const kf_context *context);

/* Local and cheap. A user's function that runs long without emitting may call it, to learn that it
 * should return: the status is an error once another rank has failed or a stop was requested. */
kf_status kf_poll_action(kf_context *context);

/* Local. Marks the failed actions so far as handled: kf_close() and kf_finish() ignore them. */
void kf_clear_errors(kf_context *context);

int kf_rank(const kf_context *context);
int kf_rank_count(const kf_context *context);

/* A rank's budget in bytes, whether it was configured or is the default. */
size_t kf_get_memory_budget(const kf_context *context);

/* Local. Releases a handle. Datasets built on it remain valid. */
void kf_release(kf_rdd *rdd);

/* Local. Releases every handle except the `count` in `retained`, which lets a loop run in bounded
 * memory. */
void kf_release_others(kf_context *context, kf_rdd *const *retained, size_t count);

typedef struct kf_totals {
    uint64_t shuffles;       /* that moved records between ranks, excluding broadcasts */
    uint64_t shuffled_rows;  /* that this rank sent to others */
    uint64_t shuffled_bytes; /* likewise */
    uint64_t handled_rows;   /* that this rank received from shuffles, including from itself */
    uint64_t spilled_bytes;
    uint64_t peak_memory;
} kf_totals;

/* Local. This rank's metrics since the context was opened. */
kf_totals kf_get_totals(const kf_context *context);

/* Collective. Writes every rank's metrics for each stage so far, as JSON. */
kf_status kf_write_profile(kf_context *context, const char *path);

/* Parses a size such as 512M or 1.5G; units are powers of 1024. Returns false if `text` is not a
 * size. */
bool kf_parse_size(const char *text, size_t *bytes);

/* Of `count` names, the one of which `misspelling` is most likely a typo, or NULL. */
const char *kf_nearest_name(const char *misspelling, const char *const *names, size_t count);

const char *kf_version(void);

KF_END_API

#endif
