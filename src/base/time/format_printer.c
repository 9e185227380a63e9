/* Prints a time by a compiled format. */
#include "base/number.h"
#include "base/time/format.h"
#include "base/time/iso8601.h"

#include <stdlib.h>

static char *print_number(char *to, kf_time_format_item item, int64_t value)
{
    if (value < 0 || value > item.max) /* the century of a year outside 0 to 9999 */
        return kf_print_int64(to, value);
    char *end = kf_print_padded_digits(to, value, item.width);
    if (item.character == '0')
        return end;
    size_t zero_count = 0;
    while (zero_count + 1 < item.width && to[zero_count] == '0')
        to[zero_count++] = ' ';
    if (item.character == ' ')
        return end;
    return kf_print_padded_digits(to, value, item.width - (int)zero_count);
}

static char *print_offset(char *to, char separator, int32_t offset)
{
    int32_t parts[] = {abs(offset) / 3600, abs(offset) / 60 % 60, abs(offset) % 60};
    *to++ = offset < 0 ? '-' : '+';
    for (size_t i = 0; i < (parts[2] ? 3 : 2); i++) {
        if (i > 0 && separator)
            *to++ = separator;
        to = kf_print_padded_digits(to, parts[i], 2);
    }
    return to;
}

static char *print_item(char *to, kf_time_format_item item, const int64_t *values,
                        const kf_zone_interval *interval)
{
    switch (item.notation) {
    case KF_NOTATION_NUMBER:
        return print_number(to, item, values[item.field]);
    case KF_NOTATION_YEAR:
        return kf_print_iso_year(to, values[item.field]);
    case KF_NOTATION_NAME: {
        const char *name = kf_get_time_field_names(item.field)[values[item.field] - item.min];
        return mempcpy(to, name, item.width ? item.width : strlen(name));
    }
    case KF_NOTATION_FRACTION:
        kf_print_padded_digits(to, values[item.field], 9);
        return to + item.width;
    case KF_NOTATION_EPOCH_SECONDS:
        return kf_print_int64(to, values[item.field]);
    case KF_NOTATION_OFFSET:
        return print_offset(to, item.character, interval->offset);
    case KF_NOTATION_ZONE_ABBREVIATION:
        return stpcpy(to, interval->abbreviation);
    default:
        *to = item.character;
        return to + 1;
    }
}

char *kf_format_time(char *to, const kf_time_format *format, kf_instant instant,
                     const kf_zone_interval *interval)
{
    int64_t local_seconds = instant.seconds + interval->offset;
    int64_t second_of_day = kf_floor_modulo(local_seconds, KF_SECONDS_PER_DAY);
    int64_t values[KF_TIME_FIELD_COUNT];
    kf_compute_date_fields(kf_floor_divide(local_seconds, KF_SECONDS_PER_DAY), format->fields,
                           values);
    values[KF_TIME_HOUR] = second_of_day / 3600;
    values[KF_TIME_MINUTE] = second_of_day / 60 % 60;
    values[KF_TIME_SECOND] = second_of_day % 60;
    values[KF_TIME_NANOSECOND] = instant.nanoseconds;
    values[KF_TIME_HOUR_OF_HALF_DAY] = (values[KF_TIME_HOUR] + 11) % 12 + 1;
    values[KF_TIME_HALF_DAY] = values[KF_TIME_HOUR] / 12;
    values[KF_TIME_EPOCH_SECONDS] = instant.seconds;
    for (size_t i = 0; i < format->item_count; i++)
        to = print_item(to, format->items[i], values, interval);
    return to;
}
