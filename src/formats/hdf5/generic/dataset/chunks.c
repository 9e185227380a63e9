/* Decodes the shuffle and deflate filters, by far the most common, without HDF5.
 *
 * ISA-L inflates much faster than the zlib that HDF5 calls, and into reused memory. Unusual cases
 * (an unallocated chunk, a skipped filter, corruption) are left to HDF5 to read or report. */
#include "formats/hdf5/generic/dataset/chunks.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/external_storage.h"
#include "formats/hdf5/generic/dataset/row_reader.h"

#include <isa-l/igzip_lib.h>

uint64_t kf_get_chunk_bytes(const kf_h5_generic_dataset *dataset)
{
    uint64_t bytes = H5Tget_size(dataset->type);
    for (int axis = 0; axis < dataset->rank; axis++)
        bytes *= dataset->chunk[axis];
    return bytes;
}

kf_filter_pipeline kf_get_chunk_pipeline(const kf_h5_generic_dataset *dataset)
{
    kf_filter_pipeline pipeline = {};
    unsigned options;
    if (dataset->row_axis != 0 || H5Pget_chunk_opts(dataset->creation_properties, &options) < 0 ||
        options != 0)
        return pipeline;
    int count = H5Pget_nfilters(dataset->creation_properties);
    for (int i = 0; i < count; i++) {
        unsigned width = 0;
        size_t value_count = 1;
        H5Z_filter_t filter = H5Pget_filter2(dataset->creation_properties, (unsigned)i, nullptr,
                                             &value_count, &width, 0, nullptr, nullptr);
        if (filter == H5Z_FILTER_SHUFFLE && i == 0 && width == H5Tget_size(dataset->type))
            pipeline.shuffled_width = width;
        else if (filter == H5Z_FILTER_DEFLATE && i == count - 1)
            pipeline.is_deflated = true;
        else
            return pipeline;
    }
    pipeline.is_supported = count >= 0;
    return pipeline;
}

kf_filter_pipeline kf_get_filter_pipeline(const kf_h5_generic_dataset *dataset)
{
    kf_filter_pipeline pipeline = kf_get_chunk_pipeline(dataset);
    for (int axis = 2; axis < dataset->rank; axis++)
        pipeline.is_supported &= dataset->chunk[axis] == dataset->extent[axis];
    pipeline.is_supported &= kf_get_chunk_bytes(dataset) <= 4 * kf_get_chunk_row_bytes(dataset);
    return pipeline;
}

KF_ALWAYS_INLINE void interleave_bytes(char *restrict to, const char *restrict from, size_t count,
                                       size_t width, size_t planes)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < planes; byte++)
            to[i * width + byte] = from[byte * count + i];
}

static void unshuffle_bytes(char *to, const char *from, size_t size, size_t width)
{
    size_t count = size / width, byte = 0;
    switch (width) {
    case 2:
        interleave_bytes(to, from, count, 2, 2);
        break;
    case 4:
        interleave_bytes(to, from, count, 4, 4);
        break;
    case 8:
        interleave_bytes(to, from, count, 8, 8);
        break;
    default:
        for (; byte + 4 <= width; byte += 4)
            interleave_bytes(to + byte, from + byte * count, count, width, 4);
        interleave_bytes(to + byte, from + byte * count, count, width, width - byte);
    }
}

static bool inflate_exactly(struct inflate_state *inflater, void *to, size_t size, void *from,
                            size_t stored_size)
{
    isal_inflate_init(inflater);
    inflater->crc_flag = ISAL_ZLIB;
    inflater->next_in = from;
    inflater->avail_in = (uint32_t)stored_size;
    inflater->next_out = to;
    inflater->avail_out = (uint32_t)size;
    return isal_inflate_stateless(inflater) == ISAL_DECOMP_OK && inflater->avail_out == 0;
}

/* Each stage reads one buffer and writes the other, but the last writes to *chunk if that is set.
 */
kf_status kf_read_chunk(kf_env *env, const kf_h5_generic_dataset *dataset,
                        kf_filter_pipeline pipeline, kf_chunk_workspace *workspace,
                        const hsize_t *chunk_offset, char **chunk, bool *is_done)
{
    size_t size = kf_get_chunk_bytes(dataset);
    hsize_t stored_size = 0;
    *is_done = false;
    if (H5Dget_chunk_storage_size(dataset->id, chunk_offset, &stored_size) < 0 ||
        stored_size == 0 || size > INT32_MAX ||
        (pipeline.is_deflated ? stored_size > 2 * size + 64 : stored_size != size))
        return KF_OK;

    bool shuffled = pipeline.shuffled_width > 1;
    size_t last = (size_t)pipeline.is_deflated + shuffled;
    char *stages[3];
    for (size_t i = 0; i <= last; i++) {
        stages[i] = i == last && *chunk ? *chunk
                                        : kf_buffer_reuse(env, &workspace->buffers[i % 2],
                                                          KF_MAX(size, stored_size));
        if (!stages[i])
            return KF_ENOMEM;
    }
    if (!workspace->inflater && !(workspace->inflater = kf_alloc(env, sizeof *workspace->inflater)))
        return KF_ENOMEM;

    uint32_t filter_mask;
    if (H5Dread_chunk(dataset->id, H5P_DEFAULT, chunk_offset, &filter_mask, stages[0]) < 0 ||
        filter_mask != 0 ||
        (pipeline.is_deflated &&
         !inflate_exactly(workspace->inflater, stages[1], size, stages[0], stored_size)))
        return KF_OK;
    if (shuffled)
        unshuffle_bytes(stages[last], stages[last - 1], size, pipeline.shuffled_width);
    *chunk = stages[last];
    *is_done = true;
    return KF_OK;
}

kf_status kf_read_chunk_row(kf_env *env, const kf_h5_generic_dataset *dataset,
                            kf_filter_pipeline pipeline, kf_chunk_workspace *workspace,
                            uint64_t first, char *rows, bool *is_done)
{
    hsize_t chunk_offset[H5S_MAX_RANK] = {first};
    if (dataset->rank == 1 || dataset->chunk[1] == dataset->extent[1])
        return kf_read_chunk(env, dataset, pipeline, workspace, chunk_offset, &rows, is_done);

    size_t cell_bytes = dataset->row_bytes / dataset->extent[1];
    *is_done = true;
    for (; *is_done && chunk_offset[1] < dataset->extent[1]; chunk_offset[1] += dataset->chunk[1]) {
        char *chunk = nullptr;
        KF_TRY(kf_read_chunk(env, dataset, pipeline, workspace, chunk_offset, &chunk, is_done));
        size_t cell_count = KF_MIN(dataset->chunk[1], dataset->extent[1] - chunk_offset[1]);
        if (*is_done)
            kf_copy_strided(rows + chunk_offset[1] * cell_bytes, dataset->row_bytes, chunk,
                            dataset->chunk[1] * cell_bytes, dataset->chunk_rows,
                            cell_count * cell_bytes);
    }
    return KF_OK;
}

KF_ALWAYS_INLINE void copy_strided(char *restrict to, size_t to_stride, const char *restrict from,
                                   size_t from_stride, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, width);
}

void kf_copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride, size_t count,
                     size_t width)
{
    switch (width) {
    case 1:
        copy_strided(to, to_stride, from, from_stride, count, 1);
        break;
    case 2:
        copy_strided(to, to_stride, from, from_stride, count, 2);
        break;
    case 4:
        copy_strided(to, to_stride, from, from_stride, count, 4);
        break;
    case 8:
        copy_strided(to, to_stride, from, from_stride, count, 8);
        break;
    default:
        copy_strided(to, to_stride, from, from_stride, count, width);
    }
}

void kf_free_chunk_workspace(kf_env *env, kf_chunk_workspace *workspace)
{
    kf_buffer_free(env, &workspace->buffers[0]);
    kf_buffer_free(env, &workspace->buffers[1]);
    kf_free(env, workspace->inflater);
}

kf_status kf_fail_dataset_read(kf_env *env, const kf_h5_generic_dataset *dataset)
{
    hid_t errors = H5Eget_current_stack();
    char unsupported_reason[KF_MESSAGE_BYTES];
    if (kf_find_filter_error(dataset, unsupported_reason))
        kf_record_error(env, KF_EDATA, "%s: %s %s", dataset->file_path, dataset->path,
                        unsupported_reason);
    H5Eset_current_stack(errors);
    return kf_fail_dataset(env, dataset);
}
