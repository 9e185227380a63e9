/* The help, generated from the step specs. */
#ifndef KF_CLI_HELP_H
#define KF_CLI_HELP_H

#include "cli/steps.h"

/* One step's options and example, or the overview if `topic` is nullptr. */
void kf_print_help(const kf_step_spec *topic, FILE *file);

/* Shared with the man page. */

typedef struct kf_help_text {
    char text[512];
} kf_help_text;

const char *kf_get_category_title(kf_step_category category);

/* Each operand's placeholder after a space: " N FIELDS". */
kf_help_text kf_format_operands(const kf_step_spec *spec);

/* The option's help and its default. */
kf_help_text kf_format_option_help(const kf_parameter *option);

#endif
