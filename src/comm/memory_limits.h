/* Defaults for the memory budget and the scratch directory. */
#ifndef KF_COMM_MEMORY_LIMITS_H
#define KF_COMM_MEMORY_LIMITS_H

#include "comm/communicator.h"

/* Collective. The default memory budget per rank, the same on all ranks. */
kf_status kf_compute_default_budget(kf_communicator *comm, size_t *budget);

/* The tightest memory limit on the cgroups that `membership` lists (/proc/self/cgroup) under
 * `mount` (/sys/fs/cgroup), or UINT64_MAX. */
uint64_t kf_read_cgroup_limit(const char *membership, const char *mount);

/* kf_get_temp_directory(), or /var/tmp if that is a RAM file system. */
const char *kf_get_default_scratch_directory(void);

#endif
