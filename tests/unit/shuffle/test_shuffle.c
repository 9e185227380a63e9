/* A shuffle delivers every record once, to its bucket's rank, in input order. */
#include "support/support.h"

#include "comm/collective.h"
#include "shuffle/recursive_partition.h"
#include "shuffle/skew.h"

constexpr int ROWS_PER_BATCH = 500;
constexpr int MAX_PAYLOAD_BYTES = 50000;
constexpr int HOT_KEY = 5;

/* A record's id is its rank * 2^32 + its index in that rank's input. */
enum {
    KEY,
    ID,
    PAYLOAD,
    FIELD_COUNT
};

typedef struct scenario {
    size_t rows; /* on each rank that has any; input 1 has half as many */
    size_t partitions, buckets_per_partition;
    size_t payload_bytes;
    size_t budget; /* if set, the shuffle must spill */
    size_t first_input;
    size_t ranks_per_node; /* if set and a divisor of the rank count, rounds have two levels */
    bool has_two_inputs, has_empty_ranks, has_hot_key, is_local;
} scenario;

static char payloads[MAX_PAYLOAD_BYTES + 256];

static uint64_t compute_key(const scenario *test, uint64_t id)
{
    return test->has_hot_key && id % 10 != 0 ? HOT_KEY : id * 2654435761 % 1000003;
}

static size_t count_buckets(const scenario *test)
{
    return test->partitions * test->buckets_per_partition;
}

static size_t count_input_rows(const scenario *test, int rank, size_t input_index)
{
    return test->has_empty_ranks && rank != test_ranks / 2 ? 0 : test->rows >> input_index;
}

static uint64_t count_total_rows(const scenario *test, size_t input_index)
{
    uint64_t rows = 0;
    for (int rank = 0; rank < test_ranks; rank++)
        rows += count_input_rows(test, rank, input_index);
    return rows;
}

static uint64_t sum_over_ranks(uint64_t value)
{
    assert_internal_ok(kf_allreduce_sum(test_comm, &value, 1));
    return value;
}

static const kf_schema *make_schema(void)
{
    kf_schema *schema = kf_schema_new(&test_execution->arena, FIELD_COUNT, 1);
    ck_assert_ptr_nonnull(schema);
    schema->fields[KEY] = (kf_field){"key", kf_make_scalar_type(KF_UINT64)};
    schema->fields[ID] = (kf_field){"id", kf_make_scalar_type(KF_UINT64)};
    schema->fields[PAYLOAD] = (kf_field){"payload", kf_make_scalar_type(KF_BYTES)};
    return schema;
}

static void add_input(const scenario *test, kf_shuffle *shuffle, const kf_schema *schema,
                      size_t input_index)
{
    static uint64_t keys[KF_BATCH_ROWS], ids[KF_BATCH_ROWS];
    static kf_string strings[KF_BATCH_ROWS];
    uint32_t buckets[ROWS_PER_BATCH];
    kf_column columns[] = {{keys, nullptr}, {ids, nullptr}, {strings, nullptr}};
    size_t rows = count_input_rows(test, test_rank, input_index);
    for (size_t first = 0; first < rows; first += ROWS_PER_BATCH) {
        kf_batch batch = {schema, columns, KF_MIN(rows - first, ROWS_PER_BATCH), 0};
        for (size_t i = 0; i < batch.rows; i++) {
            ids[i] = ((uint64_t)test_rank << 32) + first + i;
            keys[i] = compute_key(test, ids[i]);
            strings[i] = kf_string_of(payloads + ids[i] % 251 + input_index, test->payload_bytes);
            buckets[i] = (uint32_t)(keys[i] % count_buckets(test));
        }
        assert_internal_ok(kf_shuffle_add(shuffle, input_index, &batch, buckets));
    }
}

/* Collective. A counted shuffle, with rounds small enough that there are many. */
static kf_shuffle *create_shuffle(const scenario *test)
{
    if (test->budget)
        reopen_execution(test->budget);
    else
        test_env->round_bytes = 16 << 10;
    test_comm->declared_ranks_per_node = test->ranks_per_node;
    test_comm->min_message_bytes = test->ranks_per_node ? SIZE_MAX : 0;
    for (size_t i = 0; i < sizeof payloads; i++)
        payloads[i] = (char)(i * 7 + i / 256);
    const kf_schema *schema = make_schema();
    kf_shuffle_config config = {.schemas = {schema, test->has_two_inputs ? schema : nullptr},
                                .input_count = test->has_two_inputs ? 2 : 1,
                                .partitions = test->partitions,
                                .buckets_per_partition = test->buckets_per_partition,
                                .is_local = test->is_local};
    kf_shuffle *shuffle = kf_shuffle_new(test_execution, config);
    ck_assert_ptr_nonnull(shuffle);
    for (size_t i = 0; i < config.input_count; i++)
        add_input(test, shuffle, schema, i);
    assert_internal_ok(kf_shuffle_count(shuffle));
    kf_shuffle_set_first_input(shuffle, test->first_input);
    return shuffle;
}

/* Checks and counts the records that it receives. */
typedef struct verifier {
    kf_consumer consumer;
    const scenario *test;
    size_t input_index, partition;
    size_t bucket, min_bucket; /* the current one, and the least that may follow */
    uint64_t min_id;
    uint64_t rows[2];
    size_t bucket_count, isolated_bucket_count;
} verifier;

static kf_status verify_batch(kf_consumer *consumer, const kf_batch *batch)
{
    verifier *self = (verifier *)consumer;
    const scenario *test = self->test;
    const uint64_t *keys = batch->columns[KEY].values;
    const uint64_t *ids = batch->columns[ID].values;
    const kf_string *strings = batch->columns[PAYLOAD].values;
    ck_assert_uint_eq(batch->partition, self->partition);
    for (size_t i = 0; i < batch->rows; i++) {
        if (ids[i] < self->min_id)
            ck_abort_msg("record %#jx is out of order", (uintmax_t)ids[i]);
        if (keys[i] != compute_key(test, ids[i]) || keys[i] % count_buckets(test) != self->bucket)
            ck_abort_msg("record %#jx is in bucket %zu", (uintmax_t)ids[i], self->bucket);
        if (kf_string_size(&strings[i]) != test->payload_bytes ||
            memcmp(kf_string_data(&strings[i]), payloads + ids[i] % 251 + self->input_index,
                   test->payload_bytes) != 0)
            ck_abort_msg("record %#jx has the wrong payload", (uintmax_t)ids[i]);
        self->min_id = ids[i] + 1;
    }
    self->rows[self->input_index] += batch->rows;
    return KF_OK;
}

static verifier make_verifier(const scenario *test)
{
    return (verifier){.consumer = {.env = test_env, .push = verify_batch}, .test = test};
}

static kf_status verify_inputs(verifier *self, const kf_bucket *bucket)
{
    self->bucket_count++;
    for (size_t i = 0; i <= self->test->has_two_inputs; i++) {
        self->input_index = i ^ self->test->first_input;
        self->min_id = 0;
        uint64_t expected_rows = self->rows[self->input_index] + bucket->rows[self->input_index];
        KF_TRY(kf_bucket_read(bucket, self->input_index, &self->consumer));
        ck_assert_uint_eq(self->rows[self->input_index], expected_rows);
    }
    return KF_OK;
}

static kf_status verify_bucket(void *state, kf_bucket *bucket)
{
    verifier *self = state;
    const scenario *test = self->test;
    self->partition = bucket->partition;
    self->bucket = bucket->partition * test->buckets_per_partition +
                   bucket->index % test->buckets_per_partition;
    ck_assert_uint_ge(self->bucket, self->min_bucket);
    self->min_bucket = self->bucket + 1;
    if (!test->is_local)
        ck_assert(
            bucket->partition >= kf_get_first_partition(test_comm, test_rank, test->partitions) &&
            bucket->partition < kf_get_first_partition(test_comm, test_rank + 1, test->partitions));
    return verify_inputs(self, bucket);
}

static const scenario scenarios[] = {
    {3000, 7, 3, .payload_bytes = 20},
    {0, 7, 3},
    {3000, 1, 1}, /* ranks without a partition */
    {3000, 7, 3, .has_empty_ranks = true},
    {3000, 7, 3, .has_hot_key = true},
    {6, 7, 1, .payload_bytes = MAX_PAYLOAD_BYTES}, /* records larger than a round */
    {20000, 7, 3, .payload_bytes = 1000, .budget = 16 << 20},
    {3000, 7, 3, .payload_bytes = 20, .has_two_inputs = true},
    {3000, 7, 3, .payload_bytes = 20, .has_two_inputs = true, .first_input = 1},
    {20000, 1, 1, .payload_bytes = 1000, .budget = 16 << 20}, /* received rounds spill */
    {3000, 7, 3, .payload_bytes = 20, .has_two_inputs = true, .ranks_per_node = 2},
    {3000, 7, 3, .has_hot_key = true, .has_empty_ranks = true, .ranks_per_node = 2},
    {6, 7, 1, .payload_bytes = MAX_PAYLOAD_BYTES, .ranks_per_node = 3},
    {3000, 2, 4, .is_local = true, .has_empty_ranks = true},
    {1000, KF_MAX_PARTITIONS, 1, .payload_bytes = 20, .has_hot_key = true}, /* coarse buckets */
    {1000, KF_MAX_PARTITIONS, 1, .has_hot_key = true, .has_two_inputs = true, .first_input = 1},
};

START_TEST(delivers_records_in_stable_order)
{
    const scenario *test = &scenarios[_i];
    kf_shuffle *shuffle = create_shuffle(test);
    kf_shuffle_totals totals = kf_shuffle_get_totals(shuffle);
    uint64_t local_rows = kf_shuffle_get_local_rows(shuffle, 0);
    verifier state = make_verifier(test);
    assert_internal_ok(kf_shuffle_visit(shuffle, &state.consumer, verify_bucket, &state));
    ck_assert_uint_eq(state.rows[0], local_rows);
    for (size_t i = 0; i <= test->has_two_inputs; i++) {
        ck_assert_uint_eq(sum_over_ranks(state.rows[i]), count_total_rows(test, i));
        ck_assert_uint_eq(totals.rows[i], test->is_local ? count_input_rows(test, test_rank, i)
                                                         : count_total_rows(test, i));
    }
    ck_assert((test_env->metrics.counters.spilled_bytes > 0) == (test->budget > 0));
}
END_TEST

static const scenario uniform = {3000, 7, 3, .payload_bytes = 20};

static kf_status finish_on_rank_zero(void *state, kf_bucket *bucket)
{
    ((verifier *)state)->consumer.is_finished = test_rank == 0;
    return verify_bucket(state, bucket);
}

START_TEST(serves_other_ranks_after_finishing_early)
{
    kf_shuffle *shuffle = create_shuffle(&uniform);
    uint64_t local_rows = kf_shuffle_get_local_rows(shuffle, 0);
    verifier state = make_verifier(&uniform);
    assert_internal_ok(kf_shuffle_visit(shuffle, &state.consumer, finish_on_rank_zero, &state));
    if (test_rank == 0)
        ck_assert_uint_eq(state.bucket_count, 1);
    else
        ck_assert_uint_eq(state.rows[0], local_rows);
}
END_TEST

/* Fails while sub-buckets are allocated, which the fixture checks for leaks. */
static kf_status fail_on_last_rank(void *state, kf_bucket *bucket)
{
    if (test_rank < test_ranks - 1)
        return verify_bucket(state, bucket);
    KF_TRY(kf_bucket_split_by_hash(bucket, 1, bucket->bytes[0]));
    return kf_fail(test_env, KF_EDATA, "injected failure");
}

START_TEST(propagates_one_ranks_failure)
{
    kf_shuffle *shuffle = create_shuffle(&uniform);
    verifier state = make_verifier(&uniform);
    kf_status status = kf_shuffle_visit(shuffle, &state.consumer, fail_on_last_rank, &state);
    ck_assert(status == KF_EDATA || test_rank < test_ranks - 1);
    ck_assert_int_eq(kf_sync_error(test_comm), KF_EDATA);
    ck_assert_ptr_nonnull(strstr(test_env->error.message, "injected failure"));
    kf_communicator_reset(test_comm);
}
END_TEST

static kf_status split_large_buckets(void *state, kf_bucket *bucket)
{
    constexpr int MAX_ROWS = 20;
    verifier *self = state;
    bool is_isolated = kf_is_isolated_key_bucket(bucket);
    if (!is_isolated && bucket->rows[0] > MAX_ROWS)
        return kf_bucket_split_by_hash(bucket, 1, kf_estimate_table_bytes(bucket, true));
    /* Every other key has about one record, so only the hot key can fill such a bucket. */
    if (bucket->rows[0] > MAX_ROWS) {
        ck_assert_uint_eq(bucket->rows[0], count_total_rows(self->test, 0) / 10 * 9);
        self->isolated_bucket_count++;
    }
    return verify_inputs(self, bucket);
}

START_TEST(splits_oversized_buckets_and_isolates_a_hot_key)
{
    scenario test = {3000, 1, 1, .has_hot_key = true, .has_two_inputs = true, .first_input = 1};
    kf_shuffle *shuffle = create_shuffle(&test);
    verifier state = make_verifier(&test);
    assert_internal_ok(kf_shuffle_visit(shuffle, &state.consumer, split_large_buckets, &state));
    ck_assert_uint_eq(sum_over_ranks(state.isolated_bucket_count), 1);
    ck_assert_uint_gt(sum_over_ranks(state.bucket_count), 8); /* so sub-buckets were split too */
    for (size_t i = 0; i < 2; i++)
        ck_assert_uint_eq(sum_over_ranks(state.rows[i]), count_total_rows(&test, i));
}
END_TEST

START_TEST(finds_and_drops_a_skewed_bucket)
{
    scenario test = {3000, 7, 3, .payload_bytes = 20, .has_hot_key = true};
    kf_shuffle *shuffle = create_shuffle(&test);
    kf_buffer buckets = {};
    assert_internal_ok(kf_shuffle_find_skewed_buckets(shuffle, &buckets));
    ck_assert_uint_eq(buckets.size / sizeof(kf_skewed_bucket), test_ranks > 1);
    verifier peeked = make_verifier(&test);
    if (test_ranks > 1) {
        const kf_skewed_bucket *bucket = (const kf_skewed_bucket *)buckets.data;
        peeked.bucket = HOT_KEY;
        peeked.partition = HOT_KEY / test.buckets_per_partition;
        assert_internal_ok(kf_shuffle_peek(shuffle, bucket, 0, &peeked.consumer));
        ck_assert_uint_eq(peeked.rows[0], bucket->local_rows);
        kf_shuffle_drop(shuffle, bucket);
    }
    kf_buffer_free(test_env, &buckets);
    verifier state = make_verifier(&test);
    assert_internal_ok(kf_shuffle_visit(shuffle, &state.consumer, verify_bucket, &state));
    ck_assert_uint_eq(sum_over_ranks(state.rows[0] + peeked.rows[0]), count_total_rows(&test, 0));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, delivers_records_in_stable_order, scenarios);
    tcase_add_test(tests, serves_other_ranks_after_finishing_early);
    tcase_add_test(tests, propagates_one_ranks_failure);
    tcase_add_test(tests, splits_oversized_buckets_and_isolates_a_hot_key);
    tcase_add_test(tests, finds_and_drops_a_skewed_bucket);
}
