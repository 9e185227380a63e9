/* Every rank encodes its own row groups. In a directory, it writes them to its own part.
 *
 * In a single file, its offset depends on how much the lower ranks write. So all but rank 0 encode
 * into a spool, and write concurrently at the end. Rank 0 appends the footer. */
#include "formats/parquet/writer/sink.h"

#include "comm/collective.h"
#include "formats/parquet/library.h"
#include "formats/parquet/writer/shredder.h"
#include "io/atomic_file.h"
#include "io/output_directory.h"
#include "storage/spool.h"

constexpr int MAX_ROW_GROUP_ROWS = 1 << 20;

const kf_directory_layout kf_parquet_directory_layout = {".parquet", "_SUCCESS"};

typedef struct parquet_sink {
    kf_sink sink;
    kf_communicator *comm;
    kf_arena arena;
    kf_parquet_library library;
    kf_parquet_file_writer *writer;
    kf_shredder shredder;
    size_t row_group_rows, row_group_bytes;

    kf_shared_file *file; /* nullptr until a part has been created */
    bool has_offset;      /* until it is set, the output goes to the spool */
    uint64_t offset;      /* of the next write */
    kf_spool spool;
    kf_buffer footers;

    kf_atomic_file *atomic_file; /* nullptr for a directory */
    kf_output_directory directory;
    kf_communicator self_comm;
    kf_shared_file part;
    const char *hints;
} parquet_sink;

static kf_status write_to_file(void *state, char *data, size_t size)
{
    parquet_sink *self = state;
    KF_TRY(kf_shared_file_write(self->file, self->offset, data, size));
    self->offset += size;
    return kf_poll_error(self->comm);
}

static bool append_output(kf_parquet_host *host, const void *data, size_t size)
{
    parquet_sink *self = KF_CONTAINER_OF(host, parquet_sink, library.host);
    if (!self->has_offset)
        return kf_spool_append(&self->spool, data, size) == KF_OK;
    kf_shared_file_reserve(self->file, self->offset + size);
    return write_to_file(self, (char *)data, size) == KF_OK;
}

static kf_status write_magic(parquet_sink *self)
{
    self->has_offset = true;
    return write_to_file(self, KF_PARQUET_MAGIC, KF_PARQUET_MAGIC_BYTES);
}

static kf_status create_part(parquet_sink *self)
{
    const kf_staging_path *staging = &self->directory.staging;
    const char *name = kf_format_part_name(&self->arena, &self->directory, self->comm->rank, 0);
    const char *path = name ? kf_arena_printf(&self->arena, "%s/%s", staging->path, name) : nullptr;
    if (!path)
        return KF_ENOMEM;
    KF_TRY(kf_shared_file_create(&self->self_comm, path, staging->name, self->hints, &self->part));
    self->file = &self->part;
    return write_magic(self);
}

static kf_status write_slice(void *state, const kf_batch *slice, size_t varlen_bytes)
{
    parquet_sink *self = state;
    const kf_parquet_library *library = &self->library;
    for (size_t i = 0; i < slice->schema->count; i++) {
        kf_parquet_run run;
        KF_TRY(kf_shred_column(&self->shredder, slice->schema->fields[i].type, slice->columns[i],
                               slice->rows, &run));
        KF_TRY(kf_get_parquet_status(library, library->module->write_run(self->writer, i, &run)));
    }
    self->row_group_rows += slice->rows;
    self->row_group_bytes += slice->rows * kf_get_row_width(slice->schema) + varlen_bytes;
    if (self->row_group_rows < MAX_ROW_GROUP_ROWS &&
        self->row_group_bytes < kf_get_quota(library->env, KF_QUOTA_TEXT_OUTPUT))
        return KF_OK;
    self->row_group_rows = self->row_group_bytes = 0;
    return kf_get_parquet_status(library, library->module->end_row_group(self->writer));
}

static kf_status push_batch(kf_consumer *consumer, const kf_batch *batch)
{
    parquet_sink *self = KF_CONTAINER_OF(consumer, parquet_sink, sink.consumer);
    if (!self->file)
        KF_TRY(create_part(self));
    return kf_for_each_slice(consumer->env, batch, kf_get_quota(consumer->env, KF_QUOTA_BATCH),
                             write_slice, self);
}

static kf_status write_footer(parquet_sink *self, const kf_parquet_footer *footers, size_t count)
{
    return kf_get_parquet_status(&self->library,
                                 self->library.module->write_footer(self->writer, footers, count));
}

/* Rank 0 receives each rank's kf_parquet_footer, followed by its bytes. */
static kf_status gather_footers(parquet_sink *self, kf_parquet_footer footer,
                                kf_parquet_footer **footers)
{
    kf_communicator *comm = self->comm;
    char *message = kf_arena_bytes(&self->arena, sizeof footer + footer.size);
    *footers = kf_arena_array(&self->arena, (size_t)comm->size, sizeof **footers);
    if (!message || !*footers)
        return KF_ENOMEM;
    memcpy(mempcpy(message, &footer, sizeof footer), footer.data, footer.size);
    KF_TRY(kf_gather_to_root(comm, message, sizeof footer + footer.size, &self->footers, nullptr));
    const char *next = self->footers.data;
    for (int rank = 0; comm->rank == 0 && rank < comm->size; rank++) {
        memcpy(&footer, next, sizeof footer);
        footer.data = next + sizeof footer;
        next = footer.data + footer.size;
        (*footers)[rank] = footer;
    }
    return KF_OK;
}

static kf_status finish_file(parquet_sink *self, kf_parquet_footer footer)
{
    kf_communicator *comm = self->comm;
    uint64_t start = self->offset + self->spool.size, total_bytes = start;
    KF_TRY(kf_exscan_sum(comm, &start, 1));
    KF_TRY(kf_allreduce_sum(comm, &total_bytes, 1));
    footer.displacement = comm->rank > 0 ? start - KF_PARQUET_MAGIC_BYTES : 0;
    kf_parquet_footer *footers;
    KF_TRY(gather_footers(self, footer, &footers));
    self->offset = comm->rank > 0 ? start : total_bytes;
    kf_shared_file_reserve(self->file, total_bytes);
    KF_TRY(comm->rank > 0 ? kf_spool_visit(&self->spool, true, write_to_file, self)
                          : write_footer(self, footers, (size_t)comm->size));
    return kf_atomic_file_commit(self->atomic_file);
}

/* Rank 0 always has a part, so that an empty output has a schema. */
static kf_status finish_directory(parquet_sink *self, kf_parquet_footer footer)
{
    kf_communicator *comm = self->comm;
    if (!self->file && comm->rank == 0)
        KF_TRY(create_part(self));
    if (self->file) {
        KF_TRY(write_footer(self, &footer, 1));
        KF_TRY(kf_shared_file_finish(self->file));
    }
    KF_TRY(kf_sync_error(comm));
    if (comm->rank == 0) {
        const char *manifest =
            kf_arena_printf(&self->arena, "{\"keyfold_format\": \"parquet\", \"run\": \"%s\"}\n",
                            self->directory.staging.run_id);
        if (!manifest)
            return KF_ENOMEM;
        KF_TRY(kf_output_directory_commit(&self->arena, &self->directory, manifest));
    }
    return kf_sync_error(comm);
}

static kf_status finish_sink(kf_sink *sink)
{
    parquet_sink *self = KF_CONTAINER_OF(sink, parquet_sink, sink);
    kf_parquet_footer footer;
    KF_TRY(kf_get_parquet_status(&self->library,
                                 self->library.module->finish_writer(self->writer, &footer)));
    return self->atomic_file ? finish_file(self, footer) : finish_directory(self, footer);
}

static void close_sink(kf_sink *sink)
{
    parquet_sink *self = KF_CONTAINER_OF(sink, parquet_sink, sink);
    kf_env *env = self->comm->env;
    if (self->writer)
        self->library.module->close_writer(self->writer);
    kf_atomic_file_close(self->atomic_file);
    kf_shared_file_close(&self->part);
    kf_staging_discard(&self->directory.staging);
    kf_shredder_free(&self->shredder);
    kf_spool_free(&self->spool);
    kf_buffer_free(env, &self->footers);
    kf_arena_free(&self->arena);
    kf_free(env, self);
}

static kf_status init_sink(parquet_sink *self, const kf_output_spec *output_spec,
                           const kf_schema *schema)
{
    kf_communicator *comm = self->comm;
    kf_parquet_library *library = &self->library;
    const char *hints = output_spec->options.hints;
    const char *path = kf_arena_printf(&self->arena, "%s", output_spec->path);
    self->hints = kf_arena_printf(&self->arena, "%s", hints ? hints : "");
    if (!path || !self->hints)
        return KF_ENOMEM;
    KF_TRY(kf_load_parquet_library(comm->env, path, true, library));
    library->host.append = append_output;
    KF_TRY(kf_get_parquet_status(
        library, library->module->open_writer(&library->host, schema, output_spec->options.compress,
                                              &self->writer)));
    if (kf_is_directory_path(path))
        return kf_output_directory_open(comm, &self->arena, &kf_parquet_directory_layout,
                                        output_spec, &self->directory);
    KF_TRY(kf_atomic_file_open(comm, output_spec, &self->atomic_file));
    self->file = kf_atomic_file_get_handle(self->atomic_file);
    return comm->rank == 0 ? write_magic(self) : KF_OK;
}

kf_status kf_check_parquet_output(kf_env *env, const kf_output_spec *output_spec, const kf_schema *)
{
    kf_parquet_library library;
    return kf_load_parquet_library(env, output_spec->path, true, &library);
}

kf_status kf_open_parquet_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema, kf_stream_properties, kf_sink **sink)
{
    kf_env *env = comm->env;
    parquet_sink *self = kf_alloc(env, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    *self = (parquet_sink){.sink = {{env, push_batch}, finish_sink, close_sink},
                           .comm = comm,
                           .arena.env = env,
                           .shredder.env = env,
                           .self_comm = {.env = env, .size = 1}};
    kf_spool_init(&self->spool, env);
    kf_status status = init_sink(self, output_spec, schema);
    if (status != KF_OK)
        close_sink(&self->sink);
    else
        *sink = &self->sink;
    return status;
}
