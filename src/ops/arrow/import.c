/* kf_from_arrow(). A stream can be read only once, and a dataset many times, so its batches are
 * converted into a batch store, which can spill. */
#include "ops/arrow/import_column.h"
#include "plan/context.h"
#include "storage/batch_store.h"

typedef struct arrow_node {
    kf_schema *schema;
    const kf_arrow_node **paths;
    kf_batch_store store;
} arrow_node;

static kf_status bind_arrow(kf_rdd *node, kf_execution *execution)
{
    node->schema = ((const arrow_node *)node->arguments)->schema;
    return kf_check_distinct_names(execution->env, node->schema);
}

static kf_status open_arrow(kf_rdd *node, kf_execution *execution, kf_stream **, kf_stream **output)
{
    kf_batch_store *store = &((arrow_node *)node->arguments)->store;
    kf_stream_properties properties = {.partitions = (size_t)execution->comm->size};
    KF_TRY(kf_batch_store_update_properties(store, &properties));
    *output = kf_batch_store_open_stream(execution, store, properties, node->ops->name, false);
    return *output ? KF_OK : KF_ENOMEM;
}

static kf_status check_stream_result(kf_env *env, struct ArrowArrayStream *stream, int error_number)
{
    if (error_number == 0)
        return KF_OK;
    const char *message = stream->get_last_error(stream);
    return kf_fail(env, KF_EIO, "reading the Arrow stream failed: %s",
                   message ? message : strerror(error_number));
}

static kf_status store_array(arrow_node *self, kf_arena *arena, const struct ArrowArray *array)
{
    size_t capacity = kf_get_batch_capacity(arena->env, self->schema);
    for (int64_t first = 0; first < array->length; first += (int64_t)capacity) {
        kf_arena_reset(arena);
        kf_batch batch;
        KF_TRY(kf_batch_new(arena, self->schema, KF_MIN((size_t)(array->length - first), capacity),
                            (size_t)self->store.comm->rank, &batch));
        for (size_t i = 0; i < self->schema->count; i++)
            KF_TRY(kf_import_arrow_column(arena, self->schema->fields[i].name, self->paths[i],
                                          array, first, batch.rows, &batch.columns[i]));
        KF_TRY(kf_push_batch(&self->store.consumer, &batch));
    }
    return KF_OK;
}

static void free_store(void *store)
{
    kf_batch_store_free(store);
}

static kf_status import_stream(kf_rdd *node, kf_arena *scratch, struct ArrowArrayStream *stream)
{
    arrow_node *self = node->arguments;
    kf_env *env = scratch->env;
    if (!stream || !stream->release)
        return kf_fail(env, KF_EUSAGE, "the Arrow stream is NULL or has been released");
    struct ArrowSchema schema;
    KF_TRY(check_stream_result(env, stream, stream->get_schema(stream, &schema)));
    kf_status status = kf_import_arrow_schema(&node->arena, &schema, &self->schema, &self->paths);
    schema.release(&schema);
    KF_TRY(status);
    for (size_t i = 0; i < self->schema->count; i++) { /* all ranks must have the same fields */
        kf_node_add_string_argument(node, self->schema->fields[i].name);
        kf_node_add_string_argument(node, kf_type_name(self->schema->fields[i].type).text);
    }
    kf_batch_store_init(&self->store, &node->context->comm, self->schema);
    KF_TRY(kf_arena_defer(&node->arena, free_store, &self->store));
    while (status == KF_OK) {
        struct ArrowArray array;
        KF_TRY(check_stream_result(env, stream, stream->get_next(stream, &array)));
        if (!array.release)
            break;
        status = store_array(self, scratch, &array);
        array.release(&array);
    }
    return status;
}

kf_rdd *kf_from_arrow(kf_context *context, struct ArrowArrayStream *stream)
{
    static const kf_node_ops ops = {.name = "from-arrow",
                                    .bind = bind_arrow,
                                    .open = open_arrow,
                                    .is_udf = true,
                                    .is_replayable = true};
    kf_rdd *node = kf_node_new(context, &ops, nullptr, nullptr, sizeof(arrow_node));
    kf_arena scratch = {.env = &context->env};
    if (node->arguments)
        (void)import_stream(node, &scratch, stream); /* an error remains recorded */
    kf_arena_free(&scratch);
    if (stream && stream->release)
        stream->release(stream);
    return kf_node_finish(node);
}
