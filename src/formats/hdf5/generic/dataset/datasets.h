/* Opens datasets, and reads their shapes and attributes. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_DATASETS_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_DATASETS_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* Takes ownership of `id`. */
kf_status kf_adopt_dataset(kf_stored_table *table, const char *path, hid_t id,
                           kf_h5_generic_dataset **dataset);

/* Opens the table's member `name`, which must exist. */
kf_status kf_open_dataset(kf_stored_table *table, const char *name,
                          kf_h5_generic_dataset **dataset);

/* Makes the first axis that of the rows. */
void kf_reset_row_axis(kf_h5_generic_dataset *dataset);

/* Call these before and after each use of `id` or `creation_properties`. They reopen and close a
 * dataset that has closes_when_idle. */
kf_status kf_acquire_dataset(kf_env *env, kf_h5_generic_dataset *dataset);
void kf_release_dataset(kf_h5_generic_dataset *dataset);

/* Frees HDF5's cached state for the dataset, and applies cache_bytes. */
kf_status kf_reopen_dataset(kf_env *env, kf_h5_generic_dataset *dataset);

/* Call it immediately after the HDF5 call that failed. */
kf_status kf_fail_dataset(kf_env *env, const kf_h5_generic_dataset *dataset);

/* "parent/name", or nullptr. */
const char *kf_join_member_path(kf_arena *arena, const char *parent, const char *name);

/* *text is "" if there is no such attribute, or it is not one string. */
kf_status kf_read_text_attribute(kf_arena *arena, hid_t object, const char *name,
                                 const char **text);

/* Reads up to `max_count` numbers, and returns their count: 0 if there is no such attribute. */
size_t kf_read_number_attribute(hid_t object, const char *name, long double *numbers,
                                size_t max_count);

#endif
