/* Prevents a virtual dataset with missing sources from reading as zeros.
 *
 * HDF5 silently returns the fill value for a source that is missing, too short or cannot be opened,
 * and it leaves every source open until it runs out of descriptors. So each source is checked just
 * before its rows are read, and the dataset is reopened after MAX_OPEN_SOURCES of them. */
#include "formats/hdf5/generic/dataset/virtual.h"

#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/external_storage.h"
#include "io/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int MAX_OPEN_SOURCES = 8;
constexpr int MAX_NESTING = 8;

typedef struct source_mapping {
    uint64_t first, end; /* the rows that it touches */
    size_t index;
} source_mapping;

struct kf_virtual_mappings {
    kf_env *env;
    kf_h5_generic_dataset *dataset;
    source_mapping *items; /* by first row */
    size_t count;
    size_t checked_count; /* mappings checked or skipped */
    size_t opened_count;  /* since the dataset was last opened */
};

typedef ssize_t name_getter(hid_t creation_properties, size_t index, char *name, size_t size);

/* Unescapes "%%". Sets *is_pattern if the name is a pattern for any number of sources. */
static kf_status get_source_name(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                 name_getter *get_name, size_t index, char **name, bool *is_pattern)
{
    ssize_t size = get_name(dataset->creation_properties, index, nullptr, 0);
    if (size < 0)
        return kf_hdf5_fail(arena->env, KF_EDATA, "%s: cannot read the sources of %s",
                            dataset->file_path, dataset->path);
    char *to = *name = kf_arena_zeroed(arena, (size_t)size + 2, 1);
    if (!to)
        return KF_ENOMEM;
    get_name(dataset->creation_properties, index, to, (size_t)size + 1);
    for (const char *from = to; *from; *to++ = *from++) {
        *is_pattern |= from[0] == '%' && from[1] == 'b';
        from += from[0] == '%' && from[1] == '%';
    }
    *to = '\0';
    return KF_OK;
}

/* The file that contains the dataset, which may be the target of an external link. */
static kf_status get_containing_file(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                     const char **path)
{
    char name[PATH_MAX];
    if (H5Fget_name(dataset->id, name, sizeof name) < 0)
        return kf_fail_dataset(arena->env, dataset);
    *path = kf_arena_copy_string(arena, name, strlen(name));
    return *path ? KF_OK : KF_ENOMEM;
}

/* The path at which HDF5 will find `name`, or else its expected path. HDF5 would also accept a base
 * name in the working directory, but that is likely to be another run's file. */
static const char *resolve_source_path(kf_arena *arena, const char *containing_file,
                                       const char *name)
{
    if (strcmp(name, ".") == 0)
        return containing_file;
    if (name[0] == '/' && access(name, F_OK) == 0)
        return name;
    const char *relative = name[0] == '/' ? strrchr(name, '/') + 1 : name;
    char resolved[PATH_MAX];
    const char *base_paths[] = {containing_file,
                                realpath(containing_file, resolved) ? resolved : containing_file},
               *expected = nullptr;
    for (size_t i = 0; i < KF_COUNT_OF(base_paths); i++) {
        const char *slash = strrchr(base_paths[i], '/');
        int directory_size = slash ? (int)(slash + 1 - base_paths[i]) : 0;
        const char *path =
            kf_arena_printf(arena, "%.*s%s", directory_size, base_paths[i], relative);
        if (!path || access(path, F_OK) == 0)
            return path;
        expected = expected ? expected : path;
    }
    return name[0] == '/' || (strchr(name, '/') && access(name, F_OK) == 0) ? name : expected;
}

kf_status kf_locate_source_file(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                const char *name, const char **path)
{
    const char *containing_file = "";
    KF_TRY(get_containing_file(arena, dataset, &containing_file));
    *path = resolve_source_path(arena, containing_file, name);
    return *path ? KF_OK : KF_ENOMEM;
}

/* Sets the file and the path of `source`; the file is nullptr for a pattern. */
static kf_status find_source(kf_arena *arena, const kf_h5_generic_dataset *dataset, size_t index,
                             kf_stored_table *source)
{
    char *file = nullptr, *path = nullptr;
    bool is_pattern = false;
    KF_TRY(get_source_name(arena, dataset, H5Pget_virtual_filename, index, &file, &is_pattern));
    KF_TRY(get_source_name(arena, dataset, H5Pget_virtual_dsetname, index, &path, &is_pattern));
    *source = (kf_stored_table){.arena = arena, .path = path};
    return is_pattern ? KF_OK : kf_locate_source_file(arena, dataset, file, &source->file_path);
}

static bool is_unlimited(hid_t space)
{
    hsize_t count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0 ||
        H5Sget_regular_hyperslab(space, nullptr, nullptr, count, block) < 0)
        return false;
    bool unlimited = false;
    for (int axis = H5Sget_simple_extent_ndims(space); axis-- > 0;)
        unlimited |= count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED;
    return unlimited;
}

static bool is_long_enough(kf_arena *arena, const kf_h5_generic_dataset *dataset, size_t index,
                           const kf_h5_generic_dataset *source)
{
    hid_t virtual_space =
        kf_hdf5_defer_close(arena, H5Pget_virtual_vspace(dataset->creation_properties, index));
    if (is_unlimited(virtual_space))
        return true;
    hid_t source_space =
        kf_hdf5_defer_close(arena, H5Pget_virtual_srcspace(dataset->creation_properties, index));
    if (H5Sget_select_type(source_space) != H5S_SEL_HYPERSLABS)
        return source->rows * source->items >= (uint64_t)H5Sget_select_npoints(virtual_space);
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    bool fits = H5Sget_simple_extent_ndims(source_space) == source->rank &&
                H5Sget_select_bounds(source_space, low, high) >= 0;
    for (int axis = 0; fits && axis < source->rank; axis++)
        fits = high[axis] < source->extent[axis];
    return fits;
}

static kf_status fail_invalid_source(const kf_h5_generic_dataset *dataset,
                                     const kf_stored_table *source, const char *cause)
{
    return kf_fail(source->arena->env, KF_EDATA,
                   "%s: the virtual dataset %s takes rows from %s in %s, which %s",
                   dataset->file_path, dataset->path, source->path, source->file_path, cause);
}

static kf_status check_source(kf_env *env, const kf_h5_generic_dataset *dataset, size_t index,
                              int depth);

static kf_status open_source(kf_arena *arena, const kf_h5_generic_dataset *dataset, size_t index,
                             int depth)
{
    kf_stored_table location;
    KF_TRY(find_source(arena, dataset, index, &location));
    if (!location.file_path)
        return KF_OK;
    if (access(location.file_path, F_OK) != 0)
        return fail_invalid_source(dataset, &location, "is missing");
    KF_TRY(kf_hdf5_open(arena, location.file_path, &location.file));
    hid_t id = H5Dopen2(location.file, location.path, H5P_DEFAULT);
    if (id < 0)
        return fail_invalid_source(dataset, &location, "has no such dataset");
    kf_h5_generic_dataset *source;
    KF_TRY(kf_adopt_dataset(&location, location.path, id, &source));
    if (!is_long_enough(arena, dataset, index, source))
        return fail_invalid_source(dataset, &location, "is too short");

    size_t count = 0;
    if (source->layout == H5D_VIRTUAL && depth == MAX_NESTING)
        return fail_invalid_source(dataset, &location, "leads to virtual datasets without end");
    if (source->layout == H5D_VIRTUAL &&
        H5Pget_virtual_count(source->creation_properties, &count) < 0)
        return kf_fail_dataset(arena->env, source);
    for (size_t i = 0; i < count; i++)
        KF_TRY(check_source(arena->env, source, i, depth + 1));
    return KF_OK;
}

static kf_status check_source(kf_env *env, const kf_h5_generic_dataset *dataset, size_t index,
                              int depth)
{
    kf_arena arena = {.env = env};
    kf_status status = open_source(&arena, dataset, index, depth);
    kf_arena_free(&arena);
    return status;
}

static int compare_mappings(const void *a, const void *b)
{
    uint64_t left = ((const source_mapping *)a)->first, right = ((const source_mapping *)b)->first;
    return (left > right) - (left < right);
}

kf_status kf_load_virtual_mappings(kf_arena *arena, kf_h5_generic_dataset *dataset,
                                   kf_virtual_mappings **mappings)
{
    kf_virtual_mappings found = {.env = arena->env, .dataset = dataset};
    size_t count;
    if (H5Pget_virtual_count(dataset->creation_properties, &count) < 0)
        return kf_fail_dataset(arena->env, dataset);
    found.items = kf_arena_array(arena, count, sizeof *found.items);
    if (!found.items)
        return KF_ENOMEM;
    for (size_t i = 0; i < count; i++) {
        hsize_t low[H5S_MAX_RANK] = {}, high[H5S_MAX_RANK] = {};
        hid_t virtual_space = H5Pget_virtual_vspace(dataset->creation_properties, i);
        if (is_unlimited(virtual_space) || H5Sget_select_bounds(virtual_space, low, high) < 0)
            low[0] = 0, high[0] = dataset->rows;
        if (H5Sget_select_type(virtual_space) != H5S_SEL_NONE)
            found.items[found.count++] = (source_mapping){low[0], high[0] + 1, i};
        H5Sclose(virtual_space);
    }
    qsort(found.items, found.count, sizeof *found.items, compare_mappings);
    *mappings = kf_arena_copy(arena, &found, sizeof found);
    return *mappings ? KF_OK : KF_ENOMEM;
}

kf_status kf_prepare_virtual_sources(kf_virtual_mappings *mappings, uint64_t first, uint64_t *end)
{
    if (mappings->opened_count >= MAX_OPEN_SOURCES) {
        KF_TRY(kf_reopen_dataset(mappings->env, mappings->dataset));
        mappings->opened_count = 0;
    }
    for (; mappings->checked_count < mappings->count; mappings->checked_count++) {
        const source_mapping *next = &mappings->items[mappings->checked_count];
        if (next->first > first && mappings->opened_count >= MAX_OPEN_SOURCES)
            *end = KF_MIN(*end, next->first);
        if (next->first >= *end)
            break;
        if (next->end > first) {
            KF_TRY(check_source(mappings->env, mappings->dataset, next->index, 0));
            mappings->opened_count++;
        }
    }
    return KF_OK;
}

/* Sources stay open, so if descriptors ran out during the read, there are still none. */
kf_status kf_verify_virtual_sources(const kf_virtual_mappings *mappings)
{
    const kf_h5_generic_dataset *dataset = mappings->dataset;
    int descriptor = open(dataset->file_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return kf_fail(mappings->env, KF_EIO,
                       "%s: cannot open all the sources of the virtual dataset %s: %s",
                       dataset->file_path, dataset->path, strerror(errno));
    close(descriptor);
    return KF_OK;
}

kf_status kf_list_external_files(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                 kf_external_files *list)
{
    const char *containing_file = "";
    KF_TRY(get_containing_file(arena, dataset, &containing_file));
    if (strcmp(containing_file, dataset->file_path) != 0)
        KF_TRY(kf_add_external_file(list, containing_file));

    kf_external_segments segments;
    KF_TRY(kf_list_external_segments(arena, dataset, &segments));
    for (size_t i = 0; i < segments.count; i++)
        KF_TRY(kf_add_external_file(list, segments.items[i].path));
    size_t count = 0;
    if (dataset->layout == H5D_VIRTUAL &&
        H5Pget_virtual_count(dataset->creation_properties, &count) < 0)
        return kf_fail_dataset(arena->env, dataset);
    for (size_t i = 0; i < count; i++) {
        kf_stored_table source;
        KF_TRY(find_source(arena, dataset, i, &source));
        if (source.file_path)
            KF_TRY(kf_add_external_file(list, source.file_path));
        else
            list->fingerprint += dataset->rows;
    }
    return KF_OK;
}
