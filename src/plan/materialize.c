#include "plan/materialize.h"

#include <keyfold/transform.h>

kf_status kf_materialize(kf_rdd *node, kf_execution *execution, bool is_cache)
{
    kf_materialized *materialized = node->materialized =
        kf_alloc_zeroed(execution->env, 1, sizeof *materialized);
    if (!materialized)
        return KF_ENOMEM;
    materialized->arena.env = execution->env;
    const kf_schema *schema = kf_schema_copy(&materialized->arena, node->stream->schema);
    if (!schema)
        return KF_ENOMEM;
    kf_batch_store_init(&materialized->store, execution->comm, schema);
    KF_TRY(kf_batch_store_fill(&materialized->store, node->stream, is_cache ? "cache" : "keep",
                               &materialized->properties));
    materialized->is_cache = is_cache;
    return KF_OK;
}

typedef struct materialized_reader {
    kf_stream stream;
    kf_stream *replay;
    kf_materialized *materialized;
} materialized_reader;

static kf_status produce_materialized(kf_stream *stream, kf_consumer *consumer)
{
    materialized_reader *reader = (materialized_reader *)stream;
    KF_TRY(reader->replay->produce(reader->replay, consumer));
    if (--reader->materialized->reader_count == 0 && !reader->materialized->is_cache)
        kf_batch_store_free(&reader->materialized->store);
    return KF_OK;
}

kf_stream *kf_open_materialized_stream(kf_materialized *materialized, kf_execution *execution)
{
    materialized_reader *reader = kf_arena_array(&execution->arena, 1, sizeof *reader);
    kf_stream *replay =
        kf_batch_store_open_stream(execution, &materialized->store, materialized->properties,
                                   materialized->is_cache ? "cached" : "kept", false);
    if (!reader || !replay)
        return nullptr;
    *reader = (materialized_reader){*replay, replay, materialized};
    reader->stream.produce = produce_materialized;
    return &reader->stream;
}

void kf_free_materialized(kf_rdd *node)
{
    if (!node->materialized)
        return;
    kf_batch_store_free(&node->materialized->store);
    kf_buffer_free(node->arena.env, &node->materialized->batch_index);
    kf_arena_free(&node->materialized->arena);
    kf_free(node->arena.env, node->materialized);
    node->materialized = nullptr;
}

kf_rdd *kf_cache(kf_rdd *rdd)
{
    rdd->is_cached = true;
    return rdd;
}

kf_rdd *kf_unpersist(kf_rdd *rdd)
{
    rdd->is_cached = false;
    kf_free_materialized(rdd);
    return rdd;
}
