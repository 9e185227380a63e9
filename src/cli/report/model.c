/* Helpers for the sections of runs and of scaling studies. Each takes ownership of its JSON
 * arguments. */
#include "cli/report/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *kf_allocate_or_exit(size_t size)
{
    void *block = malloc(size > 0 ? size : 1);
    if (!block) {
        fputs("keyfold: out of memory making the report\n", stderr);
        exit(1);
    }
    return block;
}

kf_run_summary kf_summarize_run(const kf_profile *profile)
{
    kf_run_summary summary = {.ranks = profile->ranks,
                              .hosts = profile->hosts,
                              .is_done = strcmp(profile->status, "done") == 0,
                              .is_oversubscribed = profile->oversubscribed_host != nullptr,
                              .seconds = profile->seconds,
                              .rows = profile->source_rows};
    double outside = profile->seconds;
    for (kf_metric i = 0; i <= KF_METRIC_WRITING; i++) {
        summary.activities[i] =
            kf_summarize_all_ranks(profile, i, (kf_index_range){0, profile->stage_count}).mean;
        outside -= summary.activities[i];
    }
    summary.activities[KF_OUTSIDE_STAGES] = fmax(outside, 0);
    return summary;
}

const char *kf_get_activity_name(size_t activity)
{
    return activity == KF_OUTSIDE_STAGES ? "work outside the stages" : kf_metric_names[activity];
}

json_t *kf_new_section(void)
{
    return json_pack("{s[] s[] s[]}", "notes", "metrics", "table");
}

void kf_set_headline(json_t *section, json_t *sentence)
{
    json_object_set_new(section, "headline", sentence);
}

void kf_add_finding(json_t *section, json_t *sentence)
{
    json_array_append_new(json_object_get(section, "notes"), sentence);
}

void kf_add_labeled_value(json_t *section, const char *label, json_t *value)
{
    json_array_append_new(json_object_get(section, "metrics"), json_pack("[so]", label, value));
}

void kf_add_table_row(json_t *section, json_t *row)
{
    json_array_append_new(json_object_get(section, "table"), row);
}

json_t *kf_make_json_numbers(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_real(values[i]));
    return array;
}
