/* The sinks for keyfold's format. A single file is written collectively. A directory's parts are
 * files of the same format, each written by one rank as soon as it is full; only the directory's
 * manifest records the partitioning. */
#include "formats/hdf5/native/writer/sink.h"

#include "comm/collective.h"
#include "formats/hdf5/native/writer/file_writer.h"
#include "io/atomic_file.h"
#include "io/output_directory.h"

typedef struct partition_size {
    uint64_t partition, rows;
} partition_size;

typedef struct written_part {
    uint64_t rank, sequence_number, rows, checksum;
} written_part;

typedef struct native_sink {
    kf_sink sink;
    kf_communicator *comm;
    kf_arena arena;
    kf_manifest manifest;
    kf_file_writer writer;
    kf_buffer partition_sizes;
    kf_buffer gathered;

    kf_atomic_file *output; /* for a single file */

    kf_output_directory directory; /* for a directory, like the members below */
    kf_communicator self_comm;
    kf_shared_file part;
    kf_buffer parts;
    kf_write_options options;
} native_sink;

static kf_status count_rows(native_sink *self, const kf_batch *batch)
{
    kf_buffer *sizes = &self->partition_sizes;
    partition_size *last =
        sizes->size ? (partition_size *)(sizes->data + sizes->size) - 1 : nullptr;
    if (!last || last->partition != batch->partition)
        return kf_buffer_append(self->arena.env, sizes,
                                &(partition_size){batch->partition, batch->rows}, sizeof *last);
    last->rows += batch->rows;
    return KF_OK;
}

/* Collective. Completes rank 0's manifest with the partition sizes of all ranks. */
static kf_status gather_sizes(native_sink *self)
{
    kf_manifest *manifest = &self->manifest;
    KF_TRY(kf_allreduce_sum(self->comm, &manifest->bytes, 1));
    KF_TRY(kf_gather_to_root(self->comm, self->partition_sizes.data, self->partition_sizes.size,
                             &self->gathered, nullptr));
    if (self->comm->rank > 0)
        return KF_OK;
    uint64_t *ends = kf_arena_zeroed(&self->arena, manifest->partitions, sizeof *ends);
    if (!ends)
        return KF_ENOMEM;
    const partition_size *sizes = (const partition_size *)self->gathered.data;
    for (size_t i = 0; i < self->gathered.size / sizeof *sizes; i++) {
        if (sizes[i].partition >= manifest->partitions ||
            (i > 0 && sizes[i].partition < sizes[i - 1].partition))
            return kf_fail(self->arena.env, KF_EDATA, "partitions reached the writer out of order");
        ends[sizes[i].partition] += sizes[i].rows;
    }
    for (size_t i = 0; i < manifest->partitions; i++)
        ends[i] = manifest->rows += ends[i];
    manifest->partition_ends = ends;
    return KF_OK;
}

static kf_status push_to_file(kf_consumer *consumer, const kf_batch *batch)
{
    native_sink *self = KF_CONTAINER_OF(consumer, native_sink, sink.consumer);
    KF_TRY(count_rows(self, batch));
    return kf_file_writer_append(&self->writer, batch);
}

static kf_status finish_file(kf_sink *sink)
{
    native_sink *self = KF_CONTAINER_OF(sink, native_sink, sink);
    self->manifest.bytes = kf_file_writer_estimate_bytes(&self->writer);
    KF_TRY(gather_sizes(self));
    KF_TRY(kf_file_writer_finish(&self->writer, &self->manifest));
    return kf_atomic_file_commit(self->output);
}

static size_t count_parts(const kf_buffer *parts)
{
    return parts->size / sizeof(written_part);
}

static kf_status begin_part(native_sink *self)
{
    kf_arena *arena = &self->arena;
    const char *name =
        kf_format_part_name(arena, &self->directory, self->comm->rank, count_parts(&self->parts));
    const char *path =
        name ? kf_arena_printf(arena, "%s/%s", self->directory.staging.path, name) : nullptr;
    if (!path)
        return KF_ENOMEM;
    KF_TRY(kf_shared_file_create(&self->self_comm, path, self->directory.staging.name,
                                 self->options.hints, &self->part));
    return kf_file_writer_init(&self->writer, &self->self_comm, &self->part, &self->manifest.schema,
                               self->options.compress, KF_UNKNOWN_ROWS);
}

static kf_status end_part(native_sink *self)
{
    kf_manifest manifest = {.schema = self->manifest.schema,
                            .rows = self->writer.rows,
                            .bytes = kf_file_writer_estimate_bytes(&self->writer),
                            .partitions = 1,
                            .partition_ends = &self->writer.rows};
    self->manifest.bytes += manifest.bytes;
    KF_TRY(kf_file_writer_finish(&self->writer, &manifest));
    kf_file_writer_free(&self->writer);
    KF_TRY(kf_shared_file_finish(&self->part));
    written_part part = {(uint64_t)self->comm->rank, count_parts(&self->parts), manifest.rows,
                         manifest.checksum};
    return kf_buffer_append(self->arena.env, &self->parts, &part, sizeof part);
}

static kf_status push_to_directory(kf_consumer *consumer, const kf_batch *batch)
{
    native_sink *self = KF_CONTAINER_OF(consumer, native_sink, sink.consumer);
    if (self->part.state == KF_FILE_CLOSED)
        KF_TRY(begin_part(self));
    KF_TRY(push_to_file(consumer, batch));
    size_t max_bytes = kf_get_quota(consumer->env, KF_QUOTA_NATIVE_PART);
    return kf_file_writer_estimate_bytes(&self->writer) >= max_bytes ? end_part(self) : KF_OK;
}

static kf_status commit_directory(native_sink *self)
{
    kf_manifest *manifest = &self->manifest;
    const written_part *written = (const written_part *)self->gathered.data;
    manifest->run_id = self->directory.staging.run_id;
    manifest->part_count = count_parts(&self->gathered);
    manifest->parts = kf_arena_array(&self->arena, manifest->part_count, sizeof(kf_part_file));
    if (!manifest->parts)
        return KF_ENOMEM;
    for (size_t i = 0; i < manifest->part_count; i++) {
        const char *name = kf_format_part_name(&self->arena, &self->directory, (int)written[i].rank,
                                               written[i].sequence_number);
        if (!name)
            return KF_ENOMEM;
        manifest->parts[i] = (kf_part_file){name, written[i].rows, written[i].checksum};
    }
    const char *manifest_text;
    KF_TRY(kf_encode_manifest(&self->arena, manifest, &manifest_text));
    return kf_output_directory_commit(&self->arena, &self->directory, manifest_text);
}

static kf_status finish_directory(kf_sink *sink)
{
    native_sink *self = KF_CONTAINER_OF(sink, native_sink, sink);
    if (self->part.state != KF_FILE_CLOSED)
        KF_TRY(end_part(self));
    KF_TRY(gather_sizes(self));
    /* Even without records there is one part, so that other tools find the fields. */
    if (self->comm->rank == 0 && self->manifest.rows == 0) {
        KF_TRY(begin_part(self));
        KF_TRY(end_part(self));
    }
    KF_TRY(kf_gather_to_root(self->comm, self->parts.data, self->parts.size, &self->gathered,
                             nullptr));
    if (self->comm->rank == 0)
        KF_TRY(commit_directory(self));
    return kf_sync_error(self->comm);
}

static void close_sink(kf_sink *sink)
{
    native_sink *self = KF_CONTAINER_OF(sink, native_sink, sink);
    kf_env *env = self->arena.env;
    kf_file_writer_free(&self->writer);
    kf_atomic_file_close(self->output);
    kf_shared_file_close(&self->part);
    kf_staging_discard(&self->directory.staging);
    kf_buffer_free(env, &self->partition_sizes);
    kf_buffer_free(env, &self->gathered);
    kf_buffer_free(env, &self->parts);
    kf_arena_free(&self->arena);
    kf_free(env, self);
}

static const char *copy_or_null(kf_arena *arena, const char *text)
{
    return text ? kf_arena_printf(arena, "%s", text) : nullptr;
}

static kf_status init_sink(native_sink *self, const kf_output_spec *output_spec,
                           const kf_schema *schema, kf_stream_properties properties)
{
    kf_arena *arena = &self->arena;
    const kf_schema *copy = kf_schema_copy(arena, schema);
    if (!copy)
        return KF_ENOMEM;
    self->manifest = (kf_manifest){.schema = *copy,
                                   .partitioning = properties.partitioning,
                                   .partitions = properties.partitions,
                                   .command = copy_or_null(arena, arena->env->command),
                                   .tag = copy_or_null(arena, output_spec->tag)};
    self->options = output_spec->options;
    self->options.hints = copy_or_null(arena, output_spec->options.hints);
    KF_TRY(arena->env->error.status);
    if (kf_is_directory_path(output_spec->path))
        return kf_output_directory_open(self->comm, arena, &kf_native_directory_layout, output_spec,
                                        &self->directory);
    KF_TRY(kf_atomic_file_open(self->comm, output_spec, &self->output));
    return kf_file_writer_init(&self->writer, self->comm, kf_atomic_file_get_handle(self->output),
                               copy, output_spec->options.compress, properties.local_rows);
}

kf_status kf_open_native_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                              const kf_schema *schema, kf_stream_properties properties,
                              kf_sink **sink)
{
    kf_env *env = comm->env;
    bool is_directory = kf_is_directory_path(output_spec->path);
    *sink = nullptr;
    native_sink *self = kf_alloc(env, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self =
        (native_sink){.sink = {.consumer = {.env = env,
                                            .push = is_directory ? push_to_directory : push_to_file,
                                            .accepts_spilled_lists = true},
                               .finish = is_directory ? finish_directory : finish_file,
                               .close = close_sink},
                      .comm = comm,
                      .arena = {.env = env},
                      .self_comm = {.env = env, .size = 1, .stop = comm->stop}};
    kf_status status = init_sink(self, output_spec, schema, properties);
    if (status == KF_OK)
        *sink = &self->sink;
    else
        close_sink(&self->sink);
    return status;
}
