#include "storage/row_store.h"

#include "storage/serialized_batch.h"

/* One serialized batch of the store. */
typedef struct page_entry {
    uint64_t first_row;
    size_t block_index, offset, size;
} page_entry;

static size_t count_pages(const kf_row_store *store)
{
    return store->pages.size / sizeof(page_entry);
}

static const page_entry *get_page_entry(const kf_row_store *store, size_t index)
{
    return (const page_entry *)store->pages.data + index;
}

static kf_status append_batch(kf_consumer *consumer, const kf_batch *batch)
{
    kf_row_store *store = (kf_row_store *)consumer;
    kf_spool *spool = &store->batches.spool;
    KF_TRY(kf_push_batch(&store->batches.consumer, batch));
    page_entry page = {};
    if (count_pages(store) > 0)
        page = *get_page_entry(store, count_pages(store) - 1);
    while (store->row_count < store->batches.rows) {
        page.offset += page.size;
        for (; page.offset == kf_spool_get_block_size(spool, page.block_index); page.offset = 0)
            page.block_index++;
        kf_serialized_batch header;
        KF_TRY(kf_spool_read(spool, page.block_index, page.offset, &header, sizeof header));
        page.first_row = store->row_count;
        page.size = header.size;
        KF_TRY(kf_buffer_append(consumer->env, &store->pages, &page, sizeof page));
        store->row_count += header.rows;
        store->max_row_bytes = KF_MAX(store->max_row_bytes, header.size / header.rows);
    }
    return KF_OK;
}

void kf_row_store_init(kf_row_store *store, kf_communicator *comm, const kf_schema *schema)
{
    *store = (kf_row_store){.consumer = {.env = comm->env, .push = append_batch}};
    kf_batch_store_init(&store->batches, comm, schema);
}

void kf_row_store_free(void *state)
{
    kf_row_store *store = state;
    kf_batch_store_free(&store->batches);
    if (store->pages.data)
        kf_buffer_free(store->consumer.env, &store->pages);
    store->resident = nullptr;
    store->row_count = store->max_row_bytes = 0;
}

void kf_row_store_borrow(kf_row_store *store, const kf_batch *records, size_t bytes)
{
    store->resident = records;
    store->row_count = records->rows;
    store->max_row_bytes = bytes / KF_MAX(records->rows, 1);
}

static void free_reader(void *state)
{
    kf_store_reader *reader = state;
    kf_buffer_free(reader->assembled.heap.env, &reader->page_bytes);
    kf_table_free(&reader->assembled);
}

kf_status kf_store_reader_init(kf_store_reader *reader, kf_arena *arena, const kf_schema *schema)
{
    *reader = (kf_store_reader){.assembled.heap.env = arena->env};
    reader->columns = kf_arena_array(arena, 2 * schema->count, sizeof(kf_column));
    if (!reader->columns)
        return KF_ENOMEM;
    KF_TRY(kf_arena_defer(arena, free_reader, reader));
    return kf_table_init(&reader->assembled, arena->env, schema);
}

void kf_store_reader_open(kf_store_reader *reader, kf_row_store *first, kf_row_store *second)
{
    reader->parts[0] = first;
    reader->parts[1] = second;
    reader->page.rows = 0;
}

static kf_status load_page(kf_store_reader *reader, uint64_t row)
{
    bool is_second = row >= reader->parts[0]->row_count;
    kf_row_store *store = reader->parts[is_second];
    uint64_t start = is_second ? reader->parts[0]->row_count : 0;
    reader->page_start = start;
    if (store->resident) {
        reader->page = *store->resident;
        return KF_OK;
    }
    size_t low = 0, high = count_pages(store);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(get_page_entry(store, middle)->first_row <= row - start ? &low : &high) = middle;
    }
    page_entry entry = *get_page_entry(store, low);
    reader->page = (kf_batch){store->batches.schema, reader->columns};
    KF_TRY(kf_poll_error(store->batches.comm));
    void *bytes = kf_buffer_reuse(store->consumer.env, &reader->page_bytes, entry.size);
    if (!bytes)
        return KF_ENOMEM;
    KF_TRY(
        kf_spool_read(&store->batches.spool, entry.block_index, entry.offset, bytes, entry.size));
    kf_deserialize_batch(bytes, &reader->page, nullptr);
    reader->page_start += entry.first_row;
    return KF_OK;
}

static kf_status read_within_page(kf_store_reader *reader, uint64_t first, size_t max_rows,
                                  kf_batch *rows)
{
    if (first - reader->page_start >= reader->page.rows)
        KF_TRY(load_page(reader, first));
    size_t offset = first - reader->page_start;
    *rows = kf_batch_slice(&reader->page, offset, KF_MIN(max_rows, reader->page.rows - offset),
                           reader->columns + reader->page.schema->count);
    return KF_OK;
}

kf_status kf_read_page_rows(kf_store_reader *reader, uint64_t first, uint64_t end, kf_batch *rows)
{
    return read_within_page(reader, first, KF_MIN(end - first, (size_t)KF_BATCH_ROWS), rows);
}

kf_status kf_read_rows(kf_store_reader *reader, uint64_t first, size_t count, kf_batch *rows)
{
    KF_TRY(read_within_page(reader, first, count, rows));
    if (rows->rows == count)
        return KF_OK;
    kf_table *assembled = &reader->assembled;
    kf_table_clear(assembled);
    KF_TRY(kf_table_append(assembled, rows));
    for (size_t done; (done = assembled->batch.rows) < count;) {
        KF_TRY(read_within_page(reader, first + done, count - done, rows));
        KF_TRY(kf_table_append(assembled, rows));
    }
    *rows = assembled->batch;
    return KF_OK;
}
