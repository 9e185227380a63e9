/* The aggregates' arithmetic, compared with naive reference implementations. */
#include "data/hash.h"
#include "data/spilled_list.h"
#include "ops/aggregate/functions/builtin.h"
#include "support/support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static uint64_t random_state;

static uint64_t random_word(void)
{
    return kf_mix_hash(++random_state);
}

static kf_builtin_aggregate prepared;

static void prepare_aggregate(const char *name, size_t arguments, kf_kind kind)
{
    prepared = (kf_builtin_aggregate){
        .operands = {{0, kf_make_scalar_type(kind)}, {1, kf_make_scalar_type(kind)}},
        .result.name = "result"};
    assert_internal_ok(kf_find_aggregate(test_env, name, arguments, &prepared.function));
    assert_internal_ok(kf_prepare_builtin_aggregate(&prepared, test_env));
}

/* Assigns the rows at random to `parts` states, and merges those. */
static double fold_columns(const kf_column *columns, size_t count, size_t parts)
{
    const kf_aggregate *aggregate = &prepared.aggregate;
    kf_arena arena = {.env = test_env};
    size_t width = kf_type_width(aggregate->state.fields->type);
    kf_column partial = {.values = kf_arena_zeroed(&arena, parts, width)};
    kf_column merged = {.values = kf_arena_zeroed(&arena, 1, width)}, result;
    uint32_t *groups = kf_arena_zeroed(&arena, count + parts, sizeof *groups);
    for (size_t row = 0; row < count; row++)
        groups[row] = (uint32_t)(random_word() % parts);
    kf_aggregate_args args = {&partial, groups, count, &arena, &arena};
    assert_internal_ok(aggregate->ops->update(aggregate, &args, columns));
    args = (kf_aggregate_args){&merged, groups + count, parts, &arena, &arena};
    assert_internal_ok(aggregate->ops->merge(aggregate, &args, &partial));
    assert_internal_ok(aggregate->ops->finish(aggregate, &merged, 1, &arena, &result));
    ck_assert(!kf_is_null(result, 0));
    double value = *(double *)result.values;
    kf_arena_free(&arena);
    return value;
}

static double fold_floats(const char *name, double *values, size_t count, size_t parts)
{
    prepare_aggregate(name, 1, KF_FLOAT64);
    return fold_columns(&(kf_column){.values = values}, count, parts);
}

static void shuffle_values(double *values, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        size_t other = random_word() % i;
        double value = values[other];
        values[other] = values[i - 1];
        values[i - 1] = value;
    }
}

static void assert_same_float(double actual, double expected)
{
    ck_assert_msg(isnan(expected) ? isnan(actual)
                                  : actual == expected && !signbit(actual) == !signbit(expected),
                  "got %a, expected %a", actual, expected);
}

static const struct {
    const char *name;
    double values[4], expected;
} exact_cases[] = {
    {"sum", {1e16, 1, -1e16}, 1},
    {"sum", {0.1, 0.2, 0.3}, 0.6},
    {"sum", {0x1p53, 1}, 0x1p53},
    {"sum", {0x1p53, 3}, 0x1p53 + 4},
    {"sum", {0x1p53, 1, 0x1p-20}, 0x1p53 + 2},
    {"sum", {-0x1p53, -1, -0x1p-20}, -0x1p53 - 2},
    {"sum", {1, -1, 0x1p-88}, 0x1p-88},
    {"sum", {1, -1, -0x1.fffffffffffffp-25, -0x1p-78}, -0x1p-24},
    {"sum", {1e30, 1e-20, -1e30, -1e-20}, 0},
    {"sum", {DBL_TRUE_MIN, DBL_TRUE_MIN}, 2 * DBL_TRUE_MIN},
    {"sum", {DBL_MIN, -DBL_TRUE_MIN}, DBL_MIN - DBL_TRUE_MIN},
    {"sum", {DBL_MAX, DBL_MAX, -DBL_MAX}, DBL_MAX},
    {"sum", {DBL_MAX, DBL_MAX}, INFINITY},
    {"sum", {INFINITY, -DBL_MAX, -DBL_MAX}, INFINITY},
    {"sum", {-INFINITY, 1, -INFINITY}, -INFINITY},
    {"sum", {INFINITY, 1, -INFINITY}, NAN},
    {"sum", {NAN, 1}, NAN},
    {"sum", {}, 0},
    {"mean", {DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX}, DBL_MAX},
    {"mean", {1e16, 1, -1e16}, 0.25},
    {"min", {0.0, -0.0, NAN, 1}, -0.0},
    {"max", {0.0, -0.0, -1, -INFINITY}, 0.0},
    {"max", {INFINITY, -NAN}, NAN},
    {"min", {NAN, -NAN, NAN, NAN}, NAN},
    {"variance", {5.4, 5.4, 5.4, 5.4}, 0},
    {"variance", {1e200, -1e200, 1e200}, INFINITY},
    {"variance", {INFINITY, 1, 2}, NAN},
};

START_TEST(aggregate_is_exact_in_any_order)
{
    double values[4];
    memcpy(values, exact_cases[_i].values, sizeof values);
    for (size_t trial = 0; trial < 60; trial++) {
        shuffle_values(values, 4);
        assert_same_float(fold_floats(exact_cases[_i].name, values, 4, 1 + trial % 3),
                          exact_cases[_i].expected);
    }
}
END_TEST

/* Values within 64 bits of each other lose no precision, wherever the bin boundaries are. */
START_TEST(sums_round_once_at_every_magnitude)
{
    double values[200];
    for (int exponent = -1074; exponent < 950; exponent++) {
        __int128 total = 0;
        size_t count = 1 + random_word() % KF_COUNT_OF(values);
        for (size_t i = 0; i < count; i++) {
            int64_t integer = (int64_t)random_word() >> (11 + random_word() % 50);
            integer *= 1 << random_word() % 10;
            total += integer;
            values[i] = ldexp((double)integer, exponent);
        }
        assert_same_float(fold_floats("sum", values, count, 3), ldexp((double)total, exponent));
    }
}
END_TEST

START_TEST(sums_of_wide_ranges_ignore_order)
{
    double values[300];
    for (int trial = 0; trial < 300; trial++) {
        int min_exponent = (int)(random_word() % 1600) - 1074;
        long double naive_sum = 0, largest = 0;
        for (size_t i = 0; i < KF_COUNT_OF(values); i++) {
            values[i] =
                ldexp((double)(int64_t)random_word(), min_exponent + (int)(random_word() % 400));
            naive_sum += values[i];
            largest = fmaxl(largest, fabsl(values[i]));
        }
        double first = fold_floats("sum", values, KF_COUNT_OF(values), 1);
        ck_assert(fabsl(first - naive_sum) <= largest * 1e-14);
        shuffle_values(values, KF_COUNT_OF(values));
        assert_same_float(fold_floats("sum", values, KF_COUNT_OF(values), 7), first);
    }
}
END_TEST

constexpr int ROW_COUNT = 100000;

static double x[ROW_COUNT], y[ROW_COUNT];

static long double compute_covariance(const double *a, const double *b)
{
    long double a_mean = 0, b_mean = 0, total = 0;
    for (size_t i = 0; i < ROW_COUNT; i++) {
        a_mean += ((long double)a[i] - a[1]) / ROW_COUNT;
        b_mean += ((long double)b[i] - b[1]) / ROW_COUNT;
    }
    for (size_t i = 0; i < ROW_COUNT; i++)
        total += ((long double)a[i] - a[1] - a_mean) * ((long double)b[i] - b[1] - b_mean);
    return total / ROW_COUNT;
}

static const struct {
    double offset, drift, first;
} moment_cases[] = {{0, 0, 0}, {1e12, 0, 0}, {1e9, 1, 0}, {0, 0, 1e9}, {1e-3, 1e-9, -5}};

START_TEST(moments_are_accurate)
{
    for (size_t i = 0; i < ROW_COUNT; i++) {
        double noise = (double)(random_word() % 1000) / 1000;
        x[i] = moment_cases[_i].offset + moment_cases[_i].drift * (double)i + noise;
        y[i] = (double)(random_word() % 100) / 100 - x[i] / 2;
    }
    x[0] += moment_cases[_i].first;
    y[0] += moment_cases[_i].first;
    long double variance = compute_covariance(x, x);
    long double correlation = compute_covariance(x, y) / sqrtl(variance * compute_covariance(y, y));
    for (size_t parts = 1; parts < ROW_COUNT; parts *= 30) {
        ck_assert_ldouble_eq_tol(fold_floats("variance", x, ROW_COUNT, parts) / variance, 1, 1e-12);
        prepare_aggregate("corr", 2, KF_FLOAT64);
        kf_column columns[] = {{.values = x}, {.values = y}};
        ck_assert_ldouble_eq_tol(fold_columns(columns, ROW_COUNT, parts), correlation, 1e-12);
    }
}
END_TEST

/* A list that arrives in chunks, as a spilled list does. */
typedef struct chunked_list {
    kf_spilled_list stream;
    kf_list list;
} chunked_list;

static kf_status visit_chunks(kf_spilled_list *stream, kf_items_visitor *visitor, void *state)
{
    kf_list list = ((chunked_list *)stream)->list;
    for (size_t first = 0; first < list.count; first += 1000)
        KF_TRY(visitor(state, kf_column_slice(list.items, sizeof(double), first),
                       KF_MIN(list.count - first, 1000)));
    return KF_OK;
}

/* The result's bits, which must be the same whether or not the list is streamed. */
static void evaluate_holistic(kf_list list, void *value)
{
    chunked_list source = {{.visit = visit_chunks}, list};
    kf_list lists[] = {list, kf_wrap_spilled_list(&source.stream, list.count)};
    kf_arena arena = {.env = test_env};
    kf_column result;
    assert_internal_ok(prepared.evaluate_holistic(&prepared, test_comm, lists, 2, &arena, &result));
    ck_assert_mem_eq(result.values, (char *)result.values + 8, 8);
    memcpy(value, result.values, 8);
    kf_arena_free(&arena);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double generate_value(int distribution, size_t index)
{
    double values[] = {(double)(int64_t)random_word(),
                       (double)index,
                       -(double)index,
                       7,
                       (double)(random_word() % 2),
                       (double)(random_word() % 50),
                       random_word() % 10 ? 3 : (double)(random_word() % 7),
                       1 + (double)(random_word() % 5000) * DBL_EPSILON,
                       ldexp(1, (int)(random_word() % 2000) - 1000)};
    return values[distribution];
}

START_TEST(holistic_aggregates_match_sorting)
{
    static uint8_t nulls[ROW_COUNT];
    const size_t budget = 256 << 10;
    reopen_execution(budget);
    for (size_t count = 1; count <= ROW_COUNT; count += count < 40 ? 1 : 4 * count) {
        size_t present = 0;
        for (size_t i = 0; i < count; i++) {
            nulls[i] = i > 0 && random_word() % 5 == 0;
            x[i] = nulls[i] ? 0 : generate_value(_i, i);
            y[present] = x[i];
            present += !nulls[i];
        }
        qsort(y, present, sizeof *y, compare_floats);
        kf_list list = {{x, nulls}, count};
        prepare_aggregate("quantile", 2, KF_FLOAT64);
        for (int eighths = 0; eighths <= 8; eighths++) {
            prepared.fraction = eighths / 8.0;
            double actual, position = prepared.fraction * (double)(present - 1);
            double low = y[(size_t)position], high = y[(size_t)ceil(position)],
                   weight = fmod(position, 1);
            evaluate_holistic(list, &actual);
            assert_same_float(actual, low == high ? low : low * (1 - weight) + high * weight);
        }
        int64_t distinct = 1, actual;
        for (size_t i = 1; i < present; i++)
            distinct += y[i] != y[i - 1];
        prepare_aggregate("count_distinct", 1, KF_FLOAT64);
        evaluate_holistic(list, &actual);
        ck_assert_int_eq(actual, distinct);
    }
    ck_assert_uint_lt(test_env->memory.peak, 2 * budget);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, aggregate_is_exact_in_any_order, exact_cases);
    tcase_add_test(tests, sums_round_once_at_every_magnitude);
    tcase_add_test(tests, sums_of_wide_ranges_ignore_order);
    add_table_test(tests, moments_are_accurate, moment_cases);
    tcase_add_loop_test(tests, holistic_aggregates_match_sorting, 0, 9);
}
