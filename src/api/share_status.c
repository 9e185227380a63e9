/* Propagates an error in the user's program from one rank to all ranks, like the library's
 * errors. */
#include "plan/context.h"

kf_status kf_share_status(kf_context *context, kf_status status, const char *message)
{
    if (kf_action_begin(context, "kf_share_status", 0) == KF_OK && status != KF_OK)
        kf_record_error(&context->env, status, "%s", message ? message : "a rank has failed");
    return kf_action_end(context);
}
