/* Expands the user's paths to the list of input files. */
#ifndef KF_IO_PATHS_H
#define KF_IO_PATHS_H

#include "io/file_fingerprint.h"
#include "io/format.h"

typedef struct kf_inputs {
    kf_input_files files; /* a directory that keyfold wrote counts as one file */
    uint64_t fingerprint; /* of the files' metadata; 0 if standard input is among them */
} kf_inputs;

/* Collective. Expands directories, globs and @list-files. The result is allocated in `arena`. */
kf_status kf_expand_paths(kf_communicator *comm, kf_arena *arena, const char *const *paths,
                          size_t count, kf_inputs *inputs);

/* Orders names as strcmp() does, but runs of digits by their value. */
int kf_compare_naturally(const char *a, const char *b);

/* Rank r probes files [kf_get_first_file(r), kf_get_first_file(r + 1)), so that no rank opens all
 * of them. */
static inline size_t kf_get_first_file(const kf_communicator *comm, int rank, kf_input_files files)
{
    return kf_get_first_partition(comm, rank, files.count);
}

#endif
