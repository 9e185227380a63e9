/* JSON has no line end inside a string, so a split begins after the next LF, with no speculation.
 */
#include "formats/json/scan.h"

#include "comm/collective.h"

/* The parser's index of this much text stays in the cache. */
constexpr int BLOCK_BYTES = 128 << 10;

typedef struct split_reader {
    kf_json_pass *pass;
    kf_read_buffer buffer;
    size_t open_file;     /* or SIZE_MAX */
    uint64_t total_bytes; /* of this rank's share */
} split_reader;

static bool has_stopped(const kf_json_batch_builder *builder)
{
    return builder->bad_line || (builder->consumer && builder->consumer->is_finished);
}

/* The size of the buffered complete lines that start within `max_start` bytes; possibly 0. */
static size_t measure_lines(const kf_read_buffer *buffer, size_t max_start)
{
    if (!buffer->text)
        return 0;
    const char *text = buffer->text + buffer->position;
    size_t size = buffer->size - buffer->position;
    const char *last =
        size >= max_start ? memchr(text + max_start - 1, '\n', size - max_start + 1) : nullptr;
    if (!last)
        last = memrchr(text, '\n', size);
    return last ? (size_t)(last - text) + 1 : 0;
}

static kf_status fail_at_offset(split_reader *reader, uint64_t offset, const char *cause)
{
    const kf_text_file *file = &reader->pass->splits->files[reader->open_file];
    uint64_t line;
    KF_TRY(kf_read_buffer_find_line_number(&reader->buffer, file, offset, &line));
    return kf_fail(reader->pass->comm->env, KF_EDATA, "%s, line %llu: %s",
                   kf_get_text_file_name(file), (unsigned long long)line, cause);
}

/* Reads the lines of the open file that start before `end`. */
static kf_status read_lines(split_reader *reader, uint64_t end)
{
    kf_json_pass *pass = reader->pass;
    kf_json_batch_builder *builder = &pass->builder;
    kf_read_buffer *buffer = &reader->buffer;
    for (uint64_t offset;
         (offset = buffer->base + buffer->position) < end && !has_stopped(builder);) {
        size_t size = measure_lines(buffer, KF_MIN(end - offset, BLOCK_BYTES));
        if (size == 0 && buffer->is_at_eof)
            break;
        if (size == 0 && kf_read_buffer_is_full(buffer))
            return fail_at_offset(
                reader, offset,
                /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a full buffer has text */
                buffer->text[buffer->position] == '['
                    ? "the line begins a JSON array, not an object; convert it with `jq -c '.[]'`"
                    : "the line is longer than a record may be; raise \a--memory\a");
        if (size == 0) {
            KF_TRY(kf_read_buffer_fill(buffer));
            continue;
        }
        uint64_t previous_row_count = builder->row_count;
        KF_TRY(kf_build_json_batches(builder, buffer->text + buffer->position, size));
        buffer->position += size;
        pass->byte_count += size;
        double fraction =
            (double)pass->byte_count / (double)KF_MAX(reader->total_bytes, pass->byte_count);
        KF_TRY(kf_report_progress(
            pass->comm, builder->consumer ? builder->row_count - previous_row_count : 0, fraction));
    }
    return KF_OK;
}

static kf_status open_file(split_reader *reader, kf_split_boundary begin)
{
    const kf_text_file *file = &reader->pass->splits->files[begin.file];
    reader->open_file = reader->pass->builder.file_index = begin.file;
    reader->pass->builder.path = file->path;
    KF_TRY(kf_read_buffer_open(&reader->buffer, file));
    if (begin.offset <= reader->buffer.position)
        return KF_OK;
    KF_TRY(kf_read_buffer_seek(&reader->buffer, begin.offset - 1));
    return kf_read_buffer_skip_line(&reader->buffer);
}

/* A byte-order mark belongs to the first line, so no split begins inside it. */
static kf_split_boundary get_boundary(const kf_json_pass *pass, size_t partition)
{
    constexpr int MARK_BYTES = 3;
    kf_split_boundary boundary = kf_get_partition_boundary(pass->splits, partition);
    if (boundary.offset <= MARK_BYTES)
        boundary.offset = 0;
    return kf_boundary_is_before(boundary, pass->limit) ? boundary : pass->limit;
}

static kf_status read_partition(split_reader *reader, size_t partition)
{
    kf_json_batch_builder *builder = &reader->pass->builder;
    kf_split_boundary end = get_boundary(reader->pass, partition + 1);
    builder->partition = partition;
    for (kf_split_boundary next = get_boundary(reader->pass, partition);
         kf_boundary_is_before(next, end) && !has_stopped(builder);
         next = (kf_split_boundary){next.file + 1, 0}) {
        if (next.file != reader->open_file)
            KF_TRY(open_file(reader, next));
        KF_TRY(read_lines(reader, next.file == end.file ? end.offset : KF_END_OF_TEXT));
    }
    return KF_OK;
}

static uint64_t get_position(const kf_json_pass *pass, size_t partition)
{
    kf_split_boundary boundary = get_boundary(pass, partition);
    return pass->splits->starts[boundary.file] + boundary.offset;
}

static kf_status run_pass(split_reader *reader)
{
    kf_json_pass *pass = reader->pass;
    kf_communicator *comm = pass->comm;
    kf_json_batch_builder *builder = &pass->builder;
    reader->total_bytes =
        get_position(pass, pass->end_partition) - get_position(pass, pass->first_partition);
    KF_TRY(kf_init_json_batch_builder(builder));
    for (size_t partition = pass->first_partition; partition < pass->end_partition; partition++)
        KF_TRY(read_partition(reader, partition));

    uint64_t priority = builder->bad_line ? (uint64_t)(comm->size - comm->rank) : 0,
             max_priority = priority;
    KF_TRY(kf_allreduce_max(comm, &max_priority, 1));
    if (builder->bad_line && reader->buffer.text && priority == max_priority)
        return fail_at_offset(
            reader, reader->buffer.base + (uint64_t)(builder->bad_line - reader->buffer.text),
            builder->cause);
    uint64_t totals[] = {builder->row_count, pass->byte_count, builder->skipped_count,
                         has_stopped(builder)};
    KF_TRY(kf_allreduce_sum(comm, totals, KF_COUNT_OF(totals)));
    pass->row_count = totals[0];
    pass->byte_count = totals[1];
    pass->skipped_count = totals[2];
    pass->is_complete = totals[3] == 0;
    return KF_OK;
}

kf_status kf_run_json_pass(kf_json_pass *pass)
{
    split_reader reader = {.pass = pass, .buffer.comm = pass->comm, .open_file = SIZE_MAX};
    kf_status status = run_pass(&reader);
    kf_free_json_batch_builder(&pass->builder);
    kf_read_buffer_free(&reader.buffer);
    return status;
}
