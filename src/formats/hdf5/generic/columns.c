/* Traverses an HDF5 type recursively, and creates a column for each leaf type.
 *
 * An unsupported type still creates a column, with an `unsupported_reason`. That is an error only
 * for a job that uses the column. */
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/anndata.h"
#include "formats/hdf5/generic/cf_conventions.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/matlab.h"

#include <stdlib.h>

constexpr int MAX_NESTING = 32;

kf_status kf_add_column(kf_stored_table *table, const kf_stored_column *column)
{
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 8;
        kf_stored_column *new_columns =
            kf_arena_array(table->arena, table->capacity, sizeof *new_columns);
        if (!new_columns)
            return KF_ENOMEM;
        if (table->count > 0)
            memcpy(new_columns, table->columns, table->count * sizeof *new_columns);
        table->columns = new_columns;
    }
    table->columns[table->count] = *column;
    kf_resolve_column_type(&table->columns[table->count++]);
    return KF_OK;
}

kf_status kf_add_sentinel(kf_arena *arena, kf_stored_column *column, kf_null_sentinel sentinel)
{
    sentinel.next = column->sentinels;
    column->sentinels = kf_arena_copy(arena, &sentinel, sizeof sentinel);
    return column->sentinels ? KF_OK : KF_ENOMEM;
}

kf_status kf_attach_categories(kf_arena *arena, kf_stored_column *codes,
                               const kf_stored_column *categories)
{
    kf_dictionary dictionary = {.kind = categories->field.type.kind,
                                .count = categories->dataset->rows,
                                .source = kf_arena_copy(arena, categories, sizeof *categories)};
    codes->dictionary = kf_arena_copy(arena, &dictionary, sizeof dictionary);
    codes->unsupported_reason =
        codes->unsupported_reason ? codes->unsupported_reason : categories->unsupported_reason;
    codes->units = categories->units;
    if (!dictionary.source || !codes->dictionary)
        return KF_ENOMEM;
    return kf_add_sentinel(arena, codes, (kf_null_sentinel){.number = -1});
}

void kf_resolve_column_type(kf_stored_column *column)
{
    kf_type *type = &column->field.type;
    if (column->unsupported_reason) {
        *type = kf_make_scalar_type(KF_NULL);
        return;
    }
    *type = kf_make_scalar_type(column->dictionary  ? column->dictionary->kind
                                : column->is_packed ? type->kind
                                                    : column->kind);
    if (column->count > 1 && kf_is_number(type->kind))
        type->length = (uint32_t)column->count;
    else if (column->count > 1 || column->is_sequence)
        type->depth = 1;
}

static void describe_integer(kf_stored_column *column, hid_t type)
{
    static const kf_kind kinds[2][4] = {{KF_UINT8, KF_UINT16, KF_UINT32, KF_UINT64},
                                        {KF_INT8, KF_INT16, KF_INT32, KF_INT64}};
    size_t size = column->item_size;
    if (size > sizeof(uint64_t)) {
        column->unsupported_reason = "its integers are wider than 64 bits";
        return;
    }
    column->kind = kinds[H5Tget_sign(type) == H5T_SGN_2][(size > 1) + (size > 2) + (size > 4)];
    if (H5Tequal(type, kf_hdf5_get_native_type(column->kind)) <= 0)
        column->encoding = KF_CONVERTED_NUMBER;
}

/* HDF5 cannot convert a bit field to an integer, so this creates an integer type with the same
 * layout. */
static kf_status describe_bit_field(kf_arena *arena, kf_stored_column *column, hid_t type)
{
    hid_t integer = column->item_type = kf_hdf5_defer_close(arena, H5Tcopy(H5T_NATIVE_UINT8));
    if (integer < 0 || H5Tset_size(integer, column->item_size) < 0 ||
        H5Tset_precision(integer, H5Tget_precision(type)) < 0 ||
        H5Tset_offset(integer, (size_t)H5Tget_offset(type)) < 0 ||
        H5Tset_order(integer, H5Tget_order(type)) < 0)
        return kf_fail_dataset(arena->env, column->dataset);
    describe_integer(column, integer);
    if (column->item_size == 1 && column->dataset->is_pytables)
        column->kind = KF_BOOL;
    return KF_OK;
}

static void describe_float(kf_stored_column *column, hid_t type)
{
    size_t sign = 0, exponent = 0, exponent_bits = 0, fraction = 0, fraction_bits = 0;
    H5Tget_fields(type, &sign, &exponent, &exponent_bits, &fraction, &fraction_bits);
    column->kind = exponent_bits <= 8 && fraction_bits <= 23 ? KF_FLOAT32 : KF_FLOAT64;
    if (column->item_size == 2 && exponent_bits == 5 && fraction_bits == 10 &&
        H5Tget_ebias(type) == 15) {
        bool swapped = H5Tget_order(type) != H5Tget_order(H5T_NATIVE_UINT16);
        column->encoding = swapped ? KF_SWAPPED_HALF_FLOAT : KF_HALF_FLOAT;
    } else if (H5Tequal(type, kf_hdf5_get_native_type(column->kind)) <= 0) {
        column->encoding = KF_CONVERTED_NUMBER;
    }
}

static void describe_string(kf_stored_column *column, hid_t type)
{
    const kf_h5_generic_dataset *dataset = column->dataset;
    column->kind = KF_STRING;
    column->encoding = H5Tis_variable_str(type) > 0 ? KF_VARIABLE_TEXT : KF_FIXED_TEXT;
    column->padding = H5Tget_strpad(type);

    /* NetCDF stores a string as characters along the last axis. */
    if (column->item_size == 1 && dataset->rank > 1 && column->count == dataset->items &&
        column->stride == 1 && dataset->has_attributes &&
        (H5Aexists(dataset->id, "DIMENSION_LIST") > 0 ||
         H5Aexists(dataset->id, "_Netcdf4Coordinates") > 0)) {
        column->item_size = column->stride = dataset->extent[dataset->rank - 1];
        column->count /= column->item_size;
    }
}

typedef struct enum_member {
    int64_t code;
    kf_string label;
} enum_member;

static int compare_members(const void *a, const void *b)
{
    int64_t left = ((const enum_member *)a)->code, right = ((const enum_member *)b)->code;
    return (left > right) - (left < right);
}

/* A copy of the name of an enum's or a compound's member, after `parent` and a dot. */
static kf_status get_member_name(kf_arena *arena, const kf_stored_column *column, hid_t type,
                                 unsigned index, const char *parent, const char **result)
{
    char *name = H5Tget_member_name(type, index);
    if (!name)
        return kf_fail_dataset(arena->env, column->dataset);
    *result = kf_arena_printf(arena, "%s%s%s", parent, *parent ? "." : "", name);
    H5free_memory(name);
    return *result ? KF_OK : KF_ENOMEM;
}

static bool is_member(const enum_member *candidate, int64_t code, const char *label)
{
    return candidate->code == code && kf_string_is_short(&candidate->label) &&
           kf_string_size(&candidate->label) == strlen(label) &&
           strcmp(candidate->label.bytes, label) == 0;
}

static kf_status set_dictionary(kf_arena *arena, kf_stored_column *column,
                                const enum_member *members, size_t count)
{
    int64_t *codes = kf_arena_array(arena, count, sizeof *codes);
    kf_string *values = kf_arena_array(arena, count, sizeof *values);
    kf_dictionary dictionary = {
        .kind = KF_STRING, .values.values = values, .count = count, .codes = codes};
    column->dictionary = kf_arena_copy(arena, &dictionary, sizeof dictionary);
    if (!codes || !values || !column->dictionary)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        codes[i] = members[i].code;
        values[i] = members[i].label;
    }
    return KF_OK;
}

static kf_status describe_enum(kf_arena *arena, kf_stored_column *column, hid_t type)
{
    int count = H5Tget_nmembers(type);
    column->item_type = kf_hdf5_defer_close(arena, H5Tget_super(type));
    if (count < 0 || column->item_type < 0)
        return kf_fail_dataset(arena->env, column->dataset);
    describe_integer(column, column->item_type);
    if (column->unsupported_reason)
        return KF_OK;

    enum_member *members = kf_arena_zeroed(arena, (size_t)count, sizeof *members);
    if (!members)
        return KF_ENOMEM;
    for (unsigned i = 0; i < (unsigned)count; i++) {
        const char *name = "";
        KF_TRY(get_member_name(arena, column, type, i, "", &name));
        members[i].label = kf_string_of(name, strlen(name));
        if (H5Tget_member_value(type, i, &members[i].code) < 0 ||
            H5Tconvert(column->item_type, H5T_NATIVE_INT64, 1, &members[i].code, nullptr,
                       H5P_DEFAULT) < 0)
            return kf_fail_dataset(arena->env, column->dataset);
    }
    qsort(members, (size_t)count, sizeof *members, compare_members);
    if (count == 2 && column->item_size == 1 && is_member(&members[0], 0, "FALSE") &&
        is_member(&members[1], 1, "TRUE")) {
        column->kind = KF_BOOL;
        column->encoding = KF_NATIVE_NUMBER;
        return KF_OK;
    }
    return set_dictionary(arena, column, members, (size_t)count);
}

static kf_status describe_item(kf_arena *arena, kf_stored_column *column, hid_t type)
{
    column->item_type = type;
    column->item_size = H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        describe_integer(column, type);
        return KF_OK;
    case H5T_FLOAT:
        describe_float(column, type);
        return KF_OK;
    case H5T_STRING:
        describe_string(column, type);
        return KF_OK;
    case H5T_BITFIELD:
        return describe_bit_field(arena, column, type);
    case H5T_ENUM:
        return describe_enum(arena, column, type);
    case H5T_OPAQUE:
        column->kind = KF_BYTES;
        column->encoding = KF_OPAQUE_BYTES;
        return KF_OK;
    case H5T_REFERENCE:
        column->unsupported_reason = "it holds references to HDF5 objects";
        return KF_OK;
    default:
        column->unsupported_reason = "keyfold has no type like its HDF5 type";
        return KF_OK;
    }
}

static kf_status add_type(kf_stored_table *table, kf_stored_column column, hid_t type, int depth);

static kf_status add_members(kf_stored_table *table, const kf_stored_column *parent, hid_t type,
                             int depth)
{
    int count = H5Tget_nmembers(type);
    for (unsigned i = 0; (int)i < count; i++) {
        kf_stored_column child = *parent;
        KF_TRY(
            get_member_name(table->arena, parent, type, i, parent->field.name, &child.field.name));
        child.offset += H5Tget_member_offset(type, i);
        hid_t member_type = kf_hdf5_defer_close(table->arena, H5Tget_member_type(type, i));
        if (member_type < 0 ||
            H5Tget_member_offset(type, i) + H5Tget_size(member_type) > H5Tget_size(type))
            return kf_fail_dataset(table->arena->env, parent->dataset);
        KF_TRY(add_type(table, child, member_type, depth + 1));
    }
    return KF_OK;
}

/* An array or a sequence: its items become the column's, if they are evenly spaced. */
static kf_status add_array_or_sequence(kf_stored_table *table, kf_stored_column column, hid_t type,
                                       int depth)
{
    hid_t item = kf_hdf5_defer_close(table->arena, H5Tget_super(type));
    size_t size = H5Tget_size(type), item_size = item < 0 ? 0 : H5Tget_size(item);
    if (item_size == 0)
        return kf_fail_dataset(table->arena->env, column.dataset);
    bool is_sequence = H5Tget_class(type) == H5T_VLEN;
    if (column.is_sequence || (column.count > 1 && (is_sequence || column.stride != size)))
        column.unsupported_reason = "its arrays or lists lie inside other arrays or lists";
    else if (is_sequence && H5Tget_class(item) == H5T_COMPOUND)
        column.unsupported_reason = "it holds lists of compounds";
    else if (size < item_size && !is_sequence)
        return kf_fail_dataset(table->arena->env, column.dataset);
    column.is_sequence = is_sequence;
    column.count *= is_sequence ? 1 : size / item_size;
    column.stride = item_size;
    return add_type(table, column, item, depth + 1);
}

static kf_status add_type(kf_stored_table *table, kf_stored_column column, hid_t type, int depth)
{
    if (depth > MAX_NESTING)
        column.unsupported_reason = "its type is nested more than 32 deep";
    if (column.unsupported_reason)
        return kf_add_column(table, &column);
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_COMPOUND)
        return add_members(table, &column, type, depth);
    if (class == H5T_ARRAY || class == H5T_VLEN)
        return add_array_or_sequence(table, column, type, depth);
    KF_TRY(describe_item(table->arena, &column, type));
    if (depth == 0 && column.dataset->is_matlab)
        KF_TRY(kf_apply_matlab_class(table->arena, &column));
    else if (depth == 0 && (column.dataset->has_attributes || table->is_netcdf) &&
             !column.unsupported_reason)
        KF_TRY(kf_apply_cf_conventions(table, &column));
    if (!column.unsupported_reason)
        KF_TRY(kf_apply_legacy_categories(table, &column));
    return kf_add_column(table, &column);
}

kf_status kf_add_dataset(kf_stored_table *table, kf_h5_generic_dataset *dataset, const char *name)
{
    kf_stored_column column = {.field.name = name,
                               .unsupported_reason = dataset->unsupported_reason,
                               .dataset = dataset,
                               .count = dataset->items,
                               .stride =
                                   dataset->unsupported_reason ? 0 : H5Tget_size(dataset->type)};
    if (dataset->is_pytables && H5Aexists(dataset->id, "PSEUDOATOM") > 0) {
        const char *pseudo_atom;
        KF_TRY(kf_read_text_attribute(table->arena, dataset->id, "PSEUDOATOM", &pseudo_atom));
        if (strcmp(pseudo_atom, "object") == 0)
            column.unsupported_reason = "it holds pickled Python objects";
    }
    return add_type(table, column, dataset->type, 0);
}
