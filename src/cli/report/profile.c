/* Reads a profile and validates all of it, so that the report needs no further checks. */
#include "cli/report/profile.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int NEWEST_FORMAT = 1;

const char *const kf_metric_names[KF_STORED_METRIC_COUNT] = {
    "reading", "computing", "exchanging", "waiting",        "writing",       "start",
    "end",     "rows_in",   "rows_out",   "shuffled_bytes", "spilled_bytes", "peak_memory",
};

static bool fail_corrupt_profile(const kf_profile *profile, kf_cli_error *error, const char *reason)
{
    return kf_set_cli_error(error, KF_EDATA, "the profile %s is damaged: %s", profile->path,
                            reason);
}

static bool is_valid_metric(double value)
{
    return value >= 0 && value < 0x1p64;
}

static bool parse_file(kf_profile *profile, kf_cli_error *error)
{
    const char *path = profile->path;
    FILE *file = fopen(path, "rb");
    json_error_t json_error;
    profile->root = file ? json_loadf(file, 0, &json_error) : nullptr;
    if (!file || ferror(file))
        kf_set_cli_error(error, KF_EIO, "cannot read the profile %s: %s", path, strerror(errno));
    else if (!profile->root && json_error_code(&json_error) == json_error_premature_end_of_input)
        fail_corrupt_profile(profile, error, "it ends too early");
    else if (!profile->root)
        kf_set_cli_error(error, KF_EDATA, "%s is not a profile, or is damaged: line %d is not JSON",
                         path, json_error.line);
    if (file)
        fclose(file);
    return error->status == KF_OK;
}

static bool check_format(const kf_profile *profile, kf_cli_error *error)
{
    json_int_t format = json_integer_value(json_object_get(profile->root, "keyfold_profile"));
    if (format < 1)
        return kf_set_cli_error(error, KF_EDATA, "%s is not a profile; make one with --profile",
                                profile->path);
    if (format > NEWEST_FORMAT)
        return kf_set_cli_error(error, KF_EDATA,
                                "the profile %s has format %" JSON_INTEGER_FORMAT
                                ", which needs a newer keyfold",
                                profile->path, format);
    return true;
}

static bool read_hosts(kf_profile *profile, const json_t *hosts, kf_cli_error *error)
{
    size_t listed_ranks = 0;
    profile->hosts = json_array_size(hosts);
    for (size_t i = 0; i < profile->hosts; i++) {
        const char *name = nullptr;
        int cores = 0;
        json_t *ranks = nullptr;
        if (json_unpack(json_array_get(hosts, i), "{ss si so}", "name", &name, "usable_cores",
                        &cores, "ranks", &ranks) != 0 ||
            cores < 1)
            return fail_corrupt_profile(profile, error,
                                        "a host lacks its name, usable_cores or ranks");
        size_t count = json_array_size(ranks);
        if (i == 0)
            profile->first_host = name;
        if (count > (size_t)cores && !profile->oversubscribed_host) {
            profile->oversubscribed_host = name;
            profile->oversubscribed_ranks = count;
            profile->oversubscribed_cores = (size_t)cores;
        }
        profile->usable_cores += (size_t)cores;
        listed_ranks += count;
    }
    if (listed_ranks == 0 || listed_ranks != profile->ranks)
        return fail_corrupt_profile(profile, error, "its hosts do not add up to its ranks");
    return true;
}

static bool has_valid_metrics(const json_t *array, size_t count)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *value = json_array_get(array, i);
        if (!json_is_number(value) || !is_valid_metric(json_number_value(value)))
            return false;
    }
    return json_array_size(array) == count;
}

static bool read_stages(kf_profile *profile, const json_t *stages, kf_cli_error *error)
{
    if (!json_is_array(stages))
        return fail_corrupt_profile(profile, error, "its stages are not a list");
    profile->stage_count = json_array_size(stages);
    profile->stages = calloc(profile->stage_count + 1, sizeof *profile->stages);
    if (!profile->stages)
        return kf_set_cli_error(error, KF_ENOMEM, "out of memory reading %s", profile->path);
    for (size_t i = 0; i < profile->stage_count; i++) {
        const json_t *object = json_array_get(stages, i);
        kf_profiled_stage *stage = &profile->stages[i];
        stage->name = json_string_value(json_object_get(object, "name"));
        const char *invalid_member = stage->name ? nullptr : "name";
        for (size_t metric = 0; metric < KF_STORED_METRIC_COUNT && !invalid_member; metric++) {
            stage->metrics[metric] = json_object_get(object, kf_metric_names[metric]);
            if (!has_valid_metrics(stage->metrics[metric], profile->ranks))
                invalid_member = kf_metric_names[metric];
        }
        if (invalid_member) {
            char reason[100];
            snprintf(reason, sizeof reason, "\"%s\" of stage %zu is missing or wrong",
                     invalid_member, i + 1);
            return fail_corrupt_profile(profile, error, reason);
        }
    }
    return true;
}

static bool is_source_stage(const char *name)
{
    static const char *const prefixes[] = {"read ",          "range ",       "generate ",
                                           "parallelize ",   "from-arrays ", "union of (read ",
                                           "union of (range"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* "source_rows" is optional. Without it, the stages' names tell which begin at a source. */
static bool read_source_rows(kf_profile *profile, kf_cli_error *error)
{
    const json_t *rows = json_object_get(profile->root, "source_rows");
    if (rows && !(json_is_number(rows) && is_valid_metric(json_number_value(rows))))
        return fail_corrupt_profile(profile, error, "its source_rows is not a count");
    profile->source_rows = json_number_value(rows);
    for (size_t i = 0; !rows && i < profile->stage_count; i++)
        if (i == 0 || is_source_stage(profile->stages[i].name))
            profile->source_rows +=
                kf_summarize_all_ranks(profile, KF_METRIC_ROWS_IN, (kf_index_range){i, i + 1}).sum;
    return true;
}

bool kf_profile_load(kf_profile *profile, const char *path, kf_cli_error *error)
{
    *profile = (kf_profile){.path = path};
    if (!parse_file(profile, error) || !check_format(profile, error))
        return false;
    json_error_t json_error;
    json_int_t ranks = 0;
    json_t *hosts = nullptr, *stages = nullptr;
    if (json_unpack_ex(profile->root, &json_error, 0, "{ss ss ss sI sF sF s{ss ss ss} so so}",
                       "command", &profile->command, "status", &profile->status, "error",
                       &profile->error, "ranks", &ranks, "seconds", &profile->seconds,
                       "memory_budget", &profile->memory_budget, "versions", "keyfold",
                       &profile->keyfold_version, "mpi", &profile->mpi_version, "hdf5",
                       &profile->hdf5_version, "hosts", &hosts, "stages", &stages) != 0)
        return fail_corrupt_profile(profile, error, json_error.text);
    if (profile->seconds < 1e-9 || !is_valid_metric(profile->seconds) ||
        !is_valid_metric(profile->memory_budget))
        return fail_corrupt_profile(profile, error,
                                    "its seconds or its memory_budget cannot be right");
    profile->ranks = (size_t)ranks;
    profile->simulation = json_string_value(json_object_get(profile->root, "simulation"));
    return read_hosts(profile, hosts, error) && read_stages(profile, stages, error) &&
           read_source_rows(profile, error);
}

void kf_profile_free(kf_profile *profile)
{
    json_decref(profile->root);
    free(profile->stages);
}

static double get_stored_metric(const kf_profiled_stage *stage, size_t metric, size_t rank)
{
    return json_number_value(json_array_get(stage->metrics[metric], rank));
}

static double combine_stage_metrics(const kf_profile *profile, kf_metric metric,
                                    kf_index_range stages, size_t rank)
{
    double result = 0;
    for (size_t i = stages.first; i < stages.end; i++) {
        const kf_profiled_stage *stage = &profile->stages[i];
        if (metric == KF_METRIC_START)
            return get_stored_metric(stage, metric, rank);
        if (metric == KF_METRIC_END || metric == KF_METRIC_PEAK_MEMORY)
            result = fmax(result, get_stored_metric(stage, metric, rank));
        else if (metric != KF_METRIC_BUSY)
            result += get_stored_metric(stage, metric, rank);
        else
            for (size_t activity = 0; activity < KF_STAGE_ACTIVITIES; activity++)
                result +=
                    activity == KF_METRIC_WAITING ? 0 : get_stored_metric(stage, activity, rank);
    }
    return result;
}

kf_summary_statistics kf_summarize_metric(const kf_profile *profile, kf_metric metric,
                                          kf_index_range stages, kf_index_range ranks)
{
    kf_summary_statistics statistics = {.min = INFINITY, .max_rank = ranks.first};
    for (size_t rank = ranks.first; rank < ranks.end; rank++) {
        double value = combine_stage_metrics(profile, metric, stages, rank);
        if (value > statistics.max) {
            statistics.max = value;
            statistics.max_rank = rank;
        }
        statistics.min = fmin(statistics.min, value);
        statistics.sum += value;
    }
    statistics.mean = statistics.sum / (double)(ranks.end - ranks.first);
    return statistics;
}

kf_summary_statistics kf_summarize_all_ranks(const kf_profile *profile, kf_metric metric,
                                             kf_index_range stages)
{
    return kf_summarize_metric(profile, metric, stages, (kf_index_range){0, profile->ranks});
}
