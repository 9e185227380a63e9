/* A source that is a UDF, called once for each partition. */
#include "ops/udf/udf_map.h"

#include "comm/communicator.h"

typedef struct generator {
    kf_stream stream;
    const kf_udf *function;
    kf_udf_context udf_context;
    kf_consumer *consumer;
    size_t first, end; /* this rank's partitions */
} generator;

static kf_status deliver_output(kf_udf_context *udf_context, const kf_batch *results,
                                const uint32_t *)
{
    generator *self = KF_CONTAINER_OF(udf_context, generator, udf_context);
    KF_TRY(kf_push_batch(self->consumer, results));
    udf_context->is_finished = self->consumer->is_finished;
    double fraction =
        (double)(results->partition - self->first) / (double)(self->end - self->first);
    return kf_report_progress(self->stream.execution->comm, results->rows, fraction);
}

static kf_status produce_generated(kf_stream *stream, kf_consumer *consumer)
{
    generator *self = (generator *)stream;
    kf_udf_context *udf_context = &self->udf_context;
    self->consumer = consumer;
    for (size_t partition = self->first; partition < self->end; partition++) {
        udf_context->call.partition = partition;
        self->function->visitor.begin(&udf_context->call);
        kf_udf_flush(udf_context);
        if (!kf_udf_end_call(udf_context))
            break;
    }
    return udf_context->status;
}

kf_status kf_generate_stream(kf_execution *execution, const kf_udf *function,
                             kf_stream_properties properties, kf_stream **output)
{
    generator *self = kf_arena_zeroed(&execution->arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    KF_TRY(kf_udf_context_init(&self->udf_context, &execution->arena, function->user,
                               function->output_type, deliver_output));
    self->stream = (kf_stream){.execution = execution,
                               .schema = &function->output_type->schema,
                               .properties = properties,
                               .name = function->operator_name,
                               .produce = produce_generated};
    self->function = function;
    self->first =
        kf_get_first_partition(execution->comm, execution->comm->rank, properties.partitions);
    self->end =
        kf_get_first_partition(execution->comm, execution->comm->rank + 1, properties.partitions);
    self->udf_context.call.partitions = properties.partitions;
    self->udf_context.may_emit = true;
    *output = &self->stream;
    return KF_OK;
}
