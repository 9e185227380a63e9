#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

kf_status kf_read_at(kf_env *env, int descriptor, const char *path, uint64_t offset, void *data,
                     size_t size)
{
    kf_activity previous_activity = kf_switch_activity(env, KF_READING);
    kf_status status = KF_OK;
    for (size_t done = 0; done < size && status == KF_OK;) {
        ssize_t bytes_read =
            pread(descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (bytes_read > 0)
            done += (size_t)bytes_read;
        else if (bytes_read == 0)
            status = kf_fail(env, KF_EDATA, "%s is truncated: it ends before byte %llu", path,
                             (unsigned long long)(offset + size));
        else if (errno != EINTR)
            status = kf_fail(env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
    }
    kf_switch_activity(env, previous_activity);
    return status;
}

kf_status kf_write_at(kf_env *env, int descriptor, const char *path, uint64_t offset,
                      const void *data, size_t size)
{
    kf_activity previous_activity = kf_switch_activity(env, KF_WRITING);
    kf_status status = KF_OK;
    for (size_t done = 0; done < size && status == KF_OK;) {
        ssize_t bytes_written =
            pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (bytes_written >= 0)
            done += (size_t)bytes_written;
        else if (errno != EINTR)
            status = kf_fail(env, KF_EIO, "cannot write %s: %s", path, strerror(errno));
    }
    kf_switch_activity(env, previous_activity);
    return status;
}
