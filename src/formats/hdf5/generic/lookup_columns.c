#include "formats/hdf5/generic/lookup_columns.h"

#include "data/cast.h"
#include "formats/hdf5/generic/attributes.h"
#include "formats/hdf5/generic/cf_conventions.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/grid.h"
#include "formats/hdf5/generic/decode.h"
#include "formats/hdf5/generic/table_discovery.h"

#include <limits.h>

/* `rows` is the dataset that gives the table's row count. */
static kf_status add_lookup_column(kf_stored_table *table, const char *name,
                                   kf_h5_generic_dataset *rows, kf_column_lookup lookup)
{
    kf_stored_column column = {.field.name = name, .kind = KF_INT64, .count = 1};
    if (lookup.source) {
        column = *lookup.source;
        column.field.name = lookup.source->field.name = name;
        if (!(lookup.source = kf_arena_copy(table->arena, lookup.source, sizeof column)))
            return KF_ENOMEM;
    }
    column.dataset = rows;
    column.lookup = kf_arena_copy(table->arena, &lookup, sizeof lookup);
    if (!name || !column.lookup)
        return KF_ENOMEM;
    KF_TRY(kf_add_column(table, &column));
    if (lookup.source)
        table->columns[table->count - 1].field.type = lookup.source->field.type;
    return KF_OK;
}

/* Sets references[axis] for each axis that has a dimension scale, to its first, and leaves the
 * others. */
static kf_status read_scale_references(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                       hobj_ref_t *references)
{
    if (H5Aexists(dataset->id, "DIMENSION_LIST") <= 0)
        return KF_OK;
    hvl_t lists[H5S_MAX_RANK] = {};
    hid_t attribute =
        kf_hdf5_defer_close(arena, H5Aopen(dataset->id, "DIMENSION_LIST", H5P_DEFAULT));
    hid_t space = kf_hdf5_defer_close(arena, H5Aget_space(attribute));
    hid_t type = kf_hdf5_defer_close(arena, H5Tvlen_create(H5T_STD_REF_OBJ));
    if (H5Sget_simple_extent_npoints(space) != dataset->rank || H5Aread(attribute, type, lists) < 0)
        return kf_hdf5_fail(arena->env, KF_EDATA, "%s: cannot read the dimension scales of %s",
                            dataset->file_path, dataset->path);
    for (int axis = 0; axis < dataset->rank; axis++) {
        if (lists[axis].len > 0)
            memcpy(&references[axis], lists[axis].p, sizeof *references);
        H5free_memory(lists[axis].p);
    }
    return KF_OK;
}

static kf_status open_scale(kf_stored_table *table, const kf_h5_generic_dataset *cells,
                            hobj_ref_t reference, kf_h5_generic_dataset **scale)
{
    KF_TRY(kf_adopt_dataset(table, cells->path,
                            H5Rdereference2(cells->id, H5P_DEFAULT, H5R_OBJECT, &reference),
                            scale));
    char path[PATH_MAX];
    if (H5Iget_name((*scale)->id, path, sizeof path) <= 0)
        return kf_hdf5_fail(table->arena->env, KF_EDATA, "%s: a dimension scale of %s has no name",
                            cells->file_path, cells->path);
    (*scale)->path = kf_arena_printf(table->arena, "%s", path);
    return (*scale)->path ? KF_OK : KF_ENOMEM;
}

/* A dimension may occur twice, as in a covariance matrix. */
static const char *make_axis_name(const kf_stored_table *table, const char *name, int axis)
{
    bool is_taken = strcmp(strrchr(table->path, '/') + 1, name) == 0;
    for (size_t i = 0; i < table->count; i++)
        is_taken |= strcmp(table->columns[i].field.name, name) == 0;
    return is_taken ? kf_arena_printf(table->arena, "%s_%d", name, axis) : name;
}

static kf_status add_axis_column(kf_stored_table *table, kf_h5_generic_dataset *cells, int axis,
                                 hobj_ref_t reference)
{
    kf_column_lookup lookup = {.axis = axis};
    if (!reference)
        return add_lookup_column(table, kf_arena_printf(table->arena, "dim_%d", axis), cells,
                                 lookup);
    kf_h5_generic_dataset *scale;
    bool is_dimension_only;
    KF_TRY(open_scale(table, cells, reference, &scale));
    KF_TRY(kf_is_dimension_only(table->arena, scale, &is_dimension_only));
    const char *name = strrchr(scale->path, '/') + 1;
    if (!is_dimension_only) {
        kf_stored_table scale_table = *table;
        scale_table.count = scale_table.capacity = 0;
        KF_TRY(kf_add_dataset(&scale_table, scale, name));
        if (scale_table.count != 1 || !kf_is_scalar(scale_table.columns->field.type) ||
            scale->rows < cells->extent[axis])
            return kf_fail(
                table->arena->env, KF_EDATA,
                "%s: the coordinate %s does not have one value for each index on axis %d of %s",
                cells->file_path, scale->path, axis, cells->path);
        lookup.source = scale_table.columns;
    }
    return add_lookup_column(table, make_axis_name(table, name, axis), cells, lookup);
}

kf_status kf_describe_grid(kf_stored_table *table)
{
    KF_TRY(kf_describe_table(table));
    if (table->count == 0)
        return KF_OK;
    kf_h5_generic_dataset *stored = table->columns->dataset, *cells;
    if (strcmp(stored->path, table->path) != 0)
        return kf_fail(table->arena->env, KF_EUSAGE,
                       "%s: \a--coordinates\a reads one dataset, but %s is a group; name one with "
                       "\a--table\a, such as %s",
                       table->file_path, table->path, stored->path);
    hobj_ref_t references[H5S_MAX_RANK] = {};
    KF_TRY(kf_flatten_dataset(table->arena, stored, &cells));
    KF_TRY(read_scale_references(table->arena, stored, references));
    table->count = 0;
    for (int axis = 0; axis < stored->rank; axis++)
        KF_TRY(add_axis_column(table, cells, axis, references[axis]));
    return kf_add_dataset(
        table, cells,
        H5Tget_class(cells->type) == H5T_COMPOUND ? "" : strrchr(table->path, '/') + 1);
}

kf_status kf_add_attribute_column(kf_stored_table *table, const char *option, bool is_optional)
{
    kf_arena *arena = table->arena;
    const char *path = strchr(option, '=');
    if (!path || path == option || path[1] != '/' || !strrchr(path, '/')[1])
        return kf_fail(arena->env, KF_EUSAGE,
                       "\a--attribute\a takes FIELD=/OBJECT/NAME, or FIELD=/NAME for the root "
                       "group's, not \"%s\"",
                       option);
    const char *field = kf_arena_copy_string(arena, option, (size_t)(path++ - option));
    const char *name = strrchr(path, '/') + 1;
    const char *object_path =
        kf_arena_copy_string(arena, path, KF_MAX((size_t)(name - path) - 1, 1));
    if (!field || !object_path)
        return KF_ENOMEM;
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->columns[i].field.name, field) == 0)
            return kf_fail(
                arena->env, KF_EUSAGE,
                "\a--attribute\a: the input already has a field \"%s\"; choose another name",
                field);
    if (H5Aexists_by_name(table->file, object_path, name, H5P_DEFAULT) <= 0)
        return is_optional ? KF_OK
                           : kf_fail(arena->env, KF_EDATA,
                                     "%s has no attribute %s; `keyfold inspect` lists them, and "
                                     "\a--missing null\a fills one that only some files have",
                                     table->file_path, path);
    kf_stored_column source;
    kf_column_lookup lookup = {.axis = -1, .source = &source};
    KF_TRY(kf_read_attribute(arena, table->file_path, table->file, object_path, name, &source,
                             &lookup.attribute));
    if (source.unsupported_reason)
        return kf_fail(arena->env, KF_EDATA, "%s: cannot read the attribute %s: %s",
                       table->file_path, path, source.unsupported_reason);
    return add_lookup_column(table, field, table->columns->dataset, lookup);
}

kf_status kf_load_lookup_values(kf_arena *arena, const kf_stored_column *column, kf_type type)
{
    kf_column_lookup *lookup = column->lookup;
    const kf_stored_column *source = lookup->source;
    if (!source && kf_is_time(type.kind))
        return kf_fail(arena->env, KF_EDATA,
                       "%s: the dimension \"%s\" has no coordinate to decode as a time",
                       column->dataset->file_path, column->field.name);
    if (!source)
        return KF_OK;
    if (lookup->axis < 0)
        return kf_decode_column(arena, source, lookup->attribute, 0, 1, type, &lookup->values);
    KF_TRY(kf_load_column_as(arena, source, type, &lookup->values));
    if (!memchr(lookup->values.nulls, true, source->dataset->rows))
        lookup->values.nulls = nullptr;
    return KF_OK;
}

kf_status kf_look_up_column(kf_arena *arena, const kf_stored_column *column, uint64_t first,
                            size_t count, kf_type type, kf_column *result)
{
    const kf_column_lookup *lookup = column->lookup;
    uint32_t offsets[KF_BATCH_ROWS];
    uint64_t base = 0;
    if (lookup->axis < 0)
        memset(offsets, 0, count * sizeof *offsets);
    else
        kf_get_axis_indices(column->dataset, lookup->axis, first, count, &base, offsets);
    if (lookup->source)
        return kf_column_gather(arena, type,
                                kf_column_slice(lookup->values, kf_type_width(type), base), offsets,
                                count, result);
    KF_TRY(kf_column_new(arena, column->field.type, count, false, result));
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)result->values)[i] = base + offsets[i];
    return kf_cast_column(arena, &column->field, *result, count, type, result, nullptr);
}
