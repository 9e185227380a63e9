/* Messages spell options as the context's front end does. */
#include "support/support.h"

static const char SHORT_ROWS[] = "k,v,w\na,1,2\nb,3\nc,4,5\n";
static const char STRAY_WORD[] = "k,v\na,1\nb,2\nc,3\nd,don't know\n";

static const struct {
    kf_option_syntax syntax;
    const char *csv, *expected;
} spellings[] = {
    {KF_C_SYNTAX, SHORT_ROWS, "give .missing_as_null = true, or else check .delimiter"},
    {KF_COMMAND_SYNTAX, SHORT_ROWS, "give --missing null, or else check --delimiter"},
    {KF_PYTHON_SYNTAX, SHORT_ROWS, "give missing=\"null\", or else check delimiter="},
    {KF_C_SYNTAX, STRAY_WORD, ".types = \"v=string\""},
    {KF_COMMAND_SYNTAX, STRAY_WORD, "--types v=string"},
    {KF_PYTHON_SYNTAX, STRAY_WORD, "types=\"v=string\""},
    {KF_C_SYNTAX, "k,v\na,1\nb,2\nc,3\nd,--skip\n", "\"--skip\""}, /* a cell is not an option */
};

START_TEST(error_spells_options_in_the_context_syntax)
{
    reopen_context(&(kf_options){.option_syntax = spellings[_i].syntax});
    kf_rdd *rows = kf_read(test_context, write_test_file("in.csv", spellings[_i].csv), nullptr);
    uint64_t row_count;
    ck_assert_int_ne(kf_count(kf_take_ordered(rows, 1, "v"), &row_count), KF_OK);
    ck_assert_msg(strstr(kf_error(test_context), spellings[_i].expected), "%s",
                  kf_error(test_context));
}
END_TEST

START_TEST(c_caller_can_follow_the_hint)
{
    kf_rdd *rows = kf_read(test_context, write_test_file("in.csv", SHORT_ROWS),
                           &(kf_read_options){.missing_as_null = true});
    assert_prints(rows, KF_CSV, "k,v,w\na,1,2\nb,3,\nc,4,5\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, error_spells_options_in_the_context_syntax, spellings);
    tcase_add_test(tests, c_caller_can_follow_the_hint);
}
