/* MPI initialization and finalization, and detection of a misconfigured launch.
 *
 * By default, Open MPI spends 0.3 s or more probing networks and devices that a single-node job
 * cannot use. It reads its settings from the environment, so they are set for MPI_Init and restored
 * afterwards, so that child processes do not inherit them. */
#include "comm/launch.h"

#include "base/string_view.h"
#include "base/temp_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    kf_launch_scope max_scope; /* the widest launch scope to which the setting applies */
    const char *name, *value;
} settings[] = {
    {KF_LAUNCH_SINGLETON, "OMPI_MCA_ess_singleton_isolated", "1"}, /* no daemon */
    {KF_LAUNCH_SINGLETON, "OMPI_MCA_btl", "self"},  /* or 5.0 leaves a segment in /dev/shm */
    {KF_LAUNCH_SINGLE_NODE, "OMPI_MCA_pml", "ob1"}, /* the fabric libraries sleep while loading */
    {KF_LAUNCH_SINGLE_NODE, "OMPI_MCA_btl", "^tcp,openib,ofi,uct,usnic,smcuda"},
    {KF_LAUNCH_SINGLE_NODE, "OMPI_MCA_coll", "^han,adapt,sm,hcoll,ucc"},
    {KF_LAUNCH_SINGLE_NODE, "OMPI_MCA_osc", "^ucx,pt2pt"},
    {KF_LAUNCH_SINGLE_NODE, "PMIX_MCA_gds", "hash"},
    {KF_LAUNCH_SINGLE_NODE, "HWLOC_COMPONENTS", "-linuxio,-pci,-x86"}, /* no scan of the PCI bus */
    {KF_LAUNCH_SINGLE_NODE, "HWLOC_PLUGINS_PATH", ""}, /* nor of displays and GPUs */
};

uint64_t kf_getenv_count(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : 0;
}

kf_launch_scope kf_get_launch_scope(void)
{
    uint64_t ranks = kf_getenv_count("OMPI_COMM_WORLD_SIZE");
    if (ranks > 0)
        return ranks == kf_getenv_count("OMPI_COMM_WORLD_LOCAL_SIZE") ? KF_LAUNCH_SINGLE_NODE
                                                                      : KF_LAUNCH_MULTI_NODE;
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK") && !getenv("ALPS_APP_PE"))
        return KF_LAUNCH_SINGLETON;
    bool one_node = kf_getenv_count("SLURM_STEP_NUM_NODES") == 1;
    return one_node && !getenv("SLURM_HET_SIZE") ? KF_LAUNCH_SINGLE_NODE : KF_LAUNCH_MULTI_NODE;
}

/* An environment variable's value before MPI_Init. */
typedef struct saved_variable {
    const char *name;
    char *value;
} saved_variable;

static void set_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static saved_variable replace_variable(const char *name, const char *value)
{
    const char *previous_value = getenv(name);
    saved_variable saved = {name, previous_value ? strdup(previous_value) : nullptr};
    set_variable(name, value);
    return saved;
}

static char session_directory[PATH_MAX];

/* Without a launcher, Open MPI 4.1 uses one session directory for all of a user's processes, and
 * each removes it on exit while the others still use it; 5.0 never removes it. So each process
 * creates a private one. */
static bool create_session_directory(void)
{
    const char *parent = kf_get_temp_directory();
    kf_remove_stale_temp_paths(parent);
    kf_temp_name name = kf_generate_temp_name();
    int size = snprintf(session_directory, sizeof session_directory, "%s/%s", parent, name.text);
    if (size < (int)sizeof session_directory && mkdir(session_directory, 0700) == 0)
        return true;
    session_directory[0] = '\0';
    return false;
}

void kf_start_mpi(void)
{
    kf_launch_scope scope = kf_get_launch_scope();
    saved_variable saved[KF_COUNT_OF(settings) + 3];
    size_t count = 0;
    for (size_t i = 0; i < KF_COUNT_OF(settings); i++)
        if (scope <= settings[i].max_scope && !getenv(settings[i].name))
            saved[count++] = replace_variable(settings[i].name, settings[i].value);

    /* This variable is not restored, as it is read at the first MPI_File_open. The component
     * creates lock files beside the output, which a killed job would leave behind. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);

    /* Under srun without PMIx, Open MPI 4.1 aborts if it detects a Slurm job step. Hiding the
     * variable lets a single task run; kf_check_launch() reports multiple tasks. */
    if (scope == KF_LAUNCH_SINGLETON)
        saved[count++] = replace_variable("SLURM_STEP_ID", nullptr);

    const char *session = "OMPI_MCA_orte_top_session_dir";
    if (scope == KF_LAUNCH_SINGLETON && !getenv(session) && create_session_directory()) {
        saved[count++] = replace_variable(session, session_directory);  /* for 4.1 */
        saved[count++] = replace_variable("TMPDIR", session_directory); /* for 5.0 */
    }

    MPI_Init(nullptr, nullptr);
    for (size_t i = 0; i < count; i++) {
        set_variable(saved[i].name, saved[i].value);
        free(saved[i].value);
    }
}

static int pin_component(struct dl_phdr_info *object, size_t, void *)
{
    if (strstr(object->dlpi_name, "/mca_"))
        dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return 0;
}

void kf_finalize_mpi(void)
{
    /* Open MPI 4.1 unloads its components here, and a progress thread that has been preempted
     * inside one then crashes the rank after its work is complete. */
    dl_iterate_phdr(pin_component, nullptr);
    MPI_Finalize();
    if (session_directory[0])
        kf_remove_temp_path(session_directory);
}

/* Of the tasks of `srun --pty`, only the first has the terminal. The tasks of an srun inside it
 * inherit SLURM_PTY_PORT, but no controlling terminal. */
static bool is_interactive_task(void)
{
    if (!getenv("SLURM_PTY_PORT") || kf_getenv_count("SLURM_PROCID") > 0)
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* The innermost launcher decides: under mpirun, Slurm's variables describe mpirun's daemons. A
 * batch script is not a step. */
static uint64_t count_launched_processes(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return kf_getenv_count("OMPI_COMM_WORLD_SIZE");
    if (getenv("PMI_SIZE"))
        return kf_getenv_count("PMI_SIZE");
    return is_interactive_task() ? 1 : kf_getenv_count("SLURM_STEP_NUM_TASKS");
}

/* An entry of a list in Slurm's notation, such as "2(x3),1", or 0. */
static uint64_t get_slurm_list_entry(const char *list, uint64_t index)
{
    for (char *end; list; list = *end == ',' ? end + 1 : nullptr) {
        uint64_t value = strtoull(list, &end, 10), repeat_count = 1;
        if (kf_starts_with(end, "(x")) {
            repeat_count = strtoull(end + 2, &end, 10);
            end += *end == ')';
        }
        if (index < repeat_count)
            return value;
        index -= repeat_count;
    }
    return 0;
}

uint64_t kf_count_local_processes(void)
{
    if (getenv("OMPI_COMM_WORLD_LOCAL_SIZE"))
        return kf_getenv_count("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (getenv("MPI_LOCALNRANKS"))
        return kf_getenv_count("MPI_LOCALNRANKS");
    uint64_t total = count_launched_processes();
    uint64_t listed =
        get_slurm_list_entry(getenv("SLURM_STEP_TASKS_PER_NODE"), kf_getenv_count("SLURM_NODEID"));
    return listed > 0 && listed < total ? listed : total;
}

kf_status kf_check_launch(kf_env *env)
{
    uint64_t process_count = count_launched_processes();
    if (process_count <= 1 || kf_getenv_count("KEYFOLD_ALONE"))
        return KF_OK;
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > 1)
        return KF_OK;
    return kf_fail(env, KF_EUSAGE,
                   "%llu copies were started, but MPI has not connected them, so each would do "
                   "the whole job. Launch with srun --mpi=pmix, or with the mpirun of the MPI that "
                   "keyfold was built with. If they are separate jobs, set KEYFOLD_ALONE=1",
                   (unsigned long long)process_count);
}

static volatile sig_atomic_t stop_requested;

/* A write to a full pipe would keep the process from acting on the request. When this handler
 * returns the write is restarted, and fails on the read-only descriptor. */
static void cancel_blocked_writes(int)
{
    int saved_errno = errno;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct pollfd output = {.fd = stream, .events = POLLOUT};
        int unwritable = poll(&output, 1, 0) == 0 ? open("/dev/null", O_RDONLY) : -1;
        if (unwritable >= 0) {
            dup2(unwritable, stream);
            close(unwritable);
        }
    }
    alarm(1);
    errno = saved_errno;
}

static void request_stop(int signal_number)
{
    if (!stop_requested) {
        struct sigaction action = {.sa_handler = cancel_blocked_writes, .sa_flags = SA_RESTART};
        sigaction(SIGALRM, &action, nullptr);
        alarm(1);
    }
    stop_requested = signal_number;
}

volatile sig_atomic_t *kf_catch_stop_signals(void)
{
    /* Slurm and mpirun may each deliver the same signal, so only the SIGINT handler is one-shot. */
    struct sigaction persistent_action = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    struct sigaction one_shot_action = {.sa_handler = request_stop,
                                        .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGUSR1, &persistent_action, nullptr);
    sigaction(SIGTERM, &persistent_action, nullptr);
    sigaction(SIGINT, &one_shot_action, nullptr);
    return &stop_requested;
}
