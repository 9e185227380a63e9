/* The narrow transformations, through the public API. Each test runs with a normal budget and a
 * tiny one, and most compare two equivalent plans. */
#include "support/support.h"

#include <stdlib.h>

static const size_t budgets[] = {64 << 20, 256 << 10};

static void use_budget(int index)
{
    reopen_context(&(kf_options){.memory = budgets[index]});
}

static kf_rdd *map_range(uint64_t count, const char *assignments)
{
    return kf_map(kf_range(test_context, count), assignments);
}

static void assert_same(kf_rdd *actual, kf_rdd *expected)
{
    char *text = print_to_string(expected, KF_JSONL);
    ck_assert_msg(*text, "there is nothing to compare");
    assert_prints(actual, KF_JSONL, text);
    free(text);
}

static uint64_t count_rows(kf_rdd *rdd)
{
    uint64_t count = 0;
    assert_ok(kf_count(rdd, &count));
    return count;
}

START_TEST(applies_assignments_sequentially)
{
    kf_rdd *mapped = map_range(2, "a = id + 1, id = str(a), a = a * 1.5, b = id + 'x'");
    assert_prints(mapped, KF_CSV, "id,a,b\n\"1\",1.5,1x\n\"2\",3.0,2x\n");
    assert_prints(kf_select(kf_map(mapped, "id = a, a = 0"), "id"), KF_CSV, "id\n1.5\n3.0\n");
}
END_TEST

START_TEST(reports_error_in_unused_field)
{
    uint64_t count;
    assert_fails(kf_count(map_range(5000, "share = 1 // (id - 4999)"), &count), KF_EDATA, "share");
}
END_TEST

START_TEST(shuffles_again_only_if_the_key_changed)
{
    static const struct {
        const char *assignment;
        uint64_t keys, shuffles;
    } cases[] = {{"other = id // 2", 100, 1}, {"id = id // 2", 50, 2}};
    for (size_t i = 0; i < KF_COUNT_OF(cases); i++) {
        uint64_t before = kf_get_totals(test_context).shuffles;
        kf_rdd *partitioned = kf_filter(kf_partition_by(kf_range(test_context, 100), 7), "id >= 0");
        kf_rdd *mapped = kf_map(partitioned, cases[i].assignment);
        ck_assert_uint_eq(count_rows(kf_reduce_by_key(mapped, "count")), cases[i].keys);
        if (test_ranks > 1)
            ck_assert_uint_eq(kf_get_totals(test_context).shuffles - before, cases[i].shuffles);
    }
}
END_TEST

START_TEST(rejects_invalid_arguments)
{
    kf_rdd *ids = kf_range(test_context, 3);
    kf_rdd *texts = kf_map(ids, "s = 'a'");
    const struct {
        kf_rdd *rdd;
        kf_status status;
        const char *message;
    } cases[] = {
        {kf_map(ids, "id + 1"), KF_EUSAGE, "'result = id + 1'"},
        {kf_map(ids, nullptr), KF_EUSAGE, "map"},
        {kf_filter(ids, "id % 2"), KF_ETYPE, "true or false"},
        {kf_split(ids, "id", nullptr, nullptr), KF_ETYPE, "cannot split \"id\""},
        {kf_split(texts, "s", "", nullptr), KF_EUSAGE, "empty separator"},
        {kf_split(texts, "s", "\xc3", nullptr), KF_EUSAGE, "not UTF-8"},
        {kf_split(texts, "s", nullptr, "id"), KF_EUSAGE, "\"id\""},
        {kf_explode(texts), KF_ETYPE, "no value field is a list"},
        {kf_explode(kf_cogroup(texts, kf_limit(texts, 2))), KF_EDATA, "unequal length"},
        {kf_sample(ids, 1.5, 0), KF_EUSAGE, "from 0 to 1"},
        {kf_sample_by_key(ids, "id", 0), KF_EDATA, "not 2"},
        {kf_sample_by_key(ids, "if(id > 0, 1, null)", 0), KF_EDATA, "null"},
        {kf_sample_by_key(ids, "'half'", 0), KF_ETYPE, "a number"},
        {kf_zip_with_index(ids, "id"), KF_EUSAGE, "\"id\""},
        {kf_take_ordered(ids, 1, "ib"), KF_EUSAGE, "\"ib\""},
    };
    uint64_t count;
    for (size_t i = 0; i < KF_COUNT_OF(cases); i++)
        assert_fails(kf_count(cases[i].rdd, &count), cases[i].status, cases[i].message);
}
END_TEST

static const struct {
    const char *text, *separator, *tokens;
} splits[] = {
    {"' a\\t\\r\\nb\\u00a0c '", nullptr, "['a', 'b\\xa0c']"},
    {"'sixteen-letters! fifteen-letters'", nullptr, "['sixteen-letters!', 'fifteen-letters']"},
    {"' '", nullptr, "[]"},
    {"null", ",", "[]"},
    {"if(id == 1, 'a', null)", ",", "[]"},
    {"''", ",", "['']"},
    {"',a,,'", ",", "['', 'a', '', '']"},
    {"'aéébé'", "é", "['a', '', 'b', '']"},
    {"':::'", "::", "['', ':']"},
};

START_TEST(splits_a_string)
{
    char text[200];
    (void)snprintf(text, sizeof text, "s = %s", splits[_i].text);
    kf_rdd *tokens = kf_split(map_range(1, text), "s", splits[_i].separator, "token");
    (void)snprintf(text, sizeof text, "%s\n", splits[_i].tokens);
    assert_prints(kf_select(tokens, "token"), KF_PYTHON, text);
}
END_TEST

/* Every 500th line is larger than the tiny budget's buffer, and every seventh is null. */
START_TEST(split_variants_match_on_many_lines)
{
    use_budget(_i);
    kf_rdd *lines = kf_select(
        map_range(3000,
                  "word = concat(id, substr('-and-a-long-tail-too', 0, id % 20)), "
                  "line = if(id % 7 == 3, null, concat(word, '_x_', id)), "
                  "ten = replace('.........', '.', line + '_') + line, "
                  "line = if(id % 500 == 1, replace(replace('.....', '.', '..........'), '.', "
                  "ten + '_') + word, line)"),
        "id,line");
    kf_rdd *expected =
        kf_split(kf_map(lines, "line = replace(line, '_', '<>')"), "line", "<>", nullptr);
    assert_same(kf_split(lines, "line", "_", nullptr), expected);
    assert_same(
        kf_split(kf_map(lines, "line = replace(line, '_', ' \\t')"), "line", nullptr, nullptr),
        expected);
    ck_assert_uint_eq(count_rows(expected), (3000 - 429 - 5) * 3 + 5 * 1501);
}
END_TEST

/* In the tiny budget, key 0's lists are streamed. */
static kf_rdd *make_skewed_dataset(void)
{
    return kf_key_by(map_range(30000, "k = if(id % 3 > 0, 0, id % 100), "
                                      "s = if(id % 5 > 0, concat('a longer text ', id), null)"),
                     "k");
}

START_TEST(explode_inverts_group_by_key)
{
    use_budget(_i);
    kf_rdd *groups =
        kf_filter(kf_map(kf_group_by_key(make_skewed_dataset()), "n = len(s)"), "n > 0");
    assert_same(kf_sort_by_key(kf_drop(kf_explode(groups), "n"), KF_ASCENDING),
                kf_sort_by_key(make_skewed_dataset(), KF_ASCENDING));
}
END_TEST

START_TEST(explode_aligns_cogroup_sides)
{
    use_budget(_i);
    kf_rdd *pairs =
        kf_explode(kf_cogroup(make_skewed_dataset(), kf_map(make_skewed_dataset(), "id = -id")));
    kf_rdd *aligned = kf_filter(pairs, "id == -id_right and coalesce(s == s_right, id % 5 == 0)");
    ck_assert_uint_eq(count_rows(aligned), 30000);
}
END_TEST

START_TEST(limits_and_indexes_filtered_rows)
{
    use_budget(_i);
    kf_rdd *thirds = kf_filter(kf_range(test_context, 30000), "id % 3 == 0");
    kf_rdd *expected = map_range(10000, "index = id, id = id * 3");
    assert_same(kf_zip_with_index(thirds, nullptr), expected);
    assert_same(kf_limit(thirds, 7001), map_range(7001, "id = id * 3"));
    assert_same(kf_limit(expected, UINT64_MAX), expected);
    assert_prints(kf_limit(thirds, 0), KF_CSV, "id\n");
}
END_TEST

START_TEST(a_limit_stops_its_source)
{
    kf_rdd *endless = kf_range(test_context, UINT64_C(1) << 50);
    assert_prints(kf_limit(kf_filter(endless, "id % 2 == 1"), 2), KF_CSV, "id\n1\n3\n");
    assert_prints(kf_limit(kf_cartesian(endless, kf_range(test_context, 2)), 3), KF_CSV,
                  "id,id_right\n0,0\n0,1\n1,0\n");
}
END_TEST

START_TEST(samples_by_seed_and_position)
{
    kf_rdd *ids = kf_range(test_context, 40000);
    kf_rdd *sample = kf_sample(ids, 0.25, 7);
    uint64_t count = count_rows(sample);
    ck_assert(count > 9600 && count < 10400);
    uint64_t shared = count_rows(kf_intersection(sample, kf_sample(ids, 0.25, 8)));
    ck_assert(shared > 2250 && shared < 2750);
    assert_same(kf_sample(kf_coalesce(kf_filter(ids, "true"), 1), 0.25, 7), sample);
    assert_same(kf_sample_by_key(ids, "if(id % 2 == 0, 0.25, 0)", 7),
                kf_filter(sample, "id % 2 == 0"));
}
END_TEST

START_TEST(cartesian_preserves_order)
{
    use_budget(_i);
    kf_rdd *right = map_range(3000, "s = concat('a longer text ', id)");
    assert_same(kf_cartesian(kf_range(test_context, 5), right),
                map_range(15000, "id_right = id % 3000, id = id // 3000, "
                                 "s = concat('a longer text ', id_right)"));
    ck_assert_uint_eq(count_rows(kf_cartesian(right, right)), 9000000);
    ck_assert_uint_eq(count_rows(kf_cartesian(right, kf_limit(right, 0))), 0);
}
END_TEST

static kf_rdd *make_top_k_input(const char *key)
{
    return kf_key_by(map_range(12000, "few = id % 3, many = id * 7919 % 4001, "
                                      "x = if(id % 11 > 0, (many % 300 - 150) / 4, null), "
                                      "s = concat('http://host/', many % 50)"),
                     key);
}

static const struct {
    uint64_t count;
    const char *order, *key;
} top_k_cases[] = {
    {1, "id:desc", "few"},     {10, "x", "few"},           {2, "x:desc", "many"},
    {700, "few:desc", "s"},    {30, "s:desc,x", "few"},    {5000, "many", "few"},
    {3, "few,many:desc", "x"}, {UINT64_MAX, "x", "s,few"},
};

START_TEST(take_ordered_matches_sort)
{
    use_budget(_i % 2);
    kf_rdd *records = make_top_k_input("id");
    uint64_t count = top_k_cases[_i / 2].count;
    const char *order = top_k_cases[_i / 2].order;
    assert_same(kf_take_ordered(records, count, order),
                kf_limit(kf_sort_by(records, order), count));
}
END_TEST

START_TEST(take_ordered_by_key_matches_sort)
{
    use_budget(_i % 2);
    kf_rdd *records = make_top_k_input(top_k_cases[_i / 2].key);
    uint64_t count = top_k_cases[_i / 2].count;
    const char *order = top_k_cases[_i / 2].order;
    char condition[100];
    (void)snprintf(condition, sizeof condition, "index - first < %ju", (uintmax_t)count);
    kf_rdd *sorted =
        kf_zip_with_index(kf_sort_by_key(kf_sort_by(records, order), KF_ASCENDING), nullptr);
    kf_rdd *ranked = kf_join(sorted, kf_reduce_by_key(sorted, "first = min(index)"), KF_INNER);
    kf_rdd *expected = kf_drop(kf_sort_by(kf_filter(ranked, condition), "index"), "index,first");
    for (int is_partitioned = 0; is_partitioned < 2; is_partitioned++) {
        kf_rdd *input = is_partitioned ? kf_partition_by(records, 5) : records;
        assert_same(kf_sort_by_key(kf_take_ordered_by_key(input, count, order), KF_ASCENDING),
                    expected);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, applies_assignments_sequentially);
    tcase_add_test(tests, reports_error_in_unused_field);
    tcase_add_test(tests, shuffles_again_only_if_the_key_changed);
    tcase_add_test(tests, rejects_invalid_arguments);
    add_table_test(tests, splits_a_string, splits);
    add_table_test(tests, split_variants_match_on_many_lines, budgets);
    add_table_test(tests, explode_inverts_group_by_key, budgets);
    add_table_test(tests, explode_aligns_cogroup_sides, budgets);
    add_table_test(tests, limits_and_indexes_filtered_rows, budgets);
    tcase_add_test(tests, a_limit_stops_its_source);
    tcase_add_test(tests, samples_by_seed_and_position);
    add_table_test(tests, cartesian_preserves_order, budgets);
    tcase_add_loop_test(tests, take_ordered_matches_sort, 0, 2 * KF_COUNT_OF(top_k_cases));
    tcase_add_loop_test(tests, take_ordered_by_key_matches_sort, 0, 2 * KF_COUNT_OF(top_k_cases));
}
