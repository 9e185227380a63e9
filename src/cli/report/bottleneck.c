/* Identifies a run's bottleneck: the activity with the largest mean time.
 *
 * Waiting is only a symptom, so for it the report names the straggler rank, and whether that rank
 * had more rows. */
#include "cli/report/model.h"

#include "cli/units.h"

#include <string.h>

static const double imbalance_threshold = 1.3; /* max/mean of the ranks' busy time or rows */
static const double waiting_threshold = 0.15;

static const char *const hints[KF_RUN_ACTIVITIES] = {
    [KF_METRIC_READING] = "Fewer columns, or a faster file system, would shorten it.",
    [KF_METRIC_COMPUTING] = "More cores should shorten it.",
    [KF_METRIC_EXCHANGING] = "Filtering or dropping fields before the shuffle would shorten it.",
    [KF_METRIC_WRITING] = "A smaller result, or a faster file system, would shorten it.",
    [KF_OUTSIDE_STAGES] = "That is planning, opening and closing files, and a program's own code.",
};

static kf_index_range find_longest_stage(const kf_profile *profile, kf_metric activity)
{
    kf_index_range longest = {0, 1};
    double max_seconds = 0;
    for (size_t i = 0; i < profile->stage_count; i++) {
        double seconds = kf_summarize_all_ranks(profile, activity, (kf_index_range){i, i + 1}).sum;
        if (seconds > max_seconds) {
            max_seconds = seconds;
            longest = (kf_index_range){i, i + 1};
        }
    }
    return longest;
}

static void explain_waiting(json_t *section, const kf_profile *profile)
{
    kf_index_range stage = find_longest_stage(profile, KF_METRIC_WAITING);
    kf_summary_statistics busy_time = kf_summarize_all_ranks(profile, KF_METRIC_BUSY, stage);
    if (busy_time.max <= imbalance_threshold * busy_time.mean) {
        kf_add_finding(section,
                       json_sprintf("In stage %zu the ranks had even work and still waited, "
                                    "as they do when they share cores or a slow network.",
                                    stage.end));
        return;
    }
    size_t rank = busy_time.max_rank;
    double mean_rows = kf_summarize_all_ranks(profile, KF_METRIC_ROWS_IN, stage).mean;
    double rows =
        kf_summarize_metric(profile, KF_METRIC_ROWS_IN, stage, (kf_index_range){rank, rank + 1})
            .sum;
    char cause[64] = "though it had no great share of the rows";
    if (rows > imbalance_threshold * mean_rows)
        snprintf(cause, sizeof cause, "with %.1f× the rows", rows / mean_rows);
    kf_add_finding(section,
                   json_sprintf("In stage %zu the others waited for rank %zu, which worked "
                                "%.1f× as long as the mean, %s.",
                                stage.end, rank, busy_time.max / busy_time.mean, cause));
}

static json_t *format_bottleneck(const kf_profile *profile, size_t activity, double fraction)
{
    if (activity == KF_OUTSIDE_STAGES)
        return json_sprintf("This run was limited by %s: %.0f%% of its time.",
                            kf_get_activity_name(activity), fraction * 100);
    return json_sprintf("This run was limited by %s: %.0f%% of its time, most of all in stage %zu.",
                        kf_get_activity_name(activity), fraction * 100,
                        find_longest_stage(profile, (kf_metric)activity).end);
}

void kf_describe_bottleneck(json_t *section, const kf_profile *profile,
                            const kf_run_summary *summary)
{
    size_t bottleneck = KF_OUTSIDE_STAGES;
    double total = 0;
    for (size_t i = 0; i < KF_RUN_ACTIVITIES; i++) {
        total += summary->activities[i];
        if (summary->activities[i] > summary->activities[bottleneck])
            bottleneck = i;
    }
    if (!summary->is_done) {
        bool was_stopped = strcmp(profile->status, "stopped") == 0;
        kf_set_headline(section, json_sprintf("This run %s after %s.",
                                              was_stopped ? "was stopped" : "failed",
                                              kf_format_seconds(profile->seconds).text));
        kf_add_finding(section, json_sprintf("Its message: %s", profile->error));
    } else {
        kf_set_headline(section, format_bottleneck(profile, bottleneck,
                                                   summary->activities[bottleneck] / total));
        if (hints[bottleneck])
            kf_add_finding(section, json_string(hints[bottleneck]));
    }

    if (profile->oversubscribed_host)
        kf_add_finding(section,
                       json_sprintf("%zu ranks shared %zu core%s on %s, so their times "
                                    "include waiting for a core.",
                                    profile->oversubscribed_ranks, profile->oversubscribed_cores,
                                    kf_get_plural_suffix(profile->oversubscribed_cores),
                                    profile->oversubscribed_host));
    if (profile->ranks > 1 && summary->activities[KF_METRIC_WAITING] > waiting_threshold * total)
        explain_waiting(section, profile);
    kf_index_range all = {0, profile->stage_count};
    double spilled = kf_summarize_all_ranks(profile, KF_METRIC_SPILLED_BYTES, all).sum;
    if (spilled > 0)
        kf_add_finding(section,
                       json_sprintf("It spilled %s to scratch, under a --memory of %s a rank.",
                                    kf_format_bytes(spilled).text,
                                    kf_format_bytes(profile->memory_budget).text));
}
