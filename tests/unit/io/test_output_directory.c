/* Output directories in a layout other than keyfold's own. */
#include "io/output_directory.h"
#include "io/paths.h"
#include "support/support.h"

#include <stdio.h>

static const kf_directory_layout layout = {".parquet", "_SUCCESS"};

/* Writes one empty part for each rank, and returns the path of rank 0's. */
static const char *write_directory(const kf_output_spec *output_spec)
{
    kf_arena *arena = &test_execution->arena;
    kf_output_directory output = {};
    assert_internal_ok(kf_output_directory_open(test_comm, arena, &layout, output_spec, &output));
    const char *name = kf_format_part_name(arena, &output, test_rank, 0);
    FILE *part = fopen(kf_arena_printf(arena, "%s/%s", output.staging.path, name), "w");
    ck_assert_ptr_nonnull(part);
    ck_assert_int_eq(fclose(part), 0);
    assert_internal_ok(kf_sync_error(test_comm));
    const char *manifest =
        kf_arena_printf(arena, "{\"keyfold_format\": 1, \"run\": \"%s\"}", output.staging.run_id);
    if (test_rank == 0)
        assert_internal_ok(kf_output_directory_commit(arena, &output, manifest));
    assert_internal_ok(kf_sync_error(test_comm));
    const char *path = kf_arena_printf(arena, "%s%s", output_spec->path,
                                       kf_format_part_name(arena, &output, 0, 0));
    kf_staging_discard(&output.staging);
    assert_internal_ok(kf_sync_error(test_comm));
    return path;
}

START_TEST(lists_only_the_parts_of_the_last_run)
{
    kf_output_spec output_spec = {.path = make_test_path("out.parquet/"),
                                  .options.overwrite = true};
    for (int run = 0; run < 2; run++) {
        const char *first_part = write_directory(&output_spec);
        ck_assert_str_eq(strrchr(first_part, '.'), ".parquet");
        kf_inputs inputs;
        assert_internal_ok(
            kf_expand_paths(test_comm, &test_execution->arena, &output_spec.path, 1, &inputs));
        ck_assert_uint_eq(inputs.files.count, (size_t)test_ranks);
        ck_assert_str_eq(inputs.files.files[0].path, first_part);
    }
}
END_TEST

START_TEST(rejects_a_directory_of_another_layout)
{
    kf_output_spec output_spec = {.path = make_test_path("out/"), .options.overwrite = true};
    write_directory(&output_spec);
    ck_assert_int_eq(kf_output_directory_check(test_env, &kf_native_directory_layout, &output_spec),
                     KF_EIO);
    kf_communicator_reset(test_comm);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_test(tests, lists_only_the_parts_of_the_last_run);
    tcase_add_test(tests, rejects_a_directory_of_another_layout);
}
