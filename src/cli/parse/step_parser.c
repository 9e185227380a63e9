/* Parses the operands and options of one step.
 *
 * getopt_long is unsuitable: an expression may start with a dash, `then` ends a step at any
 * position, and an abbreviation that works today would break when an option is added. */
#include "cli/parse/step_parser.h"

#include "cli/parse/argument_value.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool kf_set_usage_error(kf_cli_parser *parser, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!parser->path)
        return kf_set_cli_error(&parser->command->error, KF_EUSAGE, "%s", reason);
    return kf_set_cli_error(&parser->command->error, KF_EUSAGE, "%s, line %zu: %s", parser->path,
                            parser->line, reason);
}

bool kf_set_parser_memory_error(kf_cli_parser *parser)
{
    return kf_set_cli_error(&parser->command->error, KF_ENOMEM,
                            "out of memory reading the command");
}

kf_hint kf_format_hint(const char *closest_name, const char *topic)
{
    kf_hint result;
    if (closest_name)
        snprintf(result.text, sizeof result.text, "did you mean \"%s\"?", closest_name);
    else
        snprintf(result.text, sizeof result.text, "see `keyfold help%s%s`", topic ? " " : "",
                 topic ? topic : "");
    return result;
}

static bool add_argument(kf_cli_parser *parser, const kf_step_spec *spec,
                         const kf_parameter *parameter, kf_argument_value *argument,
                         const char *text)
{
    bool is_option = parameter->help != nullptr;
    kf_status status = kf_argument_value_add(argument, parameter, text, parser->step_token_count);
    if (status == KF_EUSAGE)
        return kf_set_usage_error(parser, "%s%s needs %s, not \"%.200s\"", is_option ? "--" : "",
                                  is_option ? parameter->name : spec->name,
                                  kf_describe_expected_value(parameter).text, text);
    return status == KF_OK || kf_set_parser_memory_error(parser);
}

static bool reject_option(kf_cli_parser *parser, const kf_step_spec *spec, const char *token)
{
    char name[100];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(token, "="), token);
    bool is_global = spec == &kf_global_spec;
    if (!is_global && kf_find_option(&kf_global_spec, name, strlen(name)))
        return kf_set_usage_error(parser, "%s must come before the first step", name);

    size_t capacity = kf_count_options(spec) + 1, count = 0;
    const char **names = calloc(capacity, sizeof *names);
    char (*spellings)[64] = calloc(capacity, sizeof *spellings);
    const kf_parameter *option;
    for (; names && spellings && (option = kf_get_cli_option(spec, count)); count++) {
        snprintf(spellings[count], sizeof *spellings, "--%s", option->name);
        names[count] = spellings[count];
    }
    kf_hint suggestion =
        kf_format_hint(kf_nearest_name(name, names, count), is_global ? nullptr : spec->name);
    free((void *)names);
    free(spellings);
    return kf_set_usage_error(parser, "%s has no option \"%s\"; %s", spec->name, name,
                              suggestion.text);
}

bool kf_allocate_options(kf_cli_parser *parser, kf_parsed_step *step)
{
    if (!step->options)
        step->options = calloc(kf_count_options(step->spec), sizeof *step->options);
    return step->options || kf_set_parser_memory_error(parser);
}

bool kf_parse_option(kf_cli_parser *parser, kf_parsed_step *step)
{
    const char *token = consume_token(parser);
    if (strcmp(token, "--help") == 0 || strcmp(token, "-h") == 0) {
        parser->command->is_help_requested = true;
        parser->command->help_topic = step->spec == &kf_global_spec ? nullptr : step->spec;
        return true;
    }
    size_t size = strcspn(token, "=");
    const kf_parameter *option = kf_find_option(step->spec, token, size);
    if (!option)
        return reject_option(parser, step->spec, token);

    const char *value = token[size] == '=' ? token + size + 1 : nullptr;
    if (option->value_type == KF_VALUE_FLAG && value)
        return kf_set_usage_error(parser, "--%s takes no value", option->name);
    if (option->value_type != KF_VALUE_FLAG && !value) {
        if (!step_has_tokens(parser))
            return kf_set_usage_error(parser, "--%s needs %s after it", option->name,
                                      kf_describe_expected_value(option).text);
        value = consume_token(parser);
    }
    if (!kf_allocate_options(parser, step))
        return false;
    kf_argument_value *argument = &step->options[option - step->spec->options];
    if (argument->count > 0 && !option->repeats)
        return kf_set_usage_error(parser, "--%s is given twice", option->name);
    return add_argument(parser, step->spec, option, argument, value ? value : "");
}

static bool is_option_token(const char *token, const kf_step_spec *spec)
{
    if (spec->operands[0].value_type == KF_VALUE_EXPRESSION)
        return strcmp(token, "--help") == 0 || kf_find_option(spec, token, strcspn(token, "="));
    return token[0] == '-' && (token[1] == '-' || isalpha((unsigned char)token[1]));
}

static bool reject_operand(kf_cli_parser *parser, const kf_parsed_step *step,
                           const kf_parameter *previous, const char *token)
{
    const char *name = step->spec->name;
    if (kf_find_cli_step(token))
        return kf_set_usage_error(parser, "\"then\" is missing between %s and %s", name, token);
    kf_hint suggestion = kf_format_hint(nullptr, name);
    const char *hint = suggestion.text;
    if (previous->value_type == KF_VALUE_EXPRESSION)
        hint = "put quotes around the whole of an expression";
    else if (previous->value_type == KF_VALUE_FIELDS)
        hint = "fields are one word, with commas between them";
    return kf_set_usage_error(parser, "%s does not expect \"%.200s\"; %s", name, token, hint);
}

static bool parse_operand(kf_cli_parser *parser, kf_parsed_step *step)
{
    const kf_parameter *operands = step->spec->operands;
    const char *token = consume_token(parser);
    size_t operand_index = step->operands[0].count > 0 && operands[1].name;
    const kf_parameter *operand = &operands[operand_index];
    kf_argument_value *argument = &step->operands[operand_index];

    bool is_extra = !operand->name || (argument->count > 0 && !operand->repeats);
    bool is_unquoted_expression =
        operand->value_type == KF_VALUE_EXPRESSION && strcmp(token, "=") == 0;
    bool is_next_step = operand->value_type == KF_VALUE_INPUT_PATH && argument->count > 0 &&
                        kf_find_cli_step(token) && access(token, F_OK) != 0;
    if (is_extra || is_unquoted_expression || is_next_step)
        return reject_operand(parser, step, operand, token);
    return add_argument(parser, step->spec, operand, argument, token);
}

bool kf_parse_step_arguments(kf_cli_parser *parser, kf_parsed_step *step)
{
    const kf_step_spec *spec = step->spec;
    bool options_ended = false;
    while (step_has_tokens(parser) && !is_help_or_version(parser->command)) {
        if (!options_ended && strcmp(parser->cursor->text, "--") == 0) {
            options_ended = consume_token(parser) != nullptr;
            continue;
        }
        bool is_option = !options_ended && is_option_token(parser->cursor->text, spec);
        if (!(is_option ? kf_parse_option(parser, step) : parse_operand(parser, step)))
            return false;
    }
    for (size_t i = 0; i < KF_MAX_OPERANDS && !is_help_or_version(parser->command); i++) {
        const kf_parameter *operand = &spec->operands[i];
        if (operand->name && !operand->is_optional && step->operands[i].count == 0)
            return kf_set_usage_error(parser, "%s needs %s, as in: keyfold %s", spec->name,
                                      kf_describe_expected_value(operand).text, spec->example);
    }
    return true;
}

void kf_parsed_step_free(kf_parsed_step *step)
{
    for (size_t i = 0; i < KF_MAX_OPERANDS; i++)
        kf_argument_value_free(&step->operands[i]);
    for (size_t i = 0; step->options && step->spec->options[i].name; i++)
        kf_argument_value_free(&step->options[i]);
    free(step->options);
}
