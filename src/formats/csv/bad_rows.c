/* Each pass logs its skipped rows by offset, and only a complete pass is saved, so a
 * restart leaves nothing partial or duplicated.
 *
 * A rank that starts inside a file does not know its line number. Each rank counts the lines of
 * its own share, and adds the counts of the lower ranks that read the same file. */
#include "formats/csv/bad_rows.h"

#include "base/option_reference.h"
#include "base/utf8.h"
#include "comm/collective.h"
#include "formats/csv/source.h"
#include "formats/writer/sink.h"
#include "io/atomic_file.h"

#include <sys/stat.h>

static const char header_line[] = "file,line,cause,row\n";

/* The cause and the row follow it in the log. */
typedef struct log_entry {
    uint64_t file, offset, cause_size, row_size;
} log_entry;

typedef struct line_count {
    uint64_t file, count;
} line_count;

typedef struct log_writer {
    const kf_split_reader *split_reader;
    kf_read_buffer read_buffer;
    kf_arena arena;
    kf_buffer buffer;
    kf_sink *sink;
    size_t open_file; /* in the window, or SIZE_MAX */
    uint64_t line;    /* at the window's position */
} log_writer;

static kf_status check_replaceable(kf_read_buffer *read_buffer, const char *path)
{
    struct stat metadata;
    if (stat(path, &metadata) != 0 || metadata.st_size == 0)
        return KF_OK;
    kf_text_file file = {.path = path, .size = (uint64_t)metadata.st_size};
    KF_TRY(kf_read_buffer_open(read_buffer, &file));
    if (strncmp(read_buffer->text, header_line, strlen(header_line)) == 0)
        return KF_OK;
    return kf_fail(read_buffer->comm->env, KF_EIO,
                   "%s exists and is not a file of bad rows; give \a--bad-rows-to\a another path",
                   path);
}

static kf_status check_output_path(kf_communicator *comm, const char *path)
{
    if (comm->rank == 0) {
        KF_TRY(kf_atomic_file_check(comm->env,
                                    &(kf_output_spec){.path = path, .options.overwrite = true}));
        kf_read_buffer read_buffer = {.comm = comm};
        kf_status status = check_replaceable(&read_buffer, path);
        kf_read_buffer_free(&read_buffer);
        KF_TRY(status);
    }
    return kf_sync_error(comm);
}

/* Nothing is written yet, as the plan may only be explained. Marking the starts as guessed makes
 * an action that would stop early read the whole input first. */
kf_status kf_enable_bad_row_log(kf_source *source, const char *path)
{
    kf_text_source *self = KF_CONTAINER_OF(source, kf_text_source, source);
    KF_TRY(check_output_path(self->input.comm, path));
    source->has_speculative_splits = true;
    self->input.bad_rows_path = kf_arena_copy_string(&self->arena, path, strlen(path));
    return self->input.bad_rows_path ? KF_OK : KF_ENOMEM;
}

kf_status kf_log_bad_row(kf_row_reader *reader, kf_string_view row)
{
    kf_split_reader *split_reader = KF_CONTAINER_OF(reader, kf_split_reader, reader);
    kf_env *env = split_reader->arena.env;
    const char *type_mismatch = "a cell is not of the type that \a--types\a gives";
    char cause[sizeof reader->error.cause];
    kf_spell_options(cause, sizeof cause,
                     reader->error.status != KF_OK ? reader->error.cause : type_mismatch,
                     env->option_syntax);
    row.size -= row.size > 0 && row.data[row.size - 1] == '\r';
    log_entry entry = {split_reader->file, reader->buffer.base + reader->buffer.position,
                       strcspn(cause, ";"), row.size};
    kf_buffer *pending = &split_reader->pending_bad_rows;
    KF_TRY(kf_buffer_append(env, pending, &entry, sizeof entry));
    KF_TRY(kf_buffer_append(env, pending, cause, entry.cause_size));
    KF_TRY(kf_buffer_append(env, pending, row.data, row.size));
    if (pending->size < KF_INITIAL_READ_BYTES)
        return KF_OK;
    KF_TRY(kf_spill_append(env, &split_reader->bad_row_log, pending->data, pending->size));
    pending->size = 0;
    return KF_OK;
}

/* The log is the spilled entries followed by the pending ones; no entry is in both. */
static kf_status read_log(const kf_split_reader *split_reader, uint64_t offset, void *data,
                          size_t size)
{
    if (offset < split_reader->bad_row_log.size)
        return kf_spill_read(split_reader->arena.env, &split_reader->bad_row_log, offset, data,
                             size);
    memcpy(data, split_reader->pending_bad_rows.data + (offset - split_reader->bad_row_log.size),
           size);
    return KF_OK;
}

/* Opens `file` at the start of this rank's share of it. */
static kf_status open_share(log_writer *writer, size_t file)
{
    const kf_split_reader *split_reader = writer->split_reader;
    KF_TRY(kf_read_buffer_open(&writer->read_buffer, &split_reader->input->splits.files[file]));
    return kf_read_buffer_seek(&writer->read_buffer,
                               file == split_reader->begin.file ? split_reader->begin.offset : 0);
}

/* Collective. Sets writer->line to the line on which this rank's share begins. */
static kf_status find_first_line(log_writer *writer)
{
    const kf_split_reader *split_reader = writer->split_reader;
    kf_communicator *comm = split_reader->input->comm;
    line_count local = {split_reader->end.file, 0};
    if (split_reader->end.offset > 0 &&
        kf_boundary_is_before(split_reader->begin, split_reader->end)) {
        KF_TRY(open_share(writer, split_reader->end.file));
        KF_TRY(kf_window_count_lines(&writer->read_buffer, split_reader->end.offset, &local.count));
    }
    KF_TRY(kf_allgather(comm, &local, sizeof local, &writer->buffer, nullptr));
    const line_count *counts = (const line_count *)writer->buffer.data;
    for (int rank = 0; rank < comm->rank; rank++)
        writer->line += counts[rank].file == split_reader->begin.file ? counts[rank].count : 0;
    return KF_OK;
}

static kf_status advance_to_entry(log_writer *writer, log_entry entry)
{
    if (entry.file != writer->open_file) {
        KF_TRY(open_share(writer, entry.file));
        writer->open_file = entry.file;
        writer->line = entry.file == writer->split_reader->begin.file ? writer->line : 1;
    }
    return kf_window_count_lines(&writer->read_buffer, entry.offset, &writer->line);
}

/* Appends `text`, with \xNN for each byte that is not UTF-8. */
static kf_status append_as_utf8(kf_env *env, kf_buffer *buffer, kf_string_view text)
{
    for (size_t i = 0; i < text.size;) {
        size_t valid_size = kf_find_invalid_utf8(text.data + i, text.size - i);
        KF_TRY(kf_buffer_append(env, buffer, text.data + i, valid_size));
        i += valid_size;
        if (i < text.size)
            KF_TRY(kf_buffer_printf(env, buffer, "\\x%02x", (unsigned char)text.data[i++]));
    }
    return kf_buffer_reserve(env, buffer, KF_PADDING);
}

static kf_status write_entry(log_writer *writer, const kf_schema *schema, uint64_t *log_offset)
{
    const kf_split_reader *split_reader = writer->split_reader;
    log_entry entry;
    KF_TRY(read_log(split_reader, *log_offset, &entry, sizeof entry));
    size_t size = entry.cause_size + entry.row_size;
    kf_arena_reset(&writer->arena);
    char *text = kf_arena_bytes(&writer->arena, size);
    if (!text)
        return KF_ENOMEM;
    KF_TRY(read_log(split_reader, *log_offset + sizeof entry, text, size));
    *log_offset += sizeof entry + size;
    KF_TRY(advance_to_entry(writer, entry));
    writer->buffer.size = 0;
    KF_TRY(append_as_utf8(writer->arena.env, &writer->buffer,
                          (kf_string_view){text + entry.cause_size, entry.row_size}));

    const char *path = kf_get_text_file_name(&split_reader->input->splits.files[entry.file]);
    kf_string strings[] = {kf_string_of(path, strlen(path)), kf_string_of(text, entry.cause_size),
                           kf_string_of(writer->buffer.data, writer->buffer.size)};
    void *values[] = {&strings[0], &writer->line, &strings[1], &strings[2]};
    kf_batch batch;
    KF_TRY(kf_batch_new(&writer->arena, schema, 1, 0, &batch));
    for (size_t i = 0; i < KF_COUNT_OF(values); i++)
        batch.columns[i] = (kf_column){values[i], nullptr};
    return kf_push_batch(&writer->sink->consumer, &batch);
}

static kf_status write_log(log_writer *writer, const kf_schema *schema, uint64_t total_count)
{
    const kf_split_reader *split_reader = writer->split_reader;
    kf_output_spec output_spec = {.path = split_reader->input->bad_rows_path,
                                  .options.overwrite = true};
    if (total_count > 0)
        KF_TRY(find_first_line(writer));
    KF_TRY(kf_open_text_sink(split_reader->input->comm, &output_spec, KF_STYLE_CSV, schema,
                             &writer->sink));
    for (uint64_t offset = 0;
         offset < split_reader->bad_row_log.size + split_reader->pending_bad_rows.size;)
        KF_TRY(write_entry(writer, schema, &offset));
    return writer->sink->finish(writer->sink);
}

kf_status kf_save_bad_rows(const kf_split_reader *split_reader, uint64_t total_count)
{
    kf_communicator *comm = split_reader->input->comm;
    kf_field fields[] = {{"file", kf_make_scalar_type(KF_STRING)},
                         {"line", kf_make_scalar_type(KF_UINT64)},
                         {"cause", kf_make_scalar_type(KF_STRING)},
                         {"row", kf_make_scalar_type(KF_STRING)}};
    kf_schema schema = {.fields = fields, .count = KF_COUNT_OF(fields), .key_count = 1};
    log_writer writer = {.split_reader = split_reader,
                         .read_buffer.comm = comm,
                         .arena.env = comm->env,
                         .open_file = SIZE_MAX,
                         .line = 1};
    kf_status status = write_log(&writer, &schema, total_count);
    if (writer.sink)
        writer.sink->close(writer.sink);
    kf_read_buffer_free(&writer.read_buffer);
    kf_arena_free(&writer.arena);
    kf_buffer_free(comm->env, &writer.buffer);
    return status;
}
