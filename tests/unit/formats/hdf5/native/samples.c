#include "samples.h"

#include "base/name_list.h"
#include "comm/collective.h"
#include "data/compare.h"

#include <xxhash.h>

static kf_communicator subset;
static bool in_subset;

static kf_communicator *get_current_comm(void)
{
    return in_subset ? &subset : test_comm;
}

bool use_ranks(int count)
{
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank < count, test_rank, &group);
    kf_communicator_init(&subset, test_env, group);
    MPI_Comm_free(&group);
    in_subset = true;
    return test_rank < count;
}

void use_all_ranks(void)
{
    kf_communicator_destroy(&subset);
    in_subset = false;
    assert_internal_ok(kf_sync_error(test_comm));
}

void assert_failed_with(kf_status actual, kf_status expected, const char *substring)
{
    const char *message = test_env->error.message;
    ck_assert_msg(actual == expected && strstr(message, substring), "status %d: %s", actual,
                  message);
    kf_communicator_reset(get_current_comm());
}

const kf_schema *make_sample_schema(const sample *table)
{
    kf_name_value *names;
    size_t count;
    assert_internal_ok(kf_split_names(&test_execution->arena, table->fields, ':', &names, &count));
    kf_schema *schema = kf_schema_new(&test_execution->arena, count, 1);
    for (size_t i = 0; i < count; i++) {
        schema->fields[i].name = names[i].name;
        assert_internal_ok(kf_parse_type(test_env, names[i].value, &schema->fields[i].type));
    }
    return schema;
}

static kf_column make_column(kf_arena *arena, const sample *table, kf_type type, uint64_t salt,
                             uint64_t first, size_t count);

static void make_value(kf_arena *arena, const sample *table, kf_type type, uint64_t seed,
                       uint64_t row, void *value)
{
    if (type.depth > 0) {
        size_t count = seed % 5;
        *(kf_list *)value =
            (kf_list){make_column(arena, table, kf_get_item_type(type), seed, row, count), count};
    } else if (kf_is_text(type.kind)) {
        size_t size = seed % ((table->max_string_size ? table->max_string_size : 20) + 1);
        char *text = kf_arena_bytes(arena, size);
        for (size_t i = 0; i < size; i++) /* with NULs inside, but not at the end */
            text[i] = (char)((seed >> i % 57) % 120 + (i + 1 == size));
        *(kf_string *)value = kf_string_of(text, size);
    } else {
        for (size_t i = 0; i < kf_type_width(type); i++)
            ((uint8_t *)value)[i] = (uint8_t)(seed >> i % 57) & (type.kind == KF_BOOL ? 1 : 0xff);
    }
}

static kf_column make_column(kf_arena *arena, const sample *table, kf_type type, uint64_t salt,
                             uint64_t first, size_t count)
{
    size_t width = kf_type_width(type);
    bool all_null = kf_is_same_type(type, kf_make_scalar_type(KF_NULL));
    kf_column column = {kf_arena_zeroed(arena, count, width),
                        table->nulls_from || all_null ? kf_arena_zeroed(arena, count, 1) : nullptr};
    for (uint64_t i = 0, row = first; i < count; i++, row++) {
        uint64_t seed = XXH3_64bits_withSeed(&row, sizeof row, salt);
        if (column.nulls && (all_null || (row >= table->nulls_from && (seed >> 40) % 5 == 0)))
            column.nulls[i] = 1;
        else
            make_value(arena, table, type, seed, row, kf_get_value_pointer(column, width, i));
    }
    return column;
}

static uint64_t get_first_row(const sample *table, size_t partition)
{
    size_t partitions = 2 * (size_t)get_current_comm()->size;
    if (table->last_rank_only)
        return partition == partitions ? table->rows : 0;
    return kf_mul_div(table->rows, partition, partitions);
}

static kf_status push_partition(const sample *table, const kf_schema *schema, size_t partition,
                                kf_consumer *consumer)
{
    kf_arena arena = {.env = test_env};
    kf_status status = KF_OK;
    uint64_t end = get_first_row(table, partition + 1);
    for (uint64_t row = get_first_row(table, partition); row < end && status == KF_OK; row += 700) {
        kf_batch batch;
        assert_internal_ok(kf_batch_new(&arena, schema, KF_MIN(end - row, 700), partition, &batch));
        for (size_t i = 0; i < schema->count; i++)
            batch.columns[i] =
                make_column(&arena, table, schema->fields[i].type, i, row, batch.rows);
        status = kf_push_batch(consumer, &batch);
        kf_arena_reset(&arena);
    }
    kf_arena_free(&arena);
    return status;
}

kf_status write_sample(const sample *table, kf_output_spec output)
{
    kf_communicator *comm = get_current_comm();
    const kf_schema *schema = make_sample_schema(table);
    size_t partition = 2 * (size_t)comm->rank;
    uint64_t rows = get_first_row(table, partition + 2) - get_first_row(table, partition);
    kf_stream_properties properties = {.partitions = 2 * (size_t)comm->size,
                                       .partitioning = table->partitioning,
                                       .local_rows = table->unknown_rows ? KF_UNKNOWN_ROWS : rows};
    output.options.compress = table->compress;
    output.options.hints = table->hints;
    kf_sink *sink = nullptr;
    if (kf_check_output_spec(comm, &output, schema) == KF_OK &&
        kf_open_sink(comm, &output, schema, properties, &sink) == KF_OK &&
        push_partition(table, schema, partition, &sink->consumer) == KF_OK &&
        push_partition(table, schema, partition + 1, &sink->consumer) == KF_OK)
        sink->finish(sink);
    kf_status status = kf_sync_error(comm);
    if (sink)
        sink->close(sink);
    MPI_Barrier(comm->mpi_comm);
    return status;
}

kf_status open_stored(const char *path, const kf_read_options *options, kf_source **source)
{
    kf_open_native_source(get_current_comm(), (kf_input_files){&(kf_input_file){.path = path}, 1},
                          options ? options : &(kf_read_options){}, source);
    kf_status status = kf_sync_error(get_current_comm());
    if (status != KF_OK && *source)
        (*source)->ops->close(*source);
    return status;
}

typedef struct comparison_state {
    kf_consumer consumer;
    const sample *table;
    const kf_schema *written;
    uint64_t row;
    size_t partition, end_partition;
} comparison_state;

/* Numbers must be bit-identical, and a null must be all zeros. */
static bool values_are_identical(kf_type type, kf_column actual, kf_column expected, size_t row)
{
    size_t width = kf_type_width(type);
    if (kf_compare_values(type, actual, row, expected, row) != 0)
        return false;
    return (kf_is_varlen(type) && !kf_is_null(expected, row)) ||
           memcmp(kf_get_value_pointer(actual, width, row),
                  kf_get_value_pointer(expected, width, row), width) == 0;
}

static kf_status compare_batch(kf_consumer *consumer, const kf_batch *batch)
{
    comparison_state *state = KF_CONTAINER_OF(consumer, comparison_state, consumer);
    kf_arena arena = {.env = test_env};
    ck_assert(batch->partition >= state->partition && batch->partition < state->end_partition);
    state->partition = batch->partition;
    for (size_t i = 0; i < batch->schema->count; i++) {
        kf_field field = batch->schema->fields[i];
        size_t source_column =
            i < state->written->count && !strcmp(field.name, state->written->fields[i].name)
                ? i
                : kf_get_field_index(state->written, field.name);
        if (source_column == SIZE_MAX ||
            !kf_is_same_type(field.type, state->written->fields[source_column].type))
            ck_abort_msg("field \"%s\" was not written so", field.name);
        kf_column expected =
            make_column(&arena, state->table, field.type, source_column, state->row, batch->rows);
        for (size_t row = 0; row < batch->rows; row++)
            if (!values_are_identical(field.type, batch->columns[i], expected, row))
                ck_abort_msg("\"%s\" differs in row %zu", field.name, (size_t)state->row + row);
    }
    state->row += batch->rows;
    kf_arena_free(&arena);
    return KF_OK;
}

kf_status read_sample(const sample *table, const char *path, const kf_read_options *options)
{
    kf_communicator *comm = get_current_comm();
    kf_source *source;
    KF_TRY(open_stored(path, options, &source));
    kf_stream_properties properties = source->properties;
    uint64_t first = properties.local_rows, total = properties.local_rows;
    assert_internal_ok(kf_exscan_sum(comm, &first, 1));
    assert_internal_ok(kf_allreduce_sum(comm, &total, 1));
    ck_assert_uint_eq(total, table->rows);
    comparison_state state = {{.env = test_env, .push = compare_batch},
                              table,
                              make_sample_schema(table),
                              first,
                              kf_get_first_partition(comm, comm->rank, properties.partitions),
                              kf_get_first_partition(comm, comm->rank + 1, properties.partitions)};
    ck_assert((options && options->columns) || source->schema.count == state.written->count);
    if (source->ops->scan(source, &source->schema, &state.consumer) == KF_OK)
        ck_assert_uint_eq(state.row, first + properties.local_rows);
    source->ops->close(source);
    return kf_sync_error(comm);
}
