/* A checkpoint is an ordinary output whose tag says which library version, steps and input files
 * made it. */
#include "base/string_view.h"
#include "exec/operator.h"
#include "formats/hdf5/format.h"
#include "formats/source.h"
#include "ops/scan/files.h"
#include "plan/step.h"

typedef struct checkpoint_arguments {
    const char *path, *version;
    char tag[80];
} checkpoint_arguments;

static const char tag_prefix[] = "checkpoint ";

/* Opens the stored records on all ranks or on none. */
static kf_status open_checkpoint_source(kf_rdd *node, kf_execution *execution, bool verifies)
{
    const checkpoint_arguments *args = node->arguments;
    kf_source *source = nullptr;
    uint64_t rows;
    if (!verifies || kf_verify_path(execution->comm, args->path, &rows) == KF_OK)
        kf_open_reader(execution->comm, (kf_input_files){&(kf_input_file){.path = args->path}, 1},
                       &kf_native_hdf5_format, &(kf_read_options){}, &source);
    kf_status status = kf_sync_error(execution->comm);
    if (status == KF_OK)
        node->source = source;
    else if (source)
        source->ops->close(source);
    return status;
}

static kf_status find_checkpoint(kf_rdd *node, kf_execution *execution)
{
    checkpoint_arguments *args = node->arguments;
    if (node->has_udf_ancestor && !args->version)
        return kf_fail(execution->env, KF_EUSAGE,
                       "checkpoint %s follows a user's function or data, and so needs a version",
                       args->path);
    (void)snprintf(args->tag, sizeof args->tag, "%s%s %016llx", tag_prefix, KF_VERSION,
                   (unsigned long long)node->data_fingerprint);
    const char *tag;
    KF_TRY(kf_read_stored_tag(execution->comm, args->path, &execution->arena, &tag));
    /* Only another checkpoint may be replaced. */
    kf_output_spec output_spec = {
        .path = args->path, .options.overwrite = kf_starts_with(tag, tag_prefix), .tag = args->tag};
    if (strcmp(tag, args->tag) != 0 || node->data_fingerprint == 0)
        return kf_check_output_spec(execution->comm, &output_spec, node->inputs[0]->schema);
    kf_status status = open_checkpoint_source(node, execution, true);
    if (status == KF_OK)
        kf_emit_notice(execution->env, "continuing from checkpoint %s", args->path);
    if (status != KF_EDATA)
        return status;
    kf_emit_notice(execution->env, "%s; computing the checkpoint again",
                   execution->env->error.message);
    kf_communicator_reset(execution->comm);
    return KF_OK;
}

static kf_status bind_checkpoint(kf_rdd *node, kf_execution *execution)
{
    if (!node->source)
        KF_TRY(find_checkpoint(node, execution));
    node->detached = node->source != nullptr;
    node->schema = node->source ? &node->source->schema : node->inputs[0]->schema;
    return KF_OK;
}

static kf_status open_written_checkpoint(kf_rdd *node, kf_execution *execution)
{
    return open_checkpoint_source(node, execution, false);
}

static kf_status open_checkpoint(kf_rdd *node, kf_execution *execution, kf_stream **inputs,
                                 kf_stream **output)
{
    const checkpoint_arguments *args = node->arguments;
    if (!node->source) {
        kf_output_spec output_spec = {
            .path = args->path, .options.overwrite = true, .tag = args->tag};
        KF_TRY(kf_write_stream(inputs[0], &output_spec,
                               (kf_commit_callback){open_written_checkpoint, node}));
    }
    if (node->source)
        return kf_source_stream(node, execution, args->path, output);
    /* The stage was only planned, so the input's properties stand in for the file's. */
    *output = inputs[0];
    (*output)->name = kf_arena_printf(&execution->arena, "read %s", args->path);
    return (*output)->name ? KF_OK : KF_ENOMEM;
}

static const kf_node_ops ops = {
    .name = "checkpoint", .bind = bind_checkpoint, .open = open_checkpoint, .is_replayable = true};

kf_status kf_is_checkpointed(kf_rdd *rdd, bool *found)
{
    kf_status status = kf_check(rdd);
    *found = status == KF_OK && rdd->ops == &ops && rdd->source;
    return status;
}

static const kf_parameter checkpoint_options[] = {
    {"version", "TEXT", KF_VALUE_TEXT, "the version of the user's functions and data",
     .is_library_only = true, KF_MEMBER(checkpoint_arguments, version)},
    {},
};

const kf_step_definition kf_checkpoint_step = {
    .spec = {.name = "checkpoint",
             .kind = KF_STEP_TRANSFORM,
             .category = KF_CATEGORY_DATASETS,
             .operands = {{"path", "PATH", KF_VALUE_OUTPUT_PATH,
                           KF_MEMBER(checkpoint_arguments, path)}},
             .options = checkpoint_options,
             .summary = "store the dataset, for a rerun to start from",
             .details =
                 "It is reused only if the steps before it and their input files are unchanged.",
             .example =
                 "read goals.csv then reduce-by-key sum then checkpoint sums.h5 then sort-by-key"},
    .arguments_size = sizeof(checkpoint_arguments),
    .ops = &ops,
};

kf_rdd *kf_checkpoint(kf_rdd *rdd, const char *path, const char *version)
{
    return kf_build_unary_step(&kf_checkpoint_step, rdd,
                               &(checkpoint_arguments){.path = path, .version = version});
}
