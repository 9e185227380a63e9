/* A program can restore an mtime but not a ctime, so only the timestamps' resolution
 * can hide a write. The device number is left out, because it differs between hosts. */
#include "io/file_fingerprint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

static const double kernel_tick_seconds = 0.01; /* the longest, at HZ=100 */

int kf_stat_uncached(const char *path, struct stat *metadata)
{
    struct statx current;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &current) != 0)
        return -1;
    *metadata = (struct stat){.st_mode = current.stx_mode,
                              .st_ino = current.stx_ino,
                              .st_size = (off_t)current.stx_size,
                              .st_mtim = {current.stx_mtime.tv_sec, current.stx_mtime.tv_nsec},
                              .st_ctim = {current.stx_ctime.tv_sec, current.stx_ctime.tv_nsec}};
    return 0;
}

uint64_t kf_hash_metadata(const char *path, const struct stat *metadata, uint64_t seed)
{
    int64_t words[] = {metadata->st_size,        (int64_t)metadata->st_ino,
                       metadata->st_mtim.tv_sec, metadata->st_mtim.tv_nsec,
                       metadata->st_ctim.tv_sec, metadata->st_ctim.tv_nsec};
    return XXH3_64bits_withSeed(words, sizeof words,
                                XXH3_64bits_withSeed(path, strlen(path), seed));
}

double kf_get_racy_interval(const struct stat *metadata)
{
    struct timespec now, changed = metadata->st_ctim;
    clock_gettime(CLOCK_REALTIME, &now);
    /* Lustre's timestamps are whole seconds. */
    double resolution = kernel_tick_seconds + (changed.tv_nsec == 0);
    double age =
        (double)(now.tv_sec - changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) * 1e-9;
    /* A negative age means that the server's clock is ahead of this host's. */
    return age < 0 ? resolution : age < resolution ? resolution - age : 0;
}

void kf_sleep_seconds(double seconds)
{
    long nanoseconds = (long)(seconds * 1e9);
    struct timespec remaining = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    while (nanoseconds > 0 && nanosleep(&remaining, &remaining) != 0 && errno == EINTR)
        continue;
}

static struct stat get_metadata_or_zeros(const char *path)
{
    struct stat metadata;
    return kf_stat_uncached(path, &metadata) == 0 ? metadata : (struct stat){};
}

uint64_t kf_fingerprint_file(const char *path)
{
    struct stat metadata = get_metadata_or_zeros(path);
    kf_sleep_seconds(kf_get_racy_interval(&metadata));
    return kf_hash_metadata(path, &metadata, 0);
}

bool kf_has_file_changed(kf_fingerprinted_file file)
{
    struct stat metadata = get_metadata_or_zeros(file.path);
    return kf_hash_metadata(file.path, &metadata, 0) != file.fingerprint;
}
