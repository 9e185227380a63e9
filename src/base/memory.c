/* Small blocks come from malloc. Large ones are mapped in huge pages and cached when freed, since
 * the first page fault costs more than all the work that a shuffle does on the page. */
#include "base/env.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct block_header {
    size_t size; /* with header and padding */
    size_t is_mapped;
} block_header;

constexpr int MAPPED_HEADER_BYTES = 64; /* so that columns start on a cache line */
constexpr int OVERHEAD = MAPPED_HEADER_BYTES + KF_PADDING;

static bool is_large([[maybe_unused]] size_t size)
{
#if defined __SANITIZE_ADDRESS__ || defined KF_MALLOC_ONLY
    /* AddressSanitizer checks only blocks from malloc; simulated ranks reuse one another's. */
    return false;
#else
    return size >= KF_HUGE_PAGE / 2;
#endif
}

static size_t round_up_to_huge_pages(size_t size)
{
    return (size + KF_HUGE_PAGE - 1) / KF_HUGE_PAGE * KF_HUGE_PAGE;
}

size_t kf_get_usable_size(size_t size)
{
    return is_large(size) ? round_up_to_huge_pages(size + OVERHEAD) - OVERHEAD : size;
}

static char *take_from_free_list(kf_memory *memory, size_t index, size_t size)
{
    kf_span *span = &memory->free_spans[index];
    char *start = span->start;
    span->start += size;
    span->size -= size;
    memory->free_bytes -= size;
    if (span->size == 0)
        *span = memory->free_spans[--memory->free_span_count];
    return start;
}

static void trim_free_list(kf_memory *memory, size_t max_bytes)
{
    while (memory->free_bytes > max_bytes) {
        size_t last = memory->free_span_count - 1;
        size_t size = KF_MIN(memory->free_spans[last].size,
                             round_up_to_huge_pages(memory->free_bytes - max_bytes));
        munmap(take_from_free_list(memory, last, size), size);
    }
}

char *kf_map_huge_pages(size_t size)
{
    char *mapping = mmap(nullptr, size + KF_HUGE_PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return nullptr;
    size_t leading_bytes = -(uintptr_t)mapping % KF_HUGE_PAGE;
    if (leading_bytes)
        munmap(mapping, leading_bytes);
    munmap(mapping + leading_bytes + size, KF_HUGE_PAGE - leading_bytes);
    madvise(mapping + leading_bytes, size, MADV_HUGEPAGE);
    return mapping + leading_bytes;
}

static char *acquire_pages(kf_memory *memory, size_t size)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < memory->free_span_count; i++)
        if (memory->free_spans[i].size >= size &&
            (best == SIZE_MAX || memory->free_spans[i].size < memory->free_spans[best].size))
            best = i;
    if (best != SIZE_MAX)
        return take_from_free_list(memory, best, size);

    /* Cached pages count against the budget. The second bound limits fragmentation when usage is
     * far below it. */
    size_t required_bytes = memory->used + size;
    size_t unused_budget = memory->budget > required_bytes ? memory->budget - required_bytes : 0;
    trim_free_list(memory, KF_MIN(unused_budget, required_bytes / 2 + 16 * (size_t)KF_HUGE_PAGE));
    return kf_map_huge_pages(size);
}

static void release_pages(kf_memory *memory, kf_span span)
{
    for (size_t i = memory->free_span_count; i-- > 0;) {
        kf_span other = memory->free_spans[i];
        if (other.start + other.size == span.start || span.start + span.size == other.start) {
            take_from_free_list(memory, i, other.size);
            span = (kf_span){KF_MIN(span.start, other.start), span.size + other.size};
        }
    }
    if (memory->free_span_count == KF_COUNT_OF(memory->free_spans)) {
        munmap(span.start, span.size);
        return;
    }
    memory->free_spans[memory->free_span_count++] = span;
    memory->free_bytes += span.size;
}

static block_header *allocate_block(kf_memory *memory, size_t size)
{
    if (size > SIZE_MAX / 2)
        return nullptr;
    block_header header = {.size = size + sizeof header + KF_PADDING, .is_mapped = is_large(size)};
    block_header *block = nullptr;
    if (header.is_mapped) {
        header.size = round_up_to_huge_pages(size + OVERHEAD);
        char *pages = acquire_pages(memory, header.size);
        block = pages ? (block_header *)(pages + MAPPED_HEADER_BYTES) - 1 : nullptr;
    } else {
        block = malloc(header.size);
    }
    if (block)
        *block = header;
    return block;
}

/* Spills holders for an allocation of `size` bytes that exceeds the budget, or refuses it. */
static kf_status enforce_budget(kf_env *env, size_t size)
{
    const kf_memory *memory = &env->memory;
    if (memory->is_spilling)
        return KF_OK; /* a spill's own buffers are small, and it frees more than they take */
    size_t limit = kf_get_allocation_limit(env);
    if (size <= limit)
        KF_TRY(kf_spill_until_available(env, size));
    if (size <= limit && memory->used <= limit - size)
        return KF_OK;
    return kf_fail(env, KF_ENOMEM,
                   "out of memory: %zu more bytes are needed on top of %zu that cannot be spilled, "
                   "and the memory budget is %zu bytes a rank; the records are too large or have "
                   "too many fields for it, so raise \a--memory\a",
                   size, memory->used - memory->spillable_bytes, memory->budget);
}

void *kf_alloc(kf_env *env, size_t size)
{
    kf_memory *memory = &env->memory;
    if ((size > memory->budget || memory->used > memory->budget - size) &&
        enforce_budget(env, size) != KF_OK)
        return nullptr;
    block_header *block = allocate_block(memory, size);
    if (!block) {
        kf_record_error(env, KF_ENOMEM,
                        "out of memory: could not get %zu bytes on top of %zu; a lower "
                        "\a--memory\a makes keyfold spill sooner",
                        size, memory->used);
        return nullptr;
    }
    memory->used += block->size;
    memory->peak = KF_MAX(memory->peak, memory->used);
    return block + 1;
}

void *kf_alloc_zeroed(kf_env *env, size_t count, size_t width)
{
    size_t size;
    if (ckd_mul(&size, count, width))
        size = SIZE_MAX;
    void *block = kf_alloc(env, size);
    return block ? memset(block, 0, size) : nullptr;
}

void kf_free(kf_env *env, void *block)
{
    if (!block)
        return;
    block_header *header = (block_header *)block - 1;
    env->memory.used -= header->size;
    if (header->is_mapped)
        release_pages(&env->memory, (kf_span){(char *)block - MAPPED_HEADER_BYTES, header->size});
    else
        free(header);
}

void kf_memory_trim(kf_env *env, size_t retained_bytes)
{
    trim_free_list(&env->memory, retained_bytes);
}

void kf_spillable_register(kf_env *env, kf_spillable *spillable)
{
    spillable->previous = nullptr;
    spillable->next = env->memory.spillables;
    if (spillable->next)
        spillable->next->previous = spillable;
    env->memory.spillables = spillable;
}

void kf_spillable_set_bytes(kf_env *env, kf_spillable *spillable, size_t bytes)
{
    env->memory.spillable_bytes += bytes - spillable->bytes;
    spillable->bytes = bytes;
}

void kf_spillable_unregister(kf_env *env, kf_spillable *spillable)
{
    kf_spillable_set_bytes(env, spillable, 0);
    if (spillable->previous)
        spillable->previous->next = spillable->next;
    else if (env->memory.spillables == spillable)
        env->memory.spillables = spillable->next;
    if (spillable->next)
        spillable->next->previous = spillable->previous;
    spillable->previous = spillable->next = nullptr;
}

/* Spills holders, largest first, until they hold at most `target_bytes`. */
static kf_status spill_largest_first(kf_memory *memory, size_t target_bytes)
{
    size_t largest = 0;
    for (const kf_spillable *spillable = memory->spillables; spillable; spillable = spillable->next)
        largest = KF_MAX(largest, spillable->bytes);
    for (size_t threshold = largest; threshold > 0 && memory->spillable_bytes > target_bytes;
         threshold /= 4)
        for (kf_spillable *spillable = memory->spillables; spillable; spillable = spillable->next)
            if (spillable->bytes >= threshold)
                KF_TRY(spillable->spill(spillable));
    return KF_OK;
}

kf_status kf_spill_until_available(kf_env *env, size_t bytes)
{
    kf_memory *memory = &env->memory;
    size_t quota = kf_get_quota(env, KF_QUOTA_SPILLABLE);
    /* Working memory that exceeds its half, for example for a huge record, reduces the spillables'
     * quota. */
    size_t working_bytes = memory->used - memory->spillable_bytes;
    size_t allowed_bytes = kf_clamp(memory->budget - KF_MIN(working_bytes, memory->budget),
                                    kf_get_quota(env, KF_QUOTA_SPILLABLE_FLOOR), quota);
    if (memory->spillable_bytes + bytes <= allowed_bytes)
        return KF_OK;
    /* Freeing a margin amortizes the walk over the holders, of which each column may be one. */
    size_t margin = allowed_bytes / 32;
    memory->is_spilling = true;
    kf_status status =
        spill_largest_first(memory, allowed_bytes - KF_MIN(bytes + margin, allowed_bytes));
    memory->is_spilling = false;
    return status;
}
