#include "api/settings.h"

#include "comm/collective.h"
#include "comm/launch.h"
#include "comm/memory_limits.h"

#include <stdlib.h>

static kf_status read_size_setting(kf_env *env, const char *variable, size_t *size)
{
    const char *text = getenv(variable);
    if (*size || !text || !*text || kf_parse_size(text, size))
        return KF_OK;
    return kf_fail(env, KF_EUSAGE, "%s is \"%s\", which is not a number or a size such as 512M",
                   variable, text);
}

static kf_status read_text_setting(kf_context *context, const char *variable, const char **text)
{
    if (!*text && variable)
        *text = getenv(variable);
    if (!*text || !**text) {
        *text = nullptr;
        return KF_OK;
    }
    *text = kf_arena_copy_string(&context->arena, *text, strlen(*text));
    return *text ? KF_OK : KF_ENOMEM;
}

static kf_status read_settings(kf_context *context)
{
    kf_env *env = &context->env;
    kf_options *options = &context->options;
    /* All are copied even after a failure, so that no string of the caller's remains borrowed. */
    read_text_setting(context, "KEYFOLD_SCRATCH", &options->scratch);
    read_text_setting(context, "KEYFOLD_PROFILE", &options->profile);
    read_text_setting(context, nullptr, &options->command);
    KF_TRY(read_size_setting(env, "KEYFOLD_MEMORY", &options->memory));
    KF_TRY(read_size_setting(env, "KEYFOLD_PARTITIONS", &options->partitions));
    KF_TRY(read_size_setting(env, "KEYFOLD_ROUND_BYTES", &options->round_bytes));
    KF_TRY(read_size_setting(env, "KEYFOLD_BUCKET_BYTES", &options->bucket_bytes));
    if (options->memory && options->memory < KF_MIN_BUDGET)
        return kf_fail(env, KF_EUSAGE,
                       "a memory budget of %zu bytes is too small; give a unit, as in 512M",
                       options->memory);
    KF_TRY(kf_check_partition_count(env, options->partitions));
    return env->error.status;
}

/* All ranks write the profile, and a launcher need not pass KEYFOLD_PROFILE to other hosts. */
static kf_status broadcast_profile_path(kf_context *context)
{
    const char **path = &context->options.profile;
    kf_buffer text = {};
    kf_buffer_printf(&context->env, &text, "%s", *path ? *path : "");
    if (kf_broadcast_buffer(&context->comm, 0, &text) == KF_OK)
        *path =
            text.size > 0 ? kf_arena_copy_string(&context->arena, text.data, text.size) : nullptr;
    kf_buffer_free(&context->env, &text);
    return context->env.error.status;
}

kf_status kf_apply_settings(kf_context *context)
{
    kf_env *env = &context->env;
    kf_options *options = &context->options;
    kf_communicator *comm = &context->comm;
    KF_TRY(kf_check_launch(env));
    KF_TRY(read_settings(context));
    KF_TRY(kf_metrics_enable_stage_log(env));
    KF_TRY(broadcast_profile_path(context));
    /* All ranks use the minimum of their budgets. */
    uint64_t inverted = options->memory ? ~(uint64_t)options->memory : 0;
    KF_TRY(kf_allreduce_max(comm, &inverted, 1));
    options->memory = ~inverted;
    if (inverted == 0)
        KF_TRY(kf_compute_default_budget(comm, &options->memory));

    kf_env_set_budget(env, options->memory, (size_t)comm->size);
    if (options->round_bytes)
        env->round_bytes = kf_clamp(options->round_bytes, 32, 1 << 30);
    if (options->bucket_bytes)
        env->bucket_bytes = kf_clamp(options->bucket_bytes, 16, 1 << 28);
    env->partitions = options->partitions;
    if (!options->scratch)
        options->scratch = kf_get_default_scratch_directory();
    env->scratch_directory = options->scratch;
    env->command = options->command;
    env->user = options->user;
    comm->stop = options->stop;
    if (comm->rank == 0) {
        env->notice = options->notice;
        comm->progress = options->progress;
    }
    return KF_OK;
}
