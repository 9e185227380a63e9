/* A parsed command. Nothing here needs MPI. */
#ifndef KF_CLI_PARSE_COMMAND_H
#define KF_CLI_PARSE_COMMAND_H

#include "cli/parse/tokenizer.h"
#include "cli/steps.h"

typedef struct kf_command {
    kf_parsed_step globals;
    kf_parsed_step *steps; /* a pipeline that ends in an action, or one command */
    size_t count;
    bool is_help_requested, is_version_requested; /* the steps may then be incomplete */
    bool is_man_page_requested;                   /* implies is_help_requested */
    const kf_step_spec *help_topic;               /* or nullptr for the overview */
    char *text;                                   /* shell-quoted, with a script's steps inlined */
    kf_token_list script;
    kf_cli_error error;
} kf_command;

/* Borrows the tokens' texts. Call kf_command_free() even if it fails. */
bool kf_command_parse(kf_command *command, const kf_token_list *tokens);
void kf_command_free(kf_command *command);

#endif
