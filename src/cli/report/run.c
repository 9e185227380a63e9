/* The section on one run: its totals, its plan, and the metrics for the timeline and the load
 * balance.
 *
 * Adjacent ranks and stages are merged beyond a plot's resolution, which bounds the page's size. */
#include "cli/report/model.h"

#include "cli/units.h"

#include <math.h>

constexpr int MAX_TIMELINE_ROWS = 64;
constexpr int MAX_STAGES = 256;

/* Divides `count` items into at most `max_parts` equal ranges, and returns range `index`. It is
 * empty past the last. */
static kf_index_range get_subrange(size_t count, size_t max_parts, size_t index)
{
    size_t size = (count + max_parts - 1) / max_parts;
    size_t first = index * size < count ? index * size : count;
    return (kf_index_range){first, first + size < count ? first + size : count};
}

static bool is_nonempty(kf_index_range part)
{
    return part.first < part.end;
}

/* "3", or "4–7". */
static json_t *format_range_label(kf_index_range part, size_t base)
{
    if (part.end - part.first == 1)
        return json_sprintf("%zu", base + part.first);
    return json_sprintf("%zu–%zu", base + part.first, base + part.end - 1);
}

static json_t *describe_activities(const kf_profile *profile, kf_index_range stages,
                                   kf_index_range ranks)
{
    double seconds[KF_STAGE_ACTIVITIES];
    for (kf_metric i = 0; i <= KF_METRIC_WRITING; i++)
        seconds[i] = kf_summarize_metric(profile, i, stages, ranks).mean;
    return kf_make_json_numbers(seconds, KF_STAGE_ACTIVITIES);
}

static json_t *describe_timeline(const kf_profile *profile, kf_index_range stages)
{
    json_t *timeline_rows = json_array();
    kf_index_range ranks;
    for (size_t i = 0; is_nonempty(ranks = get_subrange(profile->ranks, MAX_TIMELINE_ROWS, i)); i++)
        json_array_append_new(
            timeline_rows,
            json_pack("{sf so}", "start",
                      kf_summarize_metric(profile, KF_METRIC_START, stages, ranks).mean,
                      "activities", describe_activities(profile, stages, ranks)));
    return timeline_rows;
}

/* Merged ranks report their maximum, since the other ranks wait for the slowest. */
static json_t *describe_metric_balance(const kf_profile *profile, kf_metric metric,
                                       kf_index_range stages)
{
    double maxima[MAX_TIMELINE_ROWS];
    size_t count = 0;
    for (kf_index_range ranks;
         is_nonempty(ranks = get_subrange(profile->ranks, MAX_TIMELINE_ROWS, count)); count++)
        maxima[count] = kf_summarize_metric(profile, metric, stages, ranks).max;
    kf_summary_statistics overall = kf_summarize_all_ranks(profile, metric, stages);
    return json_pack("{sf sI so}", "mean", overall.mean, "highest_rank",
                     (json_int_t)overall.max_rank, "values", kf_make_json_numbers(maxima, count));
}

static json_t *describe_balance(const kf_profile *profile, kf_index_range stages)
{
    return json_pack("{so so so}", "rows",
                     describe_metric_balance(profile, KF_METRIC_ROWS_IN, stages), "work",
                     describe_metric_balance(profile, KF_METRIC_BUSY, stages), "memory",
                     describe_metric_balance(profile, KF_METRIC_PEAK_MEMORY, stages));
}

static json_t *format_bytes_or_dash(double bytes)
{
    return json_string(bytes > 0 ? kf_format_bytes(bytes).text : "-");
}

static void add_stage(json_t *section, const kf_profile *profile, kf_index_range stages)
{
    kf_summary_statistics statistics[KF_METRIC_BUSY + 1];
    for (kf_metric i = 0; i <= KF_METRIC_BUSY; i++)
        statistics[i] = kf_summarize_all_ranks(profile, i, stages);
    double seconds = fmax(statistics[KF_METRIC_END].mean - statistics[KF_METRIC_START].mean, 0);
    const kf_summary_statistics *busy_time = &statistics[KF_METRIC_BUSY];
    bool is_merged = stages.end - stages.first > 1;
    json_t *label = format_range_label(stages, 1);
    json_t *name = json_sprintf("%s%s", profile->stages[stages.first].name, is_merged ? ", …" : "");

    kf_add_table_row(
        section,
        json_pack("[O s s s o o s o O]", label, kf_format_seconds(seconds).text,
                  kf_format_rows(statistics[KF_METRIC_ROWS_IN].sum).text,
                  kf_format_rows(statistics[KF_METRIC_ROWS_OUT].sum).text,
                  format_bytes_or_dash(statistics[KF_METRIC_SHUFFLED_BYTES].sum),
                  format_bytes_or_dash(statistics[KF_METRIC_SPILLED_BYTES].sum),
                  kf_format_bytes(statistics[KF_METRIC_PEAK_MEMORY].max).text,
                  json_sprintf("%.2f×", busy_time->mean > 0 ? busy_time->max / busy_time->mean : 1),
                  name));
    json_array_append_new(
        json_object_get(section, "stages"),
        json_pack("{so so so so so}", "label", label, "name", name, "activities",
                  describe_activities(profile, stages, (kf_index_range){0, profile->ranks}),
                  "tracks", describe_timeline(profile, stages), "balance",
                  describe_balance(profile, stages)));
}

static void add_run_totals(json_t *section, const kf_profile *profile,
                           const kf_run_summary *summary)
{
    kf_index_range all = {0, profile->stage_count};
    double shuffled = kf_summarize_all_ranks(profile, KF_METRIC_SHUFFLED_BYTES, all).sum;
    double spilled = kf_summarize_all_ranks(profile, KF_METRIC_SPILLED_BYTES, all).sum;
    double peak = kf_summarize_all_ranks(profile, KF_METRIC_PEAK_MEMORY, all).max;
    kf_add_labeled_value(section, "time", json_string(kf_format_seconds(profile->seconds).text));
    kf_add_labeled_value(section, "ranks / cores",
                         json_sprintf("%zu / %zu", profile->ranks, profile->usable_cores));
    kf_add_labeled_value(section, "rows", json_string(kf_format_rows(summary->rows).text));
    kf_add_labeled_value(section, "shuffled", json_string(kf_format_bytes(shuffled).text));
    kf_add_labeled_value(section, "spilled", json_string(kf_format_bytes(spilled).text));
    kf_add_labeled_value(section, "peak of a rank", json_string(kf_format_bytes(peak).text));
}

static json_t *describe_environment(const kf_profile *profile)
{
    char others[48] = "";
    if (profile->hosts > 1)
        snprintf(others, sizeof others, " and %zu more host%s", profile->hosts - 1,
                 kf_get_plural_suffix(profile->hosts - 1));
    return json_sprintf("keyfold %s, %s, HDF5 %s; on %s%s, with %s for each rank",
                        profile->keyfold_version, profile->mpi_version, profile->hdf5_version,
                        profile->first_host, others, kf_format_bytes(profile->memory_budget).text);
}

json_t *kf_describe_run(const kf_profile *profile, const kf_run_summary *summary)
{
    json_t *section = kf_new_section(), *timeline_rows = json_array();
    json_t *name = json_string(profile->path);
    kf_index_range part;
    for (size_t i = 0; is_nonempty(part = get_subrange(profile->ranks, MAX_TIMELINE_ROWS, i)); i++)
        json_array_append_new(timeline_rows, format_range_label(part, 0));
    json_object_update_new(
        section,
        json_pack("{so ss so sb sI sf so so so s[]}", "name",
                  name ? name : json_string("(a path that is not UTF-8)"), "command",
                  profile->command, "environment", describe_environment(profile), "done",
                  summary->is_done, "ranks", (json_int_t)profile->ranks, "seconds",
                  profile->seconds, "activities",
                  kf_make_json_numbers(summary->activities, KF_RUN_ACTIVITIES), "tracks",
                  timeline_rows, "balance",
                  describe_balance(profile, (kf_index_range){0, profile->stage_count}), "stages"));

    kf_describe_bottleneck(section, profile, summary);
    add_run_totals(section, profile, summary);
    kf_add_table_row(section, json_pack("[sssssssss]", "stage", "time", "rows in", "rows out",
                                        "shuffled", "spilled", "peak", "max/mean", "steps"));
    for (size_t i = 0; is_nonempty(part = get_subrange(profile->stage_count, MAX_STAGES, i)); i++)
        add_stage(section, profile, part);
    return section;
}
