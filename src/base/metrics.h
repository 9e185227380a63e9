/* Per-stage metrics of this rank. A stage is one pipeline: from a source or a shuffle, through the
 * fused narrow operators, into a shuffle, a batch store or a sink. */
#ifndef KF_BASE_METRICS_H
#define KF_BASE_METRICS_H

#include <keyfold/status.h>

typedef struct kf_env kf_env;

typedef enum kf_activity {
    KF_COMPUTING,
    KF_READING,
    KF_EXCHANGING,
    KF_WAITING,
    KF_WRITING,
    KF_ACTIVITY_COUNT
} kf_activity;

typedef struct kf_stage_counters {
    uint64_t rows_in;  /* from the stage's source or shuffle */
    uint64_t rows_out; /* into its consumer */
    uint64_t handled_rows;
    uint64_t shuffled_rows;
    uint64_t shuffled_bytes;
    uint64_t spilled_bytes;
    uint64_t shuffles;
    double seconds[KF_ACTIVITY_COUNT];
} kf_stage_counters;

typedef struct kf_stage {
    char name[200];
    double start, end; /* seconds since the context was opened */
    uint64_t peak_memory;
    kf_stage_counters counters;
} kf_stage;

/* Later stages are merged into the last entry, so that an iterative job uses bounded memory. */
constexpr int KF_MAX_STAGES = 4096;

typedef struct kf_metrics {
    kf_stage_counters counters; /* of the current stage; operators increment these */
    kf_stage_counters total;    /* of the finished stages */
    double progress;            /* the fraction of the current stage that this rank has completed */
    kf_stage current_stage;
    kf_stage *stages; /* the finished stages; the same number on every rank */
    size_t stage_count;
    size_t started_stage_count;
    uint64_t peak_memory;
    kf_activity activity;
    double start_time, activity_start_time;
} kf_metrics;

double kf_get_monotonic_time(void);

void kf_add_counters(kf_stage_counters *sum, const kf_stage_counters *addend);

/* Until this is called, finished stages only add to the total. */
kf_status kf_metrics_enable_stage_log(kf_env *env);

/* Attributes the time from now on to `activity`. Returns the previous activity, for the caller to
 * restore. */
kf_activity kf_switch_activity(kf_env *env, kf_activity activity);

/* Ends the current stage, if there is one, and begins the next unless `name` is nullptr. */
void kf_begin_stage(kf_env *env, const char *name);

#endif
