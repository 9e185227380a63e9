/* Invalid expressions and their error messages, on the records of sample_batch.h. */
#include "expr/ast.h"
#include "support/sample_batch.h"
#include "support/support.h"

static const struct {
    const char *text;
    kf_status status;
    const char *message;
} cases[] = {
    {"", KF_EUSAGE, "expected a value, but the expression ends"},
    {"i > (1 +", KF_EUSAGE, "ends\n    i > (1 +\n            ^"},
    {"'名前' + $", KF_EUSAGE, "\n    '名前' + $\n             ^"},
    {"i = 1", KF_EUSAGE, "write =="},
    {"p && p", KF_EUSAGE, "write \"and\""},
    {"p AND p", KF_EUSAGE, "lower case"},
    {"unit price > 1", KF_EUSAGE, "`backquotes`"},
    {"2nd", KF_EUSAGE, "`backquotes`"},
    {"s == \u201ca\u201d", KF_EUSAGE, "straight quotes"},
    {"s == 'a", KF_EUSAGE, "not closed"},
    {"'\\xZ'", KF_EUSAGE, "bad escape"},
    {"'\\ud800'", KF_EUSAGE, "not UTF-8"},
    {"i is 1", KF_EUSAGE, "expected null"},
    {"18446744073709551616", KF_EUSAGE, "does not fit 64 bits"},
    {"1 + fsr", KF_EUSAGE, "\"far\""},
    {"1 + fsr", KF_EUSAGE, "\n    1 + fsr\n        ^"},
    {"uper(s)", KF_EUSAGE, "did you mean \"upper\""},
    {"max(i, j)", KF_EUSAGE, "did you mean \"greatest\""},
    {"abs(i, j)", KF_EUSAGE, "abs takes 1 argument, not 2"},
    {"matches(s, '(')", KF_EUSAGE, "bad pattern: missing closing parenthesis"},
    {"extract(s, '(a)', 2)", KF_EUSAGE, "no such group"},

    {"s + 1", KF_ETYPE, "+ needs a number, not \"s\" (string)"},
    {"s == 1", KF_ETYPE, "cannot compare \"s\" (string) with int64"},
    {"i in (1, 2, 3, 'a')", KF_ETYPE, "cannot compare"},
    {"i and p", KF_ETYPE, "needs true or false"},
    {"if(p, s, 1)", KF_ETYPE, "cannot choose"},
    {"substr(s, 1.5)", KF_ETYPE, "needs an integer"},
    {"upper(i)", KF_ETYPE, "needs a string"},
    {"len(i)", KF_ETYPE, "len needs"},
    {"l + 1", KF_ETYPE, "list<int32>"},
    {"v[2]", KF_ETYPE, "out of range for float32[2]"},

    {"far + 1", KF_EDATA,
     "cannot compute \"result\": the result does not fit int64, given 9223372036854775807 and 1\n"
     "    far + 1\n        ^"},
    {"far - 1", KF_EDATA, "does not fit"},
    {"far * 2", KF_EDATA, "does not fit"},
    {"far // -1", KF_EDATA, "does not fit"},
    {"-far", KF_EDATA, "does not fit"},
    {"abs(far)", KF_EDATA, "does not fit"},
    {"u + 1", KF_EDATA, "does not fit uint64"},
    {"u - 6", KF_EDATA, "does not fit uint64, given 5 and 6"},
    {"u * u", KF_EDATA, "does not fit"},
    {"-u", KF_EDATA, "does not fit"},
    {"int(u)", KF_EDATA, "does not fit int64"},
    {"floor(odd)", KF_EDATA, "given nan"},
    {"int(1e19)", KF_EDATA, "does not fit"},
    {"i / j", KF_EDATA, "division by zero, given -7 and 0"},
    {"i // j", KF_EDATA, "division by zero"},
    {"i % 0", KF_EDATA, "division by zero"},
    {"x / j", KF_EDATA, "division by zero"},
    {"x % j", KF_EDATA, "division by zero"},
    {"1 / v", KF_EDATA, "division by zero"},
    {"pow(j, -1)", KF_EDATA, "division by zero"},
    {"null and 1 / j > 0", KF_EDATA, "division by zero"},
    {"sqrt(x)", KF_EDATA, "no real result, given -0.75"},
    {"log(0)", KF_EDATA, "no real result"},
    {"pow(x, 0.5)", KF_EDATA, "no real result"},
    {"exp(1000)", KF_EDATA, "does not fit float64"},
    {"int(d)", KF_EDATA, "not an integer that fits int64, given '1.5'"},
    {"float(s)", KF_EDATA, "not a number"},
    {"str(b)", KF_EDATA, "not UTF-8, given '\\xff\\x00A'"},
    {"l[0]", KF_EDATA, "out of range for a length of 0"},
    {"s[-6]", KF_EDATA, "out of range"},
    {"split_part(s, '', 0)", KF_EDATA, "the separator is empty"},
    {"matches(s, d + '(')", KF_EDATA, "bad pattern"},
    {"to_date('2023-02-29', '%F')", KF_EDATA, "no such date"},
    {"to_date('2023-366', '%Y-%j')", KF_EDATA, "no such date"},
    {"to_date('2024-W53-1', '%G-W%V-%u')", KF_EDATA, "no such date"},
    {"to_date('Thu 2024-03-06', '%a %F')", KF_EDATA, "no such date"},
    {"to_date('Fri 2024-02-30', '%a %F')", KF_EDATA, "no such date"},
    {"to_date('2024-W10', '%G-W%V')", KF_EDATA, "needs %G, %V and a weekday"},
    {"to_date('2024-W10-3', '%Y-W%V-%u')", KF_EDATA, "needs %G, %V and a weekday"},
    {"to_date('2024-03-06', '%G-%m-%d')", KF_EDATA, "needs %G, %V and a weekday"},
    {"to_date('2024 10', '%Y %U')", KF_EDATA, "need each other"},
    {"to_date('2024 1', '%Y %q')", KF_EDATA, "unknown directive"},
    {"to_date('1709769599000', '%s')", KF_EDATA, "no such date"},
    {"2 ** 63", KF_EDATA, "does not fit int64"},
    {"(-3) ** 41", KF_EDATA, "does not fit int64"},
    {"4294967296 ** 2", KF_EDATA, "does not fit int64"},
    {"18446744073709551615 ** 2", KF_EDATA, "does not fit uint64"},
    {"to_date('1/2/24', '%d/%m/%Y')", KF_EDATA, "%Y needs four digits"},
    {"to_date('2024-01-01 and more', '%F')", KF_EDATA, "does not fit the format"},
};

static kf_status evaluate_text(const char *text, size_t rows, kf_arena *scratch)
{
    kf_batch batch;
    const kf_expr *expr;
    kf_bound_expr *bound_expr;
    kf_column result;
    KF_TRY(make_sample_batch(&test_execution->arena, rows, &batch));
    KF_TRY(kf_parse_expr(&test_execution->arena, text, &expr));
    KF_TRY(kf_bind_expr(&test_execution->arena, expr, batch.schema, "result", &bound_expr));
    return kf_evaluate_expr(bound_expr, &batch, scratch, &result);
}

static void assert_rejected(const char *text, kf_status status, const char *message)
{
    kf_status actual = evaluate_text(text, SAMPLE_PERIOD, &test_execution->arena);
    ck_assert_msg(actual == status && strstr(test_env->error.message, message),
                  "%.80s: status %d, \"%s\"", text, actual, test_env->error.message);
}

START_TEST(rejects_invalid_expression)
{
    assert_rejected(cases[_i].text, cases[_i].status, cases[_i].message);
}
END_TEST

/* `prefix` n times, then `core`, then `suffix` n times. */
typedef struct repetition {
    const char *prefix, *core, *suffix;
    size_t max_count; /* the largest valid n */
    const char *message;
} repetition;

static const repetition limits[] = {
    {"(", "j", ")", KF_MAX_EXPR_NESTING, "nested more than 200 deep"},
    {"not ", "p", "", KF_MAX_EXPR_NESTING, "nested more than"},
    {"", "j", " + j", KF_MAX_EXPR_DEPTH, "a chain of more than 2000"},
    {"", "p", " or p", KF_MAX_EXPR_DEPTH, "a chain of more than"},
    {"(0 < ", "j", " < 1)", 11, "more than 10000 operations"},
    {" ", "j", "", KF_MAX_EXPR_BYTES - 1, "longer than 1048576 bytes"},
};

static const char *build_repeated_text(const repetition *limit, size_t count)
{
    size_t size = count * (strlen(limit->prefix) + strlen(limit->suffix)) + strlen(limit->core);
    char *text = kf_arena_bytes(&test_execution->arena, size + 1);
    char *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, limit->prefix);
    end = stpcpy(end, limit->core);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, limit->suffix);
    return text;
}

START_TEST(accepts_each_limit_and_rejects_one_more)
{
    kf_arena scratch = {.env = test_env};
    assert_internal_ok(evaluate_text(build_repeated_text(&limits[_i], limits[_i].max_count),
                                     KF_BATCH_ROWS, &scratch));
    ck_assert_uint_lt(scratch.bytes, 1 << 20);
    kf_arena_free(&scratch);
    assert_rejected(build_repeated_text(&limits[_i], limits[_i].max_count + 1), KF_EUSAGE,
                    limits[_i].message);
}
END_TEST

START_TEST(rejects_string_larger_than_budget)
{
    reopen_execution(256 << 10);
    assert_rejected(build_repeated_text(&(repetition){"replace(", "s", ", '', s)", 0, nullptr}, 40),
                    KF_ENOMEM, "a string");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, rejects_invalid_expression, cases);
    add_table_test(tests, accepts_each_limit_and_rejects_one_more, limits);
    tcase_add_test(tests, rejects_string_larger_than_budget);
}
