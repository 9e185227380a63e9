#include "shuffle/writer.h"

#include "data/varlen.h"
#include "storage/serialized_batch.h"

typedef struct kf_staging_page {
    uint32_t rows, heap_bytes;
} staging_page;

kf_status kf_shuffle_writer_init(kf_shuffle_writer *writer, kf_env *env, size_t buckets,
                                 size_t staging_bytes)
{
    size_t store_count = kf_get_quota(env, KF_QUOTA_BUCKET_STORES) / KF_BYTES_PER_BUCKET_STORE;
    size_t buckets_per_store = (buckets + store_count - 1) / store_count;
    *writer = (kf_shuffle_writer){
        .env = env,
        .buckets = buckets,
        .staging_bytes = staging_bytes,
        .rows = kf_alloc_zeroed(env, buckets, sizeof *writer->rows),
        .bytes = kf_alloc_zeroed(env, buckets, sizeof *writer->bytes),
        .decoded_bytes = kf_alloc_zeroed(env, buckets, sizeof *writer->decoded_bytes),
        .stores = kf_alloc_zeroed(env, store_count, sizeof *writer->stores),
        .buckets_per_store = buckets_per_store,
        .staging.env = env,
    };
    if (!writer->rows || !writer->bytes || !writer->decoded_bytes || !writer->stores)
        return KF_ENOMEM;
    for (size_t first = 0; first < buckets; first += buckets_per_store)
        KF_TRY(kf_bucket_store_init(&writer->stores[writer->store_count++], env,
                                    KF_MIN(buckets_per_store, buckets - first)));
    return KF_OK;
}

void kf_shuffle_writer_free(kf_shuffle_writer *writer)
{
    kf_arena_free(&writer->staging);
    for (size_t i = 0; i < writer->store_count; i++)
        kf_bucket_store_free(&writer->stores[i]);
    kf_free(writer->env, writer->stores);
    kf_free(writer->env, writer->rows);
    kf_free(writer->env, writer->bytes);
    kf_free(writer->env, writer->decoded_bytes);
    *writer = (kf_shuffle_writer){};
}

static kf_status store_batch(kf_shuffle_writer *writer, size_t bucket, const kf_batch *from,
                             size_t first, size_t rows, size_t varlen_bytes)
{
    kf_batch batch = kf_batch_slice(from, first, rows, writer->slice);
    for (kf_column *column = batch.columns; column < batch.columns + from->schema->count; column++)
        if (column->nulls && !memchr(column->nulls, 1, rows))
            column->nulls = nullptr;
    size_t decoded_size = kf_get_serialized_size(&batch, varlen_bytes);
    size_t size = decoded_size - kf_find_packable_columns(&batch, writer->is_packed);
    char *to;
    KF_TRY(kf_bucket_store_add(&writer->stores[bucket / writer->buckets_per_store],
                               bucket % writer->buckets_per_store, size, &to));
    kf_serialize_batch(to, &batch, writer->is_packed, size, writer->schema_index);
    writer->rows[bucket] += rows;
    writer->bytes[bucket] += size;
    writer->decoded_bytes[bucket] += decoded_size;
    return KF_OK;
}

static kf_status flush_page(kf_shuffle_writer *writer, size_t bucket)
{
    staging_page page = writer->pages[bucket];
    writer->pages[bucket] = (staging_page){};
    return page.rows ? store_batch(writer, bucket, &writer->staged, bucket * writer->page_rows,
                                   page.rows, page.heap_bytes)
                     : KF_OK;
}

kf_status kf_shuffle_writer_seal(kf_shuffle_writer *writer)
{
    for (size_t bucket = 0; writer->pages && bucket < writer->buckets; bucket++)
        KF_TRY(flush_page(writer, bucket));
    kf_arena_free(&writer->staging);
    writer->pages = nullptr;
    return KF_OK;
}

/* Pages are divided between columns and varlen data in the same proportion as `batch`. */
static kf_status begin_staging(kf_shuffle_writer *writer, size_t schema_index,
                               const kf_batch *batch, size_t varlen_bytes)
{
    KF_TRY(kf_shuffle_writer_seal(writer));
    const kf_schema *schema = batch->schema;
    kf_arena *arena = &writer->staging;
    size_t page_bytes = KF_MIN(writer->staging_bytes / writer->buckets, 64 << 10);
    size_t heap_per_row = varlen_bytes ? varlen_bytes / batch->rows * 9 / 8 + 4 : 0;
    size_t rows =
        KF_MIN(page_bytes / KF_MAX(kf_get_row_width(schema) + heap_per_row, 1), KF_BATCH_ROWS);
    /* An odd number of cache lines, to avoid conflict misses between the pages. */
    writer->page_rows = rows >= 24 ? ((rows - 8) & ~(size_t)15) + 8 : KF_MAX(rows, 1);
    writer->page_heap_bytes = KF_MIN(heap_per_row * writer->page_rows, page_bytes) & ~(size_t)15;
    writer->heap_per_row = heap_per_row;
    writer->schema_index = schema_index;
    KF_TRY(kf_batch_new(arena, schema, writer->buckets * writer->page_rows, 0, &writer->staged));
    for (size_t i = 0; i < schema->count; i++)
        KF_TRY(kf_column_new(arena, schema->fields[i].type, writer->staged.rows, false,
                             &writer->staged.columns[i]));
    writer->slice = kf_arena_array(arena, schema->count, sizeof *writer->slice);
    writer->is_packed = kf_arena_array(arena, schema->count, sizeof *writer->is_packed);
    writer->heap = kf_arena_array(arena, writer->buckets, writer->page_heap_bytes);
    if (writer->slice && writer->is_packed && writer->heap)
        writer->pages = kf_arena_zeroed(arena, writer->buckets, sizeof *writer->pages);
    return writer->pages ? KF_OK : KF_ENOMEM;
}

/* The state of scattering one batch into the pages. */
typedef struct scatter_state {
    const kf_batch *batch;
    const uint32_t *buckets;
    bool has_varlen;
    uint64_t varlen_sizes[KF_BATCH_ROWS]; /* for each record */
    uint32_t slots[KF_BATCH_ROWS];
    char *heap_pointers[KF_BATCH_ROWS];
} scatter_state;

static size_t measure_varlen(scatter_state *state)
{
    const kf_batch *batch = state->batch;
    size_t total = kf_get_batch_varlen_size(batch);
    state->has_varlen = total > 0;
    if (state->has_varlen)
        memset(state->varlen_sizes, 0, batch->rows * sizeof *state->varlen_sizes);
    for (size_t field = 0; state->has_varlen && field < batch->schema->count; field++) {
        kf_type type = batch->schema->fields[field].type;
        const void *values = batch->columns[field].values;
        if (type.depth)
            for (size_t i = 0; i < batch->rows; i++)
                state->varlen_sizes[i] += kf_get_varlen_size(type, (const kf_list *)values + i, 1);
        else if (kf_is_text(type.kind))
            for (size_t i = 0; i < batch->rows; i++)
                state->varlen_sizes[i] += kf_get_string_varlen_size((const kf_string *)values + i);
    }
    return total;
}

/* Assigns page slots to records starting at `row`. Returns the first record whose page is full. */
KF_ALWAYS_INLINE size_t assign_slots(kf_shuffle_writer *writer, scatter_state *restrict state,
                                     size_t row, bool has_varlen)
{
    staging_page *restrict pages = writer->pages;
    const uint32_t *buckets = state->buckets;
    uint32_t page_rows = (uint32_t)writer->page_rows;
    size_t page_heap_bytes = writer->page_heap_bytes;
    for (size_t end = state->batch->rows; row < end; row++) {
        staging_page *page = &pages[buckets[row]];
        if (page->rows == page_rows ||
            (has_varlen && page->heap_bytes + state->varlen_sizes[row] > page_heap_bytes))
            break;
        state->slots[row] = buckets[row] * page_rows + page->rows++;
        if (has_varlen) {
            state->heap_pointers[row] =
                writer->heap + buckets[row] * page_heap_bytes + page->heap_bytes;
            page->heap_bytes += (uint32_t)state->varlen_sizes[row];
            __builtin_prefetch(state->heap_pointers[row] + state->varlen_sizes[row], 1);
        }
    }
    return row;
}

KF_ALWAYS_INLINE void scatter_values(char *restrict to, const char *restrict from,
                                     const uint32_t *slots, size_t count, size_t width)
{
    /* Prefetch the cache line that each page will write next. */
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(to + slots[i] * width + KF_PADDING / 2, 1);
        memcpy(to + slots[i] * width, from + i * width, width);
    }
}

static void stage_varlen(scatter_state *state, kf_type type, const void *from, void *to,
                         size_t first, size_t end)
{
    if (type.depth) {
        for (size_t row = first; row < end; row++) {
            kf_varlen_pack(type, (const kf_list *)from + row, 1, state->heap_pointers[row]);
            state->heap_pointers[row] = kf_varlen_relocate(type, (kf_list *)to + state->slots[row],
                                                           1, state->heap_pointers[row]);
        }
        return;
    }
    uint16_t rows[KF_BATCH_ROWS];
    size_t long_count = kf_find_long_strings((const kf_string *)from + first, end - first, rows);
    for (size_t i = 0; i < long_count; i++) {
        size_t row = first + rows[i];
        const kf_string *string = (const kf_string *)from + row;
        size_t size = kf_get_string_varlen_size(string);
        kf_copy_long_string(state->heap_pointers[row], string->borrowed, size);
        ((kf_string *)to)[state->slots[row]].borrowed = state->heap_pointers[row];
        state->heap_pointers[row] += size;
    }
}

static kf_status stage_rows(kf_shuffle_writer *writer, scatter_state *state, size_t first,
                            size_t end)
{
    const uint32_t *slots = state->slots + first;
    for (size_t field = 0; field < state->batch->schema->count; field++) {
        kf_type type = state->batch->schema->fields[field].type;
        size_t width = kf_type_width(type);
        kf_column from = kf_column_slice(state->batch->columns[field], width, first);
        kf_column *to = &writer->staged.columns[field];
        KF_DISPATCH_WIDTH(width, scatter_values, to->values, from.values, slots, end - first);
        if (state->has_varlen && kf_is_varlen(type))
            stage_varlen(state, type, state->batch->columns[field].values, to->values, first, end);
        if (width && from.nulls && !to->nulls &&
            !(to->nulls = kf_arena_zeroed(&writer->staging, writer->staged.rows, 1)))
            return KF_ENOMEM;
        for (size_t i = 0; to->nulls && i < end - first; i++)
            to->nulls[slots[i]] = kf_is_null(from, i);
    }
    return KF_OK;
}

/* Typical of input that is sorted or already partitioned. */
static bool is_single_bucket_batch(const uint32_t *buckets, size_t rows)
{
    return rows >= KF_BATCH_ROWS / 8 &&
           memcmp(buckets, buckets + 1, (rows - 1) * sizeof *buckets) == 0;
}

kf_status kf_shuffle_writer_add(kf_shuffle_writer *writer, size_t schema_index,
                                const kf_batch *batch, const uint32_t *buckets)
{
    if (batch->rows == 0)
        return KF_OK;
    scatter_state state;
    state.batch = batch;
    state.buckets = buckets;
    size_t varlen_bytes = measure_varlen(&state);
    if (!writer->pages || schema_index != writer->schema_index ||
        varlen_bytes > 2 * writer->heap_per_row * batch->rows)
        KF_TRY(begin_staging(writer, schema_index, batch, varlen_bytes));
    size_t bytes = varlen_bytes + batch->rows * kf_get_row_width(batch->schema);
    if (bytes <= writer->env->bucket_bytes / 2 && is_single_bucket_batch(buckets, batch->rows)) {
        KF_TRY(flush_page(writer, buckets[0]));
        return store_batch(writer, buckets[0], batch, 0, batch->rows, varlen_bytes);
    }
    for (size_t row = 0;;) {
        size_t first = row;
        row = state.has_varlen ? assign_slots(writer, &state, row, true)
                               : assign_slots(writer, &state, row, false);
        KF_TRY(stage_rows(writer, &state, first, row));
        if (row == batch->rows)
            return KF_OK;
        KF_TRY(flush_page(writer, buckets[row]));
        if (state.has_varlen && state.varlen_sizes[row] > writer->page_heap_bytes) {
            KF_TRY(kf_check_record_size(writer->env, state.varlen_sizes[row], "a record"));
            KF_TRY(store_batch(writer, buckets[row], batch, row, 1, state.varlen_sizes[row]));
            row++;
        }
    }
}

kf_status kf_shuffle_writer_read(kf_shuffle_writer *writer, size_t bucket, uint64_t offset,
                                 char *to, size_t size)
{
    return kf_bucket_store_read(&writer->stores[bucket / writer->buckets_per_store],
                                bucket % writer->buckets_per_store, offset, to, size);
}

void kf_shuffle_writer_drop(kf_shuffle_writer *writer, size_t bucket)
{
    kf_bucket_store_drop(&writer->stores[bucket / writer->buckets_per_store],
                         bucket % writer->buckets_per_store, writer->bytes[bucket]);
    writer->rows[bucket] = writer->bytes[bucket] = writer->decoded_bytes[bucket] = 0;
}
