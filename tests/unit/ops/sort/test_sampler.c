/* The ranks agree on balanced splitters, and none receives the whole sample. */
#include "support/support.h"

#include "data/hash.h"
#include "ops/sort/splitters.h"

#include "comm/collective.h"

constexpr int BATCH_COUNT = 32;
constexpr int BUCKET_COUNT = 64;
static const uint64_t distinct_key_counts[] = {1, 3, UINT64_MAX};

static void fill_keys(uint64_t *keys, uint64_t batch_index, uint64_t distinct_key_count)
{
    uint64_t first = ((uint64_t)test_rank * BATCH_COUNT + batch_index) * KF_BATCH_ROWS;
    for (size_t i = 0; i < KF_BATCH_ROWS; i++)
        keys[i] = kf_mix_hash(first + i) % distinct_key_count;
}

START_TEST(gathers_only_the_splitters)
{
    kf_schema *schema = kf_schema_new(&test_execution->arena, 1, 1);
    ck_assert_ptr_nonnull(schema);
    schema->fields[0] = (kf_field){"key", kf_make_scalar_type(KF_UINT64)};
    uint64_t keys[KF_BATCH_ROWS];
    kf_batch batch = {schema, &(kf_column){keys, nullptr}, KF_BATCH_ROWS, 0};
    kf_sort_order order = {&(kf_sort_key){}, 1};
    kf_sort_sampler sampler;
    assert_internal_ok(kf_sort_sampler_init(&sampler, test_comm, schema, order));
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        fill_keys(keys, i, distinct_key_counts[_i]);
        assert_internal_ok(kf_sort_sampler_add(&sampler, &batch));
    }
    kf_splitters splitters;
    assert_internal_ok(kf_splitters_choose(&splitters, &sampler, BUCKET_COUNT, false));
    if (test_ranks > 2) /* the samples of fewer ranks are small enough to be gathered */
        ck_assert_uint_eq(sampler.samples.batch.rows, BUCKET_COUNT - 1);

    uint64_t bucket_rows[BUCKET_COUNT] = {};
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        uint32_t buckets[KF_BATCH_ROWS];
        fill_keys(keys, i, distinct_key_counts[_i]);
        kf_splitters_classify(&splitters, &batch, buckets);
        for (size_t row = 0; row < KF_BATCH_ROWS; row++)
            bucket_rows[buckets[row]]++;
    }
    assert_internal_ok(kf_allreduce_sum(test_comm, bucket_rows, BUCKET_COUNT));
    uint64_t mean_rows = (uint64_t)test_ranks * BATCH_COUNT * KF_BATCH_ROWS / BUCKET_COUNT;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        ck_assert_uint_le(bucket_rows[i], 2 * mean_rows);
    kf_sort_sampler_free(&sampler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, gathers_only_the_splitters, distinct_key_counts);
}
