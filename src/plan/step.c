/* Builds a node from a step's declaration: copies, validates and fingerprints its arguments. */
#include "plan/step.h"

#include <string.h>

const kf_parameter *kf_get_step_parameter(const kf_step_spec *spec, size_t index)
{
    for (size_t i = 0; i < KF_MAX_OPERANDS && spec->operands[i].name; i++)
        if (index-- == 0)
            return &spec->operands[i];
    for (const kf_parameter *option = spec->options; option && option->name; option++)
        if (index-- == 0)
            return option;
    return nullptr;
}

const kf_choice *kf_find_choice(const kf_parameter *parameter, const char *name)
{
    for (const kf_choice *choice = parameter->choices; choice && choice->name; choice++)
        if (strcmp(choice->name, name) == 0)
            return choice;
    return nullptr;
}

bool kf_is_required_parameter(const kf_step_spec *spec, const kf_parameter *parameter)
{
    for (size_t i = 0; i < KF_MAX_OPERANDS; i++)
        if (parameter == &spec->operands[i])
            return !parameter->is_optional;
    return false;
}

/* Zero is always valid: it is the default, which need not have a name. */
static bool is_valid_enum_value(const kf_parameter *parameter, int value)
{
    for (const kf_choice *choice = parameter->choices; choice->name; choice++)
        if (choice->value == value)
            return true;
    return value == 0;
}

static kf_string_list copy_string_list(kf_rdd *node, kf_string_list list)
{
    const char **copies = kf_arena_array(
        &node->arena, kf_node_add_integer_argument(node, list.count), sizeof *copies);
    for (size_t i = 0; copies && i < list.count; i++)
        copies[i] = kf_node_add_required_string(node, list.items[i]);
    return (kf_string_list){copies, list.count};
}

static void copy_argument(kf_rdd *node, const kf_step_spec *spec, const kf_parameter *parameter,
                          const void *source, void *target)
{
    uint64_t bits = 0;
    kf_string_list list;
    const char *text;
    switch ((kf_member_type)parameter->member_type) {
    case KF_MEMBER_NONE:
        break;
    case KF_MEMBER_BOOL:
        *(bool *)target = kf_node_add_integer_argument(node, *(const bool *)source);
        break;
    case KF_MEMBER_ENUM:
        *(int *)target = *(const int *)source;
        kf_node_add_integer_argument(node, (uint64_t)*(int *)target);
        if (!is_valid_enum_value(parameter, *(int *)target))
            kf_record_error(node->arena.env, KF_EUSAGE, "%s: %d is not a valid value of \"%s\"",
                            spec->name, *(int *)target, parameter->name);
        break;
    case KF_MEMBER_INTEGER:
    case KF_MEMBER_REAL:
        memcpy(&bits, source, sizeof bits);
        memcpy(target, &bits, sizeof bits);
        kf_node_add_integer_argument(node, bits);
        break;
    case KF_MEMBER_STRING:
        text = *(const char *const *)source;
        text = text ? text : parameter->default_value;
        *(const char **)target = kf_is_required_parameter(spec, parameter)
                                     ? kf_node_add_required_string(node, text)
                                     : kf_node_add_string_argument(node, text);
        break;
    case KF_MEMBER_STRING_LIST:
        memcpy(&list, source, sizeof list);
        list = copy_string_list(node, list);
        memcpy(target, &list, sizeof list);
        break;
    }
}

kf_rdd *kf_create_step_node(const kf_step_definition *step, kf_context *context, kf_rdd *left,
                            kf_rdd *right, const void *arguments)
{
    kf_rdd *node = kf_node_new(context, step->ops, left, right, step->arguments_size);
    if (!node->arguments)
        return kf_node_finish(node);
    kf_node_add_string_argument(node, step->spec.name); /* steps may share their ops */
    const kf_parameter *parameter;
    for (size_t i = 0; arguments && (parameter = kf_get_step_parameter(&step->spec, i)); i++)
        copy_argument(node, &step->spec, parameter,
                      (const char *)arguments + parameter->member_offset,
                      (char *)node->arguments + parameter->member_offset);
    if (step->prepare && node->arena.env->error.status == KF_OK)
        (void)step->prepare(node); /* kf_node_finish() stores any error */
    return kf_node_finish(node);
}

kf_rdd *kf_build_step(const kf_step_definition *step, kf_context *context, kf_rdd *left,
                      kf_rdd *right, const void *arguments)
{
    return (step->expand ? step->expand : kf_create_step_node)(step, context, left, right,
                                                               arguments);
}

kf_rdd *kf_build_unary_step(const kf_step_definition *step, kf_rdd *input, const void *arguments)
{
    return kf_build_step(step, input->context, input, nullptr, arguments);
}
