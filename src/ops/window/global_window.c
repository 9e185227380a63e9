#include "ops/window/global_window.h"

#include "exec/project.h"
#include "exec/properties.h"
#include "exec/stage.h"
#include "ops/sort/sort.h"
#include "ops/window/halo_exchange.h"

typedef struct global_window {
    kf_stream stream;
    kf_window_evaluator evaluator;
    kf_batch_store **holistic_results; /* for each function; nullptr unless it is holistic */
} global_window;

typedef struct result_receiver {
    kf_consumer consumer;
    kf_holistic_window *holistic;
} result_receiver;

static kf_status receive_result(kf_consumer *consumer, const kf_batch *batch)
{
    kf_holistic_window *holistic = ((result_receiver *)consumer)->holistic;
    holistic->end = holistic->rows->row_count;
    return kf_table_append(&holistic->results, batch);
}

static kf_status produce_window(kf_stream *stream, kf_consumer *consumer)
{
    global_window *self = (global_window *)stream;
    kf_execution *execution = stream->execution;
    for (size_t i = 0; i < self->evaluator.spec->function_count; i++) {
        result_receiver receiver = {{.env = execution->env, .push = receive_result},
                                    &self->evaluator.states[i].holistic};
        if (self->holistic_results[i])
            KF_TRY(
                kf_batch_store_gather_ordered(self->holistic_results[i], true, &receiver.consumer));
    }
    if (execution->comm->size > 1)
        KF_TRY(kf_exchange_halos(&self->evaluator, execution));
    return kf_evaluate_segment(&self->evaluator, (size_t)execution->comm->rank, consumer);
}

/* Computes a holistic aggregate of the stored records, as `reduce` does. */
static kf_status reduce_holistically(global_window *self, size_t index)
{
    kf_execution *execution = self->stream.execution;
    const kf_builtin_aggregate *original = self->evaluator.spec->functions[index].builtin;
    kf_window_segment *segment = &self->evaluator.segment;
    kf_builtin_aggregate **builtins = kf_arena_array(&execution->arena, 1, sizeof *builtins);
    kf_builtin_aggregate *builtin = kf_arena_copy(&execution->arena, original, sizeof *builtin);
    kf_schema *schema = kf_schema_new(&execution->arena, 1, 0);
    kf_stream *stream = kf_batch_store_open_stream(execution, &segment->rows.batches,
                                                   self->stream.properties, "stored", false);
    self->holistic_results[index] = kf_batch_store_new(execution, &original->aggregate.result);
    if (!builtins || !builtin || !schema || !stream || !self->holistic_results[index])
        return KF_ENOMEM;
    builtins[0] = builtin;
    builtin->operands[0].column = 0;
    KF_TRY(kf_prepare_builtin_aggregate(builtin, execution->env));
    schema->fields[0] = segment->schema->fields[original->operands[0].column];
    stream = kf_project_stream(stream, schema, &original->operands[0].column);
    if (!stream)
        return KF_ENOMEM;
    KF_TRY(kf_aggregate_stream(stream, builtins, 1, &original->aggregate.result, &stream));
    return kf_run_stage(stream, &self->holistic_results[index]->consumer, "broadcast");
}

static kf_status measure_segment(kf_stage_spec *stage)
{
    global_window *self = stage->state;
    return kf_batch_store_update_properties(&self->evaluator.segment.rows.batches,
                                            &self->stream.properties);
}

kf_status kf_global_window_stream(kf_stream *input, const kf_window_spec *spec, kf_stream **output)
{
    kf_execution *execution = input->execution;
    global_window *self = kf_arena_zeroed(&execution->arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    self->holistic_results =
        kf_arena_zeroed(&execution->arena, spec->function_count, sizeof(kf_batch_store *));
    if (!self->holistic_results)
        return KF_ENOMEM;
    if (spec->order.count > 0)
        KF_TRY(kf_sort_stream(input, spec->order, &input));
    KF_TRY(kf_window_evaluator_init(&self->evaluator, input, spec));
    self->stream = (kf_stream){.execution = execution,
                               .schema = spec->schema,
                               .properties = input->properties,
                               .name = "window",
                               .produce = produce_window};
    self->stream.properties.partitions = (size_t)execution->comm->size;
    kf_derive_exchange_properties(&self->stream, (kf_distribution){KF_DISTRIBUTION_ARBITRARY});
    kf_window_segment *segment = &self->evaluator.segment;
    segment->partition = (size_t)execution->comm->rank;
    KF_TRY(kf_submit_stage(&(kf_stage_spec){input, &segment->consumer, "store",
                                            .complete = measure_segment, .state = self}));
    for (size_t i = 0; i < spec->function_count; i++)
        if (kf_is_holistic_function(&spec->functions[i]))
            KF_TRY(reduce_holistically(self, i));
    *output = &self->stream;
    return KF_OK;
}
