/* Calls by name: converts named arguments to a step's argument struct, and calls the step. */
#include "plan/context.h"
#include "plan/step.h"

#include <stdlib.h>
#include <string.h>

typedef struct step_call {
    kf_arena arena;
    const kf_step_definition *step;
    char *members; /* the step's argument struct */
    kf_rdd *other;
} step_call;

kf_argument_type kf_get_argument_type(kf_value_type value_type)
{
    switch (value_type) {
    case KF_VALUE_FLAG:
        return KF_ARGUMENT_BOOL;
    case KF_VALUE_COUNT:
    case KF_VALUE_POSITIVE:
    case KF_VALUE_SIZE:
        return KF_ARGUMENT_INTEGER;
    case KF_VALUE_FRACTION:
        return KF_ARGUMENT_REAL;
    case KF_VALUE_DATASET:
        return KF_ARGUMENT_DATASET;
    default:
        return KF_ARGUMENT_TEXT;
    }
}

static kf_status reject_argument(step_call *call, const char *name, const char *reason)
{
    return kf_fail(call->arena.env, KF_EUSAGE, "%s: the argument \"%.200s\" %s",
                   call->step->spec.name, name, reason);
}

static kf_status reject_choice(step_call *call, const kf_parameter *parameter, const char *text)
{
    const char *names = "";
    for (const kf_choice *choice = parameter->choices; names && choice->name; choice++)
        names = kf_arena_printf(&call->arena, "%s%s%s", names, *names ? "|" : "", choice->name);
    if (!names)
        return KF_ENOMEM;
    return kf_fail(call->arena.env, KF_EUSAGE, "%s: the argument \"%s\" must be %s, not \"%.200s\"",
                   call->step->spec.name, parameter->name, names, text);
}

static kf_status validate_argument(step_call *call, const kf_parameter *parameter,
                                   const kf_argument *argument)
{
    static const char *const type_errors[] = {[KF_ARGUMENT_TEXT] = "must be text",
                                              [KF_ARGUMENT_BOOL] = "must be a boolean",
                                              [KF_ARGUMENT_INTEGER] = "must be an integer",
                                              [KF_ARGUMENT_REAL] = "must be a real number",
                                              [KF_ARGUMENT_DATASET] = "must be a dataset"};
    kf_value_type value_type = parameter->value_type;
    kf_argument_type type = kf_get_argument_type(value_type);
    if (argument->type != type || (type == KF_ARGUMENT_TEXT && !argument->value.text) ||
        (type == KF_ARGUMENT_DATASET && !argument->value.dataset))
        return reject_argument(call, parameter->name, type_errors[type]);
    if (type == KF_ARGUMENT_TEXT && value_type != KF_VALUE_TEXT && !*argument->value.text)
        return reject_argument(call, parameter->name, "must not be empty");
    if (type == KF_ARGUMENT_INTEGER && value_type != KF_VALUE_COUNT && argument->value.integer == 0)
        return reject_argument(call, parameter->name, "must be at least 1");
    if (value_type == KF_VALUE_CHOICE && !kf_find_choice(parameter, argument->value.text))
        return reject_choice(call, parameter, argument->value.text);
    return KF_OK;
}

/* Stores an argument of a parameter whose member holds one value. */
static void store_scalar(step_call *call, const kf_parameter *parameter,
                         const kf_argument *argument)
{
    void *member = call->members + parameter->member_offset;
    const kf_choice *choice =
        parameter->choices ? kf_find_choice(parameter, argument->value.text) : nullptr;
    if (parameter->member_type == KF_MEMBER_NONE)
        call->other = argument->value.dataset;
    else if (parameter->member_type == KF_MEMBER_STRING)
        *(const char **)member = argument->value.text;
    else if (parameter->member_type == KF_MEMBER_BOOL)
        *(bool *)member = choice ? choice->value != 0 : argument->value.boolean;
    else if (choice)
        *(int *)member = choice->value;
    else
        memcpy(member, &argument->value, sizeof(uint64_t));
}

static void store_default(step_call *call, const kf_parameter *parameter)
{
    kf_argument argument = {.value.text = parameter->default_value};
    if (parameter->member_type == KF_MEMBER_INTEGER)
        argument.value.integer = strtoull(parameter->default_value, nullptr, 10);
    else if (parameter->member_type == KF_MEMBER_REAL)
        argument.value.real = strtod(parameter->default_value, nullptr);
    store_scalar(call, parameter, &argument);
}

/* Stores the texts of a parameter that repeats: as a list, or joined by commas. */
static kf_status store_repeated(step_call *call, const kf_parameter *parameter,
                                kf_string_list texts)
{
    void *member = call->members + parameter->member_offset;
    if (parameter->member_type == KF_MEMBER_STRING_LIST) {
        memcpy(member, &texts, sizeof texts);
        return KF_OK;
    }
    size_t size = 1;
    for (size_t i = 0; i < texts.count; i++)
        size += strlen(texts.items[i]) + 2;
    char *end = kf_arena_array(&call->arena, size, 1);
    if (!end)
        return KF_ENOMEM;
    *(const char **)member = end;
    for (size_t i = 0; i < texts.count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), texts.items[i]);
    return KF_OK;
}

static kf_status bind_parameter(step_call *call, const kf_parameter *parameter,
                                const kf_argument *arguments, size_t argument_count)
{
    bool is_list = parameter->repeats || parameter->member_type == KF_MEMBER_STRING_LIST;
    const char **texts = nullptr;
    if (is_list && !(texts = kf_arena_array(&call->arena, argument_count + 1, sizeof *texts)))
        return KF_ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < argument_count; i++) {
        if (strcmp(arguments[i].name, parameter->name) != 0)
            continue;
        if (count > 0 && !parameter->repeats)
            return reject_argument(call, parameter->name, "is given twice");
        KF_TRY(validate_argument(call, parameter, &arguments[i]));
        if (is_list)
            texts[count] = arguments[i].value.text;
        else
            store_scalar(call, parameter, &arguments[i]);
        count++;
    }
    if (count > 0)
        return is_list ? store_repeated(call, parameter, (kf_string_list){texts, count}) : KF_OK;
    if (kf_is_required_parameter(&call->step->spec, parameter))
        return reject_argument(call, parameter->name, "is missing");
    if (parameter->default_value)
        store_default(call, parameter);
    return KF_OK;
}

static bool has_parameter(const kf_step_spec *spec, const char *name)
{
    const kf_parameter *parameter;
    for (size_t i = 0; (parameter = kf_get_step_parameter(spec, i)); i++)
        if (strcmp(parameter->name, name) == 0)
            return true;
    return false;
}

static kf_status find_step(step_call *call, const char *name, bool is_action, bool has_input)
{
    kf_env *env = call->arena.env;
    const kf_step_spec *spec = name ? kf_find_step_spec(name) : nullptr;
    if (!spec)
        return kf_fail(env, KF_EUSAGE, "unknown step \"%.200s\"", name ? name : "");
    call->step = (const kf_step_definition *)spec;
    if (is_action != (call->step->run != nullptr))
        return kf_fail(env, KF_EUSAGE, "%s must be called with %s", name,
                       is_action ? "kf_apply_step()" : "kf_run_action()");
    if (has_input != (spec->kind == KF_STEP_TRANSFORM || spec->kind == KF_STEP_ACTION))
        return kf_fail(env, KF_EUSAGE, "%s %s input dataset", name,
                       has_input ? "takes no" : "needs an");
    return KF_OK;
}

static kf_status bind_arguments(step_call *call, const kf_argument *arguments, size_t count)
{
    const kf_step_spec *spec = &call->step->spec;
    for (size_t i = 0; i < count; i++)
        if (!arguments[i].name || !has_parameter(spec, arguments[i].name))
            return reject_argument(call, arguments[i].name ? arguments[i].name : "", "is unknown");
    call->members = kf_arena_zeroed(&call->arena, 1, call->step->arguments_size);
    if (!call->members)
        return KF_ENOMEM;
    const kf_parameter *parameter;
    for (size_t i = 0; (parameter = kf_get_step_parameter(spec, i)); i++)
        KF_TRY(bind_parameter(call, parameter, arguments, count));
    return KF_OK;
}

kf_rdd *kf_apply_step(kf_context *context, const char *name, kf_rdd *input,
                      const kf_argument *arguments, size_t argument_count)
{
    static const kf_node_ops invalid_step_ops = {.name = "invalid step"};
    step_call call = {.arena.env = &context->env};
    kf_rdd *result =
        find_step(&call, name, false, input != nullptr) == KF_OK &&
                bind_arguments(&call, arguments, argument_count) == KF_OK
            ? kf_build_step(call.step, context, input, call.other, call.members)
            : kf_node_finish(kf_node_new(context, &invalid_step_ops, nullptr, nullptr, 0));
    kf_arena_free(&call.arena);
    return result;
}

kf_status kf_run_action(kf_context *context, const char *name, kf_rdd *input,
                        const kf_argument *arguments, size_t argument_count,
                        kf_action_output *output)
{
    step_call call = {.arena.env = &context->env};
    kf_status status = find_step(&call, name, true, input != nullptr);
    if (status == KF_OK)
        status = bind_arguments(&call, arguments, argument_count);
    output->row_count = 0;
    if (status == KF_OK) {
        status = call.step->run(context, input, call.members, output);
    } else {
        /* Ranks whose arguments are valid receive the error in their own kf_action_begin(). */
        (void)kf_action_begin(context, "invalid action", 0);
        status = kf_action_end(context);
    }
    kf_arena_free(&call.arena);
    return status;
}
