#include "exec/stage.h"

#include "comm/communicator.h"
#include "exec/physical_plan.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct row_counter {
    kf_consumer consumer;
    kf_consumer *next;
} row_counter;

static kf_status count_rows_out(kf_consumer *consumer, const kf_batch *batch)
{
    kf_consumer *next = ((row_counter *)consumer)->next;
    consumer->env->metrics.counters.rows_out += batch->rows;
    KF_TRY(kf_push_batch(next, batch));
    consumer->is_finished = next->is_finished;
    return KF_OK;
}

static kf_status execute_stage(kf_stream *stream, kf_consumer *consumer, const char *sink_name)
{
    kf_execution *execution = stream->execution;
    char name[sizeof execution->env->metrics.current_stage.name];
    (void)snprintf(name, sizeof name, "%.140s > %s", stream->name, sink_name);
    KF_TRY(kf_sync_error(execution->comm)); /* so that all ranks log the same stages */
    kf_begin_stage(execution->env, name);
    row_counter counter = {{execution->env, count_rows_out, true, consumer->is_finished, false},
                           consumer};
    KF_TRY(kf_produce_stream(stream, &counter.consumer));
    execution->env->metrics.progress = 1;
    return kf_sync_error(execution->comm);
}

kf_status kf_submit_stage(kf_stage_spec *stage)
{
    kf_physical_plan *plan = stage->stream->execution->physical_plan;
    if (plan)
        return kf_physical_plan_append(plan, stage->stream->name, stage->sink_name);
    if (stage->prepare)
        KF_TRY(stage->prepare(stage));
    KF_TRY(execute_stage(stage->stream, stage->consumer, stage->sink_name));
    return stage->complete ? stage->complete(stage) : KF_OK;
}

kf_status kf_run_stage(kf_stream *stream, kf_consumer *consumer, const char *sink_name)
{
    return kf_submit_stage(
        &(kf_stage_spec){.stream = stream, .consumer = consumer, .sink_name = sink_name});
}

kf_status kf_request_sample(kf_stream *stream, const kf_schema *projection, kf_consumer *consumer)
{
    return stream->execution->physical_plan ? KF_OK : stream->sample(stream, projection, consumer);
}

void kf_apply_measured_size(const kf_execution *execution, kf_stream_properties *properties,
                            uint64_t rows, uint64_t bytes)
{
    if (execution->physical_plan)
        return;
    properties->rows = rows;
    properties->bytes = bytes;
}

kf_status kf_explain(kf_execution *execution, const char *format, ...)
{
    if (!execution->physical_plan)
        return KF_OK;
    char note[KF_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    return kf_physical_plan_append(execution->physical_plan, note, nullptr);
}

const char *kf_extend_stage_name(const kf_stream *input, const char *operator_name)
{
    constexpr int MAX_NAME_LENGTH = 1000;
    if (strlen(input->name) > MAX_NAME_LENGTH)
        return input->name;
    return kf_arena_printf(&input->execution->arena, "%s > %s", input->name, operator_name);
}
