#include "base/cpu.h"
#include "data/hash.h"
#include "hash_table/group_hash_table.h"
#include "support/support.h"

constexpr int ROWS = 600;
constexpr int KEYS = 150;

/* Keys that share a hash get distinct groups, numbered in order of first appearance. */
START_TEST(distinguishes_colliding_keys)
{
    char texts[ROWS][40];
    kf_string strings[ROWS];
    uint64_t hashes[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        int size = snprintf(texts[row], sizeof texts[row], "%0*zu", row % 2 ? 30 : 5, row % KEYS);
        strings[row] = kf_string_of(texts[row], (size_t)size);
        hashes[row] = row % KEYS % (size_t)_i;
    }
    kf_schema schema = {&(kf_field){"k", {.kind = KF_STRING}}, 1, 1};
    kf_batch batch = {&schema, &(kf_column){strings, nullptr}, KEYS / 2, 0};
    kf_group_hash_table table;
    uint32_t groups[ROWS];
    assert_internal_ok(kf_group_table_init(&table, test_env, &schema, 1));
    assert_internal_ok(kf_group_table_add(&table, &batch, hashes, groups));

    batch.rows = ROWS;
    ck_assert_uint_eq(kf_group_table_find(&table, &batch, hashes, groups), ROWS / 2);
    for (size_t row = 0; row < ROWS; row++)
        ck_assert_uint_eq(groups[row], row % KEYS < KEYS / 2 ? row % KEYS : KF_NO_ROW);
    assert_internal_ok(kf_group_table_add(&table, &batch, hashes, groups));
    for (size_t row = 0; row < ROWS; row++)
        ck_assert_uint_eq(groups[row], row % KEYS);
    kf_group_table_free(&table);
}
END_TEST

/* Key n is first + n * step, plus a large offset from n = `jump` on. Key number `null` is null. */
typedef struct key_sequence {
    kf_kind kind;
    bool ends_dense;
    uint64_t first;
    int64_t step;
    size_t jump, null;
} key_sequence;

static const key_sequence sequences[] = {
    {KF_INT64, true, (uint64_t)-5000, 1, SIZE_MAX, SIZE_MAX},
    {KF_INT32, true, 7, -3, SIZE_MAX, SIZE_MAX},
    {KF_UINT16, true, 0, 1, SIZE_MAX, SIZE_MAX},
    {KF_INT64, true, INT64_MAX, -1, SIZE_MAX, SIZE_MAX},
    {KF_UINT64, true, UINT64_MAX - 9000, 1, SIZE_MAX, SIZE_MAX},
    {KF_UINT64, false, (UINT64_C(1) << 63) + (UINT64_C(1) << 32), -1048576, SIZE_MAX, SIZE_MAX},
    {KF_INT64, false, 0, 1, 9000, SIZE_MAX},
    {KF_INT64, false, 0, 1, SIZE_MAX, 9000},
};

/* Keys come in the order of their numbers, among repeats, so a key's group is its number. */
START_TEST(integer_keys_retain_groups_across_resizes)
{
    constexpr int ALL_KEYS = 20000;
    kf_disable_avx2 = _i % 2;
    key_sequence sequence = sequences[_i / 2];
    kf_schema schema = {&(kf_field){"k", {.kind = sequence.kind}}, 1, 1};
    size_t width = kf_type_width(schema.fields->type);
    uint64_t values[ROWS];
    uint8_t nulls[ROWS];
    uint32_t numbers[ROWS], groups[ROWS];
    kf_batch batch = {&schema, &(kf_column){values, nulls}, ROWS, 0};
    kf_group_hash_table table;
    assert_internal_ok(kf_group_table_init(&table, test_env, &schema, 1));
    for (uint32_t known = 0, next = 0; known < ALL_KEYS; known = next) {
        for (size_t row = 0; row < ROWS; row++) {
            uint32_t n = numbers[row] =
                row % 3 ? (uint32_t)(kf_mix_hash(row + next) % next) : next++;
            nulls[row] = n == sequence.null;
            uint64_t key = sequence.first + n * (uint64_t)sequence.step +
                           ((uint64_t)(n >= sequence.jump) << 32);
            memcpy((char *)values + row * width, &(uint64_t){nulls[row] ? 0 : key}, width);
        }
        size_t found = kf_group_table_find(&table, &batch, nullptr, groups);
        for (size_t row = 0; row < ROWS; row++) {
            ck_assert(groups[row] == (numbers[row] < known ? numbers[row] : KF_NO_ROW));
            found -= numbers[row] < known;
        }
        ck_assert_uint_eq(found, 0);
        assert_internal_ok(kf_group_table_add(&table, &batch, nullptr, groups));
        ck_assert_mem_eq(groups, numbers, sizeof groups);
    }
    ck_assert_int_eq(table.is_direct, sequence.ends_dense);
    kf_group_table_free(&table);
    kf_disable_avx2 = false;
}
END_TEST

/* Stored outputs record their hash partitioning, so these values must never change. */
START_TEST(hashes_match_version_1)
{
    kf_field fields[] = {
        {"n", {.kind = KF_INT32}}, {"x", {.kind = KF_FLOAT64}}, {"s", {.kind = KF_STRING}}};
    const char text[] = "a text that is long enough to be hashed in each of the three ways";
    kf_string strings[] = {kf_string_of(text, 5), kf_string_of(text, 30), kf_string_of(text, 60)};
    kf_column columns[] = {{(int32_t[]){-1, 0, 7}, (uint8_t[]){0, 1, 0}},
                           {(double[]){-0.0, 1.5, -2}, nullptr},
                           {strings, nullptr}};
    uint64_t hashes[3];
    kf_hash_keys(&(kf_batch){&(kf_schema){fields, 3, 3}, columns, 3, 0}, 3, hashes);
    ck_assert_int_eq(KF_HASH_VERSION, 1);
    ck_assert_uint_eq(hashes[0] + 3 * hashes[1] + 5 * hashes[2], UINT64_C(9387553145965396285));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_loop_test(tests, distinguishes_colliding_keys, 1, 4);
    tcase_add_loop_test(tests, integer_keys_retain_groups_across_resizes, 0,
                        2 * KF_COUNT_OF(sequences));
    tcase_add_test(tests, hashes_match_version_1);
}
