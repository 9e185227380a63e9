/* Opening and closing a context, and its accessors. */
#include "plan/context.h"

#include "api/settings.h"
#include "comm/collective.h"

#include <stdlib.h>

/* Lets a rank that cannot allocate a context still report the error to the others. */
static kf_context fallback_context;

kf_context *kf_open(MPI_Comm communicator, const kf_options *options)
{
    kf_context *context = malloc(sizeof *context);
    context = memset(context ? context : &fallback_context, 0, sizeof *context);
    kf_env *env = &context->env;
    kf_env_init(env, KF_MIN_BUDGET, nullptr);
    kf_communicator_init(&context->comm, env, communicator);
    context->arena.env = context->result_arena.env = env;
    context->out_of_memory =
        (kf_rdd){.context = context, .status = KF_ENOMEM, .message = "out of memory"};
    if (context == &fallback_context) {
        kf_record_error(env, KF_ENOMEM, "out of memory");
    } else {
        context->options = options ? *options : (kf_options){};
        env->option_syntax = context->options.option_syntax;
        kf_apply_settings(context);
    }
    kf_sync_error(&context->comm);
    context->open_error = env->error;
    kf_communicator_reset(&context->comm);
    return context;
}

kf_status kf_close(kf_context *context)
{
    kf_status status =
        context->first_error.status ? context->first_error.status : context->open_error.status;
    kf_release_others(context, nullptr, 0);
    kf_arena_free(&context->arena);
    kf_arena_free(&context->result_arena);
    kf_communicator_destroy(&context->comm);
    kf_env_destroy(&context->env);
    if (context != &fallback_context)
        free(context);
    return status;
}

const char *kf_error(const kf_context *context)
{
    return context->last_error.message;
}

kf_status kf_poll_action(kf_context *context)
{
    return context->is_in_action ? kf_poll_error(&context->comm) : KF_OK;
}

void kf_clear_errors(kf_context *context)
{
    context->first_error = (kf_error_state){};
}

int kf_rank(const kf_context *context)
{
    return context->comm.rank;
}

int kf_rank_count(const kf_context *context)
{
    return context->comm.size;
}

size_t kf_get_memory_budget(const kf_context *context)
{
    return context->options.memory;
}

kf_totals kf_get_totals(const kf_context *context)
{
    const kf_metrics *metrics = &context->env.metrics;
    return (kf_totals){.shuffles = metrics->total.shuffles,
                       .shuffled_rows = metrics->total.shuffled_rows,
                       .shuffled_bytes = metrics->total.shuffled_bytes,
                       .handled_rows = metrics->total.handled_rows,
                       .spilled_bytes = metrics->total.spilled_bytes,
                       .peak_memory = metrics->peak_memory};
}

const char *kf_version(void)
{
    return KF_VERSION;
}
