/* The definition of kf_context. */
#ifndef KF_PLAN_CONTEXT_H
#define KF_PLAN_CONTEXT_H

#include "plan/node.h"

struct kf_context {
    kf_env env;
    kf_communicator comm;
    kf_arena arena;        /* valid until kf_close() */
    kf_arena result_arena; /* contains the latest result of kf_get_schema() */
    kf_options options;    /* with the environment and the defaults filled in */
    kf_rdd *handles;       /* those not yet released */
    kf_rdd out_of_memory;
    kf_error_state open_error; /* why kf_open() failed */
    kf_error_state first_error, last_error;
    bool is_in_action;
    uint64_t source_rows;  /* that this rank took from sources, not counting restarted attempts */
    uint64_t traversal_id; /* distinguishes successive traversals of the plan */
};

/* These bracket every collective public call. The first verifies that all ranks are in the same
 * call, by its `name` and `fingerprint`. The second synchronizes errors, and returns the status. */
kf_status kf_action_begin(kf_context *context, const char *name, uint64_t fingerprint);
kf_status kf_action_end(kf_context *context);

#endif
