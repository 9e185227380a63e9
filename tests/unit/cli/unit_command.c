/* Parsing of command lines and scripts. */
#include "cli/parse/command.h"
#include "support/support.h"

#include <stdlib.h>

static kf_token_list tokens;
static kf_command command;

static bool parse_script(const char *script)
{
    command = (kf_command){};
    return kf_tokenize_script(&tokens, script, strlen(script), "job.kf", &command.error) &&
           kf_command_parse(&command, &tokens);
}

static void free_command(void)
{
    kf_command_free(&command);
    kf_token_list_free(&tokens);
}

static const struct {
    const char *script, *text;
} scripts[] = {
    {"range 3\ncount", "range 3 then count"},
    {"\xEF\xBB\xBFrange 3\r\n\r\ncount\r\n", "range 3 then count"},
    {"#!/bin/keyfold\n  range 3 # it's three\n\n#\ncount #", "range 3 then count"},
    {"range 3 then\ncount\nthen count", "range 3 then count then count"},
    {"--quiet\n--memory=1G --progress\nrange 3", "--quiet --memory=1G --progress range 3"},
    {"read a \\\n  b \\\r\n c\\\nd", "read a b cd"},
    {"read a#b 'c d' e\\ f \"g\"'h'", "read 'a#b' 'c d' 'e f' gh"},
    {"read \"a\\\"\\\\\\n\" 'b\\'", "read 'a\"\\\\n' 'b\\'"},
    {"read $HOME `id` * \"it's\"", "read '$HOME' '`id`' '*' 'it'\\''s'"},
    {"range 3\nfilter 'id >\n 1'", "range 3 then filter 'id >\n 1'"},
    {"read a --null ''", "read a --null ''"},
};

START_TEST(tokenizes_script_like_a_shell)
{
    ck_assert_msg(parse_script(scripts[_i].script), "%s", command.error.message);
    ck_assert_str_eq(command.text + strlen("keyfold "), scripts[_i].text);
}
END_TEST

static const struct {
    const char *line, *message;
} invalid_commands[] = {
    {"", "no steps"},
    {"--quiet", "no steps"},
    {"rnage 3", "unknown step \"rnage\"; did you mean \"range\"?"},
    {"range 3 then frobnicate", "unknown step \"frobnicate\"; see `keyfold help`"},
    {"range 3 then reduceByKey sum", "did you mean \"reduce-by-key\"?"},
    {"help jion", "did you mean \"join\"?"},
    {"/dev/null", "is a file, not a step"},
    {"--memroy 1G range 3", "did you mean \"--memory\"?"},
    {"--memory lots range 3", "--memory needs a size such as 512M or 4G, not \"lots\""},
    {"--memory 0 range 3", "--memory needs a size"},
    {"--memory 1G --memory=2G range 3", "--memory is given twice"},
    {"--quiet=yes range 3", "--quiet takes no value"},
    {"range 3 --quiet", "--quiet must come before the first step"},
    {"read a --delimeter=;", "read has no option \"--delimeter\"; did you mean \"--delimiter\"?"},
    {"read a -k x", "read has no option \"-k\""},
    {"read a --key", "--key needs FIELDS after it"},
    {"read a --key then count", "--key needs FIELDS after it"},
    {"read a --key x --key y", "--key is given twice"},
    {"read a --partitions 0", "needs a whole number above 0"},
    {"read a --bad-rows drop", "needs error|skip, not \"drop\""},
    {"read a then join b --how inn", "needs inner|left|right|full|semi|anti"},
    {"read", "read needs PATH, as in: keyfold read"},
    {"read ''", "read needs PATH"},
    {"read a count", "\"then\" is missing between read and count"},
    {"range 3 count", "\"then\" is missing between range and count"},
    {"range -1", "needs a whole number, not \"-1\""},
    {"range 1O", "needs a whole number"},
    {"range 1.5", "needs a whole number"},
    {"range 18446744073709551616", "needs a whole number"},
    {"range 2e19", "needs a whole number"},
    {"range 3 then sample 5", "needs a fraction from 0 to 1"},
    {"range 3 then sample nan", "needs a fraction from 0 to 1"},
    {"range 3 then take-ordered 2", "take-ordered needs F[:desc]"},
    {"range 3 then select a b", "commas"},
    {"range 3 then filter id < 2", "put quotes around"},
    {"range 3 then map x = id", "put quotes around"},
    {"range 3 then", "between two steps"},
    {"range 3 then then count", "between two steps"},
    {"then range 3", "between two steps"},
    {"count", "start with read or range"},
    {"range 3 then inspect a", "inspect is a command of its own"},
    {"verify a then count", "verify is a command of its own"},
    {"range 3 then from x", "no dataset is named \"x\""},
    {"range 3 then as totals then join totlas", "did you mean \"totals\"?"},
};

START_TEST(invalid_command_reports_usage_error)
{
    ck_assert(!parse_script(invalid_commands[_i].line));
    ck_assert_int_eq(command.error.status, KF_EUSAGE);
    ck_assert_msg(strstr(command.error.message, invalid_commands[_i].message), "%s: %s",
                  invalid_commands[_i].line, command.error.message);
}
END_TEST

START_TEST(accepts_values_that_resemble_syntax)
{
    ck_assert(parse_script("read --null -999 --null=--key - -- --odd then filter '--x < -1' "
                           "then split f --on=then then split f --on=== then split f --on --as "
                           "then map a=-1 'b = 2' then limit 2e3"));
    const kf_parsed_step *steps = command.steps;
    ck_assert_uint_eq(kf_get_option(&steps[0], "--null")->count, 2);
    ck_assert_str_eq(kf_get_option(&steps[0], "--null")->texts[0], "-999");
    ck_assert_str_eq(kf_get_option(&steps[0], "--null")->texts[1], "--key");
    ck_assert_str_eq(steps[0].operands[0].texts[0], "-");
    ck_assert_str_eq(steps[0].operands[0].texts[1], "--odd");
    ck_assert_str_eq(steps[1].operands[0].text, "--x < -1");
    ck_assert_str_eq(kf_get_option(&steps[2], "--on")->text, "then");
    ck_assert_str_eq(kf_get_option(&steps[3], "--on")->text, "==");
    ck_assert_str_eq(kf_get_option(&steps[4], "--on")->text, "--as");
    ck_assert_str_eq(steps[5].operands[0].texts[0], "a=-1");
    ck_assert_str_eq(steps[5].operands[0].texts[1], "b = 2");
    ck_assert_uint_eq(steps[6].operands[0].number, 2000);
    ck_assert_str_eq(steps[7].spec->name, "print");
}
END_TEST

START_TEST(name_resolves_to_latest_definition)
{
    ck_assert(parse_script("range 1 then as a then range 2 then as a then join a then join a.csv"));
    ck_assert_ptr_eq(command.steps[4].named, &command.steps[3]);
    ck_assert_ptr_null(command.steps[5].named);
}
END_TEST

START_TEST(rejects_too_many_steps)
{
    static const char step[] = "range 1\n";
    char *script = calloc(KF_MAX_STEPS + 2, sizeof step), *end = script;
    ck_assert_ptr_nonnull(script);
    for (int i = 0; i < KF_MAX_STEPS + _i; i++)
        end = stpcpy(end, step);
    ck_assert_int_eq(parse_script(script), _i == 0);
    ck_assert(_i == 0 || strstr(command.error.message, "limit of 10000 steps"));
    free(script);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, nullptr, free_command);
    add_table_test(tests, tokenizes_script_like_a_shell, scripts);
    add_table_test(tests, invalid_command_reports_usage_error, invalid_commands);
    tcase_add_test(tests, accepts_values_that_resemble_syntax);
    tcase_add_test(tests, name_resolves_to_latest_definition);
    tcase_add_loop_test(tests, rejects_too_many_steps, 0, 2);
}
