#include "smpi/cpu_clock.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

using wall_clock = std::chrono::steady_clock;

/* Reading the CPU clock is a system call. For this long after one, wall time substitutes for it. */
constexpr std::chrono::microseconds max_extrapolation{100};
constexpr int heap_reserve_bytes = 32 << 20;

double start_cpu_time, sampled_cpu_time, elapsed_time;
wall_clock::duration sample_time;

void sample_cpu_time()
{
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    sampled_cpu_time = static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
    sample_time = wall_clock::now().time_since_epoch();
}

char *configure_heap()
{
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    mallopt(M_TOP_PAD, heap_reserve_bytes);
    return static_cast<char *>(sbrk(0));
}

void prefault_heap()
{
    static char *prefaulted_end = configure_heap();
    void *volatile reserve = std::malloc(heap_reserve_bytes); /* grows the heap if necessary */
    std::free(reserve);
    char *end = static_cast<char *>(sbrk(0));
    if (end <= prefaulted_end)
        return;
    char *start = prefaulted_end - reinterpret_cast<uintptr_t>(prefaulted_end) % getpagesize();
    madvise(start, end - start, MADV_HUGEPAGE);
    madvise(start, end - start, MADV_POPULATE_WRITE);
    prefaulted_end = end;
}

} // namespace

void kf_restart_cpu_clock()
{
    prefault_heap();
    sample_cpu_time();
    start_cpu_time = sampled_cpu_time;
    elapsed_time = 0;
}

double kf_read_cpu_clock()
{
    std::chrono::duration<double> extrapolation =
        wall_clock::now().time_since_epoch() - sample_time;
    if (extrapolation > max_extrapolation) {
        sample_cpu_time();
        extrapolation = {};
    }
    elapsed_time =
        std::max(elapsed_time, sampled_cpu_time + extrapolation.count() - start_cpu_time);
    return elapsed_time;
}
