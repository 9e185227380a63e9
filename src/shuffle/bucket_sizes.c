#include "shuffle/bucket_sizes.h"

#include "comm/collective.h"

/* What one rank has written to one input of one bucket. */
typedef struct segment_size {
    uint64_t rows, bytes, decoded_bytes;
} segment_size;

/* Returns the sizes by bucket and then by input, or nullptr. */
static segment_size *list_written_sizes(const kf_shuffle *shuffle, kf_arena *arena)
{
    size_t input_count = shuffle->config.input_count;
    segment_size *sizes = kf_arena_array(arena, shuffle->buckets * input_count, sizeof *sizes);
    for (size_t bucket = 0; sizes && bucket < shuffle->buckets; bucket++)
        for (size_t i = 0; i < input_count; i++) {
            const kf_shuffle_writer *writer = &shuffle->writers[i];
            sizes[bucket * input_count + i] = (segment_size){
                writer->rows[bucket], writer->bytes[bucket], writer->decoded_bytes[bucket]};
        }
    return sizes;
}

/* Collective. Replaces the written sizes by those of this rank's buckets on each source rank. */
static kf_status send_sizes_to_owners(const kf_shuffle *shuffle, kf_arena *arena,
                                      segment_size **sizes)
{
    size_t ranks = kf_get_shuffle_rank_count(shuffle);
    size_t bucket_width = shuffle->config.input_count * sizeof(segment_size);
    size_t message_size = kf_count_owned_buckets(shuffle) * bucket_width;
    int *counts = kf_arena_array(arena, 4 * ranks, sizeof *counts);
    segment_size *received = kf_arena_array(arena, ranks, message_size);
    if (!counts || !received)
        return KF_ENOMEM;
    kf_alltoallv_buffer out = {*sizes, counts, counts + ranks};
    kf_alltoallv_buffer in = {received, counts + 2 * ranks, counts + 3 * ranks};
    for (int rank = 0; rank < (int)ranks; rank++) {
        size_t first = kf_get_first_bucket(shuffle, rank);
        out.offsets[rank] = (int)(first * bucket_width);
        out.sizes[rank] = (int)((kf_get_first_bucket(shuffle, rank + 1) - first) * bucket_width);
        in.offsets[rank] = rank * (int)message_size;
        in.sizes[rank] = (int)message_size;
    }
    *sizes = received;
    return kf_alltoallv(shuffle->comm, out, in);
}

static kf_status collect_sizes(kf_shuffle *shuffle, kf_arena *arena)
{
    size_t ranks = kf_get_shuffle_rank_count(shuffle);
    size_t input_count = shuffle->config.input_count;
    size_t owned_count = kf_count_owned_buckets(shuffle);
    segment_size *sizes = list_written_sizes(shuffle, arena);
    uint64_t *storage = shuffle->source_sizes =
        kf_alloc_zeroed(arena->env, owned_count * input_count * (ranks + 2), sizeof *storage);
    if (!sizes || !storage)
        return KF_ENOMEM;
    for (size_t i = 0; i < input_count; i++) {
        shuffle->rows[i] = storage + owned_count * (input_count * ranks + 2 * i);
        shuffle->bytes[i] = shuffle->rows[i] + owned_count;
    }
    if (ranks > 1)
        KF_TRY(send_sizes_to_owners(shuffle, arena, &sizes));
    uint64_t totals[4] = {};
    for (size_t source = 0; source < ranks; source++)
        for (size_t bucket = 0; bucket < owned_count; bucket++)
            for (size_t i = 0; i < input_count; i++, sizes++) {
                kf_get_source_sizes(shuffle, bucket, i)[source] = sizes->bytes;
                shuffle->rows[i][bucket] += sizes->rows;
                shuffle->bytes[i][bucket] += sizes->decoded_bytes;
                totals[i] += sizes->rows;
                totals[2 + i] += sizes->decoded_bytes;
            }
    if (!shuffle->config.is_local)
        KF_TRY(kf_allreduce_sum(shuffle->comm, totals, KF_COUNT_OF(totals)));
    shuffle->totals = (kf_shuffle_totals){{totals[0], totals[1]}, {totals[2], totals[3]}};
    return KF_OK;
}

kf_status kf_exchange_bucket_sizes(kf_shuffle *shuffle)
{
    kf_arena arena = {.env = shuffle->comm->env};
    kf_status status = collect_sizes(shuffle, &arena);
    kf_arena_free(&arena);
    return status;
}

void kf_clear_bucket_sizes(kf_shuffle *shuffle, size_t bucket)
{
    size_t first = kf_get_first_bucket(shuffle, shuffle->comm->rank);
    if (bucket < first || bucket - first >= kf_count_owned_buckets(shuffle))
        return;
    for (size_t i = 0; i < shuffle->config.input_count; i++) {
        shuffle->rows[i][bucket - first] = shuffle->bytes[i][bucket - first] = 0;
        memset(kf_get_source_sizes(shuffle, bucket - first, i), 0,
               kf_get_shuffle_rank_count(shuffle) * sizeof(uint64_t));
    }
}
