#include "base/arena.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

constexpr int ALIGNMENT = 16;
constexpr int MIN_BLOCK_BYTES = 1024;

struct kf_arena_block {
    struct kf_arena_block *previous;
    alignas(ALIGNMENT) char data[];
};

struct kf_arena_cleanup {
    struct kf_arena_cleanup *previous;
    void (*cleanup)(void *object);
    void *object;
};

char *kf_arena_grow(kf_arena *arena, size_t size)
{
    size_t max_size = kf_get_quota(arena->env, KF_QUOTA_ARENA_BLOCK);
    if (arena->byte_limit) {
        arena->is_over_limit = size > arena->byte_limit || arena->bytes > arena->byte_limit - size;
        if (arena->is_over_limit)
            return nullptr;
        max_size = kf_clamp(arena->byte_limit / 2, MIN_BLOCK_BYTES, max_size);
    }
    size_t default_size =
        kf_clamp(KF_MAX(arena->bytes, arena->previous_bytes), MIN_BLOCK_BYTES, max_size);
    size_t block_size =
        kf_get_usable_size(KF_MIN(KF_MAX(size, default_size), SIZE_MAX / 2) + ALIGNMENT);
    struct kf_arena_block *block = kf_alloc(arena->env, block_size);
    if (!block)
        return nullptr;
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->bytes += block_size;
    arena->next = block->data + size;
    arena->end = (char *)block + block_size;
    return block->data;
}

void *kf_arena_array(kf_arena *arena, size_t count, size_t width)
{
    size_t size;
    if (ckd_mul(&size, count, width))
        size = SIZE_MAX;
    size_t padding = -(uintptr_t)arena->next % ALIGNMENT;
    if (!arena->next || padding > (size_t)(arena->end - arena->next))
        return kf_arena_grow(arena, size);
    arena->next += padding;
    return kf_arena_bytes(arena, size);
}

void *kf_arena_zeroed(kf_arena *arena, size_t count, size_t width)
{
    void *array = kf_arena_array(arena, count, width);
    return array ? memset(array, 0, count * width) : nullptr;
}

void *kf_arena_copy(kf_arena *arena, const void *data, size_t size)
{
    void *copy = kf_arena_array(arena, size, 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *kf_arena_copy_string(kf_arena *arena, const char *text, size_t size)
{
    char *copy = kf_arena_array(arena, size + 1, 1);
    if (!copy)
        return nullptr;
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *kf_arena_printf(kf_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kf_arena_array(arena, size, 1);
    if (!text)
        return nullptr;
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

kf_status kf_arena_defer(kf_arena *arena, void (*cleanup)(void *object), void *object)
{
    struct kf_arena_cleanup *entry = kf_arena_array(arena, 1, sizeof *entry);
    if (!entry) {
        cleanup(object);
        return KF_ENOMEM;
    }
    *entry = (struct kf_arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return KF_OK;
}

static void run_cleanups(kf_arena *arena)
{
    while (arena->cleanups) {
        struct kf_arena_cleanup *entry = arena->cleanups;
        arena->cleanups = entry->previous;
        entry->cleanup(entry->object);
    }
}

void kf_arena_reset(kf_arena *arena)
{
    run_cleanups(arena);
    if (arena->blocks && !arena->blocks->previous) {
        arena->next = arena->blocks->data;
        return;
    }
    /* Record the total, so that the next use allocates a single block. */
    size_t bytes = KF_MAX(arena->bytes, arena->previous_bytes);
    kf_arena_free(arena);
    arena->previous_bytes = bytes;
}

void kf_arena_free(kf_arena *arena)
{
    run_cleanups(arena);
    while (arena->blocks) {
        struct kf_arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        kf_free(arena->env, block);
    }
    *arena = (kf_arena){.env = arena->env};
}
