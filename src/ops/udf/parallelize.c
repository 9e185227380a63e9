/* Datasets that come from the user's program.
 *
 * Arrays are copied into a batch store when the node is built, so the caller may reuse them
 * immediately, and the copy can spill. A generator function is not called until an action needs
 * it. */
#include "data/hash.h"
#include "ops/udf/udf_map.h"
#include "ops/udf/udf_node.h"
#include "plan/context.h"
#include "storage/batch_store.h"

#include <stdckdint.h>

typedef struct data_node {
    const kf_record_type *type;
    kf_batch_store store;
    size_t partitions;
} data_node;

static kf_status bind_data(kf_rdd *node, kf_execution *execution)
{
    node->schema = &((const data_node *)node->arguments)->type->schema;
    return kf_check_distinct_names(execution->env, node->schema);
}

static kf_status open_data(kf_rdd *node, kf_execution *execution, kf_stream **, kf_stream **output)
{
    data_node *args = node->arguments;
    kf_stream_properties properties = {.partitions = args->partitions};
    KF_TRY(kf_batch_store_update_properties(&args->store, &properties));
    *output =
        kf_batch_store_open_stream(execution, &args->store, properties, node->ops->name, false);
    return *output ? KF_OK : KF_ENOMEM;
}

typedef struct import_state {
    kf_udf_context udf_context;
    kf_batch_store *store;
    bool is_local;      /* this rank owns the current partition */
    bool is_replicated; /* all ranks should pass the same records */
    uint64_t digest;    /* of replicated records; part of the plan's fingerprint */
} import_state;

static kf_status store_batch(kf_udf_context *udf_context, const kf_batch *batch, const uint32_t *)
{
    import_state *state = KF_CONTAINER_OF(udf_context, import_state, udf_context);
    if (state->is_replicated) {
        uint64_t hashes[KF_BATCH_ROWS];
        kf_hash_keys(batch, batch->schema->count, hashes);
        for (size_t row = 0; row < batch->rows; row++)
            state->digest = kf_mix_hash(state->digest + hashes[row] + 1);
    }
    return state->is_local ? kf_push_batch(&state->store->consumer, batch) : KF_OK;
}

typedef struct input_arrays {
    const void *records;
    const void *const *arrays; /* an alternative to `records` */
    size_t count;
    bool is_replicated;
} input_arrays;

static void import_partitions(import_state *state, const kf_communicator *comm, size_t partitions,
                              input_arrays data)
{
    size_t first_local = kf_get_first_partition(comm, comm->rank, partitions);
    size_t end = kf_get_first_partition(comm, comm->rank + 1, partitions);
    for (size_t partition = 0; partition < partitions; partition++) {
        size_t first = kf_mul_div(data.count, partition, partitions);
        state->udf_context.call.partition = partition;
        state->is_local = partition >= first_local && partition < end;
        kf_udf_emit_structs(&state->udf_context, data.records, first,
                            kf_mul_div(data.count, partition + 1, partitions) - first);
    }
}

static void free_store(void *store)
{
    kf_batch_store_free(store);
}

/* An error remains recorded for kf_node_finish(). */
static void copy_data(kf_rdd *node, data_node *args, input_arrays data)
{
    kf_communicator *comm = &node->context->comm;
    kf_batch_store_init(&args->store, comm, &args->type->schema);
    if (kf_arena_defer(&node->arena, free_store, &args->store) != KF_OK)
        return;

    kf_arena arena = {.env = comm->env};
    import_state state = {
        .store = &args->store, .is_local = true, .is_replicated = data.is_replicated};
    if (kf_udf_context_init(&state.udf_context, &arena, nullptr, args->type, store_batch) != KF_OK)
        return;
    args->partitions = (size_t)comm->size;
    state.udf_context.call.partition = (size_t)comm->rank;
    if (data.is_replicated) {
        args->partitions = kf_get_default_partition_count(comm, data.count * args->type->size);
        import_partitions(&state, comm, args->partitions, data);
    } else if (data.arrays) {
        kf_udf_emit_arrays(&state.udf_context, data.arrays, data.count);
    } else {
        kf_udf_emit_structs(&state.udf_context, data.records, 0, data.count);
    }
    kf_node_add_integer_argument(node, state.digest);
    kf_arena_free(&arena);
}

static kf_rdd *new_data_node(kf_context *context, const char *record_type, input_arrays data)
{
    static const kf_node_ops ops[] = {
        {"from-arrays", bind_data, nullptr, open_data, .is_udf = true, .is_replayable = true},
        {"parallelize", bind_data, nullptr, open_data, .is_udf = true, .is_replayable = true}};
    kf_rdd *node =
        kf_node_new(context, &ops[data.is_replicated], nullptr, nullptr, sizeof(data_node));
    data_node *args = node->arguments;
    if (args && (args->type = kf_node_add_output_type(node, record_type)))
        copy_data(node, args, data);
    return kf_node_finish(node);
}

kf_rdd *kf_parallelize(kf_context *context, const char *record_type, const void *records,
                       size_t count)
{
    return new_data_node(context, record_type,
                         (input_arrays){.records = records, .count = count, .is_replicated = true});
}

kf_rdd *kf_from_records(kf_context *context, const char *record_type, const void *records,
                        size_t count)
{
    return new_data_node(context, record_type, (input_arrays){.records = records, .count = count});
}

kf_rdd *kf_from_arrays(kf_context *context, const char *record_type, const void *const *arrays,
                       size_t count)
{
    return new_data_node(context, record_type, (input_arrays){.arrays = arrays, .count = count});
}

typedef struct source_node {
    kf_udf function;
    size_t partitions;
    uint64_t expected_records;
} source_node;

static kf_status bind_source(kf_rdd *node, kf_execution *execution)
{
    node->schema = &((const source_node *)node->arguments)->function.output_type->schema;
    return kf_check_distinct_names(execution->env, node->schema);
}

static kf_status open_source(kf_rdd *node, kf_execution *execution, kf_stream **,
                             kf_stream **output)
{
    constexpr int UNKNOWN_RECORDS = 1 << 22; /* per rank: too many for a broadcast join */
    const source_node *args = node->arguments;
    kf_stream_properties properties = {.rows = args->expected_records,
                                       .local_rows = KF_UNKNOWN_ROWS};
    if (properties.rows == 0)
        properties.rows = (uint64_t)execution->comm->size * UNKNOWN_RECORDS;
    if (ckd_mul(&properties.bytes, properties.rows, kf_get_row_width(node->schema)))
        properties.bytes = UINT64_MAX / 4;
    properties.partitions = args->partitions
                                ? args->partitions
                                : kf_get_default_partition_count(execution->comm, properties.bytes);
    return kf_generate_stream(execution, &args->function, properties, output);
}

kf_rdd *kf_generate(kf_context *context, size_t partitions, uint64_t expected_records,
                    const char *output_type, kf_event_fn *function, void *user)
{
    static const kf_node_ops ops = {
        .name = "generate", .bind = bind_source, .open = open_source, .is_udf = true};
    kf_rdd *node = kf_node_new(context, &ops, nullptr, nullptr, sizeof(source_node));
    source_node *args = node->arguments;
    if (args) {
        kf_node_require_function(node, function != nullptr);
        args->function = (kf_udf){.operator_name = ops.name,
                                  .user = user,
                                  .output_type = kf_node_add_output_type(node, output_type),
                                  .visitor.begin = function};
        args->partitions = kf_node_add_partition_count(node, partitions);
        args->expected_records = kf_node_add_integer_argument(node, expected_records);
    }
    return kf_node_finish(node);
}
