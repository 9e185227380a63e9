/* A file contains HDF5's superblock, the arrays, the segment table, and then HDF5's metadata. Every
 * rank computes the same addresses from globally reduced sizes.
 *
 * An array's address depends on the sizes of those before it. When the row count is known in
 * advance, fixed-width fields come first and are written as they arrive, so that one rank computes
 * while another writes. Everything else is buffered until the end. */
#include "formats/hdf5/native/writer/file_writer.h"

#include "comm/collective.h"

#include <inttypes.h>

constexpr int MIN_SEGMENT_BYTES = 1024;

static size_t count_arrays(const kf_file_writer *writer)
{
    return writer->levels.count * KF_ARRAY_ROLE_COUNT;
}

static kf_array_writer *get_array_writer(const kf_file_writer *writer, size_t array_index)
{
    return &writer->writers[array_index / KF_ARRAY_ROLE_COUNT]
                .arrays[array_index % KF_ARRAY_ROLE_COUNT];
}

static size_t choose_segment_bytes(const kf_env *env, size_t levels)
{
    size_t quota = kf_get_quota(env, KF_QUOTA_NATIVE_SEGMENTS) / KF_MAX(levels, 1);
    size_t bytes = KF_MAX_SEGMENT_BYTES;
    while (bytes > quota && bytes > MIN_SEGMENT_BYTES)
        bytes /= 2;
    return bytes;
}

static void allocate_array(kf_file_writer *writer, kf_array *array)
{
    array->address = writer->end_address;
    writer->end_address += array->count * kf_get_array_width(array);
}

static kf_status allocate_fixed_width_arrays(kf_file_writer *writer, const kf_schema *schema)
{
    uint64_t first = writer->expected_rows, total = writer->expected_rows;
    KF_TRY(kf_exscan_sum(writer->context.comm, &first, 1));
    KF_TRY(kf_allreduce_sum(writer->context.comm, &total, 1));
    for (size_t i = 0; i < schema->count; i++) {
        if (kf_is_varlen(schema->fields[i].type))
            continue;
        kf_array_writer *values =
            &writer->writers[writer->levels.field_starts[i]].arrays[KF_VALUES];
        values->array->count = total;
        allocate_array(writer, values->array);
        kf_array_set_position(values, first);
    }
    kf_shared_file_reserve(writer->context.file, writer->end_address);
    return KF_OK;
}

kf_status kf_file_writer_init(kf_file_writer *writer, kf_communicator *comm, kf_shared_file *file,
                              const kf_schema *schema, bool compress, uint64_t rows)
{
    *writer = (kf_file_writer){.arena = {.env = comm->env},
                               .context = {.comm = comm, .file = file},
                               .end_address = KF_SUPERBLOCK_BYTES,
                               .expected_rows = rows};
    kf_levels *levels = &writer->levels;
    KF_TRY(kf_compute_layout(&writer->arena, schema, levels));
    writer->context.segment_bytes = choose_segment_bytes(comm->env, levels->count);
    writer->writers = kf_arena_array(&writer->arena, levels->count, sizeof *writer->writers);
    if (!writer->writers)
        return KF_ENOMEM;
    for (size_t i = 0; i < levels->count; i++)
        kf_column_writer_init(&writer->writers[i], &writer->context, &levels->items[i], i);
    KF_TRY(kf_column_groups_init(&writer->groups, &writer->arena, comm, schema));
    if (compress)
        return kf_write_context_enable_compression(&writer->context);
    return rows == KF_UNKNOWN_ROWS || writer->groups.count
               ? KF_OK
               : allocate_fixed_width_arrays(writer, schema);
}

void kf_file_writer_free(kf_file_writer *writer)
{
    if (!writer->arena.env)
        return;
    for (size_t i = 0; writer->writers && i < writer->levels.count; i++)
        kf_column_writer_free(&writer->writers[i]);
    kf_write_context_free(&writer->context);
    kf_arena_free(&writer->arena);
    *writer = (kf_file_writer){};
}

kf_status kf_file_writer_append(kf_file_writer *writer, const kf_batch *batch)
{
    writer->rows += batch->rows;
    for (size_t i = 0; i < batch->schema->count; i++)
        if (writer->groups.count == 0 || batch->schema->fields[i].type.depth > 0)
            KF_TRY(kf_column_writer_append(&writer->writers[writer->levels.field_starts[i]],
                                           batch->columns[i], batch->rows));
    return writer->groups.count ? kf_column_groups_add(&writer->groups, batch) : KF_OK;
}

uint64_t kf_file_writer_estimate_bytes(const kf_file_writer *writer)
{
    uint64_t bytes = kf_column_groups_get_bytes(&writer->groups);
    for (size_t i = 0; i < writer->levels.count; i++) {
        kf_type type = writer->levels.items[i].type;
        kf_column_totals totals = writer->writers[i].totals;
        bool long_strings = type.depth == 0 && totals.items > totals.values * KF_SHORT_STRING;
        bytes += totals.values * kf_type_width(type) + (long_strings ? totals.items : 0);
    }
    return bytes;
}

#define WORDS(array, count) (uint64_t *)(array), (count) * (sizeof *(array) / sizeof(uint64_t))

/* Collective. Writes the levels [first, end). */
static kf_status write_levels(kf_file_writer *writer, size_t first, size_t end)
{
    kf_communicator *comm = writer->context.comm;
    size_t count = end - first;
    kf_column_totals *prefix = kf_arena_array(&writer->arena, count, sizeof *prefix);
    kf_column_totals *totals = kf_arena_array(&writer->arena, count, sizeof *totals);
    kf_column_maxima *maxima = kf_arena_array(&writer->arena, count, sizeof *maxima);
    if (!prefix || !totals || !maxima)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        prefix[i] = totals[i] = writer->writers[first + i].totals;
        maxima[i] = writer->writers[first + i].maxima;
    }
    KF_TRY(kf_exscan_sum(comm, WORDS(prefix, count)));
    KF_TRY(kf_allreduce_sum(comm, WORDS(totals, count)));
    KF_TRY(kf_allreduce_max(comm, WORDS(maxima, count)));

    for (size_t i = 0; i < count; i++)
        kf_resolve_level_layout(&writer->levels.items[first + i], totals[i], maxima[i]);
    for (size_t i = first * KF_ARRAY_ROLE_COUNT;
         i < end * KF_ARRAY_ROLE_COUNT && !writer->context.compressor; i++) {
        kf_array *array = get_array_writer(writer, i)->array;
        if (array->is_stored && !array->address)
            allocate_array(writer, array);
    }
    kf_shared_file_reserve(writer->context.file, writer->end_address);
    for (size_t i = 0; i < count; i++)
        KF_TRY(kf_column_writer_finish(&writer->writers[first + i], prefix[i]));
    return KF_OK;
}

static kf_status write_arrays(kf_file_writer *writer)
{
    const kf_levels *levels = &writer->levels;
    const kf_column_groups *groups = &writer->groups;
    if (groups->count == 0)
        return write_levels(writer, 0, levels->count);
    for (size_t i = 0; i < groups->count; i++) {
        kf_column_group *group = &groups->all[i];
        size_t end =
            i + 1 < groups->count ? levels->field_starts[group[1].first_field] : levels->count;
        KF_TRY(kf_column_group_release(group, levels, writer->writers));
        KF_TRY(write_levels(writer, levels->field_starts[group->first_field], end));
    }
    return KF_OK;
}

typedef struct file_cursor {
    kf_shared_file *file;
    uint64_t address;
} file_cursor;

static kf_status write_compressed(void *state, char *data, size_t size)
{
    file_cursor *cursor = state;
    cursor->address += size;
    return kf_shared_file_write(cursor->file, cursor->address - size, data, size);
}

/* Chunks are stored by rank, in the order of creation. Their list is gathered to rank 0. */
static kf_status write_chunks(kf_file_writer *writer, kf_buffer *all_chunks)
{
    kf_write_context *context = &writer->context;
    uint64_t prefix = context->compressed.size, total = prefix;
    KF_TRY(kf_exscan_sum(context->comm, &prefix, 1));
    KF_TRY(kf_allreduce_sum(context->comm, &total, 1));
    file_cursor cursor = {context->file, writer->end_address + prefix};
    kf_chunk *chunks = (kf_chunk *)context->chunks.data;
    for (size_t i = 0; i < context->chunks.size / sizeof *chunks; i++)
        chunks[i].address += cursor.address;
    writer->end_address += total;
    KF_TRY(kf_spool_visit(&context->compressed, true, write_compressed, &cursor));
    return kf_gather_to_root(context->comm, chunks, context->chunks.size, all_chunks, nullptr);
}

static kf_status write_segment_table(kf_file_writer *writer, kf_manifest *manifest)
{
    kf_communicator *comm = writer->context.comm;
    size_t count = count_arrays(writer);
    uint64_t *prefix = kf_arena_array(&writer->arena, count, sizeof *prefix);
    uint64_t *totals = kf_arena_array(&writer->arena, count, sizeof *totals);
    if (!prefix || !totals)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++)
        prefix[i] = totals[i] = get_array_writer(writer, i)->segments.size / sizeof(kf_segment);
    KF_TRY(kf_exscan_sum(comm, prefix, count));
    KF_TRY(kf_allreduce_sum(comm, totals, count));

    manifest->segments = manifest->digest = 0;
    for (size_t i = 0; i < count; i++) {
        kf_array *array = get_array_writer(writer, i)->array;
        const kf_buffer *local = &get_array_writer(writer, i)->segments;
        array->first_segment = manifest->segments;
        array->segment_count = totals[i];
        manifest->segments += totals[i];
        uint64_t first = array->first_segment + prefix[i];
        for (size_t j = 0; j < local->size / sizeof(kf_segment); j++)
            manifest->digest += ((kf_segment *)local->data)[j].checksum * (2 * (first + j) + 1);
        if (local->size > 0)
            KF_TRY(kf_shared_file_write(writer->context.file,
                                        writer->end_address + first * sizeof(kf_segment),
                                        local->data, local->size));
    }
    return kf_allreduce_sum(comm, &manifest->digest, 1);
}

static kf_status finish_file(kf_file_writer *writer, kf_manifest *manifest, kf_buffer *chunks)
{
    kf_write_context *context = &writer->context;
    if (writer->expected_rows != KF_UNKNOWN_ROWS && writer->rows != writer->expected_rows)
        return kf_fail(writer->arena.env, KF_EDATA,
                       "cannot write %s: a rank announced %" PRIu64 " records and gave %" PRIu64,
                       context->file->name, writer->expected_rows, writer->rows);
    KF_TRY(write_arrays(writer));
    if (context->compressor)
        KF_TRY(write_chunks(writer, chunks));
    KF_TRY(write_segment_table(writer, manifest));
    if (context->comm->rank > 0)
        return KF_OK;
    manifest->levels = writer->levels;
    kf_metadata_spec spec = {.manifest = manifest,
                             .table_address = writer->end_address,
                             .chunk_bytes = context->compressor ? context->segment_bytes : 0,
                             .chunks = (kf_chunk *)chunks->data,
                             .chunk_count = chunks->size / sizeof(kf_chunk)};
    return kf_write_hdf5_metadata(context->file, &spec);
}

kf_status kf_file_writer_finish(kf_file_writer *writer, kf_manifest *manifest)
{
    kf_buffer chunks = {};
    kf_status status = finish_file(writer, manifest, &chunks);
    kf_buffer_free(writer->arena.env, &chunks);
    return status;
}
