/* Converts a parsed step's arguments to the library's named arguments. */
#ifndef KF_CLI_STEP_ARGUMENTS_H
#define KF_CLI_STEP_ARGUMENTS_H

#include "cli/steps.h"

/* The number of arguments that kf_convert_step_arguments() stores. */
size_t kf_count_step_arguments(const kf_parsed_step *step);

/* `other` is the value of a KF_VALUE_DATASET operand. Returns the number of arguments. */
size_t kf_convert_step_arguments(const kf_parsed_step *step, kf_rdd *other, kf_argument *arguments);

#endif
