/* Compares the fast CSV scanners with the reference parser. The fuzzer includes this too. */
#ifndef KF_TESTS_UNIT_FORMATS_CSV_SCANNERS_H
#define KF_TESTS_UNIT_FORMATS_CSV_SCANNERS_H

#include "formats/csv/parser/dialect_options.h"
#include "formats/csv/sniffer/header_detection.h"
#include "io/cells/columns.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define require(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static inline bool accept_all(kf_row_reader *, const kf_csv_row_batch *)
{
    return true;
}

/* The kernels must match the per-cell rules. */
static inline void check_numbers(kf_arena *arena, const kf_cells *cells, bool as_floats)
{
    const unsigned decisive =
        KF_CELL_HAS_TEXT | KF_CELL_HAS_LEADING_ZERO | KF_CELL_HAS_INEXACT_INTEGER |
        (as_floats ? 0 : KF_CELL_HAS_NUMBER | KF_CELL_HAS_NEGATIVE | KF_CELL_HAS_UINT64);
    kf_cells unquoted = *cells;
    unquoted.quoted = nullptr;
    kf_type_flags type_flags = 0;
    kf_column column;
    require(kf_parse_numbers(arena, &unquoted, as_floats, &type_flags, &column) == KF_OK);
    unsigned all_flags = 0;
    for (size_t row = 0; row < cells->count && !(all_flags & KF_CELL_HAS_TEXT); row++) {
        kf_parsed_number number = {};
        unsigned cell_flags = kf_parse_cell(kf_get_cell(cells, row),
                                            cells->dialect->decimal_separator, false, &number);
        all_flags |= cell_flags;
        if (cell_flags & KF_CELL_HAS_TEXT ||
            (!as_floats && cell_flags & (KF_CELL_HAS_FLOAT | KF_CELL_HAS_BIG_INTEGER)))
            continue;
        uint64_t expected = 0;
        if (cell_flags & KF_CELL_HAS_NUMBER)
            memcpy(&expected, as_floats ? (void *)&number.float64 : &number.integer,
                   sizeof expected);
        require(((const uint64_t *)column.values)[row] == expected);
        require(kf_is_null(column, row) == !(cell_flags & KF_CELL_HAS_NUMBER));
    }
    require((type_flags & decisive) == (all_flags & decisive));
}

static inline void check_index(const kf_row_reader *reader, kf_arena *arena)
{
    const kf_read_buffer *buffer = &reader->buffer;
    kf_structural_index indexes[2];
    for (int i = 0; i < 2; i++) {
        indexes[i] =
            (kf_structural_index){.ends = kf_arena_array(arena, buffer->size + KF_INDEX_SLACK, 4)};
        (i ? kf_index_text_scalar : kf_index_text)(&reader->dialect, buffer->text, buffer->position,
                                                   buffer->size, buffer->size, &indexes[i]);
    }
    require(indexes[0].count == indexes[1].count && indexes[0].newlines == indexes[1].newlines);
    require(indexes[0].features == indexes[1].features);
    require(memcmp(indexes[0].ends, indexes[1].ends, indexes[0].count * 4) == 0);
}

static inline void transcribe_rows(kf_arena *arena, const kf_dialect *dialect,
                                   const kf_csv_row_batch *rows, kf_buffer *transcript)
{
    kf_column *columns = kf_arena_array(arena, dialect->field_count, sizeof *columns);
    for (size_t i = 0; i < dialect->field_count; i++) {
        kf_cells cells;
        require(kf_get_column_cells(arena, dialect, rows, i, &cells) == KF_OK);
        check_numbers(arena, &cells, false);
        check_numbers(arena, &cells, true);
        require(kf_parse_strings(arena, &cells, &columns[i]) == KF_OK);
    }
    for (size_t i = 0; i < rows->count * dialect->field_count; i++) {
        kf_column column = columns[i % dialect->field_count];
        const kf_string *string = (const kf_string *)column.values + i / dialect->field_count;
        kf_string canonical = kf_string_of(kf_string_data(string), kf_string_size(string));
        require(string->words[0] == canonical.words[0] && string->words[1] == canonical.words[1]);
        kf_buffer_printf(arena->env, transcript,
                         "|%d,%zu:", kf_is_null(column, i / dialect->field_count),
                         kf_string_size(string));
        kf_buffer_append(arena->env, transcript, kf_string_data(string), kf_string_size(string));
    }
}

/* Records every cell and the status in `transcript`. Returns the number of rows. */
static inline size_t transcribe_file(kf_communicator *comm, const kf_text_file *file,
                                     const kf_dialect *dialect, bool use_reference_parser,
                                     kf_buffer *transcript)
{
    kf_arena arena = {.env = comm->env};
    kf_row_reader reader = {.buffer.comm = comm,
                            .accepts = use_reference_parser ? accept_all : nullptr};
    kf_csv_header header;
    kf_csv_row_batch rows = {.count = 1};
    size_t count = 0;
    kf_status status = kf_read_csv_header(&reader, file, dialect, &header);
    if (status == KF_OK && reader.error.status == KF_OK)
        check_index(&reader, &arena);
    while (status == KF_OK && rows.count > 0) {
        status = kf_read_next_rows(&reader, KF_END_OF_TEXT, use_reference_parser ? 1 : 9, &rows);
        if (status == KF_OK && rows.count > 0)
            transcribe_rows(&arena, &reader.dialect, &rows, transcript);
        count += status == KF_OK ? rows.count : 0;
        kf_arena_reset(&arena);
    }
    kf_buffer_printf(comm->env, transcript, "%d %d %zu %zu %s", status, reader.error.status,
                     (size_t)reader.skipped.bad_rows, (size_t)reader.skipped.empty_rows,
                     reader.error.status ? reader.error.cause : "");
    comm->env->error.status = KF_OK;
    kf_row_reader_free(&reader);
    kf_arena_free(&arena);
    return count;
}

/* `option_bits` selects the options. Returns the number of rows. */
static inline size_t check_scanners_agree(kf_env *env, unsigned option_bits, const void *text,
                                          size_t size)
{
    static const char *const delimiters[] = {nullptr, ",", ";", "whitespace"};
    kf_read_options options = {.format = option_bits >> 6 == 2 ? nullptr : "csv",
                               .escape = option_bits >> 6 == 1 ? "\\" : nullptr,
                               .missing_as_null = option_bits >> 6 == 2,
                               .delimiter = delimiters[option_bits & 3],
                               .quote = option_bits & 4 ? "none" : nullptr,
                               .comment = option_bits & 8 ? "#" : nullptr,
                               .no_header = (option_bits & 16) != 0,
                               .skip_bad_rows = (option_bits & 32) != 0};
    kf_communicator comm = {.env = env, .size = 1};
    kf_arena arena = {.env = env};
    kf_dialect dialect;
    char default_delimiter = option_bits >> 6 == 3 ? '\n' : '\0';
    require(kf_parse_dialect_options(&arena, default_delimiter, &options, &dialect) == KF_OK);
    int memory = memfd_create("text", 0);
    require(memory >= 0 && write(memory, text, size) == (ssize_t)size);
    kf_text_file file = {.path = kf_arena_printf(&arena, "/proc/self/fd/%d", memory), .size = size};

    kf_buffer fast = {}, reference = {};
    size_t rows = transcribe_file(&comm, &file, &dialect, false, &fast);
    transcribe_file(&comm, &file, &dialect, true, &reference);
    require(fast.size == reference.size && memcmp(fast.data, reference.data, fast.size) == 0);
    kf_buffer_free(env, &fast);
    kf_buffer_free(env, &reference);
    kf_arena_free(&arena);
    close(memory);
    return rows;
}

#endif
