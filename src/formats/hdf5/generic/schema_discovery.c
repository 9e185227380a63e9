/* Discovers the schema and row counts of a set of files, which the ranks divide among them.
 *
 * The fields come from the first file that has rows, since an empty one often has placeholder
 * types. Each field then gets the common type of its values in all the files. */
#include "formats/hdf5/generic/schema_discovery.h"

#include "base/name_list.h"
#include "comm/collective.h"
#include "data/cast.h"
#include "formats/hdf5/generic/column_mapping.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/virtual.h"
#include "formats/hdf5/generic/decode.h"
#include "formats/hdf5/generic/lookup_columns.h"
#include "formats/hdf5/null_sentinel.h"
#include "io/field_union.h"
#include "io/paths.h"

#include <inttypes.h>

typedef struct discovery_state {
    kf_communicator *comm;
    kf_arena *arena;
    kf_arena file_arena;
    const kf_read_options *options;
    kf_file_set_schema *file_set;
    size_t first, end; /* this rank's files */
    kf_buffer message, gathered;
    kf_schema stored;
    uint64_t *kinds;    /* for each field and kind, 1 if any file stores it as that kind */
    uint64_t totals[2]; /* the number of files that lack the table; the fingerprint */
} discovery_state;

/* The information about a file that is gathered to all ranks. */
typedef struct file_extent {
    uint64_t rows, chunk_rows;
} file_extent;

/* "a//b/" is "/a/b". */
static const char *normalize_path(kf_arena *arena, const char *text)
{
    char *path = kf_arena_zeroed(arena, strlen(text) + 2, 1), *to = path;
    if (!path)
        return nullptr;
    *to++ = '/';
    for (; *text; text++)
        if (*text != '/' || (to[-1] != '/' && text[strspn(text, "/")]))
            *to++ = *text;
    return path;
}

/* Also appends each attribute's field to options->columns, if that is set and does not name it. */
static kf_status copy_options(kf_arena *arena, kf_read_options *options,
                              kf_file_set_schema *file_set)
{
    file_set->has_column_selection = options->columns != nullptr;
    file_set->is_grid = options->coordinates;
    file_set->are_attributes_optional = options->missing_as_null;
    file_set->attribute_count = options->attribute_count;
    file_set->attributes =
        (const char **)kf_arena_array(arena, options->attribute_count, sizeof(const char *));
    if (!file_set->attributes)
        return KF_ENOMEM;
    kf_name_value *columns;
    size_t column_count = 0;
    if (options->columns && options->attribute_count > 0)
        KF_TRY(kf_split_names(arena, options->columns, 0, &columns, &column_count));
    for (size_t i = 0; i < options->attribute_count; i++) {
        const char *option = options->attributes[i];
        const char *field = kf_arena_copy_string(arena, option, strcspn(option, "="));
        if (!field || !(file_set->attributes[i] = kf_arena_printf(arena, "%s", option)))
            return KF_ENOMEM;
        bool is_listed = !options->columns;
        for (size_t j = 0; j < column_count; j++)
            is_listed |= strcmp(columns[j].name, field) == 0;
        if (!is_listed &&
            !(options->columns = kf_arena_printf(arena, "%s,%s", options->columns, field)))
            return KF_ENOMEM;
    }
    return KF_OK;
}

static kf_status copy_inputs(discovery_state *state, kf_input_files files)
{
    kf_file_set_schema *file_set = state->file_set;
    file_set->file_count = files.count;
    file_set->files = kf_arena_zeroed(state->arena, files.count, sizeof *file_set->files);
    if (!file_set->files)
        return KF_ENOMEM;
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.files[i].path;
        if (!(file_set->files[i].path = kf_arena_copy_string(state->arena, path, strlen(path))))
            return KF_ENOMEM;
    }
    if (state->options->table &&
        !(file_set->table = normalize_path(state->arena, state->options->table)))
        return KF_ENOMEM;
    return KF_OK;
}

/* The message is the table's path, then each field's type, name and units. */
static kf_status pack_fields(discovery_state *state, const kf_stored_table *table)
{
    kf_env *env = state->comm->env;
    state->message.size = 0;
    KF_TRY(kf_buffer_append(env, &state->message, &table->count, sizeof table->count));
    KF_TRY(kf_buffer_append(env, &state->message, table->path, strlen(table->path) + 1));
    for (size_t i = 0; i < table->count; i++) {
        const kf_field *field = &table->columns[i].field;
        KF_TRY(kf_buffer_append(env, &state->message, &field->type, sizeof field->type));
        KF_TRY(kf_buffer_append(env, &state->message, field->name, strlen(field->name) + 1));
        const char *units = table->columns[i].units ? table->columns[i].units : "";
        KF_TRY(kf_buffer_append(env, &state->message, units, strlen(units) + 1));
    }
    return KF_OK;
}

static kf_status unpack_fields(discovery_state *state)
{
    const char *cursor = kf_arena_copy(state->arena, state->message.data, state->message.size);
    if (!cursor)
        return KF_ENOMEM;
    kf_schema *stored = &state->stored;
    memcpy(&stored->count, cursor, sizeof stored->count);
    stored->fields = kf_arena_zeroed(state->arena, stored->count, sizeof *stored->fields);
    state->file_set->units =
        (const char **)kf_arena_array(state->arena, stored->count, sizeof(const char *));
    if (!stored->fields || !state->file_set->units)
        return KF_ENOMEM;
    cursor = state->file_set->table = cursor + sizeof stored->count;
    for (size_t i = 0; i < stored->count; i++) {
        cursor += strlen(cursor) + 1;
        memcpy(&stored->fields[i].type, cursor, sizeof(kf_type));
        cursor = stored->fields[i].name = cursor + sizeof(kf_type);
        cursor = state->file_set->units[i] = cursor + strlen(cursor) + 1;
    }
    return KF_OK;
}

/* A file's priority is higher if it has rows, and then if it comes earlier; 0 if it has no
 * table. */
static kf_status find_best_file(discovery_state *state, uint64_t *priority)
{
    const kf_file_set_schema *file_set = state->file_set;
    *priority = 0;
    for (size_t i = state->first; i < state->end && *priority <= file_set->file_count; i++) {
        kf_stored_table table;
        kf_arena_reset(&state->file_arena);
        KF_TRY(kf_open_table(&state->file_arena, file_set, file_set->files[i].path, &table));
        if (table.count == 0 || (*priority > 0 && !kf_has_rows(&table)))
            continue;
        *priority = (1 + kf_has_rows(&table)) * file_set->file_count - i;
        KF_TRY(pack_fields(state, &table));
    }
    return KF_OK;
}

static kf_status read_table_fields(void *user, size_t file_index, kf_file_fields *fields)
{
    discovery_state *state = user;
    kf_stored_table table;
    kf_arena_reset(&state->file_arena);
    KF_TRY(kf_open_table(&state->file_arena, state->file_set,
                         state->file_set->files[file_index].path, &table));
    if (!kf_has_rows(&table))
        return KF_OK;
    const char **units =
        (const char **)kf_arena_array(&state->file_arena, table.count, sizeof *units);
    for (size_t i = 0; units && i < table.count; i++)
        units[i] = table.columns[i].units;
    *fields = (kf_file_fields){kf_get_table_schema(&table), units};
    return fields->schema && units ? KF_OK : KF_ENOMEM;
}

/* Adds the other files' fields if `missing_as_null`, and notes which file each field is from. */
static kf_status unite_fields(discovery_state *state)
{
    kf_file_set_schema *file_set = state->file_set;
    size_t first_count = state->stored.count;
    const kf_first_appearance *appended = nullptr;
    if (state->options->missing_as_null)
        KF_TRY(kf_unite_file_fields(state->comm, state->arena, state->first, state->end,
                                    read_table_fields, state, &state->stored, &appended));
    size_t count = state->stored.count;
    const char **units = (const char **)kf_arena_array(state->arena, count, sizeof *units);
    file_set->first_paths =
        (const char **)kf_arena_array(state->arena, count, sizeof(const char *));
    if (!units || !file_set->first_paths)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const kf_first_appearance *later = i < first_count ? nullptr : &appended[i - first_count];
        units[i] = later ? later->units : file_set->units[i];
        file_set->first_paths[i] =
            later ? file_set->files[later->file_index].path : file_set->first_path;
    }
    file_set->units = units;
    return KF_OK;
}

static kf_status broadcast_schema(discovery_state *state, kf_input_files files)
{
    kf_communicator *comm = state->comm;
    kf_file_set_schema *file_set = state->file_set;
    uint64_t priority;
    KF_TRY(find_best_file(state, &priority));
    KF_TRY(kf_allreduce_max(comm, &priority, 1));
    if (priority == 0 && comm->rank == 0)
        return kf_fail_missing_table(&state->file_arena, file_set->files[0].path,
                                     file_set->file_count, file_set->table);
    size_t best = (2 * file_set->file_count - priority) % file_set->file_count;
    file_set->first_path = file_set->files[best].path;
    int owner = (int)kf_mul_div(best, (uint64_t)comm->size, file_set->file_count);
    KF_TRY(kf_broadcast_buffer(comm, owner, &state->message));
    KF_TRY(unpack_fields(state));
    KF_TRY(unite_fields(state));
    return kf_select_input_fields(state->arena, &state->stored, files, state->options,
                                  &file_set->selection);
}

static kf_status record_type(discovery_state *state, size_t field, const kf_stored_column *column)
{
    const kf_file_set_schema *file_set = state->file_set;
    kf_type first = state->stored.fields[file_set->selection.source_columns[field]].type;
    kf_type type = column->field.type;
    if (first.kind != KF_NULL && type.kind != KF_NULL &&
        (type.length != first.length || type.depth != first.depth ||
         !kf_are_types_compatible(kf_make_scalar_type(type.kind), kf_make_scalar_type(first.kind))))
        return kf_fail(state->comm->env, KF_EDATA, "the field \"%s\" is %s in %s but %s in %s",
                       column->field.name, kf_type_name(first).text,
                       file_set->first_paths[file_set->selection.source_columns[field]],
                       kf_type_name(type).text, column->dataset->file_path);
    state->kinds[field * KF_KIND_COUNT + type.kind] = 1;
    return KF_OK;
}

static kf_status inspect_file(discovery_state *state, const char *path)
{
    kf_column_mapping mapping;
    kf_arena_reset(&state->file_arena);
    KF_TRY(kf_poll_error(state->comm));
    KF_TRY(kf_map_file_columns(&state->file_arena, state->file_set, path, &mapping));
    mapping.table.has_other_tables &= !state->options->table;
    KF_TRY(kf_check_only_table(&mapping.table));
    state->totals[0] += mapping.table.count == 0;
    for (size_t i = 0; mapping.rows > 0 && i < state->file_set->selection.schema.count; i++) {
        const kf_stored_column *column = mapping.columns[i];
        if (!column || column->unsupported_reason)
            continue;
        KF_TRY(record_type(state, i, column));
        if (kf_is_attribute_column(column))
            continue;
        KF_TRY(kf_acquire_dataset(state->comm->env, column->dataset));
        KF_TRY(kf_list_external_files(&state->file_arena, column->dataset,
                                      &state->file_set->external_files));
        kf_release_dataset(column->dataset);
    }
    file_extent found = {mapping.rows, mapping.chunk_rows};
    return kf_buffer_append(state->comm->env, &state->message, &found, sizeof found);
}

static kf_status count_rows(discovery_state *state)
{
    kf_communicator *comm = state->comm;
    kf_file_set_schema *file_set = state->file_set;
    size_t kind_count = file_set->selection.schema.count * KF_KIND_COUNT;
    if (!(state->kinds = kf_arena_zeroed(state->arena, kind_count, sizeof *state->kinds)))
        return KF_ENOMEM;
    state->message.size = 0;
    for (size_t i = state->first; i < state->end; i++)
        KF_TRY(inspect_file(state, file_set->files[i].path));
    KF_TRY(kf_allgather(comm, state->message.data, state->message.size, &state->gathered, nullptr));
    KF_TRY(kf_allreduce_max(comm, state->kinds, kind_count));
    kf_deduplicate_external_files(&file_set->external_files);
    state->totals[1] = file_set->external_files.fingerprint;
    KF_TRY(kf_allreduce_sum(comm, state->totals, KF_COUNT_OF(state->totals)));

    const file_extent *extents = (const file_extent *)state->gathered.data;
    for (size_t i = 0; i < file_set->file_count; i++) {
        file_set->files[i].first = file_set->rows;
        file_set->files[i].chunk_rows = extents[i].chunk_rows;
        file_set->rows += file_set->files[i].rows = extents[i].rows;
    }
    file_set->fingerprint = state->totals[1];
    if (state->totals[0] > 0)
        kf_emit_notice(comm->env, "%s is absent from %" PRIu64 " of the %zu files", file_set->table,
                       state->totals[0], file_set->file_count);
    return KF_OK;
}

/* A kind alone, as in `--types xyz=float64`, leaves an array an array. */
static kf_status apply_type_option(const discovery_state *state, kf_field *field, kf_type stored)
{
    kf_type *type = &field->type;
    if (kf_is_scalar(*type))
        *type = (kf_type){type->kind, stored.length, stored.depth};
    if (kf_is_time(type->kind) && type->length > 0) /* arrays hold only numbers */
        *type = (kf_type){type->kind, 0, 1};
    bool is_decoded =
        kf_is_time(type->kind) && kf_is_in_class(stored.kind, KF_CLASS_NUMBER | KF_CLASS_TEXT);
    bool same_shape = type->length == stored.length && type->depth == stored.depth;
    bool as_list = type->depth == 1 && type->length == 0 && !kf_is_scalar(stored);
    if (stored.kind == KF_NULL ||
        ((same_shape || as_list) &&
         (is_decoded || kf_are_types_compatible(kf_make_scalar_type(type->kind),
                                                kf_make_scalar_type(stored.kind)))))
        return KF_OK;
    return kf_fail(
        state->comm->env, KF_EDATA,
        "\a--types\a: %s stores \"%s\" as %s, which cannot be read as %s; convert it with `map`",
        state->file_set->first_path, field->name, kf_type_name(stored).text,
        kf_type_name(*type).text);
}

/* A sentinel that no value can equal is a user error, such as -1 for 4294967295. */
static kf_status check_nulls(const discovery_state *state, const char *name, kf_kind kind)
{
    for (size_t i = 0; i < state->file_set->null_count && !kf_is_text(kind); i++) {
        kf_null_option option = state->file_set->nulls[i];
        long double number;
        uint64_t value;
        if (strcmp(option.field, name) == 0 && !(kf_parse_sentinel(option.value, &number) &&
                                                 kf_convert_sentinel(number, kind, &value)))
            return kf_fail(state->comm->env, KF_EUSAGE,
                           "\a--null\a: the field \"%s\" is %s, which cannot hold \"%s\"", name,
                           kf_type_name(kf_make_scalar_type(kind)).text, option.value);
    }
    return KF_OK;
}

static kf_status resolve_types(discovery_state *state)
{
    kf_column_selection *selection = &state->file_set->selection;
    for (size_t i = 0; i < selection->schema.count; i++) {
        if (selection->source_columns[i] == KF_PATH_FIELD)
            continue;
        kf_field *field = &selection->schema.fields[i];
        kf_type type = state->stored.fields[selection->source_columns[i]].type;
        for (kf_kind kind = 0; kind < KF_KIND_COUNT && type.kind != KF_NULL; kind++)
            if (kf_has_values(kind) && state->kinds[i * KF_KIND_COUNT + kind])
                type.kind =
                    kf_get_common_type(kf_make_scalar_type(type.kind), kf_make_scalar_type(kind))
                        .kind;
        KF_TRY(check_nulls(state, field->name, type.kind));
        if (selection->has_explicit_type[i])
            KF_TRY(apply_type_option(state, field, type));
        else
            field->type = type;
    }
    return kf_check_distinct_names(state->comm->env, &selection->schema);
}

static kf_status discover_schema(discovery_state *state, kf_input_files files)
{
    KF_TRY(copy_inputs(state, files));
    KF_TRY(broadcast_schema(state, files));
    state->file_set->null_count = state->options->null_count;
    KF_TRY(kf_parse_null_options(state->arena, &state->stored, state->options,
                                 &state->file_set->nulls));
    KF_TRY(count_rows(state));
    return resolve_types(state);
}

kf_status kf_discover_schema(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                             const kf_read_options *options, kf_file_set_schema *file_set)
{
    *file_set = (kf_file_set_schema){.external_files.arena = arena};
    kf_read_options extended_options = *options;
    KF_TRY(copy_options(arena, &extended_options, file_set));
    discovery_state state = {.comm = comm,
                             .arena = arena,
                             .file_arena = {.env = comm->env},
                             .options = &extended_options,
                             .file_set = file_set,
                             .first = kf_get_first_file(comm, comm->rank, files),
                             .end = kf_get_first_file(comm, comm->rank + 1, files),
                             .stored.key_count = 1};
    kf_status status = discover_schema(&state, files);
    kf_arena_free(&state.file_arena);
    kf_buffer_free(comm->env, &state.message);
    kf_buffer_free(comm->env, &state.gathered);
    return status;
}
