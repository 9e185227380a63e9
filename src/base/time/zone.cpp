/* std::chrono locks a zone and builds a string at each lookup, so its answers are cached. */
#include "base/time/zone.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace chrono = std::chrono;

/* The years 1 to 9999. The first and the last offset extend beyond them. */
constexpr int64_t MIN_SECONDS = -62135596800;
constexpr int64_t MAX_SECONDS = 253402300799;

/* libstdc++'s hook for the database's location. A libstdc++ outside the system, such as conda's,
 * would otherwise use the copy that it was built with. */
namespace __gnu_cxx
{ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
[[gnu::weak, gnu::visibility("default")]] const char *zoneinfo_dir_override()
{
    return "/usr/share/zoneinfo";
}
} // namespace __gnu_cxx

namespace
{
struct cached_zone : kf_time_zone {
    const chrono::time_zone *rules;
    std::vector<kf_zone_interval> intervals; /* sorted by their ends */
};
} // namespace

struct kf_zone_cache {
    cached_zone utc{{{INT64_MIN, INT64_MAX, 0, "UTC"}}, nullptr, {}};
    std::map<std::string, cached_zone, std::less<>> zones;
};

kf_zone_cache *kf_zone_cache_new(void)
{
    return new (std::nothrow) kf_zone_cache;
}

void kf_zone_cache_free(void *cache)
{
    delete static_cast<kf_zone_cache *>(cache);
}

kf_time_zone *kf_find_time_zone(kf_zone_cache *cache, const char *name, size_t size)
{
    std::string_view key{name, size};
    if (key == "UTC")
        return &cache->utc;
    if (auto found = cache->zones.find(key); found != cache->zones.end())
        return &found->second;
    try {
        return &cache->zones.emplace(key, cached_zone{{}, chrono::locate_zone(key), {}})
                    .first->second;
    } catch (const std::exception &) {
        return nullptr;
    }
}

static kf_zone_interval load_interval(const chrono::time_zone *rules, int64_t seconds)
{
    chrono::sys_info info = rules->get_info(
        chrono::sys_seconds{chrono::seconds{std::clamp(seconds, MIN_SECONDS, MAX_SECONDS)}});
    int64_t begin = info.begin.time_since_epoch().count();
    int64_t end = info.end.time_since_epoch().count();
    kf_zone_interval interval{begin <= MIN_SECONDS ? INT64_MIN : begin,
                              end > MAX_SECONDS ? INT64_MAX : end,
                              static_cast<int32_t>(info.offset.count()),
                              {}};
    info.abbrev.copy(interval.abbreviation, sizeof interval.abbreviation - 1);
    return interval;
}

void kf_seek_zone_interval(kf_time_zone *zone, int64_t seconds)
{
    auto *cached = static_cast<cached_zone *>(zone);
    auto found = std::ranges::upper_bound(cached->intervals, seconds, {}, &kf_zone_interval::end);
    if (found == cached->intervals.end() || found->begin > seconds)
        found = cached->intervals.insert(found, load_interval(cached->rules, seconds));
    zone->current = *found;
}

/* Offsets are less than a day, so those of a day before and a day after are the candidates. */

int64_t kf_local_to_utc(kf_time_zone *zone, int64_t local_seconds)
{
    int32_t before = kf_get_zone_interval(zone, local_seconds - KF_SECONDS_PER_DAY)->offset;
    if (kf_get_zone_interval(zone, local_seconds - before)->offset == before)
        return local_seconds - before;
    int32_t after = kf_get_zone_interval(zone, local_seconds + KF_SECONDS_PER_DAY)->offset;
    bool exists = kf_get_zone_interval(zone, local_seconds - after)->offset == after;
    return local_seconds - (exists ? after : before);
}

bool kf_abbreviated_to_utc(kf_time_zone *zone, const kf_parsed_time *time, int64_t *seconds)
{
    for (int64_t shift : {-KF_SECONDS_PER_DAY, KF_SECONDS_PER_DAY}) {
        const kf_zone_interval *interval = kf_get_zone_interval(zone, time->local.seconds + shift);
        *seconds = time->local.seconds - interval->offset;
        if (std::string_view{time->abbreviation, time->abbreviation_size} == interval->abbreviation)
            return true;
    }
    return false;
}
