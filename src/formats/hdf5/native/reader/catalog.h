/* Reads the manifests of keyfold's outputs. */
#ifndef KF_FORMATS_HDF5_NATIVE_READER_CATALOG_H
#define KF_FORMATS_HDF5_NATIVE_READER_CATALOG_H

#include "formats/hdf5/native/layout/manifest.h"
#include "io/format.h"

/* Collective. Returns the manifest of each output on every rank. The ranks divide the reading. */
kf_status kf_load_manifests(kf_communicator *comm, kf_arena *arena, kf_input_files outputs,
                            kf_manifest **manifests);

/* Local. Whether `path` is a file or a directory that keyfold's HDF5 writer created. */
kf_status kf_is_native(kf_env *env, const char *path, bool *is_native);

/* Collective. The command that created the output at `path`; nullptr if none is recorded. */
kf_status kf_read_stored_command(kf_communicator *comm, const char *path, kf_arena *arena,
                                 const char **command);

/* Collective. Fails, naming the cause, unless keyfold wrote `path`. */
kf_status kf_require_native(kf_communicator *comm, const char *path);

#endif
