/* Formats values with three significant digits and a unit, for the progress display and the
 * report. */
#include "cli/units.h"

#include <math.h>
#include <stdio.h>

static kf_formatted_value format_with_unit(double value, const char *unit)
{
    kf_formatted_value result;
    int decimals = (value < 99.95) + (value < 9.995);
    snprintf(result.text, sizeof result.text, "%.*f%s", value == 0 ? 0 : decimals, value, unit);
    return result;
}

static kf_formatted_value format_scaled(double value, double factor, const char *const *units)
{
    kf_formatted_value result;
    if (value < 999.5) {
        snprintf(result.text, sizeof result.text, "%.0f%s", value, *units);
        return result;
    }
    for (; value >= 999.5 && units[1]; units++)
        value /= factor;
    return format_with_unit(value, *units);
}

kf_formatted_value kf_format_seconds(double seconds)
{
    if (seconds < 0.9995)
        return format_with_unit(seconds * 1000, " ms");
    if (seconds < 59.95)
        return format_with_unit(seconds, " s");
    kf_formatted_value result;
    bool is_hours = seconds >= 3599.5;
    double minor_units = round(is_hours ? seconds / 60 : seconds);
    snprintf(result.text, sizeof result.text, is_hours ? "%.0f h %.0f min" : "%.0f min %.0f s",
             floor(minor_units / 60), fmod(minor_units, 60));
    return result;
}

kf_formatted_value kf_format_rows(double rows)
{
    static const char *const units[] = {"", "k", "M", "G", "T", nullptr};
    return format_scaled(rows, 1000, units);
}

kf_formatted_value kf_format_bytes(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", nullptr};
    return format_scaled(bytes, 1024, units);
}
