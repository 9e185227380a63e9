#include "io/file_probe.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether the first `size` bytes of the path end in one of `extensions`. */
static bool ends_in_extension(const char *path, size_t size, const char *extensions)
{
    for (const char *next; extensions && *extensions; extensions = next) {
        next = strchrnul(extensions + 1, '.');
        size_t length = (size_t)(next - extensions);
        if (length <= size && strncasecmp(path + size - length, extensions, length) == 0)
            return true;
    }
    return false;
}

bool kf_has_compression_suffix(const char *path)
{
    return ends_in_extension(path, strlen(path), ".gz.zst");
}

bool kf_has_extension(const char *path, const char *extensions)
{
    const char *end = kf_has_compression_suffix(path) ? strrchr(path, '.') : strchr(path, '\0');
    return ends_in_extension(path, (size_t)(end - path), extensions);
}

kf_status kf_open_file_probe(kf_env *env, const char *path, kf_file_probe *file)
{
    *file = (kf_file_probe){.path = path, .descriptor = -1};
    if (strcmp(path, "-") == 0)
        return KF_OK;
    struct stat file_stat;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &file_stat) != 0)
        return kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    file->is_directory = S_ISDIR(file_stat.st_mode);
    if (file->is_directory)
        return KF_OK;
    file->size = (uint64_t)file_stat.st_size;
    return kf_read_at(env, file->descriptor, path, 0, file->prefix,
                      KF_MIN(file->size, KF_PROBE_BYTES));
}

void kf_close_file_probe(kf_file_probe *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
}

bool kf_has_magic(const kf_file_probe *file, const char *magic, size_t size)
{
    return size > 0 && size <= KF_MIN(file->size, KF_PROBE_BYTES) &&
           memcmp(file->prefix, magic, size) == 0;
}
