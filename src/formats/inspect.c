/* The output of `keyfold inspect`.
 *
 * It shows what `read` would return with the same options. A format may replace or extend that
 * description. */
#include "base/escape.h"
#include "comm/collective.h"
#include "formats/detect.h"
#include "formats/source.h"
#include "io/description.h"
#include "io/io.h"
#include "io/paths.h"

#include <errno.h>
#include <inttypes.h>

typedef struct inspect_state {
    kf_communicator *comm;
    kf_arena arena;
    kf_buffer text;
    kf_source *source;
    kf_consumer counter;
    uint64_t rows;
} inspect_state;

#define APPEND_TEXT(state, ...) kf_buffer_printf((state)->comm->env, &(state)->text, __VA_ARGS__)

static kf_status count_batch(kf_consumer *counter, const kf_batch *batch)
{
    KF_CONTAINER_OF(counter, inspect_state, counter)->rows += batch->rows;
    return KF_OK;
}

static kf_status count_rows(inspect_state *state)
{
    kf_source *source = state->source;
    if (source->ops->validate_schema)
        KF_TRY(source->ops->validate_schema(source));
    if (source->properties.local_rows != KF_UNKNOWN_ROWS) {
        state->rows = source->properties.local_rows;
    } else {
        kf_schema *empty_projection = kf_schema_copy(&state->arena, &source->schema);
        if (!empty_projection)
            return KF_ENOMEM;
        for (size_t i = 0; i < empty_projection->count; i++)
            empty_projection->fields[i].type = kf_make_scalar_type(KF_UNUSED);
        KF_TRY(source->ops->scan(source, empty_projection, &state->counter));
    }
    return kf_allreduce_sum(state->comm, &state->rows, 1);
}

static kf_status describe_source(inspect_state *state)
{
    static const char *const partitioning_names[] = {
        [KF_PARTITIONING_NONE] = "",
        [KF_PARTITIONING_HASH] = ", hashed by key",
        [KF_PARTITIONING_RANGE_ASCENDING] = ", sorted by key",
        [KF_PARTITIONING_RANGE_DESCENDING] = ", sorted by descending key"};
    const kf_schema *schema = &state->source->schema;
    kf_stream_properties properties = state->source->properties;
    KF_TRY(APPEND_TEXT(state, "%" PRIu64 " row%s in %zu partition%s%s\n", state->rows,
                       kf_get_count_suffix(state->rows), properties.partitions,
                       kf_get_count_suffix(properties.partitions),
                       partitioning_names[properties.partitioning]));
    int width = 0;
    for (size_t i = 0; i < schema->count; i++)
        width = kf_update_name_width(width, schema->fields[i].name);
    for (size_t i = 0; i < schema->count; i++)
        KF_TRY(APPEND_TEXT(state, "  %-*s  %s%s\n", width, schema->fields[i].name,
                           kf_type_name(schema->fields[i].type).text,
                           i < schema->key_count ? " (key)" : ""));
    return KF_OK;
}

static kf_status inspect_input(inspect_state *state, const char *path,
                               const kf_read_options *options)
{
    kf_communicator *comm = state->comm;
    kf_inputs inputs;
    const kf_file_format *format;
    KF_TRY(kf_expand_paths(comm, &state->arena, &path, 1, &inputs));
    KF_TRY(kf_detect_format(comm, inputs.files, options, &format));
    if (format->inspect_tables && comm->rank == 0)
        KF_TRY(format->inspect_tables(&state->arena, inputs.files, options, &state->text));
    uint64_t is_done = state->text.size;
    KF_TRY(kf_allreduce_max(comm, &is_done, 1));
    if (is_done)
        return KF_OK;

    KF_TRY(kf_open_reader(comm, inputs.files, format, options, &state->source));
    KF_TRY(count_rows(state));
    KF_TRY(APPEND_TEXT(state, "%s: %s, ", path, format->name));
    if (inputs.files.count > 1)
        KF_TRY(APPEND_TEXT(state, "%zu files, ", inputs.files.count));
    KF_TRY(describe_source(state));
    return format->inspect_metadata
               ? format->inspect_metadata(comm, &state->arena, inputs.files, &state->text)
               : KF_OK;
}

kf_status kf_inspect_path(kf_communicator *comm, const char *path, const kf_read_options *options,
                          FILE *file)
{
    static const kf_read_options defaults;
    kf_env *env = comm->env;
    inspect_state state = {
        .comm = comm, .arena = {.env = env}, .counter = {.env = env, .push = count_batch}};
    kf_status status = inspect_input(&state, path, options ? options : &defaults);
    if (status == KF_OK && comm->rank == 0 &&
        (!kf_print_escaped(state.text.data, true, file) || fflush(file) != 0))
        status = kf_fail(env, KF_EIO, "cannot print the description: %s", strerror(errno));
    if (state.source)
        state.source->ops->close(state.source);
    kf_buffer_free(env, &state.text);
    kf_arena_free(&state.arena);
    return status;
}
