/* A file that all ranks write under a temporary name, and that is then renamed atomically. */
#ifndef KF_IO_ATOMIC_FILE_H
#define KF_IO_ATOMIC_FILE_H

#include "comm/shared_file.h"
#include "io/io.h"

typedef struct kf_atomic_file kf_atomic_file;

/* Local. Fails if the output file could not be written, or exists and may not be replaced. */
kf_status kf_atomic_file_check(kf_env *env, const kf_output_spec *output_spec);

/* Collective. After a failure *output is nullptr, and nothing is left behind. */
kf_status kf_atomic_file_open(kf_communicator *comm, const kf_output_spec *output_spec,
                              kf_atomic_file **output);

/* Local. Ranks write ranges that do not overlap. */
kf_status kf_atomic_file_write(kf_atomic_file *output, uint64_t offset, const void *data,
                               size_t size);

/* The underlying shared file. */
kf_shared_file *kf_atomic_file_get_handle(kf_atomic_file *output);

/* Collective. Syncs the file and renames it to its final path. */
kf_status kf_atomic_file_commit(kf_atomic_file *output);

/* Local, also after a failure; nullptr is allowed. Removes an uncommitted file. */
void kf_atomic_file_close(kf_atomic_file *output);

#endif
