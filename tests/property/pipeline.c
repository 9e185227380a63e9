/* One random pipeline: options, a few sources, and steps that take any earlier dataset, so that
 * branches are shared. The seed decides everything, whatever the number of ranks. */
#include "property/model.h"

constexpr int MAX_STEPS = 7;
constexpr int HOT_EVERY = 6;
constexpr int MAX_INPUT_ROWS = 50000;

static step *const steps[] = {
    map_step,    filter_step,      key_by_step,  split_step,        sample_step,    limit_step,
    index_step,  sort_step,        sort_step,    take_ordered_step, partition_step, partition_step,
    cache_step,  file_step,        union_step,   reduce_step,       reduce_step,    reduce_step,
    group_step,  user_reduce_step, explode_step, cogroup_step,      cartesian_step, set_step,
    set_step,    take_by_key_step, join_step,    join_step,         join_step,      join_step,
    window_step, window_step,      window_step,  asof_join_step,    asof_join_step,
};

/* Every few seeds, a hot key under the smallest budget goes straight into one of these. */
static step *const hot_steps[] = {group_step,       explode_step, reduce_step,   join_step,
                                  take_by_key_step, window_step,  asof_join_step};

static void choose_options(bool is_hot)
{
    static const size_t budgets[] = {256 << 10, 256 << 10, 600 << 10, 2 << 20, 256 << 20};
    static const size_t rounds[] = {0, 0, 0, 8 << 10, 100 << 10};
    static const size_t buckets[] = {0, 0, 1 << 10, 16 << 10};
    static const size_t partitions[] = {0, 0, 0, 1, 2, 4, 5, 31};
    kf_options options = {.memory = scenario_budget = is_hot ? budgets[0] : RANDOM_CHOICE(budgets)};
    options.round_bytes = RANDOM_CHOICE(rounds);
    options.bucket_bytes = RANDOM_CHOICE(buckets);
    options.partitions = RANDOM_CHOICE(partitions);
    log_step(format_text("memory %zu, round %zu, bucket %zu, partitions %zu", options.memory,
                         options.round_bytes, options.bucket_bytes, options.partitions));
    reopen_context(&options);
}

void check_pipeline(uint64_t seed)
{
    static const char *const keys[] = {"a", "a", "t", "t", "f", "at", "tf", "fat"};
    dataset datasets[2 + MAX_STEPS] = {};
    begin_scenario(seed);
    bool is_hot = seed % HOT_EVERY == 0;
    choose_options(is_hot);
    const char *key = RANDOM_CHOICE(keys);
    size_t count = 0, total = 3 + random_below(MAX_STEPS);
    for (; count < total; count++) {
        if (count < 2) {
            datasets[count] = make_random_source(key, is_hot && count == 1);
        } else if (is_hot && count == 2) {
            datasets[2] =
                hot_steps[seed / HOT_EVERY % KF_COUNT_OF(hot_steps)](datasets[1], datasets[0]);
        } else {
            size_t input = random_below(4) ? count - 1 : random_below(count),
                   other = random_below(count);
            if (datasets[input].count + datasets[other].count > MAX_INPUT_ROWS)
                break;
            log_step(format_text("with #%zu and #%zu:", input, other));
            datasets[count] = RANDOM_CHOICE(steps)(datasets[input], datasets[other]);
        }
        log_step(format_text("= #%zu, %zu records by %s", count, datasets[count].count,
                             datasets[count].key));
    }
    assert_matches_model(&datasets[count - 1]);

    /* The same dataset or another branch: no state of the first action may remain. */
    size_t again = is_hot ? 2 : 1 + random_below(count - 1);
    log_step(format_text("then #%zu", again));
    assert_matches_model(&datasets[again]);
    uint64_t records;
    kf_status status = kf_count(datasets[count - 1].rdd, &records);
    ck_assert_msg(status == KF_OK && records == datasets[count - 1].count, "%s\ncounted %llu. %s",
                  get_scenario_log(), (unsigned long long)records,
                  status ? kf_error(test_context) : "");
    end_scenario();
}
