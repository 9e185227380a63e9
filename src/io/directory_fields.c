#include "io/directory_fields.h"

#include "base/provenance.h"
#include "base/utf8.h"
#include "io/cells/columns.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

constexpr int TEXT_PADDING = 64; /* the column parsers load whole vectors around a cell */

/* Iterates over the levels of a file's path that lie below the directory that is read. */
typedef struct level_iterator {
    const char *next;
    int remaining_count;
    kf_string_view name, value; /* of the current level, still percent-encoded */
} level_iterator;

static level_iterator begin_levels(const kf_input_file *file)
{
    const char *start = file->path + strlen(file->path);
    for (int slash_count = 0; start > file->path; start--)
        if (start[-1] == '/' && ++slash_count >= file->depth)
            break;
    return (level_iterator){.next = start, .remaining_count = file->depth - !file->is_directory};
}

/* Moves to the next level of the form name=value; false if there is none. */
static bool advance_level(level_iterator *level)
{
    while (level->remaining_count-- > 0) {
        const char *text = level->next;
        size_t size = strcspn(text, "/"), name_size = strcspn(text, "=/");
        level->next += size + 1;
        if (name_size > 0 && name_size < size) {
            level->name = (kf_string_view){text, name_size};
            level->value = (kf_string_view){text + name_size + 1, size - name_size - 1};
            return true;
        }
    }
    return false;
}

/* Writes at most encoded.size bytes, and returns their number. An invalid escape stays as it is. */
static size_t decode_percent_escapes(kf_string_view encoded, char *decoded)
{
    size_t size = 0;
    for (const char *at = encoded.data, *end = at + encoded.size; at < end;) {
        bool is_escape = *at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) &&
                         isxdigit((unsigned char)at[2]);
        decoded[size++] = is_escape ? (char)strtoul((char[]){at[1], at[2], 0}, nullptr, 16) : *at;
        at += is_escape ? 3 : 1;
    }
    return size;
}

static void decode_level_name(const level_iterator *level, char name[static NAME_MAX + 1])
{
    kf_string_view encoded = {level->name.data, KF_MIN(level->name.size, NAME_MAX)};
    name[decode_percent_escapes(encoded, name)] = '\0';
}

static kf_status append_field(kf_arena *arena, kf_schema *schema, const char *name)
{
    kf_field *fields = kf_arena_array(arena, schema->count + 1, sizeof *fields);
    const char *copy = kf_arena_copy_string(arena, name, strlen(name));
    if (!fields || !copy)
        return KF_ENOMEM;
    schema->fields = memcpy(fields, schema->fields, schema->count * sizeof *fields);
    fields[schema->count++] = (kf_field){.name = copy, .type = kf_make_scalar_type(KF_STRING)};
    return KF_OK;
}

kf_status kf_append_directory_fields(kf_arena *arena, kf_input_files files, const kf_schema *stored,
                                     kf_schema *extended)
{
    *extended = *stored;
    for (size_t i = 0; i < files.count; i++) {
        for (level_iterator level = begin_levels(&files.files[i]); advance_level(&level);) {
            char name[NAME_MAX + 1];
            decode_level_name(&level, name);
            if (kf_get_field_index(extended, name) == SIZE_MAX)
                KF_TRY(append_field(arena, extended, name));
        }
    }
    return KF_OK;
}

/* Sets value->text to nullptr if the file has no such level. */
static kf_status find_level_value(kf_env *env, const kf_input_file *file, const char *field_name,
                                  kf_string_view *value)
{
    *value = (kf_string_view){};
    for (level_iterator level = begin_levels(file); advance_level(&level);) {
        char name[NAME_MAX + 1];
        decode_level_name(&level, name);
        if (strcmp(name, field_name) != 0)
            continue;
        if (value->data)
            return kf_fail(env, KF_EDATA, "%s has two directories for the field \"%s\"", file->path,
                           field_name);
        *value = level.value;
    }
    return KF_OK;
}

/* A cell for each file, with the decoded value; empty for a null. */
static kf_status collect_cells(kf_arena *arena, kf_input_files files, const char *field_name,
                               bool missing_as_null, kf_cells *cells)
{
    static const kf_dialect dialect = {.decimal_separator = '.'};
    kf_string_view *values = kf_arena_array(arena, files.count, sizeof *values);
    uint32_t *offsets = kf_arena_array(arena, files.count, 2 * sizeof *offsets);
    if (!values || !offsets)
        return KF_ENOMEM;
    size_t capacity = 2 * (size_t)TEXT_PADDING;
    for (size_t i = 0; i < files.count; i++) {
        KF_TRY(find_level_value(arena->env, &files.files[i], field_name, &values[i]));
        if (!values[i].data && !missing_as_null)
            return kf_fail(arena->env, KF_EDATA,
                           "%s is in no directory %s=VALUE, but other files are; give \a--missing "
                           "null\a, or leave the field out with \a--columns\a",
                           files.files[i].path, field_name);
        capacity += values[i].size + 1;
    }
    *cells = (kf_cells){.dialect = &dialect,
                        .text = kf_arena_zeroed(arena, capacity, 1),
                        .spans = {offsets, offsets + files.count},
                        .stride = 1,
                        .count = files.count};
    if (!cells->text)
        return KF_ENOMEM;
    size_t offset = TEXT_PADDING;
    for (size_t i = 0; i < files.count; i++) {
        bool is_null = !values[i].data || kf_cell_equals(values[i], "__HIVE_DEFAULT_PARTITION__");
        size_t size = is_null ? 0 : decode_percent_escapes(values[i], cells->text + offset);
        if (kf_find_invalid_utf8(cells->text + offset, size) < size)
            return kf_fail(arena->env, KF_EDATA, "%s: the value of \"%s\" is not UTF-8",
                           files.files[i].path, field_name);
        cells->spans.before[i] = (uint32_t)offset - 1;
        cells->spans.ends[i] = (uint32_t)(offset + size);
        offset += size + 1;
    }
    return KF_OK;
}

static kf_kind infer_kind(const kf_cells *cells)
{
    unsigned type_flags = 0;
    for (size_t i = 0; i < cells->count; i++)
        type_flags |= kf_parse_cell(kf_get_cell(cells, i), '.', false, &(kf_parsed_number){});
    return kf_infer_kind(type_flags);
}

/* Values that are mostly numbers would sort as text, with "9" above "120". Numbers of one length,
 * such as month=01, sort alike either way. */
static kf_status reject_numeric_uses(kf_arena *arena, kf_input_files files, const kf_cells *cells,
                                     kf_field *field)
{
    size_t number_count = 0, word_count = 0, odd_index = SIZE_MAX;
    size_t min_size = SIZE_MAX, max_size = 0;
    for (size_t i = 0; i < cells->count; i++) {
        kf_string_view cell = kf_get_cell(cells, i);
        unsigned type_flags = kf_parse_cell(cell, '.', false, &(kf_parsed_number){});
        word_count += (type_flags & KF_CELL_HAS_TEXT) != 0;
        if (type_flags & (KF_CELL_HAS_TEXT | KF_CELL_HAS_LEADING_ZERO))
            odd_index = KF_MIN(odd_index, i);
        if (type_flags & KF_CELL_HAS_NUMBER) {
            number_count++;
            min_size = KF_MIN(min_size, cell.size);
            max_size = KF_MAX(max_size, cell.size);
        }
    }
    if (number_count <= word_count || odd_index == SIZE_MAX)
        return KF_OK;
    const char *reason =
        kf_arena_printf(arena,
                        "field \"%s\": it is mostly numbers, but is read as text because of the "
                        "directory of %s; give \a--types %s=float64\a to read numbers, and leave "
                        "out any directory that is not one; \a--types %s=string\a keeps it as text",
                        field->name, files.files[odd_index].path, field->name, field->name);
    if (!reason)
        return KF_ENOMEM;
    unsigned uses = KF_USE_COMPUTE | (word_count > 0 ? KF_USE_PLUS : 0) |
                    (word_count > 0 || min_size != max_size ? KF_USE_ORDER : 0);
    KF_TRY(kf_create_provenance(arena->env, &field->provenance));
    return kf_resolve_provenance(arena->env, field->provenance, uses, reason);
}

/* version=1.1 and version=1.10 must not merge into one key. Equal values of different lengths are
 * found among the files where the text changes, which are few. */
static kf_status check_floats_distinct(kf_arena *arena, kf_input_files files, const char *name,
                                       const kf_cells *cells, kf_column values)
{
    const double *numbers = values.values;
    size_t *distinct = kf_arena_array(arena, files.count, sizeof *distinct), distinct_count = 0;
    if (!distinct)
        return KF_ENOMEM;
    for (size_t i = 0; i < files.count; i++) {
        if (kf_is_null(values, i))
            continue;
        size_t j = distinct_count;
        while (j > 0 && numbers[distinct[j - 1]] != numbers[i])
            j--;
        if (j == 0)
            distinct[distinct_count++] = i;
        else if (kf_get_cell(cells, distinct[j - 1]).size != kf_get_cell(cells, i).size)
            return kf_fail(
                arena->env, KF_EDATA,
                "%s and %s spell the same number differently; give \a--types %s=string\a to keep "
                "them apart, or \a--types %s=float64\a to merge them",
                files.files[distinct[j - 1]].path, files.files[i].path, name, name);
    }
    return KF_OK;
}

/* The column parsers take at most a batch of rows. */
static kf_status parse_cells(kf_arena *arena, kf_input_files files, const kf_field *field,
                             const kf_cells *cells, kf_column *values)
{
    size_t width = kf_type_width(field->type);
    KF_TRY(kf_column_new(arena, field->type, files.count, true, values));
    for (size_t first = 0; first < files.count; first += KF_BATCH_ROWS) {
        kf_cells slice = *cells;
        slice.spans = (kf_spans){cells->spans.before + first, cells->spans.ends + first};
        size_t mismatch = slice.count = KF_MIN(files.count - first, KF_BATCH_ROWS);
        kf_column parsed;
        KF_TRY(kf_is_text(field->type.kind)
                   ? kf_parse_strings(arena, &slice, &parsed)
                   : kf_parse_typed_column(arena, &slice, field->type.kind, &(kf_type_flags){},
                                           &parsed, &mismatch));
        if (mismatch < slice.count)
            return kf_fail(
                arena->env, KF_EDATA, "%s: the value of \"%s\" is not %s; change \a--types\a",
                files.files[first + mismatch].path, field->name, kf_type_name(field->type).text);
        memcpy(kf_get_value_pointer(*values, width, first), parsed.values, slice.count * width);
        if (parsed.nulls)
            memcpy(values->nulls + first, parsed.nulls, slice.count);
    }
    return KF_OK;
}

kf_status kf_parse_directory_field(kf_arena *arena, kf_input_files files, bool is_typed,
                                   bool missing_as_null, kf_field *field, kf_column *values)
{
    if (!kf_is_scalar(field->type) || field->type.kind == KF_UNUSED)
        return kf_fail(
            arena->env, KF_EUSAGE,
            "\a--types\a: \"%s\" cannot be %s, as a directory's name holds a single value",
            field->name, kf_type_name(field->type).text);
    kf_cells cells;
    KF_TRY(collect_cells(arena, files, field->name, missing_as_null, &cells));
    if (!is_typed)
        field->type = kf_make_scalar_type(infer_kind(&cells));
    KF_TRY(parse_cells(arena, files, field, &cells, values));
    if (!is_typed && field->type.kind == KF_STRING)
        return reject_numeric_uses(arena, files, &cells, field);
    return !is_typed && field->type.kind == KF_FLOAT64
               ? check_floats_distinct(arena, files, field->name, &cells, *values)
               : KF_OK;
}
