/* Information about this rank's host, for the profile. */
#ifndef KF_COMM_HOST_H
#define KF_COMM_HOST_H

#include <keyfold/status.h>

#include <sched.h>

typedef struct kf_host {
    char name[256];
    long cores;        /* online, counting hardware threads */
    cpu_set_t allowed; /* this rank's CPU affinity mask; empty if unknown */
} kf_host;

void kf_describe_host(kf_host *host);

/* The MPI library's name and version, truncated to `size`. */
void kf_describe_mpi(char *text, size_t size);

#endif
