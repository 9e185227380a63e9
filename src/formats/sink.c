/* Chooses the writer by the output's name. */
#include "formats/csv/format.h"
#include "formats/hdf5/format.h"
#include "formats/registry.h"
#include "io/atomic_file.h"
#include "io/io.h"
#include "io/output_directory.h"

#include <limits.h>

/* A directory is written in keyfold's own format, unless its name has the extension of another
 * format that writes directories. */
static const kf_file_format *find_directory_format(const char *path)
{
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%.*s", (int)strlen(path) - 1, path);
    const kf_file_format *format = kf_find_output_format(name);
    return format && format->directory_layout ? format : &kf_native_hdf5_format;
}

static kf_status choose_format(kf_env *env, const kf_output_spec *output_spec,
                               const kf_file_format **selected)
{
    const char *path = output_spec->path;
    if (!path || !*path)
        return kf_fail(env, KF_EUSAGE, "the output's path is empty");
    if (output_spec->as_text && kf_is_directory_path(path))
        return kf_fail(env, KF_EUSAGE, "cannot write %s: text goes to one file, not a directory",
                       path);
    const kf_file_format *format = *selected = output_spec->as_text ? &kf_lines_format
                                               : kf_is_directory_path(path)
                                                   ? find_directory_format(path)
                                                   : kf_find_output_format(path);
    bool is_compressed = kf_has_compression_suffix(path);
    if (output_spec->tag && (!format || !(format->options & KF_TAKES_TAG) || is_compressed))
        return kf_fail(env, KF_EUSAGE,
                       "checkpoint %s: a checkpoint is HDF5; end its name in .h5, or in / for a "
                       "directory",
                       path);
    if (!format)
        return kf_fail(
            env, KF_EUSAGE,
            "cannot tell how to write %s: end its name in %s, or in / for a directory of "
            "HDF5 files",
            path, kf_list_output_extensions().text);
    if (is_compressed && !format->is_text)
        return kf_fail(env, KF_EUSAGE, "cannot write %s: %s is compressed with \a--compress\a",
                       path, (format->variant_of ? format->variant_of : format)->name);
    if (output_spec->options.no_header && !(format->options & KF_TAKES_DIALECT))
        return kf_fail(env, KF_EUSAGE, "\a--no-header\a is for CSV and TSV, but %s is %s", path,
                       format->name);
    if (output_spec->options.compress && !is_compressed && !(format->options & KF_TAKES_COMPRESS))
        return kf_fail(
            env, KF_EUSAGE,
            "\a--compress\a is for HDF5 and Parquet; to compress %s, end its name in .gz or .zst",
            path);
    return KF_OK;
}

kf_status kf_check_output_spec(kf_communicator *comm, const kf_output_spec *output_spec,
                               const kf_schema *schema)
{
    kf_env *env = comm->env;
    const kf_file_format *format;
    KF_TRY(choose_format(env, output_spec, &format));
    KF_TRY(kf_check_hints(env, output_spec->options.hints));
    KF_TRY(kf_check_distinct_names(env, schema));
    if (format->check_output)
        KF_TRY(format->check_output(env, output_spec, schema));
    if (comm->rank == 0)
        KF_TRY(kf_is_directory_path(output_spec->path)
                   ? kf_output_directory_check(env, format->directory_layout, output_spec)
                   : kf_atomic_file_check(env, output_spec));
    return kf_sync_error(comm);
}

kf_status kf_open_sink(kf_communicator *comm, const kf_output_spec *output_spec,
                       const kf_schema *schema, kf_stream_properties properties, kf_sink **sink)
{
    const kf_file_format *format;
    KF_TRY(choose_format(comm->env, output_spec, &format));
    return format->open_sink(comm, output_spec, schema, properties, sink);
}
