#include "read_fixture.h"

#include "comm/collective.h"

#include <stdlib.h>
#include <sys/stat.h>

static void record_notice(const char *message, void *user)
{
    read_result *result = user;
    result->notices = kf_arena_printf(&test_execution->arena, "%s%s\n", result->notices, message);
}

static kf_status print_source(kf_source *source, read_result *result)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    kf_sink *sink;
    assert_internal_ok(kf_open_printer(test_comm, KF_PYTHON, file, &source->schema, &sink));
    if (source->ops->scan(source, &source->schema, &sink->consumer) == KF_OK)
        sink->finish(sink);
    kf_status status = kf_sync_error(test_comm);
    sink->close(sink);
    ck_assert_int_eq(fclose(file), 0);

    kf_buffer shared = {};
    if (status == KF_OK) {
        assert_internal_ok(kf_buffer_append(test_env, &shared, text, size - (size > 0)));
        assert_internal_ok(kf_broadcast_buffer(test_comm, 0, &shared));
        result->text = kf_arena_copy_string(&test_execution->arena, shared.data, shared.size);
    }
    kf_buffer_free(test_env, &shared);
    free(text);
    return status;
}

static kf_status read_source(kf_source *source, read_result *result)
{
    const kf_schema *schema = &source->schema;
    result->was_inferred = source->has_speculative_splits;
    for (size_t i = 0; i < schema->count; i++)
        result->was_inferred |= source->is_inferred[i];
    kf_status status = print_source(source, result);
    if (status == KF_ETYPE && result->was_inferred) {
        result->restarted = true;
        kf_communicator_reset(test_comm);
        KF_TRY(source->ops->validate_schema(source));
        status = print_source(source, result);
    }
    for (size_t i = 0; i < schema->count && i < 20; i++) {
        ck_assert(status != KF_OK || !source->is_inferred[i]);
        result->fields =
            kf_arena_printf(&test_execution->arena, "%s%s%s:%s", result->fields, i ? "," : "",
                            schema->fields[i].name, kf_type_name(schema->fields[i].type).text);
    }
    return status;
}

read_result read_files(const char *const *paths, const kf_file_format *format,
                       const kf_read_options *options)
{
    size_t count = 0;
    while (paths[count])
        count++;
    kf_input_file *files = kf_arena_array(&test_execution->arena, count, sizeof *files);
    for (size_t i = 0; i < count; i++) {
        struct stat file_stat;
        ck_assert_int_eq(stat(paths[i], &file_stat), 0);
        files[i] = (kf_input_file){.path = paths[i], .size = (uint64_t)file_stat.st_size};
    }

    read_result result = {.fields = "", .notices = ""};
    test_env->notice = test_rank == 0 ? record_notice : nullptr;
    test_env->user = &result;
    kf_source *source = nullptr;
    format->open_source(test_comm, (kf_input_files){files, count},
                        options ? options : &(kf_read_options){}, &source);
    if (kf_sync_error(test_comm) == KF_OK)
        read_source(source, &result);
    if ((result.status = kf_sync_error(test_comm)) != KF_OK) {
        result.text = kf_arena_printf(&test_execution->arena, "%s", test_env->error.message);
        kf_communicator_reset(test_comm);
    }
    if (source)
        source->ops->close(source);
    test_env->notice = nullptr;
    test_env->user = nullptr;
    return result;
}

read_result read_csv(const char *text, const kf_read_options *options)
{
    return read_files((const char *[]){write_test_file("in.csv", text), nullptr}, &kf_csv_format,
                      options);
}

const char *repeat_text(const char *prefix, const char *middle, size_t times, const char *suffix)
{
    char *text = kf_arena_bytes(&test_execution->arena,
                                strlen(prefix) + times * strlen(middle) + strlen(suffix) + 1);
    ck_assert_ptr_nonnull(text);
    char *end = stpcpy(text, prefix);
    for (size_t i = 0; i < times; i++)
        end = stpcpy(end, middle);
    stpcpy(end, suffix);
    return text;
}
