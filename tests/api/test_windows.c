/* Window aggregates against reduce-by-key over a self-join, and the edge cases and usage errors of
 * windows and as-of joins. The property test covers the rest. */
#include "support/support.h"

#include <stdlib.h>

#define AGGREGATES                                                                                 \
    "a = sum(x), b = mean(x), c = min(x), d = max(s), e = min_by(s, t % 7), f = max_by(x, s), "    \
    "g = count(x), h = first(s), i = last(x), j = mean(t), v = variance(t), r = corr(t, t % 5)"
#define HOLISTIC_AGGREGATES ", m = median(x), q = quantile(t, 0.3), n = count_distinct(s)"

static const struct {
    const char *frame, *condition;
} frames[] = {
    {"all", "true"},
    {"running", "id <= target"},
    {"rows:4", "id <= target and position > target_position - 4"},
    {"rows:150", "id <= target and position > target_position - 150"},
    {"range:0", "t == target_t"},
    {"range:60.5", "t <= target_t and t >= target_t - 60"},
};

/* Keys are contiguous in `id`, and t ascends with ties. */
static kf_rdd *create_records(bool is_global)
{
    kf_rdd *rdd = kf_map(kf_range(test_context, 400),
                         "t = id // 3, position = id, "
                         "x = if(id % 11 < 3, null, pow(-7.3, id % 19)), "
                         "s = concat('a string that is not inline ', str(id * 37 % 101))");
    return kf_key_by(kf_map(rdd, is_global ? "k = 0" : "k = if(id < 300, 0, id // 9)"), "k");
}

/* The last bits of variance and corr depend on the order of the merges. */
static char *print_results(kf_rdd *rdd, bool has_holistic)
{
    rdd = kf_map(kf_sort_by(rdd, "id"), "v = round(v * 1000.1), r = round(r * 1000.1) + 0.0");
    return print_to_string(kf_select(rdd, has_holistic ? "id,a,b,c,d,e,f,g,h,i,j,v,r,m,q,n"
                                                       : "id,a,b,c,d,e,f,g,h,i,j,v,r"),
                           KF_CSV);
}

START_TEST(frame_aggregates_equal_self_join)
{
    bool is_global = _i & 1, has_holistic = _i / 4 == 0;
    reopen_context(&(kf_options){.memory = _i & 2 ? 256 << 10 : 64 << 20});
    const char *aggregates = has_holistic ? AGGREGATES HOLISTIC_AGGREGATES : AGGREGATES;
    kf_rdd *records = create_records(is_global);
    kf_rdd *targets = kf_select(kf_map(records, "target = id, target_t = t, target_position = id"),
                                "k,target,target_t,target_position");
    kf_rdd *pairs = kf_filter(kf_join(records, targets, KF_INNER), frames[_i / 4].condition);
    kf_rdd *reduced = kf_reduce_by_key(kf_key_by(kf_sort_by(pairs, "id"), "target"), aggregates);
    char *expected = print_results(kf_map(reduced, "id = target"), has_holistic);
    kf_window_options options = {"t", frames[_i / 4].frame, is_global};
    char *actual = print_results(kf_window(records, aggregates, &options), has_holistic);
    ck_assert_msg(strcmp(actual, expected) == 0, "frame %s differs", options.frame);
    free(expected);
    free(actual);
}
END_TEST

static kf_rdd *read_csv(const char *name, const char *text)
{
    return kf_read(test_context, write_test_file(name, text), nullptr);
}

START_TEST(range_frame_separates_nulls_and_nans)
{
    kf_rdd *rdd = read_csv("x.csv", "id,x\n0,\n1,-inf\n2,1.0\n3,1.5\n4,nan\n5,\n6,inf\n7,2.25\n");
    kf_window_options options = {"x:desc", "range:0.75", true};
    assert_prints(kf_select(kf_window(rdd, "n = count()", &options), "id,n"), KF_CSV,
                  "id,n\n4,1\n6,1\n7,1\n3,2\n2,2\n1,1\n0,2\n5,2\n");
}
END_TEST

START_TEST(sum_overflows_only_if_a_frame_does)
{
    kf_rdd *rdd = kf_map(kf_range(test_context, 5), "x = 4000000000000000000");
    kf_window_options options = {.frame = "rows:2", .is_global = true};
    assert_prints(kf_reduce(kf_window(rdd, "s = sum(x)", &options), "s = max(s)"), KF_CSV,
                  "s\n8000000000000000000\n");
    options.frame = "rows:3";
    uint64_t count;
    assert_fails(kf_count(kf_filter(kf_window(rdd, "s = sum(x)", &options), "s > 0"), &count),
                 KF_EDATA, "overflows");
}
END_TEST

START_TEST(asof_join_compares_integers_with_floats)
{
    kf_rdd *right = read_csv("right.csv", "g,name\n0.5,a\n1.5,b\n1.5,c\n,d\n4.75,e\n");
    kf_join_options options = {KF_LEFT, .asof = "id=g", .direction = KF_ASOF_NEAREST,
                               .tolerance = "1", .is_global = true};
    assert_prints_unordered(kf_join_with_options(kf_range(test_context, 5), right, &options),
                            KF_CSV, "id,g,name\n0,0.5,a\n1,0.5,a\n2,1.5,c\n3,,\n4,4.75,e\n");
}
END_TEST

static const struct {
    const char *functions;
    kf_window_options options;
    kf_status status;
    const char *message;
} window_errors[] = {
    {"n = count()", {.frame = "rows:0"}, KF_EUSAGE, "invalid frame \"rows:0\""},
    {"n = count()", {"t", "range:-1"}, KF_EUSAGE, "invalid frame"},
    {"n = count()", {"t,id", "range:1"}, KF_EUSAGE, "exactly one field"},
    {"n = count()", {"s", "range:1"}, KF_ETYPE, "field \"s\" is string"},
    {"n = rank()", {}, KF_EUSAGE, "rank() requires"},
    {"n = row_number(x)", {}, KF_EUSAGE, "wrong number of arguments"},
    {"n = lag(x, t)", {}, KF_EUSAGE, "integer literal"},
    {"n = lag(x, 1.5)", {}, KF_EUSAGE, "integer literal"},
    {"n = median(x)", {"t"}, KF_EUSAGE, "median requires"},
    {"n = x - lag(x)", {}, KF_EUSAGE, "use map afterwards"},
    {"x = lag(x)", {}, KF_EUSAGE, "\"x\""},
};

START_TEST(rejects_invalid_window)
{
    uint64_t count;
    kf_rdd *rdd =
        kf_window(create_records(false), window_errors[_i].functions, &window_errors[_i].options);
    assert_fails(kf_count(rdd, &count), window_errors[_i].status, window_errors[_i].message);
}
END_TEST

static const struct {
    kf_join_options options;
    kf_status status;
    const char *message;
} join_errors[] = {
    {{.on = "k,"}, KF_EUSAGE, "a name is missing"},
    {{.on = "k,", .asof = "t"}, KF_EUSAGE, "a name is missing"},
    {{.on = "k=absent"}, KF_EUSAGE, "absent"},
    {{.tolerance = "1"}, KF_EUSAGE, "requires"},
    {{KF_FULL, .asof = "t"}, KF_EUSAGE, "an as-of join requires"},
    {{.asof = "t,id"}, KF_EUSAGE, "takes one field"},
    {{.asof = "k"}, KF_EUSAGE, "is a key field"},
    {{.asof = "t=s"}, KF_ETYPE, "field \"s\" is string"},
    {{.asof = "t", .tolerance = "1h"}, KF_EUSAGE, "not \"1h\""},
    {{.on = "k", .asof = "t", .is_global = true}, KF_EUSAGE, "ignores the key"},
};

START_TEST(rejects_invalid_join)
{
    uint64_t count;
    kf_rdd *records = create_records(false);
    assert_fails(kf_count(kf_join_with_options(records, records, &join_errors[_i].options), &count),
                 join_errors[_i].status, join_errors[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, frame_aggregates_equal_self_join, 0, 4 * (int)KF_COUNT_OF(frames));
    tcase_add_test(tests, range_frame_separates_nulls_and_nans);
    tcase_add_test(tests, sum_overflows_only_if_a_frame_does);
    tcase_add_test(tests, asof_join_compares_integers_with_floats);
    add_table_test(tests, rejects_invalid_window, window_errors);
    add_table_test(tests, rejects_invalid_join, join_errors);
}
