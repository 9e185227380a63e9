/* Divides the files' text into equal splits, using only their sizes.
 *
 * A compressed file is split too, at offsets in its decoded text. A rank reaches its offset by
 * decompressing, which is several times faster than parsing, and the following steps then run on
 * several ranks. Since that decompression is repeated, such a file has only a few splits, unless
 * member_index.c finds seek points in it. The last split of any file extends to its end, so a wrong
 * size estimate affects only load balance. */
#include "formats/text/input_splits.h"

#include "formats/text/compressor.h"

#include <strings.h>

constexpr int EXPANSION_SAMPLE_BYTES = 1 << 20;
constexpr int DEFAULT_EXPANSION = 4;

kf_status kf_init_input_splits(kf_input_splits *splits, kf_arena *arena, kf_input_files files,
                               const char *encoding)
{
    if (encoding && (strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0))
        encoding = nullptr;
    if (encoding && !(encoding = kf_arena_copy_string(arena, encoding, strlen(encoding))))
        return KF_ENOMEM;
    if (!(splits->files = kf_arena_zeroed(arena, files.count, sizeof(kf_text_file))))
        return KF_ENOMEM;
    splits->file_count = files.count;
    for (size_t i = 0; i < files.count; i++) {
        const char *path =
            kf_arena_copy_string(arena, files.files[i].path, strlen(files.files[i].path));
        if (!path)
            return KF_ENOMEM;
        splits->files[i] =
            (kf_text_file){.path = path, .size = files.files[i].size, .encoding = encoding};
    }
    return KF_OK;
}

void kf_free_input_splits(kf_input_splits *splits, kf_env *env)
{
    for (size_t i = 0; i < splits->file_count; i++)
        if (splits->files[i].stdin_copy)
            kf_spill_free(env, splits->files[i].stdin_copy);
}

kf_status kf_estimate_expansion(kf_read_buffer *buffer, double *expansion)
{
    *expansion = DEFAULT_EXPANSION;
    if (kf_decoder_is_seekable(buffer->decoder))
        return KF_OK;
    KF_TRY(kf_read_buffer_seek(buffer, buffer->base + buffer->size + EXPANSION_SAMPLE_BYTES));
    uint64_t consumed = KF_MAX(kf_decoder_get_consumed_bytes(buffer->decoder), 1);
    *expansion = (double)(buffer->base + buffer->size + 1) / (double)consumed;
    return KF_OK;
}

kf_status kf_measure_input(kf_input_splits *splits, kf_arena *arena, bool first_is_seekable,
                           double expansion)
{
    splits->starts = kf_arena_zeroed(arena, splits->file_count + 1, sizeof(uint64_t));
    splits->is_sequential = kf_arena_array(arena, splits->file_count, sizeof(bool));
    if (!splits->starts || !splits->is_sequential)
        return KF_ENOMEM;
    for (size_t i = 0; i < splits->file_count; i++) {
        const kf_text_file *file = &splits->files[i];
        bool is_sequential =
            i == splits->first_file
                ? !first_is_seekable
                : file->encoding || kf_get_compression(file->path) != KF_UNCOMPRESSED;
        uint64_t size = is_sequential ? (uint64_t)((double)file->size * expansion) : file->size;
        splits->is_sequential[i] = is_sequential;
        splits->starts[i + 1] = splits->starts[i] + KF_MAX(size, 1);
    }
    return KF_OK;
}

kf_split_boundary kf_get_boundary_at(const kf_input_splits *splits, uint64_t position)
{
    size_t low = 0, high = splits->file_count;
    while (low < high) {
        size_t middle = (low + high + 1) / 2;
        if (splits->starts[middle] <= position)
            low = middle;
        else
            high = middle - 1;
    }
    return (kf_split_boundary){low, low < splits->file_count ? position - splits->starts[low] : 0};
}

kf_split_boundary kf_get_partition_boundary(const kf_input_splits *splits, size_t partition)
{
    if (partition >= splits->partitions)
        return (kf_split_boundary){splits->file_count, 0};
    uint64_t total = splits->starts[splits->file_count];
    kf_split_boundary boundary =
        kf_get_boundary_at(splits, kf_mul_div(total, partition, splits->partitions));
    uint64_t size = splits->starts[boundary.file + 1] - splits->starts[boundary.file];
    /* A file that is small relative to a partition is not split, so only one rank opens it. */
    uint64_t split_count = size <= total / splits->partitions / 4 ? 1
                           : splits->is_sequential[boundary.file] ? KF_MAX_SEQUENTIAL_SPLITS
                                                                  : size;
    uint64_t split_index = (kf_mul_div(2 * boundary.offset, split_count, size) + 1) / 2;
    return split_index == split_count
               ? (kf_split_boundary){boundary.file + 1, 0}
               : (kf_split_boundary){boundary.file, kf_mul_div(size, split_index, split_count)};
}
