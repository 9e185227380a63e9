/* Reads a dataset's rows, unconverted, into a reused block.
 *
 * Each dataset has a separate block, aligned to its chunks, so a compound is read once for all its
 * fields, and columns with different chunk sizes never cause a chunk to be inflated twice.
 * Contiguous data takes one pread(), keyfold decodes the common filters itself, and HDF5 reads the
 * rest. */
#include "formats/hdf5/generic/dataset/row_reader.h"

#include "base/file.h"
#include "formats/hdf5/generic/dataset/chunks.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/external_storage.h"
#include "formats/hdf5/generic/dataset/pickle.h"
#include "formats/hdf5/generic/dataset/virtual.h"

/* Large enough to amortize a read call, small enough to stay in the cache. */
constexpr int BLOCK_BYTES = 256 << 10;
constexpr int INITIAL_VARIABLE_ROWS = 256;

typedef struct kf_h5_row_reader {
    kf_env *env;
    kf_h5_generic_dataset *dataset;
    kf_h5_row_block block;
    kf_buffer bytes;
    uint64_t block_rows;
    uint64_t row_alignment; /* blocks begin and end on multiples of it */

    int descriptor; /* of the file that stores the rows at `address`, or -1 */
    uint64_t address;
    kf_filter_pipeline pipeline;
    kf_chunk_workspace *workspace;
    kf_virtual_mappings *mappings;
    kf_external_segments external;

    hid_t transfer_properties;
    bool is_variable; /* the rows point into `heap` */
    kf_arena heap;
    size_t heap_bytes, heap_quota, heap_limit;
    uint64_t heap_rows; /* the estimated number of rows that fit */
} kf_rows;

uint64_t kf_get_chunk_row_bytes(const kf_h5_generic_dataset *dataset)
{
    return dataset->chunk_rows * dataset->row_bytes;
}

static void free_reader(void *object)
{
    kf_rows *reader = object;
    kf_buffer_free(reader->env, &reader->bytes);
    kf_arena_free(&reader->heap);
}

/* H5Tdetect_class() reports a variable-length string as H5T_VLEN only inside another type. */
bool kf_has_variable_length(hid_t type)
{
    return H5Tis_variable_str(type) > 0 || H5Tdetect_class(type, H5T_VLEN) > 0;
}

static void *allocate_from_heap(size_t size, void *object)
{
    kf_rows *reader = object;
    reader->heap_bytes += size;
    return reader->heap_bytes > reader->heap_limit ? nullptr : kf_arena_bytes(&reader->heap, size);
}

static void ignore_free(void *, void *)
{
}

static kf_status use_heap(kf_arena *arena, kf_rows *reader)
{
    reader->transfer_properties = kf_hdf5_defer_close(arena, H5Pcreate(H5P_DATASET_XFER));
    if (reader->transfer_properties < 0 ||
        H5Pset_vlen_mem_manager(reader->transfer_properties, allocate_from_heap, reader,
                                ignore_free, nullptr) < 0)
        return kf_fail_dataset(reader->env, reader->dataset);
    reader->heap_rows = INITIAL_VARIABLE_ROWS;
    return KF_OK;
}

/* The dataset may be in another file than the one opened, behind an external link. */
static void find_address(kf_arena *arena, kf_rows *reader)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    if (H5Pget_external_count(dataset->creation_properties) != 0 ||
        H5Dget_storage_size(dataset->id) / dataset->row_bytes != dataset->rows)
        return;
    reader->address = H5Dget_offset(dataset->id);
    hid_t file = kf_hdf5_defer_close(arena, H5Iget_file_id(dataset->id));
    hid_t access_properties = H5Fget_access_plist(file);
    void *handle;
    if (reader->address != HADDR_UNDEF && H5Pget_driver(access_properties) == H5FD_SEC2 &&
        H5Fget_vfd_handle(file, access_properties, &handle) >= 0)
        reader->descriptor = *(int *)handle;
    H5Pclose(access_properties);
}

static kf_status start_chunks(kf_rows *reader, bool may_buffer_chunk_row)
{
    kf_h5_generic_dataset *dataset = reader->dataset;
    if (H5Pget_nfilters(dataset->creation_properties) > 0) {
        char subject[KF_MESSAGE_BYTES / 2];
        (void)snprintf(subject, sizeof subject, "%s: a chunk of %s", dataset->file_path,
                       dataset->path);
        KF_TRY(kf_check_record_size(reader->env, kf_get_chunk_bytes(dataset), subject));
    }
    if (may_buffer_chunk_row && !reader->is_variable) {
        reader->row_alignment = dataset->chunk_rows;
        reader->block_rows =
            KF_MAX(reader->block_rows / reader->row_alignment, 1) * reader->row_alignment;
        reader->pipeline = kf_get_filter_pipeline(dataset);
    }
    if (reader->pipeline.is_supported)
        return KF_OK;
    /* A variable-length reference is twice as large in the file as in memory. */
    size_t cache =
        reader->is_variable ? 2 * kf_get_chunk_row_bytes(dataset) : kf_get_chunk_bytes(dataset);
    dataset->cache_bytes = may_buffer_chunk_row ? cache : 0;
    return kf_reopen_dataset(reader->env, dataset);
}

/* Whether the rows are interleaved in the file, as those of a MATLAB matrix are. */
static bool needs_transposing(const kf_h5_generic_dataset *dataset)
{
    return dataset->row_axis != 0 && dataset->items > 1;
}

static kf_status start_external(kf_arena *arena, kf_rows *reader)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    const char *unsupported_reason;
    KF_TRY(kf_list_external_segments(arena, dataset, &reader->external));
    KF_TRY(kf_find_external_storage_error(arena, reader->external, &unsupported_reason));
    if (unsupported_reason)
        return kf_fail(reader->env, KF_EDATA, "%s: %s %s", dataset->file_path, dataset->path,
                       unsupported_reason);
    return KF_OK;
}

static kf_status choose_method(kf_arena *arena, kf_rows *reader, bool may_buffer_chunk_row)
{
    kf_h5_generic_dataset *dataset = reader->dataset;
    if (reader->is_variable)
        KF_TRY(use_heap(arena, reader));
    if (dataset->layout == H5D_CONTIGUOUS && !reader->is_variable && !needs_transposing(dataset)) {
        KF_TRY(start_external(arena, reader));
        find_address(arena, reader);
    }
    if (dataset->layout == H5D_CHUNKED && !dataset->is_pickled)
        return start_chunks(reader, may_buffer_chunk_row);
    if (dataset->layout == H5D_VIRTUAL)
        return kf_load_virtual_mappings(arena, dataset, &reader->mappings);
    return KF_OK;
}

kf_status kf_open_row_reader(kf_arena *arena, kf_h5_generic_dataset *dataset,
                             kf_chunk_workspace *workspace, size_t quota, bool may_buffer_chunk_row)
{
    kf_rows *reader = dataset->reader = kf_arena_array(arena, 1, sizeof *reader);
    if (!reader)
        return KF_ENOMEM;
    *reader = (kf_rows){.env = arena->env,
                        .dataset = dataset,
                        .block_rows = KF_MAX(KF_MIN(quota, BLOCK_BYTES) / dataset->row_bytes, 1),
                        .row_alignment = 1,
                        .descriptor = -1,
                        .workspace = workspace,
                        .transfer_properties = H5P_DEFAULT,
                        .is_variable = kf_has_variable_length(dataset->type),
                        .heap = {.env = arena->env},
                        .heap_quota = KF_MIN(quota, (size_t)16 * BLOCK_BYTES)};
    KF_TRY(kf_arena_defer(arena, free_reader, reader));
    KF_TRY(kf_check_record_size(arena->env, dataset->row_bytes, "a record"));
    KF_TRY(kf_acquire_dataset(arena->env, dataset));
    KF_TRY(choose_method(arena, reader, may_buffer_chunk_row));
    kf_release_dataset(dataset);
    return KF_OK;
}

static kf_status report_read_failure(kf_rows *reader, uint64_t rows)
{
    if (reader->heap_bytes <= reader->heap_limit)
        return kf_fail_dataset_read(reader->env, reader->dataset);
    char subject[KF_MESSAGE_BYTES / 2];
    (void)snprintf(subject, sizeof subject, "%s: a value of %s", reader->dataset->file_path,
                   reader->dataset->path);
    return rows > 1 ? KF_OK : kf_check_record_size(reader->env, reader->heap_bytes, subject);
}

/* Also returns KF_OK if several rows overflow the heap, which the caller must check. */
static kf_status read_with_hdf5(kf_rows *reader, uint64_t first, uint64_t end, void *rows)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    hsize_t start[H5S_MAX_RANK] = {}, count[H5S_MAX_RANK];
    memcpy(count, dataset->extent, sizeof count);
    start[dataset->row_axis] = first;
    count[dataset->row_axis] = end - first;
    /* With the fill time "never", H5Dread() leaves the memory of unwritten data as it was. */
    memset(rows, 0, (end - first) * (dataset->is_pickled ? sizeof(hvl_t) : dataset->row_bytes));
    hid_t file_space = H5Dget_space(dataset->id),
          memory_space = H5Screate_simple(dataset->rank, count, nullptr);
    kf_status status = KF_OK;
    if ((dataset->rank > 0 &&
         H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start, nullptr, count, nullptr) < 0) ||
        H5Dread(dataset->id, dataset->type, memory_space, file_space, reader->transfer_properties,
                rows) < 0)
        status = report_read_failure(reader, end - first);
    H5Sclose(memory_space);
    H5Sclose(file_space);
    return status;
}

/* The size of variable-length rows is not known in advance, so this retries with fewer until they
 * fit. */
static kf_status read_variable_rows(kf_rows *reader, uint64_t first, uint64_t *end, char *rows)
{
    for (;;) {
        *end = KF_MIN(*end, first + reader->heap_rows);
        uint64_t count = *end - first;
        kf_arena_reset(&reader->heap);
        reader->heap_bytes = 0;
        reader->heap_limit = count > 1 ? reader->heap_quota : kf_get_max_record_size(reader->env);
        KF_TRY(read_with_hdf5(reader, first, *end, rows));
        if (reader->heap_bytes <= reader->heap_limit)
            break;
        reader->heap_rows = KF_MAX(count / 4, 1);
    }
    if (reader->heap_bytes < reader->heap_quota / 4)
        reader->heap_rows = KF_MIN(2 * reader->heap_rows, reader->block_rows);
    return KF_OK;
}

static kf_status read_chunk_rows(kf_rows *reader, uint64_t first, uint64_t end, char *rows)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    for (uint64_t row = first; row < end; row += dataset->chunk_rows) {
        char *chunk_row = rows + (row - first) * dataset->row_bytes;
        bool is_done;
        KF_TRY(kf_read_chunk_row(reader->env, dataset, reader->pipeline, reader->workspace, row,
                                 chunk_row, &is_done));
        if (!is_done)
            KF_TRY(read_with_hdf5(reader, row, KF_MIN(row + dataset->chunk_rows, end), chunk_row));
    }
    return KF_OK;
}

static kf_status read_transposed(kf_rows *reader, uint64_t first, uint64_t end, char *rows)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    size_t count = end - first, width = dataset->row_bytes / dataset->items;
    char *file_space =
        kf_buffer_reuse(reader->env, &reader->workspace->buffers[0], count * dataset->row_bytes);
    if (!file_space)
        return KF_ENOMEM;
    KF_TRY(read_with_hdf5(reader, first, end, file_space));
    for (size_t item = 0; item < dataset->items; item++)
        kf_copy_strided(rows + item * width, dataset->row_bytes, file_space + item * count * width,
                        width, count, width);
    return KF_OK;
}

static kf_status read_rows(kf_rows *reader, uint64_t first, uint64_t *end, char *rows)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    if (reader->descriptor >= 0)
        return kf_read_at(reader->env, reader->descriptor, dataset->file_path,
                          reader->address + first * dataset->row_bytes, rows,
                          (*end - first) * dataset->row_bytes);
    if (reader->external.count > 0)
        return kf_read_external(reader->env, reader->external, first * dataset->row_bytes, rows,
                                (*end - first) * dataset->row_bytes);
    if (needs_transposing(dataset))
        return read_transposed(reader, first, *end, rows);
    if (reader->pipeline.is_supported)
        return read_chunk_rows(reader, first, *end, rows);
    if (reader->mappings)
        KF_TRY(kf_prepare_virtual_sources(reader->mappings, first, end));
    KF_TRY(reader->is_variable ? read_variable_rows(reader, first, end, rows)
                               : read_with_hdf5(reader, first, *end, rows));
    return reader->mappings ? kf_verify_virtual_sources(reader->mappings) : KF_OK;
}

static kf_status unpickle_all(kf_rows *reader)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    hvl_t pickle = {};
    reader->heap_limit = kf_get_max_record_size(reader->env);
    KF_TRY(read_with_hdf5(reader, 0, 1, &pickle));
    kf_pickle_scalars scalars;
    KF_TRY(kf_unpickle_array(&reader->heap, pickle.p, pickle.len, &scalars));
    if (scalars.count != dataset->rows * dataset->items)
        return kf_fail(reader->env, KF_EDATA,
                       "%s: %s holds pickled Python objects other than strings", dataset->file_path,
                       dataset->path);
    reader->block = (kf_h5_row_block){(char *)scalars.items, 0, dataset->rows};
    return KF_OK;
}

static kf_status load_block(kf_rows *reader, uint64_t row, uint64_t end)
{
    const kf_h5_generic_dataset *dataset = reader->dataset;
    uint64_t row_alignment = reader->row_alignment, first = row - row % row_alignment;
    uint64_t rows = KF_MIN(reader->block_rows,
                           (end - first + row_alignment - 1) / row_alignment * row_alignment);
    kf_h5_row_block block = {
        kf_buffer_reuse(reader->env, &reader->bytes, rows * dataset->row_bytes), first,
        KF_MIN(first + rows, dataset->rows)};
    if (!block.data)
        return KF_ENOMEM;
    if (reader->descriptor < 0)
        KF_TRY(kf_acquire_dataset(reader->env, reader->dataset));
    KF_TRY(read_rows(reader, first, &block.end, block.data));
    kf_release_dataset(reader->dataset);
    reader->block = block;
    return KF_OK;
}

kf_status kf_fetch_row_block(kf_h5_generic_dataset *dataset, uint64_t row, uint64_t end,
                             kf_h5_row_block *block)
{
    kf_rows *reader = dataset->reader;
    kf_status status = KF_OK;
    if (row >= reader->block.end) {
        kf_activity previous_activity = kf_switch_activity(reader->env, KF_READING);
        status = dataset->is_pickled ? unpickle_all(reader) : load_block(reader, row, end);
        kf_switch_activity(reader->env, previous_activity);
    }
    *block = reader->block;
    return status;
}
