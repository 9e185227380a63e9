#include "comm/stripe_writer.h"

#include "base/arena.h"
#include "comm/collective.h"
#include "data/hash.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Contiguous bytes within one stripe. */
typedef struct fragment {
    uint64_t offset;
    kf_buffer bytes;
} fragment;

/* Precedes a fragment's bytes in a message. */
typedef struct extent {
    uint64_t offset, size;
} extent;

kf_status kf_stripe_writer_init(kf_stripe_writer *writer, uint64_t stripe_size)
{
    writer->max_buffered_bytes = kf_get_quota(writer->comm->env, KF_QUOTA_STRIPE_BUFFERS);
    /* The maximum of a complement gives the minimum. */
    uint64_t sizes[] = {writer->comm->rank == 0 ? stripe_size : 0, (uint64_t)sysconf(_SC_PAGESIZE),
                        ~(uint64_t)writer->max_buffered_bytes};
    KF_TRY(kf_allreduce_max(writer->comm, sizes, KF_COUNT_OF(sizes)));
    /* A range has an incomplete stripe at each end. Halving preserves the stripe boundaries. */
    for (stripe_size = sizes[0]; stripe_size > ~sizes[2] / 2;)
        stripe_size /= 2;
    writer->page_size = sizes[1];
    writer->stripe_size = KF_MAX(stripe_size / writer->page_size, 1) * writer->page_size;
    return KF_OK;
}

static size_t count_fragments(const kf_stripe_writer *writer)
{
    return writer->fragments.size / sizeof(fragment);
}

static fragment *get_fragment(const kf_stripe_writer *writer, size_t index)
{
    return (fragment *)writer->fragments.data + index;
}

static void remove_fragment(kf_stripe_writer *writer, fragment *removed)
{
    writer->buffered_bytes -= removed->bytes.size;
    kf_buffer_free(writer->comm->env, &removed->bytes);
    *removed = *get_fragment(writer, count_fragments(writer) - 1);
    writer->fragments.size -= sizeof(fragment);
}

/* The fragment of the same stripe that ends at `offset`, or nullptr. */
static fragment *find_preceding_fragment(const kf_stripe_writer *writer, uint64_t offset)
{
    for (size_t i = count_fragments(writer); offset % writer->stripe_size != 0 && i-- > 0;) {
        fragment *candidate = get_fragment(writer, i);
        if (candidate->offset + candidate->bytes.size == offset)
            return candidate;
    }
    return nullptr;
}

/* The range must lie within one stripe. */
static kf_status add_fragment(kf_stripe_writer *writer, uint64_t offset, const char *data,
                              size_t size)
{
    kf_env *env = writer->comm->env;
    if (size == 0)
        return KF_OK;
    fragment *extended = find_preceding_fragment(writer, offset);
    if (!extended) {
        KF_TRY(kf_buffer_append(env, &writer->fragments, &(fragment){.offset = offset},
                                sizeof(fragment)));
        extended = get_fragment(writer, count_fragments(writer) - 1);
    }
    KF_TRY(kf_buffer_append(env, &extended->bytes, data, size));
    writer->buffered_bytes += size;
    if (extended->bytes.size < writer->stripe_size)
        return KF_OK;
    KF_TRY(writer->write_range(writer->file, extended->offset, extended->bytes.data,
                               extended->bytes.size));
    remove_fragment(writer, extended);
    return KF_OK;
}

/* Writes the part of a range that is aligned to `alignment`, and buffers the bytes around it. */
static kf_status write_aligned(kf_stripe_writer *writer, size_t alignment, uint64_t offset,
                               const char *data, size_t size)
{
    size_t head_size = KF_MIN(size, (alignment - offset % alignment) % alignment);
    size_t tail_start = size - (size - head_size) % alignment;
    KF_TRY(add_fragment(writer, offset, data, head_size));
    KF_TRY(writer->write_range(writer->file, offset + head_size, data + head_size,
                               tail_start - head_size));
    return add_fragment(writer, offset + tail_start, data + tail_start, size - tail_start);
}

/* Writes the whole pages of the largest fragments until the quota is met, or only fragments of
 * less than two pages remain. */
static kf_status evict_fragments(kf_stripe_writer *writer)
{
    while (writer->buffered_bytes > writer->max_buffered_bytes) {
        fragment *largest = get_fragment(writer, 0);
        for (size_t i = 1; i < count_fragments(writer); i++)
            if (get_fragment(writer, i)->bytes.size > largest->bytes.size)
                largest = get_fragment(writer, i);
        if (largest->bytes.size < 2 * writer->page_size)
            break;
        fragment evicted = *largest;
        writer->buffered_bytes -= evicted.bytes.size;
        largest->bytes = (kf_buffer){};
        remove_fragment(writer, largest);
        kf_status status = write_aligned(writer, writer->page_size, evicted.offset,
                                         evicted.bytes.data, evicted.bytes.size);
        kf_buffer_free(writer->comm->env, &evicted.bytes);
        KF_TRY(status);
    }
    return KF_OK;
}

kf_status kf_stripe_writer_write(kf_stripe_writer *writer, uint64_t offset, const char *data,
                                 size_t size)
{
    KF_TRY(write_aligned(writer, writer->stripe_size, offset, data, size));
    return evict_fragments(writer);
}

/* In a round of the flush, each aggregator receives the fragments of one stripe. */
typedef struct flush_round {
    uint64_t *stripes; /* for each aggregator, the index of that stripe plus 1, or 0 for none */
    kf_alltoallv_buffer out, in;
    kf_buffer sent, received, extents;
} flush_round;

/* Hashed, because the boundaries between ranks are often a constant number of stripes apart. */
static size_t choose_aggregator(const kf_stripe_writer *writer, uint64_t stripe)
{
    return kf_hash_to_range(kf_mix_hash(stripe), (size_t)writer->comm->size);
}

static kf_status schedule_round(kf_stripe_writer *writer, flush_round *round, bool *is_empty)
{
    size_t rank_count = (size_t)writer->comm->size;
    memset(round->stripes, 0, rank_count * sizeof *round->stripes);
    for (size_t i = 0; i < count_fragments(writer); i++) {
        uint64_t stripe = get_fragment(writer, i)->offset / writer->stripe_size;
        uint64_t *scheduled = &round->stripes[choose_aggregator(writer, stripe)];
        *scheduled = KF_MAX(*scheduled, stripe + 1);
    }
    KF_TRY(kf_allreduce_max(writer->comm, round->stripes, rank_count));
    *is_empty = true;
    for (size_t rank = 0; rank < rank_count; rank++)
        *is_empty &= round->stripes[rank] == 0;
    return KF_OK;
}

static kf_status pack_fragments(kf_stripe_writer *writer, flush_round *round)
{
    kf_env *env = writer->comm->env;
    round->sent.size = 0;
    for (int rank = 0; rank < writer->comm->size; rank++) {
        round->out.offsets[rank] = (int)round->sent.size;
        for (size_t i = count_fragments(writer); i-- > 0;) {
            fragment *candidate = get_fragment(writer, i);
            if (candidate->offset / writer->stripe_size + 1 != round->stripes[rank])
                continue;
            extent header = {candidate->offset, candidate->bytes.size};
            KF_TRY(kf_buffer_append(env, &round->sent, &header, sizeof header));
            KF_TRY(kf_buffer_append(env, &round->sent, candidate->bytes.data, header.size));
            remove_fragment(writer, candidate);
        }
        round->out.sizes[rank] = (int)round->sent.size - round->out.offsets[rank];
    }
    round->out.data = round->sent.data;
    return KF_OK;
}

static kf_status exchange_fragments(kf_communicator *comm, flush_round *round)
{
    KF_TRY(kf_alltoall(comm, round->out.sizes, round->in.sizes));
    size_t total_size = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        round->in.offsets[rank] = (int)total_size;
        total_size += (size_t)round->in.sizes[rank];
    }
    if (!(round->in.data = kf_buffer_reuse(comm->env, &round->received, total_size)))
        return KF_ENOMEM;
    round->received.size = total_size;
    return kf_alltoallv(comm, round->out, round->in);
}

static int compare_extents(const void *left, const void *right)
{
    uint64_t a = ((const extent *)left)->offset, b = ((const extent *)right)->offset;
    return (a > b) - (a < b);
}

/* Assembles the received fragments, and writes each contiguous range with one call. */
static kf_status write_received(kf_stripe_writer *writer, flush_round *round)
{
    kf_env *env = writer->comm->env;
    if (round->received.size == 0)
        return KF_OK;
    char *stripe = kf_buffer_reuse(env, &round->sent, writer->stripe_size);
    if (!stripe)
        return KF_ENOMEM;
    extent header;
    round->extents.size = 0;
    for (size_t position = 0; position < round->received.size; position += header.size) {
        memcpy(&header, round->received.data + position, sizeof header);
        position += sizeof header;
        memcpy(stripe + header.offset % writer->stripe_size, round->received.data + position,
               header.size);
        KF_TRY(kf_buffer_append(env, &round->extents, &header, sizeof header));
    }
    extent *extents = (extent *)round->extents.data;
    size_t count = round->extents.size / sizeof *extents;
    qsort(extents, count, sizeof *extents, compare_extents);
    for (size_t i = 0; i < count;) {
        extent merged = extents[i++];
        while (i < count && extents[i].offset == merged.offset + merged.size)
            merged.size += extents[i++].size;
        KF_TRY(writer->write_range(writer->file, merged.offset,
                                   stripe + merged.offset % writer->stripe_size, merged.size));
    }
    return KF_OK;
}

static kf_status run_flush_rounds(kf_stripe_writer *writer, kf_arena *arena, flush_round *round)
{
    size_t rank_count = (size_t)writer->comm->size;
    int *counts = kf_arena_array(arena, 4 * rank_count, sizeof *counts);
    round->stripes = kf_arena_array(arena, rank_count, sizeof *round->stripes);
    if (!counts || !round->stripes)
        return KF_ENOMEM;
    round->out = (kf_alltoallv_buffer){.sizes = counts, .offsets = counts + rank_count};
    round->in =
        (kf_alltoallv_buffer){.sizes = counts + 2 * rank_count, .offsets = counts + 3 * rank_count};
    for (;;) {
        bool is_empty;
        KF_TRY(schedule_round(writer, round, &is_empty));
        if (is_empty)
            return KF_OK;
        KF_TRY(pack_fragments(writer, round));
        KF_TRY(exchange_fragments(writer->comm, round));
        KF_TRY(write_received(writer, round));
    }
}

kf_status kf_stripe_writer_flush(kf_stripe_writer *writer)
{
    kf_arena arena = {.env = writer->comm->env};
    flush_round round = {};
    kf_status status = run_flush_rounds(writer, &arena, &round);
    kf_buffer_free(arena.env, &round.sent);
    kf_buffer_free(arena.env, &round.received);
    kf_buffer_free(arena.env, &round.extents);
    kf_arena_free(&arena);
    return status;
}

void kf_stripe_writer_free(kf_stripe_writer *writer)
{
    while (count_fragments(writer) > 0)
        remove_fragment(writer, get_fragment(writer, 0));
    kf_buffer_free(writer->comm->env, &writer->fragments);
}
