/* Which files a read selects, in which order and as which format. */
#include "support/support.h"

#include "io/paths.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const ascending[] = {
    "",  "0",     "01",     "1",  "1a",   "2",     "09",    "010", "11", "99999999999999999999999",
    "a", "a.2.x", "a.10.x", "a1", "a1b2", "a01b3", "a1b10", "b"};

START_TEST(numbers_in_names_compare_as_numbers)
{
    for (int other = 0; other < (int)KF_COUNT_OF(ascending); other++) {
        int order = kf_compare_naturally(ascending[_i], ascending[other]);
        ck_assert_int_eq((order > 0) - (order < 0), (_i > other) - (_i < other));
    }
}
END_TEST

static void make_tree(void)
{
    static const struct {
        const char *name, *text;
    } files[] = {
        {"parts/p10.csv", "x\n10\n"},
        {"parts/p2.csv", "x\n2\n"},
        {"parts/p3/deep.csv", "x\n3\n"},
        {"parts/.hidden.csv", "x\n0\n"},
        {"parts/_SUCCESS", ""},
        {"odd[1].csv", "x\n1\n"},
        {"odd1.csv", "x\n11\n"},
        {"@at.csv", "x\n4\n"},
        {"list", "\xEF\xBB\xBFodd1.csv\r\n\r\n# a note\r\n  parts/p?.csv \r\nparts/p3"},
        {"bad.list", "odd1.csv\ngone.csv\n"},
        {"cells.txt", "x\n5\n"},
        {"cells.TSV", "x\ty\na,b\t6\n"},
        {"cells", "x\n7\n"},
        {"columns.csv", "PAR1,PAR2\n1,2\n"},
        {"hidden_parquet.csv", "PAR1\x15\x04"},
        {"book.xlsx", "PK\x03\x04"},
        {"events.jsonl.gz", ""},
        {"events", "{\"x\": 1}\n"},
        {"old.nc", "CDF\x01"},
        {"text.h5", "x\n1\n"},
        {"packed.h5.gz", "\x1F\x8B"},
    };
    open_context();
    ck_assert_int_eq(chdir(get_test_directory()), 0);
    if (test_rank == 0)
        ck_assert(mkdir("parts", 0700) == 0 && mkdir("parts/p3", 0700) == 0 &&
                  mkdir("none", 0700) == 0 && mkfifo("pipe", 0600) == 0 &&
                  mkdir("loop", 0700) == 0 && symlink(".", "loop/self") == 0);
    for (size_t i = 0; i < KF_COUNT_OF(files); i++)
        write_test_file(files[i].name, files[i].text);
}

static void leave_tree(void)
{
    ck_assert_int_eq(chdir("/"), 0);
    close_context();
}

typedef struct read_case {
    const char *paths[2];
    kf_read_options options;
    kf_status status;
    const char *text; /* as printed, or in the message */
} read_case;

static const read_case read_cases[] = {
    {{"parts"}, {}, KF_OK, "x\n2\n3\n10\n"},
    {{"parts/*.csv"}, {}, KF_OK, "x\n2\n10\n"},
    {{"parts/p{10,2}.csv"}, {}, KF_OK, "x\n2\n10\n"},
    {{"parts/p10.csv", "parts/p2.csv"}, {}, KF_OK, "x\n10\n2\n"},
    {{"{odd1,parts/p{2,1*}}.csv"}, {}, KF_OK, "x\n11\n2\n10\n"},
    {{"parts/*.{csv,tsv}"}, {}, KF_OK, "x\n2\n10\n"},
    {{"odd[1].csv"}, {}, KF_OK, "x\n1\n"},
    {{"odd[0-9].csv"}, {}, KF_OK, "x\n11\n"},
    {{"@at.csv"}, {}, KF_OK, "x\n4\n"},
    {{"@list"}, {}, KF_OK, "x\n11\n2\n3\n"},
    {{"parts/p3/"}, {.source_as = "f", .columns = "f,x"}, KF_OK, "f,x\nparts/p3/deep.csv,3\n"},
    {{"cells.txt"}, {}, KF_OK, "line\nx\n\"5\"\n"},
    {{"cells.txt"}, {.delimiter = ";"}, KF_OK, "x\n5\n"},
    {{"cells.txt", "cells"}, {.format = "csv"}, KF_OK, "x\n5\n7\n"},
    {{"cells.TSV"}, {.columns = "y"}, KF_OK, "y\n6\n"},
    {{"columns.csv"}, {}, KF_OK, "PAR1,PAR2\n1,2\n"},
    {{"events"}, {.format = "text"}, KF_OK, "line\n\"{\"\"x\"\": 1}\"\n"},

    {{"gone.csv"}, {}, KF_EIO, "cannot read gone.csv: No such file"},
    {{"@bad.list"}, {}, KF_EIO, "cannot read gone.csv"},
    {{"@gone"}, {}, KF_EIO, "cannot read gone"},
    {{"parts/*.tsv"}, {}, KF_EIO, "no file matches parts/*.tsv"},
    {{"parts/p{2,4}.csv"}, {}, KF_EIO, "no file matches parts/p4.csv"},
    {{"{parts,gone}/*.csv"}, {}, KF_EIO, "no file matches gone/*.csv"},
    {{"parts/p{2,{10,11}}.csv"}, {}, KF_EIO, "no file matches parts/p11.csv"},
    {{"parts/p{2"}, {}, KF_EIO, "no file matches parts/p{2"},
    {{"none"}, {}, KF_EIO, "no files in none"},
    {{"loop"}, {}, KF_EIO, "in a loop"},
    {{"pipe"}, {}, KF_EIO, "use `read -`"},
    {{"-", "/dev/stdin"}, {}, KF_EUSAGE, "only once"},
    {{"cells", "cells.txt"}, {}, KF_EDATA, "cells is CSV but cells.txt is text"},
    {{"cells", "hidden_parquet.csv"},
     {.format = "csv"},
     KF_EUSAGE,
     "hidden_parquet.csv is Parquet"},
    {{"book.xlsx"}, {}, KF_EDATA, "a spreadsheet"},
    {{"events.jsonl.gz"}, {}, KF_EDATA, "events.jsonl.gz"},
    {{"events"}, {}, KF_OK, "x\n1\n"},
    {{"old.nc"}, {}, KF_EDATA, "nccopy"},
    {{"text.h5"}, {}, KF_EDATA, "text.h5 is not an HDF5 file"},
    {{"packed.h5.gz"}, {}, KF_EDATA, "unpack it first"},
    {{"cells"}, {.format = "orc"}, KF_EUSAGE, "the format \"orc\""},
    {{"cells"}, {.table = "/x"}, KF_EUSAGE, ".table does not apply to cells, which is read as CSV"},
    {{"cells"}, {.format = "text", .no_header = true}, KF_EUSAGE, ".no_header does not apply"},
    {{"cells"}, {.source_as = "x"}, KF_EUSAGE, "already has a field \"x\""},
    {{"cells"}, {.types = "x"}, KF_EUSAGE, "FIELD=TYPE"},
};

START_TEST(reads_path_or_reports_error)
{
    const read_case *expected = &read_cases[_i];
    kf_rdd *rdd = kf_read_paths(test_context, expected->paths, expected->paths[1] ? 2 : 1,
                                &expected->options);
    uint64_t count;
    if (expected->status == KF_OK)
        assert_prints(rdd, KF_CSV, expected->text);
    else
        assert_fails(kf_count(rdd, &count), expected->status, expected->text);
}
END_TEST

static uint64_t compute_fingerprint(const char *path)
{
    kf_inputs inputs;
    assert_internal_ok(kf_expand_paths(test_comm, &test_execution->arena, &path, 1, &inputs));
    return inputs.fingerprint;
}

START_TEST(fingerprint_changes_with_input_files)
{
    open_execution();
    uint64_t before = compute_fingerprint("parts");
    write_test_file("parts/.hidden.csv", "x\n100\n");
    ck_assert_uint_eq(compute_fingerprint("parts"), before);
    write_test_file("parts/p3/deep.csv", "x\n33\n");
    ck_assert_uint_ne(compute_fingerprint("parts"), before);
    ck_assert_uint_eq(compute_fingerprint("-"), 0);
    close_execution();
}
END_TEST

START_TEST(inspects_text)
{
    char *text = nullptr;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    assert_ok(kf_inspect(test_context, "parts", &(kf_read_options){.partitions = 2}, file));
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_str_eq(text, test_rank ? ""
                                     : "parts: CSV, 3 files, 3 rows in 2 partitions\n"
                                       "  x  int64 (key)\n");
    free(text);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_tree, leave_tree);
    add_table_test(tests, numbers_in_names_compare_as_numbers, ascending);
    add_table_test(tests, reads_path_or_reports_error, read_cases);
    tcase_add_test(tests, fingerprint_changes_with_input_files);
    tcase_add_test(tests, inspects_text);
}
