/* Opens datasets, and reads their shapes and attributes. */
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/matlab_axes.h"

#include <stdckdint.h>

kf_status kf_fail_dataset(kf_env *env, const kf_h5_generic_dataset *dataset)
{
    return kf_hdf5_fail(env, KF_EDATA, "%s: cannot read %s", dataset->file_path, dataset->path);
}

const char *kf_join_member_path(kf_arena *arena, const char *parent, const char *name)
{
    return kf_arena_printf(arena, "%s/%s", strcmp(parent, "/") == 0 ? "" : parent, name);
}

static void close_dataset(void *object)
{
    kf_h5_generic_dataset *dataset = object;
    if (dataset->creation_properties >= 0)
        H5Pclose(dataset->creation_properties);
    if (dataset->id >= 0)
        H5Dclose(dataset->id);
    dataset->id = dataset->creation_properties = H5I_INVALID_HID;
}

static void compute_row_size(kf_h5_generic_dataset *dataset, hid_t space)
{
    dataset->rows = dataset->rank > 0 ? dataset->extent[dataset->row_axis]
                                      : H5Sget_simple_extent_type(space) == H5S_SCALAR;
    dataset->items = 1;
    bool overflow = false;
    for (int axis = 0; axis < dataset->rank; axis++)
        overflow |= axis != dataset->row_axis &&
                    ckd_mul(&dataset->items, dataset->items, dataset->extent[axis]);
    overflow |= ckd_mul(&dataset->row_bytes, dataset->items, H5Tget_size(dataset->type));
    if (overflow || dataset->row_bytes > INT32_MAX)
        dataset->unsupported_reason = "one row of it takes more than 2 GiB";
    else if (dataset->rows >> 48)
        dataset->unsupported_reason = "it claims more than 2^48 rows";
    else if (dataset->row_bytes == 0)
        dataset->unsupported_reason = "its rows have a length of 0";
}

void kf_reset_row_axis(kf_h5_generic_dataset *dataset)
{
    dataset->row_axis = 0;
    dataset->chunk_rows = KF_MAX(dataset->chunk[0], 1);
    compute_row_size(dataset, H5I_INVALID_HID); /* only a scalar needs its space */
}

kf_status kf_adopt_dataset(kf_stored_table *table, const char *path, hid_t id,
                           kf_h5_generic_dataset **dataset)
{
    kf_arena *arena = table->arena;
    kf_h5_generic_dataset *adopted = *dataset = kf_arena_array(arena, 1, sizeof *adopted);
    if (!adopted) {
        H5Dclose(id);
        return KF_ENOMEM;
    }
    *adopted = (kf_h5_generic_dataset){.file_path = table->file_path,
                                       .path = path,
                                       .file = table->file,
                                       .id = id,
                                       .creation_properties = H5I_INVALID_HID,
                                       .cache_bytes = H5D_CHUNK_CACHE_NBYTES_DEFAULT,
                                       .chunk_rows = 1};
    KF_TRY(kf_arena_defer(arena, close_dataset, adopted));

    hid_t space;
    H5O_info_t object_info;
    if (id < 0 || (space = kf_hdf5_defer_close(arena, H5Dget_space(id))) < 0 ||
        (adopted->rank = H5Sget_simple_extent_dims(space, adopted->extent, nullptr)) < 0 ||
        (adopted->type = kf_hdf5_defer_close(arena, H5Dget_type(id))) < 0 ||
        (adopted->creation_properties = H5Dget_create_plist(id)) < 0 ||
        (adopted->layout = H5Pget_layout(adopted->creation_properties)) < 0 ||
        H5Oget_info2(id, &object_info, H5O_INFO_NUM_ATTRS) < 0)
        return kf_fail_dataset(arena->env, adopted);
    adopted->has_attributes = object_info.num_attrs > 0;
    adopted->is_scalar = adopted->rank == 0;
    if (adopted->has_attributes)
        KF_TRY(kf_orient_matlab_dataset(arena, adopted));
    if (adopted->layout == H5D_CHUNKED) {
        if (H5Pget_chunk(adopted->creation_properties, H5S_MAX_RANK, adopted->chunk) !=
                adopted->rank ||
            !adopted->chunk[adopted->row_axis])
            return kf_fail_dataset(arena->env, adopted);
        adopted->chunk_rows = adopted->chunk[adopted->row_axis];
    }
    compute_row_size(adopted, space);
    adopted->is_pytables = adopted->has_attributes && H5Aexists(id, "CLASS") > 0;
    return KF_OK;
}

kf_status kf_open_dataset(kf_stored_table *table, const char *name, kf_h5_generic_dataset **dataset)
{
    const char *path = kf_join_member_path(table->arena, table->path, name);
    if (!path)
        return KF_ENOMEM;
    return kf_adopt_dataset(table, path, H5Dopen2(table->file, path, H5P_DEFAULT), dataset);
}

kf_status kf_acquire_dataset(kf_env *env, kf_h5_generic_dataset *dataset)
{
    if (dataset->id >= 0 || dataset->is_broken)
        return KF_OK;
    hid_t access_properties = H5Pcreate(H5P_DATASET_ACCESS);
    kf_status status = KF_OK;
    if (H5Pset_chunk_cache(access_properties, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, dataset->cache_bytes,
                           1) < 0 ||
        (dataset->id = H5Dopen2(dataset->file, dataset->path, access_properties)) < 0 ||
        (dataset->creation_properties = H5Dget_create_plist(dataset->id)) < 0)
        status = kf_fail_dataset(env, dataset);
    H5Pclose(access_properties);
    return status;
}

void kf_release_dataset(kf_h5_generic_dataset *dataset)
{
    if (dataset->closes_when_idle)
        close_dataset(dataset);
}

kf_status kf_reopen_dataset(kf_env *env, kf_h5_generic_dataset *dataset)
{
    close_dataset(dataset);
    return kf_acquire_dataset(env, dataset);
}

/* The attribute's id, and how many values it has; negative if there is none. */
static hid_t open_attribute(hid_t object, const char *name, hssize_t *count)
{
    *count = 0;
    if (H5Aexists(object, name) <= 0)
        return H5I_INVALID_HID;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    *count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    return attribute;
}

kf_status kf_read_text_attribute(kf_arena *arena, hid_t object, const char *name, const char **text)
{
    hssize_t count;
    hid_t attribute = kf_hdf5_defer_close(arena, open_attribute(object, name, &count));
    hid_t type = count == 1 ? kf_hdf5_defer_close(arena, H5Aget_type(attribute)) : H5I_INVALID_HID;
    *text = "";
    if (type < 0 || H5Tget_class(type) != H5T_STRING)
        return arena->env->error.status;

    bool is_variable = H5Tis_variable_str(type) > 0;
    char *variable_text = nullptr, *fixed_text = kf_arena_zeroed(arena, H5Tget_size(type) + 1, 1);
    if (!fixed_text)
        return KF_ENOMEM;
    if (H5Aread(attribute, type, is_variable ? (void *)&variable_text : fixed_text) < 0)
        return kf_hdf5_fail(arena->env, KF_EDATA, "cannot read the HDF5 attribute %s", name);
    *text = variable_text ? kf_arena_copy_string(arena, variable_text, strlen(variable_text))
                          : fixed_text;
    H5free_memory(variable_text);
    return *text ? KF_OK : KF_ENOMEM;
}

size_t kf_read_number_attribute(hid_t object, const char *name, long double *numbers,
                                size_t max_count)
{
    hssize_t count;
    hid_t attribute = open_attribute(object, name, &count);
    if (attribute < 0)
        return 0;
    bool is_read = count > 0 && (size_t)count <= max_count &&
                   H5Aread(attribute, H5T_NATIVE_LDOUBLE, numbers) >= 0;
    H5Aclose(attribute);
    return is_read ? (size_t)count : 0;
}
