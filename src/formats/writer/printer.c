/* Prints records on rank 0.
 *
 * Every rank formats its records into a spool, so rank 0 only copies text, and nothing is printed
 * until all ranks have succeeded. Anything that depends on the entire dataset is added while
 * printing: Python's brackets, and the padding of a table's columns. */
#include "comm/collective.h"
#include "formats/writer/formatter.h"
#include "io/io.h"
#include "storage/ordered_gather.h"

#include <errno.h>

typedef struct printer {
    kf_sink sink;
    kf_communicator *comm;
    FILE *file;
    kf_formatter formatter;
    kf_spool spool;

    size_t to_skip;         /* Python: the first record's ", " */
    size_t column;          /* table: the current column */
    size_t padding;         /* spaces pending before the next text on the line */
    size_t trailing_spaces; /* to follow the current cell */
    bool in_cell;
    bool past_header;
} printer;

static kf_status spool_text(void *state, char *data, size_t size)
{
    return kf_spool_append(&((printer *)state)->spool, data, size);
}

static kf_status push_batch(kf_consumer *consumer, const kf_batch *batch)
{
    return kf_format_batch(&KF_CONTAINER_OF(consumer, printer, sink.consumer)->formatter, batch);
}

static kf_status check_file(printer *self)
{
    if (ferror(self->file))
        return kf_fail(self->comm->env, KF_EIO, "cannot print: %s", strerror(errno));
    return KF_OK;
}

static kf_status print_text(void *state, char *data, size_t size)
{
    printer *self = state;
    size_t skipped = KF_MIN(self->to_skip, size);
    self->to_skip -= skipped;
    (void)fwrite(data + skipped, 1, size - skipped, self->file);
    return check_file(self);
}

static void repeat_char(FILE *file, char c, size_t count)
{
    while (count-- > 0)
        (void)putc(c, file);
}

static void end_table_row(printer *self)
{
    (void)putc('\n', self->file);
    size_t count = self->formatter.schema->count;
    for (size_t i = 0; i < count && !self->past_header; i++) {
        repeat_char(self->file, '-', self->formatter.widths[i]);
        (void)fputs(i + 1 < count ? "  " : "\n", self->file);
    }
    self->past_header = true;
    self->column = self->padding = 0;
}

static kf_status print_table(void *state, char *data, size_t size)
{
    printer *self = state;
    const kf_schema *schema = self->formatter.schema;
    for (size_t i = 0; i < size; i++) {
        if (!self->in_cell) {
            kf_type type = schema->fields[self->column].type;
            size_t free_width = self->formatter.widths[self->column] - (uint8_t)data[i];
            self->trailing_spaces = kf_is_scalar(type) && kf_is_number(type.kind) ? 0 : free_width;
            self->padding += free_width - self->trailing_spaces;
            self->in_cell = true;
        } else if (data[i] != '\t') {
            repeat_char(self->file, ' ', self->padding);
            self->padding = 0;
            (void)putc(data[i], self->file);
        } else {
            self->padding += self->trailing_spaces + 2;
            self->in_cell = false;
            if (++self->column == schema->count)
                end_table_row(self);
        }
    }
    return check_file(self);
}

static kf_status finish_printer(kf_sink *sink)
{
    printer *self = KF_CONTAINER_OF(sink, printer, sink);
    kf_formatter *formatter = &self->formatter;
    bool is_table = formatter->style == KF_STYLE_TABLE;
    bool has_brackets = formatter->style == KF_STYLE_PYTHON && self->comm->rank == 0;
    KF_TRY(kf_text_writer_flush(&formatter->writer));
    KF_TRY(is_table ? kf_allreduce_max(self->comm, formatter->widths, formatter->schema->count)
                    : kf_sync_error(self->comm));
    if (has_brackets) {
        (void)putc('[', self->file);
        self->to_skip = 2;
    }
    KF_TRY(kf_spool_gather_ordered(&self->spool, self->comm, false,
                                   is_table ? print_table : print_text, self));
    if (has_brackets)
        (void)fputs("]\n", self->file);
    if (self->comm->rank == 0) {
        (void)fflush(self->file);
        KF_TRY(check_file(self));
    }
    return kf_sync_error(self->comm);
}

static void close_printer(kf_sink *sink)
{
    printer *self = KF_CONTAINER_OF(sink, printer, sink);
    kf_formatter_free(&self->formatter);
    kf_spool_free(&self->spool);
    kf_free(self->comm->env, self);
}

kf_status kf_open_printer(kf_communicator *comm, kf_print_format format, FILE *file,
                          const kf_schema *schema, kf_sink **sink)
{
    static const kf_text_style styles[] = {[KF_TABLE] = KF_STYLE_TABLE,
                                           [KF_CSV] = KF_STYLE_CSV,
                                           [KF_JSONL] = KF_STYLE_JSONL,
                                           [KF_PYTHON] = KF_STYLE_PYTHON};
    kf_env *env = comm->env;
    if ((size_t)format >= KF_COUNT_OF(styles))
        return kf_fail(env, KF_EUSAGE, "the print format %d is not a kf_print_format", (int)format);
    printer *self = kf_alloc_zeroed(env, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    self->sink =
        (kf_sink){{env, push_batch, .accepts_spilled_lists = true}, finish_printer, close_printer};
    self->comm = comm;
    self->file = file;
    kf_spool_init(&self->spool, env);
    kf_status status =
        kf_formatter_init(&self->formatter, env, styles[format], schema, spool_text, self);
    if (status == KF_OK && comm->rank == 0)
        status = kf_format_header(&self->formatter);
    if (status != KF_OK)
        close_printer(&self->sink);
    else
        *sink = &self->sink;
    return status;
}
