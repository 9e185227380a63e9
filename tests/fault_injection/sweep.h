/* Runs small jobs repeatedly, with a different call failing on one rank each time. */
#ifndef KF_TESTS_FAULT_INJECTION_SWEEP_H
#define KF_TESTS_FAULT_INJECTION_SWEEP_H

#include "fault_injection/faults.h"

constexpr int JOB_COUNT = 8;
constexpr int SPILLING_JOB = 3;

typedef struct sweep_plan {
    size_t job;
    fault_kind kind;
    int failing_rank; /* the rank on which calls fail */
    bool persists;
    bool every_call; /* otherwise only the first with each backtrace */
} sweep_plan;

/* Collective. Asserts that each run produces the right result, or else fails identically on all
 * ranks and preserves the earlier output; and that it leaks no memory, descriptor or file. */
void run_fault_sweep(sweep_plan plan);

#endif
