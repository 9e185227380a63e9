#include "formats/hdf5/generic/inspect.h"

#include "base/option_reference.h"
#include "formats/hdf5/generic/attributes.h"
#include "formats/hdf5/generic/summary.h"
#include "io/description.h"

#include <inttypes.h>

static kf_status describe_unequal_lengths(kf_env *env, kf_buffer *text, const char *path)
{
    char option[32];
    kf_spell_options(option, sizeof option, "\a--columns\a", env->option_syntax);
    return kf_buffer_printf(env, text, "\n%s: datasets of unequal length; choose some with %s\n",
                            path, option);
}

static kf_status describe_table(kf_env *env, kf_buffer *text, const kf_table_summary *table)
{
    const kf_field_summary *fields = table->fields;
    uint64_t rows = 0;
    bool has_equal_lengths = true;
    int width = 0;
    for (size_t i = 0, readable_count = 0; i < table->field_count; i++) {
        width = kf_update_name_width(width, fields[i].field.name);
        if (fields[i].unsupported_reason)
            continue;
        has_equal_lengths &= readable_count++ == 0 || fields[i].rows == rows;
        rows = fields[i].rows;
    }
    if (has_equal_lengths)
        KF_TRY(kf_buffer_printf(env, text, "\n%s: %" PRIu64 " row%s\n", table->path, rows,
                                kf_get_count_suffix(rows)));
    else
        KF_TRY(describe_unequal_lengths(env, text, table->path));
    for (size_t i = 0; i < table->field_count; i++) {
        KF_TRY(kf_buffer_printf(env, text, "  %-*s  ", width, fields[i].field.name));
        if (fields[i].unsupported_reason)
            KF_TRY(kf_buffer_printf(env, text, "unreadable: %s\n", fields[i].unsupported_reason));
        else if (has_equal_lengths)
            KF_TRY(kf_buffer_printf(env, text, "%s\n", kf_type_name(fields[i].field.type).text));
        else
            KF_TRY(kf_buffer_printf(env, text, "%-12s  %" PRIu64 " row%s\n",
                                    kf_type_name(fields[i].field.type).text, fields[i].rows,
                                    kf_get_count_suffix(fields[i].rows)));
        if (fields[i].need)
            KF_TRY(kf_buffer_printf(env, text, "  %-*s  %s\n", width, "", fields[i].need));
    }
    return KF_OK;
}

kf_status kf_inspect_hdf5_tables(kf_arena *arena, kf_input_files files,
                                 const kf_read_options *options, kf_buffer *text)
{
    if (options->table || options->columns || options->coordinates || options->attribute_count > 0)
        return KF_OK;
    kf_env *env = arena->env;
    kf_table_summary *tables;
    size_t count;
    KF_TRY(kf_summarize_tables(arena, files.files[0].path, &tables, &count));
    if (files.count > 1 && count <= 1)
        return KF_OK;
    KF_TRY(kf_buffer_printf(env, text, "%s: HDF5, %zu table%s", files.files[0].path, count,
                            kf_get_count_suffix(count)));
    KF_TRY(files.count > 1 ? kf_buffer_printf(env, text, " (the first of %zu files)\n", files.count)
                           : kf_buffer_printf(env, text, "\n"));
    for (size_t i = 0; i < count; i++)
        KF_TRY(describe_table(env, text, &tables[i]));
    return kf_describe_attributes(arena, files.files[0].path, text);
}
