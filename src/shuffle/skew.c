#include "shuffle/skew.h"

#include "comm/collective.h"
#include "shuffle/bucket_sizes.h"
#include "shuffle/deserializer.h"
#include "shuffle/shuffle_state.h"

static kf_status find_owned_skewed_buckets(const kf_shuffle *shuffle, kf_buffer *buckets)
{
    size_t ranks = (size_t)shuffle->comm->size;
    size_t first = kf_get_first_bucket(shuffle, shuffle->comm->rank);
    uint64_t total_rows = shuffle->totals.rows[0] + shuffle->totals.rows[1];
    for (size_t i = 0, end = kf_count_owned_buckets(shuffle); i < end; i++) {
        size_t input_index =
            shuffle->config.input_count == 2 && shuffle->rows[1][i] > shuffle->rows[0][i];
        uint64_t rows = shuffle->rows[input_index][i];
        bool is_skewed = rows > 32 * ranks && rows > total_rows / ranks / 16 &&
                         rows > 2 * total_rows / shuffle->buckets;
        kf_skewed_bucket bucket = {.index = first + i, .input_index = input_index};
        if (is_skewed)
            KF_TRY(kf_buffer_append(shuffle->comm->env, buckets, &bucket, sizeof bucket));
    }
    return KF_OK;
}

kf_status kf_shuffle_find_skewed_buckets(const kf_shuffle *shuffle, kf_buffer *buckets)
{
    size_t ranks = (size_t)shuffle->comm->size;
    if (ranks == 1 || shuffle->coarse_buckets || shuffle->config.partitions < ranks)
        return KF_OK;
    kf_buffer owned = {};
    kf_status status = find_owned_skewed_buckets(shuffle, &owned);
    if (status == KF_OK)
        status = kf_allgather(shuffle->comm, owned.data, owned.size, buckets, nullptr);
    kf_buffer_free(shuffle->comm->env, &owned);
    KF_TRY(status);
    for (size_t i = 0; i < buckets->size / sizeof(kf_skewed_bucket); i++) {
        kf_skewed_bucket *bucket = (kf_skewed_bucket *)buckets->data + i;
        bucket->local_rows = shuffle->writers[bucket->input_index].rows[bucket->index];
    }
    return KF_OK;
}

static kf_status peek_serialized_batches(kf_communicator *comm, kf_shuffle_writer *writer,
                                         size_t bucket, kf_deserializer *deserializer,
                                         kf_buffer *buffer, kf_consumer *consumer)
{
    kf_serialized_batch header;
    for (uint64_t offset = 0; offset < writer->bytes[bucket]; offset += header.size) {
        KF_TRY(kf_shuffle_writer_read(writer, bucket, offset, (char *)&header, sizeof header));
        kf_serialized_batch *serialized = kf_buffer_reuse(writer->env, buffer, header.size);
        if (!serialized)
            return KF_ENOMEM;
        KF_TRY(kf_shuffle_writer_read(writer, bucket, offset, buffer->data, header.size));
        KF_TRY(kf_deserializer_push(deserializer, serialized, consumer));
        KF_TRY(kf_poll_error(comm));
    }
    return kf_deserializer_flush(deserializer, consumer);
}

kf_status kf_shuffle_peek(kf_shuffle *shuffle, const kf_skewed_bucket *bucket, size_t input_index,
                          kf_consumer *consumer)
{
    kf_env *env = shuffle->comm->env;
    kf_deserializer deserializer;
    kf_buffer buffer = {};
    kf_status status = kf_deserializer_init(&deserializer, env, shuffle->config.schemas, false);
    deserializer.partition = kf_get_bucket_partition(shuffle, bucket->index);
    if (status == KF_OK)
        status = peek_serialized_batches(shuffle->comm, &shuffle->writers[input_index],
                                         bucket->index, &deserializer, &buffer, consumer);
    kf_buffer_free(env, &buffer);
    kf_deserializer_free(&deserializer);
    return status;
}

void kf_shuffle_drop(kf_shuffle *shuffle, const kf_skewed_bucket *bucket)
{
    for (size_t i = 0; i < shuffle->config.input_count; i++)
        kf_shuffle_writer_drop(&shuffle->writers[i], bucket->index);
    kf_clear_bucket_sizes(shuffle, bucket->index);
}
