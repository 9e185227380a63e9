/* The steps that only the command has, and lookup across them and the library's registry. */
#include "cli/steps.h"

#include "cli/scaling.h"

#include <assert.h>
#include <string.h>

static const kf_parameter global_options[] = {
    {"memory", "SIZE", KF_VALUE_SIZE, "each rank's budget, such as 512M or 4G"},
    {"scratch", "DIR", KF_VALUE_NAME, "the directory for spill files"},
    {"script", "FILE", KF_VALUE_NAME, "read the steps from a file, one per line"},
    {"explain", nullptr, KF_VALUE_FLAG, "show the stages and shuffles, and run nothing"},
    {"profile", "FILE.json", KF_VALUE_NAME, "record every rank's metrics, for `keyfold report`"},
    {"progress", nullptr, KF_VALUE_FLAG, "show progress from the start, not only in long runs"},
    {"quiet", nullptr, KF_VALUE_FLAG, "show neither progress nor notices"},
    {"help", nullptr, KF_VALUE_FLAG, "list the steps and the global options"},
    {"version", nullptr, KF_VALUE_FLAG, "show the version"},
    {},
};

const kf_step_spec kf_global_spec = {.name = "keyfold", .options = global_options};

const kf_step_spec kf_as_spec = {
    .name = "as",
    .kind = KF_STEP_TRANSFORM,
    .category = KF_CATEGORY_DATASETS,
    .operands = {{"name", "NAME", KF_VALUE_NAME}},
    .summary = "name the current dataset",
    .details = "Later steps take the name as their OTHER. However often it is used, the dataset "
               "is computed once.",
    .example = "read ages.csv then as ages then read salaries.csv then join ages",
};

const kf_step_spec kf_from_spec = {
    .name = "from",
    .kind = KF_STEP_TRANSFORM,
    .category = KF_CATEGORY_DATASETS,
    .operands = {{"name", "NAME", KF_VALUE_NAME}},
    .summary = "make a named dataset current",
    .example = "read goals.csv then as all then limit 1 then print then from all then count",
};

static const kf_choice scaling_choices[] = {
    {"strong", KF_SCALING_STRONG}, {"weak", KF_SCALING_WEAK}, {}};

static const kf_parameter report_options[] = {
    {"output", "FILE.html", KF_VALUE_NAME, "write a page; default: print a summary"},
    {"scaling", nullptr, KF_VALUE_CHOICE, "the kind of study; default: by the rows that were read",
     .choices = scaling_choices},
    {"note", "TEXT", KF_VALUE_NAME, "a line to show below the headline", .repeats = true},
    {},
};

const kf_step_spec kf_report_spec = {
    .name = "report",
    .kind = KF_STEP_COMMAND,
    .category = KF_CATEGORY_COMMANDS,
    .operands = {{"profiles", "PROFILE", KF_VALUE_INPUT_PATH, .repeats = true}},
    .options = report_options,
    .summary = "show the time breakdown of profiled runs",
    .details = "For one run it shows the plan, a timeline, the load balance and the bottleneck. "
               "For several it shows time, speed-up and efficiency against ranks.",
    .example = "report profile.json --output report.html",
};

static const kf_parameter help_options[] = {
    {"man", nullptr, KF_VALUE_FLAG, "print the man page, as roff"},
    {},
};

const kf_step_spec kf_help_spec = {
    .name = "help",
    .kind = KF_STEP_COMMAND,
    .category = KF_CATEGORY_COMMANDS,
    .operands = {{"step", "STEP", KF_VALUE_NAME, .is_optional = true}},
    .options = help_options,
    .summary = "show a step's options and an example",
    .example = "help join",
};

static const kf_step_spec *const cli_specs[] = {&kf_as_spec, &kf_from_spec, &kf_report_spec,
                                                &kf_help_spec, nullptr};

const kf_step_spec *kf_get_cli_step(size_t index)
{
    const kf_step_spec *spec;
    for (kf_step_category category = 0; category <= KF_CATEGORY_COMMANDS; category++) {
        for (size_t i = 0; (spec = kf_get_step_spec(i)); i++)
            if (spec->category == category && !spec->is_library_only && index-- == 0)
                return spec;
        for (size_t i = 0; (spec = cli_specs[i]); i++)
            if (spec->category == category && index-- == 0)
                return spec;
    }
    return nullptr;
}

const kf_step_spec *kf_find_cli_step(const char *name)
{
    for (size_t i = 0; cli_specs[i]; i++)
        if (strcmp(cli_specs[i]->name, name) == 0)
            return cli_specs[i];
    const kf_step_spec *spec = kf_find_step_spec(name);
    return spec && !spec->is_library_only ? spec : nullptr;
}

const kf_parameter *kf_get_cli_option(const kf_step_spec *spec, size_t index)
{
    for (const kf_parameter *option = spec->options; option && option->name; option++)
        if (!option->is_library_only && index-- == 0)
            return option;
    return nullptr;
}

size_t kf_count_options(const kf_step_spec *spec)
{
    size_t count = 0;
    while (spec->options && spec->options[count].name)
        count++;
    return count;
}

const kf_parameter *kf_find_option(const kf_step_spec *spec, const char *token, size_t size)
{
    if (size < 2 || strncmp(token, "--", 2) != 0)
        return nullptr;
    const kf_parameter *option;
    for (size_t i = 0; (option = kf_get_cli_option(spec, i)); i++)
        if (strlen(option->name) == size - 2 && memcmp(option->name, token + 2, size - 2) == 0)
            return option;
    return nullptr;
}

const kf_argument_value *kf_get_option(const kf_parsed_step *step, const char *token)
{
    static const kf_argument_value absent = {};
    const kf_parameter *option = kf_find_option(step->spec, token, strlen(token));
    assert(option);
    return step->options ? &step->options[option - step->spec->options] : &absent;
}

kf_placeholder kf_format_placeholder(const kf_parameter *parameter)
{
    kf_placeholder result;
    snprintf(result.text, sizeof result.text, "%s",
             parameter->placeholder ? parameter->placeholder : "");
    for (const kf_choice *choice = parameter->choices; choice && choice->name; choice++) {
        size_t size = strlen(result.text);
        snprintf(result.text + size, sizeof result.text - size, "%s%s", size > 0 ? "|" : "",
                 choice->name);
    }
    return result;
}
