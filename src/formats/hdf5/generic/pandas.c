/* The two layouts of DataFrame.to_hdf() and Series.to_hdf().
 *
 * Both store columns of one type together in blocks, with their names stored separately. "fixed"
 * has a dataset for each block; "table" has one compound, with a member for each. This file splits
 * the blocks into named columns and restores the frame's column order. */
#include "formats/hdf5/generic/pandas.h"

#include "formats/hdf5/generic/dataset/pickle.h"

#include "data/cast.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/decode.h"

#include <inttypes.h>

typedef struct data_frame {
    kf_stored_table *table;
    kf_arena *arena;
    hid_t group;
    kf_stored_table values; /* all columns except the index, in stored order */
    kf_stored_table index;  /* a column for each of its levels */
    bool hides_index;
} data_frame;

static kf_status fail_unsupported_layout(const data_frame *state, const char *feature)
{
    return kf_fail(state->arena->env, KF_EDATA, "%s: the pandas object %s has %s",
                   state->table->file_path, state->table->path, feature);
}

static kf_stored_table make_empty_table(const kf_stored_table *table)
{
    return (kf_stored_table){.arena = table->arena,
                             .file_path = table->file_path,
                             .path = table->path,
                             .file = table->file};
}

static bool has_member(const data_frame *state, const char *name)
{
    return name && H5Lexists(state->group, name, H5P_DEFAULT) > 0;
}

/* Reads the attribute whose name is `prefix` followed by `suffix`. */
static kf_status read_attribute(const data_frame *state, hid_t object, const char *prefix,
                                const char *suffix, const char **text)
{
    const char *name = kf_arena_printf(state->arena, "%s%s", prefix, suffix);
    return name ? kf_read_text_attribute(state->arena, object, name, text) : KF_ENOMEM;
}

static kf_status read_pickled_attribute(const data_frame *state, hid_t object, const char *prefix,
                                        const char *suffix, kf_pickle_scalars *scalars)
{
    const char *pickle;
    KF_TRY(read_attribute(state, object, prefix, suffix, &pickle));
    return kf_unpickle_text(state->arena, pickle, scalars);
}

/* PyTables stores a string directly, and pickles None or a number. */
static kf_status read_name_attribute(const data_frame *state, hid_t object, const char **name)
{
    kf_pickle_scalars scalars;
    KF_TRY(read_attribute(state, object, "name", "", name));
    if (strcmp(*name, "N.") != 0 && !strchr(*name, '\n'))
        return KF_OK;
    KF_TRY(kf_unpickle_text(state->arena, *name, &scalars));
    *name = scalars.count == 1 && scalars.items[0].data ? scalars.items[0].data : "";
    return KF_OK;
}

/* Times are int64, and INT64_MIN is NaT. */
static kf_status add_nat_sentinel(const data_frame *state, kf_stored_column *column,
                                  const char *type)
{
    if (strncmp(type, "datetime", 8) != 0 && strncmp(type, "timedelta", 9) != 0)
        return KF_OK;
    const char *unit = strchr(type, '['); /* as in "datetime64[us, UTC]" */
    unit = unit ? unit + 1 : "ns";
    column->units =
        kf_arena_printf(state->arena, "%s64[%.*s]", type[0] == 'd' ? "datetime" : "timedelta",
                        (int)strcspn(unit, ",]"), unit);
    if (!column->units)
        return KF_ENOMEM;
    return kf_add_sentinel(state->arena, column, (kf_null_sentinel){.number = INT64_MIN});
}

/* The integers of a PeriodIndex count periods of the pickled frequency's class since 1970. */
static kf_status mark_periods(const data_frame *state, kf_stored_column *column, const char *pickle)
{
    const char *module = strstr(pickle, ".offsets\n");
    if (!module)
        return KF_OK;
    const char *class = strchr(module, '\n') + 1;
    column->units =
        kf_arena_printf(state->arena, "periods of %.*s", (int)strcspn(class, "\n"), class);
    return column->units
               ? kf_add_sentinel(state->arena, column, (kf_null_sentinel){.number = INT64_MIN})
               : KF_ENOMEM;
}

static kf_status split_block(data_frame *state, kf_stored_column block, kf_pickle_scalars names)
{
    bool has_no_rows = block.dataset->rows == 0;
    if (!block.unsupported_reason && !has_no_rows && block.count != names.count)
        return fail_unsupported_layout(state, "column names that are not strings or numbers");
    for (size_t i = 0; i < names.count; i++) {
        kf_stored_column column = block;
        column.field.name = names.items[i].data ? names.items[i].data : "None";
        column.offset += has_no_rows ? 0 : i * block.stride;
        column.count = 1;
        KF_TRY(kf_add_column(&state->values, &column));
    }
    return KF_OK;
}

static kf_status order_columns(data_frame *state, kf_pickle_scalars order)
{
    kf_stored_table *values = &state->values;
    bool index_last = state->hides_index && state->table->has_column_selection;
    for (size_t i = 0; i < state->index.count && !state->hides_index; i++)
        KF_TRY(kf_add_column(state->table, &state->index.columns[i]));
    for (size_t i = 0, ordered_count = 0; i < order.count; i++) {
        size_t position = ordered_count;
        while (position < values->count && order.items[i].data &&
               strcmp(values->columns[position].field.name, order.items[i].data) != 0)
            position++;
        if (position == values->count)
            continue;
        kf_stored_column column = values->columns[position];
        values->columns[position] = values->columns[ordered_count];
        values->columns[ordered_count++] = column;
    }
    for (size_t i = 0; i < values->count; i++) {
        index_last &= strcmp(values->columns[i].field.name, "index") != 0;
        KF_TRY(kf_add_column(state->table, &values->columns[i]));
    }
    return index_last ? kf_add_column(state->table, &state->index.columns[0]) : KF_OK;
}

/* An unnamed integer index is usually just the row number, so it is hidden. */
static kf_status add_index(data_frame *state, kf_stored_column column, const char *name,
                           const char *kind)
{
    column.field.name = *name ? name : "index";
    state->hides_index = !*name && strcmp(kind, "integer") == 0 && !(column.units && *column.units);
    KF_TRY(add_nat_sentinel(state, &column, kind));
    return kf_add_column(&state->index, &column);
}

/* ---- format="fixed" ---- */

/* The caller sets the shape of a pickled array. An empty array is stored as a placeholder. */
static kf_status open_array(data_frame *state, const char *name, kf_stored_column *column)
{
    kf_stored_table found = make_empty_table(state->table);
    kf_h5_generic_dataset *dataset;
    if (!name)
        return KF_ENOMEM;
    KF_TRY(kf_open_dataset(&found, name, &dataset));
    KF_TRY(kf_add_dataset(&found, dataset, name));
    if (found.count != 1)
        return fail_unsupported_layout(state, "complex numbers");
    *column = found.columns[0];
    dataset->is_pickled = H5Aexists(dataset->id, "PSEUDOATOM") > 0 && dataset->rank == 1 &&
                          H5Tget_class(dataset->type) == H5T_VLEN;
    if (H5Aexists(dataset->id, "shape") > 0)
        dataset->rows = 0;
    const char *type;
    KF_TRY(read_attribute(state, dataset->id, "value_type", "", &type));
    return add_nat_sentinel(state, column, type);
}

static void set_pickle_shape(kf_stored_column *column, uint64_t rows, size_t count)
{
    kf_h5_generic_dataset *dataset = column->dataset;
    if (!dataset->is_pickled || count == 0)
        return;
    dataset->rows = rows;
    dataset->chunk_rows = KF_MAX(rows, 1);
    dataset->items = count;
    dataset->row_bytes = count * sizeof(kf_string_view);
    *column = (kf_stored_column){.dataset = dataset,
                                 .count = count,
                                 .stride = sizeof(kf_string_view),
                                 .item_size = sizeof(kf_string_view),
                                 .encoding = KF_PICKLED_TEXT,
                                 .kind = KF_STRING};
}

static kf_status load_names(data_frame *state, const char *member, kf_pickle_scalars *names)
{
    kf_stored_column column;
    kf_column values;
    if (member && !has_member(state, member))
        return fail_unsupported_layout(state, "several levels of column names");
    KF_TRY(open_array(state, member, &column));
    KF_TRY(kf_load_column(state->arena, &column, &values));
    names->count = column.dataset->rows;
    names->items = kf_arena_array(state->arena, names->count, sizeof *names->items);
    if (!names->items)
        return KF_ENOMEM;
    if (column.kind != KF_STRING && column.kind != KF_INT64 && names->count > 0)
        return fail_unsupported_layout(state, "column names that are not strings or integers");
    for (size_t i = 0; i < names->count; i++) {
        const kf_string *text =
            kf_get_value_pointer(values, sizeof *text, column.kind == KF_STRING ? i : 0);
        names->items[i].data =
            column.kind == KF_STRING
                ? kf_arena_copy_string(state->arena, kf_string_data(text), kf_string_size(text))
                : kf_arena_printf(state->arena, "%" PRId64, ((const int64_t *)values.values)[i]);
        if (!names->items[i].data)
            return KF_ENOMEM;
    }
    return KF_OK;
}

static kf_status open_axis(data_frame *state, const char *member, kf_stored_column *column,
                           const char **name, const char **kind)
{
    KF_TRY(open_array(state, member, column));
    KF_TRY(read_name_attribute(state, column->dataset->id, name));
    KF_TRY(read_attribute(state, column->dataset->id, "kind", "", kind));
    const char *frequency;
    KF_TRY(read_attribute(state, column->dataset->id, "freq", "", &frequency));
    return strcmp(*kind, "integer") == 0 ? mark_periods(state, column, frequency)
                                         : add_nat_sentinel(state, column, *kind);
}

static kf_status add_fixed_index(data_frame *state, const char *axis)
{
    kf_arena *arena = state->arena;
    kf_stored_column column, levels;
    const char *name, *kind;
    if (has_member(state, axis)) {
        KF_TRY(open_axis(state, axis, &column, &name, &kind));
        if (column.dataset->is_pickled)
            return fail_unsupported_layout(state, "an index of mixed Python objects");
        return add_index(state, column, name, kind);
    }
    for (size_t level = 0;; level++) {
        const char *codes = kf_arena_printf(arena, "%s_label%zu", axis, level);
        if (codes && level > 0 && !has_member(state, codes))
            return KF_OK;
        KF_TRY(open_array(state, codes, &column));
        KF_TRY(open_axis(state, kf_arena_printf(arena, "%s_level%zu", axis, level), &levels, &name,
                         &kind));
        KF_TRY(kf_attach_categories(state->arena, &column, &levels));
        name = *name ? name : kf_arena_printf(arena, "level_%zu", level);
        KF_TRY(name ? add_index(state, column, name, "") : KF_ENOMEM);
    }
}

static kf_status add_fixed_block(data_frame *state, const char *member, kf_pickle_scalars names)
{
    kf_stored_column block;
    KF_TRY(open_array(state, member, &block));
    set_pickle_shape(&block, state->index.columns[0].dataset->rows, names.count);
    return split_block(state, block, names);
}

static kf_status add_fixed_frame(data_frame *state)
{
    kf_pickle_scalars order, names;
    KF_TRY(add_fixed_index(state, "axis1"));
    KF_TRY(load_names(state, "axis0", &order));
    for (size_t i = 0;; i++) {
        const char *values = kf_arena_printf(state->arena, "block%zu_values", i);
        if (values && !has_member(state, values))
            return order_columns(state, order);
        KF_TRY(load_names(state, kf_arena_printf(state->arena, "block%zu_items", i), &names));
        KF_TRY(add_fixed_block(state, values, names));
    }
}

static kf_status add_fixed_series(data_frame *state)
{
    kf_string_view name = {};
    KF_TRY(add_fixed_index(state, "index"));
    KF_TRY(read_name_attribute(state, state->group, &name.data));
    name.data = *name.data ? name.data : "values";
    KF_TRY(add_fixed_block(state, "values", (kf_pickle_scalars){&name, 1}));
    return order_columns(state, (kf_pickle_scalars){});
}

/* ---- format="table" ---- */

static kf_status open_members(data_frame *state, const char *name, kf_stored_table *members)
{
    kf_h5_generic_dataset *dataset;
    *members = make_empty_table(state->table);
    KF_TRY(name ? kf_open_dataset(members, name, &dataset) : KF_ENOMEM);
    KF_TRY(kf_add_dataset(members, dataset, ""));
    return members->count < 2 ? fail_unsupported_layout(state, "a table without columns") : KF_OK;
}

static kf_status add_table_block(data_frame *state, kf_stored_column block)
{
    const char *member = block.field.name, *type, *meta;
    hid_t id = block.dataset->id;
    kf_pickle_scalars names;
    KF_TRY(read_pickled_attribute(state, id, member, "_kind", &names));
    if (names.count == 0)
        return fail_unsupported_layout(
            state, "complex numbers, or column names that are not strings or numbers");
    KF_TRY(read_attribute(state, id, member, "_dtype", &type));
    KF_TRY(read_attribute(state, id, member, "_meta", &meta));
    KF_TRY(add_nat_sentinel(state, &block, type));
    if (block.kind == KF_STRING) {
        kf_null_sentinel missing = {};
        KF_TRY(read_attribute(state, state->group, "nan_rep", "", &missing.text));
        KF_TRY(kf_add_sentinel(state->arena, &block, missing));
    }
    if (strcmp(meta, "category") == 0) {
        kf_stored_table categories;
        const char *path = kf_arena_printf(state->arena, "meta/%s/meta/table", member);
        if (path && !has_member(state, path))
            block.unsupported_reason = "it is a categorical without categories";
        else
            KF_TRY(open_members(state, path, &categories));
        if (!block.unsupported_reason)
            KF_TRY(kf_attach_categories(state->arena, &block, &categories.columns[1]));
    }
    return split_block(state, block, names);
}

static kf_status add_table(data_frame *state)
{
    kf_stored_table members;
    kf_pickle_scalars info, order;
    const char *name = "", *kind;
    KF_TRY(open_members(state, "table", &members));
    KF_TRY(read_pickled_attribute(state, state->group, "info", "", &info));
    for (size_t i = 0; i + 1 < info.count; i++)
        if (info.items[i].data && info.items[i + 1].data &&
            strcmp(info.items[i].data, "index_name") == 0)
            name = info.items[i + 1].data;
    KF_TRY(read_attribute(state, members.columns[0].dataset->id, "index_kind", "", &kind));
    const char *pickle;
    KF_TRY(read_attribute(state, state->group, "info", "", &pickle));
    if (strcmp(kind, "integer") == 0)
        KF_TRY(mark_periods(state, &members.columns[0], pickle));
    KF_TRY(add_index(state, members.columns[0], name, kind));
    for (size_t i = 1; i < members.count; i++)
        KF_TRY(add_table_block(state, members.columns[i]));

    /* The axis's number, then its names. */
    KF_TRY(read_pickled_attribute(state, state->group, "non_index_axes", "", &order));
    return order_columns(state, order.count ? (kf_pickle_scalars){order.items + 1, order.count - 1}
                                            : order);
}

kf_status kf_add_pandas_columns(kf_stored_table *table, hid_t group)
{
    data_frame state = {
        table, table->arena, group, make_empty_table(table), make_empty_table(table), false};
    const char *type;
    KF_TRY(read_attribute(&state, group, "pandas_type", "", &type));
    if (strcmp(type, "frame") == 0)
        return add_fixed_frame(&state);
    if (strcmp(type, "series") == 0)
        return add_fixed_series(&state);
    if (strcmp(type, "frame_table") == 0 || strcmp(type, "series_table") == 0)
        return add_table(&state);
    return fail_unsupported_layout(&state, "a layout that keyfold does not know");
}
