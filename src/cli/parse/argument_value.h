/* Parses the value of one operand or option. */
#ifndef KF_CLI_PARSE_ARGUMENT_VALUE_H
#define KF_CLI_PARSE_ARGUMENT_VALUE_H

#include "cli/steps.h"

/* Adds `text`, which it borrows, as one of at most `capacity`. Returns KF_ENOMEM, or KF_EUSAGE if
 * it is not of the parameter's value type. */
kf_status kf_argument_value_add(kf_argument_value *argument, const kf_parameter *parameter,
                                const char *text, size_t capacity);

void kf_argument_value_free(kf_argument_value *argument);

/* What a value must be, for a message: "a whole number". */
kf_placeholder kf_describe_expected_value(const kf_parameter *parameter);

#endif
