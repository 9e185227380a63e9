/* A corrupt output causes an error that names it, and never wrong records. */
#include "samples.h"

#include "formats/hdf5/native/layout/layout.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const sample small = {"k:int64, s:string, l:list<bytes>, x:float32", 40, .nulls_from = 1};

/* HDF5 1.10 leaks an object header that fails its checksum. close_execution() still detects leaks
 * of keyfold's memory. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) // NOLINT: the hook's name
{
    return 1;
}

static void flip_bit(const char *path, off_t offset)
{
    if (test_rank == 0) {
        int file = open(path, O_RDWR);
        uint8_t byte;
        ck_assert_int_eq(pread(file, &byte, 1, offset), 1);
        byte ^= 1U << offset % 8;
        ck_assert_int_eq(pwrite(file, &byte, 1, offset), 1);
        close(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static off_t find_offset(const char *path, const char *text)
{
    size_t size;
    char *bytes = read_file_contents(path, &size),
         *position = memmem(bytes, size, text, strlen(text));
    ck_assert_ptr_nonnull(position);
    off_t offset = position - bytes;
    free(bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    return offset;
}

static off_t get_file_size(const char *path)
{
    struct stat file_stat;
    ck_assert_int_eq(stat(path, &file_stat), 0);
    return file_stat.st_size;
}

static kf_status verify_path(const char *path)
{
    kf_verify_path(test_comm, path, nullptr);
    return kf_sync_error(test_comm);
}

/* HDF5 leaves some bytes of its metadata unused, and a flip there must have no effect. */
START_TEST(bit_flip_is_detected_or_has_no_effect)
{
    const char *path = make_test_path("out.h5");
    sample table = small;
    table.compress = _i;
    assert_internal_ok(write_sample(&table, (kf_output_spec){.path = path}));
    off_t data_end = find_offset(path, "OHDR"), text = find_offset(path, "{\"keyfold_format\"");
    off_t text_end = find_offset(path, "\"checksum\":") + 26;
    for (off_t position = 0, size = get_file_size(path); position < size;
         position += test_ranks == 1 ? 11 : 211) {
        flip_bit(path, position);
        kf_status status = read_sample(&table, path, nullptr);
        bool must_be_detected =
            (position < data_end && !table.compress) || (position >= text && position < text_end);
        if (status != KF_OK || must_be_detected)
            assert_failed_with(status, KF_EDATA, path);
        flip_bit(path, position);
    }
    assert_internal_ok(verify_path(path));
}
END_TEST

START_TEST(only_verify_detects_corruption_in_unread_field)
{
    const char *path = make_test_path("out.h5");
    assert_internal_ok(write_sample(&small, (kf_output_spec){.path = path}));
    flip_bit(path, KF_SUPERBLOCK_BYTES);
    assert_internal_ok(read_sample(&small, path, &(kf_read_options){.columns = "s,x"}));
    assert_failed_with(verify_path(path), KF_EDATA, "dataset \"k\" fails its checksum");
}
END_TEST

START_TEST(rejects_truncated_file)
{
    const char *path = make_test_path("out.h5");
    assert_internal_ok(write_sample(&small, (kf_output_spec){.path = path}));
    for (off_t size = get_file_size(path) - 1; size > 0; size /= 3) {
        run_on_root(truncate(path, size));
        assert_failed_with(verify_path(path), KF_EDATA, path);
    }
}
END_TEST

static const char *find_last_part(const char *directory)
{
    glob_t found;
    ck_assert_int_eq(
        glob(kf_arena_printf(&test_execution->arena, "%s*.h5", directory), 0, nullptr, &found), 0);
    const char *path =
        kf_arena_printf(&test_execution->arena, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return path;
}

START_TEST(rejects_directory_with_wrong_part_or_manifest)
{
    const char *path = make_test_path("out/"), *manifest = make_test_path("out/keyfold.json");
    sample other = small;
    other.nulls_from = 0;
    assert_internal_ok(write_sample(&small, (kf_output_spec){.path = path}));
    assert_internal_ok(write_sample(&other, (kf_output_spec){.path = make_test_path("other/")}));
    const char *part = find_last_part(path);

    run_on_root(unlink(part));
    assert_failed_with(verify_path(path), KF_EIO, part);
    run_on_root(rename(find_last_part(make_test_path("other/")), part));
    assert_failed_with(verify_path(path), KF_EDATA, "replaced since its directory was written");
    flip_bit(manifest, find_offset(manifest, "\"rows\"") + 7);
    assert_failed_with(verify_path(path), KF_EDATA, "fails its checksum");
    run_on_root(unlink(manifest));
    assert_failed_with(verify_path(path), KF_EDATA, "keyfold.json, is missing");
}
END_TEST

START_TEST(rejects_newer_manifest_version)
{
    run_on_root(mkdir(make_test_path("out"), 0700));
    write_test_file("out/keyfold.json", "{\"keyfold_format\":3,\"news\":[]}");
    assert_failed_with(verify_path(make_test_path("out")), KF_EDATA, "format version 3");
}
END_TEST

static kf_status reject_batch(kf_consumer *consumer, const kf_batch *)
{
    return kf_fail(consumer->env, KF_EUSER, "records of the new file were read");
}

START_TEST(detects_file_replaced_after_opening)
{
    kf_output_spec output = {.path = make_test_path("out.h5"), .options.overwrite = true};
    kf_source *source;
    assert_internal_ok(write_sample(&(sample){"k:int8, v:int8", .rows = 9}, output));
    assert_internal_ok(open_stored(output.path, nullptr, &source));
    assert_internal_ok(write_sample(&(sample){"v:int8, k:int8", .rows = 9}, output));
    source->ops->scan(source, &source->schema,
                      &(kf_consumer){.env = test_env, .push = reject_batch});
    source->ops->close(source);
    assert_failed_with(kf_sync_error(test_comm), KF_EDATA, "has been replaced");
}
END_TEST

static herr_t count_errors(hid_t, void *count)
{
    ++*(int *)count;
    return 0;
}

START_TEST(preserves_application_hdf5_error_handler)
{
    int errors = 0;
    const char *path = make_test_path("out.h5");
    H5Eset_auto2(H5E_DEFAULT, count_errors, &errors);
    assert_internal_ok(write_sample(&small, (kf_output_spec){.path = path}));
    run_on_root(truncate(path, 100));
    assert_failed_with(verify_path(path), KF_EDATA, "truncated");
    ck_assert_int_eq(errors, 0);
    ck_assert_int_lt(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), 0);
    ck_assert_int_eq(errors, 1);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_loop_test(tests, bit_flip_is_detected_or_has_no_effect, 0, 2);
    tcase_add_test(tests, only_verify_detects_corruption_in_unread_field);
    tcase_add_test(tests, rejects_truncated_file);
    tcase_add_test(tests, rejects_directory_with_wrong_part_or_manifest);
    tcase_add_test(tests, rejects_newer_manifest_version);
    tcase_add_test(tests, detects_file_replaced_after_opening);
    tcase_add_test(tests, preserves_application_hdf5_error_handler);
}
