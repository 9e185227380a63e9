/* The input is JSON Lines. Parsing it all at once and line by line must accept the same rows, and
 * every accepted row must fit the inferred types. */
#include "formats/json/batch_builder.h"

#include "data/varlen.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Copying makes the sanitizer check every string and list. */
static kf_status copy_values(kf_consumer *consumer, const kf_batch *batch)
{
    kf_arena arena = {.env = consumer->env};
    for (size_t i = 0; i < batch->schema->count; i++) {
        kf_type type = batch->schema->fields[i].type;
        void *values =
            kf_arena_copy(&arena, batch->columns[i].values, batch->rows * kf_type_width(type));
        require(values && kf_varlen_copy_to_arena(&arena, type, values, batch->rows) == KF_OK);
    }
    kf_arena_free(&arena);
    return KF_OK;
}

static uint64_t count_rows(kf_json_batch_builder builder, const char *text, size_t size,
                           bool is_by_line)
{
    builder.skips_bad_rows = true;
    require(kf_init_json_batch_builder(&builder) == KF_OK);
    for (const char *end = text + size; text < end && !builder.bad_line;) {
        const char *next =
            is_by_line ? (const char *)memchr(text, '\n', (size_t)(end - text)) + 1 : end;
        require(kf_build_json_batches(&builder, text, (size_t)(next - text)) == KF_OK);
        text = next;
    }
    kf_free_json_batch_builder(&builder);
    return builder.bad_line ? 0 : builder.row_count;
}

static void check_text(kf_arena *arena, const char *text, size_t size)
{
    kf_json_catalog *catalog = kf_arena_array(arena, 1, sizeof *catalog);
    require(catalog && kf_init_json_catalog(catalog, arena, nullptr) == KF_OK);
    uint64_t row_count = count_rows((kf_json_batch_builder){.catalog = catalog}, text, size, true);
    bool has_changed;
    require(kf_share_json_changes(catalog, &(kf_communicator){.env = arena->env, .size = 1},
                                  &has_changed) == KF_OK);
    kf_schema *stored = kf_make_json_schema(catalog);
    if (row_count == 0 || stored->count == 0)
        return;
    kf_column_selection selection;
    kf_input_files files = {&(kf_input_file){.path = "in.jsonl"}, 1};
    require(kf_select_input_fields(arena, stored, files, &(kf_read_options){}, &selection) ==
            KF_OK);
    kf_consumer consumer = {.env = arena->env, .push = copy_values};
    kf_json_batch_builder builder = {.catalog = catalog,
                                     .selection = &selection,
                                     .projection = &selection.schema,
                                     .consumer = &consumer,
                                     .path = "in.jsonl"};
    require(count_rows(builder, text, size, false) == row_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static kf_env env;
    if (size == 0 || size > 16 << 10)
        return 0;
    kf_env_init(&env, 64 << 20, "/nonexistent");
    kf_arena arena = {.env = &env};
    char *text = calloc(size + 1 + KF_PADDING, 1);
    require(text);
    *(char *)mempcpy(text, data, size) = '\n';
    check_text(&arena, text, size + 1);
    free(text);
    kf_arena_free(&arena);
    require(env.memory.used == 0);
    kf_env_destroy(&env);
    return 0;
}
