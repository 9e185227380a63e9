#include "base/cpu.h"
#include "storage/serialized_batch.h"
#include "support/support.h"

constexpr int MAX_ROWS = 70;

#define HALF (INT64_C(1) << 31)

/* Every value is `common`, except one `outlier`. */
static const struct {
    int64_t common, outlier;
    bool is_encodable;
} columns[] = {
    {7, 7, true},
    {0, HALF - 1, true},
    {0, -HALF, true},
    {0, HALF, false},
    {0, -HALF - 1, false},
    {0, 2 * HALF, false},
    {0, INT64_MIN, false},
    {INT64_C(1798761600000000), INT64_C(1798761599000000), true},
    {INT64_MIN, INT64_MIN + 5, true},
    {INT64_MAX, INT64_MIN, true}, /* adjacent, since the sums wrap */
};

static void assert_round_trip(const kf_batch *batch, bool is_encodable)
{
    bool is_encoded[3];
    size_t full = kf_get_serialized_size(batch, 0);
    size_t size = full - kf_find_packable_columns(batch, is_encoded);
    ck_assert(is_encoded[0] == is_encodable && !is_encoded[1] && is_encoded[2] == is_encodable);
    ck_assert(is_encodable && batch->rows > 6 ? size < full : size <= full);
    char *bytes = kf_alloc(test_env, size + 1);
    bytes[size] = 'x';
    kf_serialize_batch(bytes, batch, is_encoded, size, 0);
    ck_assert(bytes[size] == 'x');

    kf_column read[3];
    kf_batch decoded = {.schema = batch->schema, .columns = read};
    size_t workspace_size = kf_get_unpack_buffer_size((kf_serialized_batch *)bytes, batch->schema);
    char *workspace = kf_alloc(test_env, workspace_size + 1);
    workspace[workspace_size] = 'x';
    kf_deserialize_batch((kf_serialized_batch *)bytes, &decoded, workspace);
    ck_assert(workspace[workspace_size] == 'x' && decoded.rows == batch->rows);
    for (size_t i = 0; i < KF_COUNT_OF(read); i++)
        ck_assert_mem_eq(read[i].values, batch->columns[i].values,
                         batch->rows * kf_type_width(batch->schema->fields[i].type));
    ck_assert_mem_eq(read[0].nulls, batch->columns[0].nulls, batch->rows);
    ck_assert(!read[1].nulls && !read[2].nulls);
    kf_free(test_env, workspace);
    kf_free(test_env, bytes);
}

START_TEST(frame_of_reference_encoding_round_trips)
{
    kf_field fields[] = {{"a", kf_make_scalar_type(KF_INT64)},
                         {"b", kf_make_scalar_type(KF_INT32)},
                         {"c", kf_make_scalar_type(KF_FLOAT64)}};
    kf_schema schema = {.fields = fields, .count = KF_COUNT_OF(fields)};
    int64_t values[MAX_ROWS];
    uint8_t nulls[MAX_ROWS] = {0, 1};
    kf_column input[] = {{values, nulls}, {values, nullptr}, {values, nullptr}};
    for (size_t rows = 2; rows <= MAX_ROWS; rows++)
        for (size_t outlier = 1; outlier < rows; outlier++) {
            kf_disable_avx2 = (rows + outlier) % 2;
            for (size_t i = 0; i < rows; i++)
                values[i] = i == outlier ? columns[_i].outlier : columns[_i].common;
            assert_round_trip(&(kf_batch){&schema, input, rows, 0}, columns[_i].is_encodable);
        }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, frame_of_reference_encoding_round_trips, columns);
}
