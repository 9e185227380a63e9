#include "shuffle/reader.h"

#include "shuffle/transfer.h"

/* The bytes copied at a time, which should still be in the cache when they are read. */
constexpr size_t MAX_COPY_BYTES = 256 << 10;

static_assert(sizeof(kf_serialized_batch) == KF_STREAM_ALIGNMENT, "a header must not span slices");

/* The read position in the stream from one rank. */
typedef struct source_cursor {
    size_t next_round; /* the position is in the slice of the round before it */
    size_t offset, slice_size;
} source_cursor;

struct kf_shuffle_reader {
    kf_shuffle *shuffle;
    kf_transfer transfer;
    size_t rank, ranks;
    source_cursor *cursors;

    /* The bytes of one source in one segment that are neither read nor in `copy_buffer`. */
    size_t segment, source;
    uint64_t remaining_bytes;

    kf_buffer copy_buffer; /* whole batches of that source and segment */
    size_t copy_offset;
};

static void load_remaining_bytes(kf_shuffle_reader *reader)
{
    const kf_shuffle *shuffle = reader->shuffle;
    size_t input_count = shuffle->config.input_count;
    reader->remaining_bytes =
        kf_get_source_sizes(shuffle, reader->segment / input_count,
                            (reader->segment % input_count) ^ shuffle->first_input)[reader->source];
}

kf_status kf_shuffle_reader_open(kf_shuffle *shuffle)
{
    kf_env *env = shuffle->comm->env;
    kf_shuffle_reader *reader = shuffle->reader = kf_alloc_zeroed(env, 1, sizeof *reader);
    if (!reader)
        return KF_ENOMEM;
    reader->shuffle = shuffle;
    reader->rank = kf_get_shuffle_rank(shuffle);
    reader->ranks = kf_get_shuffle_rank_count(shuffle);
    reader->cursors = kf_alloc_zeroed(env, reader->ranks, sizeof *reader->cursors);
    if (!reader->cursors)
        return KF_ENOMEM;
    if (kf_count_owned_buckets(shuffle) > 0)
        load_remaining_bytes(reader);
    return kf_transfer_open(&reader->transfer, shuffle);
}

void kf_shuffle_reader_free(kf_shuffle *shuffle)
{
    kf_shuffle_reader *reader = shuffle->reader;
    if (!reader)
        return;
    kf_env *env = shuffle->comm->env;
    kf_transfer_close(&reader->transfer);
    kf_buffer_free(env, &reader->copy_buffer);
    kf_free(env, reader->cursors);
    kf_free(env, reader);
    shuffle->reader = nullptr;
}

/* Returns the cursor of the current source, which has bytes remaining, moved past finished and
 * empty slices. */
static source_cursor *seek_unread_slice(kf_shuffle_reader *reader)
{
    const kf_exchange *exchange = &reader->transfer.exchange;
    uint64_t total = reader->transfer.receive_totals[reader->source];
    source_cursor *cursor = &reader->cursors[reader->source];
    while (cursor->offset == cursor->slice_size) {
        uint64_t start = kf_exchange_get_slice_start(exchange, total, cursor->next_round++);
        cursor->slice_size =
            kf_exchange_get_slice_start(exchange, total, cursor->next_round) - start;
        cursor->offset = 0;
    }
    return cursor;
}

static void consume_slice_bytes(kf_shuffle_reader *reader, source_cursor *cursor, size_t size)
{
    kf_receive_queue_consume(&reader->transfer.queue, cursor->next_round - 1, size);
    cursor->offset += size;
}

/* The current source's next batch, if it is entirely in the pinned round; otherwise nullptr. */
static kf_serialized_batch *find_pinned_batch(kf_shuffle_reader *reader)
{
    if (reader->source == reader->rank)
        return nullptr;
    const kf_receive_queue *queue = &reader->transfer.queue;
    const source_cursor *cursor = seek_unread_slice(reader);
    if (cursor->next_round - 1 != queue->pinned_round)
        return nullptr;
    kf_serialized_batch *batch =
        (kf_serialized_batch *)(kf_receive_queue_get_pinned_slice(queue, reader->source) +
                                cursor->offset);
    return batch->size <= cursor->slice_size - cursor->offset ? batch : nullptr;
}

static kf_status copy_received_bytes(kf_shuffle_reader *reader, char *to, size_t size)
{
    while (size > 0) {
        source_cursor *cursor = seek_unread_slice(reader);
        size_t round = cursor->next_round - 1;
        size_t chunk_size = KF_MIN(size, cursor->slice_size - cursor->offset);
        KF_TRY(kf_transfer_wait_for_round(&reader->transfer, round));
        KF_TRY(kf_receive_queue_copy(&reader->transfer.queue, round, reader->source, cursor->offset,
                                     to, chunk_size));
        consume_slice_bytes(reader, cursor, chunk_size);
        to += chunk_size;
        size -= chunk_size;
    }
    return KF_OK;
}

static kf_status append_to_copy_buffer(kf_shuffle_reader *reader, size_t size)
{
    kf_buffer *buffer = &reader->copy_buffer;
    KF_TRY(kf_buffer_reserve(reader->shuffle->comm->env, buffer, size));
    char *to = buffer->data + buffer->size;
    buffer->size += size;
    reader->remaining_bytes -= size;
    return reader->source == reader->rank ? kf_transfer_read_local(&reader->transfer, to, size)
                                          : copy_received_bytes(reader, to, size);
}

/* Copies the batches that start in the next `size` bytes, or in fewer if that is many. */
static kf_status copy_batches(kf_shuffle_reader *reader, size_t size)
{
    const kf_env *env = reader->shuffle->comm->env;
    size_t max_size = KF_MIN(MAX_COPY_BYTES, kf_align_to_16(env->round_bytes / 2));
    size = KF_MIN(KF_MIN(size, max_size), reader->remaining_bytes);
    KF_TRY(append_to_copy_buffer(reader, size));
    size_t end = 0;
    while (end < size)
        end += ((const kf_serialized_batch *)(reader->copy_buffer.data + end))->size;
    return append_to_copy_buffer(reader, end - size);
}

kf_status kf_shuffle_reader_fetch(kf_shuffle_reader *reader)
{
    kf_receive_queue *queue = &reader->transfer.queue;
    kf_receive_queue_unpin(queue);
    reader->copy_buffer.size = reader->copy_offset = 0;
    if (reader->source == reader->rank)
        return copy_batches(reader, SIZE_MAX);
    const source_cursor *cursor = seek_unread_slice(reader);
    KF_TRY(kf_transfer_wait_for_round(&reader->transfer, cursor->next_round - 1));
    if (kf_receive_queue_pin(queue, cursor->next_round - 1) && find_pinned_batch(reader))
        return KF_OK;
    kf_receive_queue_unpin(queue);
    return copy_batches(reader, cursor->slice_size - cursor->offset);
}

/* The next batch of the current source and segment, or nullptr if it must be fetched. */
static kf_serialized_batch *take_batch(kf_shuffle_reader *reader)
{
    kf_serialized_batch *batch;
    if (reader->copy_offset < reader->copy_buffer.size) {
        batch = (kf_serialized_batch *)(reader->copy_buffer.data + reader->copy_offset);
        reader->copy_offset += batch->size;
    } else if ((batch = find_pinned_batch(reader))) {
        consume_slice_bytes(reader, &reader->cursors[reader->source], batch->size);
        reader->remaining_bytes -= batch->size;
    }
    return batch;
}

kf_serialized_batch *kf_shuffle_reader_next(kf_shuffle_reader *reader, size_t segment,
                                            bool *has_ended)
{
    *has_ended = false;
    for (;;) {
        while (reader->remaining_bytes > 0 || reader->copy_offset < reader->copy_buffer.size) {
            kf_serialized_batch *batch = take_batch(reader);
            if (!batch || reader->segment == segment)
                return batch;
        }
        if (reader->source + 1 < reader->ranks) {
            reader->source++;
        } else if (reader->segment < segment) {
            reader->segment++;
            reader->source = 0;
        } else {
            *has_ended = true;
            return nullptr;
        }
        load_remaining_bytes(reader);
    }
}

kf_status kf_shuffle_reader_pace(kf_shuffle_reader *reader, double fraction)
{
    return reader->transfer.exchange.round_count ? kf_transfer_pace(&reader->transfer, fraction)
                                                 : KF_OK;
}

kf_status kf_shuffle_reader_finish(kf_shuffle_reader *reader)
{
    return kf_transfer_finish(&reader->transfer);
}
