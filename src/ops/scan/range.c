/* The range source, which generates consecutive integers. */
#include "plan/context.h"
#include "plan/step.h"

#include <keyfold/transform.h>

typedef struct range_arguments {
    uint64_t count;
} range_arguments;

static kf_status bind_range(kf_rdd *node, kf_execution *)
{
    static kf_field id = {"id", {.kind = KF_INT64}};
    static const kf_schema schema = {&id, 1, 1};
    node->schema = &schema;
    return KF_OK;
}

static uint64_t get_first_id(const kf_stream_properties *properties, size_t partition)
{
    return kf_mul_div(properties->rows, partition, properties->partitions);
}

static kf_status produce_range(kf_stream *stream, kf_consumer *consumer)
{
    kf_communicator *comm = stream->execution->comm;
    const kf_stream_properties *properties = &stream->properties;
    bool is_needed = stream->schema->fields[0].type.kind != KF_UNUSED;
    uint64_t ids[KF_BATCH_ROWS + KF_PADDING / sizeof(uint64_t)];
    kf_batch batch = {stream->schema, &(kf_column){ids, nullptr}, 0,
                      kf_get_first_partition(comm, comm->rank, properties->partitions)};
    uint64_t first = get_first_id(properties, batch.partition);
    for (uint64_t done = 0; done < properties->local_rows && !consumer->is_finished;
         done += batch.rows) {
        while (first + done == get_first_id(properties, batch.partition + 1))
            batch.partition++;
        batch.rows =
            KF_MIN(get_first_id(properties, batch.partition + 1) - first - done, KF_BATCH_ROWS);
        for (size_t i = 0, rows = is_needed ? batch.rows : 0; i < rows; i++)
            ids[i] = first + done + i;
        KF_TRY(kf_report_progress(comm, batch.rows, (double)done / (double)properties->local_rows));
        KF_TRY(kf_push_batch(consumer, &batch));
    }
    return KF_OK;
}

static kf_status open_range(kf_rdd *node, kf_execution *execution, kf_stream **, kf_stream **output)
{
    const kf_communicator *comm = execution->comm;
    kf_stream_properties properties = {.rows = ((const range_arguments *)node->arguments)->count};
    properties.bytes = KF_MIN(properties.rows, UINT64_C(1) << 50) * sizeof(int64_t);
    properties.partitions = kf_get_default_partition_count(comm, properties.bytes);
    properties.local_rows =
        get_first_id(&properties,
                     kf_get_first_partition(comm, comm->rank + 1, properties.partitions)) -
        get_first_id(&properties, kf_get_first_partition(comm, comm->rank, properties.partitions));
    kf_stream stream = {execution,     kf_make_required_schema(node, execution),
                        properties,    "range",
                        produce_range, nullptr};
    *output = kf_arena_copy(&execution->arena, &stream, sizeof stream);
    return *output && stream.schema ? KF_OK : KF_ENOMEM;
}

static kf_status prepare_range(kf_rdd *node)
{
    const range_arguments *args = node->arguments;
    if (args->count > INT64_MAX)
        return kf_fail(node->arena.env, KF_EUSAGE, "range %llu does not fit int64",
                       (unsigned long long)args->count);
    return KF_OK;
}

static const kf_node_ops range_ops = {
    .name = "range", .bind = bind_range, .open = open_range, .is_replayable = true};

const kf_step_definition kf_range_step = {
    .spec = {.name = "range",
             .kind = KF_STEP_SOURCE,
             .category = KF_CATEGORY_DATASETS,
             .operands = {{"count", "N", KF_VALUE_COUNT, KF_MEMBER(range_arguments, count)}},
             .is_cheap = true,
             .summary = "one field, id, from 0 to N-1",
             .example = "range 5"},
    .arguments_size = sizeof(range_arguments),
    .ops = &range_ops,
    .prepare = prepare_range,
};

kf_rdd *kf_range(kf_context *context, uint64_t count)
{
    return kf_build_step(&kf_range_step, context, nullptr, nullptr, &(range_arguments){count});
}
