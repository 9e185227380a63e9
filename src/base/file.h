/* Complete reads and writes at an offset, timed in the metrics. An error message names `path`. */
#ifndef KF_BASE_FILE_H
#define KF_BASE_FILE_H

#include "base/env.h"

/* A file that ends too early is KF_EDATA. */
kf_status kf_read_at(kf_env *env, int descriptor, const char *path, uint64_t offset, void *data,
                     size_t size);
kf_status kf_write_at(kf_env *env, int descriptor, const char *path, uint64_t offset,
                      const void *data, size_t size);

#endif
