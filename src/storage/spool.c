#include "storage/spool.h"

#include "base/spill_file.h"

#include <string.h>

typedef struct spool_block {
    char *data; /* nullptr once spilled or consumed */
    size_t size, capacity;
    kf_spill_segment segment;
    unsigned pin_count; /* a block that is being filled or visited is pinned in memory */
} spool_block;

size_t kf_spool_count_blocks(const kf_spool *spool)
{
    return spool->blocks.size / sizeof(spool_block);
}

static spool_block *get_block(const kf_spool *spool, size_t index)
{
    return (spool_block *)spool->blocks.data + index;
}

static void free_memory(kf_spool *spool, spool_block *block)
{
    kf_free(spool->env, block->data);
    kf_spillable_set_bytes(spool->env, &spool->spillable, spool->spillable.bytes - block->capacity);
    block->data = nullptr;
    block->capacity = 0;
}

static void free_block(kf_spool *spool, spool_block *block)
{
    free_memory(spool, block);
    kf_spill_free(spool->env, &block->segment);
    *block = (spool_block){};
}

static kf_status spill_spool(kf_spillable *spillable)
{
    kf_spool *spool = KF_CONTAINER_OF(spillable, kf_spool, spillable);
    for (size_t i = kf_spool_count_blocks(spool); i-- > 0 && spillable->bytes > 0;) {
        spool_block *block = get_block(spool, i);
        if (!block->data || block->pin_count)
            continue;
        kf_spill_free(spool->env, &block->segment); /* left by a failed attempt */
        KF_TRY(kf_spill_append(spool->env, &block->segment, block->data, block->size));
        free_memory(spool, block);
    }
    return KF_OK;
}

void kf_spool_init(kf_spool *spool, kf_env *env)
{
    *spool = (kf_spool){.env = env, .spillable.spill = spill_spool};
}

void kf_spool_free(kf_spool *spool)
{
    if (!spool->blocks.data)
        return;
    for (size_t i = 0; i < kf_spool_count_blocks(spool); i++)
        free_block(spool, get_block(spool, i));
    kf_spillable_unregister(spool->env, &spool->spillable);
    kf_buffer_free(spool->env, &spool->blocks);
    spool->size = 0;
}

size_t kf_spool_get_max_block_size(const kf_env *env)
{
    return kf_get_quota(env, KF_QUOTA_SPOOL_BLOCK);
}

static size_t get_available_bytes(const kf_spool *spool)
{
    const spool_block *last =
        kf_spool_count_blocks(spool) ? get_block(spool, kf_spool_count_blocks(spool) - 1) : nullptr;
    return last && last->data ? last->capacity - last->size : 0;
}

static kf_status add_block(kf_spool *spool, size_t min_size)
{
    kf_env *env = spool->env;
    size_t default_size = kf_clamp(spool->spillable.bytes, 1024, kf_spool_get_max_block_size(env));
    size_t capacity = kf_get_usable_size(KF_MAX(min_size, default_size));
    KF_TRY(kf_spill_until_available(env, capacity));
    bool is_first = !spool->blocks.data;
    KF_TRY(kf_buffer_reserve(env, &spool->blocks, sizeof(spool_block)));
    if (is_first)
        kf_spillable_register(env, &spool->spillable);
    spool_block new_block = {.data = kf_alloc(env, capacity), .capacity = capacity};
    if (!new_block.data)
        return KF_ENOMEM;
    kf_spillable_set_bytes(env, &spool->spillable, spool->spillable.bytes + capacity);
    return kf_buffer_append(env, &spool->blocks, &new_block, sizeof new_block);
}

char *kf_spool_reserve(kf_spool *spool, size_t size)
{
    if (get_available_bytes(spool) < KF_MAX(size, 1) && add_block(spool, size) != KF_OK)
        return nullptr;
    spool_block *last = get_block(spool, kf_spool_count_blocks(spool) - 1);
    last->pin_count = 1;
    return last->data + last->size;
}

void kf_spool_commit(kf_spool *spool, size_t size)
{
    spool_block *last = get_block(spool, kf_spool_count_blocks(spool) - 1);
    last->pin_count = 0;
    last->size += size;
    spool->size += size;
}

kf_status kf_spool_append(kf_spool *spool, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t available = get_available_bytes(spool) ? get_available_bytes(spool)
                                                      : kf_spool_get_max_block_size(spool->env);
        size_t chunk_size = KF_MIN(size - done, available);
        char *to = kf_spool_reserve(spool, chunk_size);
        if (!to)
            return spool->env->error.status;
        memcpy(to, (const char *)data + done, chunk_size);
        kf_spool_commit(spool, chunk_size);
        done += chunk_size;
    }
    return KF_OK;
}

size_t kf_spool_get_block_size(const kf_spool *spool, size_t block_index)
{
    return get_block(spool, block_index)->size;
}

kf_status kf_spool_read(kf_spool *spool, size_t block_index, size_t offset, void *to, size_t size)
{
    spool_block *block = get_block(spool, block_index);
    if (!block->data)
        return kf_spill_read(spool->env, &block->segment, offset, to, size);
    memcpy(to, block->data + offset, size);
    return KF_OK;
}

static kf_status visit_block(kf_spool *spool, size_t index, kf_buffer *loaded,
                             kf_bytes_visitor *visitor, void *state)
{
    spool_block *block = get_block(spool, index);
    if (block->size == 0)
        return KF_OK;
    if (block->data) {
        block->pin_count++;
        kf_status status = visitor(state, block->data, block->size);
        get_block(spool, index)->pin_count--;
        return status;
    }
    if (!kf_buffer_reuse(spool->env, loaded, block->size))
        return KF_ENOMEM;
    KF_TRY(kf_spill_read(spool->env, &block->segment, 0, loaded->data, block->size));
    return visitor(state, loaded->data, block->size);
}

kf_status kf_spool_visit(kf_spool *spool, bool consume, kf_bytes_visitor *visitor, void *state)
{
    kf_buffer loaded = {};
    kf_status status = KF_OK;
    for (size_t i = 0; i < kf_spool_count_blocks(spool) && status == KF_OK; i++) {
        status = visit_block(spool, i, &loaded, visitor, state);
        if (consume)
            free_block(spool, get_block(spool, i));
    }
    kf_buffer_free(spool->env, &loaded);
    if (consume)
        kf_spool_free(spool);
    return status;
}

size_t kf_spool_count_nonempty_blocks(const kf_spool *spool)
{
    size_t count = 0;
    for (size_t i = 0; i < kf_spool_count_blocks(spool); i++)
        count += get_block(spool, i)->size > 0;
    return count;
}
