/* HDF5 does no disk I/O when keyfold writes. The ranks write the columns themselves, and HDF5 then
 * builds the metadata in memory. HDF5 therefore never sees a full disk, from which it cannot
 * recover, and only one rank has to initialize it. */
#include "formats/hdf5/native/writer/metadata_vfd.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

typedef struct image_file {
    H5FD_t base;
    kf_metadata_image *image;
} image_file;

static kf_metadata_image *get_image(const H5FD_t *file)
{
    return ((const image_file *)file)->image;
}

static H5FD_t *open_image(const char *, unsigned, hid_t property_list, haddr_t)
{
    kf_metadata_image *const *image = (kf_metadata_image *const *)H5Pget_driver_info(property_list);
    image_file *file = image ? kf_alloc_zeroed((*image)->env, 1, sizeof *file) : nullptr;
    if (file)
        file->image = *image;
    return (H5FD_t *)file;
}

static herr_t close_image(H5FD_t *file)
{
    kf_free(get_image(file)->env, file);
    return 0;
}

static haddr_t allocate_space(H5FD_t *file, H5FD_mem_t type, hid_t, hsize_t size)
{
    kf_metadata_image *image = get_image(file);
    haddr_t address = image->next_raw_address;
    if (type == H5FD_MEM_DRAW && address) {
        image->next_raw_address = 0;
        return address;
    }
    address = image->end ? KF_MAX(image->end, image->data_end) : 0;
    image->end = address + size;
    return address;
}

static haddr_t get_end(const H5FD_t *file, H5FD_mem_t)
{
    return get_image(file)->end;
}

static herr_t set_end(H5FD_t *file, H5FD_mem_t, haddr_t end)
{
    get_image(file)->end = end;
    return 0;
}

/* Returns the memory for this range of the file, or nullptr if it is raw data or cannot be
 * allocated. */
static char *map_address(kf_metadata_image *image, haddr_t address, size_t size)
{
    if (address + size <= KF_SUPERBLOCK_BYTES)
        return image->superblock + address;
    if (address < image->data_end)
        return nullptr;
    kf_buffer *tail = &image->tail;
    size_t start = address - image->data_end;
    if (start + size > tail->size) {
        size_t extra_bytes = start + size - tail->size;
        if (kf_buffer_reserve(image->env, tail, extra_bytes) != KF_OK)
            return nullptr;
        memset(tail->data + tail->size, 0, extra_bytes);
        tail->size += extra_bytes;
    }
    return tail->data + start;
}

static herr_t read_image(H5FD_t *file, H5FD_mem_t, hid_t, haddr_t address, size_t size, void *data)
{
    const char *from = map_address(get_image(file), address, size);
    if (!from)
        return -1;
    memcpy(data, from, size);
    return 0;
}

static herr_t write_image(H5FD_t *file, H5FD_mem_t, hid_t, haddr_t address, size_t size,
                          const void *data)
{
    char *to = map_address(get_image(file), address, size);
    if (to)
        memcpy(to, data, size);
    return 0;
}

/* Space that was allocated but never written must exist too. */
static herr_t truncate_image(H5FD_t *file, hid_t, hbool_t)
{
    kf_metadata_image *image = get_image(file);
    if (image->end > image->data_end && map_address(image, image->end - 1, 1))
        image->tail.size = image->end - image->data_end;
    return 0;
}

static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED, /* the first number that is free for private use */
#endif
    .name = "keyfold",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(kf_metadata_image *),
    .open = open_image,
    .close = close_image,
    .alloc = allocate_space,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_end,
    .read = read_image,
    .write = write_image,
    .truncate = truncate_image,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

kf_status kf_set_metadata_driver(kf_arena *arena, hid_t property_list, kf_metadata_image *image)
{
    hid_t id = kf_hdf5_defer_close(arena, H5FDregister(&driver));
    if (id < 0 || H5Pset_driver(property_list, id, (const void *)&image) < 0)
        return kf_hdf5_fail(arena->env, KF_EIO, "cannot set up HDF5 for writing");
    return KF_OK;
}
