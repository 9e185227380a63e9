/* An output directory: part files and the manifest that lists them. */
#ifndef KF_IO_OUTPUT_DIRECTORY_H
#define KF_IO_OUTPUT_DIRECTORY_H

#include "io/staging_path.h"

#define KF_MANIFEST_FILE_NAME "keyfold.json"

extern const kf_directory_layout kf_native_directory_layout;

typedef struct kf_output_directory {
    kf_staging_path staging; /* pass it to kf_staging_discard() when the sink closes */
    const kf_directory_layout *layout;
} kf_output_directory;

/* Local. Whether the directory contains the manifest or part files of keyfold's own format. */
kf_status kf_is_output_directory(kf_env *env, const char *path, bool *is_output);

/* Local, for a reader that does not follow the manifest. Fails if a directory that is read has a
 * manifest and the parts of two runs, as during a replacement or after an interrupted one. */
kf_status kf_check_unmixed_parts(kf_env *env, const kf_directory_layout *layout,
                                 kf_input_files files);

/* Local. Fails if the output directory could not be written, or may not be replaced. */
kf_status kf_output_directory_check(kf_env *env, const kf_directory_layout *layout,
                                    const kf_output_spec *output_spec);

/* Collective. Creates the directory output->staging.path, in which the ranks then write and sync
 * their parts. */
kf_status kf_output_directory_open(kf_communicator *comm, kf_arena *arena,
                                   const kf_directory_layout *layout,
                                   const kf_output_spec *output_spec, kf_output_directory *output);

/* The base name of part `part_index` of `rank`, or nullptr on failure. */
char *kf_format_part_name(kf_arena *arena, const kf_output_directory *output, int rank,
                          size_t part_index);

/* Local, on one rank. Commits the parts and `manifest` as the output. The first 256 bytes of
 * `manifest` must contain "keyfold_format", in quotes, and the run id. */
kf_status kf_output_directory_commit(kf_arena *arena, kf_output_directory *output,
                                     const char *manifest);

#endif
