/* kf_to_arrow(). Execution is collective and pushes, while a stream is local and is pulled. So the
 * action stores its result as the cache of a node without inputs, which the stream then reads. */
#include "exec/stage.h"
#include "ops/arrow/export_batch.h"
#include "plan/context.h"
#include "plan/materialize.h"

#include <errno.h>
#include <stdlib.h>

typedef struct stream_state {
    kf_rdd *result; /* nullptr once the context has freed it */
    uint64_t next_row;
    char message[sizeof((kf_error_state){}).message];
} stream_state;

static int fail_stream(stream_state *state, int error_number, const char *message)
{
    (void)snprintf(state->message, sizeof state->message, "%s", message);
    return error_number;
}

static int require_result(stream_state *state)
{
    return state->result ? 0 : fail_stream(state, EINVAL, "the stream's context has been closed");
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    stream_state *state = stream->private_data;
    int error_number = require_result(state);
    if (!error_number && !kf_export_arrow_schema(state->result->materialized->store.schema, schema))
        return fail_stream(state, ENOMEM, "out of memory exporting an Arrow schema");
    return error_number;
}

static int get_next_array(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    stream_state *state = stream->private_data;
    *array = (struct ArrowArray){};
    int error_number = require_result(state);
    if (error_number)
        return error_number;
    kf_batch *batch;
    if (kf_read_cached(state->result, state->next_row, &batch) != KF_OK)
        return fail_stream(state, EIO, kf_error(state->result->context));
    if (batch && kf_export_arrow_batch(batch, array))
        state->next_row += batch->rows;
    else if (batch)
        error_number = fail_stream(state, ENOMEM, "out of memory exporting an Arrow batch");
    free(batch);
    return error_number;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((stream_state *)stream->private_data)->message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream_state *state = stream->private_data;
    if (state->result)
        kf_release(state->result);
    free(state);
    stream->release = nullptr;
}

static void detach_result(void *state)
{
    ((stream_state *)state)->result = nullptr;
}

typedef struct export_action {
    kf_action action;
    kf_destination destination;
    kf_rdd *result;
    stream_state *state;
} export_action;

/* Called again if the action restarts with a wider inferred type. */
static kf_status create_result_store(kf_action *action, kf_execution *execution,
                                     const kf_schema *schema)
{
    export_action *self = (export_action *)action;
    kf_rdd *result = self->result;
    if (result->status == KF_OK && !self->state) {
        self->state = calloc(1, sizeof *self->state);
        if (self->state) {
            self->state->result = result;
            KF_TRY(kf_arena_defer(&result->arena, detach_result, self->state));
        }
    }
    if (!self->state)
        return kf_fail(execution->env, KF_ENOMEM, "out of memory creating an Arrow stream");
    kf_free_materialized(result);
    kf_materialized *cache = kf_alloc_zeroed(execution->env, 1, sizeof *cache);
    if (!(result->materialized = cache))
        return KF_ENOMEM;
    cache->arena.env = execution->env;
    cache->is_cache = true;
    if (!(schema = kf_schema_copy(&cache->arena, schema)))
        return KF_ENOMEM;
    kf_batch_store_init(&cache->store, execution->comm, schema);
    return KF_OK;
}

static kf_status gather_result(kf_stage_spec *stage)
{
    export_action *self = stage->state;
    return kf_batch_store_gather_ordered(KF_CONTAINER_OF(stage->consumer, kf_batch_store, consumer),
                                         self->destination == KF_ALL_RANKS,
                                         &self->result->materialized->store.consumer);
}

static kf_status store_result(kf_action *action, kf_stream *stream)
{
    export_action *self = (export_action *)action;
    KF_TRY(create_result_store(action, stream->execution, stream->schema));
    if (self->destination == KF_LOCAL_RANK || stream->execution->comm->size == 1)
        return kf_run_stage(stream, &self->result->materialized->store.consumer, "to-arrow");
    kf_batch_store *local_store = kf_batch_store_new(stream->execution, stream->schema);
    if (!local_store)
        return KF_ENOMEM;
    return kf_submit_stage(&(kf_stage_spec){stream, &local_store->consumer, "to-arrow",
                                            .complete = gather_result, .state = self});
}

kf_status kf_to_arrow(kf_rdd *rdd, kf_destination destination, struct ArrowArrayStream *stream)
{
    static const kf_node_ops result_ops = {.name = "to-arrow"};
    /* The names differ so that ranks with different destinations are detected. */
    const char *name = destination == KF_LOCAL_RANK  ? "to-arrow"
                       : destination == KF_ROOT_RANK ? "collect-arrow"
                                                     : "collect-all-arrow";
    export_action self = {
        .action = {.name = name, .consume = store_result},
        .destination = destination,
        .result = kf_node_finish(kf_node_new(rdd->context, &result_ops, nullptr, nullptr, 0))};
    kf_status status = kf_execute(rdd, &self.action);
    if (status == KF_OK) {
        *stream = (struct ArrowArrayStream){get_schema, get_next_array, get_last_error,
                                            release_stream, self.state};
    } else {
        *stream = (struct ArrowArrayStream){};
        kf_release(self.result);
        free(self.state);
    }
    return status;
}
