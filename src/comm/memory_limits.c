/* A node's limit is the minimum of the Slurm allocation, the cgroup limits and physical memory. It
 * is divided among the node's ranks, with headroom for MPI, the program and the page cache. */
#include "comm/memory_limits.h"

#include "base/temp_path.h"
#include "comm/collective.h"
#include "comm/launch.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NO_LIMIT UINT64_MAX

constexpr int MIB = 1 << 20;
constexpr int UNBUDGETED_BYTES = 64 * MIB; /* what a rank uses outside its budget */

/* A missing file, or the value "max", means no limit. */
static uint64_t read_limit_file(const char *directory, const char *name)
{
    char path[PATH_MAX], text[32];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return NO_LIMIT;
    FILE *file = fopen(path, "re");
    if (!file)
        return NO_LIMIT;
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, nullptr, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : NO_LIMIT;
}

/* The limit of every ancestor cgroup applies. In a container only the topmost directory may
 * exist. */
static uint64_t find_ancestor_limit(const char *mount, const char *controller, const char *group,
                                    const char *name)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s%s%s/", mount, controller, group);
    char *below_root = directory + strnlen(directory, strlen(mount) + strlen(controller));
    uint64_t min_limit = NO_LIMIT;
    for (char *slash; (slash = strrchr(below_root, '/'));) {
        *slash = '\0';
        uint64_t limit = read_limit_file(directory, name);
        min_limit = KF_MIN(min_limit, limit);
    }
    return min_limit;
}

uint64_t kf_read_cgroup_limit(const char *membership, const char *mount)
{
    static const struct {
        const char *controller_field; /* between a line's hierarchy ID and its cgroup path */
        const char *controller, *file;
    } kinds[] = {
        {"::", "", "memory.max"},
        {"::", "", "memory.high"},
        {":memory:", "/memory", "memory.limit_in_bytes"},
    };
    FILE *file = fopen(membership, "re");
    if (!file)
        return NO_LIMIT;
    uint64_t min_limit = NO_LIMIT;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        const char *rest = line + strcspn(line, ":");
        for (size_t i = 0; i < KF_COUNT_OF(kinds); i++) {
            size_t size = strlen(kinds[i].controller_field);
            if (strncmp(rest, kinds[i].controller_field, size) != 0)
                continue;
            uint64_t limit =
                find_ancestor_limit(mount, kinds[i].controller, rest + size, kinds[i].file);
            min_limit = KF_MIN(min_limit, limit);
        }
    }
    fclose(file);
    return min_limit;
}

static uint64_t get_slurm_limit(void)
{
    uint64_t mebibytes = kf_getenv_count("SLURM_MEM_PER_NODE");
    if (mebibytes == 0)
        mebibytes = kf_getenv_count("SLURM_MEM_PER_CPU") * kf_getenv_count("SLURM_CPUS_ON_NODE");
    return mebibytes > 0 ? mebibytes * MIB : NO_LIMIT;
}

static uint64_t get_node_limit(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cgroup = kf_read_cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    uint64_t slurm_limit = get_slurm_limit();
    return KF_MIN(machine, KF_MIN(cgroup, slurm_limit));
}

/* Some batch systems limit memory with ulimit -v, much of which MPI's mappings consume. */
static uint64_t get_process_limit(void)
{
    struct rlimit limit;
    bool limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? limit.rlim_cur / 2 : NO_LIMIT;
}

/* Collective. The launcher's count also covers ranks outside a sub-communicator, and separate
 * copies. */
static uint64_t count_ranks_on_node(kf_communicator *comm)
{
    int ranks = 1;
    if (comm->size > 1) {
        MPI_Comm node;
        MPI_Comm_split_type(comm->mpi_comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Comm_size(node, &ranks);
        MPI_Comm_free(&node);
    }
    uint64_t launched = kf_count_local_processes();
    return KF_MAX((uint64_t)ranks, launched);
}

kf_status kf_compute_default_budget(kf_communicator *comm, size_t *budget)
{
    KF_TRY(kf_sync_error(comm));
    uint64_t node_quota = get_node_limit() / count_ranks_on_node(comm),
             process_quota = get_process_limit();
    uint64_t quota = KF_MIN(node_quota, process_quota);
    uint64_t local_budget = quota / 4 * 3 - KF_MIN(quota / 2, (uint64_t)UNBUDGETED_BYTES);

    uint64_t complement =
        ~local_budget; /* the maximum of the complements gives the minimum budget */
    KF_TRY(kf_allreduce_max(comm, &complement, 1));
    *budget = ~complement;
    return KF_OK;
}

static bool is_ram_file_system(const char *directory)
{
    struct statfs file_system;
    return statfs(directory, &file_system) == 0 &&
           (file_system.f_type == TMPFS_MAGIC || file_system.f_type == RAMFS_MAGIC);
}

const char *kf_get_default_scratch_directory(void)
{
    const char *directory = kf_get_temp_directory();
    return is_ram_file_system(directory) && access("/var/tmp", W_OK) == 0 ? "/var/tmp" : directory;
}
