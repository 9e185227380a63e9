/* What a dataset needs from outside its file: external storage and filter plug-ins. All calls are
 * local. */
#ifndef KF_FORMATS_HDF5_GENERIC_DATASET_EXTERNAL_STORAGE_H
#define KF_FORMATS_HDF5_GENERIC_DATASET_EXTERNAL_STORAGE_H

#include "formats/hdf5/generic/dataset/table_schema.h"

/* The runs of bytes in other files that hold a dataset with external storage, in order. */
typedef struct kf_external_segment {
    const char *path;
    uint64_t offset, size;
} kf_external_segment;

typedef struct kf_external_segments {
    kf_external_segment *items;
    size_t count;
} kf_external_segments;

kf_status kf_list_external_segments(kf_arena *arena, const kf_h5_generic_dataset *dataset,
                                    kf_external_segments *segments);

/* *unsupported_reason is "needs ..." for a file that is missing or too short, else nullptr. */
kf_status kf_find_external_storage_error(kf_arena *arena, kf_external_segments segments,
                                         const char **unsupported_reason);

/* `offset` counts from the start of the dataset. */
kf_status kf_read_external(kf_env *env, kf_external_segments segments, uint64_t offset, char *data,
                           size_t size);

/* Whether one of the dataset's filters is unavailable; `unsupported_reason` is then "needs ...". */
bool kf_find_filter_error(const kf_h5_generic_dataset *dataset,
                          char unsupported_reason[static KF_MESSAGE_BYTES]);

#endif
