/* Compares what a dataset prints with the text that a test expects. */
#include "support/support.h"

#include <stdlib.h>

char *print_to_string(kf_rdd *rdd, kf_print_format format)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    ck_assert_ptr_nonnull(file);
    assert_ok(kf_print(rdd, format, file));
    ck_assert_int_eq(fclose(file), 0);

    int length = (int)size;
    MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
    char *broadcast_text = realloc(text, (size_t)length + 1);
    ck_assert_ptr_nonnull(broadcast_text);
    MPI_Bcast(broadcast_text, length + 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    return broadcast_text;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void sort_lines(char *text)
{
    char *copy = strdup(text);
    char **lines = calloc(strlen(text) + 1, sizeof *lines);
    ck_assert(copy && lines);
    size_t count = 0;
    for (char *rest = copy; rest;)
        lines[count++] = strsep(&rest, "\n");
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) {
        text = stpcpy(text, lines[i]);
        if (i + 1 < count)
            *text++ = '\n';
    }
    free(lines);
    free(copy);
}

void assert_prints_at(kf_rdd *rdd, kf_print_format format, const char *text, bool ordered,
                      const char *file, int line)
{
    char *actual = print_to_string(rdd, format);
    char *expected = strdup(text);
    ck_assert_ptr_nonnull(expected);
    if (!ordered) {
        sort_lines(actual);
        sort_lines(expected);
    }
    size_t common_size = 0;
    while (actual[common_size] && actual[common_size] == expected[common_size])
        common_size++;
    size_t excerpt_start = common_size > 300 ? common_size - 300 : 0;
    ck_assert_msg(actual[common_size] == expected[common_size],
                  "%s:%d: from byte %zu, expected\n%.900s\nbut got\n%.900s", file, line,
                  excerpt_start, expected + excerpt_start, actual + excerpt_start);
    free(expected);
    free(actual);
}
