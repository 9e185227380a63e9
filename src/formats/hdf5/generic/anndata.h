/* The columns that AnnData stores in more than one dataset. All calls are local. */
#ifndef KF_FORMATS_HDF5_GENERIC_ANNDATA_H
#define KF_FORMATS_HDF5_GENERIC_ANNDATA_H

#include "formats/hdf5/generic/dataset/table_schema.h"

typedef enum kf_anndata_encoding {
    KF_ANNDATA_NONE,
    KF_ANNDATA_FRAME,
    KF_ANNDATA_CATEGORICAL,
    KF_ANNDATA_NULLABLE
} kf_anndata_encoding;

kf_status kf_get_anndata_encoding(kf_arena *arena, hid_t group, kf_anndata_encoding *encoding);

/* Gives the table's last column the categories or the mask in its member `group_name`. */
kf_status kf_complete_anndata_column(kf_stored_table *table, const char *group_name,
                                     kf_anndata_encoding encoding);

/* Gives integer codes their categories, if AnnData before 0.8 stored any. */
kf_status kf_apply_legacy_categories(const kf_stored_table *table, kf_stored_column *column);

#endif
