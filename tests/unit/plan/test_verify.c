/* The verifier accepts true stream properties and rejects false ones. These tests also fail if the
 * test environment does not set KEYFOLD_VERIFY_PROPERTIES. */
#include "plan/node.h"
#include "support/support.h"

constexpr int ROWS_PER_RANK = 3000; /* more than one batch */

typedef struct property_claim {
    kf_partitioning partitioning;
    int local_rows_error;
} property_claim;

static kf_status open_with_claim(kf_rdd *node, kf_execution *, kf_stream **inputs,
                                 kf_stream **output)
{
    const property_claim *claim = node->arguments;
    *output = inputs[0];
    (*output)->properties.partitioning = claim->partitioning;
    (*output)->properties.local_rows += (uint64_t)claim->local_rows_error;
    return KF_OK;
}

/* Executes a range, mapped by `assignment`, whose stream has the properties in `claim`. */
static kf_status execute_with_claim(const char *assignment, property_claim claim,
                                    size_t partitions_per_rank)
{
    static const kf_node_ops ops = {.name = "claim", .open = open_with_claim};
    reopen_context(&(kf_options){.partitions = partitions_per_rank * (size_t)test_ranks});
    kf_rdd *input =
        kf_map(kf_range(test_context, ROWS_PER_RANK * (uint64_t)test_ranks), assignment);
    kf_rdd *node = kf_node_new(test_context, &ops, input, nullptr, sizeof claim);
    *(property_claim *)node->arguments = claim;
    return kf_write(kf_node_finish(node), make_test_path("out.csv"), nullptr);
}

static const struct {
    const char *assignment;
    property_claim claim;
    const char *violation;
} false_claims[] = {
    {"id = id", {KF_PARTITIONING_HASH}, "is not hash-partitioned"},
    {"id = id", {KF_PARTITIONING_RANGE_DESCENDING}, "is not sorted"},
    {"id = -id", {KF_PARTITIONING_RANGE_ASCENDING}, "is not sorted"},
    /* Sorted within each partition, but not across them. */
    {"id = id % 1500", {KF_PARTITIONING_RANGE_ASCENDING}, "is not sorted"},
    {"id = id", {.local_rows_error = 1}, "local row count"},
    {"id = id", {.local_rows_error = -1}, "local row count"},
};

START_TEST(rejects_a_false_claim)
{
    kf_status status = execute_with_claim(false_claims[_i].assignment, false_claims[_i].claim, 2);
    assert_fails(status, KF_EDATA, false_claims[_i].violation);
}
END_TEST

START_TEST(accepts_a_true_claim)
{
    assert_ok(
        execute_with_claim("id = -id", (property_claim){KF_PARTITIONING_RANGE_DESCENDING}, 2));
}
END_TEST

START_TEST(verifies_the_order_across_ranks)
{
    kf_status status =
        execute_with_claim("id = id % 3000", (property_claim){KF_PARTITIONING_RANGE_ASCENDING}, 1);
    if (test_ranks == 1)
        assert_ok(status);
    else
        assert_fails(status, KF_EDATA, "is not sorted");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, rejects_a_false_claim, false_claims);
    tcase_add_test(tests, accepts_a_true_claim);
    tcase_add_test(tests, verifies_the_order_across_ranks);
}
