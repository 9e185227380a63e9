#include "formats/hdf5/format.h"

#include "base/file.h"
#include "formats/hdf5/generic/inspect.h"
#include "formats/hdf5/generic/source.h"
#include "formats/hdf5/native/reader/catalog.h"
#include "formats/hdf5/native/reader/source.h"
#include "formats/hdf5/native/writer/sink.h"
#include "io/output_directory.h"

#define SIGNATURE "\x89HDF\r\n\x1A\n"

/* The superblock is at offset 0, or at this offset times a power of two. */
constexpr int MIN_USER_BLOCK_BYTES = 512;

/* The only directories among the input files are keyfold's own outputs. */
static kf_status probe_hdf5(kf_env *env, const kf_file_probe *file, bool *matches)
{
    *matches = file->is_directory || kf_has_magic(file, KF_MAGIC(SIGNATURE));
    if (kf_has_compression_suffix(file->path) || kf_has_extension(file->path, ".csv.tsv.txt"))
        return KF_OK;
    char found[sizeof SIGNATURE - 1];
    for (uint64_t offset = MIN_USER_BLOCK_BYTES; !*matches && offset + sizeof found <= file->size;
         offset *= 2) {
        KF_TRY(kf_read_at(env, file->descriptor, file->path, offset, found, sizeof found));
        *matches = memcmp(found, SIGNATURE, sizeof found) == 0;
    }
    return KF_OK;
}

static kf_status probe_native(kf_env *env, const kf_file_probe *file, bool *matches)
{
    return kf_is_native(env, file->path, matches);
}

static kf_status append_stored_command(kf_communicator *comm, kf_arena *arena, kf_input_files files,
                                       kf_buffer *text)
{
    const char *command = nullptr;
    if (files.count == 1)
        KF_TRY(kf_read_stored_command(comm, files.files[0].path, arena, &command));
    return command ? kf_buffer_printf(comm->env, text, "made by: %s\n", command) : KF_OK;
}

const kf_file_format kf_generic_hdf5_format = {
    .name = "HDF5",
    .option_value = "hdf5",
    .input_extensions = ".h5.hdf5.hdf.he5.h5ad.nc.nc4",
    .options = KF_TAKES_NULLS | KF_TAKES_TABLE,
    .probe = probe_hdf5,
    .file_description = "an HDF5 file",
    .open_source = kf_open_generic_hdf5_source,
    .get_extra_files = kf_get_hdf5_external_files,
    .inspect_tables = kf_inspect_hdf5_tables,
};

const kf_file_format kf_native_hdf5_format = {
    .name = "keyfold's HDF5",
    .output_extensions = ".h5.hdf5.hdf",
    .options = KF_TAKES_NULLS | KF_TAKES_COMPRESS | KF_TAKES_TAG,
    .directory_layout = &kf_native_directory_layout,
    .probe = probe_native,
    .variant_of = &kf_generic_hdf5_format,
    .open_source = kf_open_native_source,
    .open_sink = kf_open_native_sink,
    .inspect_metadata = append_stored_command,
};
