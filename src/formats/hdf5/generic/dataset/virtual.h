/* Locates and verifies the sources of a virtual dataset. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_VIRTUAL_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_VIRTUAL_H

#include "formats/hdf5/generic/dataset/external_files.h"
#include "formats/hdf5/generic/dataset/table_schema.h"

/* Where the file `name` that the dataset refers to is, or else should be. */
kf_status kf_locate_source_file(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                const char *name, const char **path);

typedef struct kf_virtual_mappings kf_virtual_mappings;

kf_status kf_load_virtual_mappings(kf_arena *arena, kf_h5_generic_dataset *dataset,
                                   kf_virtual_mappings **mappings);

/* Checks the sources of rows [first, *end), and may lower *end to limit the number of open
 * sources. */
kf_status kf_prepare_virtual_sources(kf_virtual_mappings *mappings, uint64_t first, uint64_t *end);

/* Call it after the read. Fails if HDF5 may have skipped a source. */
kf_status kf_verify_virtual_sources(const kf_virtual_mappings *mappings);

/* Adds to `list` the external files that store the dataset's rows. */
kf_status kf_list_external_files(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                 kf_external_files *list);

#endif
