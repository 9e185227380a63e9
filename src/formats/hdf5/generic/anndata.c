/* The columns that AnnData stores in more than one dataset.
 *
 * From 0.8 on such a column is a group: `codes` and `categories`, or `values` and `mask`. In 0.7
 * the codes refer to their categories by an attribute, and before that /obs and /var are compounds
 * whose categories lie in /uns. */
#include "formats/hdf5/generic/anndata.h"
#include "base/string_view.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"

kf_status kf_get_anndata_encoding(kf_arena *arena, hid_t group, kf_anndata_encoding *encoding)
{
    const char *type;
    KF_TRY(kf_read_text_attribute(arena, group, "encoding-type", &type));
    *encoding = strcmp(type, "categorical") == 0    ? KF_ANNDATA_CATEGORICAL
                : kf_starts_with(type, "nullable-") ? KF_ANNDATA_NULLABLE
                : strcmp(type, "dataframe") == 0    ? KF_ANNDATA_FRAME
                                                    : KF_ANNDATA_NONE;
    return KF_OK;
}

/* Describes the dataset at `path`, or the values of a nullable array there, as one column. */
static kf_status open_part(const kf_stored_table *table, const char *path, kf_stored_column *part)
{
    kf_stored_table found = {
        .arena = table->arena, .file_path = table->file_path, .path = path, .file = table->file};
    if (!path)
        return KF_ENOMEM;
    kf_h5_generic_dataset *dataset;
    hid_t id = H5Dopen2(table->file, path, H5P_DEFAULT);
    KF_TRY(id < 0 ? kf_open_dataset(&found, "values", &dataset)
                  : kf_adopt_dataset(&found, path, id, &dataset));
    dataset->is_auxiliary = true;
    KF_TRY(kf_add_dataset(&found, dataset, path));
    dataset->closes_when_idle = true;
    kf_release_dataset(dataset);
    if (found.count != 1)
        return kf_fail(table->arena->env, KF_EDATA, "%s: %s is not a plain AnnData array",
                       table->file_path, path);
    *part = found.columns[0];
    return KF_OK;
}

static kf_status attach_categories(const kf_stored_table *table, kf_stored_column *codes,
                                   const char *path)
{
    kf_stored_column categories;
    KF_TRY(open_part(table, path, &categories));
    return kf_attach_categories(table->arena, codes, &categories);
}

kf_status kf_complete_anndata_column(kf_stored_table *table, const char *group_name,
                                     kf_anndata_encoding encoding)
{
    kf_arena *arena = table->arena;
    kf_stored_column *column = &table->columns[table->count - 1], mask;
    const char *group = kf_join_member_path(arena, table->path, group_name);
    if (!group)
        return KF_ENOMEM;
    if (encoding == KF_ANNDATA_CATEGORICAL) {
        KF_TRY(attach_categories(table, column, kf_join_member_path(arena, group, "categories")));
    } else {
        KF_TRY(open_part(table, kf_join_member_path(arena, group, "mask"), &mask));
        if (!kf_is_same_type(mask.field.type, kf_make_scalar_type(KF_BOOL)) || column->count != 1 ||
            mask.dataset->rows != column->dataset->rows)
            column->unsupported_reason = "its AnnData mask is not one boolean for each value";
        if (!(column->mask = kf_arena_copy(arena, &mask, sizeof mask)))
            return KF_ENOMEM;
    }
    kf_resolve_column_type(column);
    return KF_OK;
}

static kf_status find_referenced_categories(kf_arena *arena, const kf_h5_generic_dataset *codes,
                                            const char **path)
{
    hid_t attribute = kf_hdf5_defer_close(arena, H5Aopen(codes->id, "categories", H5P_DEFAULT));
    if (H5Tget_class(kf_hdf5_defer_close(arena, H5Aget_type(attribute))) != H5T_REFERENCE ||
        H5Sget_simple_extent_npoints(kf_hdf5_defer_close(arena, H5Aget_space(attribute))) != 1)
        return KF_OK;
    /* To resolve the reference to a name, HDF5 would search the whole file. */
    const char *name = strrchr(codes->path, '/');
    *path =
        kf_arena_printf(arena, "%.*s/__categories%s", (int)(name - codes->path), codes->path, name);
    return *path ? KF_OK : KF_ENOMEM;
}

kf_status kf_apply_legacy_categories(const kf_stored_table *table, kf_stored_column *column)
{
    const kf_h5_generic_dataset *codes = column->dataset;
    const char *path = nullptr;
    if (codes->is_auxiliary || !kf_is_signed(column->kind) || column->dictionary)
        return KF_OK;
    if (H5Tget_class(codes->type) != H5T_COMPOUND) {
        if (codes->has_attributes && H5Aexists(codes->id, "categories") > 0)
            KF_TRY(find_referenced_categories(table->arena, codes, &path));
    } else if (strcmp(codes->path, "/obs") == 0 || strcmp(codes->path, "/var") == 0) {
        if (!(path = kf_arena_printf(table->arena, "/uns/%s_categories", column->field.name)))
            return KF_ENOMEM;
    }
    if (!path || H5Lexists(table->file, path, H5P_DEFAULT) <= 0)
        return KF_OK;
    return attach_categories(table, column, path);
}
