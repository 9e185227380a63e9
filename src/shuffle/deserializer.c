#include "shuffle/deserializer.h"

/* Serialized batches with fewer records are coalesced before they are pushed. */
constexpr int COALESCE_THRESHOLD_ROWS = 384;

kf_status kf_deserializer_init(kf_deserializer *deserializer, kf_env *env,
                               const kf_schema *const schemas[2], bool is_shallow)
{
    *deserializer = (kf_deserializer){.env = env};
    for (size_t i = 0; i < 2 && schemas[i]; i++) {
        deserializer->batches[i].schema = schemas[i];
        deserializer->batches[i].columns = kf_alloc(env, schemas[i]->count * sizeof(kf_column));
        KF_TRY(kf_table_init(&deserializer->coalesced[i], env, schemas[i]));
        deserializer->coalesced[i].is_shallow = is_shallow;
    }
    return env->error.status;
}

void kf_deserializer_free(kf_deserializer *deserializer)
{
    for (size_t i = 0; i < 2; i++) {
        kf_free(deserializer->env, deserializer->batches[i].columns);
        kf_table_free(&deserializer->coalesced[i]);
    }
    kf_buffer_free(deserializer->env, &deserializer->unpack_buffer);
}

static kf_status push_coalesced(kf_deserializer *deserializer, size_t schema_index,
                                kf_consumer *consumer)
{
    kf_table *coalesced = &deserializer->coalesced[schema_index];
    if (coalesced->batch.rows == 0)
        return KF_OK;
    coalesced->batch.partition = deserializer->partition;
    KF_TRY(kf_push_in_batches(consumer, &coalesced->batch));
    kf_table_clear(coalesced);
    deserializer->coalesced_bytes = 0;
    return KF_OK;
}

kf_status kf_deserializer_push(kf_deserializer *deserializer, kf_serialized_batch *serialized,
                               kf_consumer *consumer)
{
    size_t schema_index = serialized->tag;
    kf_batch *batch = &deserializer->batches[schema_index];
    char *buffer = kf_buffer_reuse(consumer->env, &deserializer->unpack_buffer,
                                   kf_get_unpack_buffer_size(serialized, batch->schema));
    if (!buffer)
        return KF_ENOMEM;
    kf_deserialize_batch(serialized, batch, buffer);
    batch->partition = deserializer->partition;
    KF_TRY(push_coalesced(deserializer, !schema_index, consumer));
    size_t max_bytes = consumer->env->bucket_bytes / 2;
    if (batch->rows >= COALESCE_THRESHOLD_ROWS || consumer->only_appends ||
        serialized->size > max_bytes) {
        KF_TRY(push_coalesced(deserializer, schema_index, consumer));
        return kf_push_in_batches(consumer, batch);
    }
    kf_table *coalesced = &deserializer->coalesced[schema_index];
    KF_TRY(kf_table_append(coalesced, batch));
    deserializer->coalesced_bytes += serialized->size;
    bool is_full =
        coalesced->batch.rows >= KF_BATCH_ROWS / 2 || deserializer->coalesced_bytes > max_bytes;
    return is_full ? push_coalesced(deserializer, schema_index, consumer) : KF_OK;
}

kf_status kf_deserializer_flush(kf_deserializer *deserializer, kf_consumer *consumer)
{
    KF_TRY(push_coalesced(deserializer, 0, consumer));
    return push_coalesced(deserializer, 1, consumer);
}
