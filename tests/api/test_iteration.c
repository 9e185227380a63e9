/* What iterative jobs rely on: no redundant shuffle, and constant memory in a loop. */
#include "support/support.h"

#include "plan/context.h"

#include <dirent.h>

static uint64_t count_shuffles(kf_rdd *rdd, uint64_t rows)
{
    uint64_t before = kf_get_totals(test_context).shuffles, count;
    assert_ok(kf_count(rdd, &count));
    ck_assert_uint_eq(count, rows);
    return kf_get_totals(test_context).shuffles - before;
}

static void copy_value(kf_call *, const void *record, void *result)
{
    memcpy(result, record, sizeof(int64_t));
}

static void emit_copy(kf_call *call, const void *record)
{
    kf_emit(call, record);
}

static void add_int64(kf_call *, void *state, const void *next)
{
    *(int64_t *)state += *(const int64_t *)next;
}

static kf_rdd *make_keyed_dataset(uint64_t rows)
{
    return kf_key_by(kf_map(kf_range(test_context, rows), "k = id % 50000"), "k");
}

START_TEST(steps_on_the_same_key_shuffle_once)
{
    reopen_context(&(kf_options){.memory = 1 << 20}); /* too little to broadcast a side */
    uint64_t one_shuffle = test_ranks > 1;
    kf_rdd *sums = kf_reduce_by_key(make_keyed_dataset(100000), "sum");
    kf_rdd *others = kf_reduce_by_key_with(make_keyed_dataset(150000), "int64", add_int64, nullptr);
    ck_assert_uint_eq(count_shuffles(sums, 50000), one_shuffle);
    ck_assert_uint_eq(count_shuffles(kf_join(sums, others, KF_INNER), 50000), 2 * one_shuffle);

    kf_rdd *mapped = kf_map_values(sums, "int64", "int64", copy_value, nullptr);
    mapped = kf_flat_map_values(mapped, "int64", "int64", emit_copy, nullptr);
    ck_assert_uint_eq(count_shuffles(kf_group_by_key(kf_join(mapped, sums, KF_FULL)), 50000),
                      one_shuffle);
    ck_assert_uint_eq(count_shuffles(kf_reduce_by_key(kf_swap(sums), "count"), 50000),
                      2 * one_shuffle);
}
END_TEST

static size_t count_open_descriptors(void)
{
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* Each round passes every vertex's token on around a ring. */
START_TEST(thousand_iterations_use_constant_memory)
{
    constexpr int ROUNDS = 1000;
    constexpr int WARMUP_ROUNDS = 100;
    kf_context *kf = test_context;
    int rounds = test_ranks > 3 ? 2 * WARMUP_ROUNDS : ROUNDS;
    kf_rdd *links =
        kf_cache(kf_partition_by(kf_map(kf_range(kf, 300), "next = (id + 1) % 300"), 8));
    kf_rdd *tokens = kf_cache(kf_map(kf_range(kf, 300), "token = id"));
    size_t memory = 0, descriptors = 0;
    for (int round = 1; round <= rounds; round++) {
        kf_rdd *passed = kf_select(kf_join(links, tokens, KF_INNER), "next, token");
        tokens = kf_cache(kf_rename(kf_reduce_by_key(passed, "sum"), "next=id"));
        kf_release_others(kf, (kf_rdd *[]){links, tokens}, 2);
        uint64_t shuffles = count_shuffles(tokens, 300);
        ck_assert(round == 1 || shuffles == (test_ranks > 1));
        if (round == WARMUP_ROUNDS) {
            memory = kf->env.memory.used;
            descriptors = count_open_descriptors();
        }
    }
    ck_assert_uint_le(kf->env.memory.used, memory + 4096);
    ck_assert_uint_eq(count_open_descriptors(), descriptors);

    int64_t token_vertex;
    assert_ok(kf_first(kf_filter(tokens, "token == 0"), "int64", &token_vertex));
    ck_assert_int_eq(token_vertex, rounds % 300);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, steps_on_the_same_key_shuffle_once);
    tcase_add_test(tests, thousand_iterations_use_constant_memory);
}
