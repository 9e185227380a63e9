/* Random pipelines against the model. slow_pipelines.c runs many more. */
#include "property/model.h"

START_TEST(random_pipeline_matches_model)
{
    check_pipeline((uint64_t)_i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, random_pipeline_matches_model, 0, 60);
}
