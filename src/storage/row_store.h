/* Records with random access by row index: a batch store with a page index, or a borrowed batch. */
#ifndef KF_STORAGE_ROW_STORE_H
#define KF_STORAGE_ROW_STORE_H

#include "data/table.h"
#include "storage/batch_store.h"

typedef struct kf_row_store {
    kf_consumer consumer; /* push here */
    kf_batch_store batches;
    kf_buffer pages;
    const kf_batch *resident; /* if set, the records, in place of `batches` */
    uint64_t row_count;
    size_t max_row_bytes; /* the greatest mean size of a page's records */
} kf_row_store;

/* Borrows `schema`. It must not move. Freeing leaves it empty and usable, and is safe on a zeroed
 * store; it can be passed to kf_arena_defer(). */
void kf_row_store_init(kf_row_store *store, kf_communicator *comm, const kf_schema *schema);
void kf_row_store_free(void *state);

/* Makes a batch of any size, of about `bytes`, the contents of an empty store. */
void kf_row_store_borrow(kf_row_store *store, const kf_batch *records, size_t bytes);

/* Reads the concatenation of two stores of one schema, and caches one page. */
typedef struct kf_store_reader {
    kf_row_store *parts[2];
    kf_table assembled; /* records that span pages */
    kf_buffer page_bytes;
    kf_batch page;
    uint64_t page_start;
    kf_column *columns; /* of `page`, then of the returned slice */
} kf_store_reader;

/* The reader is freed with `arena`. */
kf_status kf_store_reader_init(kf_store_reader *reader, kf_arena *arena, const kf_schema *schema);

/* `second` may be nullptr. The stores must not change while they are read. */
void kf_store_reader_open(kf_store_reader *reader, kf_row_store *first, kf_row_store *second);

/* Sets `rows` to the `count` records from `first`, at least one. Valid until the next read. */
kf_status kf_read_rows(kf_store_reader *reader, uint64_t first, size_t count, kf_batch *rows);

/* Reads from `first`, up to `end`, KF_BATCH_ROWS or the end of a page, without copying. */
kf_status kf_read_page_rows(kf_store_reader *reader, uint64_t first, uint64_t end, kf_batch *rows);

#endif
