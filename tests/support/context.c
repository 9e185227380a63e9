/* A new context for each test of the public API. */
#include "support/support.h"

kf_context *test_context;

void open_context(void)
{
    test_context = kf_open(MPI_COMM_WORLD, nullptr);
}

void close_context(void)
{
    kf_close(test_context);
    test_context = nullptr;
}

void reopen_context(const kf_options *options)
{
    close_context();
    test_context = kf_open(MPI_COMM_WORLD, options);
}

void assert_fails_at(kf_status actual, kf_status expected, const char *substring, const char *file,
                     int line)
{
    const char *message = kf_error(test_context);
    ck_assert_msg(actual == expected && strstr(message, substring),
                  "%s:%d: expected status %d with \"%s\", got %d with \"%.1000s\"", file, line,
                  expected, substring, actual, message);
}
