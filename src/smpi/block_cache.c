/* Free lists in front of malloc(), linked with --wrap. All ranks share one heap, and glibc's search
 * of its bins would take longer the more ranks there are, and be charged to them. */
#include <malloc.h>
#include <stdlib.h>

constexpr size_t MIN_BLOCK_BYTES = 16;
constexpr size_t MAX_BLOCK_BYTES = 1 << 20;
constexpr int MANTISSA_BITS = 4; /* a size class has this many significant bits */

typedef struct free_list {
    void *first; /* each block begins with a pointer to the next */
} free_list;

static free_list free_lists[20][1 << MANTISSA_BITS];

static int get_exponent(size_t size)
{
    return 64 - __builtin_clzll(size) - MANTISSA_BITS;
}

/* The list of the largest size class that is at most `size`. */
static free_list *get_free_list(size_t size)
{
    return &free_lists[get_exponent(size)][size >> get_exponent(size)];
}

/* NOLINTBEGIN(*reserved-identifier) */
void *__real_malloc(size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size)
{
    if (size > MAX_BLOCK_BYTES)
        return __real_malloc(size);
    size = size < MIN_BLOCK_BYTES ? MIN_BLOCK_BYTES : size;
    size_t class_bytes = (((size - 1) >> get_exponent(size)) + 1) << get_exponent(size);
    class_bytes = (class_bytes + 7) / 16 * 16 + 8; /* glibc's usable size, as free() will see it */
    free_list *list = get_free_list(class_bytes);
    void **block = list->first;
    if (!block)
        return __real_malloc(class_bytes);
    *list = (free_list){*block};
    return (void *)block;
}

void __wrap_free(void *block)
{
    size_t size = malloc_usable_size(block);
    free_list *list =
        size >= MIN_BLOCK_BYTES && size <= MAX_BLOCK_BYTES ? get_free_list(size) : nullptr;
    if (!list) {
        __real_free(block);
        return;
    }
    *(void **)block = list->first;
    *list = (free_list){block};
}
/* NOLINTEND(*reserved-identifier) */
