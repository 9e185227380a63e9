/* Each rank reads the footers of its share of the files. The ranks then exchange their row groups,
 * and the types that represent their files' columns. */
#include "formats/parquet/reader/catalog.h"

#include "comm/collective.h"
#include "data/cast.h"
#include "formats/parquet/reader/column_reader.h"
#include "io/field_union.h"
#include "io/paths.h"

/* A field's type so far, and a file that has it. KF_UNUSED until a file has the field. */
typedef struct type_origin {
    kf_type type;
    uint32_t file_index;
} type_origin;

typedef struct catalog_builder {
    kf_communicator *comm;
    kf_parquet_catalog *catalog;
    kf_arena file_arena;
    type_origin *types; /* for each selected field */
    kf_buffer row_groups, gathered;
} catalog_builder;

kf_status kf_open_catalog_file(kf_arena *arena, const kf_parquet_catalog *catalog,
                               size_t file_index, kf_parquet_file **file, size_t **columns)
{
    const char *path = catalog->paths[file_index];
    size_t field_count = catalog->selection.schema.count;
    KF_TRY(kf_open_parquet_file(arena, path, field_count, file));
    *columns = kf_arena_array(arena, field_count, sizeof **columns);
    if (!*columns)
        return KF_ENOMEM;
    return kf_map_fields(arena->env, &catalog->selection, catalog->paths[0], &(*file)->schema, path,
                         *columns);
}

static kf_status read_file_fields(void *state, size_t file_index, kf_file_fields *fields)
{
    catalog_builder *self = state;
    kf_parquet_file *file;
    kf_arena_reset(&self->file_arena);
    KF_TRY(kf_open_parquet_file(&self->file_arena, self->catalog->paths[file_index], 0, &file));
    fields->schema = &file->schema;
    return KF_OK;
}

static kf_status unify_type(catalog_builder *self, size_t field, type_origin other)
{
    type_origin *current = &self->types[field];
    if (other.type.kind == KF_UNUSED)
        return KF_OK;
    if (current->type.kind == KF_UNUSED) {
        *current = other;
        return KF_OK;
    }
    const kf_parquet_catalog *catalog = self->catalog;
    if (!kf_are_types_compatible(current->type, other.type))
        return kf_fail(self->comm->env, KF_EDATA,
                       "the column \"%s\" is %s in %s but %s in %s; read the files separately, or "
                       "leave it out with \a--columns\a",
                       catalog->selection.schema.fields[field].name,
                       kf_type_name(current->type).text, catalog->paths[current->file_index],
                       kf_type_name(other.type).text, catalog->paths[other.file_index]);
    kf_type common = kf_get_common_type(current->type, other.type);
    if (!kf_is_same_type(common, current->type))
        *current = (type_origin){common, other.file_index};
    return KF_OK;
}

static kf_status add_column(catalog_builder *self, size_t field, const kf_parquet_file *file,
                            size_t file_index, size_t column_index)
{
    const kf_column_selection *selection = &self->catalog->selection;
    const kf_parquet_column *column = &file->metadata.columns[column_index];
    kf_type stored = file->schema.fields[column_index].type;
    if (stored.depth > KF_MAX_LIST_DEPTH)
        return kf_fail_parquet_column(file, column,
                                      "nests more than %d lists; leave it out with \a--columns\a",
                                      KF_MAX_LIST_DEPTH);
    if (!selection->has_explicit_type[field])
        return unify_type(self, field, (type_origin){stored, (uint32_t)file_index});
    kf_type requested = selection->schema.fields[field].type;
    if (!kf_can_read_parquet_column(column, requested))
        return kf_fail(self->comm->env, KF_EUSAGE,
                       "%s: the column \"%s\" is %s, which \a--types\a cannot make %s; convert it "
                       "with `map`",
                       file->library.path, column->name, kf_type_name(stored).text,
                       kf_type_name(requested).text);
    return KF_OK;
}

static kf_status add_file(catalog_builder *self, size_t file_index)
{
    kf_parquet_file *file;
    size_t *columns;
    kf_arena_reset(&self->file_arena);
    KF_TRY(kf_open_catalog_file(&self->file_arena, self->catalog, file_index, &file, &columns));
    for (size_t i = 0; i < self->catalog->selection.schema.count; i++)
        if (columns[i] != KF_PATH_FIELD)
            KF_TRY(add_column(self, i, file, file_index, columns[i]));
    for (size_t i = 0; i < file->metadata.row_group_count; i++) {
        kf_row_group row_group = {(uint32_t)file_index, (uint32_t)i,
                                  .row_count = file->metadata.row_counts[i]};
        if (row_group.row_count > 0)
            KF_TRY(
                kf_buffer_append(self->comm->env, &self->row_groups, &row_group, sizeof row_group));
    }
    return kf_poll_error(self->comm);
}

static kf_status exchange_types(catalog_builder *self)
{
    const kf_schema *schema = &self->catalog->selection.schema;
    size_t size = schema->count * sizeof *self->types;
    KF_TRY(kf_allgather(self->comm, self->types, size, &self->gathered, nullptr));
    memset(self->types, 0, size);
    const type_origin *types = (const type_origin *)self->gathered.data;
    for (size_t i = 0; i < self->gathered.size / sizeof *types; i++)
        KF_TRY(unify_type(self, i % schema->count, types[i]));
    for (size_t i = 0; i < schema->count; i++)
        if (self->types[i].type.kind != KF_UNUSED)
            schema->fields[i].type = self->types[i].type;
    return KF_OK;
}

static kf_status exchange_row_groups(catalog_builder *self, kf_arena *arena)
{
    kf_parquet_catalog *catalog = self->catalog;
    kf_buffer *gathered = &self->gathered;
    KF_TRY(
        kf_allgather(self->comm, self->row_groups.data, self->row_groups.size, gathered, nullptr));
    catalog->row_group_count = gathered->size / sizeof(kf_row_group);
    KF_TRY(kf_buffer_append(arena->env, gathered, &(kf_row_group){}, sizeof(kf_row_group)));
    kf_row_group *row_groups = catalog->row_groups =
        kf_arena_copy(arena, gathered->data, gathered->size);
    if (!row_groups)
        return KF_ENOMEM;
    for (size_t i = 0; i < catalog->row_group_count; i++)
        row_groups[i + 1].first_row = row_groups[i].first_row + row_groups[i].row_count;
    return KF_OK;
}

static kf_status build_catalog(catalog_builder *self, kf_arena *arena, kf_input_files files,
                               const kf_read_options *options)
{
    kf_communicator *comm = self->comm;
    kf_parquet_catalog *catalog = self->catalog;
    catalog->paths = (const char **)kf_arena_array(arena, files.count, sizeof *catalog->paths);
    if (!catalog->paths)
        return KF_ENOMEM;
    for (size_t i = 0; i < files.count; i++)
        if (!(catalog->paths[i] = kf_arena_printf(arena, "%s", files.files[i].path)))
            return KF_ENOMEM;

    size_t first = kf_get_first_file(comm, comm->rank, files);
    size_t end = kf_get_first_file(comm, comm->rank + 1, files);
    kf_schema stored = {.key_count = 1};
    KF_TRY(kf_unite_file_fields(comm, arena, first, options->missing_as_null ? end : KF_MIN(end, 1),
                                read_file_fields, self, &stored, nullptr));
    KF_TRY(kf_select_input_fields(arena, &stored, files, options, &catalog->selection));
    self->types = kf_arena_zeroed(arena, catalog->selection.schema.count, sizeof *self->types);
    if (!self->types)
        return KF_ENOMEM;
    for (size_t i = first; i < end; i++)
        KF_TRY(add_file(self, i));
    KF_TRY(exchange_types(self));
    return exchange_row_groups(self, arena);
}

kf_status kf_build_parquet_catalog(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                                   const kf_read_options *options, kf_parquet_catalog *catalog)
{
    /* All ranks load the module now, concurrently, even those that have no footer to read. */
    kf_parquet_library library;
    KF_TRY(kf_load_parquet_library(comm->env, files.files[0].path, false, &library));
    catalog_builder self = {.comm = comm, .catalog = catalog, .file_arena.env = comm->env};
    kf_status status = build_catalog(&self, arena, files, options);
    kf_arena_free(&self.file_arena);
    kf_buffer_free(comm->env, &self.row_groups);
    kf_buffer_free(comm->env, &self.gathered);
    return status;
}
