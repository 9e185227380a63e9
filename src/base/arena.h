/* Arena (bump) allocator for memory with one lifetime: a plan node's, an action's or a batch's. */
#ifndef KF_BASE_ARENA_H
#define KF_BASE_ARENA_H

#include "base/env.h"

/* {.env = env} is an empty arena. */
typedef struct kf_arena {
    kf_env *env;
    char *next, *end;
    size_t bytes;          /* charged to the memory budget */
    size_t previous_bytes; /* `bytes` before the last reset */
    struct kf_arena_block *blocks;
    struct kf_arena_cleanup *cleanups;
    /* Unless 0, growth beyond so many bytes fails without recording a failure, and sets
     * `is_over_limit`, so that the owner can retry with less input. Freeing clears both. */
    size_t byte_limit;
    bool is_over_limit;
} kf_arena;

/* Each of these records KF_ENOMEM and returns nullptr on failure, and never returns nullptr
 * otherwise. All except kf_arena_bytes() align to 16. KF_PADDING bytes past the end may be read. */
void *kf_arena_array(kf_arena *arena, size_t count, size_t width);
void *kf_arena_zeroed(kf_arena *arena, size_t count, size_t width);
void *kf_arena_copy(kf_arena *arena, const void *data, size_t size);
char *kf_arena_copy_string(kf_arena *arena, const char *text, size_t size); /* adds a NUL */
[[gnu::format(printf, 2, 3)]]
char *kf_arena_printf(kf_arena *arena, const char *format, ...);

char *kf_arena_grow(kf_arena *arena, size_t size);

static inline char *kf_arena_bytes(kf_arena *arena, size_t size)
{
    if (!arena->next || size > (size_t)(arena->end - arena->next))
        return kf_arena_grow(arena, size);
    arena->next += size;
    return arena->next - size;
}

/* Registers cleanup(object) to run when the arena is reset or freed, in reverse order of
 * registration. On failure, it runs immediately. */
kf_status kf_arena_defer(kf_arena *arena, void (*cleanup)(void *object), void *object);

/* Invalidates all allocations, but retains memory for reuse. */
void kf_arena_reset(kf_arena *arena);
void kf_arena_free(kf_arena *arena);

#endif
