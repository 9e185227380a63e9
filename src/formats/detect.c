/* Detects each file's format from its first bytes and its extension.
 *
 * Every file is probed, each by one rank: a stray README among the parts, or a Parquet file named
 * .csv, must be reported rather than parsed. */
#include "formats/detect.h"

#include "comm/collective.h"
#include "formats/csv/format.h"
#include "formats/json/format.h"
#include "formats/registry.h"
#include "formats/unsupported.h"
#include "io/paths.h"

/* The first option that is set and applies only to delimited text, or nullptr. */
static const char *find_dialect_option(const kf_read_options *options)
{
    return options->delimiter   ? "\a--delimiter\a"
           : options->names     ? "\a--names\a"
           : options->no_header ? "\a--no-header\a"
           : options->quote     ? "\a--quote\a"
           : options->decimal   ? "\a--decimal\a"
           : options->thousands ? "\a--thousands\a"
           : options->escape    ? "\a--escape\a"
                                : nullptr;
}

static const char *find_inapplicable_option(const kf_file_format *format,
                                            const kf_read_options *options)
{
    const struct {
        const char *name;
        bool is_set;
        kf_format_options group;
    } checks[] = {
        {find_dialect_option(options), find_dialect_option(options) != nullptr, KF_TAKES_DIALECT},
        {"\a--comment\a", options->comment != nullptr, KF_TAKES_LINE_OPTIONS},
        {"\a--encoding\a", options->encoding != nullptr, KF_TAKES_LINE_OPTIONS},
        {"\a--skip\a", options->skip > 0, KF_TAKES_LINE_OPTIONS},
        {"\a--bad-rows-to\a", options->bad_rows_to != nullptr, KF_TAKES_BAD_ROWS},
        {"\a--bad-rows\a", options->skip_bad_rows, KF_TAKES_BAD_ROWS},
        {"\a--null\a", options->null_count > 0, KF_TAKES_NULLS},
        {"\a--table\a", options->table != nullptr, KF_TAKES_TABLE},
        {"\a--coordinates\a", options->coordinates, KF_TAKES_TABLE},
        {"\a--attribute\a", options->attribute_count > 0, KF_TAKES_TABLE},
    };
    for (size_t i = 0; i < KF_COUNT_OF(checks); i++)
        if (checks[i].is_set && !(format->options & checks[i].group))
            return checks[i].name;
    return nullptr;
}

/* Sets *format to the variant of `base` whose probe matches, or leaves it. If `base` is nullptr,
 * the candidates are the formats that are not variants. */
static kf_status match_signature(kf_env *env, const kf_file_probe *file, const kf_file_format *base,
                                 const kf_file_format **format)
{
    bool matches = false;
    for (size_t i = 0; !matches && i < kf_format_count; i++) {
        if (kf_formats[i]->probe && kf_formats[i]->variant_of == base)
            KF_TRY(kf_formats[i]->probe(env, file, &matches));
        if (matches)
            *format = kf_formats[i];
    }
    return KF_OK;
}

static kf_status fail_missing_signature(kf_env *env, const kf_file_probe *file,
                                        const kf_file_format *format)
{
    bool is_compressed = kf_has_compression_suffix(file->path);
    if (is_compressed || file->descriptor < 0)
        return kf_fail(env, KF_EDATA, "cannot read %s: %s must be a plain file; %s", file->path,
                       format->name, is_compressed ? "unpack it first" : "save it first");
    if (file->size == 0)
        return kf_fail(env, KF_EDATA, "%s is empty", file->path);
    return kf_fail(env, KF_EDATA, "%s is not %s", file->path, format->file_description);
}

/* The `requested` format, which may be nullptr, overrides an extension but not a signature. */
static kf_status classify_file(kf_env *env, const kf_file_probe *file,
                               const kf_read_options *options, const kf_file_format *requested,
                               const kf_file_format **format)
{
    *format = nullptr;
    KF_TRY(match_signature(env, file, nullptr, format));
    if (*format && requested && requested != *format)
        return kf_fail(env, KF_EUSAGE, "%s is %s, but \a--format\a says %s", file->path,
                       (*format)->name, options->format);
    if (*format)
        return KF_OK;
    *format = requested ? requested : kf_find_input_format(file->path);
    KF_TRY(kf_reject_unsupported_format(env, file, *format != nullptr));
    if (!*format && (kf_has_magic(file, KF_MAGIC("{\"")) || kf_has_magic(file, KF_MAGIC("[{"))))
        *format = &kf_json_lines_format;
    if (!*format || (!requested && *format == &kf_lines_format && find_dialect_option(options)))
        *format = &kf_csv_format;
    return (*format)->probe ? fail_missing_signature(env, file, *format) : KF_OK;
}

/* Telling variants apart is expensive, and the reader of one rejects the other's files anyway, so
 * it is done only for the first file. */
static kf_status detect_file_format(kf_env *env, const char *path, bool is_first,
                                    const kf_read_options *options, const kf_file_format *requested,
                                    const kf_file_format **format)
{
    kf_file_probe file;
    kf_status status = kf_open_file_probe(env, path, &file);
    if (status == KF_OK)
        status = classify_file(env, &file, options, requested, format);
    if (status == KF_OK && is_first)
        status = match_signature(env, &file, *format, format);
    kf_close_file_probe(&file);
    return status;
}

/* For each of kf_formats, how far from the end of the list its first file is; 0 if it has none. */
static kf_status find_formats(kf_communicator *comm, kf_input_files files,
                              const kf_read_options *options,
                              uint64_t from_end[static KF_MAX_FORMATS])
{
    const kf_file_format *requested = nullptr, *format = nullptr;
    if (options->format)
        KF_TRY(kf_parse_format_option(comm->env, options->format, &requested));
    size_t end = kf_get_first_file(comm, comm->rank + 1, files);
    for (size_t i = kf_get_first_file(comm, comm->rank, files); i < end; i++) {
        KF_TRY(detect_file_format(comm->env, files.files[i].path, i == 0, options, requested,
                                  &format));
        for (size_t j = 0; j < kf_format_count; j++)
            if (kf_formats[j] == format)
                from_end[j] = KF_MAX(from_end[j], files.count - i);
    }
    return kf_allreduce_max(comm, from_end, kf_format_count);
}

kf_status kf_detect_format(kf_communicator *comm, kf_input_files files,
                           const kf_read_options *options, const kf_file_format **format)
{
    uint64_t from_end[KF_MAX_FORMATS] = {};
    KF_TRY(find_formats(comm, files, options, from_end));
    size_t index = 0;
    while (from_end[index] != files.count)
        index++;
    *format = kf_formats[index];
    const char *first = files.files[0].path;
    for (size_t i = 0; i < kf_format_count; i++) {
        const kf_file_format *other = kf_formats[i];
        if (from_end[i] && other != *format && other != (*format)->variant_of)
            return kf_fail(comm->env, KF_EDATA,
                           "%s is %s but %s is %s; choose files of one format, as with a glob%s",
                           first, (*format)->name, files.files[files.count - from_end[i]].path,
                           other->name,
                           other->probe || (*format)->probe ? "" : ", or give \a--format\a");
    }
    const char *option = find_inapplicable_option(*format, options);
    if (option)
        return kf_fail(comm->env, KF_EUSAGE, "%s does not apply to %s, which is read as %s", option,
                       first, (*format)->name);
    return KF_OK;
}
