/* year(), hour() and the other parts of a time, and truncate_time(). */
#include "expr/functions/time/functions.h"
#include "expr/functions/time/operands.h"

static inline kf_status compute_part(const kf_kernel_args *args, size_t row)
{
    int64_t seconds = kf_get_local_seconds(args, row);
    int64_t days = kf_floor_divide(seconds, KF_SECONDS_PER_DAY);
    int64_t second_of_day = seconds - days * KF_SECONDS_PER_DAY;
    int64_t *result = (int64_t *)args->values + row;
    switch ((kf_time_part)args->node->variant) {
    case KF_PART_YEAR:
        *result = kf_days_to_civil(days).year;
        break;
    case KF_PART_MONTH:
        *result = kf_days_to_civil(days).month;
        break;
    case KF_PART_DAY:
        *result = kf_days_to_civil(days).day;
        break;
    case KF_PART_HOUR:
        *result = second_of_day / 3600;
        break;
    case KF_PART_MINUTE:
        *result = second_of_day / 60 % 60;
        break;
    case KF_PART_SECOND:
        *result = second_of_day % 60;
        break;
    case KF_PART_WEEKDAY:
        *result = kf_get_weekday(days);
        break;
    case KF_PART_DAY_OF_YEAR:
        *result = days - kf_get_month_start(kf_days_to_civil(days).year, 1) + 1;
        break;
    }
    return KF_OK;
}

/* Whether all rows are active and have one time and zone, as a batch of a grid's cells often has.
 */
static bool has_uniform_time(const kf_kernel_args *args)
{
    if (args->rows < 2 || kf_has_varying_time_state(args))
        return false;
    int64_t ticks = kf_get_ticks_operand(args, 0, 0);
    for (size_t row = args->rows; row-- > 0;)
        if (!kf_is_row_active(args, row) || kf_get_ticks_operand(args, 0, row) != ticks)
            return false;
    return true;
}

/* Runs `kernel` on the first row, and repeats its result. */
static kf_status repeat_first_result(const kf_kernel_args *args,
                                     kf_status (*kernel)(const kf_kernel_args *))
{
    kf_kernel_args first_row = *args;
    first_row.rows = 1;
    KF_TRY(kernel(&first_row));
    size_t width = kf_type_width(args->node->type);
    for (size_t done = 1; done < args->rows; done *= 2)
        memcpy((char *)args->values + done * width, args->values,
               KF_MIN(done, args->rows - done) * width);
    return KF_OK;
}

static kf_status compute_parts(const kf_kernel_args *args)
{
    if (has_uniform_time(args))
        return repeat_first_result(args, compute_parts);
    KF_FOR_TIME_ROWS(args, row, false, compute_part(args, row));
    return KF_OK;
}

kf_status kf_bind_time_part(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_time(binder, node, 0));
    KF_TRY(kf_bind_time_state(binder, node, 0, 1));
    return kf_set_kernel(node, KF_INT64, compute_parts);
}

/* A unit is a number of months, or else of seconds from an origin in local time. */
typedef struct time_unit {
    const char *name;
    int32_t months;
    int64_t seconds, origin;
} time_unit;

static const time_unit units[] = {
    {"second", .seconds = 1},
    {"minute", .seconds = 60},
    {"hour", .seconds = 3600},
    {"day", .seconds = KF_SECONDS_PER_DAY},
    {"week", .seconds = 7 * KF_SECONDS_PER_DAY, .origin = 4 * KF_SECONDS_PER_DAY}, /* a Monday */
    {"month", .months = 1},
    {"quarter", .months = 3},
    {"year", .months = 12},
};

static const char expected_unit[] =
    "a unit (\"second\", \"minute\", \"hour\", \"day\", \"week\", \"month\", \"quarter\" or "
    "\"year\") or a positive number of seconds";

static const time_unit *find_unit(kf_string_view name)
{
    for (size_t i = 0; i < KF_COUNT_OF(units); i++)
        if (strlen(units[i].name) == name.size && memcmp(units[i].name, name.data, name.size) == 0)
            return &units[i];
    return nullptr;
}

/* Makes `start`, the local start of the operand's bin, the result. A bin shorter
 * than a day keeps the operand's offset, so that the two hours of a repeated hour stay apart. */
static inline kf_status set_bin_start(const kf_kernel_args *args, size_t row, kf_instant start,
                                      bool is_short)
{
    const kf_time_state *state = args->node->state;
    if (args->node->type.kind == KF_DATE || !state->zone_operand)
        return kf_set_instant_result(args, row, start);
    int32_t offset = state->zone->current.offset; /* as kf_get_local_seconds() left it */
    if (is_short && kf_get_zone_interval(state->zone, start.seconds - offset)->offset == offset)
        start.seconds -= offset;
    else
        start.seconds = kf_local_to_utc(state->zone, start.seconds);
    return kf_set_instant_result(args, row, start);
}

static inline kf_status truncate_to_unit(const kf_kernel_args *args, size_t row)
{
    const time_unit *unit = args->node->operands[1]->literal
                                ? &units[args->node->variant]
                                : find_unit(kf_get_text_operand(args, 1, row));
    if (!unit)
        return kf_fail_row(args, row, "truncate_time needs %s", expected_unit);
    int64_t seconds = kf_get_local_seconds(args, row);
    if (unit->months) {
        kf_civil_date date = kf_days_to_civil(kf_floor_divide(seconds, KF_SECONDS_PER_DAY));
        seconds = kf_get_month_start(date.year, date.month - (date.month - 1) % unit->months) *
                  KF_SECONDS_PER_DAY;
    } else {
        seconds -= kf_floor_modulo(seconds - unit->origin, unit->seconds);
    }
    return set_bin_start(args, row, (kf_instant){seconds},
                         !unit->months && unit->seconds < KF_SECONDS_PER_DAY);
}

static inline kf_status truncate_to_bin(const kf_kernel_args *args, size_t row)
{
    kf_kind kind = args->node->type.kind == KF_TIMESTAMP_NS ? KF_TIMESTAMP_NS : KF_TIMESTAMP;
    int64_t width, ticks;
    if (!kf_seconds_to_ticks(args->node->operands[1]->type.kind, kf_get_word_operand(args, 1, row),
                             kind, &width) ||
        width <= 0)
        return kf_fail_row(args, row, "truncate_time needs %s", expected_unit);
    kf_instant local =
        kf_ticks_to_instant(args->node->type.kind, kf_get_ticks_operand(args, 0, row));
    local.seconds = kf_get_local_seconds(args, row);
    if (!kf_instant_to_ticks(kind, local, &ticks) ||
        ckd_sub(&ticks, ticks, kf_floor_modulo(ticks, width)))
        return kf_fail_arithmetic(args, row, KF_OVERFLOW);
    return set_bin_start(args, row, kf_ticks_to_instant(kind, ticks),
                         kf_ticks_to_instant(kind, width).seconds < KF_SECONDS_PER_DAY);
}

static kf_status truncate_to_units(const kf_kernel_args *args)
{
    if (args->operands[1].stride == 0 && has_uniform_time(args))
        return repeat_first_result(args, truncate_to_units);
    KF_FOR_TIME_ROWS(args, row, false, truncate_to_unit(args, row));
    return KF_OK;
}

static kf_status truncate_to_bins(const kf_kernel_args *args)
{
    KF_FOR_TIME_ROWS(args, row, false, truncate_to_bin(args, row));
    return KF_OK;
}

kf_status kf_bind_truncate_time(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_time(binder, node, 0));
    KF_TRY(kf_bind_time_state(binder, node, 0, 2));
    kf_kind kind = node->operands[0]->type.kind;
    const kf_bound_node *name = node->operands[1];
    if (!kf_is_same_type(name->type, kf_make_scalar_type(KF_STRING))) {
        KF_TRY(kf_coerce_to_seconds(binder, node, 1, expected_unit));
        return kf_set_kernel(node, kind, truncate_to_bins);
    }
    if (name->literal) {
        const time_unit *unit = find_unit(kf_get_string_view(&name->literal->value.string));
        if (!unit)
            return kf_fail_at(binder->env, name->expr->location, KF_EUSAGE,
                              "truncate_time needs %s", expected_unit);
        node->variant = (int)(unit - units);
    }
    return kf_set_kernel(node, kind, truncate_to_units);
}
