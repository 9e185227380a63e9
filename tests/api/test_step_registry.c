/* The step registry, through keyfold/steps.h. */
#include "support/support.h"

#include <string.h>

#define TEXT(name, content)                                                                        \
    {                                                                                              \
        name, KF_ARGUMENT_TEXT,                                                                    \
        {                                                                                          \
            .text = (content)                                                                      \
        }                                                                                          \
    }
#define INTEGER(name, number)                                                                      \
    {                                                                                              \
        name, KF_ARGUMENT_INTEGER,                                                                 \
        {                                                                                          \
            .integer = (number)                                                                    \
        }                                                                                          \
    }
#define APPLY(step, input, ...)                                                                    \
    kf_apply_step(test_context, step, input, (kf_argument[]){__VA_ARGS__},                         \
                  KF_COUNT_OF(((kf_argument[]){__VA_ARGS__})))

START_TEST(every_spec_is_complete)
{
    const kf_step_spec *spec;
    size_t spec_count = 0;
    for (; (spec = kf_get_step_spec(spec_count)); spec_count++) {
        ck_assert_ptr_eq(kf_find_step_spec(spec->name), spec);
        ck_assert_msg(spec->summary && (spec->example || spec->is_library_only), "%s", spec->name);
        const kf_parameter *parameter;
        for (size_t i = 0; (parameter = kf_get_step_parameter(spec, i)); i++) {
            bool is_choice = parameter->value_type == KF_VALUE_CHOICE;
            ck_assert_msg(is_choice == (parameter->choices != nullptr), "%s", parameter->name);
            if (is_choice && parameter->default_value)
                ck_assert_ptr_nonnull(kf_find_choice(parameter, parameter->default_value));
            for (size_t j = 0; j < i; j++)
                ck_assert_str_ne(kf_get_step_parameter(spec, j)->name, parameter->name);
        }
        for (parameter = spec->options; parameter && parameter->name; parameter++)
            ck_assert_msg(parameter->help, "%s", parameter->name);
    }
    ck_assert_uint_gt(spec_count, 30);
    ck_assert_ptr_null(kf_find_step_spec("jion"));
}
END_TEST

START_TEST(a_parameter_has_a_type_choices_and_a_default)
{
    const kf_step_spec *join = kf_find_step_spec("join");
    ck_assert_int_eq(kf_get_step_parameter(join, 0)->value_type, KF_VALUE_DATASET);
    const kf_parameter *how = kf_get_step_parameter(join, 1);
    ck_assert_str_eq(how->name, "how");
    ck_assert_str_eq(how->default_value, "inner");
    ck_assert_int_eq(kf_find_choice(how, "anti")->value, KF_ANTI);
    ck_assert_ptr_null(kf_find_choice(how, "outer"));
}
END_TEST

START_TEST(steps_apply_by_name)
{
    char assignment[] = "a = id * 2";
    kf_rdd *rdd = APPLY("range", nullptr, INTEGER("count", 4));
    rdd = APPLY("map", rdd, TEXT("assignments", assignment), TEXT("assignments", "b = a + 1"));
    memset(assignment, '?', strlen(assignment));
    rdd = APPLY("join", rdd, TEXT("how", "anti"),
                {"other", KF_ARGUMENT_DATASET, {.dataset = kf_range(test_context, 2)}});
    rdd = APPLY("sort-by-key", rdd, {"descending", KF_ARGUMENT_BOOL, {.boolean = true}});
    rdd = APPLY("sample", rdd, {"fraction", KF_ARGUMENT_REAL, {.real = 1}});
    rdd = kf_apply_step(test_context, "zip-with-index", rdd, nullptr, 0);
    assert_prints(rdd, KF_CSV, "id,a,b,index\n3,6,7,0\n2,4,5,1\n");
}
END_TEST

START_TEST(actions_run_by_name)
{
    kf_argument path = TEXT("path", make_test_path("out.h5"));
    kf_rdd *rdd = kf_range(test_context, 5);
    kf_action_output output = {};
    assert_ok(kf_run_action(test_context, "count", kf_limit(rdd, 3), nullptr, 0, &output));
    ck_assert_uint_eq(output.row_count, 3);
    assert_ok(kf_run_action(test_context, "write", rdd, &path, 1, &output));
    assert_ok(kf_run_action(test_context, "verify", nullptr, &path, 1, &output));
    ck_assert_uint_eq(output.row_count, 5);
}
END_TEST

static const struct {
    const char *step;
    kf_argument arguments[2];
    size_t argument_count;
    const char *message;
} invalid_calls[] = {
    {"jion", {}, 0, "unknown step \"jion\""},
    {"count", {}, 0, "count must be called with kf_run_action()"},
    {"range", {INTEGER("count", 1)}, 1, "range takes no input dataset"},
    {"limit", {}, 0, "limit: the argument \"count\" is missing"},
    {"limit", {INTEGER("rows", 1)}, 1, "\"rows\" is unknown"},
    {"limit", {TEXT("count", "1")}, 1, "\"count\" must be an integer"},
    {"limit", {INTEGER("count", 1), INTEGER("count", 2)}, 2, "\"count\" is given twice"},
    {"coalesce", {INTEGER("partitions", 0)}, 1, "\"partitions\" must be at least 1"},
    {"filter", {TEXT("condition", nullptr)}, 1, "\"condition\" must be text"},
    {"select", {TEXT("fields", "")}, 1, "\"fields\" must not be empty"},
    {"union", {{"other", KF_ARGUMENT_DATASET}}, 1, "\"other\" must be a dataset"},
};

START_TEST(an_invalid_call_is_stored_in_the_handle)
{
    kf_rdd *input = kf_range(test_context, 1);
    kf_rdd *rdd = kf_apply_step(test_context, invalid_calls[_i].step, input,
                                invalid_calls[_i].arguments, invalid_calls[_i].argument_count);
    assert_ok(kf_check(input));
    assert_fails(kf_check(rdd), KF_EUSAGE, invalid_calls[_i].message);
}
END_TEST

START_TEST(an_invalid_action_on_one_rank_fails_on_all)
{
    kf_argument format = TEXT("format", test_rank == test_ranks - 1 ? "xml" : "csv");
    kf_rdd *rdd = kf_range(test_context, 1);
    assert_fails(kf_run_action(test_context, "print", rdd, &format, 1, &(kf_action_output){stdout}),
                 KF_EUSAGE, "must be table|csv|jsonl|python, not \"xml\"");
    assert_ok(kf_check(rdd));
}
END_TEST

START_TEST(a_checkpoint_depends_on_arguments_and_not_on_the_front_end)
{
    const char *input = write_test_file("in.csv", "k,v\na,1\n"), *path = make_test_path("saved.h5");
    uint64_t row_count;
    kf_rdd *rdd = kf_read(test_context, input, &(kf_read_options){.skip_bad_rows = true});
    assert_ok(kf_count(kf_checkpoint(rdd, path, nullptr), &row_count));
    bool is_found;
    rdd = APPLY("read", nullptr, TEXT("paths", input), TEXT("bad-rows", "skip"));
    assert_ok(kf_is_checkpointed(APPLY("checkpoint", rdd, TEXT("path", path)), &is_found));
    ck_assert(is_found);

    const kf_argument changes[] = {TEXT("null", "1"),
                                   TEXT("missing", "null"),
                                   TEXT("comment", "#"),
                                   INTEGER("partitions", 5),
                                   {"no-header", KF_ARGUMENT_BOOL, {.boolean = true}}};
    for (size_t i = 0; i < KF_COUNT_OF(changes); i++) {
        rdd = APPLY("read", nullptr, TEXT("paths", input), TEXT("bad-rows", "skip"), changes[i]);
        assert_ok(kf_is_checkpointed(kf_checkpoint(rdd, path, nullptr), &is_found));
        ck_assert_msg(!is_found, "%s", changes[i].name);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_test(tests, every_spec_is_complete);
    tcase_add_test(tests, a_parameter_has_a_type_choices_and_a_default);
    tcase_add_test(tests, steps_apply_by_name);
    tcase_add_test(tests, actions_run_by_name);
    add_table_test(tests, an_invalid_call_is_stored_in_the_handle, invalid_calls);
    tcase_add_test(tests, an_invalid_action_on_one_rank_fails_on_all);
    tcase_add_test(tests, a_checkpoint_depends_on_arguments_and_not_on_the_front_end);
}
