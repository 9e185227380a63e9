/* An attribute is decoded as a dataset of one row, so it can have every type that a column can. */
#include "formats/hdf5/generic/attributes.h"

#include "base/number.h"
#include "formats/hdf5/generic/columns.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/decode.h"

constexpr int MAX_LISTED_ATTRIBUTES = 200;
constexpr int MAX_LISTED_ITEMS = 6;
constexpr int MAX_LISTED_TEXT_BYTES = 60;

typedef struct attribute_data {
    hid_t type, space;
    void *bytes;
} attribute_data;

static void free_variable_data(void *object)
{
    const attribute_data *data = object;
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(data->type, data->space, H5P_DEFAULT, data->bytes);
#else
    H5Dvlen_reclaim(data->type, data->space, H5P_DEFAULT, data->bytes);
#endif
}

static kf_status read_bytes(kf_arena *arena, hid_t attribute, hid_t space,
                            const kf_h5_generic_dataset *dataset, kf_h5_row_block *block)
{
    KF_TRY(kf_check_record_size(arena->env, dataset->row_bytes, "an attribute"));
    *block = (kf_h5_row_block){kf_arena_zeroed(arena, dataset->row_bytes, 1), 0, 1};
    attribute_data *data =
        kf_arena_copy(arena, &(attribute_data){dataset->type, space, block->data}, sizeof *data);
    if (!block->data || !data)
        return KF_ENOMEM;
    if (H5Aread(attribute, dataset->type, block->data) < 0)
        return kf_fail_dataset(arena->env, dataset);
    return kf_has_variable_length(dataset->type) ? kf_arena_defer(arena, free_variable_data, data)
                                                 : KF_OK;
}

kf_status kf_read_attribute(kf_arena *arena, const char *file_path, hid_t file,
                            const char *object_path, const char *name, kf_stored_column *column,
                            kf_h5_row_block *block)
{
    kf_h5_generic_dataset *dataset = kf_arena_array(arena, 1, sizeof *dataset);
    const char *path = kf_join_member_path(arena, object_path, name);
    if (!dataset || !path)
        return KF_ENOMEM;
    *dataset = (kf_h5_generic_dataset){
        .file_path = file_path, .path = path, .file = file, .id = H5I_INVALID_HID, .rows = 1};
    hid_t space, attribute = kf_hdf5_defer_close(
                     arena, H5Aopen_by_name(file, object_path, name, H5P_DEFAULT, H5P_DEFAULT));
    if (attribute < 0 || (space = kf_hdf5_defer_close(arena, H5Aget_space(attribute))) < 0 ||
        (dataset->type = kf_hdf5_defer_close(arena, H5Aget_type(attribute))) < 0)
        return kf_fail_dataset(arena->env, dataset);
    dataset->items = (size_t)KF_MAX(H5Sget_simple_extent_npoints(space), 0);
    dataset->row_bytes = dataset->items * H5Tget_size(dataset->type);
    if (dataset->items == 0)
        dataset->unsupported_reason = "it is empty";
    else if (H5Tdetect_class(dataset->type, H5T_COMPOUND) > 0)
        dataset->unsupported_reason = "it is a compound";
    kf_stored_table table = {
        .arena = arena, .file_path = file_path, .path = object_path, .file = file};
    KF_TRY(kf_add_dataset(&table, dataset, name));
    *column = table.columns[0];
    return column->unsupported_reason ? KF_OK : read_bytes(arena, attribute, space, dataset, block);
}

typedef struct attribute_listing {
    kf_arena arena; /* of one attribute */
    const char *file_path, *object_name;
    hid_t file;
    kf_buffer *text;
    size_t count;
    kf_status status;
} attribute_listing;

static kf_status append_item(attribute_listing *listing, kf_kind kind, const void *value)
{
    kf_env *env = listing->arena.env;
    char number[KF_NUMBER_BYTES];
    if (!kf_is_text(kind))
        return kf_buffer_printf(env, listing->text, "%.*s",
                                (int)(kf_print_scalar(number, kind, value) - number), number);
    const char *data = kf_string_data(value);
    size_t size = 0, full_size = kf_string_size(value);
    while (size < full_size && data[size] != '\n' &&
           (size < MAX_LISTED_TEXT_BYTES || (data[size] & 0xC0) == 0x80))
        size++;
    return kf_buffer_printf(env, listing->text, "\"%.*s%s\"", (int)size, data,
                            size < full_size ? "..." : "");
}

/* Those that only record how a library stored the data. */
static bool is_internal(const char *name)
{
    static const char *const names[] = {"CLASS",
                                        "NAME",
                                        "VERSION",
                                        "TITLE",
                                        "FLAVOR",
                                        "_NCProperties",
                                        "_Netcdf4Coordinates",
                                        "_Netcdf4Dimid",
                                        "_nc3_strict"};
    for (size_t i = 0; i < KF_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static kf_status append_attribute(attribute_listing *listing, const char *name)
{
    kf_arena *arena = &listing->arena;
    const char *object_path = kf_arena_printf(
        arena, "/%s", strcmp(listing->object_name, ".") == 0 ? "" : listing->object_name);
    if (!object_path)
        return KF_ENOMEM;
    kf_stored_column column = {};
    kf_h5_row_block block = {};
    KF_TRY(kf_read_attribute(arena, listing->file_path, listing->file, object_path, name, &column,
                             &block));
    if (column.unsupported_reason || listing->count++ >= MAX_LISTED_ATTRIBUTES)
        return KF_OK;
    /* As bytes, so that text in another encoding is no error. */
    kf_type type = {kf_is_text(column.field.type.kind) ? KF_BYTES : column.field.type.kind, 0, 1};
    kf_column value;
    KF_TRY(kf_decode_column(arena, &column, block, 0, 1, type, &value));
    const kf_list *list = value.values;
    bool is_scalar = kf_is_scalar(column.field.type);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): kf_read_attribute() has set it */
    const char *path = column.dataset->path;
    KF_TRY(kf_buffer_printf(arena->env, listing->text, "%s  %s = %s",
                            listing->count == 1 ? "\nattributes:\n" : "", path,
                            is_scalar ? "" : "["));
    for (size_t i = 0; i < KF_MIN(list->count, MAX_LISTED_ITEMS); i++) {
        KF_TRY(kf_buffer_printf(arena->env, listing->text, "%s", i ? ", " : ""));
        KF_TRY(append_item(listing, type.kind,
                           kf_get_value_pointer(list->items, kf_type_infos[type.kind].width, i)));
    }
    return kf_buffer_printf(arena->env, listing->text, "%s\n",
                            is_scalar                        ? ""
                            : list->count > MAX_LISTED_ITEMS ? ", ...]"
                                                             : "]");
}

static herr_t visit_attribute(hid_t, const char *name, const H5A_info_t *, void *state)
{
    attribute_listing *listing = state;
    if (!is_internal(name))
        listing->status = append_attribute(listing, name);
    kf_arena_reset(&listing->arena);
    return listing->status != KF_OK || listing->count > MAX_LISTED_ATTRIBUTES;
}

static herr_t visit_object(hid_t root, const char *name, const H5O_info_t *, void *state)
{
    attribute_listing *listing = state;
    listing->object_name = name;
    return H5Aiterate_by_name(root, name, H5_INDEX_NAME, H5_ITER_INC, nullptr, visit_attribute,
                              listing, H5P_DEFAULT);
}

kf_status kf_describe_attributes(kf_arena *arena, const char *file_path, kf_buffer *text)
{
    attribute_listing listing = {.arena.env = arena->env, .file_path = file_path, .text = text};
    KF_TRY(kf_hdf5_open(arena, file_path, &listing.file));
    if (H5Ovisit2(listing.file, H5_INDEX_NAME, H5_ITER_INC, visit_object, &listing,
                  H5O_INFO_BASIC) < 0)
        listing.status =
            kf_hdf5_fail(arena->env, KF_EDATA, "cannot list the attributes of %s", file_path);
    kf_arena_free(&listing.arena);
    KF_TRY(listing.status);
    return listing.count > MAX_LISTED_ATTRIBUTES
               ? kf_buffer_printf(arena->env, text, "  and more\n")
               : KF_OK;
}
