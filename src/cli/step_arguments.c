#include "cli/step_arguments.h"

static kf_argument convert_argument(const kf_parameter *parameter, const kf_argument_value *parsed,
                                    size_t index, kf_rdd *other)
{
    kf_argument argument = {parameter->name, kf_get_argument_type(parameter->value_type)};
    switch (argument.type) {
    case KF_ARGUMENT_TEXT:
        argument.value.text = parsed->texts[index];
        break;
    case KF_ARGUMENT_BOOL:
        argument.value.boolean = true;
        break;
    case KF_ARGUMENT_INTEGER:
        argument.value.integer = parsed->number;
        break;
    case KF_ARGUMENT_REAL:
        argument.value.real = parsed->fraction;
        break;
    case KF_ARGUMENT_DATASET:
        argument.value.dataset = other;
        break;
    }
    return argument;
}

size_t kf_count_step_arguments(const kf_parsed_step *step)
{
    size_t count = 0;
    for (size_t i = 0; i < KF_MAX_OPERANDS; i++)
        count += step->operands[i].count;
    for (size_t i = 0; step->options && step->spec->options[i].name; i++)
        count += step->options[i].count;
    return count;
}

size_t kf_convert_step_arguments(const kf_parsed_step *step, kf_rdd *other, kf_argument *arguments)
{
    const kf_step_spec *spec = step->spec;
    size_t count = 0;
    for (size_t i = 0; i < KF_MAX_OPERANDS; i++)
        for (size_t j = 0; j < step->operands[i].count; j++)
            arguments[count++] = convert_argument(&spec->operands[i], &step->operands[i], j, other);
    for (size_t i = 0; step->options && spec->options[i].name; i++)
        for (size_t j = 0; j < step->options[i].count; j++)
            arguments[count++] = convert_argument(&spec->options[i], &step->options[i], j, other);
    return count;
}
