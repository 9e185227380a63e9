/* The interface from the plan to file I/O. All calls are collective, and copy the arguments that
 * they retain. */
#ifndef KF_IO_IO_H
#define KF_IO_IO_H

#include "io/format.h"

#include <keyfold/actions.h>
#include <keyfold/files.h>

/* Applies every option but `key`. */
kf_status kf_open_source(kf_communicator *comm, const char *const *paths, size_t count,
                         const kf_read_options *options, kf_source **source);

kf_status kf_inspect_path(kf_communicator *comm, const char *path, const kf_read_options *options,
                          FILE *file);

/* Fails, before any data is processed, if the output could not be written with `schema`. */
kf_status kf_check_output_spec(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema);

kf_status kf_open_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                       const kf_schema *schema, kf_stream_properties properties, kf_sink **sink);

kf_status kf_open_printer(kf_communicator *comm, kf_print_format format, FILE *file,
                          const kf_schema *schema, kf_sink **sink);

/* The tag of the keyfold output at `path`: "" if it has none, or there is no such output. */
kf_status kf_read_stored_tag(kf_communicator *comm, const char *path, kf_arena *arena,
                             const char **tag);

kf_status kf_verify_path(kf_communicator *comm, const char *path, uint64_t *rows);

/* Local. The version of HDF5 that keyfold was built with. */
const char *kf_get_hdf5_version(void);

/* Local; call at process exit. After reading a corrupt file, HDF5 would print errors as it shuts
 * down. */
void kf_hdf5_disable_error_printing(void);

#endif
