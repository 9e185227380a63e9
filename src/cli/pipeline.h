/* Running a parsed command. */
#ifndef KF_CLI_PIPELINE_H
#define KF_CLI_PIPELINE_H

#include "cli/parse/command.h"

/* What every step of a run shares. */
typedef struct kf_cli_context {
    kf_context *context;
    FILE *out;
    bool shows_tables; /* `print` defaults to a table */
    bool is_explain;
} kf_cli_context;

/* Collective. Runs the steps until an action fails; the context then has the error. */
void kf_run_pipeline(const kf_command *command, const kf_cli_context *cli);

/* Flushes `out`, which is standard output. Sets `error` and returns false if any write to it
 * failed. */
bool kf_flush_output(FILE *out, kf_cli_error *error);

#endif
