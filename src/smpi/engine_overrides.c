/* The engine's functions that differ in a simulation. The build passes --wrap for each OVERRIDE. */
#include "comm/host.h"
#include "comm/launch.h"
#include "smpi/simulation.h"

#include <math.h>
#include <time.h>

/* NOLINTBEGIN(*reserved-identifier) */
#define OVERRIDE(name) typeof(name) __real_##name, __wrap_##name

OVERRIDE(clock_gettime);
OVERRIDE(kf_start_mpi);
OVERRIDE(kf_catch_stop_signals);
OVERRIDE(kf_describe_host);
OVERRIDE(kf_env_set_budget);
OVERRIDE(kf_get_quota);

constexpr size_t MIN_SCALED_QUOTA = 32 << 10;

int __wrap_clock_gettime(clockid_t clock, struct timespec *result)
{
    if (clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, result);
    double seconds, fraction = modf(kf_get_simulated_time(), &seconds);
    *result = (struct timespec){(time_t)seconds, (long)(fraction * 1e9)};
    return 0;
}

void __wrap_kf_start_mpi(void)
{
    MPI_Init(nullptr, nullptr);
}

/* Installs no handlers: a signal terminates the simulation. */
volatile sig_atomic_t *__wrap_kf_catch_stop_signals(void)
{
    return nullptr;
}

void __wrap_kf_describe_host(kf_host *host)
{
    *host = (kf_host){.cores = kf_get_simulation()->ranks_per_node};
    (void)snprintf(host->name, sizeof host->name, "simulated-node%d", kf_get_simulated_node());
}

/* Scaled-down data then has as many rounds and buckets as the full-size data. */
void __wrap_kf_env_set_budget(kf_env *env, size_t budget, size_t ranks)
{
    __real_kf_env_set_budget(env, budget, ranks);
    size_t scale = (size_t)kf_get_simulation()->scale;
    env->round_bytes = KF_MAX(env->round_bytes / scale, 32);
    env->bucket_bytes = KF_MAX(env->bucket_bytes / scale, 16);
}

/* At full size, the unused ends of blocks would be larger than a rank's data, and a combiner would
 * hold all of its keys. */
size_t __wrap_kf_get_quota(const kf_env *env, kf_quota quota)
{
    size_t bytes = __real_kf_get_quota(env, quota);
    if (quota != KF_QUOTA_ARENA_BLOCK && quota != KF_QUOTA_SPOOL_BLOCK &&
        quota != KF_QUOTA_COMBINER_TABLE)
        return bytes;
    return KF_MAX(bytes / (size_t)kf_get_simulation()->scale, KF_MIN(bytes, MIN_SCALED_QUOTA));
}
/* NOLINTEND(*reserved-identifier) */
