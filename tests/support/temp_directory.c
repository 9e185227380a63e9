/* A temporary directory for each test, shared by the ranks. */
#include "support/support.h"

#include "base/temp_path.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct path_node {
    struct path_node *next;
    char text[];
} path_node;

static char directory[PATH_MAX];
static path_node *paths;

void make_test_directory(void)
{
    if (test_rank == 0) {
        snprintf(directory, sizeof directory, "%s/keyfold-test-XXXXXX", kf_get_temp_directory());
        ck_assert_ptr_nonnull(mkdtemp(directory));
    }
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void remove_test_directory(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0 && directory[0])
        nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    directory[0] = '\0';
    while (paths) {
        path_node *next = paths->next;
        free(paths);
        paths = next;
    }
}

const char *get_test_directory(void)
{
    return directory;
}

const char *make_test_path(const char *name)
{
    size_t size = strlen(directory) + strlen(name) + 2;
    path_node *path = malloc(sizeof *path + size);
    ck_assert_ptr_nonnull(path);
    snprintf(path->text, size, "%s/%s", directory, name);
    path->next = paths;
    paths = path;
    return path->text;
}

const char *write_test_binary_file(const char *name, const void *data, size_t size)
{
    const char *path = make_test_path(name);
    MPI_Barrier(MPI_COMM_WORLD); /* another rank may still be reading an earlier file there */
    if (test_rank == 0) {
        FILE *file = fopen(path, "wb");
        ck_assert_msg(file, "cannot create %s", path);
        ck_assert_uint_eq(fwrite(data, 1, size, file), size);
        ck_assert_int_eq(fclose(file), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return path;
}

const char *write_test_file(const char *name, const char *text)
{
    return write_test_binary_file(name, text, strlen(text));
}

char *read_file_contents(const char *path, size_t *size)
{
    struct stat file_stat;
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fstat(fileno(file), &file_stat) == 0, "cannot open %s", path);
    size_t length = (size_t)file_stat.st_size;
    char *data = calloc(length + 1, 1);
    ck_assert_ptr_nonnull(data);
    ck_assert_uint_eq(fread(data, 1, length, file), length);
    ck_assert_int_eq(fclose(file), 0);
    if (size)
        *size = length;
    return data;
}
