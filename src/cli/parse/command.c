/* Parses the tokens into global options and steps, before anything runs. */
#include "cli/parse/command.h"

#include "cli/parse/step_parser.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void echo_tokens(kf_cli_parser *parser, const kf_cli_token *from)
{
    for (; from < parser->cursor; from++) {
        fputc(' ', parser->echo);
        kf_print_quoted_token(from->text, parser->echo);
    }
}

static bool resolve_step_spec(kf_cli_parser *parser, const char *token, const kf_step_spec **spec)
{
    *spec = kf_find_cli_step(token);
    if (*spec)
        return true;
    size_t count = 1;
    while (kf_get_cli_step(count))
        count++;
    const char **names = calloc(count, sizeof *names);
    if (!names)
        return kf_set_parser_memory_error(parser);
    for (size_t i = 0; i < count; i++)
        names[i] = kf_get_cli_step(i)->name;
    const char *closest_name = kf_nearest_name(token, names, count);
    free((void *)names);
    if (!closest_name && access(token, F_OK) == 0)
        return kf_set_usage_error(
            parser, "\"%.200s\" is a file, not a step; put read or --script before it", token);
    return kf_set_usage_error(parser, "unknown step \"%.200s\"; %s", token,
                              kf_format_hint(closest_name, nullptr).text);
}

/* Links `from NAME`, or a step's OTHER, to the latest `as` of that name. */
static bool resolve_name(kf_cli_parser *parser, kf_parsed_step *step)
{
    const char *name = step->operands[0].text;
    const char **names = calloc(parser->command->count, sizeof *names);
    if (!names)
        return kf_set_parser_memory_error(parser);
    size_t count = 0;
    for (const kf_parsed_step *earlier = parser->command->steps; earlier < step; earlier++) {
        if (earlier->spec != &kf_as_spec)
            continue;
        names[count] = earlier->operands[0].text;
        if (strcmp(names[count++], name) == 0)
            step->named = earlier;
    }
    bool is_path = step->spec != &kf_from_spec &&
                   (strpbrk(name, "./*?[@") || strcmp(name, "-") == 0 || access(name, F_OK) == 0);
    const char *closest_name =
        step->named || is_path ? nullptr : kf_nearest_name(name, names, count);
    free((void *)names);
    if (step->named || (!closest_name && step->spec != &kf_from_spec))
        return true;
    return kf_set_usage_error(parser, "no dataset is named \"%.200s\"; %s", name,
                              kf_format_hint(closest_name, "as").text);
}

static bool is_standalone_command(const kf_step_spec *spec)
{
    return spec->kind == KF_STEP_COMMAND;
}

/* Checks that a well-formed step is valid at its position in the pipeline. */
static bool check_step_position(kf_cli_parser *parser, kf_parsed_step *step)
{
    const kf_step_spec *spec = step->spec, *first = parser->command->steps[0].spec;
    bool is_first = step == parser->command->steps;
    if (!is_first && (is_standalone_command(first) || is_standalone_command(spec)))
        return kf_set_usage_error(parser,
                                  "%s is a command of its own, and cannot be part of a pipeline",
                                  (is_standalone_command(first) ? first : spec)->name);
    if (is_first && !is_standalone_command(spec) && spec->kind != KF_STEP_SOURCE)
        return kf_set_usage_error(parser, "%s has no dataset to work on; start with read or range",
                                  spec->name);
    if (spec == &kf_from_spec || spec->operands[0].value_type == KF_VALUE_DATASET)
        return resolve_name(parser, step);
    return true;
}

static bool parse_step(kf_cli_parser *parser)
{
    kf_command *command = parser->command;
    const kf_cli_token *start = parser->cursor;
    for (parser->step_token_count = 0; step_has_tokens(parser); parser->step_token_count++)
        consume_token(parser);
    parser->cursor = start;
    if (parser->step_token_count == 0)
        return kf_set_usage_error(parser, "\"then\" must stand between two steps");
    if (command->count == KF_MAX_STEPS)
        return kf_set_usage_error(parser, "the pipeline is past the limit of %d steps",
                                  KF_MAX_STEPS);

    const kf_step_spec *spec = nullptr;
    if (!resolve_step_spec(parser, consume_token(parser), &spec))
        return false;
    kf_parsed_step *step = &command->steps[command->count++];
    step->spec = spec;
    if (!kf_parse_step_arguments(parser, step))
        return false;
    fputs(command->count > 1 ? " then" : "", parser->echo);
    echo_tokens(parser, start);
    return is_help_or_version(command) || check_step_position(parser, step);
}

static bool parse_steps(kf_cli_parser *parser)
{
    if (parser->cursor == parser->end || is_help_or_version(parser->command))
        return true;
    if (parser->command->count > 0 && kf_is_then_token(parser->cursor))
        consume_token(parser);
    while (parse_step(parser)) {
        if (parser->cursor == parser->end || is_help_or_version(parser->command))
            return true;
        consume_token(parser);
    }
    return false;
}

/* Moves the option in `parsed` to `globals`, unless the command line overrode it. Returns whether
 * it did. */
static bool merge_global_option(kf_parsed_step *globals, kf_parsed_step *parsed)
{
    for (size_t i = 0; parsed->options && parsed->spec->options[i].name; i++) {
        if (parsed->options[i].count > 0 && globals->options[i].count == 0) {
            globals->options[i] = parsed->options[i];
            parsed->options[i] = (kf_argument_value){};
            return true;
        }
    }
    return false;
}

static bool parse_global(kf_cli_parser *parser)
{
    const kf_cli_token *start = parser->cursor;
    kf_parsed_step parsed = {.spec = &kf_global_spec};
    bool ok =
        kf_allocate_options(parser, &parser->command->globals) && kf_parse_option(parser, &parsed);
    bool is_script = kf_get_option(&parsed, "--script")->count > 0;
    if (ok && is_script && parser->path)
        ok = kf_set_usage_error(parser, "a script cannot name another");
    if (ok && merge_global_option(&parser->command->globals, &parsed)) {
        if (!is_script)
            echo_tokens(parser, start);
    } else if (ok && !parser->path && !parser->command->is_help_requested) {
        ok = kf_set_usage_error(parser, "%.*s is given twice", (int)strcspn(start->text, "="),
                                start->text);
    }
    kf_parsed_step_free(&parsed);
    return ok;
}

static bool parse_globals(kf_cli_parser *parser)
{
    kf_command *command = parser->command;
    while (parser->cursor < parser->end && parser->cursor->text[0] == '-' &&
           !is_help_or_version(command)) {
        if (!parse_global(parser))
            return false;
        if (parser->line > 0 && parser->cursor < parser->end && kf_is_then_token(parser->cursor))
            consume_token(parser); /* the end of a script's line of options */
        command->is_version_requested = kf_get_option(&command->globals, "--version")->count > 0;
    }
    return true;
}

static bool allocate_steps(kf_cli_parser *parser, const kf_token_list *tokens)
{
    /* One for the first step of each token list, and one for a final `print`. */
    size_t capacity = 3;
    const kf_token_list *lists[] = {tokens, &parser->command->script};
    for (size_t list = 0; list < 2; list++)
        for (size_t i = 0; i < lists[list]->count && capacity <= KF_MAX_STEPS; i++)
            capacity += kf_is_then_token(&lists[list]->items[i]);
    parser->command->steps = calloc(capacity, sizeof *parser->command->steps);
    return parser->command->steps || kf_set_parser_memory_error(parser);
}

static bool finish_command(kf_cli_parser *parser)
{
    kf_command *command = parser->command;
    if (is_help_or_version(command))
        return true;
    if (command->count == 0)
        return kf_set_usage_error(parser, "there are no steps to run; see `keyfold --help`");
    const kf_parsed_step *last = &command->steps[command->count - 1];
    if (last->spec == &kf_help_spec) {
        command->is_man_page_requested = kf_get_option(last, "--man")->count > 0;
        const char *topic = last->operands[0].text;
        command->is_help_requested =
            !topic || resolve_step_spec(parser, topic, &command->help_topic);
        return command->is_help_requested;
    }
    if (last->spec->kind != KF_STEP_ACTION && !is_standalone_command(last->spec))
        command->steps[command->count++].spec = kf_find_cli_step("print");
    return true;
}

/* A script's steps come first, and those of the command line continue them. */
static bool parse_command(kf_cli_parser *parser, const kf_token_list *tokens)
{
    kf_command *command = parser->command;
    if (!parse_globals(parser))
        return false;
    const char *path =
        is_help_or_version(command) ? nullptr : kf_get_option(&command->globals, "--script")->text;
    if (path && !kf_tokenize_file(&command->script, path, &command->error))
        return false;
    if (!allocate_steps(parser, tokens))
        return false;
    if (path) {
        kf_cli_parser script = *parser;
        script.path = path;
        script.cursor = command->script.items;
        script.end = script.cursor + command->script.count;
        if (!parse_globals(&script) || !parse_steps(&script))
            return false;
    }
    return parse_steps(parser) && finish_command(parser);
}

bool kf_command_parse(kf_command *command, const kf_token_list *tokens)
{
    *command = (kf_command){.globals.spec = &kf_global_spec};
    size_t size = 0;
    kf_cli_parser parser = {
        .command = command, .cursor = tokens->items, .end = tokens->items + tokens->count};
    parser.echo = open_memstream(&command->text, &size);
    if (!parser.echo)
        return kf_set_parser_memory_error(&parser);
    fputs("keyfold", parser.echo);
    bool ok = parse_command(&parser, tokens);
    bool echoed = !ferror(parser.echo);
    return fclose(parser.echo) == 0 && echoed ? ok : kf_set_parser_memory_error(&parser);
}

void kf_command_free(kf_command *command)
{
    kf_parsed_step_free(&command->globals);
    for (size_t i = 0; i < command->count; i++)
        kf_parsed_step_free(&command->steps[i]);
    free(command->steps);
    free(command->text);
    kf_token_list_free(&command->script);
}
