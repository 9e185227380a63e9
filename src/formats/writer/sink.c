/* All ranks write one text file.
 *
 * A rank's offset in the file depends on how much the lower ranks write, which is known only at the
 * end. So each formats and compresses into a spool, and then all write concurrently. Rank 0's
 * offset is always 0, so it flushes its spool as it goes. */
#include "formats/writer/sink.h"

#include "comm/collective.h"
#include "formats/text/compressor.h"
#include "formats/writer/formatter.h"
#include "io/atomic_file.h"

typedef struct text_sink {
    kf_sink sink;
    kf_communicator *comm;
    kf_formatter formatter;
    kf_compressor *compressor; /* or nullptr */
    kf_spool spool;
    kf_atomic_file *output;
    uint64_t offset; /* of the next write */
} text_sink;

static kf_status write_to_file(void *state, char *data, size_t size)
{
    text_sink *self = state;
    KF_TRY(kf_atomic_file_write(self->output, self->offset, data, size));
    self->offset += size;
    return kf_poll_error(self->comm);
}

static kf_status flush_spool(text_sink *self)
{
    kf_shared_file_reserve(kf_atomic_file_get_handle(self->output),
                           self->offset + self->spool.size);
    return kf_spool_visit(&self->spool, true, write_to_file, self);
}

static kf_status append_chunk(void *state, char *data, size_t size)
{
    text_sink *self = state;
    kf_span chunk = {data, size};
    if (self->compressor)
        KF_TRY(kf_compress_chunk(self->compressor, &chunk));
    KF_TRY(kf_spool_append(&self->spool, chunk.start, chunk.size));
    size_t flush_threshold = kf_get_quota(self->comm->env, KF_QUOTA_TEXT_OUTPUT);
    return self->comm->rank == 0 && self->spool.size >= flush_threshold ? flush_spool(self) : KF_OK;
}

static kf_status push_batch(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_format_batch(&KF_CONTAINER_OF(consumer, text_sink, sink.consumer)->formatter, batch);
}

static kf_status finish_sink(kf_sink *sink)
{
    text_sink *self = KF_CONTAINER_OF(sink, text_sink, sink);
    KF_TRY(kf_text_writer_flush(&self->formatter.writer));
    /* An empty output still needs a gzip member or a zstd frame, or other tools report it as
     * corrupt. */
    if (self->compressor && self->comm->rank == 0 && self->offset + self->spool.size == 0)
        KF_TRY(append_chunk(self, self->formatter.writer.start, 0));
    uint64_t prefix_bytes = self->offset + self->spool.size;
    KF_TRY(kf_exscan_sum(self->comm, &prefix_bytes, 1));
    self->offset += prefix_bytes;
    KF_TRY(flush_spool(self));
    return kf_atomic_file_commit(self->output);
}

static void close_sink(kf_sink *sink)
{
    text_sink *self = KF_CONTAINER_OF(sink, text_sink, sink);
    kf_atomic_file_close(self->output);
    kf_formatter_free(&self->formatter);
    kf_spool_free(&self->spool);
    kf_free(self->comm->env, self);
}

static kf_status init_sink(text_sink *self, const kf_output_spec *output_spec, kf_text_style style,
                           const kf_schema *schema)
{
    kf_env *env = self->comm->env;
    KF_TRY(kf_formatter_init(&self->formatter, env, style, schema, append_chunk, self));
    kf_compression compression = kf_get_compression(output_spec->path);
    if (compression != KF_UNCOMPRESSED) {
        self->compressor = kf_compressor_new(&self->formatter.arena, compression,
                                             kf_formatter_get_chunk_bytes(env));
        if (!self->compressor)
            return KF_ENOMEM;
    }
    KF_TRY(kf_atomic_file_open(self->comm, output_spec, &self->output));
    return self->comm->rank == 0 && !output_spec->options.no_header
               ? kf_format_header(&self->formatter)
               : KF_OK;
}

kf_status kf_open_text_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                            kf_text_style style, const kf_schema *schema, kf_sink **sink)
{
    text_sink *self = kf_alloc_zeroed(comm->env, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    self->sink =
        (kf_sink){{comm->env, push_batch, .accepts_spilled_lists = true}, finish_sink, close_sink};
    self->comm = comm;
    kf_spool_init(&self->spool, comm->env);
    kf_status status = init_sink(self, output_spec, style, schema);
    if (status != KF_OK)
        close_sink(&self->sink);
    else
        *sink = &self->sink;
    return status;
}
