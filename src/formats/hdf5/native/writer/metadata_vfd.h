/* An HDF5 virtual file driver that stores a file's metadata in memory, and allocates datasets at
 * addresses whose data is already written. */
#ifndef KF_FORMATS_HDF5_NATIVE_WRITER_METADATA_VFD_H
#define KF_FORMATS_HDF5_NATIVE_WRITER_METADATA_VFD_H

#include "base/buffer.h"
#include "formats/hdf5/native/layout/layout.h"

typedef struct kf_metadata_image {
    kf_env *env;
    uint64_t
        data_end; /* HDF5 does not access the raw data between the superblock and this address */
    uint64_t next_raw_address; /* if not 0, the address of the next dataset or chunk */
    uint64_t end;
    char superblock[KF_SUPERBLOCK_BYTES];
    kf_buffer tail; /* the bytes from `data_end` on */
} kf_metadata_image;

/* Directs files created with this access property list to `image`. A failure to grow the image is
 * recorded in its env, and not reported to HDF5. */
kf_status kf_set_metadata_driver(kf_arena *arena, hid_t property_list, kf_metadata_image *image);

#endif
