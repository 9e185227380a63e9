/* kf_read_cached(), and the other calls that an embedding interpreter needs. */
#include "support/support.h"

#include <stdlib.h>

constexpr size_t MEMORY_BUDGET = 1 << 20;

static void assert_batch_starts_at(const kf_batch *batch, int64_t expected_id)
{
    char expected_text[64];
    int size = snprintf(expected_text, sizeof expected_text, "longer than an inline string %lld",
                        (long long)expected_id);
    const kf_string *text = batch->columns[1].values;
    ck_assert_int_eq(*(const int64_t *)batch->columns[0].values, expected_id);
    ck_assert_uint_eq(kf_string_size(text), (size_t)size);
    ck_assert_mem_eq(kf_string_data(text), expected_text, (size_t)size);
}

START_TEST(reads_spilled_records_from_any_index)
{
    reopen_context(&(kf_options){.memory = MEMORY_BUDGET});
    ck_assert_uint_eq(kf_get_memory_budget(test_context), MEMORY_BUDGET);
    kf_rdd *rdd = kf_cache(kf_map(kf_range(test_context, 50000 * (uint64_t)test_ranks),
                                  "text = 'longer than an inline string ' + str(id)"));
    int64_t *ids;
    size_t count;
    assert_ok(kf_to_records(rdd, "id:int64", &ids, &count));
    ck_assert_uint_gt(kf_get_totals(test_context).spilled_bytes, 0);

    kf_batch *batch;
    size_t index = 0;
    while (kf_read_cached(rdd, index, &batch) == KF_OK && batch) {
        assert_batch_starts_at(batch, ids[index]);
        index += batch->rows;
        free(batch);
    }
    ck_assert_uint_eq(index, count);
    for (; index > 997; index -= 997) {
        assert_ok(kf_read_cached(rdd, index - 1, &batch));
        assert_batch_starts_at(batch, ids[index - 1]);
        free(batch);
    }
    free(ids);
}
END_TEST

START_TEST(rejects_uncomputed_dataset_and_continues)
{
    kf_rdd *rdd = kf_cache(kf_range(test_context, 3));
    kf_batch *batch;
    assert_fails(kf_read_cached(rdd, 0, &batch), KF_EUSAGE, "an action has cached");
    assert_prints(rdd, KF_CSV, "id\n0\n1\n2\n");
}
END_TEST

START_TEST(close_ignores_cleared_errors)
{
    kf_context *context = kf_open(MPI_COMM_WORLD, nullptr);
    ck_assert_int_eq(kf_share_status(context, KF_EUSER, "handled"), KF_EUSER);
    kf_clear_errors(context);
    ck_assert_int_eq(kf_close(context), KF_OK);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, reads_spilled_records_from_any_index);
    tcase_add_test(tests, rejects_uncomputed_dataset_and_continues);
    tcase_add_test(tests, close_ignores_cleared_errors);
}
