/* Converts profiles to an HTML page or a text summary, with one profile in memory at a time. */
#include "cli/report/report.h"

#include "cli/report/model.h"

#include <stdlib.h>

static void mark_simulated(json_t *section, const char *description)
{
    const char *headline = json_string_value(json_object_get(section, "headline"));
    kf_set_headline(section, json_sprintf("Simulated, not measured. %s", headline));
    json_array_insert_new(json_object_get(section, "notes"), 0, json_string(description));
    json_object_set_new(section, "simulation", json_string(description));
}

/* A study is simulated if any of its runs is. */
static json_t *describe_study(const json_t *runs, const kf_run_summary *summaries,
                              kf_scaling scaling)
{
    json_t *section = kf_describe_study(runs, summaries, scaling);
    const json_t *description = nullptr;
    for (size_t i = 0; i < json_array_size(runs) && !description; i++)
        description = json_object_get(json_array_get(runs, i), "simulation");
    if (description)
        mark_simulated(section, json_string_value(description));
    return section;
}

static bool describe_runs(const kf_argument_value *paths, json_t *runs, kf_run_summary *summaries,
                          kf_cli_error *error)
{
    bool ok = true;
    for (size_t i = 0; i < paths->count && ok; i++) {
        kf_profile profile;
        ok = kf_profile_load(&profile, paths->texts[i], error);
        if (ok) {
            summaries[i] = kf_summarize_run(&profile);
            json_t *section = kf_describe_run(&profile, &summaries[i]);
            if (profile.simulation)
                mark_simulated(section, profile.simulation);
            json_array_append_new(runs, section);
        }
        kf_profile_free(&profile);
    }
    return ok;
}

static bool add_user_notes(json_t *model, const kf_argument_value *notes, kf_cli_error *error)
{
    json_t *section = json_object_get(model, "study");
    if (json_is_null(section))
        section = json_array_get(json_object_get(model, "runs"), 0);
    for (size_t i = 0; i < notes->count; i++) {
        json_t *note = json_string(notes->texts[i]);
        if (!note)
            return kf_set_cli_error(error, KF_EUSAGE, "the text of --note is not UTF-8");
        kf_add_finding(section, note);
    }
    return true;
}

bool kf_run_report(const kf_parsed_step *step, FILE *out, kf_cli_error *error)
{
    json_set_alloc_funcs(kf_allocate_or_exit, free);
    const kf_argument_value *paths = &step->operands[0],
                            *scaling_option = kf_get_option(step, "--scaling");
    const char *output = kf_get_option(step, "--output")->text;
    kf_run_summary *summaries = kf_allocate_or_exit(paths->count * sizeof *summaries);
    json_t *runs = json_array(), *model = json_pack("{so sn}", "runs", runs, "study");

    bool ok = describe_runs(paths, runs, summaries, error);
    if (ok && paths->count > 1) {
        kf_scaling scaling =
            scaling_option->text ? (kf_scaling)scaling_option->number : KF_SCALING_BY_ROWS;
        json_object_set_new(model, "study", describe_study(runs, summaries, scaling));
    }
    ok = ok && add_user_notes(model, kf_get_option(step, "--note"), error);
    if (ok && output)
        ok = kf_write_page(model, output, error);
    else if (ok)
        kf_print_summary(model, out);
    json_decref(model);
    free(summaries);
    return ok;
}
