/* The read node, and the inspect and verify actions. */
#include "exec/operator.h"
#include "formats/registry.h"
#include "ops/scan/files.h"
#include "plan/context.h"
#include "plan/step.h"

#include <keyfold/pairs.h>

typedef struct scan_stream {
    kf_stream stream;
    kf_source *source;
} scan_stream;

static kf_status produce_scan(kf_stream *stream, kf_consumer *consumer)
{
    kf_source *source = ((scan_stream *)stream)->source;
    return source->ops->scan(source, stream->schema, consumer);
}

static kf_status sample_scan(kf_stream *stream, const kf_schema *projection, kf_consumer *consumer)
{
    kf_source *source = ((scan_stream *)stream)->source;
    return source->ops->sample(source, projection, consumer);
}

static const char *describe_scan(kf_execution *execution, const char *path,
                                 const kf_schema *projection)
{
    constexpr int MAX_LISTED_FIELDS = 20;
    const char *names = "";
    size_t count = 0;
    for (size_t i = 0; i < projection->count && names; i++)
        if (projection->fields[i].type.kind != KF_UNUSED && count++ < MAX_LISTED_FIELDS)
            names = kf_arena_printf(&execution->arena, "%s%s%s", names, count > 1 ? ", " : "",
                                    projection->fields[i].name);
    return names ? kf_arena_printf(&execution->arena, "read %s [%s%s]", path,
                                   count ? names : "no columns",
                                   count > MAX_LISTED_FIELDS ? ", ..." : "")
                 : nullptr;
}

kf_status kf_source_stream(kf_rdd *node, kf_execution *execution, const char *path,
                           kf_stream **stream)
{
    kf_source *source = node->source;
    const kf_schema *projection = kf_make_required_schema(node, execution);
    scan_stream *scan = kf_arena_array(&execution->arena, 1, sizeof *scan);
    const char *name = projection ? describe_scan(execution, path, projection) : nullptr;
    if (!scan || !name)
        return KF_ENOMEM;
    *scan = (scan_stream){{execution, projection, source->properties, name, produce_scan, nullptr},
                          source};
    scan->stream.sample = source->ops->sample ? sample_scan : nullptr;
    scan->stream.properties.bytes =
        kf_mul_div(source->properties.bytes, kf_get_row_width(projection),
                   KF_MAX(kf_get_row_width(&source->schema), 1));
    *stream = &scan->stream;
    return KF_OK;
}

typedef struct read_arguments {
    const char *const *paths;
    size_t count;
    kf_read_options options;
} read_arguments;

static kf_status bind_read(kf_rdd *node, kf_execution *execution)
{
    const read_arguments *args = node->arguments;
    if (!node->source) {
        kf_source *source = nullptr;
        kf_open_source(execution->comm, args->paths, args->count, &args->options, &source);
        /* Either all ranks retain the source or none does, so that all retry together. */
        if (kf_sync_error(execution->comm) != KF_OK) {
            if (source)
                source->ops->close(source);
            return execution->env->error.status;
        }
        node->source = source;
        node->data_fingerprint =
            source->fingerprint ? (source->fingerprint ^ node->fingerprint) | 1 : 0;
    }
    node->schema = &node->source->schema;
    return KF_OK;
}

static kf_status open_read(kf_rdd *node, kf_execution *execution, kf_stream **, kf_stream **output)
{
    const read_arguments *args = node->arguments;
    const char *path = args->count == 1 ? args->paths[0]
                                        : kf_arena_printf(&execution->arena, "%s and %zu more",
                                                          args->paths[0], args->count - 1);
    return path ? kf_source_stream(node, execution, path, output) : KF_ENOMEM;
}

static kf_status prepare_read(kf_rdd *node)
{
    read_arguments *args = node->arguments;
    args->options.skip_bad_rows |= args->options.bad_rows_to != nullptr;
    if (args->count == 0)
        return kf_fail(node->arena.env, KF_EUSAGE, "read needs at least one path");
    return kf_check_partition_count(node->arena.env, args->options.partitions);
}

static kf_rdd *expand_read(const kf_step_definition *step, kf_context *context, kf_rdd *, kf_rdd *,
                           const void *arguments)
{
    const char *key = ((const read_arguments *)arguments)->options.key;
    kf_rdd *node = kf_create_step_node(step, context, nullptr, nullptr, arguments);
    return key ? kf_release_and_return(node, kf_key_by(node, key)) : node;
}

static const kf_node_ops read_ops = {.name = "read", .bind = bind_read, .open = open_read};

static kf_choice format_choices[KF_MAX_FORMATS + 1];

/* Another file's constants cannot appear in a static initializer, so this runs at load time. */
[[gnu::constructor]]
static void list_format_choices(void)
{
    for (size_t i = 0, count = 0; i < kf_format_count; i++)
        if (kf_formats[i]->option_value)
            format_choices[count++].name = kf_formats[i]->option_value;
}

static const kf_choice missing_choices[] = {{"error", false}, {"null", true}, {}};

static const kf_choice bad_rows_choices[] = {{"error", false}, {"skip", true}, {}};

#define READ_OPTION(member) KF_MEMBER(read_arguments, options.member)

static const kf_parameter read_options[] = {
    {"format", nullptr, KF_VALUE_CHOICE, "default: by content and extension",
     .choices = format_choices, READ_OPTION(format)},
    {"key", "FIELDS", KF_VALUE_FIELDS, "the key; default: the stored key, or the first field",
     READ_OPTION(key)},
    {"columns", "FIELDS", KF_VALUE_FIELDS, "read only these fields, in this order",
     READ_OPTION(columns)},
    {"types", "F=TYPE,...", KF_VALUE_FIELDS, "fix the types of fields: zip=string,n=int32",
     READ_OPTION(types)},
    {"partitions", "N", KF_VALUE_POSITIVE, "the partition count", READ_OPTION(partitions)},
    {"source-as", "F", KF_VALUE_NAME, "append each record's file path as this field",
     READ_OPTION(source_as)},
    {"null", "TOKEN", KF_VALUE_TEXT, "a token that means null; in HDF5, F=VALUE; may be repeated",
     .repeats = true, READ_OPTION(nulls)},
    {"encoding", "NAME", KF_VALUE_NAME, "as iconv names it; default: UTF-8", READ_OPTION(encoding)},
    {"skip", "N", KF_VALUE_COUNT, "skip the first N lines of each file", READ_OPTION(skip)},
    {"delimiter", "C|whitespace", KF_VALUE_NAME, "CSV: the field delimiter; default: by content",
     READ_OPTION(delimiter)},
    {"no-header", nullptr, KF_VALUE_FLAG, "CSV: there is no header; the fields are c1, c2...",
     READ_OPTION(no_header)},
    {"names", "FIELDS", KF_VALUE_FIELDS, "CSV: there is no header; these are the fields",
     READ_OPTION(names)},
    {"comment", "C", KF_VALUE_NAME, "CSV: skip the lines that start with C", READ_OPTION(comment)},
    {"quote", "C|none", KF_VALUE_NAME, "CSV: the quote character; default: \"", READ_OPTION(quote)},
    {"decimal", "C", KF_VALUE_NAME, "CSV: the decimal separator", READ_OPTION(decimal)},
    {"thousands", "C", KF_VALUE_NAME, "CSV: the separator of digit groups", READ_OPTION(thousands)},
    {"escape", "C", KF_VALUE_NAME, "CSV: makes the next character literal", READ_OPTION(escape)},
    {"missing", nullptr, KF_VALUE_CHOICE, "null fills short rows and absent columns",
     .choices = missing_choices, .default_value = "error", READ_OPTION(missing_as_null)},
    {"bad-rows", nullptr, KF_VALUE_CHOICE, "skip malformed rows, and report their count",
     .choices = bad_rows_choices, .default_value = "error", READ_OPTION(skip_bad_rows)},
    {"bad-rows-to", "PATH", KF_VALUE_NAME, "skip malformed rows, and save them in this CSV file",
     READ_OPTION(bad_rows_to)},
    {"table", "/PATH", KF_VALUE_NAME, "HDF5: the group or dataset, if there are several",
     READ_OPTION(table)},
    {"coordinates", nullptr, KF_VALUE_FLAG, "HDF5: a record for each cell, with its coordinates",
     READ_OPTION(coordinates)},
    {"attribute", "F=/PATH", KF_VALUE_NAME, "HDF5: append this attribute as F; may be repeated",
     .repeats = true, READ_OPTION(attributes)},
    {},
};

const kf_step_definition kf_read_step = {
    .spec = {.name = "read",
             .kind = KF_STEP_SOURCE,
             .category = KF_CATEGORY_DATASETS,
             .operands = {{"paths", "PATH", KF_VALUE_INPUT_PATH, .repeats = true,
                           KF_MEMBER(read_arguments, paths)}},
             .options = read_options,
             .summary = "read CSV, JSON Lines, text, Parquet or HDF5 as one table",
             .details = "A PATH is a file, a directory, a glob, @LIST for a file of paths, or - "
                        "for standard input. Columns are matched by name across files. Text has "
                        "one field, `line`. Each name=value directory below a PATH adds a field. "
                        "Files may be compressed as .gz or .zst.",
             .example = "read goals.csv --types goals=int32"},
    .arguments_size = sizeof(read_arguments),
    .ops = &read_ops,
    .prepare = prepare_read,
    .expand = expand_read,
};

kf_rdd *kf_read_paths(kf_context *context, const char *const *paths, size_t count,
                      const kf_read_options *options)
{
    read_arguments args = {paths, count, options ? *options : (kf_read_options){}};
    return kf_build_step(&kf_read_step, context, nullptr, nullptr, &args);
}

kf_rdd *kf_read(kf_context *context, const char *path, const kf_read_options *options)
{
    return kf_read_paths(context, &path, 1, options);
}

kf_status kf_inspect(kf_context *context, const char *path, const kf_read_options *options,
                     FILE *file)
{
    if (kf_action_begin(context, "inspect", 0) == KF_OK)
        kf_inspect_path(&context->comm, path, options ? options : &(kf_read_options){}, file);
    return kf_action_end(context);
}

static kf_status run_inspect(kf_context *context, kf_rdd *, const void *arguments,
                             kf_action_output *output)
{
    const read_arguments *args = arguments;
    return kf_inspect(context, args->paths[0], &args->options, output->file);
}

const kf_step_definition kf_inspect_step = {
    .spec = {.name = "inspect",
             .kind = KF_STEP_COMMAND,
             .category = KF_CATEGORY_COMMANDS,
             .operands = {{"path", "PATH", KF_VALUE_INPUT_PATH, KF_MEMBER(read_arguments, paths)}},
             .options = read_options,
             .summary = "show the fields, types, rows and partitions",
             .details =
                 "For HDF5 that another program wrote, it shows the tables that the file holds.",
             .example = "inspect goals.csv"},
    .arguments_size = sizeof(read_arguments),
    .run = run_inspect,
};

kf_status kf_verify(kf_context *context, const char *path, uint64_t *rows)
{
    uint64_t verified = 0;
    if (kf_action_begin(context, "verify", 0) == KF_OK)
        kf_verify_path(&context->comm, path, &verified);
    if (rows)
        *rows = verified;
    return kf_action_end(context);
}

typedef struct verify_arguments {
    const char *path;
} verify_arguments;

static kf_status run_verify(kf_context *context, kf_rdd *, const void *arguments,
                            kf_action_output *output)
{
    const char *path = ((const verify_arguments *)arguments)->path;
    KF_TRY(kf_verify(context, path, &output->row_count));
    if (output->file && !context->options.explain && context->comm.rank == 0) {
        kf_print_escaped(path, false, output->file);
        (void)fprintf(output->file, ": %llu row%s, every checksum is right\n",
                      (unsigned long long)output->row_count, output->row_count == 1 ? "" : "s");
    }
    return KF_OK;
}

const kf_step_definition kf_verify_step = {
    .spec = {.name = "verify",
             .kind = KF_STEP_COMMAND,
             .category = KF_CATEGORY_COMMANDS,
             .operands = {{"path", "PATH", KF_VALUE_INPUT_PATH, KF_MEMBER(verify_arguments, path)}},
             .returns_row_count = true,
             .summary = "check the checksums of an HDF5 output",
             .example = "verify totals.h5"},
    .arguments_size = sizeof(verify_arguments),
    .run = run_verify,
};
