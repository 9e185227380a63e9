/* The radix sort and the splitters use normalized keys; both are checked against row comparison. */
#include "base/cpu.h"
#include "data/hash.h"
#include "ops/sort/memory_sort.h"
#include "ops/sort/splitters.h"
#include "support/support.h"

#include <math.h>

constexpr int ROWS = 20000;
constexpr int BUCKETS = 64;
constexpr int FIELDS = 5;

static uint64_t next_random(uint64_t *state)
{
    return kf_mix_hash(++*state);
}

/* Long shared prefixes, NULs, and sizes on both sides of every word's end. */
static kf_string make_edge_case_string(uint64_t *state, size_t prefix)
{
    size_t size = next_random(state) % 24;
    size += next_random(state) % 500 ? prefix : 0;
    char *text = kf_arena_bytes(&test_execution->arena, size);
    ck_assert_ptr_nonnull(text);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(i < prefix ? 'p' : "\0\0\0a\xff"[next_random(state) % 5]);
    return kf_string_of(text, size);
}

static kf_batch make_edge_case_records(uint64_t seed)
{
    static kf_field fields[FIELDS] = {{"wide", {.kind = KF_INT64}},
                                      {"real", {.kind = KF_FLOAT64}},
                                      {"text", {.kind = KF_BYTES}},
                                      {"small", {.kind = KF_UINT8}},
                                      {"pair", {.kind = KF_INT8, .length = 2}}};
    static const kf_schema schema = {fields, FIELDS, 1};
    const double floats[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 5e-324, -1, 1e300};
    kf_batch batch;
    assert_internal_ok(kf_batch_new(&test_execution->arena, &schema, ROWS, 0, &batch));
    kf_column *columns = batch.columns;
    for (size_t i = 0; i < FIELDS; i++)
        assert_internal_ok(
            kf_column_new(&test_execution->arena, fields[i].type, ROWS, seed % 2, &columns[i]));
    uint64_t state = seed << 32;
    for (size_t row = 0; row < ROWS; row++) {
        uint64_t bits = next_random(&state);
        ((uint64_t *)columns[0].values)[row] =
            (bits >> bits % 64) + (bits % 3 ? 0 : UINT64_C(1) << 63);
        ((double *)columns[1].values)[row] =
            bits % 2 ? floats[bits % 9] : (double)(bits % 1000) / 7;
        ((kf_string *)columns[2].values)[row] = make_edge_case_string(&state, seed % 3 * 11);
        ((uint8_t *)columns[3].values)[row] = (uint8_t)(next_random(&state) % 3);
        ((uint16_t *)columns[4].values)[row] = (uint16_t)(next_random(&state) & 0x8181);
        size_t field = next_random(&state) % 400;
        if (field < FIELDS && columns[field].nulls) {
            size_t width = kf_type_width(fields[field].type);
            memset(kf_get_value_pointer(columns[field], width, row), 0, width);
            columns[field].nulls[row] = 1;
        }
    }
    return batch;
}

static const char *const orders[] = {
    "wide",
    "wide:desc",
    "real",
    "real:desc,wide",
    "text",
    "text:desc",
    "small",
    "small:desc,text",
    "small,pair,real",
    "small,real:desc,wide",
    "pair:desc",
};

static void assert_sorted(const kf_batch *records, kf_sort_order order, const uint32_t *rows)
{
    for (size_t i = 1; i < ROWS; i++) {
        int result = kf_compare_rows(order, records, rows[i - 1], records, rows[i]);
        if (result > 0 || (result == 0 && rows[i - 1] >= rows[i]))
            ck_abort_msg("rows %u and %u are out of order", rows[i - 1], rows[i]);
    }
}

static void assert_buckets_are_ordered(const kf_batch *records, kf_sort_order order,
                                       const uint32_t *rows)
{
    static uint32_t buckets[ROWS];
    kf_sort_sampler sampler;
    kf_splitters splitters;
    assert_internal_ok(kf_sort_sampler_init(&sampler, test_comm, records->schema, order));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t first = 0; first < ROWS; first += 1000) {
            kf_column columns[FIELDS];
            kf_batch slice = kf_batch_slice(records, first, 1000, columns);
            if (pass == 0)
                assert_internal_ok(kf_sort_sampler_add(&sampler, &slice));
            else
                kf_splitters_classify(&splitters, &slice, buckets + first);
        }
        if (pass == 0)
            assert_internal_ok(kf_splitters_choose(&splitters, &sampler, BUCKETS, true));
    }
    kf_sort_sampler_free(&sampler);
    size_t sizes[BUCKETS] = {};
    for (size_t i = 1; i < ROWS; i++)
        if (buckets[rows[i - 1]] > buckets[rows[i]] ||
            ++sizes[buckets[rows[i]]] > 3 * ROWS / BUCKETS)
            ck_abort_msg("row %u does not belong in bucket %u", rows[i], buckets[rows[i]]);
}

START_TEST(sort_and_splitters_match_row_comparison)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        kf_disable_avx2 = seed < 3;
        kf_batch records = make_edge_case_records(seed);
        kf_sort_order order;
        assert_internal_ok(
            kf_parse_sort_order(&test_execution->arena, records.schema, orders[_i], &order));
        kf_sorter sorter = {.env = test_env};
        const uint32_t *rows;
        assert_internal_ok(kf_sort_rows(&sorter, &records, order, &rows));
        assert_sorted(&records, order, rows);
        assert_buckets_are_ordered(&records, order, rows);
        kf_sorter_free(&sorter);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, sort_and_splitters_match_row_comparison, orders);
}
