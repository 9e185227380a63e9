/* Fault injection: makes the library's n-th allocation or I/O call fail. The linker redirects those
 * calls here. */
#ifndef KF_TESTS_FAULT_INJECTION_FAULTS_H
#define KF_TESTS_FAULT_INJECTION_FAULTS_H

#include "support/support.h"

typedef enum fault_kind {
    ALLOCATION,
    INPUT_OUTPUT
} fault_kind;

typedef struct fault {
    fault_kind kind;
    uint64_t failing_call; /* which call of that kind fails, from 1; 0 for none */
    bool persists;         /* all later calls fail too */
    uint64_t calls;        /* of that kind, so far */
    const char *failed_call;
    bool is_fatal; /* the job must fail after it, as after a failed write */
    bool failed_in_hdf5;
    size_t leaked_bytes;
    /* If set, it is called with each call's number and a hash of its backtrace. */
    void (*observe)(uint64_t call, uint64_t backtrace_hash);
} fault;

/* Calls count only while this is set. */
extern fault *armed_fault;

#endif
