#include "formats/hdf5/generic/dataset/external_files.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MIN_CAPACITY = 16;

static int compare_fingerprints(const void *left, const void *right)
{
    const kf_fingerprinted_file *a = left, *b = right;
    return (a->fingerprint > b->fingerprint) - (a->fingerprint < b->fingerprint);
}

/* A fingerprint covers the path, so equal ones are of the same file. */
void kf_deduplicate_external_files(kf_external_files *list)
{
    if (list->count == 0)
        return;
    qsort(list->files, list->count, sizeof *list->files, compare_fingerprints);
    size_t last = 0;
    for (size_t i = 1; i < list->count; i++)
        if (list->files[i].fingerprint != list->files[last].fingerprint)
            list->files[++last] = list->files[i];
    list->count = last + 1;
}

kf_status kf_add_external_file(kf_external_files *list, const char *path)
{
    if (list->count == list->capacity) {
        size_t capacity = KF_MAX(2 * list->capacity, MIN_CAPACITY);
        kf_fingerprinted_file *files = kf_arena_array(list->arena, capacity, sizeof *files);
        if (!files)
            return KF_ENOMEM;
        if (list->count > 0)
            memcpy(files, list->files, list->count * sizeof *files);
        list->files = files;
        list->capacity = capacity;
    }
    uint64_t fingerprint = kf_fingerprint_file(path);
    list->fingerprint += fingerprint;
    if (list->count > 0 && list->files[list->count - 1].fingerprint == fingerprint)
        return KF_OK;
    if (!(path = kf_arena_copy_string(list->arena, path, strlen(path))))
        return KF_ENOMEM;
    list->files[list->count++] = (kf_fingerprinted_file){path, fingerprint};
    return KF_OK;
}
