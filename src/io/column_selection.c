/* Choose, retype and pair an input's fields by name.
 *
 * Files that disagree on their fields are padded with nulls only on request: a renamed column would
 * otherwise turn into two half-empty ones without a word. */
#include "io/column_selection.h"

#include "base/name_list.h"
#include "data/field_map.h"
#include "io/directory_fields.h"

static void add_field(kf_column_selection *selection, kf_field field, size_t source_column)
{
    selection->source_columns[selection->schema.count] = source_column;
    selection->schema.fields[selection->schema.count++] = field;
}

static kf_status add_path_field(kf_arena *arena, kf_column_selection *selection, const char *name)
{
    const char *copy = kf_arena_copy_string(arena, name, strlen(name));
    if (!copy)
        return KF_ENOMEM;
    add_field(selection, (kf_field){.name = copy, .type = kf_make_scalar_type(KF_STRING)},
              KF_PATH_FIELD);
    return KF_OK;
}

static kf_status find_column(kf_env *env, kf_field_map *fields, const kf_read_options *options,
                             const char *name, size_t *source_column)
{
    const kf_schema *stored = fields->schema;
    if (options->delimiter && stored->count == 1 && kf_get_field_index(stored, name) == SIZE_MAX)
        return kf_fail(env, KF_EUSAGE,
                       "unknown field \"%s\": with the delimiter \"%s\", each row is the one cell "
                       "\"%s\"",
                       name, options->delimiter, stored->fields[0].name);
    return kf_field_map_find(env, fields, name, source_column);
}

static kf_status choose_columns(kf_arena *arena, const kf_schema *stored,
                                const kf_read_options *options, kf_column_selection *selection)
{
    kf_name_value *names = nullptr;
    size_t count = stored->count;
    if (options->columns)
        KF_TRY(kf_split_names(arena, options->columns, 0, &names, &count));
    selection->schema.fields = kf_arena_array(arena, count + 1, sizeof(kf_field));
    selection->source_columns = kf_arena_array(arena, count + 1, sizeof(size_t));
    selection->has_explicit_type = kf_arena_zeroed(arena, count + 1, sizeof(bool));
    if (!selection->schema.fields || !selection->source_columns || !selection->has_explicit_type)
        return KF_ENOMEM;

    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, stored, stored->count));
    const char *path_name = options->source_as;
    for (size_t i = 0; i < count; i++) {
        size_t source_column = i;
        if (names && path_name && strcmp(names[i].name, path_name) == 0 &&
            kf_get_field_index(stored, path_name) == SIZE_MAX) {
            KF_TRY(add_path_field(arena, selection, path_name));
            path_name = nullptr;
            continue;
        }
        if (names)
            KF_TRY(find_column(arena->env, &fields, options, names[i].name, &source_column));
        add_field(selection, stored->fields[source_column], source_column);
    }
    if (path_name && kf_get_field_index(&selection->schema, path_name) != SIZE_MAX)
        return kf_fail(arena->env, KF_EUSAGE,
                       "\a--source-as\a: the input already has a field \"%s\"; choose another name",
                       path_name);
    if (path_name)
        KF_TRY(add_path_field(arena, selection, path_name));
    return names ? kf_check_distinct_names(arena->env, &selection->schema) : KF_OK;
}

static kf_status choose_types(kf_arena *arena, const kf_schema *stored, const char *types,
                              kf_column_selection *selection)
{
    kf_name_value *names;
    size_t count;
    KF_TRY(kf_split_names(arena, types, '=', &names, &count));
    kf_field_map fields;
    KF_TRY(kf_field_map_init(&fields, arena, stored, stored->count));
    kf_type *explicit_types = kf_arena_zeroed(arena, stored->count, sizeof *explicit_types);
    if (!explicit_types)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (!names[i].value)
            return kf_fail(arena->env, KF_EUSAGE, "\a--types\a takes FIELD=TYPE, not \"%s\"",
                           names[i].name);
        size_t source_column;
        KF_TRY(kf_field_map_find(arena->env, &fields, names[i].name, &source_column));
        KF_TRY(kf_parse_type(arena->env, names[i].value, &explicit_types[source_column]));
    }
    for (size_t field = 0; field < selection->schema.count; field++) {
        size_t source_column = selection->source_columns[field];
        if (source_column < stored->count && explicit_types[source_column].kind != KF_UNUSED) {
            selection->schema.fields[field].type = explicit_types[source_column];
            selection->has_explicit_type[field] = true;
        }
    }
    return KF_OK;
}

static size_t count_retained_keys(const kf_schema *stored, const kf_column_selection *selection)
{
    size_t key_count = 0;
    while (key_count < KF_MIN(stored->key_count, selection->schema.count) &&
           selection->source_columns[key_count] == key_count)
        key_count++;
    return KF_MAX(key_count, 1);
}

static kf_status select_from_schema(kf_arena *arena, const kf_schema *stored,
                                    const kf_read_options *options, kf_column_selection *selection)
{
    *selection = (kf_column_selection){.is_partial = options->columns != nullptr};
    KF_TRY(choose_columns(arena, stored, options, selection));
    if (options->types)
        KF_TRY(choose_types(arena, stored, options->types, selection));
    selection->schema.key_count = count_retained_keys(stored, selection);
    return KF_OK;
}

kf_status kf_select_input_fields(kf_arena *arena, const kf_schema *stored, kf_input_files files,
                                 const kf_read_options *options, kf_column_selection *selection)
{
    kf_schema extended;
    KF_TRY(kf_append_directory_fields(arena, files, stored, &extended));
    KF_TRY(select_from_schema(arena, &extended, options, selection));
    selection->missing_as_null = options->missing_as_null;
    selection->directory_values =
        kf_arena_zeroed(arena, selection->schema.count, sizeof(kf_column));
    if (!selection->directory_values)
        return KF_ENOMEM;
    for (size_t i = 0; i < selection->schema.count; i++) {
        if (selection->source_columns[i] < stored->count ||
            selection->source_columns[i] == KF_PATH_FIELD)
            continue;
        KF_TRY(kf_parse_directory_field(arena, files, selection->has_explicit_type[i],
                                        options->missing_as_null, &selection->schema.fields[i],
                                        &selection->directory_values[i]));
        selection->source_columns[i] = KF_PATH_FIELD;
        selection->has_explicit_type[i] = false;
    }
    return KF_OK;
}

static kf_status fail_missing_field(kf_env *env, const char *name, const char *present_path,
                                    const char *absent_path)
{
    return kf_fail(env, KF_EDATA,
                   "%s has a field \"%s\" but %s does not; fill it with \a--missing null\a, or "
                   "name the fields that all the files share with \a--columns\a",
                   present_path, name, absent_path);
}

static kf_status pair_fields(kf_arena *arena, const kf_column_selection *selection,
                             const char *first_path, const kf_schema *stored, const char *path,
                             size_t *source_columns)
{
    kf_env *env = arena->env;
    kf_field_map stored_fields, selected_fields;
    KF_TRY(kf_field_map_init(&stored_fields, arena, stored, stored->count));
    KF_TRY(kf_field_map_init(&selected_fields, arena, &selection->schema, selection->schema.count));
    size_t matched_count = 0;
    for (size_t i = 0; i < selection->schema.count; i++) {
        const char *name = selection->schema.fields[i].name;
        size_t expected_column = source_columns[i] = selection->source_columns[i];
        if (expected_column == KF_PATH_FIELD)
            continue;
        if (expected_column >= stored->count ||
            strcmp(stored->fields[expected_column].name, name) != 0)
            source_columns[i] = kf_field_map_get_index(&stored_fields, name);
        if (source_columns[i] != SIZE_MAX)
            matched_count++;
        else if (selection->missing_as_null)
            source_columns[i] = KF_PATH_FIELD;
        else
            return fail_missing_field(env, name, first_path, path);
    }
    if (selection->is_partial || matched_count == stored->count)
        return KF_OK;
    for (size_t i = 0; i < stored->count; i++) {
        size_t field = kf_field_map_get_index(&selected_fields, stored->fields[i].name);
        if (field == SIZE_MAX || source_columns[field] == KF_PATH_FIELD)
            return fail_missing_field(env, stored->fields[i].name, path, first_path);
    }
    return kf_fail(env, KF_EDATA, "%s has two fields of one name", path);
}

kf_status kf_map_fields(kf_env *env, const kf_column_selection *selection, const char *first_path,
                        const kf_schema *stored, const char *path, size_t *source_columns)
{
    kf_arena arena = {.env = env};
    kf_status status = pair_fields(&arena, selection, first_path, stored, path, source_columns);
    kf_arena_free(&arena);
    return status;
}

kf_status kf_parse_null_options(kf_arena *arena, const kf_schema *stored,
                                const kf_read_options *options, kf_null_option **nulls)
{
    *nulls = kf_arena_array(arena, options->null_count, sizeof **nulls);
    if (!*nulls)
        return KF_ENOMEM;
    for (size_t i = 0; i < options->null_count; i++) {
        char *copy = kf_arena_printf(arena, "%s", options->nulls[i]);
        if (!copy)
            return KF_ENOMEM;
        char *separator = strchr(copy, '=');
        if (!separator)
            return kf_fail(arena->env, KF_EUSAGE,
                           "for HDF5, \a--null\a takes FIELD=VALUE, not \"%s\"", copy);
        *separator = '\0';
        (*nulls)[i] = (kf_null_option){copy, separator + 1};
        size_t index;
        KF_TRY(kf_find_field(arena->env, stored, copy, &index));
    }
    return KF_OK;
}

static kf_status make_path_column(kf_arena *arena, const char *path, size_t rows, kf_column *column)
{
    KF_TRY(kf_column_new(arena, kf_make_scalar_type(KF_STRING), rows, false, column));
    kf_string value = kf_string_of(path, strlen(path)), *values = column->values;
    for (size_t row = 0; row < rows; row++)
        values[row] = value;
    return KF_OK;
}

kf_status kf_make_unstored_column(kf_arena *arena, const kf_column_selection *selection,
                                  size_t field, size_t file_index, const char *path, size_t rows,
                                  kf_column *column)
{
    static const uint32_t first_rows[KF_BATCH_ROWS];
    kf_type type = selection->schema.fields[field].type;
    kf_column values = selection->directory_values[field];
    if (selection->source_columns[field] != KF_PATH_FIELD || kf_is_null(values, file_index))
        return kf_column_new_all_null(arena, type, rows, column);
    if (!values.values)
        return make_path_column(arena, path, rows, column);
    kf_column value = {kf_get_value_pointer(values, kf_type_width(type), file_index), nullptr};
    return kf_column_gather(arena, type, value, first_rows, rows, column);
}
