/* What is read from the launcher, the batch system and the cgroups. */
#include "support/support.h"

#include "base/temp_path.h"
#include "comm/launch.h"
#include "comm/memory_limits.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

static char **saved_environment;

/* Until the test ends, these are the only variables. The list ends with nullptr. */
static void set_environment(const char *const *variables)
{
    environ = (char **)variables;
}

static void set_up(void)
{
    open_execution();
    saved_environment = environ;
}

static void tear_down(void)
{
    environ = saved_environment;
    close_execution();
}

static const struct {
    kf_launch_scope scope;
    bool has_multiple_tasks;
    const char *variables[5];
} launches[] = {
    {KF_LAUNCH_SINGLETON, false, {nullptr}},
    {KF_LAUNCH_SINGLETON, false, {"SLURM_JOB_ID=7", "SLURM_NTASKS=8", "SLURM_PROCID=0"}},
    {KF_LAUNCH_SINGLETON, false, {"SLURM_STEP_NUM_TASKS=1"}},
    {KF_LAUNCH_SINGLETON,
     true,
     {"SLURM_STEP_NUM_TASKS=4", "SLURM_PTY_PORT=4000", "SLURM_PROCID=1"}},
    {KF_LAUNCH_SINGLETON, false, {"SLURM_STEP_NUM_TASKS=4", "KEYFOLD_ALONE=1"}},
    {KF_LAUNCH_SINGLETON, true, {"SLURM_STEP_NUM_TASKS=4"}},
    {KF_LAUNCH_SINGLE_NODE, true, {"OMPI_COMM_WORLD_SIZE=4", "OMPI_COMM_WORLD_LOCAL_SIZE=4"}},
    {KF_LAUNCH_SINGLE_NODE,
     false,
     {"OMPI_COMM_WORLD_SIZE=1", "OMPI_COMM_WORLD_LOCAL_SIZE=1", "SLURM_STEP_NUM_TASKS=2"}},
    {KF_LAUNCH_SINGLE_NODE,
     true,
     {"PMIX_RANK=0", "SLURM_STEP_NUM_NODES=1", "SLURM_STEP_NUM_TASKS=2"}},
    {KF_LAUNCH_MULTI_NODE,
     true,
     {"PMIX_RANK=0", "SLURM_STEP_NUM_NODES=2", "SLURM_STEP_NUM_TASKS=2"}},
    {KF_LAUNCH_MULTI_NODE,
     true,
     {"OMPI_COMM_WORLD_SIZE=4", "OMPI_COMM_WORLD_LOCAL_SIZE=2", "SLURM_STEP_NUM_NODES=1"}},
    {KF_LAUNCH_MULTI_NODE, true, {"PMI_RANK=0", "PMI_SIZE=3"}},
};

START_TEST(detects_launch_scope)
{
    set_environment(launches[_i].variables);
    ck_assert_int_eq(kf_get_launch_scope(), launches[_i].scope);
    bool unconnected = launches[_i].has_multiple_tasks && test_ranks == 1;
    ck_assert_int_eq(kf_check_launch(test_env), unconnected ? KF_EUSAGE : KF_OK);
    if (unconnected)
        ck_assert_ptr_nonnull(strstr(test_env->error.message, "--mpi=pmix"));
}
END_TEST

START_TEST(restores_environment_after_startup)
{
    ck_assert_ptr_null(getenv("HWLOC_PLUGINS_PATH"));
    ck_assert_ptr_null(getenv("OMPI_MCA_ess_singleton_isolated"));
    ck_assert_ptr_null(strstr(kf_get_temp_directory(), KF_TEMP_PREFIX));
}
END_TEST

START_TEST(signals_set_stop_flag)
{
    volatile sig_atomic_t *stop = kf_catch_stop_signals();
    const int signals[] = {SIGUSR1, SIGUSR1, SIGTERM, SIGTERM, SIGINT};
    for (size_t i = 0; i < KF_COUNT_OF(signals); i++) {
        *stop = 0;
        raise(signals[i]);
        ck_assert(*stop);
    }
    ck_assert(signal(SIGINT, SIG_DFL) == SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    alarm(0);
}
END_TEST

static const struct {
    uint64_t limit;
    const char *variables[3];
} memory_limits[] = {
    {1024 * MIB, {"SLURM_MEM_PER_NODE=1024"}},
    {1200 * MIB, {"SLURM_MEM_PER_CPU=300", "SLURM_CPUS_ON_NODE=4"}},
    {70 * MIB, {"SLURM_MEM_PER_NODE=70"}},
};

START_TEST(ranks_divide_smallest_memory_limit)
{
    if (test_rank == test_ranks - 1)
        set_environment(memory_limits[_i].variables);
    size_t budget = 0;
    assert_internal_ok(kf_compute_default_budget(test_comm, &budget));
    ck_assert_uint_le(budget * test_ranks, memory_limits[_i].limit * 3 / 4);
    ck_assert_uint_ge(budget * test_ranks, memory_limits[_i].limit / 5);
}
END_TEST

static const struct {
    uint64_t process_count;
    const char *variables[4];
} local_processes[] = {
    {0, {"SLURM_NTASKS=8", "SLURM_TASKS_PER_NODE=8"}},
    {8, {"SLURM_STEP_NUM_TASKS=8"}},
    {4, {"SLURM_STEP_NUM_TASKS=15", "SLURM_STEP_TASKS_PER_NODE=4(x3),3", "SLURM_NODEID=2"}},
    {3, {"SLURM_STEP_NUM_TASKS=15", "SLURM_STEP_TASKS_PER_NODE=4(x3),3", "SLURM_NODEID=3"}},
    {2, {"SLURM_STEP_NUM_TASKS=9", "SLURM_STEP_TASKS_PER_NODE=5,2(x2)", "SLURM_NODEID=2"}},
    {6,
     {"SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_TASKS_PER_NODE=1(x2)", "OMPI_COMM_WORLD_LOCAL_SIZE=6"}},
    {2, {"PMI_SIZE=8", "MPI_LOCALNRANKS=2"}},
};

START_TEST(counts_local_processes)
{
    set_environment(local_processes[_i].variables);
    ck_assert_uint_eq(kf_count_local_processes(), local_processes[_i].process_count);
}
END_TEST

static const struct {
    uint64_t limit;
    const char *membership;
    const char *files[2][2];
} cgroups[] = {
    {UINT64_MAX, "0::/job/step\n", {{"job/step/memory.max", "max\n"}}},
    {500, "0::/job/step\n", {{"job/step/memory.max", "900\n"}, {"job/memory.max", "500\n"}}},
    {300, "0::/job/step\n", {{"job/step/memory.high", "300\n"}, {"job/memory.max", "500\n"}}},
    {700, "0::/\n", {{"memory.max", "700\n"}}},
    {700, "0::/outside/the/container\n", {{"memory.max", "700\n"}}},
    {400, "5:cpu:/\n4:memory:/job\n0::/\n", {{"memory/job/memory.limit_in_bytes", "400\n"}}},
    {UINT64_MAX, "5:cpu:/job\n", {{"job/memory.max", "500\n"}}},
};

START_TEST(finds_smallest_cgroup_limit)
{
    const char *directories[] = {"job", "job/step", "memory", "memory/job"};
    for (size_t i = 0; test_rank == 0 && i < KF_COUNT_OF(directories); i++)
        ck_assert_int_eq(mkdir(make_test_path(directories[i]), 0700), 0);
    for (size_t i = 0; i < 2 && cgroups[_i].files[i][0]; i++)
        write_test_file(cgroups[_i].files[i][0], cgroups[_i].files[i][1]);
    const char *membership = write_test_file("cgroup", cgroups[_i].membership);
    ck_assert_uint_eq(kf_read_cgroup_limit(membership, get_test_directory()), cgroups[_i].limit);
}
END_TEST

static const struct {
    const char *directory;
    const char *variables[2];
} scratch_cases[] = {
    {"/node/local", {"TMPDIR=/node/local"}},
    {"/var/tmp", {"TMPDIR=/dev/shm"}},
};

START_TEST(default_scratch_avoids_tmpfs)
{
    set_environment(scratch_cases[_i].variables);
    ck_assert_str_eq(kf_get_default_scratch_directory(), scratch_cases[_i].directory);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_table_test(tests, detects_launch_scope, launches);
    tcase_add_test(tests, restores_environment_after_startup);
    tcase_add_test(tests, signals_set_stop_flag);
    add_table_test(tests, ranks_divide_smallest_memory_limit, memory_limits);
    add_table_test(tests, counts_local_processes, local_processes);
    add_table_test(tests, finds_smallest_cgroup_limit, cgroups);
    add_table_test(tests, default_scratch_avoids_tmpfs, scratch_cases);
}
