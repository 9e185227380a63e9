/* Validates an argument against its value type, so that `limit 1O` is an error and not 1. */
#include "cli/parse/argument_value.h"

#include <ctype.h>
#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>

/* Digits, or digits and a power of ten: 2e9. */
static bool parse_count(const char *text, uint64_t *count)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end = nullptr;
    errno = 0;
    *count = strtoull(text, &end, 10);
    unsigned long power = 0;
    if (tolower((unsigned char)*end) == 'e' && isdigit((unsigned char)end[1]))
        power = strtoul(end + 1, &end, 10);
    for (; power > 0 && *count > 0; power--)
        if (ckd_mul(count, *count, 10))
            return false;
    return errno == 0 && *end == '\0';
}

static bool parse_fraction(const char *text, double *fraction)
{
    char *end = nullptr;
    *fraction = strtod(text, &end);
    return end != text && *end == '\0' && *fraction >= 0 && *fraction <= 1;
}

static bool parse_choice(const char *text, const kf_parameter *parameter, uint64_t *value)
{
    const kf_choice *choice = kf_find_choice(parameter, text);
    *value = choice ? (uint64_t)choice->value : 0;
    return choice != nullptr;
}

static bool parse_value(kf_argument_value *argument, const kf_parameter *parameter,
                        const char *text)
{
    size_t bytes = 0;
    switch (parameter->value_type) {
    case KF_VALUE_FLAG:
    case KF_VALUE_TEXT:
        return true;
    case KF_VALUE_CHOICE:
        return parse_choice(text, parameter, &argument->number);
    case KF_VALUE_COUNT:
        return parse_count(text, &argument->number);
    case KF_VALUE_POSITIVE:
        return parse_count(text, &argument->number) && argument->number > 0;
    case KF_VALUE_FRACTION:
        return parse_fraction(text, &argument->fraction);
    case KF_VALUE_SIZE:
        argument->number = kf_parse_size(text, &bytes) ? bytes : 0;
        return argument->number > 0;
    default:
        return *text != '\0';
    }
}

kf_placeholder kf_describe_expected_value(const kf_parameter *parameter)
{
    switch (parameter->value_type) {
    case KF_VALUE_COUNT:
        return (kf_placeholder){"a whole number"};
    case KF_VALUE_POSITIVE:
        return (kf_placeholder){"a whole number above 0"};
    case KF_VALUE_FRACTION:
        return (kf_placeholder){"a fraction from 0 to 1"};
    case KF_VALUE_SIZE:
        return (kf_placeholder){"a size such as 512M or 4G"};
    default:
        return kf_format_placeholder(parameter);
    }
}

kf_status kf_argument_value_add(kf_argument_value *argument, const kf_parameter *parameter,
                                const char *text, size_t capacity)
{
    if (!parse_value(argument, parameter, text))
        return KF_EUSAGE;
    if (!argument->texts)
        argument->texts = calloc(parameter->repeats ? capacity : 1, sizeof *argument->texts);
    if (!argument->texts)
        return KF_ENOMEM;
    argument->text = argument->texts[argument->count++] = text;
    return KF_OK;
}

void kf_argument_value_free(kf_argument_value *argument)
{
    free((void *)argument->texts);
}
