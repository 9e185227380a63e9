#include "base/env.h"

#include "base/escape.h"
#include "base/option_reference.h"
#include "base/provenance.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kf_env_set_budget(kf_env *env, size_t budget, size_t ranks)
{
    env->memory.budget = budget;
    /* A shuffle round should fit in the cache, yet send each peer a message large enough to
     * amortise latency. */
    env->round_bytes = KF_MIN(kf_get_quota(env, KF_QUOTA_ROUND), KF_MAX(ranks << 17, 8 << 20));
    env->bucket_bytes = kf_get_quota(env, KF_QUOTA_BUCKET);
}

void kf_env_init(kf_env *env, size_t budget, const char *scratch_directory)
{
    memset(env, 0, sizeof *env);
    env->scratch_directory = scratch_directory;
    env->metrics.start_time = env->metrics.activity_start_time = kf_get_monotonic_time();
    kf_env_set_budget(env, budget, 1);
}

void kf_env_destroy(kf_env *env)
{
    kf_memory_trim(env, 0);
    kf_free_provenance_table(env);
    free(env->metrics.stages);
    env->metrics.stages = nullptr;
}

/* Arguments are often names, paths and cells, and the message is often shown on a terminal. */
[[gnu::format(printf, 3, 0)]]
static void format_message(const kf_env *env, char message[KF_MESSAGE_BYTES], const char *format,
                           va_list arguments)
{
    char formatted[KF_MESSAGE_BYTES], unescaped[KF_MESSAGE_BYTES];
    (void)vsnprintf(formatted, sizeof formatted, format, arguments);
    kf_spell_options(unescaped, sizeof unescaped, formatted, env->option_syntax);
    kf_escape_controls(message, KF_MESSAGE_BYTES, unescaped, true);
}

void kf_record_error(kf_env *env, kf_status status, const char *format, ...)
{
    if (env->error.status != KF_OK)
        return;
    env->error.status = status;
    va_list arguments;
    va_start(arguments, format);
    format_message(env, env->error.message, format, arguments);
    va_end(arguments);
}

void kf_emit_notice(kf_env *env, const char *format, ...)
{
    if (!env->notice)
        return;
    char message[KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_message(env, message, format, arguments);
    va_end(arguments);
    env->notice(message, env->user);
}

kf_status kf_check_record_size(kf_env *env, uint64_t bytes, const char *subject)
{
    if (bytes <= kf_get_max_record_size(env))
        return KF_OK;
    return kf_fail(env, KF_ENOMEM,
                   "%s of %llu bytes must fit in a quarter of the memory budget, which is %zu "
                   "bytes a rank; raise \a--memory\a",
                   subject, (unsigned long long)bytes, env->memory.budget);
}
