#include "expr/functions/time/operands.h"

#include <math.h>

static const char unknown_zone[] =
    "unknown time zone; zones have IANA names such as \"Europe/Berlin\"";

/* Returns the cause of a failure, or nullptr. */
static const char *load_format(kf_time_state *state, kf_string_view text, bool is_for_printing)
{
    if (text.size == state->format_size && memcmp(text.data, state->format_text, text.size) == 0)
        return nullptr;
    state->format_size = SIZE_MAX;
    const char *cause = kf_compile_time_format(text.data, text.size, &state->format);
    if (cause)
        return cause;
    if (is_for_printing && state->format.has_ignored_flags)
        return "the format has a flag or a width that cannot be printed";
    memcpy(state->format_text, text.data, text.size);
    state->format_size = text.size;
    return nullptr;
}

static const char *load_zone(kf_time_state *state, kf_string_view name)
{
    state->zone = kf_find_time_zone(state->zones, name.data, name.size);
    return state->zone ? nullptr : unknown_zone;
}

kf_status kf_bind_time_state(kf_binder *binder, kf_bound_node *node, size_t format_operand,
                             size_t zone_operand)
{
    kf_time_state *state = node->state = kf_arena_zeroed(binder->arena, 1, sizeof *state);
    if (!state)
        return KF_ENOMEM;
    state->format_operand = format_operand < node->operand_count ? format_operand : 0;
    state->zone_operand = zone_operand < node->operand_count ? zone_operand : 0;
    state->format_size = SIZE_MAX;
    if (!(state->zones = kf_zone_cache_new()))
        return kf_fail(binder->env, KF_ENOMEM, "cannot allocate a cache of time zones");
    KF_TRY(kf_arena_defer(binder->arena, kf_zone_cache_free, state->zones));
    load_zone(state, (kf_string_view){"UTC", strlen("UTC")});
    if (state->format_operand)
        KF_TRY(kf_coerce_to_string(binder, node, format_operand));
    if (!state->zone_operand)
        return KF_OK;
    KF_TRY(kf_coerce_to_string(binder, node, zone_operand));
    const kf_bound_node *zone = node->operands[zone_operand];
    if (zone->literal && load_zone(state, kf_get_string_view(&zone->literal->value.string)))
        return kf_fail_at(binder->env, zone->expr->location, KF_EUSAGE, "%s", unknown_zone);
    return KF_OK;
}

kf_status kf_check_literal_format(kf_binder *binder, const kf_bound_node *node,
                                  bool is_for_printing)
{
    kf_time_state *state = node->state;
    const kf_bound_node *format = node->operands[state->format_operand];
    if (!state->format_operand || !format->literal)
        return KF_OK;
    const char *cause =
        load_format(state, kf_get_string_view(&format->literal->value.string), is_for_printing);
    return cause ? kf_fail_at(binder->env, format->expr->location, KF_EUSAGE, "%s", cause) : KF_OK;
}

kf_status kf_coerce_to_time(kf_binder *binder, kf_bound_node *node, size_t operand)
{
    kf_type type = node->operands[operand]->type;
    if (kf_is_null_type(type))
        return kf_insert_cast(binder, &node->operands[operand], KF_TIMESTAMP);
    return kf_is_scalar_time(type)
               ? KF_OK
               : kf_fail_operand_type(binder, node, operand,
                                      "a date or a timestamp, as date(x) and timestamp(x) give");
}

bool kf_has_varying_time_state(const kf_kernel_args *args)
{
    const kf_time_state *state = args->node->state;
    return (state->zone_operand && args->operands[state->zone_operand].stride) ||
           (state->format_operand && args->operands[state->format_operand].stride);
}

kf_status kf_load_time_state(const kf_kernel_args *args, size_t row, bool is_for_printing)
{
    kf_time_state *state = args->node->state;
    const char *cause = nullptr;
    if (state->format_operand)
        cause = load_format(state, kf_get_text_operand(args, state->format_operand, row),
                            is_for_printing);
    if (state->zone_operand && !cause)
        cause = load_zone(state, kf_get_text_operand(args, state->zone_operand, row));
    return cause ? kf_fail_row(args, row, "%s", cause) : KF_OK;
}

bool kf_seconds_to_ticks(kf_kind number_kind, uint64_t word, kf_kind time_kind, int64_t *ticks)
{
    int64_t ticks_per_second =
        time_kind == KF_TIMESTAMP ? KF_MICROSECONDS_PER_SECOND : KF_NANOSECONDS_PER_SECOND;
    if (number_kind == KF_INT64)
        return !ckd_mul(ticks, (int64_t)word, ticks_per_second);
    /* The fraction is scaled by itself, so that it keeps all its bits. */
    double seconds = kf_bits_to_float64(word);
    kf_checked_result whole = kf_truncate_to_int64(seconds);
    double fraction = (seconds - (double)(int64_t)whole.word) * (double)ticks_per_second;
    return !whole.fault && !ckd_mul(ticks, (int64_t)whole.word, ticks_per_second) &&
           !ckd_add(ticks, *ticks, llrint(fraction));
}

kf_status kf_coerce_to_seconds(kf_binder *binder, kf_bound_node *node, size_t operand,
                               const char *expected)
{
    kf_type type = node->operands[operand]->type;
    if (!kf_is_scalar(type) || !kf_is_in_class(type.kind, KF_CLASS_NULL | KF_CLASS_NUMBER))
        return kf_fail_operand_type(binder, node, operand, expected);
    return kf_insert_cast(binder, &node->operands[operand],
                          kf_is_float(type.kind) ? KF_FLOAT64 : KF_INT64);
}
