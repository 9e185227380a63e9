/* Hidden temporary files and directories. Their names contain a run ID, from which a later job can
 * tell whether the process that created them has exited. All calls are local. */
#ifndef KF_BASE_TEMP_PATH_H
#define KF_BASE_TEMP_PATH_H

#include <stdint.h>

#define KF_TEMP_PREFIX ".keyfold-"

/* hexadecimal digits: 16 for the host ID, 6 for the process ID, 6 random */
constexpr int KF_RUN_ID_SIZE = 28;

typedef struct kf_temp_name {
    char text[sizeof KF_TEMP_PREFIX + KF_RUN_ID_SIZE];
} kf_temp_name;

/* TMPDIR, or /tmp. */
const char *kf_get_temp_directory(void);

/* Equal in two processes only if they share a kernel and a PID namespace. 0 if unavailable. */
uint64_t kf_get_host_id(void);

/* KF_TEMP_PREFIX followed by a new run ID. */
kf_temp_name kf_generate_temp_name(void);

/* Whether `id` starts with a run ID from this host whose rank 0 has exited. */
bool kf_is_run_id_stale(const char *id);

/* Removes a file, or a directory recursively. Does not follow symbolic links. */
void kf_remove_temp_path(const char *path);

/* Removes the temporary paths in `directory` whose run IDs are stale. */
void kf_remove_stale_temp_paths(const char *directory);

#endif
