/* An output appears atomically, replaces only what it may, and leaves no temporary files. */
#include "samples.h"

#include "io/staging_path.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const sample old_table = {"k:int64, s:string", .rows = 14000},
                    new_table = {"n:int32", .rows = 1};
static const char *const names[] = {"out.h5", "out/"};

static size_t count_matches(const char *pattern)
{
    glob_t found;
    MPI_Barrier(MPI_COMM_WORLD);
    size_t count =
        glob(make_test_path(pattern), GLOB_BRACE, nullptr, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    MPI_Barrier(MPI_COMM_WORLD);
    return count;
}

static void assert_no_temp_files(void)
{
    ck_assert_uint_eq(count_matches("{,*/}.keyfold-*"), 0);
}

static kf_output_spec make_output_spec(const char *name, bool overwrite)
{
    return (kf_output_spec){.path = make_test_path(name), .options.overwrite = overwrite};
}

START_TEST(replaces_only_with_overwrite)
{
    test_env->option_syntax = KF_C_SYNTAX;
    const char *path = make_test_path(names[_i]);
    assert_internal_ok(write_sample(&old_table, make_output_spec(names[_i], false)));
    assert_failed_with(write_sample(&new_table, make_output_spec(names[_i], false)), KF_EIO,
                       "already exists; remove it");
    assert_internal_ok(read_sample(&old_table, path, nullptr));
    assert_internal_ok(write_sample(&new_table, make_output_spec(names[_i], true)));
    assert_internal_ok(read_sample(&new_table, path, nullptr));
    ck_assert_uint_eq(count_matches("out/*.h5"), _i);
    assert_no_temp_files();
}
END_TEST

/* A sink with no records is open while another job writes the same path. */
START_TEST(later_of_two_writers_fails_or_overwrites)
{
    const char *name = names[_i % 2];
    bool overwrite = _i / 2 % 2, directory_exists = _i >= 4;
    if (directory_exists)
        run_on_root(mkdir(make_test_path("out"), 0700));
    sample empty = {.fields = "late:int8"};
    kf_output_spec output = make_output_spec(name, overwrite);
    kf_stream_properties properties = {.partitions = 1};
    kf_sink *sink;
    assert_internal_ok(
        kf_open_sink(test_comm, &output, make_sample_schema(&empty), properties, &sink));
    assert_internal_ok(write_sample(&old_table, output));
    sink->finish(sink);
    kf_status status = kf_sync_error(test_comm);
    sink->close(sink);
    if (!overwrite)
        assert_failed_with(status, KF_EIO, "already exists");
    assert_internal_ok(read_sample(overwrite ? &empty : &old_table, output.path, nullptr));
    if (_i % 2)
        ck_assert_uint_eq(count_matches("out/*.h5"), overwrite ? 1 : test_ranks);
    assert_no_temp_files();
}
END_TEST

START_TEST(file_size_limit_fails_and_preserves_old_output)
{
    const char *name = names[_i % 2];
    sample table = old_table;
    table.hints = _i >= 2 ? "access_style=write_once" : nullptr;
    assert_internal_ok(write_sample(&new_table, make_output_spec(name, false)));
    struct rlimit saved_limit;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &saved_limit), 0);
    kf_output_spec output = make_output_spec(name, true);
    if (test_rank == test_ranks - 1)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000, saved_limit.rlim_max});
    kf_status status = write_sample(&table, output);
    setrlimit(RLIMIT_FSIZE, &saved_limit);
    assert_failed_with(status, KF_EIO, "File too large");
    assert_internal_ok(read_sample(&new_table, make_test_path(name), nullptr));
    assert_no_temp_files();
}
END_TEST

START_TEST(preserves_unrelated_files_in_directory)
{
    run_on_root(mkdir(make_test_path("mine"), 0700));
    write_test_file("mine/thesis.h5", "precious");
    write_test_file("mine/keyfold.json", "{\"settings\":1}");
    assert_failed_with(write_sample(&new_table, make_output_spec("mine/", true)), KF_EIO,
                       "did not write");
    ck_assert_uint_eq(count_matches("mine/*"), 2);

    assert_internal_ok(write_sample(&old_table, make_output_spec("out/", false)));
    write_test_file("out/part-1-2-notes.h5", "precious");
    assert_internal_ok(write_sample(&new_table, make_output_spec("out/", true)));
    ck_assert_uint_eq(count_matches("out/*notes.h5"), 1);
}
END_TEST

static const char *create_run_file(const char *prefix, uint64_t host, int process,
                                   const char *suffix)
{
    const char *name = kf_arena_printf(&test_execution->arena, "%s%016" PRIx64 "%06x000000%s",
                                       prefix, host, (unsigned)process, suffix);
    write_test_file(name, "");
    return name;
}

START_TEST(removes_only_stale_temp_files)
{
    int live_pid = getpid(), dead_pid = 0xffffff; /* past the kernel's highest process id */
    MPI_Bcast(&live_pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    uint64_t host_id = kf_get_host_id();
    assert_internal_ok(write_sample(&old_table, make_output_spec("out/", false)));
    static const char *const kinds[][2] = {{"out/" KF_TEMP_PREFIX, ""}, {"out/part-0-0-", ".h5"}};
    const char *live_file = create_run_file(kinds[_i][0], host_id, live_pid, kinds[_i][1]);
    const char *stale_file = create_run_file(kinds[_i][0], host_id, dead_pid, kinds[_i][1]);
    const char *remote_file = create_run_file(kinds[_i][0], host_id + 1, dead_pid, kinds[_i][1]);
    assert_internal_ok(write_sample(&new_table, make_output_spec("out/", true)));
    ck_assert_uint_eq(count_matches(live_file), 1);
    ck_assert_uint_eq(count_matches(stale_file), 0);
    ck_assert_uint_eq(count_matches(remote_file), 1);
}
END_TEST

START_TEST(follows_symlink_and_preserves_permissions)
{
    assert_internal_ok(write_sample(&old_table, make_output_spec("real.h5", false)));
    run_on_root(chmod(make_test_path("real.h5"), 0600));
    run_on_root(symlink("real.h5", make_test_path("link.h5")));
    assert_internal_ok(write_sample(&new_table, make_output_spec("link.h5", true)));
    assert_internal_ok(read_sample(&new_table, make_test_path("real.h5"), nullptr));
    struct stat file_stat;
    ck_assert_int_eq(stat(make_test_path("real.h5"), &file_stat), 0);
    ck_assert_uint_eq(file_stat.st_mode & ACCESSPERMS, 0600);
}
END_TEST

static const struct {
    const char *name;
    kf_write_options options;
    kf_status status;
    const char *substring;
} invalid_outputs[] = {
    {"out.orc", {}, KF_EUSAGE, ".h5, .csv"},
    {"out", {}, KF_EUSAGE, "/ for a directory"},
    {"out.h5.gz", {}, KF_EUSAGE, "--compress"},
    {"out.csv", {.compress = true}, KF_EUSAGE, ".gz or .zst"},
    {"out.h5", {.hints = "fast"}, KF_EUSAGE, "MPI-IO hint"},
    {"nowhere/out.h5", {}, KF_EIO, "nowhere: No such file"},
    {"nowhere/out/", {}, KF_EIO, "nowhere: No such file"},
    {"directory.h5", {.overwrite = true}, KF_EIO, "it is a directory"},
    {"pipe.csv", {.overwrite = true}, KF_EIO, "not an ordinary file"},
    {"pipe.csv/", {.overwrite = true}, KF_EIO, "Not a directory"},
};

START_TEST(rejects_invalid_output_before_running)
{
    run_on_root(mkdir(make_test_path("directory.h5"), 0700));
    run_on_root(mkfifo(make_test_path("pipe.csv"), 0600));
    kf_output_spec output = {.path = make_test_path(invalid_outputs[_i].name),
                             .options = invalid_outputs[_i].options};
    kf_check_output_spec(test_comm, &output, make_sample_schema(&new_table));
    assert_failed_with(kf_sync_error(test_comm), invalid_outputs[_i].status,
                       invalid_outputs[_i].substring);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, replaces_only_with_overwrite, names);
    tcase_add_loop_test(tests, later_of_two_writers_fails_or_overwrites, 0, 8);
    tcase_add_loop_test(tests, file_size_limit_fails_and_preserves_old_output, 0, 4);
    tcase_add_test(tests, preserves_unrelated_files_in_directory);
    tcase_add_loop_test(tests, removes_only_stale_temp_files, 0, 2);
    tcase_add_test(tests, follows_symlink_and_preserves_permissions);
    add_table_test(tests, rejects_invalid_output_before_running, invalid_outputs);
}
