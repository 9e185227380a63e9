#include "base/env.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double kf_get_monotonic_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

kf_activity kf_switch_activity(kf_env *env, kf_activity activity)
{
    kf_metrics *metrics = &env->metrics;
    kf_activity previous_activity = metrics->activity;
    double now = kf_get_monotonic_time();
    metrics->counters.seconds[previous_activity] += now - metrics->activity_start_time;
    metrics->activity_start_time = now;
    metrics->activity = activity;
    return previous_activity;
}

void kf_add_counters(kf_stage_counters *sum, const kf_stage_counters *addend)
{
    sum->rows_in += addend->rows_in;
    sum->rows_out += addend->rows_out;
    sum->handled_rows += addend->handled_rows;
    sum->shuffled_rows += addend->shuffled_rows;
    sum->shuffled_bytes += addend->shuffled_bytes;
    sum->spilled_bytes += addend->spilled_bytes;
    sum->shuffles += addend->shuffles;
    for (int i = 0; i < KF_ACTIVITY_COUNT; i++)
        sum->seconds[i] += addend->seconds[i];
}

static void log_stage(kf_metrics *metrics, const kf_stage *stage)
{
    if (metrics->stage_count < KF_MAX_STAGES) {
        metrics->stages[metrics->stage_count++] = *stage;
        return;
    }
    kf_stage *last = &metrics->stages[KF_MAX_STAGES - 1];
    (void)snprintf(last->name, sizeof last->name, "all later stages");
    last->end = stage->end;
    last->peak_memory = KF_MAX(last->peak_memory, stage->peak_memory);
    kf_add_counters(&last->counters, &stage->counters);
}

kf_status kf_metrics_enable_stage_log(kf_env *env)
{
    /* Outside the budget; its pages are not touched until they are used. */
    env->metrics.stages = malloc(KF_MAX_STAGES * sizeof(kf_stage));
    return env->metrics.stages ? KF_OK : kf_fail(env, KF_ENOMEM, "out of memory");
}

void kf_begin_stage(kf_env *env, const char *name)
{
    kf_metrics *metrics = &env->metrics;
    kf_switch_activity(env, KF_COMPUTING);
    kf_stage *stage = &metrics->current_stage;
    stage->end = metrics->activity_start_time - metrics->start_time;
    stage->peak_memory = env->memory.peak;
    stage->counters = metrics->counters;
    if (stage->name[0] && metrics->stages)
        log_stage(metrics, stage);
    kf_add_counters(&metrics->total, &metrics->counters);
    metrics->peak_memory = KF_MAX(metrics->peak_memory, env->memory.peak);

    env->memory.peak = env->memory.used;
    metrics->counters = (kf_stage_counters){};
    metrics->progress = 0;
    metrics->started_stage_count += name != nullptr;
    stage->start = stage->end;
    (void)snprintf(stage->name, sizeof stage->name, "%s", name ? name : "");
}
