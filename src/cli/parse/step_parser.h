/* The parser's state, and the parsing of one step's tokens. A result of false means that
 * command->error is set. */
#ifndef KF_CLI_PARSE_STEP_PARSER_H
#define KF_CLI_PARSE_STEP_PARSER_H

#include "cli/parse/command.h"

typedef struct kf_cli_parser {
    kf_command *command;
    const kf_cli_token *cursor, *end;
    size_t step_token_count; /* in the current step */
    const char *path;        /* of the script that the tokens are from */
    size_t line;             /* of the last token consumed */
    FILE *echo;              /* becomes command->text */
} kf_cli_parser;

typedef struct kf_hint {
    char text[200];
} kf_hint;

static inline bool step_has_tokens(const kf_cli_parser *parser)
{
    return parser->cursor < parser->end && !kf_is_then_token(parser->cursor);
}

static inline const char *consume_token(kf_cli_parser *parser)
{
    parser->line = parser->cursor->line;
    return parser->cursor++->text;
}

static inline bool is_help_or_version(const kf_command *command)
{
    return command->is_help_requested || command->is_version_requested;
}

/* Records a usage error, with its line if it is in a script. */
[[gnu::format(printf, 2, 3)]]
bool kf_set_usage_error(kf_cli_parser *parser, const char *format, ...);
bool kf_set_parser_memory_error(kf_cli_parser *parser);

/* Returns a hint that suggests `closest_name`, or else the help on `topic`. Either may be
 * nullptr. */
kf_hint kf_format_hint(const char *closest_name, const char *topic);

/* Allocates step->options, if it is not yet. */
bool kf_allocate_options(kf_cli_parser *parser, kf_parsed_step *step);

/* Consumes one option and its value. */
bool kf_parse_option(kf_cli_parser *parser, kf_parsed_step *step);

/* Consumes the rest of the step. */
bool kf_parse_step_arguments(kf_cli_parser *parser, kf_parsed_step *step);

void kf_parsed_step_free(kf_parsed_step *step);

#endif
