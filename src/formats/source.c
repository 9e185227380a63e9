/* Opens a source from paths: lists the files, detects their format, and opens its reader. */
#include "formats/source.h"

#include "formats/detect.h"
#include "io/input_guard.h"
#include "io/io.h"
#include "io/paths.h"

kf_status kf_open_reader(kf_communicator *comm, kf_input_files files, const kf_file_format *format,
                         const kf_read_options *options, kf_source **source)
{
    kf_input_guard *guard;
    KF_TRY(kf_create_input_guard(comm, files, format->is_text, &guard));
    kf_status status = format->open_source(comm, files, options, source);
    if (status != KF_OK) {
        kf_free_input_guard(guard);
        return status;
    }
    kf_fingerprinted_files extra_files = {};
    if (format->get_extra_files)
        extra_files = format->get_extra_files(*source);
    kf_attach_input_guard(guard, extra_files, *source);
    return KF_OK;
}

static kf_status open_paths(kf_communicator *comm, kf_arena *arena, const char *const *paths,
                            size_t count, const kf_read_options *options, kf_source **source)
{
    KF_TRY(kf_check_partition_count(comm->env, options->partitions));
    kf_inputs inputs;
    const kf_file_format *format;
    KF_TRY(kf_expand_paths(comm, arena, paths, count, &inputs));
    KF_TRY(kf_detect_format(comm, inputs.files, options, &format));
    KF_TRY(kf_open_reader(comm, inputs.files, format, options, source));
    (*source)->fingerprint = inputs.fingerprint ^ (*source)->fingerprint << 1;
    return KF_OK;
}

kf_status kf_open_source(kf_communicator *comm, const char *const *paths, size_t count,
                         const kf_read_options *options, kf_source **source)
{
    static const kf_read_options defaults;
    kf_arena arena = {.env = comm->env};
    kf_status status =
        open_paths(comm, &arena, paths, count, options ? options : &defaults, source);
    kf_arena_free(&arena);
    return status;
}
