/* Conversions to and from times: timestamp(), date(), to_date(), duration(), format_time() and
 * epoch_seconds(). */
#include "base/time/duration.h"
#include "base/time/iso8601.h"
#include "expr/functions/time/functions.h"
#include "expr/functions/time/operands.h"

/* Returns the cause of a failure, or nullptr. */
static inline const char *parse_text(const kf_time_state *state, kf_string_view text,
                                     kf_parsed_time *time)
{
    if (state->format.item_count > 0)
        return kf_parse_formatted_time(&state->format, text.data, text.size, time);
    if (kf_parse_iso_time(text.data, text.size, time))
        return nullptr;
    text = kf_strip_text(text);
    return kf_parse_iso_time(text.data, text.size, time)
               ? nullptr
               : "the text is not a valid ISO 8601 date or time; other formats need the argument "
                 "`format`";
}

static inline kf_status parse_timestamp(const kf_kernel_args *args, size_t row)
{
    const kf_time_state *state = args->node->state;
    kf_parsed_time time;
    const char *cause = parse_text(state, kf_get_text_operand(args, 0, row), &time);
    if (cause)
        return kf_fail_row(args, row, "%s", cause);
    kf_instant instant = {time.local.seconds - time.offset, time.local.nanoseconds};
    if (time.abbreviation) {
        if (!kf_abbreviated_to_utc(state->zone, &time, &instant.seconds))
            return kf_fail_row(
                args, row,
                "%%Z is neither UTC nor the abbreviation of the argument `zone` at that time");
    } else if (!time.has_offset && state->zone_operand) {
        instant.seconds = kf_local_to_utc(state->zone, instant.seconds);
    }
    return kf_set_instant_result(args, row, instant);
}

/* The date as it is written, whatever its offset. */
static inline kf_status parse_date(const kf_kernel_args *args, size_t row)
{
    kf_parsed_time time;
    const char *cause = parse_text(args->node->state, kf_get_text_operand(args, 0, row), &time);
    if (cause)
        return kf_fail_row(args, row, "%s", cause);
    return kf_set_instant_result(args, row, (kf_instant){time.local.seconds - time.is_leap_second});
}

static kf_status parse_timestamps(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(args, row, false, parse_timestamp(args, row));
    return KF_OK;
}

static kf_status parse_dates(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(args, row, false, parse_date(args, row));
    return KF_OK;
}

static kf_status convert_to_timestamps(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(args, row, false,
                     kf_set_instant_result(args, row, kf_get_instant_operand(args, row)));
    return KF_OK;
}

static kf_status convert_to_dates(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(
        args, row, false,
        kf_set_instant_result(args, row, (kf_instant){kf_get_local_seconds(args, row)}));
    return KF_OK;
}

static kf_status convert_seconds(const kf_kernel_args *args)
{
    kf_kind number_kind = args->node->operands[0]->type.kind;
    KF_FOR_ACTIVE_ROWS (args, row)
        if (!kf_seconds_to_ticks(number_kind, kf_get_word_operand(args, 0, row),
                                 args->node->type.kind, (int64_t *)args->values + row))
            return kf_fail_arithmetic(args, row, KF_OVERFLOW);
    return KF_OK;
}

kf_status kf_cast_times(const kf_kernel_args *args)
{
    kf_kind kind = args->node->operands[0]->type.kind;
    KF_FOR_ACTIVE_ROWS (args, row)
        KF_TRY(kf_set_instant_result(
            args, row, kf_ticks_to_instant(kind, kf_get_ticks_operand(args, 0, row))));
    return KF_OK;
}

static bool is_text_or_null(kf_type type)
{
    return kf_is_scalar(type) && kf_is_in_class(type.kind, KF_CLASS_TEXT | KF_CLASS_NULL);
}

static kf_status bind_parser(kf_binder *binder, kf_bound_node *node, kf_kind kind,
                             kf_kernel *kernel)
{
    KF_TRY(kf_coerce_to_string(binder, node, 0));
    KF_TRY(kf_bind_time_state(binder, node, 1, 2));
    KF_TRY(kf_check_literal_format(binder, node, false));
    return kf_set_kernel(node, kind, kernel);
}

kf_status kf_bind_timestamp(kf_binder *binder, kf_bound_node *node)
{
    kf_kind kind = (kf_kind)node->variant;
    kf_type type = node->operands[0]->type;
    if (kf_is_null_type(type) && node->operand_count == 2) { /* with a format or a zone */
        node->evaluator = kf_evaluate_null;
        return kf_set_kernel(node, kind, nullptr);
    }
    if (is_text_or_null(type))
        return bind_parser(binder, node, kind, parse_timestamps);
    if (node->operand_count > (type.kind == KF_DATE ? 2 : 1))
        return kf_fail_operand_type(binder, node, 0,
                                    node->operand_count == 2
                                        ? "a string with a format, or a date with a zone"
                                        : "a string with a format and a zone");
    if (kf_is_scalar_time(type)) {
        KF_TRY(kf_bind_time_state(binder, node, 0, 1));
        return kf_set_kernel(node, kind, convert_to_timestamps);
    }
    KF_TRY(kf_coerce_to_seconds(binder, node, 0, "a string, a number of seconds or a date"));
    return kf_set_kernel(node, kind, convert_seconds);
}

kf_status kf_bind_date(kf_binder *binder, kf_bound_node *node)
{
    kf_type type = node->operands[0]->type;
    if (is_text_or_null(type))
        return bind_parser(binder, node, KF_DATE, parse_dates);
    if (!kf_is_scalar_time(type))
        return kf_fail_operand_type(binder, node, 0, "a string or a timestamp");
    KF_TRY(kf_bind_time_state(binder, node, 0, 1));
    return kf_set_kernel(node, KF_DATE, convert_to_dates);
}

/* str(date(text, format)). */
kf_status kf_bind_to_date(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_string(binder, node, 0));
    KF_TRY(kf_bind_time_state(binder, node, 1, 0));
    KF_TRY(kf_set_kernel(node, KF_DATE, parse_dates));
    kf_bound_node *result = kf_arena_copy(binder->arena, node, sizeof *node);
    KF_TRY(result ? kf_insert_cast(binder, &result, KF_STRING) : KF_ENOMEM);
    *node = *result;
    return KF_OK;
}

static kf_status parse_durations(const kf_kernel_args *args)
{
    KF_FOR_ACTIVE_ROWS (args, row) {
        kf_string_view text = kf_strip_text(kf_get_text_operand(args, 0, row));
        const char *cause = kf_parse_duration(text.data, text.size, (double *)args->values + row);
        if (cause)
            return kf_fail_row(args, row, "%s", cause);
    }
    return KF_OK;
}

kf_status kf_bind_duration(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_string(binder, node, 0));
    return kf_set_kernel(node, KF_FLOAT64, parse_durations);
}

static inline kf_status format_time(const kf_kernel_args *args, size_t row)
{
    const kf_time_state *state = args->node->state;
    char text[KF_FORMATTED_TIME_BYTES];
    kf_instant instant = kf_get_instant_operand(args, row);
    char *end = kf_format_time(text, &state->format, instant,
                               kf_get_zone_interval(state->zone, instant.seconds));
    return kf_copy_string_result(args, row, (kf_string_view){text, (size_t)(end - text)});
}

static kf_status format_times(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(args, row, true, format_time(args, row));
    return KF_OK;
}

kf_status kf_bind_format_time(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_time(binder, node, 0));
    KF_TRY(kf_bind_time_state(binder, node, 1, 2));
    KF_TRY(kf_check_literal_format(binder, node, true));
    return kf_set_kernel(node, KF_STRING, format_times);
}

static kf_status compute_epoch_seconds(const kf_kernel_args *args)
{
    kf_kind kind = args->node->operands[0]->type.kind;
    for (size_t row = 0; row < args->rows; row++)
        ((double *)args->values)[row] =
            kf_ticks_to_seconds(kind, kf_get_ticks_operand(args, 0, row));
    return KF_OK;
}

kf_status kf_bind_epoch_seconds(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_time(binder, node, 0));
    return kf_set_kernel(node, KF_FLOAT64, compute_epoch_seconds);
}
