/* Builds the plan, validates it, and then runs its actions sequentially.
 *
 * The executor reuses a dataset only within one action. Here all actions are known in advance, so
 * exactly the datasets that two actions would compute are cached, and each is unpersisted after its
 * last use. */
#include "cli/pipeline.h"

#include "cli/step_arguments.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* One for each step. */
typedef struct step_state {
    kf_rdd *rdd;                /* the dataset that this step built, if any */
    struct step_state *current; /* the step that built the dataset that is current after this one */
    struct step_state *inputs[2];                        /* the steps that built its inputs */
    const struct step_state *first_action, *last_action; /* that would compute it */
    char *output_path; /* the absolute path that it writes, if known */
    bool has_consumer; /* a later step uses it */
    bool is_eager;     /* computed just before its first action, which may replace its files */
    bool reads_earlier_output; /* so it cannot be validated in advance */
} step_state;

typedef struct pipeline {
    const kf_parsed_step *steps;
    step_state *states;
    size_t count;
    const kf_cli_context *cli;
    kf_argument *arguments; /* a buffer for those of any one step, and one more */
} pipeline;

bool kf_flush_output(FILE *out, kf_cli_error *error)
{
    errno = EIO; /* the fallback if an earlier write failed */
    if (fflush(out) == 0 && !ferror(out))
        return true;
    return kf_set_cli_error(error, KF_EIO, "cannot write to standard output: %s", strerror(errno));
}

/* Returns the canonical path, or nullptr if it cannot be resolved. The file need not exist. */
static char *resolve_path(const char *path)
{
    struct stat file_stat;
    if (lstat(path, &file_stat) == 0)
        return realpath(path, nullptr);
    char parent_copy[PATH_MAX], name_copy[PATH_MAX], directory[PATH_MAX], *resolved = nullptr;
    snprintf(parent_copy, sizeof parent_copy, "%s", path);
    snprintf(name_copy, sizeof name_copy, "%s", path);
    if (!realpath(dirname(parent_copy), directory) ||
        asprintf(&resolved, "%s/%s", strcmp(directory, "/") == 0 ? "" : directory,
                 basename(name_copy)) < 0)
        return nullptr;
    return resolved;
}

static bool contains_path(const char *outer, const char *inner)
{
    size_t size = strlen(outer);
    return strncmp(outer, inner, size) == 0 && (inner[size] == '\0' || inner[size] == '/');
}

static bool may_overlap(const char *output_path, const char *path)
{
    if (strcmp(path, "-") == 0)
        return false;
    char *input_path = path[0] == '@' || strpbrk(path, "*?[{") ? nullptr : resolve_path(path);
    bool overlaps = !input_path || !output_path || contains_path(input_path, output_path) ||
                    contains_path(output_path, input_path);
    free(input_path);
    return overlaps;
}

/* Returns the first step in [first, end) that may write what `reader` reads, or nullptr. */
static const step_state *find_writer(const pipeline *plan, size_t reader, size_t first, size_t end)
{
    const kf_parsed_step *step = &plan->steps[reader];
    const kf_argument_value *paths = &step->operands[0];
    kf_value_type value_type = step->spec->operands[0].value_type;
    if (value_type != KF_VALUE_INPUT_PATH && (value_type != KF_VALUE_DATASET || step->named))
        return nullptr;
    for (size_t index = first; index < end; index++) {
        bool writes = plan->steps[index].spec->operands[0].value_type == KF_VALUE_OUTPUT_PATH;
        for (size_t i = 0; writes && i < paths->count; i++)
            if (may_overlap(plan->states[index].output_path, paths->texts[i]))
                return &plan->states[index];
    }
    return nullptr;
}

static void build_step(pipeline *plan, size_t index)
{
    const kf_parsed_step *step = &plan->steps[index];
    kf_step_kind kind = step->spec->kind;
    step_state *state = &plan->states[index];
    step_state *named = step->named ? plan->states[step->named - plan->steps].current : nullptr;
    step_state *previous = index > 0 ? plan->states[index - 1].current : nullptr;
    state->current = step->spec == &kf_from_spec ? named : previous;
    if (step->spec == &kf_as_spec || step->spec == &kf_from_spec)
        return;
    if (kind == KF_STEP_TRANSFORM || kind == KF_STEP_ACTION) {
        state->inputs[0] = previous;
        state->inputs[1] = named;
    }

    kf_rdd *inputs[2] = {nullptr, nullptr};
    for (size_t side = 0; side < 2 && state->inputs[side]; side++) {
        inputs[side] = state->inputs[side]->rdd;
        state->inputs[side]->has_consumer = true;
        state->reads_earlier_output |= state->inputs[side]->reads_earlier_output;
    }
    state->reads_earlier_output |= find_writer(plan, index, 0, index) != nullptr;
    if (step->spec->operands[0].value_type == KF_VALUE_OUTPUT_PATH)
        state->output_path = resolve_path(step->operands[0].text);
    if (step->spec->operands[0].value_type == KF_VALUE_DATASET && !named)
        inputs[1] = kf_read(plan->cli->context, step->operands[0].text, nullptr);
    if (kind == KF_STEP_SOURCE || kind == KF_STEP_TRANSFORM) {
        size_t count = kf_convert_step_arguments(step, inputs[1], plan->arguments);
        state->rdd =
            kf_apply_step(plan->cli->context, step->spec->name, inputs[0], plan->arguments, count);
        state->current = state;
    }
}

/* A step must see its files as they are when the pipeline reaches it. If an action may replace them
 * before they are first needed, the step is computed before that action. */
static void schedule_before_overwrite(pipeline *plan, size_t index)
{
    step_state *state = &plan->states[index];
    size_t end = state->first_action ? (size_t)(state->first_action - plan->states) : 0;
    const step_state *writer = find_writer(plan, index, index + 1, end);
    while (writer && writer->rdd) /* a checkpoint, not an action */
        writer = find_writer(plan, index, (size_t)(writer - plan->states) + 1, end);
    if (writer) {
        state->first_action = writer;
        state->is_eager = true;
    }
}

/* Iterates backwards, so that a step's actions are known before they propagate to its inputs. A
 * cached step is computed only by its first action, so only that one propagates. */
static void cache_shared_datasets(pipeline *plan)
{
    for (size_t index = plan->count; index-- > 0;) {
        step_state *state = &plan->states[index];
        const kf_step_spec *spec = plan->steps[index].spec;
        schedule_before_overwrite(plan, index);
        if (state->first_action != state->last_action && !spec->is_cheap)
            kf_cache(state->rdd);
        const step_state *action = spec->kind == KF_STEP_ACTION ? state : state->first_action;
        for (size_t side = 0; action && side < 2 && state->inputs[side]; side++) {
            step_state *input = state->inputs[side];
            if (!input->first_action || action < input->first_action)
                input->first_action = action;
            if (!input->last_action || action > input->last_action)
                input->last_action = action;
        }
    }
}

/* Detects errors in later steps, such as a misspelled field, before the first action runs. That
 * action validates its own steps. */
static kf_status validate_later_steps(const pipeline *plan)
{
    bool is_past_first_action = false;
    kf_status status = KF_OK;
    for (size_t index = 0; index < plan->count && status == KF_OK; index++) {
        const step_state *state = &plan->states[index];
        bool is_action = plan->steps[index].spec->kind == KF_STEP_ACTION;
        bool is_unused = state->rdd && !state->has_consumer;
        if (!state->reads_earlier_output && (is_unused || (is_action && is_past_first_action)))
            status = kf_check(state->current->rdd);
        is_past_first_action |= is_action;
    }
    return status;
}

static kf_status compute_eager_steps(const pipeline *plan, const step_state *action)
{
    kf_status status = KF_OK;
    uint64_t count = 0;
    for (const step_state *earlier = plan->states; earlier < action && status == KF_OK; earlier++)
        if (earlier->is_eager && earlier->first_action == action)
            status = kf_count(earlier->rdd, &count);
    return status;
}

static kf_status call_action(const pipeline *plan, const kf_parsed_step *step, kf_rdd *input)
{
    const kf_cli_context *cli = plan->cli;
    size_t count = kf_convert_step_arguments(step, nullptr, plan->arguments);
    if (cli->shows_tables && strcmp(step->spec->name, "print") == 0 &&
        !kf_get_option(step, "--format")->text)
        plan->arguments[count++] = (kf_argument){"format", KF_ARGUMENT_TEXT, {.text = "table"}};
    return kf_run_action(cli->context, step->spec->name, input, plan->arguments, count,
                         &(kf_action_output){.file = cli->out});
}

static kf_status run_action(const pipeline *plan, size_t index)
{
    const kf_parsed_step *step = &plan->steps[index];
    const kf_cli_context *cli = plan->cli;
    const step_state *state = &plan->states[index];
    kf_status status = cli->is_explain ? KF_OK : compute_eager_steps(plan, state);
    if (status != KF_OK)
        return status;
    if (!cli->is_explain || !state->reads_earlier_output)
        status = call_action(plan, step, state->current ? state->current->rdd : nullptr);
    else if (kf_rank(cli->context) == 0)
        fprintf(cli->out, "%s: its plan depends on files that an earlier step writes\n",
                step->spec->name);
    if (status != KF_OK)
        return status;

    for (const step_state *earlier = plan->states; earlier < state; earlier++)
        if (earlier->last_action == state && earlier->first_action != state)
            kf_unpersist(earlier->rdd);
    kf_cli_error error = {KF_OK, ""};
    kf_flush_output(cli->out, &error);
    return kf_share_status(cli->context, error.status, error.message);
}

void kf_run_pipeline(const kf_command *command, const kf_cli_context *cli)
{
    size_t max_argument_count = 0;
    for (size_t index = 0; index < command->count; index++) {
        size_t count = kf_count_step_arguments(&command->steps[index]);
        max_argument_count = count > max_argument_count ? count : max_argument_count;
    }
    pipeline plan = {command->steps, calloc(command->count, sizeof(step_state)), command->count,
                     cli, calloc(max_argument_count + 1, sizeof(kf_argument))};
    bool is_allocated = plan.states && plan.arguments;
    kf_status status =
        kf_share_status(cli->context, is_allocated ? KF_OK : KF_ENOMEM, "out of memory");
    if (status != KF_OK || !is_allocated) {
        free(plan.states);
        free(plan.arguments);
        return;
    }
    for (size_t index = 0; index < plan.count; index++)
        build_step(&plan, index);
    cache_shared_datasets(&plan);
    status = validate_later_steps(&plan);
    for (size_t index = 0; index < plan.count && status == KF_OK; index++)
        if (plan.steps[index].spec->kind == KF_STEP_ACTION ||
            plan.steps[index].spec->kind == KF_STEP_COMMAND)
            status = run_action(&plan, index);
    for (size_t index = 0; index < plan.count; index++)
        free(plan.states[index].output_path);
    free(plan.states);
    free(plan.arguments);
}
