#include "formats/hdf5/generic/time_decoder.h"

#include "base/string_view.h"
#include "data/cast.h"
#include "data/time_types.h"
#include "formats/hdf5/generic/units.h"

#include <math.h>
#include <strings.h>

constexpr int64_t SECOND = KF_NANOSECONDS_PER_SECOND;
constexpr int64_t DAY = KF_SECONDS_PER_DAY * SECOND;
constexpr int64_t FIRST_GREGORIAN_DAY = -141427; /* 1582-10-15 */

static const char out_of_range[] = "the time is outside the type's range";

/* A stored number n is the time origin + n * unit. All are in nanoseconds. */
typedef struct time_scale {
    __int128 origin;
    int64_t unit;
    bool has_julian_dates; /* before FIRST_GREGORIAN_DAY, as CF's "standard" calendar has */
} time_scale;

/* The names of UDUNITS in the singular, and NumPy's. Returns 0 for another name. */
static int64_t find_unit(const char *name, size_t size)
{
    static const struct {
        int64_t nanoseconds;
        const char *names[4];
    } units[] = {
        {1, {"ns", "nsec", "nanosecond"}},
        {1000, {"us", "usec", "microsecond"}},
        {1000000, {"ms", "msec", "millisecond"}},
        {SECOND, {"s", "sec", "second"}},
        {60 * SECOND, {"min", "minute"}},
        {3600 * SECOND, {"h", "hr", "hrs", "hour"}},
        {DAY, {"d", "day"}},
        {7 * DAY, {"week"}},
    };
    for (size_t i = 0; i < KF_COUNT_OF(units); i++)
        for (size_t j = 0; j < KF_COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == size &&
                strncasecmp(units[i].names[j], name, size) == 0)
                return units[i].nanoseconds;
    return 0;
}

/* The Julian calendar has a leap day every fourth year. */
static bool julian_to_days(kf_civil_date date, int64_t *days)
{
    constexpr int64_t JULIAN_YEAR_ONE = -719164;
    int64_t similar_year = date.year % 4 == 0 ? 2000 : 2001;
    if (date.year < 1 ||
        !kf_civil_to_days((kf_civil_date){similar_year, date.month, date.day}, days))
        return false;
    *days += JULIAN_YEAR_ONE + (date.year - 1) * 365 + (date.year - 1) / 4 -
             kf_get_month_start(similar_year, 1);
    return true;
}

static bool compute_origin(const kf_time_axis *axis, time_scale *scale)
{
    const long *origin = axis->origin;
    static const long limits[] = {999999, 12, 31, 24, 59, 60, 2359, 59};
    for (size_t i = 0; i < KF_COUNT_OF(limits); i++)
        if (origin[i] > limits[i] || origin[i] < (i == 0 || i == 6 ? -limits[i] : 0))
            return false;
    kf_civil_date date = {origin[0], (int32_t)KF_MAX(origin[1], 1), (int32_t)KF_MAX(origin[2], 1)};
    int64_t days;
    bool is_gregorian =
        kf_civil_to_days(date, &days) && (!scale->has_julian_dates || days >= FIRST_GREGORIAN_DAY);
    if (!is_gregorian &&
        !(scale->has_julian_dates && julian_to_days(date, &days) && days < FIRST_GREGORIAN_DAY))
        return false;
    bool is_basic_offset = origin[6] >= 100 || origin[6] <= -100; /* as in -0600 */
    int64_t offset_minutes = is_basic_offset
                                 ? origin[6] / 100 * 60 + origin[6] % 100
                                 : origin[6] * 60 + (origin[6] < 0 ? -origin[7] : origin[7]);
    int64_t seconds = origin[3] * 3600 + (origin[4] - offset_minutes) * 60 + origin[5];
    scale->origin = (__int128)days * DAY + (__int128)seconds * SECOND + axis->origin_nanoseconds;
    return true;
}

/* Returns the cause of a failure, or nullptr. */
static const char *parse_scale(const char *units, time_scale *scale)
{
    static const char pandas_prefix[] = "datetime64[";
    *scale = (time_scale){};
    kf_time_axis axis;
    if (kf_starts_with(units, pandas_prefix)) {
        units += strlen(pandas_prefix);
        scale->unit = find_unit(units, strcspn(units, "]"));
    } else if (kf_parse_time_axis(units, &axis)) {
        scale->unit = find_unit(units, axis.unit_size);
        scale->has_julian_dates = strcasecmp(axis.calendar, "standard") == 0;
        if (!scale->has_julian_dates && strcasecmp(axis.calendar, "proleptic_gregorian") != 0)
            return "only the standard and proleptic_gregorian calendars can be represented";
        if (!compute_origin(&axis, scale))
            return "their reference time does not exist";
    } else {
        return "they are not \"UNIT since TIME\"; timestamp(x) converts seconds since 1970";
    }
    return scale->unit ? nullptr : "their unit is not one from nanoseconds to weeks";
}

/* A float is taken for a whole second if it is as near to one as its precision allows, and
 * otherwise for the nearest multiple of `resolution`. */
static __int128 scale_float(double number, const time_scale *scale, int64_t resolution)
{
    double whole = trunc(number);
    __int128 nanoseconds = scale->origin + (__int128)whole * scale->unit +
                           llrint((number - whole) * (double)scale->unit);
    double tolerance = fabs(number) * 0x1p-52 * (double)scale->unit;
    int64_t remainder = kf_floor_modulo((int64_t)(nanoseconds % SECOND), SECOND);
    if ((double)KF_MIN(remainder, SECOND - remainder) <= tolerance)
        resolution = SECOND;
    return nanoseconds - remainder + (remainder + resolution / 2) / resolution * resolution;
}

/* Returns the cause of a failure, or nullptr. */
static const char *decode_number(const time_scale *scale, kf_kind widened_kind, const void *widened,
                                 kf_kind to, void *value)
{
    int64_t tick = kf_get_tick_nanoseconds(to), ticks;
    __int128 nanoseconds;
    if (widened_kind == KF_FLOAT64) {
        double number = *(const double *)widened;
        if (!(fabs(number) < 0x1p64))
            return out_of_range;
        nanoseconds = scale_float(number, scale, KF_MIN(tick, 1000));
    } else {
        uint64_t word = *(const uint64_t *)widened;
        nanoseconds = scale->origin +
                      (widened_kind == KF_INT64 ? (__int128)(int64_t)word : word) * scale->unit;
    }
    if (scale->has_julian_dates && nanoseconds < (__int128)FIRST_GREGORIAN_DAY * DAY)
        return "the standard calendar is Julian before 1582-10-15, which cannot be represented";
    __int128 quotient = nanoseconds / tick;
    if (ckd_add(&ticks, quotient, 0) || !kf_store_ticks(to, ticks, value, 0))
        return out_of_range;
    return quotient * tick == nanoseconds ? nullptr : kf_explain_inexact_time(to);
}

static const char *decode_text(const kf_string *string, kf_kind to, void *value)
{
    kf_string_view text = kf_get_string_view(string);
    return kf_type_infos[to].parse(text.data, text.size, value)
               ? nullptr
               : kf_explain_invalid_time(to, text.data, text.size);
}

static kf_status widen_items(const kf_h5_decoder *state, kf_column *widened, time_scale *scale)
{
    const kf_stored_column *column = state->column;
    const char *units = column->units ? column->units : "";
    const char *cause = parse_scale(units, scale);
    if (cause)
        return kf_fail(state->arena->env, KF_EDATA,
                       "%s: cannot read the field \"%s\" as a time, as its units are \"%s\": %s",
                       column->dataset->file_path, column->field.name, units, cause);
    if (!(widened->values = kf_arena_array(state->arena, state->count, sizeof(uint64_t))))
        return KF_ENOMEM;
    kf_widen_numbers(state->kind, state->items.values, state->count, widened->values);
    return KF_OK;
}

static bool is_missing(kf_kind kind, kf_column items, size_t index)
{
    if (kf_is_null(items, index))
        return true;
    if (kf_is_text(kind))
        return kf_string_size((const kf_string *)items.values + index) == 0;
    return kf_is_float(kind) && isnan(((const double *)items.values)[index]);
}

kf_status kf_decode_times(kf_h5_decoder *state, kf_kind to)
{
    kf_kind from = state->kind;
    kf_column stored = state->items;
    time_scale scale = {};
    if (!kf_is_text(from))
        KF_TRY(widen_items(state, &stored, &scale));
    state->kind = to;
    KF_TRY(
        kf_column_new_all_null(state->arena, kf_make_scalar_type(to), state->count, &state->items));
    size_t width = kf_type_width(kf_make_scalar_type(to));
    for (size_t i = 0; i < state->count; i++) {
        if (is_missing(from, stored, i))
            continue;
        void *value = kf_get_value_pointer(state->items, width, i);
        const char *cause =
            kf_is_text(from)
                ? decode_text((kf_string *)stored.values + i, to, value)
                : decode_number(&scale, kf_get_widened_kind(from),
                                kf_get_value_pointer(stored, sizeof(uint64_t), i), to, value);
        if (cause)
            return kf_fail_invalid_item(state, i, cause);
        state->items.nulls[i] = false;
    }
    return KF_OK;
}
