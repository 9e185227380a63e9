/* The command's steps, which are the library's registry and four of its own, and parsed steps. */
#ifndef KF_CLI_STEPS_H
#define KF_CLI_STEPS_H

#include <keyfold/keyfold.h>

constexpr int KF_MAX_STEPS = 10000; /* in one pipeline */

/* The argument for a parameter; all zeros if it is absent. */
typedef struct kf_argument_value {
    const char *text; /* the last of `texts` */
    const char **texts;
    size_t count;
    uint64_t number; /* for a choice, its value */
    double fraction;
} kf_argument_value;

typedef struct kf_parsed_step {
    const kf_step_spec *spec;
    kf_argument_value operands[KF_MAX_OPERANDS];
    kf_argument_value *options; /* one for each of spec->options; nullptr if none is given */
    const struct kf_parsed_step *named; /* the `as` that its operand refers to, or nullptr */
} kf_parsed_step;

/* The steps that the command implements itself. */
extern const kf_step_spec kf_as_spec, kf_from_spec, kf_report_spec, kf_help_spec;

/* The global options, which precede the first step. */
extern const kf_step_spec kf_global_spec;

/* In the order of the help. Returns nullptr past the last. */
const kf_step_spec *kf_get_cli_step(size_t index);

/* Returns nullptr if `name` is unknown. */
const kf_step_spec *kf_find_cli_step(const char *name);

/* The options that the command offers. Returns nullptr past the last. */
const kf_parameter *kf_get_cli_option(const kf_step_spec *spec, size_t index);

/* Of spec->options, including those that the command does not offer. */
size_t kf_count_options(const kf_step_spec *spec);

/* `token` is `size` bytes, such as "--key". Returns nullptr if it is unknown. */
const kf_parameter *kf_find_option(const kf_step_spec *spec, const char *token, size_t size);

/* `token`, such as "--key", must be one of the step's options. */
const kf_argument_value *kf_get_option(const kf_parsed_step *step, const char *token);

typedef struct kf_placeholder {
    char text[256];
} kf_placeholder;

/* "FIELDS", or for a choice "inner|left"; empty for a flag. */
kf_placeholder kf_format_placeholder(const kf_parameter *parameter);

#endif
