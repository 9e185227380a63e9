/* Whether two files' numbers for one field are in the same units.
 *
 * Different spellings of one CF time axis count as the same. */
#include "formats/hdf5/generic/units.h"
#include "base/time/scanner.h"
#include "formats/hdf5/generic/dataset/datasets.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define CALENDAR_PREFIX ", calendar "

constexpr int FIRST_GREGORIAN_YEAR = 1583;

kf_status kf_read_cf_units(kf_arena *arena, kf_stored_column *column)
{
    const char *calendar;
    KF_TRY(kf_read_text_attribute(arena, column->dataset->id, "units", &column->units));
    if (!strcasestr(column->units, " since "))
        return KF_OK;
    KF_TRY(kf_read_text_attribute(arena, column->dataset->id, "calendar", &calendar));
    if (*calendar)
        column->units = kf_arena_printf(arena, "%s" CALENDAR_PREFIX "%s", column->units, calendar);
    return column->units ? KF_OK : KF_ENOMEM;
}

static const char *normalize_calendar(const char *name, long origin_year)
{
    static const char *const aliases[][2] = {
        {"gregorian", "standard"}, {"365_day", "noleap"}, {"366_day", "all_leap"}};
    for (size_t i = 0; i < KF_COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    bool is_proleptic = strcasecmp(name, "proleptic_gregorian") == 0;
    return is_proleptic && origin_year >= FIRST_GREGORIAN_YEAR ? "standard" : name;
}

bool kf_parse_time_axis(const char *units, kf_time_axis *axis)
{
    const char *cursor = strcasestr(units, " since "), *calendar = strstr(units, CALENDAR_PREFIX);
    if (!cursor || cursor == units)
        return false;
    *axis = (kf_time_axis){.unit_size = (size_t)(cursor - units)};
    axis->unit_size -= axis->unit_size > 3 && tolower((unsigned char)cursor[-1]) == 's';
    cursor += strlen(" since ");
    for (size_t i = 0; i < KF_COUNT_OF(axis->origin); i++) {
        cursor += strspn(cursor, i == 0 ? " " : i < 3 ? "-" : " T:");
        if (*cursor == '+' || (*cursor == '-' && i >= 3))
            i = KF_MAX(i, 6);
        char *end;
        axis->origin[i] = strtol(cursor, &end, 10);
        if (*cursor == '-' && axis->origin[i] == 0)
            return false; /* an offset such as -00:30 would lose its sign */
        kf_time_scanner scanner = {end, end + strlen(end)};
        if (i == 5 && kf_accept_char(&scanner, '.'))
            kf_scan_fraction(&scanner, &axis->origin_nanoseconds);
        cursor = scanner.cursor;
    }
    cursor += strspn(cursor, " ZUTC");
    axis->calendar = normalize_calendar(calendar ? calendar + strlen(CALENDAR_PREFIX) : "standard",
                                        axis->origin[0]);
    return *cursor == '\0' || cursor == calendar;
}

bool kf_units_are_equal(const char *left, const char *right)
{
    kf_time_axis a, b;
    if (!kf_parse_time_axis(left, &a) || !kf_parse_time_axis(right, &b))
        return strcmp(left, right) == 0;
    return a.unit_size == b.unit_size && strncasecmp(left, right, a.unit_size) == 0 &&
           memcmp(a.origin, b.origin, sizeof a.origin) == 0 &&
           a.origin_nanoseconds == b.origin_nanoseconds && strcasecmp(a.calendar, b.calendar) == 0;
}
