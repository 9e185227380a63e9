/* Projection, caching, deep plans, explain and checkpoints. */
#include "support/support.h"

#include <stdlib.h>
#include <unistd.h>

static kf_rdd *make_xyz_dataset(void)
{
    return kf_key_by(kf_map(kf_range(test_context, 1), "x = 1, y = 2, z = 3"), "x,y");
}

static const struct {
    kf_rdd *(*step)(kf_rdd *rdd, const char *fields);
    const char *fields;
    const char *expected; /* the record, or else the error */
} projections[] = {
    {kf_select, "z,y", "[(2, 3)]\n"},
    {kf_select, "z,id", "[(3, 0)]\n"},
    {kf_drop, "id", "[((1, 2), 3)]\n"},
    {kf_drop, "x,y", "[(0, 3)]\n"},
    {kf_key_by, "z", "[(3, (1, 2, 0))]\n"},
    {kf_rename, "x=y,y=x", "[((1, 2), (0, 3))]\n"},
    {kf_select, "x,x", "named twice"},
    {kf_select, "idd", "did you mean \"id\""},
    {kf_drop, "x,y,z,id", "no field would be left"},
    {kf_rename, "x=z", "two fields would be named \"z\""},
    {kf_rename, "x", "OLD=NEW"},
    {kf_sort_by, "x:down", "asc or desc"},
    {kf_key_by, nullptr, "NULL"},
};

START_TEST(projects_fields_or_reports_error)
{
    kf_rdd *rdd = projections[_i].step(make_xyz_dataset(), projections[_i].fields);
    if (projections[_i].expected[0] == '[')
        assert_prints(rdd, KF_PYTHON, projections[_i].expected);
    else
        assert_fails(kf_check(kf_swap(rdd)), KF_EUSAGE, projections[_i].expected);
}
END_TEST

static uint64_t count_rows(kf_rdd *rdd)
{
    uint64_t count;
    assert_ok(kf_count(rdd, &count));
    return count;
}

static uint64_t shuffles_to_count(kf_rdd *rdd)
{
    uint64_t before = kf_get_totals(test_context).shuffles;
    ck_assert_uint_eq(count_rows(rdd), 1000);
    return kf_get_totals(test_context).shuffles - before;
}

START_TEST(computes_cached_and_shared_datasets_once)
{
    uint64_t one_shuffle = test_ranks > 1;
    kf_rdd *moved = kf_repartition(kf_range(test_context, 1000), 7);
    kf_rdd *halves = kf_union(kf_filter(moved, "id < 400"), kf_filter(moved, "id >= 400"));
    ck_assert_uint_eq(shuffles_to_count(halves), one_shuffle);
    ck_assert_uint_eq(shuffles_to_count(kf_cache(moved)), one_shuffle);
    ck_assert_uint_eq(shuffles_to_count(halves), 0);
    kf_unpersist(moved);
    ck_assert_uint_eq(shuffles_to_count(halves), one_shuffle);
}
END_TEST

START_TEST(runs_a_plan_of_any_depth)
{
    kf_rdd *rdd = kf_range(test_context, 3);
    for (int i = 0; i < 20000; i++)
        rdd = kf_map(rdd, "id = id + 1");
    assert_prints(rdd, KF_CSV, "id\n20000\n20001\n20002\n");
}
END_TEST

static char *explain_plan(kf_rdd *(*plan)(void))
{
    char *text = nullptr;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    reopen_context(&(kf_options){.explain = file});
    assert_ok(kf_write(plan(), make_test_path("out.h5"), nullptr));
    ck_assert_int_eq(fclose(file), 0);
    return text;
}

static kf_rdd *reduce_then_join(void)
{
    kf_rdd *many = kf_map(kf_range(test_context, UINT64_C(1) << 40), "v = id // 0");
    kf_rdd *totals = kf_reduce_by_key(many, "sum");
    return kf_join(kf_join(totals, many, KF_INNER), kf_range(test_context, 5), KF_SEMI);
}

START_TEST(explains_without_running)
{
    char *text = explain_plan(reduce_then_join);
    if (test_rank == 0) {
        ck_assert_ptr_nonnull(strstr(text, "shuffle by key"));
        ck_assert_ptr_nonnull(strstr(text, "shuffle skipped: already in"));
        ck_assert_ptr_nonnull(strstr(text, "the right side is small, and is broadcast"));
    }
    ck_assert_int_ne(access(make_test_path("out.h5"), F_OK), 0);
    free(text);
}
END_TEST

static kf_rdd *make_checkpoint(const char *step, const char *version)
{
    kf_rdd *read = kf_read(test_context, make_test_path("in.csv"), nullptr);
    return kf_checkpoint(kf_map(read, step), make_test_path("saved.h5"), version);
}

static bool is_found(kf_rdd *checkpoint)
{
    bool found;
    assert_ok(kf_is_checkpointed(checkpoint, &found));
    return found;
}

START_TEST(reuses_a_checkpoint_only_while_nothing_has_changed)
{
    write_test_file("in.csv", "k,v\na,1\n");
    ck_assert(!is_found(make_checkpoint("v = v + 1", nullptr)));
    assert_prints(make_checkpoint("v = v + 1", nullptr), KF_CSV, "k,v\na,2\n");
    ck_assert(is_found(make_checkpoint("v = v + 1", nullptr)));
    assert_prints(make_checkpoint("v = v + 1", nullptr), KF_CSV, "k,v\na,2\n");
    ck_assert(!is_found(make_checkpoint("v = v + 2", nullptr)));
    ck_assert(!is_found(make_checkpoint("v = v + 1", "second")));
    write_test_file("in.csv", "k,v\na,15\n");
    assert_prints(make_checkpoint("v = v + 1", nullptr), KF_CSV, "k,v\na,16\n");
}
END_TEST

START_TEST(does_not_replace_other_files_by_a_checkpoint)
{
    write_test_file("in.csv", "k,v\na,1\n");
    assert_ok(kf_write(kf_range(test_context, 1), make_test_path("saved.h5"), nullptr));
    assert_fails(kf_check(make_checkpoint("v = 1", nullptr)), KF_EIO, "saved.h5");
    assert_prints(kf_read(test_context, make_test_path("saved.h5"), nullptr), KF_CSV, "id\n0\n");
}
END_TEST

START_TEST(join_finds_common_key_type)
{
    kf_rdd *negative =
        kf_read(test_context, write_test_file("a.csv", "k\n-1\n9007199254740993\n"), nullptr);
    const char *small = write_test_file("b.csv", "k\n5\n");
    const char *types[] = {"k=uint64", "k=float64"};
    for (size_t i = 0; i < KF_COUNT_OF(types); i++) {
        kf_rdd *other = kf_read(test_context, small, &(kf_read_options){.types = types[i]});
        assert_prints_unordered(kf_join(negative, other, KF_FULL), KF_CSV,
                                "k\n-1\n5\n9007199254740993\n");
    }
    kf_rdd *huge =
        kf_read(test_context, write_test_file("c.csv", "k\n18446744073709551615\n"), nullptr);
    assert_fails(kf_print(kf_join(negative, huge, KF_FULL), KF_CSV, stdout), KF_EDATA,
                 "cannot hold exactly");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, projects_fields_or_reports_error, projections);
    tcase_add_test(tests, computes_cached_and_shared_datasets_once);
    tcase_add_test(tests, runs_a_plan_of_any_depth);
    tcase_add_test(tests, explains_without_running);
    tcase_add_test(tests, reuses_a_checkpoint_only_while_nothing_has_changed);
    tcase_add_test(tests, does_not_replace_other_files_by_a_checkpoint);
    tcase_add_test(tests, join_finds_common_key_type);
}
