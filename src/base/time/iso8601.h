/* Dates and times in ISO 8601. */
#ifndef KF_BASE_TIME_ISO8601_H
#define KF_BASE_TIME_ISO8601_H

#include "base/time/calendar.h"

#include <stddef.h>

/* Parses all `size` bytes: a calendar date, optionally followed by 'T' or a space, a time of day
 * and an offset, in the basic or the extended format. A leap second is the second after it. */
bool kf_parse_iso_time(const char *text, size_t size, kf_parsed_time *time);

/* These print into a buffer of KF_NUMBER_BYTES, add no NUL, and return the end. A year outside 0 to
 * 9999 has a sign. A fraction has 3, 6 or 9 digits, or is omitted. */
char *kf_print_iso_year(char *to, int64_t year);
char *kf_print_iso_date(char *to, int64_t days);
char *kf_print_iso_instant(char *to, kf_instant instant);

#endif
