/* The values of expressions on the records of sample_batch.h, in both SIMD and scalar code. */
#include "base/number.h"
#include "data/cast.h"
#include "expr/kernel.h"
#include "support/sample_batch.h"
#include "support/support.h"

constexpr int ROWS = 33 * SAMPLE_PERIOD; /* several full vectors and a tail */

static const struct {
    const char *text, *type, *values; /* a single value applies to all three rows */
} cases[] = {
    /* Literals. */
    {"1_000 + 0x10", "int64", "1016"},
    {"-9223372036854775808", "int64", "-9223372036854775808"},
    {"18446744073709551615", "uint64", "18446744073709551615"},
    {".5e1", "float64", "5.0"},
    {"'\\u00e9\\x41\\d' + \"'\" + r'\\n'", "string", "éA\\d'\\n"},
    {"null", "null", "null"},
    {"True and None is None", "bool", "True"},
    {"`i8`", "int8", "-128|127|1"},

    /* Arithmetic. */
    {"i + j * 3 - 1", "int64", "12|-8|null"},
    {"10 - j", "int64", "8|10|12"},
    {"-2 ** 2", "int64", "-4"},
    {"9999999 * 2654435761 % 2**32", "int64", "1072370895"},
    {"3 ** 39", "int64", "4052555153018976267"},
    {"(-2) ** 63", "int64", "-9223372036854775808"},
    {"(-3) ** 2", "int64", "9"},
    {"(-1) ** 9223372036854775807", "int64", "-1"},
    {"0 ** 0", "int64", "1"},
    {"18446744073709551615 ** 1", "uint64", "18446744073709551615"},
    {"2.0 ** 64", "float64", "1.8446744073709552e+19"},
    {"2 ** 2.0", "float64", "4.0"},
    {"pow(2, 2)", "float64", "4.0"},
    {"2 ** 3 ** 2", "float64", "512.0"},
    {"2 ** -1", "float64", "0.5"},
    {"i // 2", "int64", "3|-4|null"},
    {"i % 2", "int64", "1|1|null"},
    {"i // -2", "int64", "-4|3|null"},
    {"i % -2", "int64", "-1|-1|null"},
    {"far // 1", "int64", "9223372036854775807|-9223372036854775808|9007199254740993"},
    {"far // 9223372036854775807", "int64", "1|-2|0"},
    {"far % -1", "int64", "0"},
    {"j / i", "float64", "0.2857142857142857|-0.0|null"},
    {"far / 3", "float64", "3.0744573456182584e+18|-3.0744573456182584e+18|3002399751580331.0"},
    {"x // 2", "float64", "1.0|-1.0|null"},
    {"x % -2", "float64", "-1.5|-0.75|null"},
    {"1 // 0.1", "float64", "9.0"},
    {"i8 * i8 + u8", "int64", "16384|16384|2"},
    {"i16 - u16", "int64", "-32768|-32768|0"},
    {"i32 - u32", "int64", "-2147483648|-2147483648|0"},
    {"f * 2", "float64", "0.20000000298023224|-4.0|32.0"},
    {"p + p", "int64", "2|0|null"},
    {"u - 1", "uint64", "18446744073709551614|9223372036854775807|4"},
    {"u % 10", "int64", "5|8|5"},
    {"u // 2", "uint64", "9223372036854775807|4611686018427387904|2"},
    {"u // -4", "int64", "-4611686018427387904|-2305843009213693952|-2"},
    {"u // 2 - u // 2 * 2", "int64", "-9223372036854775807|-4611686018427387904|-2"},
    {"n + 1", "int64", "null"},
    {"null / 0", "float64", "null"},
    {"v * 2", "float64[2]", "[2.0 4.0]|[-6.0 0.0]|null"},
    {"v / i + v", "float64[2]",
     "[1.1428571428571428 2.2857142857142856]|[-2.5714285714285716 0.0]|null"},
    {"floor(v * 1.5)", "int64[2]", "[1 3]|[-5 0]|null"},

    /* Functions of numbers. */
    {"abs(i8)", "int64", "128|127|1"},
    {"-x", "float64", "-2.5|0.75|null"},
    {"floor(x)", "int64", "2|-1|null"},
    {"ceil(x)", "int64", "3|0|null"},
    {"floor(far)", "int64", "9223372036854775807|-9223372036854775808|9007199254740993"},
    {"round(x)", "float64", "2.0|-1.0|null"},
    {"round(2.675, 2)", "float64", "2.67"},
    {"round(1250, -2)", "float64", "1200.0"},
    {"round(odd, 3)", "float64", "nan|-inf|9007199254740992.0"},
    {"sqrt(j * j)", "float64", "2.0|0.0|2.0"},
    {"log(8, 2) + log(exp(0))", "float64", "3.0"},
    {"int(x)", "int64", "2|0|null"},
    {"float(d)", "float64", "12.0|-3.0|1.5"},
    {"float(u)", "float64", "1.8446744073709552e+19|9.223372036854776e+18|5.0"},
    {"str(f)", "string", "0.1|-2.0|16.0"},
    {"str(p)", "string", "True|False|null"},
    {"str(u)", "string", "18446744073709551615|9223372036854775808|5"},

    /* Comparisons use exact values. */
    {"far > odd", "bool", "False|True|True"},
    {"far == 9007199254740992.0", "bool", "False"},
    {"far < 9223372036854775808.0", "bool", "True"},
    {"odd < 9007199254740993", "bool", "False|True|True"},
    {"u > far", "bool", "True|True|False"},
    {"u == -1", "bool", "False"},
    {"u >= 6", "bool", "True|True|False"},
    {"u < 18446744073709551616.0", "bool", "True"},
    {"odd != odd", "bool", "True|False|False"},
    {"0.0 == -0.0", "bool", "True"},
    {"-1 < j <= 1", "bool", "False|True|False"},
    {"p == 1", "bool", "True|False|null"},
    {"s < 'a'", "bool", "False|True|null"},
    {"s != ' Größe über alle Maße '", "bool", "True|False|null"},
    {"b == 'ab'", "bool", "True|False|False"},
    {"l == l", "bool", "True|True|null"},
    {"s == n", "bool", "null"},
    {"least(i, j)", "int64", "2|-7|null"},
    {"greatest(j, x, 1)", "float64", "2.5|1.0|null"},
    {"greatest(odd, 0)", "float64", "nan|0.0|9007199254740992.0"},
    {"least(d, '1.7')", "string", "1.7| -3 |1.5"},

    /* Membership. */
    {"i in (7, 1)", "bool", "True|False|null"},
    {"j not in [2]", "bool", "False|True|True"},
    {"j in ()", "bool", "False"},
    {"j in (2, null)", "bool", "True|null|null"},
    {"j in (9, 8, 2.5, -2.0, false, i)", "bool", "False|True|True"},
    {"u in (-1, 1, 2, 5.0, 9223372036854775808)", "bool", "False|True|True"},
    {"far in (9007199254740992.0, 9223372036854775808, 1, 2)", "bool", "False"},
    {"x * 0 in (0, 1, 2, 3)", "bool", "True|True|null"},
    {"s in ('x', 'y', 'z', ' Größe über alle Maße ')", "bool", "False|True|null"},
    {"'-b' in s", "bool", "True|False|null"},
    {"6.0 in l", "bool", "True|False|null"},
    {"0 in l", "bool", "False|False|null"},
    {"j in v", "bool", "True|True|null"},

    /* Logic, and branches that are not taken. */
    {"p and null", "bool", "null|False|null"},
    {"null or p", "bool", "True|null|null"},
    {"p and false", "bool", "False"},
    {"not p", "bool", "False|True|null"},
    {"i is not null", "bool", "True|True|False"},
    {"n is null", "bool", "True"},
    {"j != 0 and 4 // j > 0", "bool", "True|False|False"},
    {"j == 0 or 4 / j > 0", "bool", "True|True|False"},
    {"false and 1 // 0 > 0", "bool", "False"},
    {"if(j == 0, -1, 4 % j)", "int64", "0|-1|0"},
    {"if(p, 1, 2.5)", "float64", "1.0|2.5|null"},
    {"if(j > 0, i8, null)", "int8", "-128|null|null"},
    {"if(j < 0, u, -1)", "int64", "-1|-1|5"},
    {"if(j >= 0, if(j > 0, 1 // j, 5), int(d == '1.5'))", "int64", "0|5|1"},
    {"if(j < 0, 0, int(d))", "int64", "12|-3|0"},
    {"if(j > 0, upper(s) == 'A-B-C', null)", "bool", "True|null|null"},
    {"if(j > 0, 1 / v, null)", "float64[2]", "[1.0 0.5]|null|null"},
    {"'a' if j > 0 else 'b' if j < 0 else 'c'", "string", "a|c|b"},
    {"coalesce(n, i, j)", "int64", "7|-7|-2"},
    {"coalesce(i, 4 // j)", "int64", "7|-7|-2"},
    {"coalesce(s, d)", "string", "a-b-c| Größe über alle Maße |1.5"},

    /* Arrays and lists. */
    {"v[1]", "float32", "2.0|0.0|null"},
    {"len(v) + len(l)", "int64", "5|2|null"},
    {"if(len(l) > 0, l[-1], null)", "int32", "6|null|null"},
    {"if(len(l) > 0, l[1], 0)", "int64", "null|0|null"},

    /* Text. */
    {"len(s)", "int64", "5|22|null"},
    {"len(b)", "int64", "2|3|0"},
    {"upper(s)", "string", "A-B-C| GRÖSSE ÜBER ALLE MASSE |null"},
    {"lower('A LONG LINE OF @ASCII[Z]')", "string", "a long line of @ascii[z]"},
    {"lower('ΟΔΟΣ ΣΑΣ')", "string", "οδος σας"},
    {"strip(s)", "string", "a-b-c|Größe über alle Maße|null"},
    {"strip('\\u3000a\\u00a0')", "string", "a"},
    {"substr(s, 3, 3)", "string", "-c|öße|null"},
    {"substr(s, -4)", "string", "-b-c|aße |null"},
    {"substr(s, 99, 9223372036854775807)", "string", "||null"},
    {"s[j + 2]", "string", "c|r|null"},
    {"if(len(b) > 0, b[0], null)", "uint8", "97|255|null"},
    {"concat(d, ':', j, x)", "string", "12:22.5| -3 :0-0.75|null"},
    {"s + s + s + s == concat(s, s, s, s)", "bool", "True|True|null"},
    {"contains(s, 'e M')", "bool", "False|True|null"},
    {"contains(b, '')", "bool", "True"},
    {"starts_with(s, ' Größe über alle')", "bool", "False|True|null"},
    {"ends_with(d, '12')", "bool", "True|False|False"},
    {"replace(s, 'ße', 'sse')", "string", "a-b-c| Grösse über alle Masse |null"},
    {"replace('aé', '', '.')", "string", ".a.é."},
    {"replace('aaa', 'aa', 'b')", "string", "ba"},
    {"split_part(s, '-', 2)", "string", "c|null|null"},
    {"split_part(s, ' ', -2)", "string", "null|Maße|null"},
    {"matches(s, '^\\s\\w{5}\\b')", "bool", "False|True|null"},
    {"matches(b, '^\\xff')", "bool", "False"},
    {"matches(b, r'^\\xff')", "bool", "False|True|False"},
    {"matches('x125', d)", "bool", "True|False|True"},
    {"extract(s, '(ü\\w+)|(b)', 1)", "string", "null|über|null"},
    {"extract(d, '[0-9]+')", "string", "12|3|1"},
    {"to_date('29 Feb 2024', '%d %b %Y')", "string", "2024-02-29"},
    {"to_date('99-032 10:00:01.25', '%y-%j %T.%f')", "string", "1999-02-01"},
    {"to_date('2024-W10-3', '%G-W%V-%u')", "string", "2024-03-06"},
    {"to_date('2020-W53-7', '%G-W%V-%u')", "string", "2021-01-03"},
    {"to_date('25 01 Mon', '%g %V %a')", "string", "2024-12-30"},
    {"to_date('Wed 2024-066', '%a %Y-%j')", "string", "2024-03-06"},
    {"to_date('2024 09 3', '%Y %U %w')", "string", "2024-03-06"},
    {"to_date('Wednesday 10 2024', '%A %W %Y')", "string", "2024-03-06"},
    {"to_date('2023 00 Sun', '%Y %W %a')", "string", "2023-01-01"},
    {"to_date('2024-03-06 W10', '%F W%V')", "string", "2024-03-06"},
    {"to_date('Sat, 31 Dec 2016 23:59:60 -0800', '%a, %d %b %Y %T %z')", "string", "2016-12-31"},
    {"to_date('Wed Mar  6 01:02:03 2024', '%c')", "string", "2024-03-06"},
    {"to_date('1709769599.5', '%s.%f')", "string", "2024-03-06"},
    {"to_date('-1', '%s')", "string", "1969-12-31"},
    {"to_date('1709769599 +0100', '%s %z')", "string", "2024-03-07"},
    {"to_date('6/3/2024 %j', '%-d/%-m/%Y %%j')", "string", "2024-03-06"},
    {"to_date(n, '%F')", "string", "null"},
};

static void format_number(kf_buffer *text, kf_kind kind, const void *value)
{
    char digits[KF_NUMBER_BYTES];
    uint64_t word;
    kf_widen_numbers(kind, value, 1, &word);
    char *end = kf_print_scalar(digits, kind == KF_BOOL ? kind : kf_get_widened_kind(kind), &word);
    assert_internal_ok(kf_buffer_printf(test_env, text, "%.*s", (int)(end - digits), digits));
}

static void format_value(kf_buffer *text, kf_type type, kf_column column, size_t row)
{
    size_t width = kf_type_width(type);
    const char *value = kf_get_value_pointer(column, width, row);
    if (kf_is_null(column, row)) {
        for (size_t i = 0; i < width; i++)
            ck_assert_msg(value[i] == 0, "the value of a null is not zeros");
        assert_internal_ok(kf_buffer_printf(test_env, text, "null"));
    } else if (kf_is_text(type.kind)) {
        kf_string_view string = kf_get_string_view((const kf_string *)value);
        assert_internal_ok(kf_buffer_printf(test_env, text, "%.*s", (int)string.size, string.data));
    } else if (type.length) {
        for (size_t i = 0; i < type.length; i++) {
            assert_internal_ok(kf_buffer_printf(test_env, text, i ? " " : "["));
            format_number(text, type.kind, value + i * width / type.length);
        }
        assert_internal_ok(kf_buffer_printf(test_env, text, "]"));
    } else {
        format_number(text, type.kind, value);
    }
}

static void assert_evaluates_to(kf_bound_expr *bound_expr, const kf_batch *batch,
                                const char *expression, const char *values)
{
    kf_column result;
    kf_buffer text = {};
    size_t period = strchr(values, '|') ? SAMPLE_PERIOD : 1;
    assert_internal_ok(kf_evaluate_expr(bound_expr, batch, &test_execution->arena, &result));
    for (size_t first = 0; first < batch->rows; first += period) {
        text.size = 0;
        for (size_t i = 0; i < period; i++) {
            assert_internal_ok(kf_buffer_printf(test_env, &text, "%s", i ? "|" : ""));
            format_value(&text, kf_get_expr_type(bound_expr), result, first + i);
        }
        ck_assert_msg(strcmp(text.data, values) == 0, "%s gives %s, not %s", expression, text.data,
                      values);
    }
    kf_buffer_free(test_env, &text);
}

START_TEST(evaluates_to_expected_values)
{
    kf_arena *arena = &test_execution->arena;
    kf_batch batch;
    const kf_expr *expr;
    kf_bound_expr *bound_expr;
    assert_internal_ok(make_sample_batch(arena, ROWS, &batch));
    assert_internal_ok(kf_parse_expr(arena, cases[_i].text, &expr));
    assert_internal_ok(kf_bind_expr(arena, expr, batch.schema, "result", &bound_expr));
    kf_type_text type = kf_type_name(kf_get_expr_type(bound_expr));
    ck_assert_str_eq(type.text, cases[_i].type);
    assert_evaluates_to(bound_expr, &batch, cases[_i].text, cases[_i].values);
    bound_expr->use_avx2 = false;
    assert_evaluates_to(bound_expr, &batch, cases[_i].text, cases[_i].values);
}
END_TEST

START_TEST(parses_assignments)
{
    kf_assignment *assignments;
    const kf_expr *const *arguments;
    size_t count;
    double number;
    assert_internal_ok(kf_parse_assignments(&test_execution->arena, "`a,b` = x == 1 , f(y, -2), z",
                                            &assignments, &count));
    ck_assert_uint_eq(count, 3);
    ck_assert_str_eq(assignments[0].name, "a,b");
    ck_assert_str_eq(assignments[0].text, "x == 1");
    ck_assert_ptr_null(kf_get_expr_call(assignments[0].expr, &arguments, &count));
    ck_assert_ptr_null(assignments[1].name);
    ck_assert_str_eq(kf_get_expr_call(assignments[1].expr, &arguments, &count), "f");
    ck_assert(!kf_get_expr_number(arguments[0], &number));
    ck_assert(count == 2 && kf_get_expr_number(arguments[1], &number) && number == -2);
    ck_assert_str_eq(kf_get_expr_name(assignments[2].expr), "z");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, evaluates_to_expected_values, cases);
    tcase_add_test(tests, parses_assignments);
}
