/* The protocol around every collective public call; plan/context.h declares it. */
#include "comm/collective.h"
#include "plan/context.h"

#include <xxhash.h>

kf_status kf_action_begin(kf_context *context, const char *name, uint64_t fingerprint)
{
    kf_env *env = &context->env;
    if (context->open_error.status)
        return kf_fail(env, context->open_error.status, "%s", context->open_error.message);
    uint64_t call[] = {fingerprint, env->round_bytes, env->bucket_bytes, env->partitions};
    uint64_t hash = XXH3_64bits_withSeed(call, sizeof call, XXH3_64bits(name, strlen(name)));
    uint64_t maxima[] = {hash, ~hash};
    KF_TRY(kf_allreduce_max(&context->comm, maxima, KF_COUNT_OF(maxima)));
    if (maxima[0] == ~maxima[1])
        return KF_OK;
    return kf_fail(env, KF_EUSAGE,
                   "the ranks built different plans: all must make the same calls, with the same "
                   "arguments and options (rank 0 is at \"%s\")",
                   name);
}

kf_status kf_action_end(kf_context *context)
{
    kf_communicator *comm = &context->comm;
    kf_status status = kf_sync_error(comm);
    kf_begin_stage(&context->env, nullptr);
    if (comm->progress)
        comm->progress(nullptr, context->env.user);
    if (status != KF_OK) {
        context->last_error = context->env.error;
        if (!context->first_error.status)
            context->first_error = context->env.error;
        kf_communicator_reset(comm);
    }
    return status;
}
