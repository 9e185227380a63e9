/* Every method of writing a shared file produces the same bytes. */
#include "comm/shared_file.h"
#include "support/support.h"

#include <stdlib.h>
#include <unistd.h>

constexpr int CHUNK_BYTES = 1000003; /* so that ranks share small pages and huge ones */
constexpr int ROUNDS = 5;

static const struct {
    const char *hints;
    bool in_ram;
} write_modes[] = {{}, {.hints = "cb_nodes=1"}, {.in_ram = true}};

START_TEST(writes_interleaved_chunks)
{
    const char *path = make_test_path("shared");
    if (write_modes[_i].in_ram)
        path = kf_arena_printf(&test_execution->arena, "/dev/shm%s",
                               strrchr(get_test_directory(), '/'));
    size_t chunk_count = ROUNDS * (size_t)test_ranks;
    kf_shared_file file;
    assert_internal_ok(
        kf_shared_file_create(test_comm, path, "shared", write_modes[_i].hints, &file));
    kf_shared_file_reserve(&file, chunk_count * CHUNK_BYTES);

    static char chunk[CHUNK_BYTES];
    for (size_t i = (size_t)test_rank; i < chunk_count; i += (size_t)test_ranks) {
        memset(chunk, (int)i + 1, CHUNK_BYTES);
        assert_internal_ok(kf_shared_file_write(&file, i * CHUNK_BYTES, chunk, CHUNK_BYTES));
    }
    assert_internal_ok(kf_shared_file_finish(&file));
    assert_internal_ok(kf_sync_error(test_comm));

    size_t size, matching_bytes = 0;
    char *bytes = read_file_contents(path, &size);
    while (matching_bytes < size &&
           bytes[matching_bytes] == (char)(matching_bytes / CHUNK_BYTES + 1))
        matching_bytes++;
    free(bytes);
    assert_internal_ok(kf_sync_error(test_comm));
    unlink(path);
    ck_assert(matching_bytes == size && size == chunk_count * CHUNK_BYTES);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, writes_interleaved_chunks, write_modes);
}
