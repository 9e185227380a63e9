/* The count action, and the actions that return a dataset's metadata. */
#include "comm/collective.h"
#include "exec/operator.h"
#include "plan/context.h"
#include "plan/step.h"

#include <keyfold/actions.h>

typedef struct count_action {
    kf_action action;
    kf_consumer consumer;
    uint64_t count;
} count_action;

static kf_status count_batch(kf_consumer *consumer, const kf_batch *batch)
{
    KF_CONTAINER_OF(consumer, count_action, consumer)->count += batch->rows;
    return KF_OK;
}

static kf_status count_stream(kf_action *action, kf_stream *stream)
{
    count_action *self = (count_action *)action;
    self->count = 0;
    self->consumer = (kf_consumer){
        .env = stream->execution->env, .push = count_batch, .accepts_spilled_lists = true};
    KF_TRY(kf_run_stage(stream, &self->consumer, "count"));
    return kf_allreduce_sum(stream->execution->comm, &self->count, 1);
}

kf_status kf_count(kf_rdd *rdd, uint64_t *count)
{
    count_action self = {.action = {.name = "count",
                                    .consume = count_stream,
                                    .ignores_fields = true,
                                    .ignores_order = true}};
    kf_status status = kf_execute(rdd, &self.action);
    *count = status == KF_OK ? self.count : 0;
    return status;
}

typedef struct metadata_action {
    kf_action action;
    kf_context *context;
    const kf_schema *schema;
    size_t partitions;
} metadata_action;

static kf_status copy_schema(kf_action *action, kf_execution *, const kf_schema *schema)
{
    metadata_action *self = (metadata_action *)action;
    kf_arena_reset(&self->context->result_arena);
    self->schema = kf_schema_copy(&self->context->result_arena, schema);
    return self->schema ? KF_OK : KF_ENOMEM;
}

kf_status kf_get_schema(kf_rdd *rdd, const kf_schema **schema)
{
    metadata_action self = {
        .action = {.name = "schema", .check = copy_schema, .needs_final_types = true},
        .context = rdd->context};
    kf_status status = kf_execute(rdd, &self.action);
    *schema = status == KF_OK ? self.schema : nullptr;
    return status;
}

static kf_status record_partition_count(kf_action *action, kf_stream *stream)
{
    ((metadata_action *)action)->partitions = stream->properties.partitions;
    return KF_OK;
}

kf_status kf_get_num_partitions(kf_rdd *rdd, size_t *partitions)
{
    metadata_action self = {.action = {.name = "partitions", .consume = record_partition_count}};
    kf_status status = kf_execute(rdd, &self.action);
    *partitions = status == KF_OK ? self.partitions : 0;
    return status;
}

kf_status kf_check(kf_rdd *rdd)
{
    return kf_execute(rdd, &(kf_action){.name = "check", .ignores_fields = true});
}

static kf_status run_count(kf_context *context, kf_rdd *input, const void *,
                           kf_action_output *output)
{
    KF_TRY(kf_count(input, &output->row_count));
    if (output->file && !context->options.explain && context->comm.rank == 0)
        (void)fprintf(output->file, "%llu\n", (unsigned long long)output->row_count);
    return KF_OK;
}

const kf_step_definition kf_count_step = {
    .spec = {.name = "count",
             .kind = KF_STEP_ACTION,
             .category = KF_CATEGORY_ACTIONS,
             .returns_row_count = true,
             .summary = "print the number of records",
             .example = "read goals.csv then count"},
    .run = run_count,
};
