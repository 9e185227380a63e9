/* Dates and timestamps as members of C structs. */
#include "support/support.h"

#include <stdlib.h>

#define EVENT "day:date, time:timestamp?"

typedef struct event {
    int32_t day;
    KF_NULLABLE(int64_t) time;
} event;

static kf_rdd *make_events(void)
{
    static const event events[] = {{-1, {1500000, false}}, {20513, {.is_null = true}}};
    return kf_parallelize(test_context, EVENT, events, KF_COUNT_OF(events));
}

static void advance_day(kf_call *call, const void *record)
{
    event next = *(const event *)record;
    next.day++;
    kf_emit(call, &next);
}

START_TEST(function_reads_and_emits_times)
{
    assert_prints(kf_flat_map(make_events(), EVENT, EVENT, advance_day, nullptr), KF_CSV,
                  "day,time\n1970-01-01,1970-01-01T00:00:01.500Z\n2026-03-02,\n");
}
END_TEST

START_TEST(member_converts_between_kinds_of_time_only_exactly)
{
    void *records;
    size_t count;
    assert_ok(kf_collect_all(make_events(), "day:timestamp_ns", &records, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert_int_eq(*(int64_t *)records, INT64_C(-86400000000000));
    free(records);
    assert_fails(kf_collect_all(make_events(), "time:date?", &records, &count), KF_EDATA,
                 "1970-01-01T00:00:01.500Z, which date cannot hold exactly");
    assert_fails(kf_collect_all(make_events(), "day:int64", &records, &count), KF_ETYPE, "date");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, function_reads_and_emits_times);
    tcase_add_test(tests, member_converts_between_kinds_of_time_only_exactly);
}
