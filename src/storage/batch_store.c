#include "storage/batch_store.h"

#include "comm/buffer_exchange.h"
#include "comm/collective.h"
#include "exec/stage.h"
#include "storage/ordered_gather.h"
#include "storage/serialized_batch.h"

static kf_status store_slice(void *state, const kf_batch *slice, size_t varlen_bytes)
{
    kf_batch_store *store = state;
    size_t size = kf_get_serialized_size(slice, varlen_bytes);
    char *to = kf_spool_reserve(&store->spool, size);
    if (!to)
        return store->spool.env->error.status;
    kf_serialize_batch(to, slice, nullptr, size, slice->partition);
    kf_spool_commit(&store->spool, size);
    store->rows += slice->rows;
    return KF_OK;
}

static kf_status store_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_batch_store *store = KF_CONTAINER_OF(consumer, kf_batch_store, consumer);
    kf_batch input = *batch;
    input.schema = store->schema;
    size_t max_bytes = kf_get_quota(consumer->env, KF_QUOTA_STORED_BATCH);
    return kf_for_each_slice(consumer->env, &input, max_bytes, store_slice, store);
}

void kf_batch_store_init(kf_batch_store *store, kf_communicator *comm, const kf_schema *schema)
{
    *store = (kf_batch_store){
        .consumer = {.env = comm->env, .push = store_batch}, .comm = comm, .schema = schema};
    kf_spool_init(&store->spool, comm->env);
}

void kf_batch_store_free(kf_batch_store *store)
{
    kf_spool_free(&store->spool);
    store->rows = 0;
}

static void free_with_execution(void *store)
{
    kf_batch_store_free(store);
}

kf_batch_store *kf_batch_store_new(kf_execution *execution, const kf_schema *schema)
{
    kf_batch_store *store = kf_arena_array(&execution->arena, 1, sizeof *store);
    if (!store)
        return nullptr;
    kf_batch_store_init(store, execution->comm, schema);
    return kf_arena_defer(&execution->arena, free_with_execution, store) == KF_OK ? store : nullptr;
}

typedef struct replay_state {
    kf_batch_store *store;
    kf_consumer *consumer;
    kf_batch batch;
    bool is_stage_source;
    uint64_t rows_done;
} replay_state;

static kf_status push_serialized_batches(void *state, char *data, size_t size)
{
    replay_state *replay = state;
    kf_communicator *comm = replay->store->comm;
    for (size_t at = 0; at < size && !replay->consumer->is_finished;) {
        kf_serialized_batch *serialized = (kf_serialized_batch *)(data + at);
        at += serialized->size;
        kf_deserialize_batch(serialized, &replay->batch, nullptr);
        replay->batch.partition = serialized->tag;
        replay->rows_done += serialized->rows;
        KF_TRY(replay->is_stage_source
                   ? kf_report_progress(comm, serialized->rows,
                                        (double)replay->rows_done / (double)replay->store->rows)
                   : kf_poll_error(comm));
        KF_TRY(kf_push_batch(replay->consumer, &replay->batch));
    }
    return KF_OK;
}

static kf_status begin_replay(replay_state *replay)
{
    const kf_schema *schema = replay->batch.schema = replay->store->schema;
    replay->batch.columns = kf_alloc(replay->store->spool.env, schema->count * sizeof(kf_column));
    return replay->batch.columns ? KF_OK : KF_ENOMEM;
}

static kf_status end_replay(replay_state *replay, bool consume, kf_status status)
{
    kf_free(replay->store->spool.env, replay->batch.columns);
    if (consume)
        kf_batch_store_free(replay->store);
    return status;
}

static kf_status replay_locally(replay_state replay, bool consume)
{
    KF_TRY(begin_replay(&replay));
    return end_replay(
        &replay, consume,
        kf_spool_visit(&replay.store->spool, consume, push_serialized_batches, &replay));
}

kf_status kf_batch_store_replay(kf_batch_store *store, bool consume, kf_consumer *consumer)
{
    return replay_locally((replay_state){.store = store, .consumer = consumer}, consume);
}

kf_status kf_batch_store_gather_ordered(kf_batch_store *store, bool to_all_ranks,
                                        kf_consumer *consumer)
{
    replay_state replay = {.store = store, .consumer = consumer};
    KF_TRY(begin_replay(&replay));
    return end_replay(&replay, true,
                      kf_spool_gather_ordered(&store->spool, store->comm, to_all_ranks,
                                              push_serialized_batches, &replay));
}

typedef struct batch_exchange {
    kf_env *env;
    kf_buffer sent, received;
    uint64_t *sizes; /* for each destination rank */
} batch_exchange;

static kf_status append_messages(void *state, char *data, size_t size)
{
    batch_exchange *exchange = state;
    for (size_t at = 0; at < size;) {
        const kf_serialized_batch *serialized = (kf_serialized_batch *)(data + at);
        exchange->sizes[serialized->tag] += serialized->size;
        at += serialized->size;
    }
    return kf_buffer_append(exchange->env, &exchange->sent, data, size);
}

static kf_status exchange_batches(batch_exchange *exchange, replay_state *replay)
{
    kf_batch_store *store = replay->store;
    KF_TRY(kf_spool_visit(&store->spool, true, append_messages, exchange));
    KF_TRY(kf_exchange_buffers(store->comm, exchange->sent.data, exchange->sizes,
                               &exchange->received));
    kf_buffer_free(exchange->env, &exchange->sent);
    return push_serialized_batches(replay, exchange->received.data, exchange->received.size);
}

kf_status kf_batch_store_exchange(kf_batch_store *store, kf_consumer *consumer)
{
    replay_state replay = {.store = store, .consumer = consumer};
    KF_TRY(begin_replay(&replay));
    kf_env *env = store->comm->env;
    batch_exchange exchange = {
        .env = env, .sizes = kf_alloc_zeroed(env, (size_t)store->comm->size, sizeof(uint64_t))};
    kf_status status = exchange.sizes ? exchange_batches(&exchange, &replay) : KF_ENOMEM;
    kf_free(env, exchange.sizes);
    kf_buffer_free(env, &exchange.sent);
    kf_buffer_free(env, &exchange.received);
    return end_replay(&replay, true, status);
}

kf_status kf_batch_store_update_properties(kf_batch_store *store, kf_stream_properties *properties)
{
    uint64_t sums[] = {store->rows, store->spool.size};
    KF_TRY(kf_allreduce_sum(store->comm, sums, KF_COUNT_OF(sums)));
    properties->rows = sums[0];
    properties->bytes = sums[1];
    properties->local_rows = store->rows;
    return KF_OK;
}

static kf_status measure_store(kf_stage_spec *stage)
{
    return kf_batch_store_update_properties(
        KF_CONTAINER_OF(stage->consumer, kf_batch_store, consumer), stage->state);
}

kf_status kf_batch_store_fill(kf_batch_store *store, kf_stream *input, const char *sink_name,
                              kf_stream_properties *properties)
{
    *properties = input->properties;
    KF_TRY(kf_submit_stage(&(kf_stage_spec){input, &store->consumer, sink_name,
                                            .complete = measure_store, .state = properties}));
    properties->local_rows = store->rows; /* known to the planner even if the stage did not run */
    return KF_OK;
}

typedef struct store_stream {
    kf_stream stream;
    kf_batch_store *store;
    bool consume;
} store_stream;

static kf_status produce_from_store(kf_stream *stream, kf_consumer *consumer)
{
    store_stream *self = (store_stream *)stream;
    return replay_locally(
        (replay_state){.store = self->store, .consumer = consumer, .is_stage_source = true},
        self->consume);
}

kf_stream *kf_batch_store_open_stream(kf_execution *execution, kf_batch_store *store,
                                      kf_stream_properties properties, const char *name,
                                      bool consume)
{
    store_stream *self = kf_arena_array(&execution->arena, 1, sizeof *self);
    if (!self)
        return nullptr;
    *self = (store_stream){
        {execution, store->schema, properties, name, produce_from_store, nullptr}, store, consume};
    return &self->stream;
}

typedef struct list_item_adapter {
    kf_consumer consumer;
    size_t field;
    kf_items_visitor *visitor;
    void *state;
} list_item_adapter;

static kf_status forward_items(kf_consumer *consumer, const kf_batch *batch)
{
    list_item_adapter *adapter = (list_item_adapter *)consumer;
    return adapter->visitor(adapter->state, batch->columns[adapter->field], batch->rows);
}

static kf_status visit_stored_items(kf_spilled_list *spilled_list, kf_items_visitor *visitor,
                                    void *state)
{
    kf_batch_store *store = spilled_list->store;
    list_item_adapter adapter = {
        {.env = store->spool.env, .push = forward_items}, spilled_list->field, visitor, state};
    return kf_batch_store_replay(store, false, &adapter.consumer);
}

kf_spilled_list kf_batch_store_make_list(kf_batch_store *store, size_t field)
{
    return (kf_spilled_list){visit_stored_items, store, field};
}
