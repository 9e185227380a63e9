/* The actions that end in a sink. */
#include "exec/stage.h"
#include "ops/scan/files.h"
#include "plan/step.h"

/* The state of a stage that ends in a sink. */
typedef struct sink_stage {
    kf_status (*open_sink)(kf_stream *stream, const void *target, kf_sink **sink);
    const void *target;
    kf_commit_callback on_commit;
    kf_sink *sink;
} sink_stage;

static void close_sink(void *state)
{
    kf_sink *sink = ((sink_stage *)state)->sink;
    if (sink)
        sink->close(sink);
}

static kf_status prepare_sink(kf_stage_spec *stage)
{
    sink_stage *self = stage->state;
    KF_TRY(self->open_sink(stage->stream, self->target, &self->sink));
    stage->consumer = &self->sink->consumer;
    return KF_OK;
}

static kf_status commit_sink(kf_stage_spec *stage)
{
    sink_stage *self = stage->state;
    KF_TRY(self->sink->finish(self->sink));
    kf_commit_callback callback = self->on_commit;
    return callback.function ? callback.function(callback.node, stage->stream->execution) : KF_OK;
}

/* The sink is closed with the execution, after errors are synchronized. */
static kf_status submit_sink_stage(kf_stream *stream, const char *sink_name, sink_stage state)
{
    kf_arena *arena = &stream->execution->arena;
    sink_stage *self = kf_arena_copy(arena, &state, sizeof state);
    if (!self || !sink_name)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(arena, close_sink, self));
    return kf_submit_stage(&(kf_stage_spec){.stream = stream,
                                            .sink_name = sink_name,
                                            .prepare = prepare_sink,
                                            .complete = commit_sink,
                                            .state = self});
}

static kf_status open_file_sink(kf_stream *stream, const void *output_spec, kf_sink **sink)
{
    return kf_open_sink(stream->execution->comm, output_spec, stream->schema, stream->properties,
                        sink);
}

kf_status kf_write_stream(kf_stream *stream, const kf_output_spec *output_spec,
                          kf_commit_callback on_commit)
{
    const char *sink_name =
        kf_arena_printf(&stream->execution->arena, "write %s", output_spec->path);
    return submit_sink_stage(
        stream, sink_name,
        (sink_stage){.open_sink = open_file_sink, .target = output_spec, .on_commit = on_commit});
}

typedef struct write_action {
    kf_action action;
    kf_output_spec output_spec;
} write_action;

static kf_status check_output_spec(kf_action *action, kf_execution *execution,
                                   const kf_schema *schema)
{
    const kf_output_spec *output_spec = &((write_action *)action)->output_spec;
    if (!output_spec->path || !*output_spec->path)
        return kf_fail(execution->env, KF_EUSAGE, "write needs a path");
    return kf_check_output_spec(execution->comm, output_spec, schema);
}

static kf_status write_stream(kf_action *action, kf_stream *stream)
{
    return kf_write_stream(stream, &((write_action *)action)->output_spec, (kf_commit_callback){});
}

static kf_status write_to(kf_rdd *rdd, const char *path, const kf_write_options *options,
                          bool as_text)
{
    /* The action's name includes the path, so that ranks that pass different paths are detected. */
    char name[KF_MESSAGE_BYTES];
    (void)snprintf(name, sizeof name, "write %s", path ? path : "");
    write_action self = {{.name = name, .check = check_output_spec, .consume = write_stream},
                         {path, options ? *options : (kf_write_options){}, as_text, nullptr}};
    return kf_execute(rdd, &self.action);
}

kf_status kf_write(kf_rdd *rdd, const char *path, const kf_write_options *options)
{
    return write_to(rdd, path, options, false);
}

kf_status kf_save_as_text_file(kf_rdd *rdd, const char *path, const kf_write_options *options)
{
    return write_to(rdd, path, options, true);
}

typedef struct print_action {
    kf_action action;
    kf_print_format format;
    FILE *file;
} print_action;

static kf_status open_print_sink(kf_stream *stream, const void *action, kf_sink **sink)
{
    const print_action *self = action;
    return kf_open_printer(stream->execution->comm, self->format, self->file, stream->schema, sink);
}

static kf_status print_stream(kf_action *action, kf_stream *stream)
{
    return submit_sink_stage(stream, "print",
                             (sink_stage){.open_sink = open_print_sink, .target = action});
}

kf_status kf_print(kf_rdd *rdd, kf_print_format format, FILE *file)
{
    print_action self = {{.name = "print", .consume = print_stream}, format, file};
    return kf_execute(rdd, &self.action);
}

typedef struct write_arguments {
    const char *path;
    kf_write_options options;
} write_arguments;

static kf_status run_write(kf_context *, kf_rdd *input, const void *arguments, kf_action_output *)
{
    const write_arguments *args = arguments;
    return kf_write(input, args->path, &args->options);
}

static const kf_parameter write_options[] = {
    {"overwrite", nullptr, KF_VALUE_FLAG, "replace the output if it exists",
     KF_MEMBER(write_arguments, options.overwrite)},
    {"compress", nullptr, KF_VALUE_FLAG, "HDF5: shuffle and deflate; Parquet: zstd",
     KF_MEMBER(write_arguments, options.compress)},
    {"hints", "KEY=VALUE,...", KF_VALUE_NAME, "hints for MPI-IO: striping_factor=8",
     KF_MEMBER(write_arguments, options.hints)},
    {"no-header", nullptr, KF_VALUE_FLAG, "CSV and TSV: omit the line of field names",
     KF_MEMBER(write_arguments, options.no_header)},
    {},
};

const kf_step_definition kf_write_step = {
    .spec = {.name = "write",
             .kind = KF_STEP_ACTION,
             .category = KF_CATEGORY_ACTIONS,
             .operands = {{"path", "PATH", KF_VALUE_OUTPUT_PATH, KF_MEMBER(write_arguments, path)}},
             .options = write_options,
             .summary = "write HDF5, Parquet, CSV, TSV, JSON Lines or text",
             .details =
                 "out.h5 is one HDF5 file, and out/ a directory of them; out.parquet and "
                 "out.parquet/ are the same in Parquet. A .csv, .tsv, .jsonl or .txt, "
                 "also with .gz or .zst after it, is one file. The output is committed atomically.",
             .example = "read goals.csv then reduce-by-key sum then write totals.h5 --overwrite"},
    .arguments_size = sizeof(write_arguments),
    .run = run_write,
};

typedef struct print_arguments {
    kf_print_format format;
} print_arguments;

static kf_status run_print(kf_context *, kf_rdd *input, const void *arguments,
                           kf_action_output *output)
{
    return kf_print(input, ((const print_arguments *)arguments)->format, output->file);
}

static const kf_choice print_format_choices[] = {
    {"table", KF_TABLE}, {"csv", KF_CSV}, {"jsonl", KF_JSONL}, {"python", KF_PYTHON}, {}};

static const kf_parameter print_options[] = {
    {"format", nullptr, KF_VALUE_CHOICE, "table if omitted on a terminal",
     .choices = print_format_choices, .default_value = "csv", KF_MEMBER(print_arguments, format)},
    {},
};

const kf_step_definition kf_print_step = {
    .spec = {.name = "print",
             .kind = KF_STEP_ACTION,
             .category = KF_CATEGORY_ACTIONS,
             .options = print_options,
             .summary = "print the records",
             .details =
                 "A pipeline that does not end in an action prints. Under mpirun or srun the "
                 "default is csv. All of the output passes through rank 0, so write large results.",
             .example = "read goals.csv then print --format python"},
    .arguments_size = sizeof(print_arguments),
    .run = run_print,
};
