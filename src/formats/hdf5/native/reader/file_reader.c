/* HDF5 provides the address of a contiguous dataset, and pread() then reads it a segment at a time
 * into a cache-sized buffer, where it is checksummed and used without another copy. Any other
 * dataset, compressed by keyfold or repacked by another tool, is read with H5Dread(). */
#include "formats/hdf5/native/reader/file_reader.h"

#include "base/file.h"
#include "formats/hdf5/native/layout/checksum.h"

#include <inttypes.h>

kf_status kf_fail_corrupt_file(const kf_file_reader *file, const kf_array *array,
                               const char *reason)
{
    return kf_fail(file->arena->env, KF_EDATA, "%s is damaged: dataset \"%s\" %s", file->path,
                   array->path, reason);
}

static kf_status check_version(kf_arena *arena, hid_t file, const char *path)
{
    if (H5Aexists(file, KF_VERSION_NAME) == 0)
        return kf_fail(
            arena->env, KF_EDATA,
            "%s was not written by keyfold, so it cannot be read along with files that were", path);
    long long version;
    hid_t attribute = kf_hdf5_defer_close(arena, H5Aopen(file, KF_VERSION_NAME, H5P_DEFAULT));
    hid_t space = attribute < 0 ? attribute : kf_hdf5_defer_close(arena, H5Aget_space(attribute));
    if (space < 0 || H5Sget_simple_extent_npoints(space) != 1 ||
        H5Aread(attribute, H5T_NATIVE_LLONG, &version) < 0)
        return kf_hdf5_fail(arena->env, KF_EDATA,
                            "%s is damaged: its format version cannot be read", path);
    return kf_check_format_version(arena->env, path, version);
}

static kf_status append_manifest(kf_arena *arena, hid_t file, const char *path, kf_buffer *text)
{
    KF_TRY(check_version(arena, file, path));
    hid_t dataset = kf_hdf5_defer_close(arena, H5Dopen2(file, KF_MANIFEST_DATASET, H5P_DEFAULT));
    hid_t type = dataset < 0 ? dataset : kf_hdf5_defer_close(arena, H5Dget_type(dataset));
    hid_t space = type < 0 ? type : kf_hdf5_defer_close(arena, H5Dget_space(dataset));
    if (space >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
        H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
        H5Dget_storage_size(dataset) == H5Tget_size(type)) {
        size_t size = H5Tget_size(type);
        KF_TRY(kf_buffer_reserve(arena->env, text, size));
        if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text->data + text->size) >= 0) {
            text->size += size;
            return KF_OK;
        }
    }
    return kf_hdf5_fail(arena->env, KF_EDATA, "%s is damaged: its description cannot be read",
                        path);
}

kf_status kf_read_embedded_manifest(kf_env *env, const char *path, kf_buffer *text)
{
    kf_arena arena = {.env = env};
    hid_t file;
    kf_status status = kf_hdf5_open(&arena, path, &file);
    if (status == KF_OK)
        status = append_manifest(&arena, file, path, text);
    kf_arena_free(&arena);
    return status;
}

static bool matches_manifest(kf_arena *temp_arena, hid_t id, const kf_array *array)
{
    hsize_t expected_shape[2], actual_shape[2];
    int dimensions = kf_get_array_shape(array, array->count, expected_shape);
    hid_t space = kf_hdf5_defer_close(temp_arena, H5Dget_space(id));
    return H5Sget_simple_extent_ndims(space) == dimensions &&
           H5Sget_simple_extent_dims(space, actual_shape, nullptr) == dimensions &&
           memcmp(actual_shape, expected_shape, (size_t)dimensions * sizeof *actual_shape) == 0 &&
           H5Tequal(kf_hdf5_defer_close(temp_arena, H5Dget_type(id)),
                    kf_create_array_type(temp_arena, array)) > 0;
}

static kf_status find_dataset(kf_file_reader *file, kf_arena *temp_arena,
                              kf_h5_dataset_handle *dataset)
{
    const kf_array *array = dataset->array;
    /* Each chunk is read once, so HDF5's cache of them would only cost memory. */
    hid_t property_list = kf_hdf5_defer_close(temp_arena, H5Pcreate(H5P_DATASET_ACCESS));
    hid_t id =
        property_list < 0 || H5Pset_chunk_cache(property_list, 1, 0, 1) < 0
            ? H5I_INVALID_HID
            : kf_hdf5_defer_close(temp_arena, H5Dopen2(file->id, array->path, property_list));
    if (id < 0)
        return kf_hdf5_fail(temp_arena->env, KF_EDATA,
                            "%s is damaged: dataset \"%s\" cannot be opened", file->path,
                            array->path);
    if (!matches_manifest(temp_arena, id, array))
        return kf_fail_corrupt_file(file, array,
                                    "has another type or size than it was written with");
    dataset->address = H5Dget_offset(id);
    if (dataset->address != HADDR_UNDEF || array->count == 0)
        return KF_OK;
    H5Iinc_ref(id);
    dataset->id = kf_hdf5_defer_close(file->arena, id);
    dataset->type = kf_create_array_type(file->arena, array);
    return dataset->id < 0 || dataset->type < 0
               ? kf_hdf5_fail(temp_arena->env, KF_EIO, "cannot read %s", file->path)
               : KF_OK;
}

static kf_status open_dataset(kf_file_reader *file, const kf_array *array,
                              kf_h5_dataset_handle *dataset)
{
    *dataset = (kf_h5_dataset_handle){.array = array, .width = kf_get_array_width(array)};
    kf_arena temp_arena = {.env = file->arena->env};
    kf_status status = find_dataset(file, &temp_arena, dataset);
    kf_arena_free(&temp_arena);
    return status;
}

kf_status kf_file_reader_open(kf_arena *arena, const char *path, kf_file_reader *file)
{
    *file = (kf_file_reader){.arena = arena, .path = path};
    KF_TRY(kf_hdf5_open(arena, path, &file->id));
    void *descriptor;
    if (H5Fget_vfd_handle(file->id, H5P_DEFAULT, &descriptor) < 0)
        return kf_hdf5_fail(arena->env, KF_EIO, "cannot read %s", path);
    file->descriptor = *(int *)descriptor;

    kf_buffer text = {};
    kf_status status = append_manifest(arena, file->id, path, &text);
    if (status == KF_OK)
        status = kf_decode_manifest(arena, path, text.data, text.size, &file->manifest);
    kf_buffer_free(arena->env, &text);
    KF_TRY(status);
    file->segment_table = kf_make_segment_table(file->manifest.segments);
    return open_dataset(file, &file->segment_table, &file->segments);
}

static kf_status read_through_hdf5(const kf_file_reader *file, const kf_h5_dataset_handle *dataset,
                                   uint64_t first, size_t count, void *to)
{
    hsize_t start[] = {first, 0}, shape[2];
    int dimensions = kf_get_array_shape(dataset->array, count, shape);
    hid_t memory_space = H5Screate_simple(dimensions, shape, nullptr),
          file_space = H5Dget_space(dataset->id);
    kf_status status = KF_OK;
    if (H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start, nullptr, shape, nullptr) < 0 ||
        H5Dread(dataset->id, dataset->type, memory_space, file_space, H5P_DEFAULT, to) < 0)
        status =
            kf_hdf5_fail(file->arena->env, KF_EDATA, "%s is damaged: dataset \"%s\" cannot be read",
                         file->path, dataset->array->path);
    H5Sclose(memory_space);
    H5Sclose(file_space);
    return status;
}

static kf_status read_elements(const kf_file_reader *file, const kf_h5_dataset_handle *dataset,
                               uint64_t first, size_t count, void *to)
{
    kf_env *env = file->arena->env;
    if (dataset->address != HADDR_UNDEF)
        return kf_read_at(env, file->descriptor, file->path,
                          dataset->address + first * dataset->width, to, count * dataset->width);
    kf_activity previous_activity = kf_switch_activity(env, KF_READING);
    kf_status status = read_through_hdf5(file, dataset, first, count, to);
    kf_switch_activity(env, previous_activity);
    return status;
}

static void free_read_buffer(void *object)
{
    kf_array_reader *reader = object;
    kf_buffer_free(reader->file->arena->env, &reader->buffer);
}

kf_status kf_array_reader_open(kf_file_reader *file, const kf_array *array, kf_array_reader *reader)
{
    *reader = (kf_array_reader){.file = file};
    KF_TRY(kf_check_record_size(file->arena->env, kf_get_array_width(array), "a record"));
    KF_TRY(open_dataset(file, array, &reader->dataset));
    KF_TRY(kf_arena_defer(file->arena, free_read_buffer, reader));
    return kf_buffer_reserve(file->arena->env, &reader->buffer, 0);
}

static kf_status get_segment(kf_array_reader *reader, uint64_t index, kf_segment *segment)
{
    const kf_array *array = reader->dataset.array;
    if (index >= array->segment_count)
        return kf_fail_corrupt_file(reader->file, array, "has too few checksums");
    if (index - reader->first_entry >= reader->entry_count) {
        reader->first_entry = index;
        reader->entry_count = KF_MIN(array->segment_count - index, KF_COUNT_OF(reader->entries));
        KF_TRY(read_elements(reader->file, &reader->file->segments, array->first_segment + index,
                             reader->entry_count, reader->entries));
    }
    *segment = reader->entries[index - reader->first_entry];
    return KF_OK;
}

/* Empties the buffer, and positions it at the start of the segment that contains `element`. */
static kf_status seek_to_element(kf_array_reader *reader, uint64_t element)
{
    uint64_t low = 0, high = reader->dataset.array->segment_count, start = 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        kf_segment segment;
        KF_TRY(get_segment(reader, middle, &segment));
        if (segment.end > element) {
            high = middle;
        } else {
            low = middle + 1;
            start = segment.end;
        }
    }
    reader->next_segment = low;
    reader->first = reader->end = start;
    reader->buffer.size = 0;
    return KF_OK;
}

static kf_status load_segment(kf_array_reader *reader)
{
    const kf_h5_dataset_handle *dataset = &reader->dataset;
    kf_env *env = reader->file->arena->env;
    kf_segment segment;
    KF_TRY(get_segment(reader, reader->next_segment, &segment));
    uint64_t count = segment.end - reader->end;
    if (segment.end <= reader->end || segment.end > dataset->array->count ||
        count > KF_MAX(KF_MAX_SEGMENT_BYTES / dataset->width, 1))
        return kf_fail_corrupt_file(reader->file, dataset->array,
                                    "has a malformed table of checksums");

    size_t size = count * dataset->width;
    KF_TRY(kf_buffer_reserve(env, &reader->buffer, size));
    char *to = reader->buffer.data + reader->buffer.size;
    KF_TRY(read_elements(reader->file, dataset, reader->end, count, to));
    if (kf_compute_checksum(to, size) != segment.checksum)
        return kf_fail(env, KF_EDATA,
                       "%s is damaged: dataset \"%s\" fails its checksum in elements %" PRIu64
                       " to %" PRIu64,
                       reader->file->path, dataset->array->path, reader->end, segment.end - 1);
    reader->buffer.size += size;
    reader->end = segment.end;
    reader->next_segment++;
    return KF_OK;
}

static kf_status fill_buffer(kf_array_reader *reader, uint64_t first, uint64_t end)
{
    if (first < reader->first || first > reader->end) {
        KF_TRY(seek_to_element(reader, first));
    } else {
        kf_buffer *buffer = &reader->buffer;
        size_t retained_bytes = (reader->end - first) * reader->dataset.width;
        memmove(buffer->data, buffer->data + buffer->size - retained_bytes, retained_bytes);
        buffer->size = retained_bytes;
        reader->first = first;
    }
    while (reader->end < end)
        KF_TRY(load_segment(reader));
    return KF_OK;
}

kf_status kf_array_fetch(kf_array_reader *reader, uint64_t first, uint64_t count, void **elements)
{
    const kf_array *array = reader->dataset.array;
    *elements = reader->buffer.data;
    if (first > array->count || count > array->count - first)
        return kf_fail_corrupt_file(reader->file, array, "is too short");
    if (count == 0)
        return KF_OK;
    if (first < reader->first || first + count > reader->end)
        KF_TRY(fill_buffer(reader, first, first + count));
    *elements = reader->buffer.data + (first - reader->first) * reader->dataset.width;
    return KF_OK;
}
