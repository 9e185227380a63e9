#include "shuffle/bucket_store.h"

#include "base/spill_file.h"

#include <string.h>

typedef struct block_node {
    struct block_node *next;
    size_t size;
    char data[];
} block_node;

typedef struct kf_bucket_block_list {
    block_node *first, *last;
    uint64_t spilled_bytes; /* these precede the bytes of the in-memory blocks */
    block_node *read_block; /* where the last read ended, or nullptr */
    uint64_t read_block_offset;
} bucket_block_list;

typedef struct spill_run {
    uint64_t *starts; /* of each bucket's bytes, and their end */
    kf_spill_segment bytes;
} spill_run;

static size_t count_runs(const kf_bucket_store *store)
{
    return store->spill_runs.size / sizeof(spill_run);
}

static spill_run *get_run(const kf_bucket_store *store, size_t index)
{
    return (spill_run *)store->spill_runs.data + index;
}

/* A block is too short for the hardware prefetcher to detect a stream in time. */
static void prefetch_next_block(const block_node *block)
{
    for (size_t at = 0; block->next && at < KF_MIN(block->size, 4096); at += 64)
        __builtin_prefetch((const void *)((uintptr_t)block->next + at));
}

typedef struct spill_writer {
    kf_env *env;
    kf_spill_segment *to;
    kf_buffer pending;
} spill_writer;

static kf_status flush_spill_writer(spill_writer *writer)
{
    KF_TRY(kf_spill_append(writer->env, writer->to, writer->pending.data, writer->pending.size));
    writer->pending.size = 0;
    return KF_OK;
}

static kf_status write_bytes(spill_writer *writer, const char *data, size_t size)
{
    while (size > 0) {
        size_t chunk_size = KF_MIN(size, writer->pending.capacity - writer->pending.size);
        KF_TRY(kf_buffer_append(writer->env, &writer->pending, data, chunk_size));
        if (writer->pending.size == writer->pending.capacity)
            KF_TRY(flush_spill_writer(writer));
        data += chunk_size;
        size -= chunk_size;
    }
    return KF_OK;
}

static kf_status write_block_lists(const kf_bucket_store *store, uint64_t *starts,
                                   spill_writer *writer)
{
    size_t buffer_size = kf_get_quota(writer->env, KF_QUOTA_SPILL_BUFFER);
    KF_TRY(kf_buffer_reserve(writer->env, &writer->pending, buffer_size));
    for (size_t bucket = 0; bucket < store->buckets; bucket++) {
        starts[bucket + 1] = starts[bucket];
        for (const block_node *block = store->block_lists[bucket].first; block;
             block = block->next) {
            prefetch_next_block(block);
            starts[bucket + 1] += block->size;
            KF_TRY(write_bytes(writer, block->data, block->size));
        }
    }
    return flush_spill_writer(writer);
}

static kf_status spill_bucket_store(kf_spillable *spillable)
{
    kf_bucket_store *store = KF_CONTAINER_OF(spillable, kf_bucket_store, spillable);
    kf_env *env = store->arena.env;
    if (spillable->bytes == 0)
        return KF_OK;
    spill_run new_run = {};
    KF_TRY(kf_buffer_reserve(env, &store->spill_runs, sizeof new_run));
    new_run.starts = kf_alloc_zeroed(env, store->buckets + 1, sizeof *new_run.starts);
    spill_writer writer = {.env = env, .to = &new_run.bytes};
    kf_status status =
        new_run.starts ? write_block_lists(store, new_run.starts, &writer) : KF_ENOMEM;
    kf_buffer_free(env, &writer.pending);
    if (status != KF_OK) {
        kf_free(env, new_run.starts);
        kf_spill_free(env, &new_run.bytes);
        return status;
    }
    for (size_t bucket = 0; bucket < store->buckets; bucket++) {
        bucket_block_list *list = &store->block_lists[bucket];
        *list =
            (bucket_block_list){.spilled_bytes = list->spilled_bytes + new_run.starts[bucket + 1] -
                                                 new_run.starts[bucket]};
    }
    kf_arena_free(&store->arena);
    kf_spillable_set_bytes(env, spillable, 0);
    return kf_buffer_append(env, &store->spill_runs, &new_run, sizeof new_run);
}

kf_status kf_bucket_store_init(kf_bucket_store *store, kf_env *env, size_t buckets)
{
    *store =
        (kf_bucket_store){.spillable.spill = spill_bucket_store,
                          .buckets = buckets,
                          .block_lists = kf_alloc_zeroed(env, buckets, sizeof(bucket_block_list)),
                          .arena.env = env};
    kf_spillable_register(env, &store->spillable);
    return store->block_lists ? KF_OK : KF_ENOMEM;
}

void kf_bucket_store_free(kf_bucket_store *store)
{
    kf_env *env = store->arena.env;
    if (!env)
        return;
    for (size_t i = 0; i < count_runs(store); i++) {
        spill_run *run = get_run(store, i);
        kf_spill_free(env, &run->bytes);
        kf_free(env, run->starts);
    }
    kf_buffer_free(env, &store->spill_runs);
    kf_free(env, store->block_lists);
    kf_arena_free(&store->arena);
    kf_spillable_unregister(env, &store->spillable);
    *store = (kf_bucket_store){};
}

kf_status kf_bucket_store_add(kf_bucket_store *store, size_t bucket, size_t size, char **data)
{
    kf_arena *arena = &store->arena;
    if (!arena->next || sizeof(block_node) + size > (size_t)(arena->end - arena->next))
        KF_TRY(kf_spill_until_available(arena->env, size));
    block_node *block = kf_arena_array(arena, sizeof(block_node) + size, 1);
    if (!block)
        return KF_ENOMEM;
    *block = (block_node){.size = size};
    bucket_block_list *list = &store->block_lists[bucket];
    *(list->last ? &list->last->next : &list->first) = block;
    list->last = block;
    kf_spillable_set_bytes(arena->env, &store->spillable, arena->bytes);
    store->unread_bytes += size;
    *data = block->data;
    return KF_OK;
}

static kf_status read_runs(kf_bucket_store *store, size_t bucket, uint64_t offset, char *to,
                           size_t size)
{
    for (const spill_run *run = get_run(store, 0); size > 0; run++) {
        uint64_t run_bytes = run->starts[bucket + 1] - run->starts[bucket];
        size_t chunk_size = offset < run_bytes ? KF_MIN(size, run_bytes - offset) : 0;
        if (chunk_size)
            KF_TRY(kf_spill_read(store->arena.env, &run->bytes, run->starts[bucket] + offset, to,
                                 chunk_size));
        to += chunk_size;
        size -= chunk_size;
        offset -= KF_MIN(offset, run_bytes);
    }
    return KF_OK;
}

static void read_block_list(bucket_block_list *list, uint64_t offset, char *to, size_t size)
{
    if (!list->read_block || offset < list->read_block_offset) {
        list->read_block = list->first;
        list->read_block_offset = list->spilled_bytes;
    }
    while (size > 0) {
        const block_node *block = list->read_block;
        size_t skipped = offset - list->read_block_offset;
        if (skipped >= block->size) {
            list->read_block_offset += block->size;
            list->read_block = block->next;
            continue;
        }
        prefetch_next_block(block);
        size_t chunk_size = KF_MIN(size, block->size - skipped);
        memcpy(to, block->data + skipped, chunk_size);
        to += chunk_size;
        size -= chunk_size;
        offset += chunk_size;
    }
}

kf_status kf_bucket_store_read(kf_bucket_store *store, size_t bucket, uint64_t offset, char *to,
                               size_t size)
{
    if (size == 0)
        return KF_OK;
    bucket_block_list *list = &store->block_lists[bucket];
    size_t spilled_bytes =
        offset < list->spilled_bytes ? KF_MIN(size, list->spilled_bytes - offset) : 0;
    if (spilled_bytes)
        KF_TRY(read_runs(store, bucket, offset, to, spilled_bytes));
    read_block_list(list, offset + spilled_bytes, to + spilled_bytes, size - spilled_bytes);
    return KF_OK;
}

void kf_bucket_store_drop(kf_bucket_store *store, size_t bucket, uint64_t bytes)
{
    for (size_t i = 0; bytes > 0 && i < count_runs(store); i++) {
        spill_run *run = get_run(store, i);
        kf_spill_release_range(store->arena.env, &run->bytes, run->starts[bucket],
                               run->starts[bucket + 1] - run->starts[bucket]);
    }
    if (bytes > 0)
        store->block_lists[bucket] = (bucket_block_list){};
    store->unread_bytes -= bytes;
    if (store->unread_bytes == 0)
        kf_bucket_store_free(store);
}
