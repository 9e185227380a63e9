#include "base/name_list.h"
#include "support/support.h"

static const struct {
    const char *text;
    bool is_size;
    size_t bytes;
} sizes[] = {
    {"0", true, 0},          {"512", true, 512},     {"1G", true, 1 << 30},
    {"64m", true, 64 << 20}, {"1.5KiB", true, 1536}, {"2GB", true, (size_t)2 << 30},
    {"", false, 0},          {"-1", false, 0},       {"G", false, 0},
    {"1X", false, 0},        {"1 G", false, 0},      {"99999999999T", false, 0},
};

START_TEST(parses_sizes_as_powers_of_1024)
{
    size_t bytes = 0;
    ck_assert_int_eq(kf_parse_size(sizes[_i].text, &bytes), sizes[_i].is_size);
    ck_assert_uint_eq(bytes, sizes[_i].bytes);
}
END_TEST

START_TEST(splits_names_outside_backquotes)
{
    kf_name_value *names;
    size_t count;
    assert_internal_ok(
        kf_split_names(&test_execution->arena, " a b ,`c,d:e`:desc,f : asc", ':', &names, &count));
    ck_assert_uint_eq(count, 3);
    ck_assert_str_eq(names[0].name, "a b");
    ck_assert_ptr_null(names[0].value);
    ck_assert_str_eq(names[1].name, "c,d:e");
    ck_assert_str_eq(names[1].value, "desc");
    ck_assert_str_eq(names[2].value, "asc");
    ck_assert_int_eq(kf_split_names(&test_execution->arena, "a,,b", 0, &names, &count), KF_EUSAGE);
    kf_communicator_reset(test_comm);
}
END_TEST

START_TEST(suggests_only_similar_names)
{
    const char *names[] = {"player", "goals", "x"};
    ck_assert_str_eq(kf_nearest_name("gaols", names, 3), "goals");
    ck_assert_str_eq(kf_nearest_name("Players", names, 3), "player");
    ck_assert_ptr_null(kf_nearest_name("striker", names, 3));
    ck_assert_ptr_null(kf_nearest_name("y", names, 3));
}
END_TEST

START_TEST(used_and_cached_memory_stay_within_budget)
{
    const size_t mebibyte = 1 << 20;
    reopen_execution(32 * mebibyte);
    const kf_memory *memory = &test_env->memory;
    /* Each block is too large to reuse the blocks freed before it. */
    for (size_t size = mebibyte; size < 24 * mebibyte; size += 2 * mebibyte) {
        char *block = kf_alloc(test_env, size);
        ck_assert_ptr_nonnull(block);
        memset(block, 1, size + KF_PADDING);
        ck_assert_uint_le(memory->used + memory->free_bytes, memory->budget);
        kf_free(test_env, block);
    }
}
END_TEST

START_TEST(rejects_allocation_size_overflow)
{
    ck_assert_ptr_null(kf_alloc_zeroed(test_env, SIZE_MAX / 2, 4));
    ck_assert_ptr_null(kf_arena_array(&test_execution->arena, SIZE_MAX / 2, 4));
    ck_assert_int_eq(test_env->error.status, KF_ENOMEM);
    kf_communicator_reset(test_comm);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, parses_sizes_as_powers_of_1024, sizes);
    tcase_add_test(tests, splits_names_outside_backquotes);
    tcase_add_test(tests, suggests_only_similar_names);
    tcase_add_test(tests, used_and_cached_memory_stay_within_budget);
    tcase_add_test(tests, rejects_allocation_size_overflow);
}
