/* Finds the tables of a file.
 *
 * A table is one dataset, or the datasets of one group. A scalar among longer datasets is metadata,
 * not a column. A compound is a separate table unless a non-compound dataset in its group has the
 * same length. */
#include "formats/hdf5/generic/table_discovery.h"
#include "base/string_view.h"
#include "formats/hdf5/generic/anndata.h"
#include "formats/hdf5/generic/cf_conventions.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/pandas.h"

constexpr int MAX_OPEN_DATASETS = 256;

typedef struct group_member {
    const char *name;
    kf_h5_generic_dataset *dataset;
    bool is_compound;
    bool is_column;
    kf_anndata_encoding encoding; /* of the group that `dataset` lies in, if that is the member */
    struct group_member *next;
} group_member;

typedef struct member_list {
    kf_stored_table *table;
    group_member *first, **last;
    bool has_rows;         /* some dataset is not a scalar */
    bool is_frame;         /* the group is an AnnData dataframe */
    bool has_non_compound; /* some column is not a compound */
    size_t count, column_count;
    kf_status status;
} member_list;

/* A dangling link may have been a column, so it becomes one that cannot be read. */
static kf_status make_broken_dataset(kf_stored_table *table, const char *path,
                                     kf_h5_generic_dataset **dataset)
{
    kf_h5_generic_dataset broken = {.file_path = table->file_path,
                                    .path = path,
                                    .is_broken = true,
                                    .rank = 1,
                                    .chunk_rows = 1,
                                    .unsupported_reason =
                                        "it is damaged, or links to something that is missing"};
    *dataset = kf_arena_copy(table->arena, &broken, sizeof broken);
    return *dataset ? KF_OK : KF_ENOMEM;
}

/* Closes `object`, and opens its main dataset if it is an AnnData column. Another group in a
 * dataframe is a column that cannot be read. Otherwise entry->dataset stays nullptr. */
static kf_status open_group_member(member_list *list, group_member *entry, const char *path,
                                   hid_t object)
{
    kf_stored_table *table = list->table;
    kf_status status = kf_get_anndata_encoding(table->arena, object, &entry->encoding);
    H5Oclose(object);
    KF_TRY(status);
    if (entry->encoding >= KF_ANNDATA_CATEGORICAL) {
        path = kf_join_member_path(table->arena, path,
                                   entry->encoding == KF_ANNDATA_CATEGORICAL ? "codes" : "values");
        if (!path)
            return KF_ENOMEM;
        hid_t id = H5Dopen2(table->file, path, H5P_DEFAULT);
        if (id >= 0)
            return kf_adopt_dataset(table, path, id, &entry->dataset);
        entry->encoding = KF_ANNDATA_NONE;
        return make_broken_dataset(table, path, &entry->dataset);
    }
    table->has_other_tables = true;
    if (!list->is_frame || strcmp(entry->name, "__categories") == 0)
        return KF_OK;
    KF_TRY(make_broken_dataset(table, path, &entry->dataset));
    entry->dataset->unsupported_reason =
        "it is a group, in an AnnData encoding that keyfold does not know";
    return KF_OK;
}

static kf_status add_member(member_list *list, hid_t group, const char *name)
{
    kf_stored_table *table = list->table;
    group_member *entry = kf_arena_zeroed(table->arena, 1, sizeof *entry);
    const char *path = kf_join_member_path(table->arena, table->path, name);
    if (!entry || !path)
        return KF_ENOMEM;
    entry->name = strrchr(path, '/') + 1;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object >= 0 && H5Iget_type(object) != H5I_DATASET)
        KF_TRY(open_group_member(list, entry, path, object));
    else
        KF_TRY(object < 0 ? make_broken_dataset(table, path, &entry->dataset)
                          : kf_adopt_dataset(table, path, object, &entry->dataset));
    if (!entry->dataset)
        return KF_OK;
    bool is_dimension_only;
    KF_TRY(kf_is_dimension_only(table->arena, entry->dataset, &is_dimension_only));
    entry->dataset->closes_when_idle =
        !entry->dataset->is_broken && ++list->count > MAX_OPEN_DATASETS;
    kf_release_dataset(entry->dataset);
    if (is_dimension_only)
        return KF_OK;
    entry->is_compound =
        !entry->dataset->is_broken && H5Tget_class(entry->dataset->type) == H5T_COMPOUND;
    list->has_rows |= !entry->dataset->is_scalar;
    *list->last = entry;
    list->last = &entry->next;
    return KF_OK;
}

static herr_t visit_member(hid_t group, const char *name, const H5L_info_t *, void *state)
{
    member_list *list = state;
    list->status = add_member(list, group, name);
    return list->status != KF_OK;
}

static bool has_non_compound_of_length(const member_list *list, uint64_t rows)
{
    for (const group_member *entry = list->first; entry; entry = entry->next)
        if (entry->is_column && !entry->is_compound && entry->dataset->rows == rows)
            return true;
    return false;
}

static bool has_matlab_vector(const member_list *list, int row_axis, uint64_t rows)
{
    for (const group_member *entry = list->first; entry; entry = entry->next) {
        const kf_h5_generic_dataset *dataset = entry->dataset;
        if (dataset->is_matlab && !dataset->is_scalar && !dataset->unsupported_reason &&
            !dataset->is_matlab_matrix && dataset->row_axis == row_axis && dataset->rows == rows)
            return true;
    }
    return false;
}

/* Beside 1×N vectors, an M×N matrix has a record in each column. */
static void align_matlab_matrices(const member_list *list)
{
    for (const group_member *entry = list->first; entry; entry = entry->next) {
        kf_h5_generic_dataset *dataset = entry->dataset;
        if (dataset->is_matlab_matrix && has_matlab_vector(list, 0, dataset->extent[0]) &&
            !has_matlab_vector(list, 1, dataset->extent[1]))
            kf_reset_row_axis(dataset);
    }
}

static void choose_members(member_list *list)
{
    align_matlab_matrices(list);
    for (group_member *entry = list->first; entry; entry = entry->next) {
        entry->is_column = !entry->dataset->is_scalar || !list->has_rows;
        list->has_non_compound |= entry->is_column && !entry->is_compound;
    }
    for (group_member *entry = list->first; entry; entry = entry->next) {
        if (entry->is_column && entry->is_compound && list->has_non_compound)
            entry->is_column = has_non_compound_of_length(list, entry->dataset->rows);
        list->table->has_other_tables |= entry->is_compound;
        list->column_count += entry->is_column;
    }
}

/* Lists the members in creation order if the group tracks it, otherwise by name. */
static kf_status find_members(kf_stored_table *table, hid_t group, member_list *list)
{
    *list = (member_list){.table = table, .last = &list->first};
    kf_anndata_encoding encoding;
    KF_TRY(kf_get_anndata_encoding(table->arena, group, &encoding));
    list->is_frame = encoding == KF_ANNDATA_FRAME;
    unsigned order = 0;
    hid_t creation_properties = kf_hdf5_defer_close(table->arena, H5Gget_create_plist(group));
    if (creation_properties < 0 || H5Pget_link_creation_order(creation_properties, &order) < 0 ||
        H5Literate(group, order & H5P_CRT_ORDER_TRACKED ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                   H5_ITER_INC, nullptr, visit_member, list) < 0)
        return kf_hdf5_fail(table->arena->env, KF_EDATA, "%s: cannot list %s", table->file_path,
                            table->path);
    choose_members(list);
    return list->status;
}

static bool is_pandas(hid_t file, const char *path)
{
    return H5Aexists_by_name(file, path, "pandas_type", H5P_DEFAULT) > 0;
}

static kf_status describe_group(kf_stored_table *table, hid_t group)
{
    if (is_pandas(group, ".")) {
        table->has_other_tables = true;
        return kf_add_pandas_columns(table, group);
    }
    member_list list;
    KF_TRY(find_members(table, group, &list));
    for (const group_member *entry = list.first; entry; entry = entry->next) {
        bool is_only_column = entry->is_compound && list.column_count == 1;
        if (!entry->is_column)
            continue;
        if (entry->dataset->has_attributes || table->is_netcdf) /* all else is known already */
            KF_TRY(kf_acquire_dataset(table->arena->env, entry->dataset));
        KF_TRY(kf_add_dataset(table, entry->dataset, is_only_column ? "" : entry->name));
        if (entry->encoding >= KF_ANNDATA_CATEGORICAL && !entry->is_compound)
            KF_TRY(kf_complete_anndata_column(table, entry->name, entry->encoding));
        kf_release_dataset(entry->dataset);
    }
    return KF_OK;
}

/* H5Lexists() fails, as for a damaged file, if a group on the way is missing. */
static kf_status find_link(const kf_stored_table *table, bool *exists)
{
    size_t size = strlen(table->path);
    char *path = kf_arena_copy_string(table->arena, table->path, size);
    if (!path)
        return KF_ENOMEM;
    htri_t found = 1;
    for (size_t end = 2; found > 0 && end <= size; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        path[end] = '\0';
        found = H5Lexists(table->file, path, H5P_DEFAULT);
        path[end] = table->path[end];
    }
    *exists = found > 0;
    return found < 0 ? kf_hdf5_fail(table->arena->env, KF_EDATA, "%s: cannot look up %s",
                                    table->file_path, table->path)
                     : KF_OK;
}

kf_status kf_describe_table(kf_stored_table *table)
{
    bool exists;
    KF_TRY(find_link(table, &exists));
    table->has_other_tables = strcmp(table->path, "/") != 0;
    if (!exists)
        return KF_OK;
    table->is_netcdf = kf_is_netcdf_file(table);
    hid_t object = H5Oopen(table->file, table->path, H5P_DEFAULT);
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET) {
        kf_h5_generic_dataset *dataset;
        KF_TRY(kf_adopt_dataset(table, table->path, object, &dataset));
        bool has_names =
            H5Tget_class(dataset->type) == H5T_COMPOUND && !dataset->unsupported_reason;
        return kf_add_dataset(table, dataset, has_names ? "" : strrchr(table->path, '/') + 1);
    }
    if (kf_hdf5_defer_close(table->arena, object) < 0)
        return kf_hdf5_fail(table->arena->env, KF_EDATA, "%s: cannot open %s", table->file_path,
                            table->path);
    return H5Iget_type(object) == H5I_GROUP ? describe_group(table, object) : KF_OK;
}

typedef struct table_search {
    kf_arena *arena;
    kf_arena group_arena; /* so that one group's datasets are open at a time */
    const char *file_path;
    hid_t file;
    kf_buffer found[2]; /* paths of groups that have only scalars, and of the other tables */
    kf_status status;
} table_search;

static kf_status record_table(table_search *state, const char *path, bool has_rows)
{
    const char *copy = kf_arena_copy_string(state->arena, path, strlen(path));
    if (!copy)
        return KF_ENOMEM;
    return kf_buffer_append(state->arena->env, &state->found[has_rows], &copy, sizeof copy);
}

/* PyTables' indexes, the categories of pandas and AnnData, and the contents of MATLAB's cells. */
static bool is_internal_group(hid_t file, char *path)
{
    if (kf_starts_with(path, "/#refs#") || kf_starts_with(path, "/#subsystem#") ||
        strcmp(strrchr(path, '/'), "/__categories") == 0)
        return true;
    if (strstr(path, "/_i_") || strstr(path, "/_p_"))
        return H5Aexists(file, "PYTABLES_FORMAT_VERSION") > 0;
    bool found = false;
    for (char *meta = path; !found && (meta = strstr(meta + 1, "/meta/"));) {
        *meta = '\0';
        found = is_pandas(file, path);
        *meta = '/';
    }
    return found;
}

static kf_status search_group(table_search *state, const char *name)
{
    kf_arena *arena = &state->group_arena;
    char *path = kf_arena_printf(arena, "/%s", strcmp(name, ".") == 0 ? "" : name);
    if (!path)
        return KF_ENOMEM;
    if (is_internal_group(state->file, path))
        return KF_OK;
    if (is_pandas(state->file, path))
        return record_table(state, path, true);

    kf_stored_table table = {
        .arena = arena, .file_path = state->file_path, .path = path, .file = state->file};
    member_list list;
    hid_t group = kf_hdf5_defer_close(arena, H5Gopen2(state->file, path, H5P_DEFAULT));
    kf_anndata_encoding encoding;
    KF_TRY(kf_get_anndata_encoding(arena, group, &encoding));
    if (encoding >= KF_ANNDATA_CATEGORICAL) /* a column of its parent */
        return KF_OK;
    KF_TRY(find_members(&table, group, &list));
    if (list.has_non_compound)
        KF_TRY(record_table(state, path, list.has_rows));
    for (const group_member *entry = list.first; entry; entry = entry->next)
        if (entry->is_compound && !(entry->is_column && list.has_non_compound))
            KF_TRY(record_table(state, entry->dataset->path, !entry->dataset->is_scalar));
    return KF_OK;
}

static herr_t visit_object(hid_t, const char *name, const H5O_info_t *object_info, void *user_data)
{
    table_search *state = user_data;
    if (object_info->type == H5O_TYPE_GROUP)
        state->status = search_group(state, name);
    kf_arena_reset(&state->group_arena);
    return state->status != KF_OK;
}

kf_status kf_list_tables(kf_arena *arena, const char *file_path, hid_t file, const char ***paths,
                         size_t *count)
{
    kf_env *env = arena->env;
    table_search state = {
        .arena = arena, .group_arena = {.env = env}, .file_path = file_path, .file = file};
    if (H5Ovisit2(file, H5_INDEX_NAME, H5_ITER_INC, visit_object, &state, H5O_INFO_BASIC) < 0)
        state.status = kf_hdf5_fail(env, KF_EDATA, "cannot list the groups of %s", file_path);

    /* Groups of scalars are listed only if there is no other table, so that a header does not make
     * the default table ambiguous. */
    const kf_buffer *found = &state.found[state.found[true].size > 0];
    *count = found->size / sizeof **paths;
    *paths = *count ? kf_arena_copy(arena, found->data, found->size) : nullptr;
    kf_buffer_free(env, &state.found[false]);
    kf_buffer_free(env, &state.found[true]);
    kf_arena_free(&state.group_arena);
    return *count && !*paths ? KF_ENOMEM : state.status;
}
