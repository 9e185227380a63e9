/* Consecutive ranks with small spools share one gather; a rank with a large spool
 * uses one gather per block. Each block is preceded by a frame header with its size. */
#include "storage/ordered_gather.h"

#include "comm/collective.h"

#include <string.h>

typedef struct frame_header {
    alignas(16) uint64_t size;
} frame_header;

typedef struct rank_spool_size {
    uint64_t bytes, blocks;
} rank_spool_size;

typedef struct ordered_gather {
    kf_communicator *comm;
    bool to_all_ranks;
    bool block_by_block;
    kf_bytes_visitor *visitor;
    void *state;
    kf_buffer spool_sizes, send_buffer, receive_buffer;
} ordered_gather;

static size_t get_framed_size(size_t size)
{
    return (size + 2 * sizeof(frame_header) - 1) / sizeof(frame_header) * sizeof(frame_header);
}

static kf_status gather_frames(ordered_gather *gather)
{
    KF_TRY((gather->to_all_ranks ? kf_allgather : kf_gather_to_root)(
        gather->comm, gather->send_buffer.data, gather->send_buffer.size, &gather->receive_buffer,
        nullptr));
    gather->send_buffer.size = 0;
    for (size_t at = 0; at < gather->receive_buffer.size;) {
        frame_header *header = (frame_header *)(gather->receive_buffer.data + at);
        at += get_framed_size(header->size);
        KF_TRY(gather->visitor(gather->state, (char *)(header + 1), header->size));
    }
    return KF_OK;
}

static kf_status add_frame(void *state, char *data, size_t size)
{
    ordered_gather *gather = state;
    KF_TRY(kf_buffer_reserve(gather->comm->env, &gather->send_buffer, get_framed_size(size)));
    frame_header *header = (frame_header *)(gather->send_buffer.data + gather->send_buffer.size);
    header->size = size;
    memcpy(header + 1, data, size);
    gather->send_buffer.size += get_framed_size(size);
    return gather->block_by_block ? gather_frames(gather) : KF_OK;
}

static kf_status run_ordered_gather(ordered_gather *gather, kf_spool *spool)
{
    kf_communicator *comm = gather->comm;
    rank_spool_size local_size = {spool->size, kf_spool_count_nonempty_blocks(spool)};
    KF_TRY(kf_allgather(comm, &local_size, sizeof local_size, &gather->spool_sizes, nullptr));
    const rank_spool_size *spool_sizes = (const rank_spool_size *)gather->spool_sizes.data;
    size_t max_bytes = kf_spool_get_max_block_size(comm->env);
    for (int first = 0, end = 0; first < comm->size; first = end) {
        uint64_t bytes = spool_sizes[end++].bytes;
        gather->block_by_block = bytes > max_bytes;
        while (end < comm->size && bytes + spool_sizes[end].bytes <= max_bytes)
            bytes += spool_sizes[end++].bytes;
        uint64_t gather_count = gather->block_by_block ? spool_sizes[first].blocks : bytes > 0;
        if (comm->rank >= first && comm->rank < end) {
            KF_TRY(kf_spool_visit(spool, true, add_frame, gather));
            gather_count = gather->block_by_block ? 0 : gather_count;
        }
        while (gather_count--)
            KF_TRY(gather_frames(gather));
    }
    return kf_sync_error(comm);
}

kf_status kf_spool_gather_ordered(kf_spool *spool, kf_communicator *comm, bool to_all_ranks,
                                  kf_bytes_visitor *visitor, void *state)
{
    ordered_gather gather = {
        .comm = comm, .to_all_ranks = to_all_ranks, .visitor = visitor, .state = state};
    kf_status status = run_ordered_gather(&gather, spool);
    kf_buffer_free(comm->env, &gather.spool_sizes);
    kf_buffer_free(comm->env, &gather.send_buffer);
    kf_buffer_free(comm->env, &gather.receive_buffer);
    return status;
}
