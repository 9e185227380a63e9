/* Conversion between C data and datasets: keyfold/records.h. */
#include "support/support.h"

#include "ops/udf/struct_marshal.h"

#include <stdlib.h>

typedef struct pair {
    const char *name;
    int64_t number;
} pair;

#define PAIR "name:string, number:int64"
#define LONG_NAME "a name that is too long to lie inline"

static kf_rdd *make_goals(void)
{
    static const pair rows[] = {
        {"Messi", 23}, {"Ronaldo", 34}, {"Neymar", 22}, {"Messi", 24}, {LONG_NAME, 22}};
    return kf_parallelize(test_context, PAIR, rows, KF_COUNT_OF(rows));
}

/* Frees them too. */
static void assert_pairs(pair *pairs, size_t count, const char *expected)
{
    char actual[400] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(actual + strlen(actual), sizeof actual - strlen(actual), "%s%.7s=%d", i ? " " : "",
                 pairs[i].name, (int)pairs[i].number);
    ck_assert_str_eq(actual, expected);
    free(pairs);
}

typedef KF_NULLABLE(int32_t) maybe_int32;
typedef KF_LIST(const char *) strings;

typedef struct all_types_record {
    bool flag;
    int16_t small;
    uint8_t code[3];
    double position[2];
    maybe_int32 maybe;
    const char *text;
    float ratio;
    kf_bytes blob;
    KF_LIST(maybe_int32) holes;
    KF_LIST(strings) nested;
    KF_NULLABLE(kf_bytes) maybe_blob;
    int8_t last;
} all_types_record;

#define ALL_TYPES                                                                                  \
    "flag:bool, small:int16, code:uint8[3], position:float64[2], maybe:int32?, text:string?, "     \
    "ratio:float32, blob:bytes, holes:list<int32?>, nested:list<list<string>>, "                   \
    "maybe_blob:bytes?, last:int8"

START_TEST(member_offsets_match_compiler)
{
    static const size_t offsets[] = {
        offsetof(all_types_record, flag),       offsetof(all_types_record, small),
        offsetof(all_types_record, code),       offsetof(all_types_record, position),
        offsetof(all_types_record, maybe),      offsetof(all_types_record, text),
        offsetof(all_types_record, ratio),      offsetof(all_types_record, blob),
        offsetof(all_types_record, holes),      offsetof(all_types_record, nested),
        offsetof(all_types_record, maybe_blob), offsetof(all_types_record, last)};
    open_execution();
    kf_record_type *type;
    assert_internal_ok(kf_parse_record_type(&test_execution->arena, ALL_TYPES, &type));
    ck_assert_uint_eq(type->size, sizeof(all_types_record));
    for (size_t i = 0; i < KF_COUNT_OF(offsets); i++)
        ck_assert_uint_eq(type->members[i].offset, offsets[i]);
    close_execution();
}
END_TEST

START_TEST(every_type_survives_a_shuffle)
{
    const maybe_int32 holes[] = {{7, false}, {99, true}};
    const char *names[] = {"x", LONG_NAME};
    const strings nested[] = {{names, 2}, {nullptr, 0}};
    const all_types_record input[] = {{true,
                                       -3,
                                       {1, 2, 3},
                                       {0.5, -1},
                                       {5, false},
                                       "fifteen letters",
                                       0.25F,
                                       {"a\0b", 3},
                                       {holes, 2},
                                       {nested, 2},
                                       {{LONG_NAME, 20}, false},
                                       -8},
                                      {.maybe = {42, true}, .maybe_blob = {{(void *)8, 5}, true}}};
    kf_rdd *rdd = kf_parallelize(test_context, ALL_TYPES, input, 2);

    all_types_record *actual;
    size_t count;
    assert_ok(kf_collect_all(kf_sort_by_key(rdd, KF_DESCENDING), ALL_TYPES, &actual, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert(actual->flag && actual->small == -3 && actual->code[2] == 3 &&
              actual->position[1] == -1);
    ck_assert(actual->maybe.value == 5 && !actual->maybe.is_null && actual->ratio == 0.25F &&
              actual->last == -8);
    ck_assert_str_eq(actual->text, "fifteen letters");
    ck_assert(actual->blob.size == 3 && memcmp(actual->blob.data, "a\0b", 3) == 0);
    ck_assert(actual->holes.count == 2 && actual->holes.items[0].value == 7);
    ck_assert(actual->holes.items[1].is_null && actual->holes.items[1].value == 0);
    ck_assert(actual->nested.count == 2 && actual->nested.items[1].count == 0);
    ck_assert_str_eq(actual->nested.items[0].items[1], LONG_NAME);
    ck_assert(!actual->maybe_blob.is_null && actual->maybe_blob.value.size == 20);
    ck_assert(actual[1].maybe.is_null && actual[1].maybe.value == 0 && !actual[1].text);
    ck_assert(actual[1].maybe_blob.is_null && actual[1].maybe_blob.value.size == 0);
    free(actual);
}
END_TEST

START_TEST(bytes_under_a_null_or_in_a_bool_do_not_split_keys)
{
    const struct {
        maybe_int32 key;
        uint8_t flag;
    } rows[] = {{{1, true}, 1}, {{2, true}, 2}, {{0, false}, 255}};
    kf_rdd *rdd = kf_distinct(kf_parallelize(test_context, "k:int32?, b:bool", rows, 3));
    assert_prints(kf_sort_by_key(rdd, KF_ASCENDING), KF_PYTHON, "[(None, True), (0, True)]\n");
}
END_TEST

static const struct {
    const char *output_type, *text;
    kf_status status;
    const char *message;
} invalid_outputs[] = {
    {"string", nullptr, KF_EDATA, "declare it string?"},
    {"s:string", "\xff", KF_EDATA, "not UTF-8"},
    {"s:string", LONG_NAME "\xc3", KF_EDATA, "not UTF-8"},
    {"s:strng", "", KF_EUSAGE, "strng"},
    {"s:null", "", KF_EUSAGE, "null"},
    {"a:int32, a:int32", nullptr, KF_EUSAGE, "\"a\""},
    {" ", "", KF_EUSAGE, "at least one member"},
    {"list<list<list<list<list<list<list<list<list<bool>>>>>>>>>", "", KF_EUSAGE, "nest"},
};

START_TEST(rejects_invalid_output_records)
{
    uint64_t count;
    kf_rdd *rdd =
        kf_parallelize(test_context, invalid_outputs[_i].output_type, &invalid_outputs[_i].text, 1);
    assert_fails(kf_count(rdd, &count), invalid_outputs[_i].status, invalid_outputs[_i].message);
}
END_TEST

static const struct {
    const char *input_type;
    kf_status status;
    const char *message;
} invalid_inputs[] = {
    {"n:int8", KF_EDATA, "300"},
    {"n:string", KF_ETYPE, "cannot be taken as string"},
    {"hole:int32", KF_EDATA, "declare it int32?"},
    {"zero:string", KF_EDATA, "NUL"},
    {"long_zero:string", KF_EDATA, "NUL"},
    {"holes:list<int32>", KF_EDATA, "null"},
    {"holse:int32", KF_EUSAGE, "hole"},
    {"int64, int32?, bytes, bytes, list<int32?>, bool", KF_EUSAGE, "member 6"},
};

START_TEST(rejects_lossy_input_conversion)
{
    const maybe_int32 hole = {0, true};
    const struct {
        int64_t n;
        maybe_int32 hole;
        kf_bytes zero, long_zero;
        KF_LIST(maybe_int32) holes;
    } row = {300, hole, {"fourteen bytes", 15}, {LONG_NAME, sizeof LONG_NAME}, {&hole, 1}};
    kf_rdd *rdd = kf_parallelize(
        test_context, "n:int64, hole:int32?, zero:bytes, long_zero:bytes, holes:list<int32?>", &row,
        1);
    void *records = &records;
    size_t count = 9;
    assert_fails(kf_collect(rdd, invalid_inputs[_i].input_type, &records, &count),
                 invalid_inputs[_i].status, invalid_inputs[_i].message);
    ck_assert(!records && count == 0);
}
END_TEST

START_TEST(rejects_parallelize_of_mismatched_data)
{
    uint64_t count;
    kf_status status = kf_count(kf_parallelize(test_context, "int32", &test_rank, 1), &count);
    ck_assert_int_eq(status, test_ranks > 1 ? KF_EUSAGE : KF_OK);
}
END_TEST

START_TEST(rejects_oversized_record)
{
    reopen_context(&(kf_options){.memory = 256 << 10});
    static char large[100 << 10];
    uint64_t count;
    kf_rdd *rdd = kf_from_records(test_context, "bytes", &(kf_bytes){large, sizeof large},
                                  test_rank == test_ranks - 1);
    assert_fails(kf_count(rdd, &count), KF_ENOMEM, "a record");
}
END_TEST

START_TEST(collects_on_one_rank_or_all)
{
    const char *all = "Messi=23 Ronaldo=34 Neymar=22 Messi=24 a name =22";
    pair *pairs;
    size_t count;
    assert_ok(kf_collect(make_goals(), PAIR, &pairs, &count));
    assert_pairs(pairs, count, test_rank == 0 ? all : "");
    assert_ok(kf_collect_all(make_goals(), "string, int64", &pairs, &count));
    assert_pairs(pairs, count, all);
}
END_TEST

START_TEST(small_results_are_returned_on_all_ranks)
{
    pair *pairs, first;
    size_t count;
    assert_ok(kf_take(make_goals(), 2, PAIR, &pairs, &count));
    assert_pairs(pairs, count, "Messi=23 Ronaldo=34");
    assert_ok(kf_take(make_goals(), 0, PAIR, &pairs, &count));
    assert_pairs(pairs, count, "");
    assert_ok(kf_top(make_goals(), 4, PAIR, &pairs, &count));
    assert_pairs(pairs, count, "a name =22 Ronaldo=34 Neymar=22 Messi=24");
    assert_ok(kf_bottom(make_goals(), 3, "string, int64", &pairs, &count));
    assert_pairs(pairs, count, "Messi=23 Messi=24 Neymar=22");
    assert_ok(kf_count_by_key(make_goals(), "name:string, times:int64", &pairs, &count));
    assert_pairs(pairs, count, "Messi=2 Neymar=1 Ronaldo=1 a name =1");

    assert_ok(kf_first(kf_sort_by_key(make_goals(), KF_DESCENDING), PAIR, &first));
    ck_assert_str_eq(first.name, LONG_NAME);
    assert_fails(kf_first(kf_limit(make_goals(), 0), PAIR, &first), KF_EDATA, "empty");
    assert_fails(kf_top(make_goals(), 1, "nonsense", &pairs, &count), KF_EUSAGE, "nonsense");
}
END_TEST

START_TEST(count_by_value_counts_records)
{
    const int32_t rows[][2] = {{1, 2}, {1, 1}, {1, 2}};
    int32_t (*counts)[3];
    size_t count;
    kf_rdd *rdd = kf_parallelize(test_context, "a:int32, count:int32", rows, 3);
    assert_ok(kf_count_by_value(rdd, "int32, int32, int32", &counts, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert(memcmp(counts, (int32_t[]){1, 1, 1, 1, 2, 2}, 2 * sizeof *counts) == 0);
    free(counts);
}
END_TEST

START_TEST(looks_up_a_key_in_order)
{
    int64_t *values;
    size_t count;
    kf_rdd *rdd =
        kf_key_by(kf_map(kf_range(test_context, 9000), "a = id % 3, b = id % 1000"), "a,b");
    assert_ok(kf_lookup(rdd, "int8, int8", (int8_t[]){1, 7}, "int64", &values, &count));
    ck_assert_uint_eq(count, 3);
    ck_assert(values[0] == 7 && values[1] == 3007 && values[2] == 6007);
    free(values);
    assert_ok(kf_lookup(make_goals(), "string", &(const char *){"Pele"}, "int64", &values, &count));
    ck_assert(!values && count == 0);
}
END_TEST

START_TEST(local_arrays_round_trip)
{
    reopen_context(&(kf_options){.memory = 256 << 10});
    size_t count = test_rank == 1 ? 0 : 20000, actual_count;
    double (*positions)[3] = calloc(count + 1, sizeof *positions);
    const char **labels = calloc(count + 1, sizeof *labels);
    for (size_t i = 0; i < count; i++) {
        positions[i][2] = (double)i + test_rank;
        labels[i] = LONG_NAME + i % 30;
    }
    kf_rdd *rdd = kf_from_arrays(test_context, "p:float64[3], label:string",
                                 (const void *[]){positions, labels}, count);
    free(positions);

    void *arrays[2];
    assert_ok(kf_to_arrays(rdd, "label:string, p:float32[3]", arrays, &actual_count));
    ck_assert_uint_eq(actual_count, count);
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += strcmp(((const char **)arrays[0])[i], labels[i]) != 0 ||
                 ((float (*)[3])arrays[1])[i][2] != (float)(i + test_rank);
    ck_assert_uint_eq(wrong, 0);
    ck_assert(count == 0 || kf_get_totals(test_context).spilled_bytes > 0);
    free(arrays[0]);
    free(arrays[1]);
    free(labels);
}
END_TEST

START_TEST(broadcasts_and_accumulates)
{
    char *copy;
    size_t size;
    int root = test_ranks - 1;
    assert_ok(kf_broadcast(test_context, root, test_rank == root ? "table" : nullptr,
                           test_rank == root ? 6 : 0, &copy, &size));
    ck_assert_uint_eq(size, 6);
    ck_assert_str_eq(copy, "table");
    free(copy);
    assert_fails(kf_broadcast(test_context, test_ranks, "", 1, &copy, nullptr), KF_EUSAGE, "rank");

    struct {
        int64_t count;
        double weight;
    } local = {test_rank + 1, 0.5}, total;
    assert_ok(kf_accumulate(test_context, "count:int64, weight:float64", &local, &total));
    ck_assert_int_eq(total.count, test_ranks * (test_ranks + 1) / 2);
    ck_assert(total.weight == 0.5 * test_ranks);
}
END_TEST

START_TEST(two_sub_communicators_run_different_plans_at_once)
{
    int colour = test_rank % 2, size;
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, colour, test_rank, &half);
    MPI_Comm_size(half, &size);
    kf_context *kf = kf_open(half, nullptr);
    ck_assert_int_eq(kf_rank_count(kf), size);

    kf_rdd *rdd = kf_from_records(kf, "k:int32, v:int32", (int32_t[]){7, 1 + colour}, 1);
    int64_t sum;
    if (colour)
        ck_assert_int_eq(kf_first(kf_select(rdd, "missing"), "int64", &sum), KF_EUSAGE);
    ck_assert_int_eq(kf_first(kf_reduce_by_key(rdd, "sum"), "v:int64", &sum), KF_OK);
    ck_assert_int_eq(sum, size * (1 + colour));
    ck_assert_int_eq(kf_close(kf), colour ? KF_EUSAGE : KF_OK);
    MPI_Comm_free(&half);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, member_offsets_match_compiler);
    tcase_add_test(tests, every_type_survives_a_shuffle);
    tcase_add_test(tests, bytes_under_a_null_or_in_a_bool_do_not_split_keys);
    add_table_test(tests, rejects_invalid_output_records, invalid_outputs);
    add_table_test(tests, rejects_lossy_input_conversion, invalid_inputs);
    tcase_add_test(tests, rejects_parallelize_of_mismatched_data);
    tcase_add_test(tests, rejects_oversized_record);
    tcase_add_test(tests, collects_on_one_rank_or_all);
    tcase_add_test(tests, small_results_are_returned_on_all_ranks);
    tcase_add_test(tests, count_by_value_counts_records);
    tcase_add_test(tests, looks_up_a_key_in_order);
    tcase_add_test(tests, local_arrays_round_trip);
    tcase_add_test(tests, broadcasts_and_accumulates);
    tcase_add_test(tests, two_sub_communicators_run_different_plans_at_once);
}
