/* The ranks divide a file into byte ranges, search each for a magic number, and decompress members
 * from there to the end of the range. A range's result is used only if the preceding members end
 * exactly at its start, so a false magic number never becomes a seek point. Nor does any offset
 * after corrupt data, which the scan therefore reaches and reports. */
#include "formats/text/member_index.h"

#include "comm/collective.h"

constexpr int RANGES_PER_RANK = 4;
constexpr uint64_t MAX_FIRST_MEMBER_BYTES = 8 << 20;
constexpr int MIN_INDEXED_RANKS = 3; /* with fewer, indexing costs as much as it saves */

static bool is_candidate(const kf_input_splits *splits, size_t index)
{
    uint64_t partition_size = splits->starts[splits->file_count] / splits->partitions;
    return splits->is_sequential[index] && !splits->files[index].encoding &&
           splits->starts[index + 1] - splits->starts[index] >
               partition_size * KF_MAX_SEQUENTIAL_SPLITS;
}

static kf_status probe_first_member(kf_env *env, const kf_text_file *file, uint64_t *has_members)
{
    kf_arena arena = {.env = env};
    kf_decoder *decoder;
    kf_member_run run = {};
    uint64_t limit = KF_MIN(file->size / 4, MAX_FIRST_MEMBER_BYTES);
    kf_status status = kf_decoder_open(&arena, file, &decoder);
    if (status == KF_OK)
        status = kf_decoder_scan_members(&arena, decoder, 0, 1, limit, &run);
    kf_arena_free(&arena);
    *has_members = run.end > 0;
    return status;
}

static kf_status scan_range(kf_communicator *comm, const kf_text_file *file, size_t range,
                            kf_member_run *run)
{
    size_t range_count = (size_t)comm->size * RANGES_PER_RANK;
    uint64_t end = kf_mul_div(file->size, range + 1, range_count);
    kf_arena arena = {.env = comm->env};
    kf_decoder *decoder;
    kf_status status = kf_decoder_open(&arena, file, &decoder);
    if (status == KF_OK)
        status =
            kf_decoder_scan_members(&arena, decoder, kf_mul_div(file->size, range, range_count),
                                    end, end + 4 * MAX_FIRST_MEMBER_BYTES, run);
    kf_arena_free(&arena);
    KF_TRY(status);
    return kf_poll_error(comm);
}

static kf_status index_file(kf_communicator *comm, kf_arena *arena, kf_text_file *file,
                            kf_buffer *gathered)
{
    kf_member_run local[RANGES_PER_RANK] = {};
    for (size_t i = 0; i < RANGES_PER_RANK; i++)
        KF_TRY(scan_range(comm, file, (size_t)comm->rank * RANGES_PER_RANK + i, &local[i]));
    KF_TRY(kf_allgather(comm, local, sizeof local, gathered, nullptr));
    const kf_member_run *runs = (const kf_member_run *)gathered->data;
    size_t run_count = gathered->size / sizeof *runs;
    kf_seek_point *points = kf_arena_array(arena, run_count, sizeof *points), next = {};
    if (!points)
        return KF_ENOMEM;
    file->seek_points = points;
    for (size_t i = 0; i < run_count; i++) {
        if (runs[i].start != next.file_offset || runs[i].end <= runs[i].start)
            continue;
        points[file->seek_point_count++] = next;
        next = (kf_seek_point){runs[i].end, next.text_offset + runs[i].text_size};
    }
    return KF_OK;
}

kf_status kf_index_members(kf_communicator *comm, kf_arena *arena, kf_input_splits *splits)
{
    for (size_t i = 0; i < splits->file_count; i++) {
        if (!is_candidate(splits, i))
            continue;
        uint64_t has_members = 0;
        if (comm->rank == 0)
            KF_TRY(probe_first_member(comm->env, &splits->files[i], &has_members));
        KF_TRY(kf_allreduce_max(comm, &has_members, 1));
        splits->is_sequential[i] = !has_members;
        if (!has_members || comm->size < MIN_INDEXED_RANKS)
            continue;
        kf_buffer gathered = {};
        kf_status status = index_file(comm, arena, &splits->files[i], &gathered);
        kf_buffer_free(comm->env, &gathered);
        KF_TRY(status);
    }
    return KF_OK;
}
