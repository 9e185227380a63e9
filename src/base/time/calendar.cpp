/* std::chrono's years have 16 bits. The calendar repeats every 400 years, so a date outside its
 * range is moved by whole cycles. */
#include "base/time/calendar.h"

#include <chrono>

namespace chrono = std::chrono;

constexpr int64_t YEARS_PER_CYCLE = 400;
constexpr int64_t DAYS_PER_CYCLE = 146097;

static int64_t count_excess_cycles(int64_t value, int64_t cycle_length)
{
    constexpr int64_t MAX_CYCLES = 64;
    if (value > -MAX_CYCLES * cycle_length && value < MAX_CYCLES * cycle_length) [[likely]]
        return 0;
    return value / cycle_length;
}

kf_civil_date kf_days_to_civil(int64_t days)
{
    int64_t cycles = count_excess_cycles(days, DAYS_PER_CYCLE);
    chrono::year_month_day date{chrono::sys_days{chrono::days{days - cycles * DAYS_PER_CYCLE}}};
    return {static_cast<int>(date.year()) + cycles * YEARS_PER_CYCLE,
            static_cast<int32_t>(static_cast<unsigned>(date.month())),
            static_cast<int32_t>(static_cast<unsigned>(date.day()))};
}

bool kf_civil_to_days(kf_civil_date date, int64_t *days)
{
    if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31)
        return false;
    int64_t cycles = count_excess_cycles(date.year, YEARS_PER_CYCLE);
    auto civil = chrono::year{static_cast<int>(date.year - cycles * YEARS_PER_CYCLE)} / date.month /
                 date.day;
    *days = chrono::sys_days{civil}.time_since_epoch().count() + cycles * DAYS_PER_CYCLE;
    return date.day <= 28 || civil.ok();
}

int64_t kf_get_month_start(int64_t year, int32_t month)
{
    int64_t days = 0;
    kf_civil_to_days({year, month, 1}, &days);
    return days;
}
