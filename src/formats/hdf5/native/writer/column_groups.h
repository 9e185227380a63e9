/* Holds the records of a table that has too many fields for a spool each. One store holds a group
 * of adjacent fields, and the groups are written one after another. Lists are not held here,
 * since they may be streamed. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_COLUMN_GROUPS_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_COLUMN_GROUPS_H

#include "formats/hdf5/native/writer/column_writer.h"
#include "storage/batch_store.h"

typedef struct kf_column_group {
    size_t first_field;
    kf_schema schema; /* lists are KF_UNUSED */
    kf_batch_store store;
} kf_column_group;

typedef struct kf_column_groups {
    kf_column_group *all;
    size_t count; /* 0 if the table is narrow enough to need none */
} kf_column_groups;

/* The arena frees the groups. */
kf_status kf_column_groups_init(kf_column_groups *groups, kf_arena *arena, kf_communicator *comm,
                                const kf_schema *schema);

kf_status kf_column_groups_add(kf_column_groups *groups, const kf_batch *batch);

uint64_t kf_column_groups_get_bytes(const kf_column_groups *groups);

/* Moves a group's records into `writers`, which has one entry for each of `levels`. */
kf_status kf_column_group_release(kf_column_group *group, const kf_levels *levels,
                                  kf_column_writer *writers);

#endif
