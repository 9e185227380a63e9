/* The scaling study of several runs: a point for each rank count, and its efficiency.
 *
 * Strong and weak scaling differ only in the ideal time, so everything derives from that. The
 * headline uses the points that are not oversubscribed, if there are two. */
#include "cli/report/model.h"

#include "cli/units.h"

#include <math.h>
#include <stdlib.h>

typedef struct point {
    kf_run_summary median;
    size_t runs;
    double fastest, slowest;
    double ideal, efficiency, speedup;
} point;

typedef struct study {
    point *points;
    size_t count;
    bool is_weak;
} study;

/* Unfinished runs sort last. */
static int compare_runs(const void *left, const void *right)
{
    const kf_run_summary *a = left, *b = right;
    if (a->is_done != b->is_done)
        return a->is_done ? -1 : 1;
    if (a->ranks != b->ranks)
        return a->ranks < b->ranks ? -1 : 1;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static point compute_point(const kf_run_summary *sorted, size_t count)
{
    const kf_run_summary *lower = &sorted[(count - 1) / 2], *upper = &sorted[count / 2];
    point result = {.median = *lower,
                    .runs = count,
                    .fastest = sorted[0].seconds,
                    .slowest = sorted[count - 1].seconds};
    result.median.seconds = (lower->seconds + upper->seconds) / 2;
    for (size_t i = 0; i < KF_RUN_ACTIVITIES; i++)
        result.median.activities[i] = (lower->activities[i] + upper->activities[i]) / 2;
    for (size_t i = 0; i < count; i++)
        result.median.is_oversubscribed |= sorted[i].is_oversubscribed;
    return result;
}

static void compute_points(study *self, const kf_run_summary *sorted, size_t count)
{
    for (size_t first = 0, end = 0; first < count && sorted[first].is_done; first = end) {
        while (end < count && sorted[end].is_done && sorted[end].ranks == sorted[first].ranks)
            end++;
        self->points[self->count++] = compute_point(sorted + first, end - first);
    }
}

/* The run's rank count divided by that of the first point. */
static double get_rank_ratio(const study *self, const kf_run_summary *run)
{
    return (double)run->ranks / (double)self->points[0].median.ranks;
}

static void compute_efficiency(study *self, kf_scaling scaling)
{
    const kf_run_summary *first = &self->points[0].median,
                         *last = &self->points[self->count - 1].median;
    self->is_weak = scaling == KF_SCALING_BY_ROWS
                        ? last->rows > first->rows * sqrt(get_rank_ratio(self, last))
                        : scaling == KF_SCALING_WEAK;
    for (point *current = self->points; current < self->points + self->count; current++) {
        current->ideal =
            first->seconds / (self->is_weak ? 1 : get_rank_ratio(self, &current->median));
        current->efficiency = current->ideal / current->median.seconds;
        current->speedup = current->efficiency * get_rank_ratio(self, &current->median);
    }
}

/* Returns the activity that exceeds its part of the ideal time by the most seconds. */
static size_t find_largest_overhead(const study *self, const point *current)
{
    const kf_run_summary *first = &self->points[0].median;
    size_t worst = 0;
    double max_overhead = -INFINITY;
    for (size_t i = 0; i < KF_RUN_ACTIVITIES; i++) {
        double overhead =
            current->median.activities[i] - first->activities[i] * current->ideal / first->seconds;
        if (overhead > max_overhead) {
            max_overhead = overhead;
            worst = i;
        }
    }
    return worst;
}

/* A weak study's is relative to an estimate: the time that the fewest ranks would need for the
 * larger input. */
static const char *get_speedup_label(const study *self)
{
    return self->is_weak ? "scaled speed-up" : "speed-up";
}

static void describe_scaling(json_t *section, const study *self)
{
    const point *first = self->points, *last = first + self->count - 1;
    if (self->count == 1) {
        kf_set_headline(
            section, json_sprintf("%zu run%s on %zu rank%s: the median is %s, the fastest %s and "
                                  "the slowest %s.",
                                  first->runs, kf_get_plural_suffix(first->runs),
                                  first->median.ranks, kf_get_plural_suffix(first->median.ranks),
                                  kf_format_seconds(first->median.seconds).text,
                                  kf_format_seconds(first->fastest).text,
                                  kf_format_seconds(first->slowest).text));
        return;
    }
    const point *top = last;
    while (top > first && top->median.is_oversubscribed)
        top--;
    top = top > first ? top : last;
    kf_set_headline(section,
                    json_sprintf("%s scaling from %zu to %zu%s ranks: a %s of %.2f×, and an "
                                 "efficiency of %.0f%%.",
                                 self->is_weak ? "Weak" : "Strong", first->median.ranks,
                                 top->median.ranks, top->median.is_oversubscribed ? "*" : "",
                                 get_speedup_label(self), top->speedup, top->efficiency * 100));
    if (top->efficiency < 0.95)
        kf_add_finding(section,
                       json_sprintf("On %zu ranks, the largest loss against the ideal is in %s.",
                                    top->median.ranks,
                                    kf_get_activity_name(find_largest_overhead(self, top))));
}

static void add_caveats(json_t *section, const study *self, const kf_run_summary *runs,
                        size_t count)
{
    bool any_oversubscribed = false, any_row_mismatch = false;
    for (const kf_run_summary *run = runs; run < runs + count; run++) {
        if (!run->is_done)
            continue;
        double expected =
            self->points[0].median.rows * (self->is_weak ? get_rank_ratio(self, run) : 1);
        any_row_mismatch |= fabs(run->rows - expected) > expected / 10;
        any_oversubscribed |= run->is_oversubscribed;
    }
    if (any_oversubscribed)
        kf_add_finding(section, json_string("* marks more ranks than cores. Such a point shows the "
                                            "cost of sharing cores, not scaling."));
    if (any_row_mismatch)
        kf_add_finding(
            section, json_sprintf("These runs may not be comparable: their rows %s.",
                                  self->is_weak ? "do not grow in step with the ranks" : "differ"));
}

static void add_point(json_t *section, const point *current)
{
    const kf_run_summary *median = &current->median;
    json_t *label = json_sprintf("%zu%s", median->ranks, median->is_oversubscribed ? "*" : "");
    kf_add_table_row(
        section,
        json_pack("[O o o s s s s o o]", label, json_sprintf("%zu", median->hosts),
                  json_sprintf("%zu", current->runs), kf_format_rows(median->rows).text,
                  kf_format_seconds(median->seconds).text, kf_format_seconds(current->fastest).text,
                  kf_format_seconds(current->slowest).text, json_sprintf("%.2f×", current->speedup),
                  json_sprintf("%.0f%%", current->efficiency * 100)));
    json_array_append_new(json_object_get(section, "points"),
                          json_pack("{so sI sb sf sf sf sf sf sf so}", "label", label, "ranks",
                                    (json_int_t)median->ranks, "oversubscribed",
                                    median->is_oversubscribed, "seconds", median->seconds,
                                    "fastest", current->fastest, "slowest", current->slowest,
                                    "ideal", current->ideal, "speedup", current->speedup,
                                    "efficiency", current->efficiency, "activities",
                                    kf_make_json_numbers(median->activities, KF_RUN_ACTIVITIES)));
}

static const char *get_run_text(const json_t *runs, size_t index, const char *member)
{
    return json_string_value(json_object_get(json_array_get(runs, index), member));
}

/* Adds a note, and returns true, if two finished runs have different pipelines. */
static bool report_pipeline_mismatch(json_t *section, const json_t *runs,
                                     const kf_run_summary *summaries)
{
    size_t count = json_array_size(runs), first = 0;
    while (first < count && !summaries[first].is_done)
        first++;
    for (size_t i = first + 1; i < count; i++) {
        if (summaries[i].is_done && !kf_is_same_pipeline(get_run_text(runs, first, "command"),
                                                         get_run_text(runs, i, "command"))) {
            kf_add_finding(section, json_sprintf("%s and %s ran different pipelines.",
                                                 get_run_text(runs, first, "name"),
                                                 get_run_text(runs, i, "name")));
            return true;
        }
    }
    return false;
}

static json_t *build_study_section(study *self, const json_t *runs, const kf_run_summary *summaries,
                                   kf_scaling scaling)
{
    size_t count = json_array_size(runs);
    json_t *section = kf_new_section();
    json_object_set_new(section, "points", json_array());
    if (report_pipeline_mismatch(section, runs, summaries) && scaling == KF_SCALING_BY_ROWS) {
        kf_set_headline(section, json_sprintf("These %zu runs are not one study.", count));
        kf_add_finding(
            section,
            json_string("To compare them anyway, give --scaling strong or --scaling weak."));
        self->count = 0;
    } else if (self->count == 0) {
        kf_set_headline(section, json_sprintf("None of these %zu runs finished.", count));
    } else {
        compute_efficiency(self, scaling);
        describe_scaling(section, self);
        add_caveats(section, self, summaries, count);
    }
    kf_add_table_row(section,
                     json_pack("[sssssssss]", "ranks", "hosts", "runs", "rows", "median", "fastest",
                               "slowest", get_speedup_label(self), "efficiency"));
    for (size_t i = 0; i < self->count; i++)
        add_point(section, &self->points[i]);
    for (size_t i = 0; i < count; i++) {
        if (!summaries[i].is_done)
            kf_add_finding(section,
                           json_sprintf("%s, on %zu rank%s, did not finish and is left out.",
                                        get_run_text(runs, i, "name"), summaries[i].ranks,
                                        kf_get_plural_suffix(summaries[i].ranks)));
    }
    json_object_set_new(section, "weak", json_boolean(self->is_weak));
    return section;
}

json_t *kf_describe_study(const json_t *runs, const kf_run_summary *summaries, kf_scaling scaling)
{
    size_t count = json_array_size(runs);
    kf_run_summary *sorted = kf_allocate_or_exit(count * sizeof *sorted);
    study self = {.points = kf_allocate_or_exit(count * sizeof *self.points)};
    for (size_t i = 0; i < count; i++)
        sorted[i] = summaries[i];
    qsort(sorted, count, sizeof *sorted, compare_runs);
    compute_points(&self, sorted, count);
    json_t *section = build_study_section(&self, runs, summaries, scaling);
    free(sorted);
    free(self.points);
    return section;
}
