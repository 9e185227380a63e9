/* Many random pipelines against the model. FIRST_SEED and SEED_COUNT choose others, such as the one
 * that a failure names. */
#include "property/model.h"

#include <stdlib.h>

START_TEST(random_pipeline_matches_model)
{
    check_pipeline((uint64_t)_i);
}
END_TEST

static int get_env_integer(const char *name, int default_value)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, nullptr, 10) : default_value;
}

void add_tests(TCase *tests)
{
    int first = get_env_integer("FIRST_SEED", 1000);
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    tcase_add_checked_fixture(tests, open_context, close_context);
    tcase_add_loop_test(tests, random_pipeline_matches_model, first,
                        first + get_env_integer("SEED_COUNT", 1000));
}
