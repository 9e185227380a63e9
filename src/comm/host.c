/* Queries the operating system and the MPI library. */
#include "comm/host.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void kf_describe_host(kf_host *host)
{
    memset(host, 0, sizeof *host);
    gethostname(host->name, sizeof host->name - 1);
    host->cores = sysconf(_SC_NPROCESSORS_ONLN);
    sched_getaffinity(0, sizeof host->allowed, &host->allowed);
}

void kf_describe_mpi(char *text, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    snprintf(text, size, "%.*s", (int)strcspn(version, ",\n"), version);
}
