/* What the Check suites share. A suite defines add_tests(), and gets main() from here:
 *
 *     START_TEST(counts_a_range)
 *     {
 *         assert_prints(kf_range(test_context, 2), KF_CSV, "id\n0\n1\n");
 *     }
 *     END_TEST
 *
 *     void add_tests(TCase *tests)
 *     {
 *         tcase_add_checked_fixture(tests, open_context, close_context);
 *         tcase_add_test(tests, counts_a_range);
 *     }
 *
 * Every rank runs every test, and a failure on one ends them all. */
#ifndef KF_TESTS_SUPPORT_SUPPORT_H
#define KF_TESTS_SUPPORT_SUPPORT_H

#include "comm/communicator.h"
#include "exec/stream.h"

#include <keyfold/keyfold.h>

#include <check.h>

void add_tests(TCase *tests);

/* Runs `test` once for each entry of an array; the entry's index is _i. */
#define add_table_test(tests, test, table)                                                         \
    tcase_add_loop_test(tests, test, 0, (int)KF_COUNT_OF(table))

extern int test_rank, test_ranks;

/* For tests of the internals. open_execution() and close_execution() are a fixture, and are
 * collective. */

extern kf_env *const test_env;
extern kf_communicator *const test_comm;
extern kf_execution *const test_execution;

void open_execution(void);
void close_execution(void); /* asserts that no memory leaked */

/* Closes the execution and opens one with this budget. */
void reopen_execution(size_t budget);

/* Asserts that a call which reports to test_env succeeded. */
#define assert_internal_ok(call)                                                                   \
    ck_assert_msg((call) == KF_OK, "%s: %s", #call, test_env->error.message)

/* For tests of the public calls. open_context() and close_context() are a fixture. Everything
 * here is collective. */

extern kf_context *test_context;

void open_context(void);
void close_context(void);

/* Closes the context and opens one with these options. */
void reopen_context(const kf_options *options);

/* Asserts that an action on test_context succeeded. */
#define assert_ok(call) ck_assert_msg((call) == KF_OK, "%s: %s", #call, kf_error(test_context))

/* Asserts that `call` failed with `status`, and that the message contains the last argument. */
#define assert_fails(call, status, message)                                                        \
    assert_fails_at(call, status, message, __FILE__, __LINE__)
void assert_fails_at(kf_status actual, kf_status expected, const char *substring, const char *file,
                     int line);

/* Returns what kf_print() writes, on every rank. The caller frees it. */
char *print_to_string(kf_rdd *rdd, kf_print_format format);

#define assert_prints(rdd, format, text)                                                           \
    assert_prints_at(rdd, format, text, true, __FILE__, __LINE__)
/* The same lines, in any order. */
#define assert_prints_unordered(rdd, format, text)                                                 \
    assert_prints_at(rdd, format, text, false, __FILE__, __LINE__)
void assert_prints_at(kf_rdd *rdd, kf_print_format format, const char *text, bool ordered,
                      const char *file, int line);

/* Files. Each test has an empty directory that all ranks share. Paths are valid until the test
 * ends. */

const char *get_test_directory(void);
const char *make_test_path(const char *name);

/* Collective. Rank 0 writes a file in that directory. These return its path. */
const char *write_test_file(const char *name, const char *text);
const char *write_test_binary_file(const char *name, const void *data, size_t size);

/* Local. A file's bytes and a NUL, which the caller frees. `size` may be nullptr. */
char *read_file_contents(const char *path, size_t *size);

/* Collective. main() calls these around each test. */
void make_test_directory(void);
void remove_test_directory(void);

#endif
