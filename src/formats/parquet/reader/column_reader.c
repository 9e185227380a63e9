/* Values that need no conversion are decoded directly into their block. A dictionary of byte arrays
 * is converted and validated once, and then gathered. */
#include "formats/parquet/reader/column_reader.h"

#include "base/buffer.h"
#include "data/cast.h"
#include "data/varlen.h"
#include "formats/parquet/reader/list_assembly.h"

/* The levels of a list column are read in runs of this many. */
constexpr int LIST_RUN_LEVELS = 1024;

struct kf_parquet_column_reader {
    kf_parquet_file *file;
    kf_parquet_column_request request;
    kf_parquet_conversion conversion;
    kf_parquet_chunk_reader *chunk;
    kf_arena *arena; /* the reader's own */
    kf_arena block_arena;
    void *dictionary; /* converted; or nullptr */
    /* For lists: levels and converted values that have been read but are not yet in a block. */
    kf_buffer definitions, repetitions, values;
    kf_arena alternate_arena; /* takes turns with block_arena, so that pending strings can move */
};

/* The type of the assembled values, before they are cast to `requested`. */
static kf_type get_assembled_type(const kf_parquet_column *column, kf_type requested)
{
    kf_type type = column->type;
    type.kind = kf_choose_converted_kind(column, requested.kind);
    if (requested.length > 0 && type.length == 0 && type.depth == requested.depth + 1 &&
        kf_is_number(type.kind)) {
        type.length = requested.length;
        type.depth--;
    }
    return type;
}

bool kf_can_read_parquet_column(const kf_parquet_column *column, kf_type type)
{
    return type.depth <= KF_MAX_LIST_DEPTH && column->type.depth <= KF_MAX_LIST_DEPTH + 1 &&
           kf_are_types_compatible(get_assembled_type(column, type), type);
}

static void close_reader(void *object)
{
    kf_parquet_column_reader *self = object;
    kf_env *env = self->block_arena.env;
    self->file->library.module->close_chunk(self->chunk);
    kf_arena_free(&self->block_arena);
    kf_arena_free(&self->alternate_arena);
    kf_buffer_free(env, &self->definitions);
    kf_buffer_free(env, &self->repetitions);
    kf_buffer_free(env, &self->values);
}

kf_status kf_open_parquet_column(kf_arena *arena, kf_parquet_file *file,
                                 kf_parquet_column_request request,
                                 kf_parquet_column_reader **reader)
{
    kf_parquet_column_reader *self = *reader = kf_arena_array(arena, 1, sizeof *self);
    if (!self)
        return KF_ENOMEM;
    const kf_parquet_column *column = &file->metadata.columns[request.column];
    kf_type value_type = {kf_choose_converted_kind(column, request.type.kind), column->type.length};
    *self = (kf_parquet_column_reader){
        .file = file,
        .request = request,
        .conversion = {file, column, value_type, .may_round = request.has_explicit_type},
        .arena = arena,
        .block_arena.env = arena->env,
        .alternate_arena.env = arena->env};
    KF_TRY(kf_arena_defer(arena, close_reader, self));
    file->library.column_name = column->name;
    return kf_get_parquet_status(&file->library,
                                 file->library.module->open_chunk(file->reader, request.row_group,
                                                                  request.column, &self->chunk));
}

static kf_status gather_from_dictionary(kf_parquet_column_reader *self, const kf_parquet_run *run,
                                        void *converted)
{
    size_t width = kf_type_width(self->conversion.type);
    if (!self->dictionary) {
        self->dictionary = kf_arena_array(self->arena, run->dictionary_size, width);
        if (!self->dictionary)
            return KF_ENOMEM;
        KF_TRY(kf_convert_parquet_values(self->arena, &self->conversion, run->dictionary,
                                         run->dictionary_size, self->dictionary));
    }
    const uint32_t *indices = run->values;
    uint32_t max_index = 0;
    for (size_t i = 0; i < run->value_count; i++)
        max_index = KF_MAX(max_index, indices[i]);
    if (run->value_count > 0 && max_index >= run->dictionary_size)
        return kf_fail_parquet_column(self->file, self->conversion.column,
                                      "is corrupt: an index is outside its dictionary");
    kf_gather_values(converted, self->dictionary, indices, run->value_count, width);
    return KF_OK;
}

/* As the module's read_run(), for at most KF_BATCH_ROWS levels, but gives converted values. */
static kf_status read_converted_run(kf_parquet_column_reader *self, kf_parquet_run *run)
{
    kf_parquet_library *library = &self->file->library;
    kf_parquet_bytes physical[KF_BATCH_ROWS];
    void *converted = run->values;
    bool is_identity = kf_is_identity_conversion(&self->conversion);
    run->values = is_identity ? converted : physical;
    library->column_name = self->conversion.column->name;
    kf_status status = kf_get_parquet_status(library, library->module->read_run(self->chunk, run));
    if (status == KF_OK && !is_identity)
        status = run->dictionary ? gather_from_dictionary(self, run, converted)
                                 : kf_convert_parquet_values(&self->block_arena, &self->conversion,
                                                             physical, run->value_count, converted);
    run->values = converted;
    return status;
}

static kf_status fail_row_count(const kf_parquet_column_reader *self, const char *comparison)
{
    return kf_fail_parquet_column(self->file, self->conversion.column,
                                  "is corrupt: it has %s rows than row group %zu", comparison,
                                  self->request.row_group);
}

static kf_status read_flat_block(kf_parquet_column_reader *self, size_t *row_count,
                                 kf_column *block)
{
    kf_type type = self->conversion.type;
    kf_arena_reset(&self->block_arena);
    KF_TRY(kf_column_new(&self->block_arena, type, *row_count, false, block));
    int16_t definitions[KF_BATCH_ROWS];
    size_t count = 0;
    do {
        kf_parquet_run run = {.definitions = definitions,
                              .values = kf_get_value_pointer(*block, kf_type_width(type), count),
                              .level_count = *row_count - count};
        KF_TRY(read_converted_run(self, &run));
        if (run.level_count == 0)
            return fail_row_count(self, "fewer");
        if (run.value_count != run.level_count) {
            if (!block->nulls &&
                !(block->nulls = kf_arena_zeroed(&self->block_arena, *row_count, 1)))
                return KF_ENOMEM;
            KF_TRY(kf_insert_nulls(&self->conversion, &run, block->nulls + count));
        }
        count += run.level_count;
    } while (count < *row_count && !kf_is_varlen(type));
    *row_count = count;
    return KF_OK;
}

static kf_parquet_run get_pending_run(const kf_parquet_column_reader *self)
{
    return (kf_parquet_run){.definitions = (int16_t *)self->definitions.data,
                            .repetitions = (int16_t *)self->repetitions.data,
                            .values = self->values.data,
                            .level_count = self->definitions.size / sizeof(int16_t),
                            .value_count =
                                self->values.size / kf_type_width(self->conversion.type)};
}

/* Copies the strings, since a row may span pages. */
static kf_status append_pending_run(kf_parquet_column_reader *self, bool *is_at_end)
{
    kf_env *env = self->block_arena.env;
    kf_type type = self->conversion.type;
    KF_TRY(kf_buffer_reserve(env, &self->definitions, LIST_RUN_LEVELS * sizeof(int16_t)));
    KF_TRY(kf_buffer_reserve(env, &self->repetitions, LIST_RUN_LEVELS * sizeof(int16_t)));
    KF_TRY(kf_buffer_reserve(env, &self->values, LIST_RUN_LEVELS * kf_type_width(type)));
    kf_parquet_run run = {
        .definitions = (int16_t *)(self->definitions.data + self->definitions.size),
        .repetitions = (int16_t *)(self->repetitions.data + self->repetitions.size),
        .values = self->values.data + self->values.size,
        .level_count = LIST_RUN_LEVELS};
    KF_TRY(read_converted_run(self, &run));
    self->definitions.size += run.level_count * sizeof(int16_t);
    self->repetitions.size += run.level_count * sizeof(int16_t);
    self->values.size += run.value_count * kf_type_width(type);
    *is_at_end = run.level_count == 0;
    return kf_varlen_copy_to_arena(&self->block_arena, type, run.values, run.value_count);
}

/* Reads until up to *row_count whole rows are pending, and counts them and their levels. */
static kf_status buffer_list_rows(kf_parquet_column_reader *self, size_t *row_count,
                                  size_t *level_count)
{
    kf_env *env = self->block_arena.env;
    size_t count = 0, level = 1;
    for (bool is_at_end = false;;) {
        kf_parquet_run pending = get_pending_run(self);
        for (; level < pending.level_count && count < *row_count; level++) {
            if (pending.repetitions[level] == 0) {
                count++;
                *level_count = level;
            }
        }
        size_t bytes = self->values.size + 2 * self->definitions.size + self->block_arena.bytes;
        if (count == *row_count || (count > 0 && bytes > self->request.max_block_bytes))
            break;
        if (count == 0 && bytes > kf_get_max_record_size(env) &&
            pending.level_count > LIST_RUN_LEVELS)
            return kf_fail(
                env, KF_ENOMEM,
                "%s: a list in the column \"%s\" exceeds the %zu bytes that a record may "
                "have; raise \a--memory\a, or leave it out with \a--columns\a",
                self->file->library.path, self->conversion.column->name,
                kf_get_max_record_size(env));
        KF_TRY(append_pending_run(self, &is_at_end));
        if (is_at_end) {
            count += pending.level_count > 0;
            *level_count = pending.level_count;
            break;
        }
    }
    *row_count = count;
    return count > 0 ? KF_OK : fail_row_count(self, "fewer");
}

static void remove_prefix(kf_buffer *buffer, size_t size)
{
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}

static kf_status read_list_block(kf_parquet_column_reader *self, size_t *row_count,
                                 kf_column *block)
{
    kf_type type = self->conversion.type;
    kf_arena previous_arena = self->block_arena;
    self->block_arena = self->alternate_arena;
    self->alternate_arena = previous_arena;
    kf_parquet_run run = get_pending_run(self);
    KF_TRY(kf_varlen_copy_to_arena(&self->block_arena, type, run.values, run.value_count));
    kf_arena_free(&self->alternate_arena);

    size_t level_count = 0, value_count = 0;
    KF_TRY(buffer_list_rows(self, row_count, &level_count));
    run = get_pending_run(self);
    for (size_t i = 0; i < level_count; i++)
        value_count += run.definitions[i] == self->conversion.column->max_definition;
    run.level_count = level_count;
    run.value_count = KF_MIN(value_count, run.value_count);
    KF_TRY(kf_assemble_lists(&self->block_arena, &self->conversion, &run, block));
    remove_prefix(&self->definitions, level_count * sizeof(int16_t));
    remove_prefix(&self->repetitions, level_count * sizeof(int16_t));
    remove_prefix(&self->values, run.value_count * kf_type_width(type));
    return KF_OK;
}

kf_status kf_read_parquet_block(kf_parquet_column_reader *reader, size_t *row_count,
                                kf_column *block)
{
    const kf_parquet_column *column = reader->conversion.column;
    kf_arena *arena = &reader->block_arena;
    KF_TRY(column->type.depth > 0 ? read_list_block(reader, row_count, block)
                                  : read_flat_block(reader, row_count, block));
    kf_type requested = reader->request.type;
    kf_field field = {.name = column->name, .type = get_assembled_type(column, requested)};
    if (field.type.depth < column->type.depth)
        KF_TRY(
            kf_convert_lists_to_arrays(arena, &reader->conversion, field.type, *row_count, block));
    if (kf_is_same_type(field.type, requested))
        return KF_OK;
    uint8_t inexact[KF_BATCH_ROWS] = {};
    KF_TRY(kf_cast_column(arena, &field, *block, *row_count, requested, block, inexact));
    if (memchr(inexact, 1, *row_count))
        return kf_fail_parquet_column(reader->file, column,
                                      "(%s) has a value that %s cannot represent exactly",
                                      kf_type_name(field.type).text, kf_type_name(requested).text);
    return KF_OK;
}

kf_status kf_check_parquet_column_end(kf_parquet_column_reader *reader)
{
    int16_t definition, repetition;
    kf_string value;
    kf_parquet_run run = {&definition, &repetition, &value, .level_count = 1};
    KF_TRY(read_converted_run(reader, &run));
    return run.level_count + reader->definitions.size > 0 ? fail_row_count(reader, "more") : KF_OK;
}
