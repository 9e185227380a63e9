/* The report's model, as JSON: formatted sentences and tables, and metrics to plot. The text
 * summary and the HTML page both render it, so they are consistent.
 *
 * A *section* has a "headline", "notes" (sentences), "metrics" (pairs of a label and a value) and a
 * "table" (rows of strings, the first being the header). Jansson allocates with
 * kf_allocate_or_exit(), so its calls need no checks. */
#ifndef KF_CLI_REPORT_MODEL_H
#define KF_CLI_REPORT_MODEL_H

#include "cli/report/profile.h"
#include "cli/scaling.h"

enum {
    KF_OUTSIDE_STAGES = KF_STAGE_ACTIVITIES,
    KF_RUN_ACTIVITIES
};

/* What a scaling study needs from one run. */
typedef struct kf_run_summary {
    size_t ranks, hosts;
    bool is_done, is_oversubscribed;
    double seconds;
    double activities[KF_RUN_ACTIVITIES]; /* seconds, averaged over the ranks */
    double rows;                          /* that its sources gave */
} kf_run_summary;

/* A report has no MPI state and no data to lose, so it exits if memory runs out. */
void *kf_allocate_or_exit(size_t size);

kf_run_summary kf_summarize_run(const kf_profile *profile);

/* "computing", or "work outside the stages". */
const char *kf_get_activity_name(size_t activity);

/* A new, empty section. */
json_t *kf_new_section(void);
void kf_set_headline(json_t *section, json_t *sentence);
void kf_add_finding(json_t *section, json_t *sentence);
void kf_add_labeled_value(json_t *section, const char *label, json_t *value);
void kf_add_table_row(json_t *section, json_t *row);
json_t *kf_make_json_numbers(const double *values, size_t count);

/* Sets the section's headline and findings to describe the run's bottleneck. */
void kf_describe_bottleneck(json_t *section, const kf_profile *profile,
                            const kf_run_summary *summary);

/* Whether two recorded commands have the same steps, apart from paths, numbers and global options;
 * or, if they have no steps, the same program. */
bool kf_is_same_pipeline(const char *command, const char *other_command);

/* Each returns a new section. `runs` has the section of each summary. */
json_t *kf_describe_run(const kf_profile *profile, const kf_run_summary *summary);
json_t *kf_describe_study(const json_t *runs, const kf_run_summary *summaries, kf_scaling scaling);

/* These take {"runs": [section...], "study": section or null}. */
void kf_print_summary(const json_t *model, FILE *file);
bool kf_write_page(const json_t *model, const char *path, kf_cli_error *error);

static inline const char *kf_get_plural_suffix(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
