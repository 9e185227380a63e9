/* Datasets are created in an in-memory image with early allocation and no fill, so each is assigned
 * the bytes that the ranks wrote for it. The file format is HDF5 1.8's, the oldest whose metadata
 * has checksums; for chunks it is 1.10's, whose indexes have them too. */
#include "formats/hdf5/native/writer/metadata_writer.h"

#include "formats/hdf5/native/writer/metadata_vfd.h"

#include <stdlib.h>

typedef struct metadata_builder {
    const kf_metadata_spec *spec;
    kf_metadata_image image;
    kf_arena arena;
    kf_arena temp_arena; /* one dataset's ids */
    hid_t file, link_properties;
    size_t next_chunk;
} metadata_builder;

static bool set_chunks(hid_t property_list, const kf_array *array, size_t chunk_bytes)
{
    hsize_t shape[2];
    uint64_t count = KF_MIN(array->count, kf_get_segment_elements(array, chunk_bytes));
    int dimensions = kf_get_array_shape(array, count, shape);
    return H5Pset_chunk(property_list, dimensions, shape) >= 0 &&
           (kf_get_byte_shuffle_width(array) == 1 || H5Pset_shuffle(property_list) >= 0) &&
           H5Pset_deflate(property_list, KF_DEFLATE_LEVEL) >= 0;
}

static hid_t create_dataset(metadata_builder *self, const kf_array *array, hid_t space,
                            size_t chunk_bytes)
{
    kf_arena *temp_arena = &self->temp_arena;
    hid_t type = kf_create_array_type(temp_arena, array);
    hid_t property_list = kf_hdf5_defer_close(temp_arena, H5Pcreate(H5P_DATASET_CREATE));
    if (space < 0 || type < 0 || property_list < 0 ||
        H5Pset_obj_track_times(property_list, false) < 0 ||
        H5Pset_fill_time(property_list, H5D_FILL_TIME_NEVER) < 0 ||
        !(chunk_bytes ? set_chunks(property_list, array, chunk_bytes)
                      : H5Pset_alloc_time(property_list, H5D_ALLOC_TIME_EARLY) >= 0))
        return H5I_INVALID_HID;
    return kf_hdf5_defer_close(temp_arena,
                               H5Dcreate2(self->file, array->path, type, space,
                                          self->link_properties, property_list, H5P_DEFAULT));
}

static bool add_chunks(metadata_builder *self, hid_t dataset, size_t array_index)
{
    const kf_metadata_spec *spec = self->spec;
    for (; self->next_chunk < spec->chunk_count; self->next_chunk++) {
        const kf_chunk *chunk = &spec->chunks[self->next_chunk];
        if (chunk->array != array_index)
            break;
        hsize_t chunk_offset[] = {chunk->first, 0};
        self->image.next_raw_address = chunk->address;
        /* The driver discards raw data without reading it, so any pointer is valid. */
        if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, chunk_offset, chunk->size, chunk) < 0 ||
            self->image.next_raw_address)
            return false;
    }
    return true;
}

static bool add_attribute(metadata_builder *self, hid_t object, const char *name, hid_t type,
                          const void *value)
{
    hid_t scalar = kf_hdf5_defer_close(&self->temp_arena, H5Screate(H5S_SCALAR));
    hid_t attribute = kf_hdf5_defer_close(
        &self->temp_arena, H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    return attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
}

static bool add_text_attribute(metadata_builder *self, hid_t object, const char *name,
                               const char *text)
{
    kf_array array = {.kind = KF_STRING, .length = (uint32_t)strlen(text)};
    return add_attribute(self, object, name, kf_create_array_type(&self->temp_arena, &array), text);
}

/* The attributes of the CF conventions, by which xarray and netCDF4 decode times. */
static bool add_time_attributes(metadata_builder *self, hid_t dataset, const kf_array *array)
{
    const char *units = array->kind == KF_DATE        ? "days since 1970-01-01"
                        : array->kind == KF_TIMESTAMP ? "microseconds since 1970-01-01 00:00:00"
                                                      : "nanoseconds since 1970-01-01 00:00:00";
    int64_t fill_value =
        kf_get_time_fill_value(array->kind); /* little-endian, so it also serves as an int32 */
    return add_text_attribute(self, dataset, "units", units) &&
           add_text_attribute(self, dataset, "calendar", "proleptic_gregorian") &&
           add_attribute(self, dataset, "_FillValue",
                         kf_create_array_type(&self->temp_arena, array), &fill_value);
}

static bool add_array(metadata_builder *self, const kf_array *array, size_t array_index,
                      size_t chunk_bytes)
{
    kf_arena_reset(&self->temp_arena);
    hsize_t shape[2];
    int dimensions = kf_get_array_shape(array, array->count, shape);
    hid_t space =
        kf_hdf5_defer_close(&self->temp_arena, H5Screate_simple(dimensions, shape, nullptr));
    bool is_empty = array->count == 0;
    self->image.next_raw_address = chunk_bytes || is_empty ? 0 : array->address;
    hid_t dataset = create_dataset(self, array, space, is_empty ? 0 : chunk_bytes);
    if (dataset < 0 || (kf_is_time(array->kind) && !add_time_attributes(self, dataset, array)))
        return false;
    return is_empty || (chunk_bytes ? add_chunks(self, dataset, array_index)
                                    : H5Dget_offset(dataset) == array->address);
}

static bool add_manifest(metadata_builder *self, const char *text)
{
    kf_array array = {
        .path = KF_MANIFEST_DATASET, .kind = KF_STRING, .length = (uint32_t)strlen(text)};
    hid_t scalar = kf_hdf5_defer_close(&self->temp_arena, H5Screate(H5S_SCALAR));
    hid_t dataset = create_dataset(self, &array, scalar, 0);
    if (dataset < 0 || H5Dwrite(dataset, kf_create_array_type(&self->temp_arena, &array), H5S_ALL,
                                H5S_ALL, H5P_DEFAULT, text) < 0)
        return false;
    int version = kf_get_format_version(&self->spec->manifest->schema);
    return add_attribute(self, self->file, KF_VERSION_NAME, H5T_NATIVE_INT, &version);
}

static bool create_file(metadata_builder *self)
{
    kf_arena *arena = &self->arena;
    hid_t creation_properties = kf_hdf5_defer_close(arena, H5Pcreate(H5P_FILE_CREATE));
    hid_t access_properties = kf_hdf5_defer_close(arena, H5Pcreate(H5P_FILE_ACCESS));
    self->link_properties = kf_hdf5_defer_close(arena, H5Pcreate(H5P_LINK_CREATE));
    H5F_libver_t version = self->spec->chunk_bytes ? H5F_LIBVER_V110 : H5F_LIBVER_V18;
    if (creation_properties < 0 || access_properties < 0 || self->link_properties < 0 ||
        kf_set_metadata_driver(arena, access_properties, &self->image) != KF_OK ||
        H5Pset_libver_bounds(access_properties, version, version) < 0 ||
        H5Pset_obj_track_times(creation_properties, false) < 0 ||
        H5Pset_link_creation_order(creation_properties,
                                   H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) < 0 ||
        H5Pset_create_intermediate_group(self->link_properties, true) < 0 ||
        H5Pset_char_encoding(self->link_properties, H5T_CSET_UTF8) < 0)
        return false;
    self->file = kf_hdf5_defer_close(
        arena, H5Fcreate("keyfold", H5F_ACC_TRUNC, creation_properties, access_properties));
    return self->file >= 0;
}

static bool build_metadata(metadata_builder *self, const char *text)
{
    const kf_metadata_spec *spec = self->spec;
    const kf_levels *levels = &spec->manifest->levels;
    if (!create_file(self))
        return false;
    for (size_t i = 0; i < levels->count * KF_ARRAY_ROLE_COUNT; i++) {
        const kf_array *array =
            &levels->items[i / KF_ARRAY_ROLE_COUNT].arrays[i % KF_ARRAY_ROLE_COUNT];
        if (array->is_stored && !add_array(self, array, i, spec->chunk_bytes))
            return false;
    }
    kf_array table = kf_make_segment_table(spec->manifest->segments);
    table.address = spec->table_address;
    return add_array(self, &table, 0, 0) && add_manifest(self, text);
}

static int compare_chunks(const void *a, const void *b)
{
    const kf_chunk *x = a, *y = b;
    if (x->array != y->array)
        return x->array < y->array ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

kf_status kf_write_hdf5_metadata(kf_shared_file *file, const kf_metadata_spec *spec)
{
    kf_env *env = file->env;
    uint64_t data_end = spec->table_address + spec->manifest->segments * sizeof(kf_segment);
    metadata_builder self = {.spec = spec,
                             .image = {.env = env, .data_end = data_end},
                             .arena = {.env = env},
                             .temp_arena = {.env = env}};
    if (spec->chunk_count > 0)
        qsort(spec->chunks, spec->chunk_count, sizeof(kf_chunk), compare_chunks);
    const char *text;
    if (kf_encode_manifest(&self.arena, spec->manifest, &text) == KF_OK &&
        kf_hdf5_enter(&self.arena) == KF_OK && !build_metadata(&self, text))
        kf_hdf5_record_failure(env, KF_EIO, "cannot lay out %s", file->name);
    kf_arena_free(&self.temp_arena);
    kf_arena_free(&self.arena); /* closes the file, which completes the image */

    kf_status status = env->error.status;
    if (status == KF_OK)
        status = kf_shared_file_write(file, data_end, self.image.tail.data, self.image.tail.size);
    if (status == KF_OK)
        status = kf_shared_file_write(file, 0, self.image.superblock, KF_SUPERBLOCK_BYTES);
    kf_buffer_free(env, &self.image.tail);
    return status;
}
