/* reduce-by-key and reduce, through the public API. */
#include "support/support.h"

#include <stdlib.h>

#define MAX64 "9223372036854775807"
#define HOLES "k,v,s\na,,\na,4,x\na,2,a string too long to be inline\na,4,\na,,m\nb,,\n"

typedef struct example {
    const char *csv, *types, *aggregates, *expected;
} example;

static const example by_key[] = {
    {"k,a,b\nx,1,0.5\ny,2,1\nx,3,0.25\n", nullptr, "sum, count",
     "k,a,b,count\nx,4,0.75,2\ny,2,1.0,1\n"},
    {"k,a\nx,1\nx,4\n", nullptr, "sum(a * 2), n = count, median", "k,sum(a * 2),n,a\nx,10,2,2.5\n"},
    {"k,v\nx,2\nx,4\nx,4\nx,4\nx,5\nx,5\nx,7\nx,9\n", nullptr,
     "n = count(), m = mean(v), s = stdev(v), v = variance(v), lo = min(v), hi = max(v)",
     "k,n,m,s,v,lo,hi\nx,8,5.0,2.0,4.0,2,9\n"},
    {HOLES, nullptr,
     "n = count(v), t = sum(v), lo = min(s), hi = max(s), a = first(v), z = last(s)",
     "k,n,t,lo,hi,a,z\na,3,10,a string too long to be inline,x,4,m\nb,0,,,,,\n"},
    {HOLES, nullptr, "a = min_by(s, v), b = max_by(s, v), c = max_by(v, s), d = min_by(v, s)",
     "k,a,b,c,d\na,a string too long to be inline,x,4,2\nb,,,,\n"},
    {HOLES, nullptr,
     "m = median(v), q = quantile(v, 0.25), u = count_distinct(s), z = last(s), count",
     "k,m,q,u,z,count\na,4.0,3.0,3,m,5\nb,,,0,,1\n"},
    {HOLES, nullptr, "u = count_distinct(v)", "k,u\na,2\nb,0\n"},
    {"k,x,y\na,p,1\na,q,1\na,r,1\n", nullptr, "lo = min_by(x, y), hi = max_by(x, y)",
     "k,lo,hi\na,p,p\n"},
    {"k,x,y\nup,1,2\nup,2,4\nup,3,\ndown,1,1\ndown,2,0\nflat,1,1\nflat,2,1\n", nullptr,
     "r = corr(x, y)", "k,r\nup,1.0\ndown,-1.0\nflat,\n"},
    {"k,v\na," MAX64 "\na,1\na,-1\nb,-" MAX64 "\nb,-1\n", nullptr, "sum",
     "k,v\na," MAX64 "\nb,-9223372036854775808\n"},
    {"k,v\na,18446744073709551614\na,1\n", nullptr, "t = sum(v), lo = min(v), hi = max(v)",
     "k,t,lo,hi\na,18446744073709551615,1,18446744073709551614\n"},
    {"k,v\na," MAX64 "\na," MAX64 "\n", nullptr, "mean", "k,v\na,9.223372036854776e+18\n"},
    {"k,v\na,127\na,127\na,-128\n", "v=int8", "t = sum(v), lo = min(v), m = median(v)",
     "k,t,lo,m\na,126,-128,127.0\n"},
    {"k,v\na,0.5\na,-1.5\n", "v=float32", "t = sum(v), lo = min(v)", "k,t,lo\na,-1.0,-1.5\n"},
    {"k,v\na,1\na,5\na,7\n", nullptr, "t = sum(v > 2), every = min(v > 2), any = max(v > 2)",
     "k,t,every,any\na,2,false,true\n"},
    {"k,v\na,1e16\na,1\na,-1e16\nb,1\nb,1e16\nb,-1e16\n", nullptr, "sum", "k,v\na,1.0\nb,1.0\n"},
    {"k,v\na,5.4\na,5.4\na,5.4\na,5.4\na,5.4\na,5.4\na,5.4\n", nullptr, "variance", "k,v\na,0.0\n"},
    {"k,v\na,1\n", nullptr, "t = sum(null), lo = min(null), f = first(null), n = count(null)",
     "k,t,lo,f,n\na,,,,0\n"},
    {"k,v\na,1\n", nullptr, "m = median(null), u = count_distinct(null), b = min_by(v, null)",
     "k,m,u,b\na,,0,\n"},
    {"k,v\n-0.0,1\n0.0,2\n0.0,3\n0.0,4\n", nullptr, "count_distinct", "k,v\n-0.0,4\n"},
};

static kf_rdd *read_example(const example *input)
{
    return kf_read(test_context, write_test_file("in.csv", input->csv),
                   &(kf_read_options){.types = input->types, .partitions = 5});
}

START_TEST(reduces_by_key)
{
    kf_rdd *reduced = kf_reduce_by_key(read_example(&by_key[_i]), by_key[_i].aggregates);
    assert_prints_unordered(reduced, KF_CSV, by_key[_i].expected);
}
END_TEST

static const struct {
    uint64_t rows;
    const char *aggregates, *expected;
} global_cases[] = {
    {10, "sum", "id\n45\n"},
    {10, "count", "count\n10\n"},
    {0, "count, t = sum(id), s = stdev(id), f = first(id)", "count,t,s,f\n0,,,\n"},
    {0, "count, m = median(id), u = count_distinct(id)", "count,m,u\n0,,0\n"},
    {0, "count_distinct", "id\n0\n"},
    {9000, "u = count_distinct(id % 777)", "u\n777\n"},
    {9000, "a = first(id), z = last(id), q = quantile(id, 1), median",
     "a,z,q,id\n0,8999,8999.0,4499.5\n"},
};

START_TEST(reduces_dataset_without_key)
{
    kf_rdd *reduced =
        kf_reduce(kf_range(test_context, global_cases[_i].rows), global_cases[_i].aggregates);
    assert_prints(reduced, KF_CSV, global_cases[_i].expected);
    uint64_t count;
    assert_ok(kf_count(reduced, &count));
    ck_assert_uint_eq(count, 1);
}
END_TEST

static const struct {
    const char *aggregates;
    kf_status status;
    const char *message;
} invalid_cases[] = {
    {"balance = sum(v)", KF_EDATA, "\"balance\" overflows int64"},
    {"balance = sum(-v), median(v)", KF_EDATA, "\"balance\" overflows int64"},
    {"meen", KF_EUSAGE, "did you mean \"mean\""},
    {"x = histogram(v)", KF_EUSAGE, "the aggregates are count, sum,"},
    {"x = sum(w)", KF_EUSAGE, "\"w\""},
    {"x = sum", KF_EUSAGE, "write sum(x)"},
    {"min_by(v)", KF_EUSAGE, "write min_by(x, y)"},
    {"x = max(v) - min(v)", KF_EUSAGE, "use map afterwards"},
    {"quantile(v, 50)", KF_EUSAGE, "from 0 to 1"},
    {"quantile(v, v)", KF_EUSAGE, "from 0 to 1"},
    {"min, max", KF_EUSAGE, "two fields would be named"},
    {"sum", KF_ETYPE, "cannot compute \"s\""},
    {"corr(v, s)", KF_ETYPE, "y must be a number, not string"},
};

START_TEST(invalid_aggregate_reports_error)
{
    example input = {.csv = "k,v,s\na," MAX64 ",x\na," MAX64 ",y\n"};
    kf_rdd *reduced = kf_reduce_by_key(read_example(&input), invalid_cases[_i].aggregates);
    assert_fails(kf_print(reduced, KF_CSV, stdout), invalid_cases[_i].status,
                 invalid_cases[_i].message);
}
END_TEST

START_TEST(works_elementwise_on_arrays)
{
    struct {
        int64_t k;
        KF_NULLABLE(struct { float coordinates[2]; }) position;
        int8_t steps[3];
    } rows[] = {{1, {{{1, -2}}, false}, {100, 2, -3}},
                {1, {.is_null = true}, {100, 0, 5}},
                {2, {.is_null = true}, {1, 2, 3}},
                {1, {{{0.5F, 4}}, false}, {100, 1, 1}}};
    kf_rdd *input = kf_parallelize(test_context, "k:int64, p:float32[2]?, s:int8[3]", rows, 4);
    assert_prints_unordered(kf_reduce_by_key(input, "sum"), KF_JSONL,
                            "{\"k\":1,\"p\":[1.5,2.0],\"s\":[300,3,3]}\n"
                            "{\"k\":2,\"p\":null,\"s\":[1,2,3]}\n");
    assert_prints(kf_reduce(input, "min(p), max(s), mean(p), last(s), count_distinct(s)"),
                  KF_PYTHON, "[([0.5, -2.0], ([100, 2, 5], [0.75, 1.0], [100, 1, 1], 4))]\n");
    assert_fails(kf_check(kf_reduce(input, "median(p)")), KF_ETYPE, "not float32[2]");
}
END_TEST

START_TEST(aggregates_share_shuffle_and_operands)
{
    kf_rdd *input = kf_key_by(kf_map(kf_range(test_context, 5000), "k = id, v = id * 3"), "k");
    uint64_t sent[2];
    const char *aggregates[] = {"median(v + 1)", "median(v + 1), count, mean(v+1), max(v + 1)"};
    for (size_t i = 0; i < 2; i++) {
        kf_totals before = kf_get_totals(test_context);
        free(print_to_string(kf_reduce_by_key(input, aggregates[i]), KF_CSV));
        sent[i] = kf_get_totals(test_context).shuffled_bytes - before.shuffled_bytes;
        ck_assert_uint_le(kf_get_totals(test_context).shuffles, before.shuffles + 1);
    }
    ck_assert_uint_eq(sent[1], sent[0]);
}
END_TEST

START_TEST(skips_unused_aggregates)
{
    kf_rdd *reduced = kf_reduce(kf_range(test_context, 5), "a = sum(1 // id), b = max(id), count");
    assert_prints(kf_select(reduced, "b"), KF_CSV, "b\n4\n");
}
END_TEST

START_TEST(reduces_group_of_ten_times_the_budget)
{
    const size_t budget = 256 << 10;
    reopen_context(&(kf_options){.memory = budget});
    kf_rdd *input = kf_map(kf_range(test_context, 100001),
                           "k = id == 100000, v = id * 7919 % 100000, "
                           "s = concat('a string that is not inline ', str(id % 30000))");
    kf_rdd *reduced = kf_reduce_by_key(
        kf_key_by(input, "k"), "m = median(v), u = count_distinct(v), w = count_distinct(s), "
                               "t = sum(v), z = last(s), b = max_by(id, v)");
    assert_prints_unordered(
        reduced, KF_CSV,
        "k,m,u,w,t,z,b\n"
        "false,49999.5,100000,30000,4999950000,a string that is not inline 9999,82321\n"
        "true,0.0,1,1,0,a string that is not inline 10000,100000\n");
    ck_assert_uint_lt(kf_get_totals(test_context).peak_memory, 8 * budget);
}
END_TEST

START_TEST(frees_replaced_strings_of_spilled_list)
{
    const size_t budget = 1 << 20;
    reopen_context(&(kf_options){.memory = budget});
    static char text[50001];
    memset(text, 'x', sizeof text - 1);
    const char *rows[400];
    for (size_t i = 0; i < KF_COUNT_OF(rows); i++)
        rows[i] = text + i;
    kf_rdd *input = kf_parallelize(test_context, "s:string", rows, KF_COUNT_OF(rows));
    uint64_t input_peak = kf_get_totals(test_context).peak_memory;
    kf_rdd *reduced = kf_reduce(input, "z = last(s), m = median(len(s))");
    assert_prints(kf_map(reduced, "z = len(z)"), KF_CSV, "z,m\n49601,49800.5\n");
    ck_assert_uint_lt(kf_get_totals(test_context).peak_memory, input_peak + 3 * budget);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, reduces_by_key, by_key);
    add_table_test(tests, reduces_dataset_without_key, global_cases);
    add_table_test(tests, invalid_aggregate_reports_error, invalid_cases);
    tcase_add_test(tests, works_elementwise_on_arrays);
    tcase_add_test(tests, aggregates_share_shuffle_and_operands);
    tcase_add_test(tests, skips_unused_aggregates);
    tcase_add_test(tests, reduces_group_of_ten_times_the_budget);
    tcase_add_test(tests, frees_replaced_strings_of_spilled_list);
}
