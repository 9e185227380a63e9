#include "exec/project.h"

#include "exec/operator.h"

typedef struct project_operator {
    kf_operator op;
    const size_t *column_map;
    kf_column *columns;
} project_operator;

static size_t get_input_field(const project_operator *project, size_t field)
{
    return project->column_map ? project->column_map[field] : field;
}

static kf_status project_batch(kf_operator *op, const kf_batch *batch)
{
    project_operator *project = (project_operator *)op;
    const kf_schema *schema = op->stream.schema;
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type.kind != KF_UNUSED)
            project->columns[i] = batch->columns[get_input_field(project, i)];
    return kf_push_batch(op->next,
                         &(kf_batch){schema, project->columns, batch->rows, batch->partition});
}

static kf_status sample_projected(kf_stream *stream, const kf_schema *projection,
                                  kf_consumer *consumer)
{
    project_operator sampling = *(project_operator *)stream;
    kf_stream *input = sampling.op.input;
    kf_schema *needed = kf_schema_copy(&stream->execution->arena, input->schema);
    if (!needed)
        return KF_ENOMEM;
    for (size_t i = 0; i < needed->count; i++)
        needed->fields[i].type = kf_make_scalar_type(KF_UNUSED);
    for (size_t i = 0; i < projection->count; i++)
        if (projection->fields[i].type.kind != KF_UNUSED)
            needed->fields[get_input_field(&sampling, i)].type = projection->fields[i].type;
    sampling.op.stream.schema = projection;
    sampling.op.next = consumer;
    return input->sample(input, needed, &sampling.op.consumer);
}

static size_t count_unchanged_fields(const kf_schema *schema, const size_t *column_map)
{
    size_t count = 0;
    while (count < schema->count && (!column_map || column_map[count] == count))
        count++;
    return count;
}

kf_stream *kf_project_stream(kf_stream *input, const kf_schema *schema, const size_t *column_map)
{
    project_operator *project =
        kf_operator_new(sizeof *project, input, schema, nullptr, project_batch);
    if (!project)
        return nullptr;
    project->column_map = column_map;
    project->columns = kf_arena_zeroed(&input->execution->arena, schema->count, sizeof(kf_column));
    project->op.consumer.accepts_spilled_lists = true;
    project->op.stream.sample = input->sample ? sample_projected : nullptr;
    kf_stream_properties *properties = &project->op.stream.properties;
    properties->bytes = kf_mul_div(
        properties->bytes, KF_MIN(kf_get_row_width(schema), kf_get_row_width(input->schema)),
        KF_MAX(kf_get_row_width(input->schema), 1));
    kf_derive_narrow_properties(
        &project->op.stream, input,
        (kf_narrow_traits){.unchanged_field_count = count_unchanged_fields(schema, column_map),
                           .is_one_to_one = true});
    return project->columns ? &project->op.stream : nullptr;
}
