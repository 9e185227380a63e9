/* The ranks maintain a *heartbeat*: a non-blocking allreduce of their states, which a busy rank
 * restarts several times a second and a rank in kf_sync_error() restarts immediately. So errors and
 * signals reach ranks that are busy with local work, and kf_sync_error() returns after a heartbeat
 * in which all ranks had arrived. */
#include "comm/communicator.h"

#include <string.h>

enum {
    ARRIVED,
    FAILED,
    ROWS,
    PROGRESS,
    FIRST_SYNC_VALUE
};

constexpr int PROGRESS_SCALE = 1000000;

/* In seconds. A heartbeat costs more on more ranks, so the interval grows with their number. */
static const double min_heartbeat_interval = 0.05;
static const double max_heartbeat_interval = 0.25;
static const double heartbeat_interval_per_rank = 0.0005;
static const double heartbeat_test_interval = 0.005;
static const double report_interval = 0.25;

void kf_communicator_init(kf_communicator *comm, kf_env *env, MPI_Comm mpi_comm)
{
    *comm = (kf_communicator){
        .env = env, .mpi_comm = MPI_COMM_NULL, .heartbeat_request = MPI_REQUEST_NULL};
    MPI_Comm_rank(mpi_comm, &comm->rank);
    MPI_Comm_size(mpi_comm, &comm->size);
    MPI_Comm_dup(mpi_comm, &comm->mpi_comm);
    MPI_Comm_set_errhandler(comm->mpi_comm, MPI_ERRORS_ARE_FATAL);
}

void kf_communicator_destroy(kf_communicator *comm)
{
    kf_sync_error(comm); /* a heartbeat must not outlive its communicator */
    if (comm->grid.node_count > 1) {
        MPI_Comm_free(&comm->grid.intra_node);
        MPI_Comm_free(&comm->grid.inter_node);
    }
    MPI_Comm_free(&comm->mpi_comm);
}

static void check_stop_request(kf_communicator *comm)
{
    if (comm->stop && *comm->stop)
        kf_record_error(comm->env, KF_ESTOPPED,
                        "stopped on request; it is safe to run the job again");
}

static void start_heartbeat(kf_communicator *comm, bool arrived)
{
    const kf_env *env = comm->env;
    uint64_t *out = comm->heartbeat_local;
    out[ARRIVED] = arrived;
    out[FAILED] = env->error.status != KF_OK;
    out[ROWS] = env->metrics.counters.rows_in;
    out[PROGRESS] = (uint64_t)(env->metrics.progress * PROGRESS_SCALE);
    if (comm->size == 1)
        memcpy(comm->heartbeat_sum, out, sizeof comm->heartbeat_sum);
    else
        MPI_Iallreduce(out, comm->heartbeat_sum, KF_HEARTBEAT_FIELDS, MPI_UINT64_T, MPI_SUM,
                       comm->mpi_comm, &comm->heartbeat_request);
    comm->is_heartbeat_pending = true;
}

static void call_progress_callback(kf_communicator *comm, double now)
{
    const kf_metrics *metrics = &comm->env->metrics;
    if (!comm->progress || now < comm->next_report_time || !metrics->current_stage.name[0])
        return;
    comm->next_report_time = now + report_interval;
    kf_progress progress = {
        .stage = metrics->current_stage.name,
        .stage_number = metrics->started_stage_count,
        .share = (double)comm->heartbeat_sum[PROGRESS] / PROGRESS_SCALE / comm->size,
        .rows = comm->heartbeat_sum[ROWS],
        .seconds = now - metrics->start_time - metrics->current_stage.start,
    };
    comm->progress(&progress, comm->env->user);
}

/* Returns whether the pending heartbeat has completed. */
static bool complete_heartbeat(kf_communicator *comm, bool wait)
{
    int is_complete = 1;
    if (comm->size > 1 && wait)
        MPI_Wait(&comm->heartbeat_request,
                 MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker): see start_heartbeat */
    else if (comm->size > 1)
        MPI_Test(&comm->heartbeat_request, &is_complete, MPI_STATUS_IGNORE);
    if (!is_complete)
        return false;
    comm->is_heartbeat_pending = false;
    double now = kf_get_monotonic_time();
    double interval = KF_MAX(comm->size * heartbeat_interval_per_rank, min_heartbeat_interval);
    comm->next_heartbeat_time = now + KF_MIN(interval, max_heartbeat_interval);
    call_progress_callback(comm, now);
    return true;
}

static void broadcast_error(kf_communicator *comm)
{
    kf_error_state *error = &comm->env->error;
    comm->is_error_synced = true;
    /* A stop request cancels blocked writes, and is then the cause of their failure. */
    if (error->status == KF_EIO && comm->stop && *comm->stop) {
        error->status = KF_OK;
        check_stop_request(comm);
    }
    if (comm->size == 1)
        return;
    int failing_rank = error->status && !comm->is_error_remote ? comm->rank : comm->size;
    MPI_Allreduce(MPI_IN_PLACE, &failing_rank, 1, MPI_INT, MPI_MIN, comm->mpi_comm);
    MPI_Bcast(error, sizeof *error, MPI_BYTE, failing_rank, comm->mpi_comm);
}

kf_status kf_sync_error_and_sum(kf_communicator *comm, uint64_t values[KF_SYNC_VALUE_COUNT])
{
    if (comm->is_error_synced)
        return comm->env->error.status;
    kf_activity previous_activity = kf_switch_activity(comm->env, KF_WAITING);
    if (comm->is_heartbeat_pending)
        complete_heartbeat(comm, true);
    memcpy(comm->heartbeat_local + FIRST_SYNC_VALUE, values, KF_SYNC_VALUE_COUNT * sizeof *values);
    do {
        start_heartbeat(comm, true);
        complete_heartbeat(comm, true);
    } while (comm->heartbeat_sum[ARRIVED] < (uint64_t)comm->size);
    memcpy(values, comm->heartbeat_sum + FIRST_SYNC_VALUE, KF_SYNC_VALUE_COUNT * sizeof *values);
    if (comm->heartbeat_sum[FAILED])
        broadcast_error(comm);
    kf_switch_activity(comm->env, previous_activity);
    return comm->env->error.status;
}

kf_status kf_sync_error(kf_communicator *comm)
{
    return kf_sync_error_and_sum(comm, (uint64_t[KF_SYNC_VALUE_COUNT]){});
}

void kf_communicator_reset(kf_communicator *comm)
{
    comm->env->error.status = KF_OK;
    comm->env->error.message[0] = '\0';
    comm->is_error_synced = comm->is_error_remote = false;
}

kf_status kf_poll_error(kf_communicator *comm)
{
    kf_env *env = comm->env;
    check_stop_request(comm);
    if (env->error.status != KF_OK)
        return env->error.status;
    double now = kf_get_monotonic_time();
    if (now < comm->next_heartbeat_time)
        return KF_OK;
    if (!comm->is_heartbeat_pending)
        start_heartbeat(comm, false);
    if (!complete_heartbeat(comm, false)) {
        comm->next_heartbeat_time = now + heartbeat_test_interval;
    } else if (comm->heartbeat_sum[FAILED]) {
        comm->is_error_remote = true;
        return kf_fail(env, KF_EIO, "another rank has failed");
    }
    return KF_OK;
}

kf_status kf_report_progress(kf_communicator *comm, size_t rows, double fraction)
{
    comm->env->metrics.counters.rows_in += rows;
    comm->env->metrics.progress = fraction >= 0 && fraction <= 1 ? fraction : 1;
    return kf_poll_error(comm);
}

size_t kf_get_default_partition_count(const kf_communicator *comm, uint64_t bytes)
{
    if (comm->env->partitions)
        return comm->env->partitions;
    size_t ranks = (size_t)comm->size;
    return ranks * kf_clamp(bytes / ranks / (UINT64_C(1) << 30), 2, 16);
}
