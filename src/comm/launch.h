/* MPI start-up, the launcher's description of the job, and stop signals. */
#ifndef KF_COMM_LAUNCH_H
#define KF_COMM_LAUNCH_H

#include "comm/communicator.h"

typedef enum kf_launch_scope {
    KF_LAUNCH_SINGLETON, /* started without an MPI launcher */
    KF_LAUNCH_SINGLE_NODE,
    KF_LAUNCH_MULTI_NODE
} kf_launch_scope;

kf_launch_scope kf_get_launch_scope(void);

/* The value of an environment variable as an unsigned integer, or 0. */
uint64_t kf_getenv_count(const char *name);

/* Calls MPI_Init, first setting the variables that make Open MPI start quickly in a single-node
 * job. Variables that the user has set are not overridden. */
void kf_start_mpi(void);

/* Collective. Calls MPI_Finalize, and removes the session directory that kf_start_mpi() created. */
void kf_finalize_mpi(void);

/* The processes that the launcher started on this node, connected or not; 0 without one. */
uint64_t kf_count_local_processes(void);

/* Local. Fails if a launcher started several processes that MPI did not connect. */
kf_status kf_check_launch(kf_env *env);

/* Has SIGUSR1, SIGINT and SIGTERM set the flag that it returns. A second SIGINT kills. From a
 * second after the first signal, writes that block on standard output or error fail. */
volatile sig_atomic_t *kf_catch_stop_signals(void);

#endif
