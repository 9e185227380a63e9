#include "plan/source_rows.h"

typedef struct counted_stream {
    kf_stream stream;
    kf_stream *source;
    uint64_t *row_count;
} counted_stream;

static kf_status produce_counted(kf_stream *stream, kf_consumer *consumer)
{
    counted_stream *self = (counted_stream *)stream;
    const kf_stage_counters *counts = &stream->execution->env->metrics.counters;
    uint64_t rows_before = counts->rows_in;
    kf_status status = self->source->produce(self->source, consumer);
    *self->row_count += counts->rows_in - rows_before;
    return status;
}

static kf_status sample_counted(kf_stream *stream, const kf_schema *schema, kf_consumer *consumer)
{
    kf_stream *source = ((counted_stream *)stream)->source;
    return source->sample(source, schema, consumer);
}

kf_status kf_count_source_rows(kf_stream **stream, uint64_t *row_count)
{
    counted_stream *self = kf_arena_array(&(*stream)->execution->arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self = (counted_stream){**stream, *stream, row_count};
    self->stream.produce = produce_counted;
    self->stream.sample = (*stream)->sample ? sample_counted : nullptr;
    *stream = &self->stream;
    return KF_OK;
}
