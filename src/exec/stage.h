/* The stage runner. A stage is a source, its fused narrow operators, and a sink.
 *
 * Planning is adaptive: a pipeline breaker submits its input's stage while the plan is opened, and
 * then plans with the measured sizes. Under --explain the same code runs, but each stage is added
 * to a kf_physical_plan and the sizes remain estimates. So an operator must do all work that needs
 * records or has side effects in a stream, a consumer, or a stage's callbacks. */
#ifndef KF_EXEC_STAGE_H
#define KF_EXEC_STAGE_H

#include "exec/stream.h"

typedef struct kf_stage_spec {
    kf_stream *stream;
    kf_consumer *consumer; /* `prepare` may set it */
    const char *sink_name;
    /* Optional; collective. Called only if the stage is executed: before its first record, and
     * after all ranks have pushed their last. */
    kf_status (*prepare)(struct kf_stage_spec *stage);
    kf_status (*complete)(struct kf_stage_spec *stage);
    void *state; /* for the callbacks */
} kf_stage_spec;

/* Collective. Executes the stage, or adds it to the physical plan. */
kf_status kf_submit_stage(kf_stage_spec *stage);

/* kf_submit_stage() without callbacks. Errors are synchronized when it returns. */
kf_status kf_run_stage(kf_stream *stream, kf_consumer *consumer, const char *sink_name);

/* Local. Calls stream->sample(), unless stages are not executed. */
kf_status kf_request_sample(kf_stream *stream, const kf_schema *projection, kf_consumer *consumer);

/* Replaces the estimates in `properties` by sizes that were counted during earlier stages, unless
 * stages are not executed. */
void kf_apply_measured_size(const kf_execution *execution, kf_stream_properties *properties,
                            uint64_t rows, uint64_t bytes);

/* Adds a note on a planning decision to the physical plan, after the latest stage. */
[[gnu::format(printf, 2, 3)]]
kf_status kf_explain(kf_execution *execution, const char *format, ...);

/* The input's stage name followed by `operator_name`, or nullptr. */
const char *kf_extend_stage_name(const kf_stream *input, const char *operator_name);

#endif
