/* Finds the table in one file, and maps its columns to the fields being read.
 *
 * Wherever the user must choose, the error message lists the choices. */
#include "formats/hdf5/generic/column_mapping.h"

#include "base/edit_distance.h"
#include "base/number.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/lookup_columns.h"
#include "formats/hdf5/generic/table_discovery.h"
#include "formats/hdf5/native/layout/layout.h"
#include "formats/hdf5/null_sentinel.h"

#include <inttypes.h>
#include <sys/stat.h>

constexpr int MAX_CHOICES = 24;
constexpr int METADATA_CACHE_BYTES = 1 << 20;

/* Appends to *message, which is nullptr after an allocation failure. */
static void append_to_message(kf_arena *arena, const char **message, const char *separator,
                              const char *name)
{
    if (*message)
        *message = kf_arena_printf(arena, "%s%s%s", *message, separator, name);
}

static const char *format_choices(kf_arena *arena, const char *const *paths, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < KF_MIN(count, MAX_CHOICES); i++)
        append_to_message(arena, &text, i ? ", " : "", paths[i]);
    if (count > MAX_CHOICES)
        append_to_message(arena, &text, " and more, ", "which `keyfold inspect` shows");
    return text ? text : "";
}

static kf_status fail_ambiguous_table(kf_arena *arena, const char *path, const char *const *tables,
                                      size_t count)
{
    return kf_fail(arena->env, KF_EUSAGE, "%s holds %zu tables; choose one with \a--table\a: %s",
                   path, count, format_choices(arena, tables, count));
}

/* HDF5 lets this cache grow to 32 MB as measured on disk, which is many times that in memory. */
static kf_status limit_metadata_cache(kf_env *env, const char *path, hid_t file)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    herr_t result = H5Fget_mdc_config(file, &cache);
    cache.set_initial_size = true;
    cache.min_size = cache.initial_size = cache.max_size = METADATA_CACHE_BYTES;
    if (result < 0 || H5Fset_mdc_config(file, &cache) < 0)
        return kf_hdf5_fail(env, KF_EDATA, "cannot read %s", path);
    return KF_OK;
}

static kf_status open_file(kf_arena *arena, const char *path, hid_t *file)
{
    struct stat file_stat;
    bool is_directory = stat(path, &file_stat) == 0 && S_ISDIR(file_stat.st_mode);
    if (!is_directory)
        KF_TRY(kf_hdf5_open(arena, path, file));
    if (is_directory || H5Aexists(*file, KF_VERSION_NAME) > 0)
        return kf_fail(arena->env, KF_EDATA,
                       "keyfold wrote %s, but not the files before it; read them apart and use "
                       "`union`",
                       path);
    return limit_metadata_cache(arena->env, path, *file);
}

kf_status kf_open_table(kf_arena *arena, const kf_file_set_schema *file_set, const char *path,
                        kf_stored_table *table)
{
    *table = (kf_stored_table){.arena = arena,
                               .file_path = path,
                               .path = file_set->table,
                               .has_column_selection = file_set->has_column_selection};
    KF_TRY(open_file(arena, path, &table->file));
    if (!table->path) {
        const char **tables;
        size_t count;
        KF_TRY(kf_list_tables(arena, path, table->file, &tables, &count));
        if (count != 1)
            return count ? fail_ambiguous_table(arena, path, tables, count) : KF_OK;
        table->path = tables[0];
    }
    KF_TRY(file_set->is_grid ? kf_describe_grid(table) : kf_describe_table(table));
    for (size_t i = 0; table->count > 0 && i < file_set->attribute_count; i++)
        KF_TRY(kf_add_attribute_column(table, file_set->attributes[i],
                                       file_set->are_attributes_optional));
    return KF_OK;
}

kf_status kf_check_only_table(const kf_stored_table *table)
{
    const char **tables;
    size_t count;
    if (!table->has_other_tables)
        return KF_OK;
    KF_TRY(kf_list_tables(table->arena, table->file_path, table->file, &tables, &count));
    if (count > 1)
        return fail_ambiguous_table(table->arena, table->file_path, tables, count);
    if (count == 1 && strcmp(tables[0], table->path) != 0)
        return kf_fail(
            table->arena->env, KF_EUSAGE,
            "%s holds the table %s where another file holds %s; choose one with \a--table\a",
            table->file_path, tables[0], table->path);
    return KF_OK;
}

kf_status kf_fail_missing_table(kf_arena *arena, const char *path, size_t file_count,
                                const char *name)
{
    hid_t file;
    const char **tables;
    size_t count;
    const char *others = file_count > 1 ? ", and neither does any other file" : "";
    KF_TRY(kf_hdf5_open(arena, path, &file));
    KF_TRY(kf_list_tables(arena, path, file, &tables, &count));
    if (!name || count == 0)
        return kf_fail(arena->env, KF_EDATA, "%s holds no %s%s%s", path,
                       name ? "table " : "datasets", name ? name : "", others);
    const char *suggestion =
        kf_find_closest_name(name, (const void *)tables, count, sizeof *tables);
    if (suggestion)
        return kf_fail(arena->env, KF_EDATA, "%s holds no table %s%s; did you mean %s?", path, name,
                       others, suggestion);
    return kf_fail(arena->env, KF_EDATA, "%s holds no table %s%s; it has %s", path, name, others,
                   format_choices(arena, tables, count));
}

kf_schema *kf_get_table_schema(const kf_stored_table *table)
{
    kf_schema *schema = kf_schema_new(table->arena, table->count, 1);
    for (size_t i = 0; schema && i < table->count; i++)
        schema->fields[i] = table->columns[i].field;
    return schema;
}

bool kf_has_rows(const kf_stored_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].dataset->rows > 0 || table->columns[i].dataset->is_broken)
            return true;
    return false;
}

kf_status kf_fail_unsupported_column(kf_env *env, const kf_stored_column *column)
{
    return kf_fail(env, KF_EDATA,
                   "%s: cannot read the field \"%s\" of %s: %s; leave it out with \a--columns\a",
                   column->dataset->file_path, column->field.name, column->dataset->path,
                   column->unsupported_reason);
}

static bool is_readable(const kf_stored_column *column)
{
    return column && !column->unsupported_reason && !kf_is_attribute_column(column);
}

static kf_status fail_unequal_lengths(const kf_column_mapping *mapping, size_t count)
{
    kf_arena *arena = mapping->table.arena;
    const char *text = "";
    bool *is_listed = kf_arena_zeroed(arena, count, sizeof *is_listed);
    for (size_t i = 0, lengths = 0; is_listed && i < count && lengths < MAX_CHOICES; i++) {
        if (is_listed[i] || !is_readable(mapping->columns[i]))
            continue;
        uint64_t rows = mapping->columns[i]->dataset->rows;
        for (size_t j = i, names = 0; j < count; j++) {
            if (!is_readable(mapping->columns[j]) || mapping->columns[j]->dataset->rows != rows)
                continue;
            is_listed[j] = true;
            if (names++ < MAX_CHOICES)
                append_to_message(arena, &text,
                                  j > i     ? ","
                                  : lengths ? "; "
                                            : "",
                                  mapping->columns[j]->field.name);
        }
        char row_count_text[48];
        (void)snprintf(row_count_text, sizeof row_count_text, "(%" PRIu64 " row%s)", rows,
                       rows == 1 ? "" : "s");
        append_to_message(arena, &text, " ", row_count_text);
        lengths++;
    }
    return kf_fail(arena->env, KF_EDATA,
                   "%s: the datasets of %s differ in length; choose some with \a--columns\a: %s",
                   mapping->table.file_path, mapping->table.path, text ? text : "");
}

static kf_status count_table_rows(kf_column_mapping *mapping, size_t count)
{
    const kf_stored_column *first = nullptr, *unreadable = nullptr;
    for (size_t i = 0; i < count; i++) {
        const kf_stored_column *column = mapping->columns[i];
        if (!is_readable(column)) {
            unreadable = unreadable || kf_is_attribute_column(column) ? unreadable : column;
            continue;
        }
        first = first ? first : column;
        if (column->dataset->rows != first->dataset->rows)
            return fail_unequal_lengths(mapping, count);
        mapping->chunk_rows = KF_MAX(mapping->chunk_rows, column->dataset->chunk_rows);
    }
    if (!first && unreadable)
        return kf_fail_unsupported_column(mapping->table.arena->env, unreadable);
    mapping->rows = (first ? first : mapping->table.columns)->dataset->rows;
    return KF_OK;
}

/* Adds both a numeric and a text sentinel; the decoder uses the one that matches the column. */
static kf_status add_null_option(kf_arena *arena, kf_stored_column *column, const char *value)
{
    kf_null_sentinel sentinel = {};
    if (column->lookup && column->lookup->source)
        column = column->lookup->source;
    if (column->dictionary && column->dictionary->source)
        column = column->dictionary->source;
    if (kf_parse_sentinel(value, &sentinel.number))
        KF_TRY(kf_add_sentinel(arena, column, sentinel));
    return kf_add_sentinel(arena, column, (kf_null_sentinel){.text = value});
}

kf_status kf_map_file_columns(kf_arena *arena, const kf_file_set_schema *file_set, const char *path,
                              kf_column_mapping *mapping)
{
    const kf_column_selection *selection = &file_set->selection;
    size_t count = selection->schema.count;
    *mapping = (kf_column_mapping){.chunk_rows = 1};
    kf_stored_table *table = &mapping->table;
    KF_TRY(kf_open_table(arena, file_set, path, table));
    if (!kf_has_rows(table))
        return KF_OK;

    const kf_schema *stored = kf_get_table_schema(table);
    size_t *source_columns = kf_arena_array(arena, count, sizeof *source_columns);
    mapping->columns = kf_arena_array(arena, count, sizeof(kf_stored_column *));
    if (!stored || !source_columns || !mapping->columns)
        return KF_ENOMEM;
    KF_TRY(
        kf_map_fields(arena->env, selection, file_set->first_path, stored, path, source_columns));
    for (size_t i = 0; i < count; i++)
        mapping->columns[i] =
            source_columns[i] == KF_PATH_FIELD ? nullptr : &table->columns[source_columns[i]];
    for (size_t i = 0; i < file_set->null_count; i++) {
        size_t index = kf_get_field_index(stored, file_set->nulls[i].field);
        if (index != SIZE_MAX)
            KF_TRY(add_null_option(arena, &table->columns[index], file_set->nulls[i].value));
    }
    return count_table_rows(mapping, count);
}
