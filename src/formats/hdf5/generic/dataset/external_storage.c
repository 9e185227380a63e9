/* What a dataset needs from outside its file: external storage and filter plug-ins.
 *
 * HDF5 looks for external storage in the working directory and pads a short file with zeros, so
 * keyfold reads those files itself. */
#include "formats/hdf5/generic/dataset/external_storage.h"
#include "base/file.h"
#include "formats/hdf5/generic/dataset/datasets.h"
#include "formats/hdf5/generic/dataset/virtual.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static kf_status locate_segment(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                const char *name, const char **path)
{
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    if (!prefix || !*prefix || name[0] == '/')
        return kf_locate_source_file(arena, dataset, name, path);
    static const char origin[] = "${ORIGIN}";
    bool is_relative = strncmp(prefix, origin, strlen(origin)) == 0;
    *path = kf_arena_printf(arena, "%s%s/%s", is_relative ? "." : "",
                            prefix + (is_relative ? strlen(origin) : 0), name);
    if (!*path)
        return KF_ENOMEM;
    return is_relative ? kf_locate_source_file(arena, dataset, *path, path) : KF_OK;
}

kf_status kf_list_external_segments(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                    kf_external_segments *segments)
{
    int count = H5Pget_external_count(dataset->creation_properties);
    *segments = (kf_external_segments){};
    if (count <= 0)
        return KF_OK;
    if (!(segments->items = kf_arena_array(arena, (size_t)count, sizeof *segments->items)))
        return KF_ENOMEM;
    uint64_t remaining = dataset->rows * dataset->row_bytes;
    for (unsigned i = 0; i < (unsigned)count && remaining > 0; i++) {
        char *name = kf_arena_zeroed(arena, PATH_MAX, 1);
        off_t offset;
        hsize_t size;
        if (!name)
            return KF_ENOMEM;
        if (H5Pget_external(dataset->creation_properties, i, PATH_MAX - 1, name, &offset, &size) <
            0)
            return kf_fail_dataset(arena->env, dataset);
        kf_external_segment *segment = &segments->items[segments->count++];
        *segment =
            (kf_external_segment){.offset = (uint64_t)offset, .size = KF_MIN(size, remaining)};
        remaining -= segment->size;
        KF_TRY(locate_segment(arena, dataset, name, &segment->path));
    }
    return remaining == 0 ? KF_OK : kf_fail_dataset(arena->env, dataset);
}

kf_status kf_find_external_storage_error(kf_arena *arena, kf_external_segments segments,
                                         const char **unsupported_reason)
{
    *unsupported_reason = nullptr;
    for (size_t i = 0; i < segments.count; i++) {
        kf_external_segment segment = segments.items[i];
        struct stat object_info;
        if (stat(segment.path, &object_info) != 0)
            *unsupported_reason = kf_arena_printf(arena, "needs the external file %s: %s",
                                                  segment.path, strerror(errno));
        else if ((uint64_t)object_info.st_size < segment.offset + segment.size)
            *unsupported_reason = kf_arena_printf(
                arena, "needs %" PRIu64 " bytes of the external file %s, which has only %" PRIu64,
                segment.offset + segment.size, segment.path, (uint64_t)object_info.st_size);
        else
            continue;
        return *unsupported_reason ? KF_OK : KF_ENOMEM;
    }
    return KF_OK;
}

kf_status kf_read_external(kf_env *env, kf_external_segments segments, uint64_t offset, char *data,
                           size_t size)
{
    for (size_t i = 0; i < segments.count && size > 0; i++) {
        kf_external_segment segment = segments.items[i];
        if (offset >= segment.size) {
            offset -= segment.size;
            continue;
        }
        size_t count = KF_MIN(size, segment.size - offset);
        int file = open(segment.path, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            return kf_fail(env, KF_EIO, "cannot read %s: %s", segment.path, strerror(errno));
        kf_status status =
            kf_read_at(env, file, segment.path, segment.offset + offset, data, count);
        close(file);
        KF_TRY(status);
        data += count;
        size -= count;
        offset = 0;
    }
    return KF_OK;
}

/* HDF5 skips a plug-in that does not load without a word, so this tries each of them again. */
static void find_load_error(char *error, size_t capacity)
{
    unsigned count = 0;
    H5PLsize(&count);
    *error = '\0';
    for (unsigned i = 0; i < count; i++) {
        char directory[PATH_MAX] = "", pattern[PATH_MAX + 16];
        glob_t found = {};
        H5PLget(i, directory, sizeof directory);
        (void)snprintf(pattern, sizeof pattern, "%s/lib*.so*", directory);
        glob(pattern, 0, nullptr, &found);
        for (size_t j = 0; j < found.gl_pathc; j++) {
            void *library = dlopen(found.gl_pathv[j], RTLD_LAZY);
            size_t size = strlen(error);
            if (library)
                dlclose(library);
            else
                (void)snprintf(error + size, capacity - size, "%s%s (%s)", size ? ", " : "",
                               found.gl_pathv[j], dlerror());
        }
        globfree(&found);
    }
}

bool kf_find_filter_error(const kf_h5_generic_dataset *dataset,
                          char unsupported_reason[static KF_MESSAGE_BYTES])
{
    int count = H5Pget_nfilters(dataset->creation_properties);
    for (int i = 0; i < count; i++) {
        char name[64] = "", error[KF_MESSAGE_BYTES / 2];
        H5Z_filter_t filter = H5Pget_filter2(dataset->creation_properties, (unsigned)i, nullptr,
                                             nullptr, nullptr, sizeof name, name, nullptr);
        if (filter < 0 || H5Zfilter_avail(filter) > 0)
            continue;
        find_load_error(error, sizeof error);
        (void)snprintf(unsupported_reason, KF_MESSAGE_BYTES,
                       "needs the HDF5 filter %s%s(number %d), %s%s", name, *name ? " " : "",
                       filter,
                       *error ? "which no loaded plug-in provides; these failed to load: "
                              : "which is not installed; set HDF5_PLUGIN_PATH to a directory that "
                                "has it",
                       error);
        return true;
    }
    return false;
}
