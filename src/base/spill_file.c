/* The file is allocated in pages. Freed pages are reused first, since overwriting cached pages
 * costs far less than growing the file; beyond a reserve, they are deallocated by hole punching.
 * The file is closed when its last page is freed. */
#include "base/spill_file.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int DISK_BLOCK = 4096;
constexpr int MIN_RESERVED_PAGES = 64; /* pages */

typedef struct kf_spill_file {
    char name[512]; /* for messages */
    int descriptor;
    size_t page_bytes, page_count;
    kf_buffer free_pages; /* page numbers, with capacity for all pages */
    size_t punched_count; /* how many leading entries of free_pages are holes */
} kf_spill_file;

typedef struct spill_page {
    uint32_t number;
    uint32_t live_bytes; /* 0 once the page is released */
} spill_page;

static kf_status open_spill_file(kf_env *env)
{
    kf_spill_file *spill_file = kf_alloc_zeroed(env, 1, sizeof *spill_file);
    if (!spill_file)
        return KF_ENOMEM;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/keyfold-scratch-XXXXXX", env->scratch_directory);
    spill_file->descriptor = mkostemp(path, O_CLOEXEC);
    if (spill_file->descriptor < 0) {
        kf_record_error(env, KF_EIO,
                        "cannot spill to %s: %s; choose another directory with \a--scratch\a",
                        env->scratch_directory, strerror(errno));
        kf_free(env, spill_file);
        return KF_EIO;
    }
    unlink(path);
    (void)snprintf(spill_file->name, sizeof spill_file->name,
                   "the scratch file in %s (see \a--scratch\a)", env->scratch_directory);
    spill_file->page_bytes = kf_get_quota(env, KF_QUOTA_SCRATCH_PAGE) / DISK_BLOCK * DISK_BLOCK;
    env->spill_file = spill_file;
    return KF_OK;
}

static size_t count_free_pages(const kf_spill_file *spill_file)
{
    return spill_file->free_pages.size / sizeof(uint32_t);
}

static void close_if_unused(kf_env *env)
{
    kf_spill_file *spill_file = env->spill_file;
    if (!spill_file || count_free_pages(spill_file) < spill_file->page_count)
        return;
    close(spill_file->descriptor);
    kf_buffer_free(env, &spill_file->free_pages);
    kf_free(env, spill_file);
    env->spill_file = nullptr;
}

static kf_status acquire_page(kf_env *env, uint32_t *number)
{
    kf_spill_file *spill_file = env->spill_file;
    if (count_free_pages(spill_file) == 0) {
        KF_TRY(kf_buffer_reserve(env, &spill_file->free_pages,
                                 (spill_file->page_count + 1) * sizeof *number));
        *number = (uint32_t)spill_file->page_count++;
        return KF_OK;
    }
    spill_file->free_pages.size -= sizeof *number;
    *number = ((uint32_t *)spill_file->free_pages.data)[count_free_pages(spill_file)];
    spill_file->punched_count = KF_MIN(spill_file->punched_count, count_free_pages(spill_file));
    return KF_OK;
}

static void release_page(kf_spill_file *spill_file, uint32_t number)
{
    uint32_t *free_pages = (uint32_t *)spill_file->free_pages.data;
    free_pages[count_free_pages(spill_file)] = number;
    spill_file->free_pages.size += sizeof number;
    size_t reserve =
        KF_MAX(MIN_RESERVED_PAGES, (spill_file->page_count - count_free_pages(spill_file)) / 8);
    /* If the file system cannot punch holes, the space is reclaimed when the file is closed. */
    while (count_free_pages(spill_file) - spill_file->punched_count > reserve)
        (void)fallocate(spill_file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)(free_pages[spill_file->punched_count++] * spill_file->page_bytes),
                        (off_t)spill_file->page_bytes);
}

/* The part of a byte range that is within its first page. */
typedef struct page_extent {
    spill_page *page;
    uint64_t address;
    size_t size;
} page_extent;

static page_extent get_first_extent(const kf_spill_file *spill_file,
                                    const kf_spill_segment *segment, uint64_t offset, uint64_t size)
{
    spill_page *page = (spill_page *)segment->pages.data + offset / spill_file->page_bytes;
    size_t page_offset = offset % spill_file->page_bytes;
    return (page_extent){page, page->number * spill_file->page_bytes + page_offset,
                         KF_MIN(size, spill_file->page_bytes - page_offset)};
}

static kf_status append_to_segment(kf_env *env, kf_spill_segment *segment, const char *data,
                                   size_t size)
{
    const kf_spill_file *spill_file = env->spill_file;
    for (page_extent extent; size > 0; data += extent.size, size -= extent.size) {
        if (segment->size % spill_file->page_bytes == 0) {
            spill_page new_page = {};
            KF_TRY(kf_buffer_reserve(env, &segment->pages, sizeof new_page));
            KF_TRY(acquire_page(env, &new_page.number));
            KF_TRY(kf_buffer_append(env, &segment->pages, &new_page, sizeof new_page));
        }
        extent = get_first_extent(spill_file, segment, segment->size, size);
        extent.page->live_bytes += (uint32_t)extent.size;
        segment->size += extent.size;
        KF_TRY(kf_write_at(env, spill_file->descriptor, spill_file->name, extent.address, data,
                           extent.size));
    }
    return KF_OK;
}

kf_status kf_spill_append(kf_env *env, kf_spill_segment *segment, const void *data, size_t size)
{
    if (!env->spill_file)
        KF_TRY(open_spill_file(env));
    env->metrics.counters.spilled_bytes += size;
    kf_status status = append_to_segment(env, segment, data, size);
    close_if_unused(env);
    return status;
}

void kf_spill_free(kf_env *env, kf_spill_segment *segment)
{
    const spill_page *pages = (const spill_page *)segment->pages.data;
    for (size_t i = 0; i < segment->pages.size / sizeof *pages; i++)
        if (pages[i].live_bytes > 0)
            release_page(env->spill_file, pages[i].number);
    close_if_unused(env);
    kf_buffer_free(env, &segment->pages);
    segment->size = 0;
}

kf_status kf_spill_read(kf_env *env, const kf_spill_segment *segment, uint64_t offset, void *data,
                        size_t size)
{
    const kf_spill_file *spill_file = env->spill_file;
    for (size_t done = 0; done < size;) {
        page_extent extent = get_first_extent(spill_file, segment, offset + done, size - done);
        KF_TRY(kf_read_at(env, spill_file->descriptor, spill_file->name, extent.address,
                          (char *)data + done, extent.size));
        done += extent.size;
    }
    return KF_OK;
}

void kf_spill_release_range(kf_env *env, kf_spill_segment *segment, uint64_t offset, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        page_extent extent = get_first_extent(env->spill_file, segment, offset + done, size - done);
        extent.page->live_bytes -= (uint32_t)extent.size;
        if (extent.page->live_bytes == 0)
            release_page(env->spill_file, extent.page->number);
        done += extent.size;
    }
    close_if_unused(env);
}
