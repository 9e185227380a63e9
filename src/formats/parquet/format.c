#include "formats/parquet/format.h"

#include "base/file.h"
#include "formats/parquet/module/interface.h"
#include "formats/parquet/reader/source.h"
#include "formats/parquet/writer/sink.h"
#include "io/output_directory.h"

/* Text may start with the magic number too. So it must also end the file, or be followed by a page
 * header, as in a truncated file. "PARE" marks an encrypted footer. */
static kf_status probe_parquet(kf_env *env, const kf_file_probe *file, bool *matches)
{
    *matches = kf_has_magic(file, KF_MAGIC(KF_PARQUET_MAGIC "\x15"));
    if (*matches ||
        !(kf_has_magic(file, KF_MAGIC(KF_PARQUET_MAGIC)) || kf_has_magic(file, KF_MAGIC("PARE"))))
        return KF_OK;
    char suffix[KF_PARQUET_MAGIC_BYTES];
    KF_TRY(kf_read_at(env, file->descriptor, file->path, file->size - sizeof suffix, suffix,
                      sizeof suffix));
    *matches = file->size > 2 * sizeof suffix && memcmp(suffix, file->prefix, sizeof suffix) == 0;
    return KF_OK;
}

static kf_status open_source(kf_communicator *comm, kf_input_files files,
                             const kf_read_options *options, kf_source **source)
{
    if (comm->rank == 0)
        KF_TRY(kf_check_unmixed_parts(comm->env, &kf_parquet_directory_layout, files));
    return kf_open_parquet_source(comm, files, options, source);
}

const kf_file_format kf_parquet_format = {
    .name = "Parquet",
    .option_value = "parquet",
    .input_extensions = ".parquet.pq",
    .output_extensions = ".parquet.pq",
    .options = KF_TAKES_COMPRESS,
    .directory_layout = &kf_parquet_directory_layout,
    .probe = probe_parquet,
    .file_description = "a Parquet file",
    .open_source = open_source,
    .check_output = kf_check_parquet_output,
    .open_sink = kf_open_parquet_sink,
};
