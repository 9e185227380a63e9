/* The `report` command. It needs no MPI. */
#ifndef KF_CLI_REPORT_REPORT_H
#define KF_CLI_REPORT_REPORT_H

#include "cli/parse/tokenizer.h"
#include "cli/steps.h"

/* Writes the page, or prints the summary to `out`. */
bool kf_run_report(const kf_parsed_step *step, FILE *out, kf_cli_error *error);

#endif
