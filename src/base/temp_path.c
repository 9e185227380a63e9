/* A temporary path is removed only if its creator has provably exited: same kernel, same PID
 * namespace, and no such process. Locks are no proof, since cluster file systems often lack them or
 * limit them to one node. */
#include "base/temp_path.h"

#include "base/string_view.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

constexpr int MAX_DIRECTORY_DEPTH = 8; /* Open MPI's session directory has depth 5 */

uint64_t kf_get_host_id(void)
{
    char boot_id[64];
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, boot_id, sizeof boot_id);
    close(descriptor);
    struct stat pid_namespace;
    if (size <= 0 || stat("/proc/self/ns/pid", &pid_namespace) != 0)
        return 0;
    return XXH3_64bits_withSeed(boot_id, (size_t)size, pid_namespace.st_ino);
}

kf_temp_name kf_generate_temp_name(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    kf_temp_name name;
    (void)snprintf(name.text, sizeof name.text, KF_TEMP_PREFIX "%016" PRIx64 "%06x%06x",
                   kf_get_host_id(), (unsigned)getpid() & 0xffffff,
                   (unsigned)(now.tv_nsec ^ now.tv_sec) & 0xffffff);
    return name;
}

/* A killed process remains a zombie until its parent reaps it. */
static bool is_zombie(pid_t process)
{
    char text[128];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", (int)process);
    int descriptor = open(text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, text, sizeof text);
    close(descriptor);
    const char *name_end = size > 2 ? memrchr(text, ')', (size_t)size - 2) : nullptr;
    return name_end && name_end[2] == 'Z';
}

bool kf_is_run_id_stale(const char *id)
{
    char host[17], process_digits[7] = "";
    uint64_t local_host_id = kf_get_host_id();
    (void)snprintf(host, sizeof host, "%016" PRIx64, local_host_id);
    if (!local_host_id || strspn(id, "0123456789abcdef") != KF_RUN_ID_SIZE ||
        !kf_starts_with(id, host))
        return false;
    memcpy(process_digits, id + strlen(host), sizeof process_digits - 1);
    pid_t process = (pid_t)strtol(process_digits, nullptr, 16);
    return (kill(process, 0) != 0 && errno == ESRCH) || is_zombie(process);
}

/* Uses descriptors and not nftw(), which would follow a symbolic link that concurrently replaced a
 * directory. */
static void remove_tree(int parent, const char *name, int max_depth)
{
    if (unlinkat(parent, name, 0) == 0 || max_depth == 0)
        return;
    int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return;
    DIR *listing = fdopendir(directory);
    if (!listing) {
        close(directory);
        return;
    }
    for (struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_tree(directory, entry->d_name, max_depth - 1);
    closedir(listing);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void kf_remove_temp_path(const char *path)
{
    remove_tree(AT_FDCWD, path, MAX_DIRECTORY_DEPTH);
}

void kf_remove_stale_temp_paths(const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (kf_starts_with(entry->d_name, KF_TEMP_PREFIX) &&
            kf_is_run_id_stale(entry->d_name + strlen(KF_TEMP_PREFIX)))
            remove_tree(dirfd(listing), entry->d_name, MAX_DIRECTORY_DEPTH);
    closedir(listing);
}

const char *kf_get_temp_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && directory[0] ? directory : "/tmp";
}
