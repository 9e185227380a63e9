/* A profile that was read from a file and validated. docs/profiling.md has the format. */
#ifndef KF_CLI_REPORT_PROFILE_H
#define KF_CLI_REPORT_PROFILE_H

#include "cli/parse/tokenizer.h"

#include <jansson.h>

/* The activities come first. */
typedef enum kf_metric {
    KF_METRIC_READING,
    KF_METRIC_COMPUTING,
    KF_METRIC_EXCHANGING,
    KF_METRIC_WAITING,
    KF_METRIC_WRITING,
    KF_METRIC_START,
    KF_METRIC_END,
    KF_METRIC_ROWS_IN,
    KF_METRIC_ROWS_OUT,
    KF_METRIC_SHUFFLED_BYTES,
    KF_METRIC_SPILLED_BYTES,
    KF_METRIC_PEAK_MEMORY,
    KF_STORED_METRIC_COUNT,
    KF_METRIC_BUSY = KF_STORED_METRIC_COUNT /* every activity but waiting */
} kf_metric;

constexpr int KF_STAGE_ACTIVITIES = KF_METRIC_WRITING + 1;

extern const char *const kf_metric_names[KF_STORED_METRIC_COUNT];

typedef struct kf_profiled_stage {
    const char *name;
    const json_t *metrics[KF_STORED_METRIC_COUNT];
} kf_profiled_stage;

typedef struct kf_profile {
    const char *path;
    json_t *root; /* owns the strings and metrics */
    const char *command, *status, *error;
    const char *keyfold_version, *mpi_version, *hdf5_version;
    const char *simulation; /* describes the simulated cluster; nullptr for a real run */
    const char *first_host;
    double seconds, memory_budget, source_rows;
    size_t ranks, hosts, usable_cores;
    const char *oversubscribed_host; /* one with more ranks than usable cores, or nullptr */
    size_t oversubscribed_ranks, oversubscribed_cores;
    kf_profiled_stage *stages;
    size_t stage_count;
} kf_profile;

/* The half-open range [first, end). */
typedef struct kf_index_range {
    size_t first, end;
} kf_index_range;

/* Statistics of one metric over a range of ranks. */
typedef struct kf_summary_statistics {
    double min, max, sum, mean;
    size_t max_rank;
} kf_summary_statistics;

/* Borrows the path. Call kf_profile_free() even if it fails. */
bool kf_profile_load(kf_profile *profile, const char *path, kf_cli_error *error);
void kf_profile_free(kf_profile *profile);

/* For each rank the stages are merged: their metrics are summed, except for the start, the end and
 * the peak memory. `ranks` must not be empty. */
kf_summary_statistics kf_summarize_metric(const kf_profile *profile, kf_metric metric,
                                          kf_index_range stages, kf_index_range ranks);

/* The same over all ranks. */
kf_summary_statistics kf_summarize_all_ranks(const kf_profile *profile, kf_metric metric,
                                             kf_index_range stages);

#endif
