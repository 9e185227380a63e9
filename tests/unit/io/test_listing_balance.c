/* The ranks divide the stat() calls of a listing. */
#include "support/support.h"

#include "comm/collective.h"
#include "io/paths.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int FILE_COUNT = 84;
static const char *const patterns[] = {"", "*.csv"};
static uint64_t statx_count;

/* Interposes the C library's function. */
int statx(int dirfd, const char *restrict path, int flags, unsigned mask,
          struct statx *restrict buf)
{
    statx_count++;
    return (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
}

START_TEST(each_rank_examines_its_share_of_the_files)
{
    char name[32];
    for (int i = 0; i < FILE_COUNT; i++) {
        (void)snprintf(name, sizeof name, "%d.csv", i);
        write_test_file(name, name);
    }
    const char *path = make_test_path(patterns[_i]);
    kf_inputs inputs;
    statx_count = 0;
    assert_internal_ok(kf_expand_paths(test_comm, &test_execution->arena, &path, 1, &inputs));
    ck_assert_uint_ge(statx_count, FILE_COUNT / test_ranks);
    ck_assert_uint_le(statx_count, FILE_COUNT / test_ranks + 1);

    ck_assert_uint_eq(inputs.files.count, FILE_COUNT);
    for (int i = 0; i < FILE_COUNT; i++) {
        (void)snprintf(name, sizeof name, "%d.csv", i);
        ck_assert_str_eq(strrchr(inputs.files.files[i].path, '/') + 1, name);
        ck_assert_uint_eq(inputs.files.files[i].size, strlen(name));
    }
    uint64_t max_fingerprint = inputs.fingerprint;
    assert_internal_ok(kf_allreduce_max(test_comm, &max_fingerprint, 1));
    ck_assert_uint_eq(inputs.fingerprint, max_fingerprint);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, each_rank_examines_its_share_of_the_files, patterns);
}
